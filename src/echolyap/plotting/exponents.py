"""Charts of the Lyapunov spectrum, its convergence, and the divergence that λ1 predicts."""

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.diagnostics import Diagnostics
from echolyap.inference.result import Inference
from echolyap.plotting.charts import Chart, Curve, Panel, make_line_style, make_marker_style
from echolyap.plotting.style import (
    BLUE,
    RED,
    format_rate_unit,
    format_time_label,
    select_integer_ticks,
)

EXPONENT_COLORS = RED, BLUE, "#009e73"
MAX_LARGE_MARKER_COUNT = 16
SKIPPED_RUNNING_MEANS = 5  # the first ones fluctuate enough to dominate the axis
HISTOGRAM_BIN_COUNT = 25
HISTOGRAM_QUANTILES = 0.005, 0.995
SLOPE_OVERHANG = 0.5  # in natural logarithms, beyond the measured range


def _format_exponent_symbol(index: int) -> str:
    return rf"$\lambda_{index + 1}$"


def make_spectrum_panel(result: Inference) -> Panel:
    exponent_count = len(result.exponents)
    numbers, limits = np.arange(1, exponent_count + 1), (0.5, exponent_count + 0.5)
    half_widths = np.abs(result.intervals.T - result.exponents)
    style = make_marker_style(RED, 4.5) | {"mew": 1, "capsize": 3}
    if exponent_count > MAX_LARGE_MARKER_COUNT:
        style |= {"ms": 2, "mew": 0.6, "capsize": 0, "elinewidth": 0.7}
    curves = [
        Curve("_Zero", limits, [0, 0], make_line_style("0.75", 0.6)),
        Curve("Exponents", numbers, result.exponents, style, half_widths),
    ]
    ylabel = f"Exponent {format_rate_unit(result.recording.time_unit)}"
    properties = {"xticks": select_integer_ticks(exponent_count), "xlim": limits}
    return Panel("Lyapunov spectrum, 95% intervals", "Index", ylabel, curves, properties)


def make_finite_time_panel(result: Inference, finite_time: Array) -> Panel:
    curves, colors = [], EXPONENT_COLORS[: len(result.exponents)]
    for index, (rates, color) in enumerate(zip(finite_time.T, colors, strict=False)):
        low, high = np.quantile(rates, HISTOGRAM_QUANTILES)
        density, edges = np.histogram(rates, HISTOGRAM_BIN_COUNT, (low, high), density=True)
        centers, symbol = (edges[1:] + edges[:-1]) / 2, _format_exponent_symbol(index)
        curves.append(Curve(symbol, centers, density, make_line_style(color)))
    xlabel = f"Exponent {format_rate_unit(result.recording.time_unit)}"
    return Panel("Finite-time exponents", xlabel, "Density", curves)


def make_convergence_chart(result: Inference, diagnostics: Diagnostics) -> Chart:
    runs, time_unit = diagnostics.lyapunov_runs, result.recording.time_unit
    mean_curves = []
    for index, color in enumerate(EXPONENT_COLORS[: len(result.exponents)]):
        symbol = _format_exponent_symbol(index)
        for number, run in enumerate(runs, 1):
            times, means = (array[SKIPPED_RUNNING_MEANS:] for array in run.running_means)
            label = symbol if number == 1 else f"_{symbol}, network {number}"
            mean_curves.append(Curve(label, times, means[:, index], make_line_style(color, 0.6)))
    time_label, rate_unit = format_time_label("Time", time_unit), format_rate_unit(time_unit)
    panels = [
        Panel("Convergence", time_label, f"Running mean {rate_unit}", mean_curves),
        make_finite_time_panel(result, runs[0].finite_time),
    ]
    caption = (
        "Left: the running mean of each network's exponents along the time series. Right: the "
        "first network's finite-time exponents, over windows of length "
        f"{runs[0].duration / len(runs[0].finite_time):.3g}."
    )
    return Chart("convergence", caption, panels)


def _make_growth_curves(result: Inference, times: Array, distances: Array) -> list[Curve]:
    curves = [Curve("Measured", times, distances, make_line_style(width=1.2))]
    if result.verdict == "chaotic":
        # Only the slope is predicted. The line meets the data a third of the way up.
        logs = np.log(distances)
        anchor = np.argmax(logs >= logs[0] + (logs.max() - logs[0]) / 3)
        line = logs[anchor] + result.exponents[0] * (times - times[anchor])
        is_visible = (logs.min() - SLOPE_OVERHANG < line) & (line < logs.max() + SLOPE_OVERHANG)
        label, style = f"Slope {_format_exponent_symbol(0)}", make_line_style(RED, dashes="--")
        curves.append(Curve(label, times[is_visible], np.exp(line[is_visible]), style))
    return curves


def make_divergence_chart(result: Inference, diagnostics: Diagnostics) -> Chart:
    xlabel = format_time_label("Lead time", result.recording.time_unit)
    panels = []
    for title, ylabel, distances, first_step in (
        ("Forecast error", "Error / σ", diagnostics.forecast_errors, 1),
        ("Divergence of nearest neighbors", "Distance / σ", diagnostics.neighbor_distances, 0),
    ):
        times = diagnostics.dt * (first_step + np.arange(len(distances)))
        curves = _make_growth_curves(result, times, distances)
        panels.append(Panel(title, xlabel, ylabel, curves, {"yscale": "log"}))
    caption = (
        "Geometric means, in standard deviations. Left: the network's validation error for the "
        "least predictable sensor. Right: the model-free distance between nearest neighbors. "
        "Noise causes the initial jump in both."
    )
    return Chart("divergence", caption, panels)
