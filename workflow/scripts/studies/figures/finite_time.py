"""The paper's Figure 3: densities of the finite-time exponents, on linear and log scales."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echolyap.plotting import add_top_legend, make_subplots

from .common import plot_densities


def draw_figure(summary: dict[str, Any]) -> Figure:
    densities = summary.get("target", summary["esn"])["curves"]["finite_time"]["mean"]
    figure, grid = make_subplots(2, len(densities), (9, 3.8), sharex="col", sharey="row")
    for panels in grid:
        plot_densities(panels, summary, "finite_time")
        panels[0].set_ylabel("PDF")
    linear_panels, log_panels = grid
    linear_panels[0].set_ylim(bottom=0)
    log_panels[0].set(yscale="log", ylim=np.max(densities) * np.array([3e-4, 2]))
    for index, axes in enumerate(log_panels, 1):
        axes.set_xlabel(rf"$\Lambda_{index}$")
    add_top_legend(figure, linear_panels[0])
    return figure
