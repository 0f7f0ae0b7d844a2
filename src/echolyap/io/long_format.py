"""Pivot a table that has a row for each sensor and time to one column for each sensor."""

from dataclasses import replace

import pandas as pd

from echolyap.io.column_names import has_word, is_time_name
from echolyap.io.snapshots import MAX_TABLE_CHANNEL_COUNT
from echolyap.io.table import Table
from echolyap.io.timestamps import is_timestamp_column

SENSOR_WORDS = "sensor|channel|ch|probe|variable|signal|tag|name|id"
RUN_WORDS = "run|trial|shot"
MIN_ROWS_PER_SENSOR = 10
MIN_REPEATED_TIME_FRACTION = 0.3  # of the rows, if the sensors share their times
MIN_ALTERNATION_FRACTION = 0.9  # of the rows whose label changes, if the sensors are interleaved


def pivot_long_format(table: Table) -> Table:
    """Return `table` itself, unless a column of labels assigns each row to a sensor."""
    frame = table.frame
    if table.snapshots is not None or frame.shape[1] > MAX_TABLE_CHANNEL_COUNT:
        return table
    time_names = [name for name in frame if is_time_name(name) or is_timestamp_column(frame[name])]
    if not time_names and frame.shape[1] > 2:
        time_names = [frame.columns[0]]
    if frame.shape[1] < len(time_names) + 2:  # one column of labels, and one of values
        return table
    max_sensor_count = min(MAX_TABLE_CHANNEL_COUNT, len(frame) / MIN_ROWS_PER_SENSOR)
    for name in frame.columns.difference(time_names):
        labels = frame[name]
        has_sensor_name = has_word(name, SENSOR_WORDS) and labels.dtype.kind != "f"
        if not (has_sensor_name or labels.dtype.kind == "O") or has_word(name, RUN_WORDS):
            continue
        if not 1 < labels.nunique() <= max_sensor_count or labels.hasnans:
            continue
        is_interleaved = (labels != labels.shift()).mean() > MIN_ALTERNATION_FRACTION
        if time_names and frame.duplicated(time_names).mean() > MIN_REPEATED_TIME_FRACTION:
            sample_index = frame.groupby(time_names, sort=False, dropna=False).ngroup()
        elif is_interleaved and (has_sensor_name or not time_names):
            sample_index = (labels == labels.iloc[0]).cumsum()
        else:
            continue
        if not pd.MultiIndex.from_arrays([sample_index, labels]).has_duplicates:
            return _pivot_table(table, time_names, name, sample_index)
    return table


def _pivot_table(table: Table, time_names: list[str], label: str, sample_index: pd.Series) -> Table:
    """Pivot on the column `label`. Each sample takes the time and the number of its first row."""
    frame = table.frame
    values = frame.drop(columns=[*time_names, label]).select_dtypes("number")
    wide = values.set_index([sample_index.rename(None), frame[label]]).unstack(label)
    wide.columns = [
        f"{name}.{sensor}" if values.shape[1] > 1 else str(sensor) for name, sensor in wide
    ]
    times = frame.loc[~sample_index.duplicated(), time_names]
    notes = [f"The table is in long format: {label!r} names the sensor of each of {list(values)}."]
    for name in frame.columns.difference([*time_names, label, *values]):
        notes.append(f"Column {name!r} does not hold real numbers, and was excluded.")
    wide = pd.concat([times, wide.set_axis(times.index)], axis=1)
    return replace(table, frame=wide, notes=table.notes + notes)
