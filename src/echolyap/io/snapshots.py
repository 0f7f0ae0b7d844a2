"""The snapshots of a field, as a matrix whose rows are read on demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.errors import InputError
from echolyap.io.mapped import copy_array, ensure_row_major

MAX_TABLE_CHANNEL_COUNT = 100  # more channels are snapshots
MAX_UNREDUCED_CHANNEL_COUNT = 8  # so few are a table, whatever their shape
MAX_CHANNEL_COUNT = 100_000
MAX_SNAPSHOT_COUNT = 500_000
MAX_SNAPSHOT_VALUE_COUNT = 10**10
MAX_LOADED_VALUE_COUNT = 10**8
MAX_SPACE_AXIS_COUNT = 3
MAX_COMPONENT_COUNT = 6  # the length up to which the first or last axis holds components
CHUNK_VALUE_COUNT = 2**21
MISSING_ROW = -1


class FieldLayout(NamedTuple):
    """The meaning of the columns of `Snapshots`."""

    variable_names: tuple[str, ...]
    #: Several variables, or a real and an imaginary part, form a further first axis.
    space_shape: tuple[int, ...]
    #: The columns of the first component, in the shape of the grid.
    grid_columns: Array
    #: Columns with one label share a unit. None for a matrix, which may hold unrelated sensors.
    unit_labels: Array | None


@dataclass(frozen=True, repr=False, eq=False)
class Snapshots:
    """Flattened snapshots, as a matrix of shape (samples, channels) that stays in its source.

    A slice of rows is another `Snapshots`. ``numpy.asarray`` loads up to 100 million values,
    and ``snapshots[rows, columns]`` loads only those. A missing snapshot is NaN.
    """

    #: The arrangement of the field's columns. Those of forcing inputs follow them.
    layout: FieldLayout
    #: For each source, the arrays whose flattened rows are joined into one row.
    sources: tuple[tuple[Array, ...], ...]
    #: For each row, its source and its row in that source, shape (samples, 2).
    index: Array

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of samples and channels."""
        return len(self), sum(prod(array.shape[1:]) for array in self.sources[0])

    @property
    def size(self) -> int:
        """The number of values."""
        return prod(self.shape)

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"Snapshots({len(self):,} of shape {self.layout.space_shape})"

    def __getitem__(self, key: Any) -> Any:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        selection = replace(self, index=self.index[rows].reshape(-1, 2))
        if isinstance(rows, int | np.integer):
            return np.asarray(selection)[0, *columns]
        if not columns:
            return selection
        return np.concatenate([chunk[:, *columns].copy() for chunk in selection.iterate_chunks()])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.size > MAX_LOADED_VALUE_COUNT:
            raise InputError(
                f"{self.size:,} values exceed the limit of {MAX_LOADED_VALUE_COUNT:,} that are "
                "loaded at once. Select a shorter segment."
            )
        values = np.empty(self.shape, dtype or float)
        steps = np.diff(self.index, axis=0, prepend=MISSING_ROW - 1)
        starts = np.flatnonzero(np.any(steps != (0, 1), axis=1) | (self.index[:, 1] == 0))
        for start, block in zip(starts, np.split(values, starts[1:]), strict=False):
            source, row = self.index[start]
            if row == MISSING_ROW:
                block[...] = np.nan
                continue
            column = 0
            for array in self.sources[source]:
                part, width = array[row : row + len(block)], prod(array.shape[1:])
                copy_array(part, block[:, column : column + width].reshape(part.shape, copy=False))
                column += width
        return values

    def iterate_chunks(self) -> Iterator[Array]:
        """Yield consecutive blocks of rows, of bounded size."""
        length = max(1, CHUNK_VALUE_COUNT // self.shape[1])
        for start in range(0, max(1, len(self)), length):
            yield np.asarray(self[start : start + length])

    def select_rows(self, rows: Array) -> Snapshots:
        """Return the rows with the indices `rows`. NaN selects a missing snapshot."""
        is_missing = np.isnan(rows)
        index = self.index[np.where(is_missing, 0, rows).astype(int)]
        index[is_missing, 1] = MISSING_ROW
        return replace(self, index=index)

    def append_inputs(self, inputs: Array) -> Snapshots:
        """Add the columns `inputs`, which have a row for each row of the only source."""
        (arrays,) = self.sources
        return replace(self, sources=((*arrays, inputs),))

    @property
    def inputs(self) -> Array:
        """The columns of the forcing inputs."""
        return np.asarray(replace(self, sources=tuple(arrays[-1:] for arrays in self.sources)))

    def drop_inputs(self) -> Snapshots:
        """Return the columns of the field alone."""
        if self.shape[1] == prod(self.layout.space_shape):
            return self
        return replace(self, sources=tuple(arrays[:-1] for arrays in self.sources))


def concatenate_snapshots(parts: Sequence[Snapshots]) -> Snapshots:
    sources: list[tuple[Array, ...]] = []
    indices = []
    for part in parts:
        indices.append(part.index + np.array([len(sources), 0]))
        sources += part.sources
    check_snapshot_limits(sum(map(len, parts)), parts[0].shape[1])
    return Snapshots(parts[0].layout, tuple(sources), np.concatenate(indices))


def squeeze_shape(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def is_field(array: Any) -> bool:
    """Whether `array` is numeric, and too wide, complex or of too many axes for a table."""
    shape, kind = squeeze_shape(array.shape), array.dtype.kind
    if kind not in "fiubc" or not shape or not all(shape):
        return False
    is_wide = len(shape) == 2 and min(shape) > MAX_TABLE_CHANNEL_COUNT
    return is_wide or len(shape) > 2 or kind == "c"


def check_snapshot_limits(snapshot_count: int, channel_count: int) -> None:
    for count, limit, name, remedy in (
        (channel_count, MAX_CHANNEL_COUNT, "channels", "Put time first, or subsample the grid"),
        (snapshot_count, MAX_SNAPSHOT_COUNT, "snapshots", "Save a shorter segment"),
        (snapshot_count * channel_count, MAX_SNAPSHOT_VALUE_COUNT, "values", "Subsample the data"),
    ):
        if count > limit:
            raise InputError(f"{count:,} {name} exceed the limit of {limit:,}. {remedy}.")


def _make_layout(
    names: tuple[str, ...], shape: tuple[int, ...], part_counts: list[int]
) -> FieldLayout:
    """`shape` is that of one variable, which has 1 part if it is real, and 2 if it is complex."""
    columns, labels = np.arange(prod(shape)).reshape(shape), np.zeros(shape, int)
    if len(shape) > 1:
        axis = 0 if shape[0] < shape[-1] else len(shape) - 1
        if shape[axis] <= MAX_COMPONENT_COUNT and shape.count(shape[axis]) == 1:
            columns, labels = np.moveaxis(columns, axis, 0)[0], np.indices(shape)[axis]
    if columns.ndim > MAX_SPACE_AXIS_COUNT:
        raise InputError(
            f"A snapshot of shape {shape} exceeds the limit of {MAX_SPACE_AXIS_COUNT} space axes, "
            f"with a first or last axis of up to {MAX_COMPONENT_COUNT} components."
        )
    if sum(part_counts) == 1:
        return FieldLayout(names, shape, columns, labels.ravel() if len(shape) > 1 else None)
    variable_indices = np.repeat(np.arange(len(names)), part_counts)
    unit_labels = np.add.outer(MAX_COMPONENT_COUNT * variable_indices, labels).ravel()
    return FieldLayout(names, (sum(part_counts), *shape), columns, unit_labels)


def open_snapshots(variables: Mapping[str, Any], time_axis: int = 0) -> Snapshots:
    """Join arrays of one shape, of which `time_axis` is 0 or -1. Limits are checked first."""
    shape = list(squeeze_shape(next(iter(variables.values())).shape))
    snapshot_count = shape.pop(time_axis)
    part_counts = [1 + (array.dtype.kind == "c") for array in variables.values()]
    check_snapshot_limits(snapshot_count, sum(part_counts) * prod(shape))
    layout = _make_layout(tuple(variables), tuple(shape), part_counts)
    parts: list[Array] = []
    for variable in variables.values():
        array = ensure_row_major(np.moveaxis(variable[...].squeeze(), time_axis, 0))
        parts += [array.real, array.imag] if array.dtype.kind == "c" else [array]
    index = np.column_stack([np.zeros(snapshot_count, int), np.arange(snapshot_count)])
    return Snapshots(layout, (tuple(parts),), index)
