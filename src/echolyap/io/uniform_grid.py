"""Align timestamped rows to a uniform grid, on which a gap is a segment of missing samples."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_list
from echolyap.errors import InputError
from echolyap.io.table import MAX_VALUE_COUNT, Table, check_value_count

# The ordering of rows
MAX_REVERSAL_FRACTION = 0.01  # of the steps of a monotonic time axis
MIN_UNIQUE_FRACTION = 0.98  # of the times; with fewer, repeats indicate a coarse resolution
MIN_SORTED_STEP_RATIO = 0.9  # of the median steps after and before sorting
# The fit of a grid
MAX_JITTER = 0.75  # peak-to-peak residual of the times, in sampling intervals
MAX_ROUNDING_ERROR = 1.1  # peak-to-peak residual of rounded times, in units of their resolution
MIN_ROUNDED_FRACTION = 0.02  # of the steps that deviate from the median, if times are rounded
GAP_RATIO = 1.5  # to the typical step, above which a step is a gap
TYPICAL_STEP_QUANTILES = 0.25, 0.9  # the first suits frequent gaps, the second rounded times
MIN_FIT_LENGTH = 100  # rows of a segment above which it alone determines the interval
MAX_PHASE_ERROR = 0.6  # within a segment, in sampling intervals
MAX_GAP_MISALIGNMENT = 0.25  # of a gap's length from a multiple of the sampling interval
MAX_MISALIGNED_FRACTION = 0.01  # misaligned gaps per row, in addition to the first three
LONG_GAP_RATIO = 100  # to the typical step, above which a gap does not refine the interval
MAX_GAP_LENGTH = MAX_VALUE_COUNT // 10  # samples; a longer gap starts a new run
# Resampling
MIN_STEP_VARIATION = 0.005  # relative standard deviation of an adaptive solver's steps
MIN_STEP_CORRELATION = 0.3  # lag-1 autocorrelation of an adaptive solver's steps
MAX_UPSAMPLING_FACTOR = 4
SPLINE_GAP_RATIO = 5  # to both adjacent steps, above which a step is not interpolated
MIN_SPLINE_LENGTH = 9  # samples that the estimate of the interpolation error needs
# Relative RMS error of a spline through every second sample. With all, it is about 16 times less.
MAX_INTERPOLATION_ERROR = 0.15


class UniformSeries(NamedTuple):
    data: Array  # (sample_count, channel_count)
    dt: float
    run_starts: tuple[int, ...] = ()  # the row indices at which the time axis restarts


@dataclass
class TimedRows:
    """Rows of `table` with their times. Every change to them is recorded in the table's notes."""

    table: Table
    axis_name: str
    times: Array  # (row_count,)
    data: Array  # (row_count, channel_count)
    numbers: Array  # (row_count,), the line or row numbers in the source

    def take_rows(self, index: Array) -> None:
        self.times = self.times[index]
        self.data = self.data[index]
        self.numbers = self.numbers[index]

    def keep_rows(self, mask: Array, drop_reason: str) -> None:
        if not mask.all():
            self.table.note_dropped_rows(self.numbers[~mask], drop_reason)
            self.take_rows(mask)

    def add_note(self, predicate: str) -> None:
        self.table.notes.append(f"The time axis {self.axis_name!r} {predicate}.")


def align_to_grid(rows: TimedRows) -> UniformSeries:
    """Order the rows, and then keep them, insert their gaps, or resample them."""
    rows.keep_rows(np.isfinite(rows.times), "without a time")
    _sort_rows(rows)
    _drop_repeated_times(rows)
    steps = np.diff(rows.times)
    if _is_adaptive(steps):
        with suppress(InputError):
            return _resample_rows(rows)
    if np.all(steps >= 0) and (dt := estimate_uniform_interval(rows.times)):
        return UniformSeries(rows.data, dt)
    if grid := _fit_grid_with_gaps(rows.times):
        increments, dt = grid
        return _insert_gaps(rows, increments, dt)
    # After the restart of a solver, its later rows supersede the earlier ones.
    later_minimum = np.minimum.accumulate(rows.times[::-1])[::-1]
    rows.keep_rows(rows.times < np.r_[later_minimum[1:], np.inf], "that later rows supersede")
    return _resample_rows(rows)


def _round_significant(value: float, digit_count: int = 9) -> float:
    return float(f"{value:.{digit_count}g}")


