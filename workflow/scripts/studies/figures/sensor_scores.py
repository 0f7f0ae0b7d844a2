"""The estimated over the true leading exponent, for each chaotic case of the `sensors` study."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echolyap.plotting import add_top_legend, make_subplots

from .common import plot_exponent_ratios


def draw_figure(summary: dict[str, Any]) -> Figure:
    figure, ((axes,),) = make_subplots(1, 1, (8, 3.3))
    scores = [score for score in summary["records"].values() if score["right"] == "chaotic"]
    group_sizes = Counter(score["group"] for score in scores)
    x = [index + np.linspace(-0.33, 0.33, size) for index, size in enumerate(group_sizes.values())]
    plot_exponent_ratios(axes, np.ravel(x), scores)
    axes.set_xticks(range(len(group_sizes)), list(group_sizes), fontsize=8)
    add_top_legend(figure, axes)
    return figure
