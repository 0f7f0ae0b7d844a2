"""The leading exponents and the dimension against the integrator's step size."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echolyap.plotting import BLUE, RED, add_top_legend, make_subplots

from ..tables.markdown import get_exponent

PANEL_LABELS = r"$\lambda_1$", r"$\lambda_2$", r"$D_\mathrm{KY}$"
# The key in the summary, label, color and line style of each adaptive-step result.
CONVERGED_RESULTS = ("target", "Adaptive step", BLUE, "-"), ("check", "Delay equation", RED, "--")


def _get_quantity(spectrum: dict[str, Any], panel_index: int) -> tuple[float, float]:
    """Return the value and the standard error that a panel shows."""
    estimates = get_exponent(spectrum, 0), get_exponent(spectrum, 1), spectrum["kaplan_yorke"]
    estimate = estimates[panel_index]
    return (estimate["value"], estimate["error"]) if estimate else (np.nan, np.nan)


def draw_figure(summary: dict[str, Any]) -> Figure:
    figure, (panels,) = make_subplots(1, len(PANEL_LABELS), (7.5, 2.6))
    spectra = summary["fixed_steps"]
    steps = [spectrum["step"] for spectrum in spectra]
    for index, axes in enumerate(panels):
        quantities = [_get_quantity(spectrum, index) for spectrum in spectra]
        values, errors = np.reshape(quantities, (-1, 2)).T
        axes.errorbar(
            steps, values, errors, fmt="o", color="black", capsize=2, label="Fixed RK4 step"
        )
        for key, label, color, linestyle in CONVERGED_RESULTS:
            if summary[key]:
                value, error = _get_quantity(summary[key], index)
                axes.axhline(value, color=color, linestyle=linestyle, label=label)
                axes.axhspan(value - error, value + error, color=color, alpha=0.15, lw=0)
        axes.set(xscale="log", xlabel="Step size", ylabel=PANEL_LABELS[index])
    add_top_legend(figure, panels[0])
    return figure
