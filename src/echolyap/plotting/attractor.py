"""Charts that compare the denoised series with a closed-loop run of the network."""

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.diagnostics import Diagnostics
from echolyap.io.recording import Recording
from echolyap.plotting.charts import Chart, Curve, Panel, make_marker_style
from echolyap.plotting.style import RED, format_axis_label
from echolyap.plotting.time_series import format_sensor_label, get_sensor_unit

AXIS_MARGIN = 0.05  # relative to the plotted range
MIN_AXIS_SPAN = 0.2  # relative to the waveform's range; the few points of a cycle then stay points
COLORS = {"Denoised time series": "black", "Closed-loop network": RED}


def _make_lag_panels(
    sequences: tuple[Array, Array],
    lag: int,
    labels: tuple[str, str],
    marker_size: float,
    diagnostics: Diagnostics,
) -> list[Panel]:
    """Plot each sequence against itself `lag` entries later, on common axis limits."""
    values = np.concatenate(sequences)
    min_span = MIN_AXIS_SPAN * np.ptp(diagnostics.denoised_waveform)
    margin = max(AXIS_MARGIN * np.ptp(values), (min_span - np.ptp(values)) / 2)
    limits = values.min() - margin, values.max() + margin
    xlabel, ylabel = labels
    panels = []
    for (title, color), sequence in zip(COLORS.items(), sequences, strict=True):
        curve = Curve(title, sequence[:-lag], sequence[lag:], make_marker_style(color, marker_size))
        panels.append(Panel(title, xlabel, ylabel, [curve], {"xlim": limits, "ylim": limits}))
    return panels


def make_attractor_chart(recording: Recording, diagnostics: Diagnostics) -> Chart:
    delay, unit = diagnostics.embedding_delay, get_sensor_unit(recording)
    xlabel = format_sensor_label(recording)
    name = xlabel.removesuffix(f" ({unit})")
    ylabel = format_axis_label(f"{name} at t + {delay * diagnostics.dt:.3g}", unit)
    waveforms = diagnostics.denoised_waveform, diagnostics.closed_loop_waveform
    panels = _make_lag_panels(waveforms, delay, (xlabel, ylabel), 1.3, diagnostics)
    caption = (
        "The attractor in delay coordinates. The two agree if the network has learned the dynamics."
    )
    return Chart("attractor", caption, panels)


def make_return_map_chart(recording: Recording, diagnostics: Diagnostics) -> Chart:
    quantity, marker_size = ("Maximum", 2.5) if diagnostics.is_flow else ("Value", 1.3)
    unit = get_sensor_unit(recording)
    labels = format_axis_label(f"{quantity} n", unit), format_axis_label(f"{quantity} n + 1", unit)
    panels = _make_lag_panels(diagnostics.return_map_sequences, 1, labels, marker_size, diagnostics)
    caption = (
        f"Return map: each {quantity.lower()} of the first channel against the previous one. A "
        "limit cycle gives a few points, a torus a closed curve, and chaos folded curves."
    )
    return Chart("return_map", caption, panels)
