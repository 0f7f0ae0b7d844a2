"""Running means of the leading exponents."""

from typing import Any

from matplotlib.figure import Figure

from echolyap.plotting import add_top_legend, make_subplots

from .common import get_styled_results


def draw_figure(summary: dict[str, Any]) -> Figure:
    exponent_count = len(summary["esn"]["curves"]["running"][0])
    figure, (panels,) = make_subplots(1, exponent_count, (7.5, 2.6))
    for index, axes in enumerate(panels):
        for result, style in get_styled_results(summary, "running"):
            for run in result["curves"]["running"]:
                axes.semilogx(result["curves"]["times"], run[index], lw=0.8, **style)
                style = style | {"label": None}  # one legend entry for all runs
        axes.set(xlabel="Time", ylabel=rf"$\lambda_{index + 1}$")
    add_top_legend(figure, panels[0])
    return figure
