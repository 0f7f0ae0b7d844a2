"""Wrapped angles, whose jumps of one turn are not dynamics."""

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.io.recording import Recording
from echolyap.signal.channels import MAX_INSPECTED_SAMPLE_COUNT
from echolyap.signal.config import ChannelConfig

FULL_TURNS = {"radians": 2 * np.pi, "degrees": 360.0}
# Ranges and widths are in turns.
ANGLE_RANGES = np.array([[0, 1], [-0.5, 0.5]])
EDGE_WIDTH = 0.05
MAX_VALID_ANGLE = 1.5  # larger values are outliers, which the cosine and sine would hide
RANGE_QUANTILES = 0.001, 0.999
MIN_WRAP_COUNT = 3


def _is_wrapped_angle(channel: Array, full_turn: float, config: ChannelConfig) -> bool:
    """Whether `channel` fills one turn, and leaves it at one end to return at the other."""
    turns = channel[np.isfinite(channel)][:MAX_INSPECTED_SAMPLE_COUNT] / full_turn
    extremes = np.quantile(turns, RANGE_QUANTILES)
    range_error = np.abs(extremes - ANGLE_RANGES).max(axis=1).min()
    # Unwrapping removes an outlier too, which would make any signal of this range look smoother.
    turns = turns[np.abs(turns) < MAX_VALID_ANGLE]
    wrap_count = np.count_nonzero(np.abs(np.diff(turns)) > 0.5)
    if range_error > config.angle_range_tolerance or wrap_count < MIN_WRAP_COUNT:
        return False
    unwrapped_roughness = np.diff(np.unwrap(turns, period=1), 2).std()
    if unwrapped_roughness < config.angle_roughness_ratio * np.diff(turns, 2).std():
        return True
    # Unwrapping does not smooth a map, so its angle is identified by the sharp edges of its range.
    edge_density = min(np.mean(np.abs(turns - end) < EDGE_WIDTH) for end in extremes) / EDGE_WIDTH
    is_exact_range = range_error < config.map_angle_range_tolerance
    return bool(is_exact_range and edge_density > config.map_angle_min_edge_density)


def _detect_angle_unit(channel: Array, config: ChannelConfig) -> str | None:
    with np.errstate(over="ignore", invalid="ignore"):  # the channels are not yet scaled
        for unit, full_turn in FULL_TURNS.items():
            if _is_wrapped_angle(channel, full_turn, config):
                return unit
    return None


def encode_angles(recording: Recording, config: ChannelConfig) -> Recording:
    """Replace each wrapped angle by its cosine and sine, which are continuous."""
    columns, inputs, notes = {}, list(recording.input_names), []
    for name, channel in zip(recording.channel_names, recording.data.T, strict=True):
        unit = _detect_angle_unit(channel, config)
        if unit is None:
            columns[name] = channel
            continue
        turns = channel / FULL_TURNS[unit]
        radians = np.where(np.abs(turns) < MAX_VALID_ANGLE, turns, np.nan) * 2 * np.pi
        encoded = {f"cos({name})": np.cos(radians), f"sin({name})": np.sin(radians)}
        columns |= encoded
        if name in inputs:
            inputs.extend(encoded)
        notes.append(f"Channel {name!r} is an angle in {unit}. Its cosine and sine were analyzed.")
    if not notes:
        return recording
    data = np.transpose(list(columns.values()))
    return recording.add_notes(
        *notes, data=data, channel_names=tuple(columns), input_names=tuple(inputs)
    )
