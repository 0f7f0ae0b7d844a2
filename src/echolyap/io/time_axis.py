"""Find the column, or the group of columns, that is the time axis of a table."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from echolyap._runtime.arrays import Array
from echolyap.errors import InputError
from echolyap.io import sampling_interval, timestamps
from echolyap.io.column_names import has_word, is_time_name, parse_time_unit
from echolyap.io.sampling_interval import SamplingInterval
from echolyap.io.table import ReadOptions, Table
from echolyap.io.uniform_grid import MAX_REVERSAL_FRACTION, estimate_uniform_interval

DATETIME_FIELDS = "year", "month", "day", "hour", "minute", "second"
COUNTER_WORDS = "steps?|timestep|index|idx|samples?|count|iter|iteration|frame|row|no|sequence"
MAX_REGULAR_STEP_RATIO = 3  # to the median step, above which a step is left out of the mean
MIN_WEEKEND_FRACTION = 0.15  # of daily steps that last three days or more; 0.2 for business days
MAX_TWO_DAY_FRACTION = 0.05  # of daily steps; random gaps would mostly last two days


@dataclass(frozen=True)
class TimeAxis:
    """A candidate for the time axis."""

    columns: tuple[str, ...]
    times: Array  # (row_count,), NaN where missing
    unit: str | None = "second"
    is_explicit: bool = True  # named as a time, or made of timestamps

    @property
    def name(self) -> str:
        return " and ".join(self.columns)

    @property
    def steps(self) -> Array:
        return np.diff(self.times[np.isfinite(self.times)])

    @cached_property
    def is_monotonic(self) -> bool:
        """Tolerates a few restarts and swapped rows."""
        steps = self.steps
        is_rising = steps[steps != 0] > 0
        limit = MAX_REVERSAL_FRACTION
        return len(is_rising) > 1 and not limit < is_rising.mean() < 1 - limit

    @property
    def mean_interval(self) -> SamplingInterval:
        """The approximate interval between rows, also if the timestamps are coarser than that."""
        steps = np.abs(self.steps)
        is_regular = steps <= MAX_REGULAR_STEP_RATIO * np.median(steps[steps > 0])
        return SamplingInterval(float(steps[is_regular].mean()), self.unit)

    @cached_property
    def is_counter(self) -> bool:
        """A count of rows or solver steps, which does not determine the sampling interval."""
        if self.unit or np.any(self.steps % 1):
            return False
        is_row_number = not self.is_explicit and abs(np.median(self.steps)) == 1
        return is_row_number or (self.name != "index" and has_word(self.name, COUNTER_WORDS))

    @cached_property
    def skips_weekends(self) -> bool:
        if self.unit != "second":
            return False
        days = np.abs(self.steps) / timestamps.SECONDS_PER_DAY
        return bool(
            np.median(days) == 1
            and np.mean(days >= 3) > MIN_WEEKEND_FRACTION
            and np.mean(days == 2) < MAX_TWO_DAY_FRACTION
        )


def _parse_column(table: Table, name: str) -> TimeAxis | None:
    """Interpret a column as times. Return None for text other than timestamps."""
    column = table.frame[name]
    if column.dtype.kind in "mM":
        return TimeAxis((name,), timestamps.convert_to_seconds(column))
    if timestamps.is_timestamp_column(column):
        return TimeAxis((name,), timestamps.parse_timestamps(column, name))
    if column.dtype.kind not in "fiu":
        return None
    if (dates := timestamps.parse_compact_dates(column)) is not None:
        return TimeAxis((name,), timestamps.convert_to_seconds(dates))
    may_be_packed = is_time_name(name) or name == table.frame.columns[0]
    if may_be_packed and (packed := timestamps.parse_packed_times(column)):
        times, packed_unit = packed
        return TimeAxis((name,), times, packed_unit)
    if column.dtype.kind in "iu" and column.dtype.itemsize > 4:
        column = column - column.min()  # nanoseconds since 1970 exceed the precision of a float
    unit = parse_time_unit(table.get_unit(name)) or parse_time_unit(name)
    # A name of one letter, such as h or s, is more often a variable than a unit.
    is_explicit = is_time_name(name) or bool(unit and (table.get_unit(name) or len(name) > 1))
    times = column.to_numpy(float, na_value=np.nan)
    return TimeAxis((name,), times, unit if is_explicit else None, is_explicit)


def _combine_datetime_columns(frame: pd.DataFrame) -> TimeAxis | None:
    """Combine columns of year, month, day and so on, or a date column and a time-of-day column."""
    fields = {name: name.lower() for name in frame if name.lower() in DATETIME_FIELDS}
    if {"year", "month", "day"} <= set(fields.values()):
        dates = pd.to_datetime(frame[list(fields)].rename(columns=fields), errors="coerce")
        return TimeAxis(tuple(fields), timestamps.convert_to_seconds(dates))
    date_name = time_name = None
    for name, column in frame.items():
        if column.dtype.kind == "O" and timestamps.is_timestamp_column(column):
            cell = str(column.loc[column.first_valid_index()])
            if date_name is None and re.fullmatch(r"[^:]*|[^:]+ 00:00:00", cell):
                date_name = name
            if time_name is None and cell.strip().partition(":")[0].isdecimal():
                time_name = name
    if date_name is None or time_name is None:
        return None
    times = timestamps.parse_timestamps(frame[time_name], time_name, frame[date_name])
    return TimeAxis((date_name, time_name), times)


def find_candidate_axes(table: Table, names: list[str], options: ReadOptions) -> list[TimeAxis]:
    """Interpret each of the columns `names` that holds numbers or timestamps as times."""
    combined = _combine_datetime_columns(table.frame[names])
    candidates = [combined] if combined else []
    for name in pd.Index(names).drop(list(combined.columns) if combined else []):
        try:
            if axis := _parse_column(table, name):
                candidates.append(axis)
        except timestamps.AmbiguousTimestampError:
            if options.dt is None and options.time is None:
                raise
    return candidates


def select_time_axis(
    table: Table, candidates: list[TimeAxis], options: ReadOptions
) -> TimeAxis | None:
    """Return the axis that `options.time` names, or else the most plausible candidate."""
    if options.time is not None:
        name = table.resolve_columns([options.time])[0]
        matches = (axis for axis in candidates if name in axis.columns)
        axis = next(matches, None) or _parse_column(table, name)
        if axis is None or not np.any(axis.steps):
            raise InputError(f"Column {name!r} holds no times. Select another with --time.")
        return axis
    if not candidates:
        return None
    first_column = table.frame.columns[0]

    def rank_axis(axis: TimeAxis) -> tuple[bool, ...]:
        is_implicit_first = first_column in axis.columns and not axis.is_explicit
        return not axis.is_counter, axis.is_explicit, bool(axis.unit), is_implicit_first

    def is_plausible(axis: TimeAxis) -> bool:
        if axis.is_explicit or first_column in axis.columns or axis.name == "index":
            return True
        # Without the name or position of a time axis, only uniform steps rule out a rising signal.
        return bool(estimate_uniform_interval(np.sort(axis.times)))

    axes = [axis for axis in candidates if axis.is_monotonic and is_plausible(axis)]
    if any(sampling_interval.parse_declared_intervals(table.metadata).values()):
        # A declared interval is better evidence than a monotonic column with an unrelated name.
        axes = [
            axis for axis in axes if axis.is_explicit or axis.is_counter or axis.name.isdecimal()
        ]
    if not axes:
        # A first column that is named as a time may be shuffled, and can then be sorted.
        axes = [axis for axis in candidates if is_time_name(axis.name) and np.any(axis.steps)]
        return next((axis for axis in axes if axis.columns[0] == first_column), None)
    best_rank = max(map(rank_axis, axes))
    axes = [axis for axis in axes if rank_axis(axis) == best_rank]
    if options.dt is None and not axes[0].is_counter:
        intervals = {axis.name: axis.mean_interval for axis in axes}
        sampling_interval.reconcile_intervals(intervals, "Select the time axis with --time.")
    return max(axes, key=lambda axis: np.count_nonzero(axis.steps))
