"""The paper's Figure 1: probability densities of the state variables."""

from math import ceil
from typing import Any

from matplotlib.figure import Figure

from echolyap.plotting import add_top_legend, make_subplots

from .common import plot_densities

MAX_COLUMN_COUNT = 3


def draw_figure(summary: dict[str, Any]) -> Figure:
    channels = (summary.get("target") or summary["recording"])["channels"]
    row_count = ceil(len(channels) / MAX_COLUMN_COUNT)
    column_count = min(MAX_COLUMN_COUNT, len(channels))
    figure, grid = make_subplots(row_count, column_count, (6.8, 0.3 + 1.9 * row_count))
    plot_densities(grid.ravel(), summary, "state")
    for axes, channel in zip(grid.flat, channels, strict=False):
        axes.set(xlabel=channel, ylim=(0, None))
    for axes in grid.flat[len(channels) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel("PDF")
    add_top_legend(figure, grid[0, 0])
    return figure
