"""Select the columns of a table that are channels of the recording."""

import numpy as np
import pandas as pd

from echolyap._runtime.formatting import format_list
from echolyap.errors import InputError
from echolyap.io.table import MAX_LISTED_NAMES, ReadOptions, Table
from echolyap.io.time_axis import TimeAxis

COUNTER_SAMPLE_SIZE = 10_000  # rows in which a wrapping counter is detected
MIN_INCREMENT_FRACTION = 0.6  # of the steps of a wrapping counter


def _find_rejection_reason(column: pd.Series) -> str | None:
    if column.dtype.kind not in "fiub":
        return "is empty" if column.isna().all() else "does not hold real numbers"
    values = column.to_numpy(float, na_value=np.nan)
    values = values[np.isfinite(values)]
    if not len(values):
        return "is empty"
    return "is constant" if values.min() == values.max() else None


def _is_wrapping_counter(column: pd.Series) -> bool:
    """Recognize integers that rise by a fixed increment, and reset to their minimum."""
    if column.dtype.kind not in "iu" or column.hasnans:
        return False
    values = column.head(COUNTER_SAMPLE_SIZE).to_numpy(float)
    steps = np.diff(values)
    is_increment = steps == steps.max()
    resets = values[1:][~is_increment]
    return bool(is_increment.mean() > MIN_INCREMENT_FRACTION and np.all(resets == values.min()))


def select_channels(
    table: Table, candidates: list[TimeAxis], time_axis: TimeAxis | None, options: ReadOptions
) -> list[str]:
    """Return the channel names, with the inputs last, and note why other columns are excluded."""
    labels = [label.rpartition("!")[2] for label in options.columns or ()]  # without the sheet
    requested = table.resolve_columns(filter(None, labels))
    inputs = table.resolve_columns(options.inputs)
    if requested:
        requested += inputs
    # A single change counts as monotonic: the year beside a day of the year may change only once.
    monotonic = [
        axis for axis in candidates if axis.is_monotonic or np.count_nonzero(axis.steps) == 1
    ]
    reasons: dict[str, str | None] = {
        name: "is monotonic" for axis in monotonic for name in axis.columns if name not in requested
    }
    for name in table.frame.columns.difference(list(reasons)):
        reasons[name] = _find_rejection_reason(table.frame[name])
    # The milliseconds beside a date wrap around. Without another signal, they are a sawtooth wave.
    signals = [name for name, reason in reasons.items() if not reason]
    counters = [name for name in signals if _is_wrapping_counter(table.frame[name])]
    if len(counters) < len(signals):
        reasons |= {name: "is a counter" for name in counters if name not in requested}

    channels, exclusions, reader_notes = [], [], " ".join(table.notes)
    for name in dict.fromkeys([*requested, *table.frame]):
        reason = "is not selected" if requested and name not in requested else reasons[name]
        if time_axis and name in time_axis.columns:
            exclusions.append(f"{name!r} is the time axis")
        elif reason:
            table.notes.append(f"Column {name!r} {reason}, and was excluded.")
            exclusions.append(f"{name!r} {reason}")
        else:
            channels.append(name)
    if set(channels) <= set(inputs):
        summary = format_list(exclusions, MAX_LISTED_NAMES) or "all columns are inputs"
        raise InputError(f"No column holds a signal: {summary}. {reader_notes}".strip())
    return sorted(channels, key=lambda name: name in inputs)
