"""Block averaging and standardization, which give the series that the networks learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, DownsamplingConfig
from echolyap.signal.series import StandardizedSeries
from echolyap.signal.statistics import (
    compute_autocorrelation,
    compute_interpolation_error,
    extract_valid_rows,
    interpolate_missing,
)

STEPS_PER_CORRELATION_TIME = 2


@dataclass(frozen=True)
class DownsampledRecording:
    """Block averages of a recording, which equal `mean + std * series.samples`.

    A finite impulse response filter lowers the noise and preserves the Lyapunov exponents.
    """

    #: The standardized averages, without long gaps.
    series: StandardizedSeries
    #: Number of samples that are averaged into one step.
    block_length: int
    #: Mean of each channel's averages.
    mean: Array
    #: Standard deviation of each channel's averages.
    std: Array
    #: Whether the samples are so smooth that they must come from a flow.
    is_flow: bool
    #: All averages in the units of the data, with NaN in the gaps.
    block_means: Array
    #: Row of the data at which each step of `series` begins.
    start_rows: Array


def measure_time_scale(data: Array, config: DownsamplingConfig) -> tuple[int, bool]:
    """Return the correlation time in samples, and whether `data` must come from a flow."""
    autocorrelation = compute_autocorrelation(data)
    # Lag 1 is the reference, since white measurement noise contributes only to lag 0.
    reference, lag = autocorrelation[1], 1
    if reference > config.min_autocorrelation:
        lag = int(np.argmax(autocorrelation[1:] < config.autocorrelation_threshold * reference))
    max_lag = STEPS_PER_CORRELATION_TIME * len(data) // config.min_step_count
    interpolation_error = np.median(compute_interpolation_error(data))
    is_predictable = interpolation_error < config.flow_max_interpolation_error
    # A map that alternates between two bands is predictable too, but anticorrelated.
    return max(1, min(lag, max_lag)), bool(is_predictable and reference > 0)


def _skip_long_gaps(is_missing: Array, max_gap_length: int) -> tuple[Array, Array]:
    """Return the steps outside long gaps, and the mask of those among them that follow one."""
    valid_steps = np.flatnonzero(~is_missing)
    next_valid = np.searchsorted(valid_steps, np.arange(len(is_missing)))
    next_valid = next_valid.clip(max=len(valid_steps) - 1)
    gap_lengths = valid_steps[next_valid] - valid_steps[next_valid - 1] - 1
    steps = np.flatnonzero(~is_missing | (gap_lengths <= max_gap_length))
    return steps, np.diff(steps, prepend=steps[0]) > 1


def downsample_recording(
    data: Array,
    coarsening_factor: int = 1,
    run_starts: Sequence[int] = (),
    input_count: int = 0,
    config: DownsamplingConfig = DEFAULT_SIGNAL_CONFIG.downsampling,
) -> DownsampledRecording:
    """Average `data`, shape (samples, channels), to about twenty steps per oscillation.

    `coarsening_factor` multiplies the block length. `run_starts` are the first rows of later runs,
    and the last `input_count` channels force the system. Of a long recording, the end is used.
    """
    channel_count = data.shape[1]
    sensor_count = channel_count - input_count
    _, valid_data = extract_valid_rows(data)
    lag, is_flow = measure_time_scale(valid_data[:, :sensor_count], config)
    block_length = coarsening_factor * max(1, lag // STEPS_PER_CORRELATION_TIME)
    size_limit = max(config.min_truncated_step_count, config.max_value_count // channel_count)
    step_count = min(len(data) // block_length, config.max_step_count, size_limit)
    first_row = len(data) - step_count * block_length

    shape = step_count, block_length, channel_count
    means = interpolate_missing(data)[first_row:].reshape(shape).mean(axis=1)
    means[np.isnan(data[first_row:]).reshape(shape).all(axis=1)] = np.nan
    # A block that spans two runs would average two unrelated states.
    restart_rows = np.array([row - first_row for row in run_starts if row > first_row], int)
    restart_steps, restart_offsets = np.divmod(restart_rows, block_length)
    means[restart_steps[restart_offsets > 0]] = np.nan
    means[:-1, sensor_count:] = means[1:, sensor_count:]  # inputs lead the sensors by one step

    steps, is_restart = _skip_long_gaps(np.isnan(means).all(axis=1), config.max_gap_length)
    is_restart |= np.isin(steps, restart_steps)
    mean, std = np.nanmean(means, axis=0), np.nanstd(means, axis=0)
    samples = (means[steps] - mean) / std
    series = StandardizedSeries(
        samples, interpolate_missing(samples), is_restart, max(1, lag / block_length), input_count
    )
    rows = first_row + block_length * steps
    return DownsampledRecording(series, block_length, mean, std, is_flow, means, rows)
