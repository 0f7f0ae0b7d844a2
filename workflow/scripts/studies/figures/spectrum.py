"""The paper's Figure 2: the Lyapunov spectrum, with the leading exponents inset."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echolyap.plotting import GRAY, make_subplots

from .common import get_styled_results, plot_band

INSET_EXPONENT_COUNT = 6
UNRELIABLE_STYLE = {"label": "Unreliable", "color": GRAY}


def _plot_spectra(axes: Any, summary: dict[str, Any], exponent_count: int) -> None:
    indices = np.arange(1, exponent_count + 1)
    axes.axhline(0, color="0.75", lw=0.6)
    for result, style in get_styled_results(summary, "running"):
        exponents = np.array(result["exponents"][:exponent_count])
        is_ensemble = "members" in result
        if is_ensemble:
            std = np.std(result["members"], axis=0, ddof=1)[:exponent_count]
            plot_band(axes, indices, exponents, std, style["color"])
        axes.plot(indices, exponents, marker="x" if is_ensemble else "o", mfc="none", **style)
        if "target" not in summary and any(mask := result["unreliable"][:exponent_count]):
            axes.plot(indices[mask], exponents[mask], "s", ms=9, mfc="none", **UNRELIABLE_STYLE)
    axes.set_xticks(indices)


def draw_figure(summary: dict[str, Any]) -> Figure:
    figure, ((axes,),) = make_subplots(1, 1, (5.2, 3.7))
    exponent_count = len(summary["esn"]["exponents"])
    _plot_spectra(axes, summary, exponent_count)
    axes.set(xlabel="Index $i$", ylabel=r"Lyapunov exponent $\lambda_i$")
    if exponent_count <= INSET_EXPONENT_COUNT:
        axes.legend(loc="lower left")
    else:
        axes.legend(loc="upper right", bbox_to_anchor=(1, 0.89))
        inset = axes.inset_axes((0.11, 0.09, 0.38, 0.42))
        _plot_spectra(inset, summary, INSET_EXPONENT_COUNT)
        inset.tick_params(labelsize=8)
    return figure
