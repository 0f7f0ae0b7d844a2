"""The estimated over the true leading exponent, for each dysts flow of the test split."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echolyap.plotting import add_top_legend, make_subplots

from .common import plot_exponent_ratios


def draw_figure(summary: dict[str, Any]) -> Figure:
    figure, grid = make_subplots(2, 1, (8, 6), sharex=True, sharey=True)
    for axes, noise_level in zip(grid[:, 0], ("1%", "10%"), strict=True):
        scores = {
            name.split("/")[1]: score
            for name, score in sorted(summary["records"].items())
            if score["half"] == "test" and score["group"] == f"Flows, {noise_level} noise"
        }
        plot_exponent_ratios(axes, np.arange(len(scores)), list(scores.values()))
        axes.set_title(f"{noise_level} noise")
        axes.set_xticks(range(len(scores)), list(scores), rotation=90, fontsize=7)
    add_top_legend(figure, grid[0, 0])
    return figure
