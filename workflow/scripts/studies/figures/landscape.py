"""The validation error over input scaling and spectral radius, for each ensemble member."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from echolyap.plotting import make_subplots

MAX_PANEL_COUNT = 5


def draw_figure(summary: dict[str, Any]) -> Figure:
    members = [pd.DataFrame(trials) for trials in summary["tuning"][:MAX_PANEL_COUNT]]
    scores = pd.concat(members).score
    levels = np.linspace(scores.min(), scores.max(), 13)
    figure, (panels,) = make_subplots(1, len(members), (1.5 * len(members) + 1.5, 2.3), sharey=True)
    for index, (axes, trials) in enumerate(zip(panels, members, strict=True), 1):
        x, y = np.log10(trials.input_scaling), np.log10(trials.spectral_radius)
        contours = axes.tricontourf(x, y, trials.score, levels, cmap="viridis_r")
        is_bayesian, best_index = trials.bayesian, trials.score.idxmin()
        axes.plot(x[~is_bayesian], y[~is_bayesian], ".", color="black", ms=2, clip_on=False)
        axes.plot(x[is_bayesian], y[is_bayesian], "x", color="black", clip_on=False)
        axes.plot(x[best_index], y[best_index], "*", color="red", ms=9, clip_on=False, zorder=5)
        axes.set(title=f"Network {index}", xlabel=r"$\log_{10}\,\sigma_\mathrm{in}$")
    panels[0].set_ylabel(r"$\log_{10}\,\rho$")
    figure.colorbar(contours, ax=panels, label=r"Mean $\log_{10}$ MSE", format="%.1f")
    return figure
