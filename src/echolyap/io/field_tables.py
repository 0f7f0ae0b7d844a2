"""Tables whose channels are snapshots. The frame holds only the time axis and the inputs."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from echolyap._runtime.formatting import format_list
from echolyap.io.column_names import is_time_name
from echolyap.io.mapped import copy_array
from echolyap.io.snapshots import (
    MAX_TABLE_CHANNEL_COUNT,
    MAX_UNREDUCED_CHANNEL_COUNT,
    FieldLayout,
    is_field,
    open_snapshots,
    squeeze_shape,
)
from echolyap.io.table import (
    MAX_LISTED_NAMES,
    ReadOptions,
    Table,
    check_value_count,
    convert_array_to_frame,
)

ARRAY_NAME = "data"  # of an array that has none
MAX_LEADING_COLUMN_COUNT = 6  # of a wide frame, in which a time axis is sought


def name_channels(layout: FieldLayout) -> list[str]:
    """Number the points of a snapshot from 1, in C order."""
    prefix = "" if layout.variable_names == (ARRAY_NAME,) else f"{'+'.join(layout.variable_names)}."
    return [f"{prefix}{number}" for number in range(1, prod(layout.space_shape) + 1)]


def is_real_matrix(array: Any) -> bool:
    return len(squeeze_shape(array.shape)) == 2 and array.dtype.kind != "c"


def make_field_table(
    variables: Mapping[str, Any], frames: list[pd.DataFrame], time_axis: int = 0
) -> Table:
    """Combine the fields `variables` with the vectors in `frames`."""
    snapshots = open_snapshots(variables, time_axis)
    index = range(1, len(snapshots) + 1)
    if snapshots.shape[1] <= MAX_UNREDUCED_CHANNEL_COUNT:
        frame = pd.DataFrame(np.asarray(snapshots), index, name_channels(snapshots.layout))
        return Table(pd.concat([*frames, frame], axis=1))
    return Table(pd.concat([pd.DataFrame(index=index), *frames], axis=1), snapshots=snapshots)


def make_array_table(array: Any, options: ReadOptions) -> Table:
    """Read one array without a name. The first column of a wide matrix may be its time axis."""
    if not is_field(array):
        check_value_count(prod(array.shape))
        return Table(convert_array_to_frame(array[...]))
    if not is_real_matrix(array):
        shape = squeeze_shape(array.shape)
        is_transposed = len(shape) == 2 and shape[0] <= MAX_UNREDUCED_CHANNEL_COUNT < shape[1]
        return make_field_table({ARRAY_NAME: array}, [], -is_transposed)
    table = make_field_table({ARRAY_NAME: array}, [])
    assert table.snapshots
    ((matrix,),) = table.snapshots.sources
    if options.columns or options.inputs or options.time not in (None, "1"):
        return Table(convert_array_to_frame(matrix, is_time_first=True))
    times = np.empty(len(matrix))
    copy_array(matrix[:, 0], times)
    if options.time or np.all(np.diff(times) > 0):
        if matrix.shape[1] == MAX_TABLE_CHANNEL_COUNT + 1:
            return Table(convert_array_to_frame(matrix, is_time_first=True))
        return make_field_table({ARRAY_NAME: matrix[:, 1:]}, [convert_array_to_frame(times)])
    return table


def select_axis_columns(table: Table, options: ReadOptions) -> list[str]:
    """Return the columns that may be a time axis: in a wide frame, only the likely ones."""
    frame = table.frame
    if frame.shape[1] <= 2 * MAX_TABLE_CHANNEL_COUNT:
        return list(frame)
    names = {*frame.columns[:MAX_LEADING_COLUMN_COUNT], frame.columns[-1], options.time}
    return [
        name
        for name, dtype in frame.dtypes.items()
        if name in names or dtype.kind not in "fiub" or is_time_name(name)
    ]


def split_wide_frame(table: Table, axis_columns: set[str], options: ReadOptions) -> Table:
    """Move the sensors to `snapshots`, if they are too many. Constant ones stay on the grid."""
    if table.snapshots is not None or table.frame.shape[1] <= MAX_TABLE_CHANNEL_COUNT:
        return table
    frame = table.frame
    labels = [label.rpartition("!")[2] for label in options.columns or ()]
    requested = dict.fromkeys(table.resolve_columns(filter(None, labels)) or frame)
    numeric = {name for name, dtype in frame.dtypes.items() if dtype.kind in "fiub"}
    if frame.iloc[:, -1].isna().all():  # the lines end in a delimiter
        numeric.discard(frame.columns[-1])
    other_columns = axis_columns | set(table.resolve_columns(options.inputs))
    names = [name for name in requested if name in numeric and name not in other_columns]
    if len(names) <= MAX_TABLE_CHANNEL_COUNT:
        return table
    values = frame[names].to_numpy(float, na_value=np.nan)
    if np.sum(np.fmin.reduce(values) < np.fmax.reduce(values)) <= MAX_TABLE_CHANNEL_COUNT:
        return table
    if excluded := [repr(name) for name in frame.columns.difference([*names, *other_columns])]:
        listing = format_list(excluded, MAX_LISTED_NAMES)
        table.notes.append(
            f"Excluded each column that is not selected, or holds no numbers: {listing}."
        )
    return replace(
        table,
        frame=frame[[name for name in frame if name in other_columns]],
        snapshots=open_snapshots({ARRAY_NAME: values}),
        point_names=names,
    )
