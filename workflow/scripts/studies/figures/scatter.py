"""Each network of each variant of the paper's study, with the paper's values marked."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echolyap.lyapunov import compute_kaplan_yorke
from echolyap.plotting import BLUE, GRAY, RED, add_top_legend, make_subplots

from ..sensitivity import PAPER_ERRORS, PAPER_ESTIMATES, compute_errors

# The label, the paper's value and the axis limits of each of `_compute_quantities`.
PANELS = [
    (r"$\lambda_1$", PAPER_ESTIMATES["first"], (0, 0.25)),
    (r"$\lambda_2$", PAPER_ESTIMATES["second"], (-0.03, 0.09)),
    (r"Mean error from $\lambda_3$ on (%)", 100 * PAPER_ERRORS["negative"], (-2, 50)),
    ("Kaplan-Yorke dimension", PAPER_ESTIMATES["kaplan_yorke"], (2.5, 4.2)),
]
# An unclipped line without points would otherwise collapse the constrained layout.
MARKER_STYLE = {"ms": 2.8, "clip_on": False, "in_layout": False}
ACCEPTED_STYLE = {"label": "Accepted network", "color": RED}
REJECTED_STYLE = {"label": "Rejected network", "color": GRAY, "mfc": "none", "mew": 0.6}


def _compute_quantities(exponents: np.ndarray, reference: np.ndarray) -> list[float]:
    _, _, negative_error, _ = compute_errors(exponents, reference)
    return [exponents[0], exponents[1], 100 * negative_error, compute_kaplan_yorke(exponents) or 0]


def draw_figure(summary: dict[str, Any]) -> Figure:
    reference, variants = np.array(summary["target"]["exponents"]), summary["readings"]
    x: list[float] = []
    quantities, accepted = [], []
    for position, variant in enumerate(variants.values()):
        x.extend(position + np.linspace(-0.3, 0.3, len(variant["pool"])))
        for network in variant["pool"]:
            quantities.append(_compute_quantities(np.array(network["exponents"]), reference))
            accepted.append(network["accepted"])
    is_accepted = np.array(accepted)
    reference_quantities = _compute_quantities(reference, reference)

    figure, grid = make_subplots(2, 2, (7.5, 5.8), sharex=True)
    for index, (label, paper_value, limits) in enumerate(PANELS):
        axes = grid.flat[index]
        y = np.array(quantities)[:, index].clip(*limits)
        for mask, style in ((is_accepted, ACCEPTED_STYLE), (~is_accepted, REJECTED_STYLE)):
            axes.plot(np.array(x)[mask], y[mask], "o", **MARKER_STYLE, **style)
        axes.axhline(reference_quantities[index], color="black", lw=0.8, label="Target")
        axes.axhline(paper_value, color=BLUE, lw=1, ls="--", label="Paper's network")
        axes.set(ylabel=label, ylim=limits)
        axes.set_xticks(range(len(variants)), list(variants), rotation=40, ha="right", fontsize=9)
    add_top_legend(figure, grid[0, 0])
    return figure
