"""Densities of the angles between the leading covariant Lyapunov vectors."""

from typing import Any

from matplotlib.figure import Figure

from echolyap.plotting import add_top_legend, make_subplots

from .common import plot_densities


def draw_figure(summary: dict[str, Any]) -> Figure:
    pairs = summary["esn"]["curves"]["angles"]["pairs"]
    figure, (panels,) = make_subplots(1, len(pairs), (max(4, 2.5 * len(pairs)), 2.6))
    plot_densities(panels, summary, "angles")
    for axes, (i, j) in zip(panels, pairs, strict=True):
        axes.set(xlabel=rf"$\theta_{{{i + 1},{j + 1}}}$ (degrees)", xticks=[0, 30, 60, 90])
        axes.set(xlim=(0, 90), ylim=(0, None))
    panels[0].set_ylabel("PDF")
    add_top_legend(figure, panels[0])
    return figure
