"""Panels of the first sensor and of the power spectrum. They need no network."""

import numpy as np

from echolyap.inference.result import Inference
from echolyap.io.recording import Recording
from echolyap.plotting.charts import Curve, Panel, make_line_style, make_marker_style
from echolyap.plotting.style import RED, format_axis_label, format_time_label
from echolyap.signal.tone_notes import MIN_LISTED_POWER_FRACTION, get_frequency_unit

MAX_BLOCK_COUNT = 1500
# Far above the signal's bandwidth there is only noise, so the frequency axis ends at
# BANDWIDTH_FACTOR times the frequency below which BANDWIDTH_FRACTION of the power lies.
BANDWIDTH_FRACTION, BANDWIDTH_FACTOR = 0.95, 6
MIN_BIN_COUNT = 8
MIN_POWER = 1e-16


def get_sensor_unit(recording: Recording) -> str:
    return recording.channel_units.get(recording.channel_names[0], "")


def format_sensor_label(recording: Recording) -> str:
    name = recording.channel_names[0]
    title = f"Channel {name}" if name.isdecimal() else name
    return format_axis_label(title, get_sensor_unit(recording))


def make_time_series_panel(recording: Recording) -> Panel:
    values, spacing = recording.data[:, 0], 1.0
    block_length = 1 + len(values) // MAX_BLOCK_COUNT
    if block_length > 2:
        # The minimum and maximum of each block preserve the envelope of a long series.
        blocks = values[: len(values) // block_length * block_length].reshape(-1, block_length)
        extrema = np.fmin.reduce(blocks, axis=1), np.fmax.reduce(blocks, axis=1)
        values, spacing = np.column_stack(extrema).ravel(), block_length / 2
    times = recording.get_time(spacing * np.arange(len(values)))
    curve = Curve("Time series", times, values, make_line_style(width=0.4))
    xlabel = format_time_label("Time", recording.time_unit)
    return Panel("Time series", xlabel, format_sensor_label(recording), [curve])


def make_power_spectrum_panel(result: Inference) -> Panel:
    frequencies, power = result.power_spectrum.frequencies, result.power_spectrum.power
    bin_width = frequencies[1]
    density = np.maximum(power, MIN_POWER) / bin_width
    bandwidth = np.searchsorted(np.cumsum(power), BANDWIDTH_FRACTION)
    bins = slice(1, max(MIN_BIN_COUNT, BANDWIDTH_FACTOR * bandwidth))
    curves = [Curve("_Spectrum", frequencies[bins], density[bins], make_line_style(width=0.6))]
    tones = [tone.frequency for tone in result.tones if tone.share >= MIN_LISTED_POWER_FRACTION]
    if tones:
        heights = [2 * density[round(frequency / bin_width)] for frequency in tones]
        curves.append(Curve("_Tones", tones, heights, make_marker_style(RED, 4, "v")))
    unit = get_frequency_unit(result.recording.time_unit)
    xlabel = format_time_label("Frequency", result.recording.time_unit, unit)
    ylabel = format_axis_label("Spectral density / σ²", f"1/{unit}" if "Hz" in unit else "")
    return Panel("Power spectrum", xlabel, ylabel, curves, {"yscale": "log"})