def estimate_uniform_interval(times: Array) -> float | None:
    """Return the interval of ascending `times`, if they are uniform up to jitter or rounding."""
    times = times[np.isfinite(times)]
    steps = np.diff(times)
    if len(times) < 3 or not np.any(steps > 0):
        return None
    index, elapsed = np.arange(len(times)) - (len(times) - 1) / 2, times - times[0]
    dt = index @ elapsed / (index @ index)  # the least-squares slope
    if np.ptp(elapsed - dt * index) < MAX_JITTER * dt:
        return _round_significant(dt)
    median, resolution = np.median(steps), steps[steps > 0].min()
    is_rounded = np.mean(np.abs(steps - median) > resolution / 2) > MIN_ROUNDED_FRACTION
    if median == 0 and len(changes := 1 + np.flatnonzero(steps)) > 1:
        # If many rows share a timestamp, it is accurate only in the rows at which it changes.
        is_rounded, dt = True, np.ptp(times[changes]) / np.ptp(changes)
    if steps.min() == 0:
        resolution = np.quantile(steps[steps > 0], TYPICAL_STEP_QUANTILES[-1])
    is_uniform = is_rounded and np.ptp(elapsed - dt * index) < MAX_ROUNDING_ERROR * resolution
    return _round_significant(dt) if is_uniform else None


def _is_shuffled(times: Array) -> bool:
    """Exclude an axis that wraps or restarts: sorting it would open a gap or interleave runs."""
    steps, sorted_steps = np.diff(times), np.diff(np.sort(times))
    is_permuted = np.mean(steps < 0) > MAX_REVERSAL_FRACTION
    is_permuted |= np.median(sorted_steps) > MIN_SORTED_STEP_RATIO * np.median(steps)
    return is_permuted and sorted_steps.min() > 0 and sorted_steps.max() < GAP_RATIO * steps.max()


def _sort_rows(rows: TimedRows) -> None:
    if np.mean(np.sign(np.diff(rows.times))) < -0.5:
        rows.take_rows(np.arange(len(rows.times))[::-1])
        rows.add_note("is descending, so the rows were reversed")
    if np.any(np.diff(rows.times) < 0) and _is_shuffled(rows.times):
        rows.take_rows(np.argsort(rows.times))
        rows.add_note("is not monotonic, so the rows were sorted")
    steps = np.diff(rows.times)
    if np.mean(steps < 0) > MAX_REVERSAL_FRACTION or not np.any(steps > 0):
        raise InputError(
            f"The time axis {rows.axis_name!r} is not monotonically increasing. Select another "
            "with --time, or override it by giving --dt with --columns."
        )


def _drop_repeated_times(rows: TimedRows) -> None:
    """Keep repeated times if they result from a resolution coarser than the sampling interval."""
    times, data = rows.times, rows.data
    is_new = np.r_[True, np.diff(times) != 0]
    repeats = np.flatnonzero(~is_new)
    are_duplicates = np.all((data[repeats] == data[repeats - 1]) | np.isnan(data[repeats]))
    if not are_duplicates and estimate_uniform_interval(times):
        rows.add_note("is coarser than the sampling interval, so the rows were spaced uniformly")
    elif are_duplicates or is_new.mean() > MIN_UNIQUE_FRACTION:
        rows.keep_rows(is_new, "that repeat the previous time")


def _is_adaptive(steps: Array) -> bool:
    """A solver's step size varies smoothly, whereas a late timestamp shortens the next step."""
    if not np.all(steps > 0):
        return False
    deviations = steps / np.median(steps) - 1
    deviations = deviations[np.abs(deviations) < GAP_RATIO - 1]
    return bool(
        deviations.std() > MIN_STEP_VARIATION
        and deviations[1:] @ deviations[:-1] > MIN_STEP_CORRELATION * deviations @ deviations
    )


