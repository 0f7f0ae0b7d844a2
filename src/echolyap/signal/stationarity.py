"""Detection of a change of regime, a decay to rest and a growing amplitude.

An intermittent signal has segments of low and of high amplitude on both sides of any time. After
a change of regime, every segment differs from every segment before it.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import rfft

from echolyap._runtime.arrays import Array
from echolyap.io.recording import Recording
from echolyap.io.runs import split_runs
from echolyap.signal import statistics
from echolyap.signal.config import StationarityConfig

NONSTATIONARITY_ADVICE = (
    "Select a stationary segment with --start and --stop, or track the change with "
    "`echolyap scan --window`."
)
MIN_OCCUPIED_POWER = 1e-3  # relative to the highest bin of the mean spectrum
# The quiet phases of an intermittent signal are sought in shorter segments.
SUBSEGMENT_COUNT = 4
QUIET_PHASE_QUANTILE = 0.1
GROWTH_SEGMENT_COUNT = 12
RISING_SEGMENT_COUNT = 3


class ChangePoint(NamedTuple):
    row: int
    description: str


def _compute_amplitudes(data: Array, segment_count: int) -> Array:
    """Return the RMS amplitude of each segment, with each channel in its standard deviations."""
    variances = statistics.split_segments(data, segment_count).var(axis=1) / (
        data.var(axis=0) + statistics.TINY
    )
    return np.sqrt(variances.mean(axis=1)) + 1e-9


def _compute_log_features(data: Array, segment_count: int) -> dict[str, Array]:
    """Return the logarithms of three features of each segment, by name."""
    segments = statistics.split_segments(data / (data.std(axis=0) + statistics.TINY), segment_count)
    window = np.hanning(segments.shape[1])[:, None]
    transforms = rfft((segments - segments.mean(axis=1, keepdims=True)) * window, axis=1)
    power = np.sum(np.abs(transforms) ** 2, axis=2)
    power = power / (power.sum(axis=1, keepdims=True) + statistics.TINY) + statistics.TINY
    mean_power = power.mean(axis=0)
    is_occupied = mean_power > MIN_OCCUPIED_POWER * mean_power.max()
    return {
        "amplitude": np.log(_compute_amplitudes(data, segment_count)),
        "mean frequency": power @ np.log1p(np.arange(power.shape[1])),
        # The geometric mean of the amplitude spectrum, which is low for a regular signal.
        "spectral flatness": np.log(power[:, is_occupied]).mean(axis=1) / 2,
    }


def _is_intermittent(log_amplitudes: Array, split: int, config: StationarityConfig) -> bool:
    """Whether the side of higher amplitude has phases that are as quiet as the other side."""
    sides = log_amplitudes[:split], log_amplitudes[split + 1 :]
    low, high = sorted(sides, key=np.median)
    is_higher = np.median(high) > np.median(low) + np.log(config.gradual_change_ratio)
    quiet_level = np.quantile(high, QUIET_PHASE_QUANTILE)
    return bool(is_higher and quiet_level < np.median(low) + np.log(config.abrupt_change_ratio))


def find_change_point(data: Array, config: StationarityConfig) -> ChangePoint | None:
    """Find the split of `data` that separates a feature's values with the highest contrast."""
    segment_count = min(config.segment_count, len(data) // config.min_segment_length)
    splits = range(config.min_side_segment_count, segment_count - config.min_side_segment_count + 1)
    if not splits:
        return None
    log_amplitudes = np.log(_compute_amplitudes(data, SUBSEGMENT_COUNT * segment_count)).reshape(
        segment_count, -1
    )
    max_contrast, change_point = 0.0, None
    for name, values in _compute_log_features(data, segment_count).items():
        for split in splits:
            # The segment at the split may contain both regimes.
            before, after = values[:split], values[split + 1 :]
            gap = max(after.min() - before.max(), before.min() - after.max())
            if gap <= 0 or _is_intermittent(log_amplitudes, split, config):
                continue
            is_abrupt = gap > config.abrupt_change_gap * max(before.std(), after.std())
            min_ratio = config.abrupt_change_ratio if is_abrupt else config.gradual_change_ratio
            shift = np.median(after) - np.median(before)
            contrast = (
                split * (segment_count - split) * (before.mean() - values[split:].mean()) ** 2
            )
            if abs(shift) > np.log(min_ratio) and contrast > max_contrast:
                description = f"its {name} {'increases' if shift > 0 else 'decreases'}"
                change_point = ChangePoint(split * (len(data) // segment_count), description)
                max_contrast = contrast
    return change_point


def diagnose_nonstationarity(recording: Recording, config: StationarityConfig) -> str | None:
    """Return a rejection reason if the regime changes, or if pooled runs differ in amplitude."""
    rows, data = statistics.extract_valid_rows(recording.data)
    if change_point := find_change_point(data, config):
        rounded_time = float(f"{recording.get_time(rows[change_point.row]):.3g}")
        return (
            f"The recording is not stationary: {change_point.description} around "
            f"t = {rounded_time:g}. {NONSTATIONARITY_ADVICE}"
        )
    runs = [run.data for run in split_runs(recording) if len(run.data) >= config.min_run_length]
    stds = np.array([np.nanstd(run, axis=0) for run in runs])
    if runs and np.any(stds.max(axis=0) > config.gradual_change_ratio * stds.min(axis=0)):
        return (
            f"The runs differ in amplitude by a factor above {config.gradual_change_ratio:g}, so "
            "they cannot be pooled. `echolyap scan` analyzes each run separately."
        )
    return None


def diagnose_decay(
    original: Recording, settled: Recording, config: StationarityConfig
) -> str | None:
    """Return a rejection reason if only a constant or measurement noise follows the transient."""
    _, original_data = statistics.extract_valid_rows(original.data)
    rows, data = statistics.extract_valid_rows(settled.data)
    if not np.all(data.std(axis=0) < config.decay_amplitude_ratio * original_data.std(axis=0)):
        return None
    is_varying = np.ptp(data, axis=0) > 0
    errors = statistics.compute_interpolation_error(data[:, is_varying])
    if np.any(errors < config.decay_min_interpolation_error):
        return None
    return (
        "The recording is a transient: it decays, and comes to rest by "
        f"t = {settled.get_time(rows[0]):.4g}. {NONSTATIONARITY_ADVICE}"
    )


def compute_amplitude_growth(data: Array) -> float:
    """Return the final amplitude over the highest in the first third, or 1 unless it is rising."""
    amplitudes = _compute_amplitudes(data, GROWTH_SEGMENT_COUNT)
    if not np.all(np.diff(amplitudes[-RISING_SEGMENT_COUNT:]) > 0):
        return 1.0
    return float(amplitudes[-1] / amplitudes[: GROWTH_SEGMENT_COUNT // 3].max())
