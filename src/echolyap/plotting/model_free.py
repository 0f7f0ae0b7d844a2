"""Charts of the surrogate test, the recurrence plot and the correlation sum."""

import numpy as np

from echolyap._runtime.formatting import format_p_value
from echolyap.inference.diagnostics import Diagnostics
from echolyap.inference.statistics import TestStatistics
from echolyap.plotting.charts import Chart, Curve, Panel, make_line_style, make_marker_style
from echolyap.plotting.style import GRAY, RED, format_time_label
from echolyap.signal.embedding import EMBEDDING_DIMENSIONS, RADII


def _make_surrogate_panel(statistics: TestStatistics) -> Panel:
    ratios = np.sort(statistics.surrogate_error_ratios)
    ranks = np.arange(1, len(ratios) + 1)
    curves = [
        Curve("Surrogates", ranks, ratios, make_marker_style(GRAY, 4)),
        Curve("Time series", [0], [statistics.prediction_error_ratio], make_marker_style(RED, 6)),
    ]
    title = f"Surrogate test: {format_p_value(statistics.p_value)}"
    properties = {"xticks": np.linspace(1, len(ranks), 4).round()}
    return Panel(title, "Rank", "Prediction error, nonlinear / linear", curves, properties)


def _make_recurrence_panel(diagnostics: Diagnostics, time_unit: str) -> Panel:
    times = diagnostics.recurrence_times
    curve = Curve("Recurrences", times[:, 0], times[:, 1], make_marker_style("black", 0.8))
    label, limits = format_time_label("Time", time_unit), (0, times.max() or 1)
    return Panel("Recurrence plot", label, label, [curve], {"xlim": limits, "ylim": limits})


def make_surrogate_recurrence_chart(
    statistics: TestStatistics, diagnostics: Diagnostics, time_unit: str
) -> Chart:
    caption = (
        "Left: the surrogates are noise with the power spectrum and the distribution of the time "
        "series; a nonlinear time series lies below them. Right: the closest 5% of the pairs of "
        "states in the last segment. Diagonal lines are long for a limit cycle, broken for chaos, "
        "and absent for noise."
    )
    panels = [_make_surrogate_panel(statistics), _make_recurrence_panel(diagnostics, time_unit)]
    return Chart("surrogates_recurrence", caption, panels)


def make_correlation_chart(diagnostics: Diagnostics) -> Chart:
    sums, dimension, scaling_range = diagnostics.correlation_sum
    gray_levels = np.linspace(0.75, 0, len(EMBEDDING_DIMENSIONS))
    sum_curves, slope_curves = [], []
    for index, embedding_dimension in enumerate(EMBEDDING_DIMENSIONS):
        label, style = f"m = {embedding_dimension}", make_line_style(str(gray_levels[index]))
        sum_curves.append(Curve(label, RADII, sums[index], style))
        slope_curves.append(Curve(f"_{label}", RADII, diagnostics.correlation_slopes[index], style))
    conclusion = "There is no scaling range, so no correlation dimension is given."
    if dimension and scaling_range:
        radii = RADII[scaling_range]
        plateau = np.full(len(radii), dimension)
        slope_curves.append(Curve("_Dimension", radii, plateau, make_line_style(RED, 2)))
        conclusion = f"The scaling range, in red, gives a correlation dimension of {dimension:.2f}."
    sum_axes = {"xscale": "log", "yscale": "log"}
    slope_axes = {"xscale": "log", "ylim": (0, max(EMBEDDING_DIMENSIONS) + 0.5)}
    panels = [
        Panel("Correlation sum", "Radius / σ", "Fraction of pairs", sum_curves, sum_axes),
        Panel("Local slope", "Radius / σ", "Slope", slope_curves, slope_axes),
    ]
    caption = f"The model-free correlation sum in embedding dimension m. {conclusion}"
    return Chart("correlation_sum", caption, panels)