def _fit_grid_with_gaps(times: Array) -> tuple[Array, float] | None:
    """Return each step in sampling intervals, and the interval. A backward step counts as 1."""
    steps = np.diff(times)
    for typical_step in np.quantile(steps[steps > 0], TYPICAL_STEP_QUANTILES):
        is_break = (steps > GAP_RATIO * typical_step) | (steps < 0)
        segments = np.cumulative_sum(is_break, include_initial=True)
        lengths = np.bincount(segments)
        if lengths.max() > MIN_FIT_LENGTH:
            dt = estimate_uniform_interval(times[segments == lengths.argmax()])
        else:
            dt = steps[~is_break].mean()
        if not dt:
            continue
        increments = np.where(is_break, np.maximum(1, np.rint(steps / dt)), 1)
        # Each segment may have its own phase, but must keep it.
        phases = times - times[0] - dt * np.cumulative_sum(increments, include_initial=True)
        phases -= (np.bincount(segments, phases) / lengths)[segments]
        misalignments = np.abs(steps / dt - increments)[is_break & (steps > 0)]
        misaligned_count = np.count_nonzero(misalignments > MAX_GAP_MISALIGNMENT)
        if (
            np.abs(phases).max() < MAX_PHASE_ERROR * max(dt, typical_step)
            and misaligned_count < MAX_MISALIGNED_FRACTION * len(times) + 3
        ):
            is_short = (steps >= 0) & (steps < LONG_GAP_RATIO * typical_step)
            dt = steps[is_short].sum() / increments[is_short].sum()
            return increments, _round_significant(dt)
    return None


def _insert_gaps(rows: TimedRows, increments: Array, dt: float) -> UniformSeries:
    row_count, channel_count = rows.data.shape
    # A gap that is longer than the whole recording separates two runs, as a restart does.
    is_restart = (np.diff(rows.times) < 0) | (increments > min(row_count, MAX_GAP_LENGTH))
    increments = np.where(is_restart, 1, increments).astype(int)
    indices = np.cumulative_sum(increments, include_initial=True)
    check_value_count((indices[-1] + 1) * channel_count)
    data = np.full((indices[-1] + 1, channel_count), np.nan)
    data[indices] = rows.data
    if gap_count := np.count_nonzero(increments > 1):
        missing_count = len(data) - row_count
        rows.add_note(f"has {gap_count:,} gap(s), kept as {missing_count:,} missing samples")
    if is_restart.any():
        numbers = format_list(rows.numbers[1:][is_restart].tolist(), 10)
        rows.add_note(f"jumps at {rows.table.index_label} {numbers}, where a new run starts")
    return UniformSeries(data, dt, tuple(indices[1:][is_restart].tolist()))


def _resample_rows(rows: TimedRows) -> UniformSeries:
    """Interpolate nonuniform steps with cubic splines, if the steps resolve the signal."""
    from scipy.interpolate import CubicSpline

    steps, duration = np.diff(rows.times), rows.times[-1] - rows.times[0]
    dt = _round_significant(max(np.median(steps), steps.mean() / MAX_UPSAMPLING_FACTOR), 3)
    check_value_count(duration / dt * rows.data.shape[1])
    grid = np.arange(rows.times[0], rows.times[-1] + dt * 1e-6, dt)  # includes the end point
    channels = []
    for channel in rows.data.T:
        times, values = rows.times[np.isfinite(channel)], channel[np.isfinite(channel)]
        scale = np.abs(values).max(initial=0) or 1.0
        values = values / scale
        # is_gap[i] describes the step that ends at times[i]. Both unbounded ends are gaps.
        spans = np.r_[np.inf, np.diff(times), np.inf]
        adjacent_spans = np.maximum(spans[:-2], spans[2:])
        is_gap = np.r_[True, spans[1:-1] > SPLINE_GAP_RATIO * adjacent_spans, True]
        error = np.inf
        if len(times) >= MIN_SPLINE_LENGTH:
            residuals = (CubicSpline(times[::2], values[::2])(times) - values)[1:-1:2]
            borders_gap = (is_gap[:-1] | is_gap[1:])[1:-1:2]
            error = np.sqrt(np.mean(residuals[~borders_gap] ** 2))
        if not error < MAX_INTERPOLATION_ERROR * np.std(values):
            raise InputError(
                f"The time axis {rows.axis_name!r} is nonuniform, with steps from "
                f"{steps.min():.6g} to {steps.max():.6g}, and too coarse to resample. Save at a "
                "fixed sampling interval. If only the timestamps are nonuniform, give --dt with "
                "--columns."
            )
        is_in_gap = is_gap[np.searchsorted(times, grid).clip(1, None)] & ~np.isin(grid, times)
        interpolated = scale * CubicSpline(times, values)(grid)
        channels.append(np.where(is_in_gap | (grid < times[0]), np.nan, interpolated))
    rows.add_note("is nonuniform, so the data were resampled with cubic splines")
    return UniformSeries(np.transpose(channels), dt)
