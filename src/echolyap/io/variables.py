"""Build a table from named variables: select those of one recording, and account for the rest."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from echolyap._runtime.formatting import format_list
from echolyap.errors import InputError
from echolyap.io.column_names import is_time_name
from echolyap.io.field_tables import is_real_matrix, make_field_table
from echolyap.io.sampling_interval import parse_declared_intervals
from echolyap.io.snapshots import is_field, squeeze_shape
from echolyap.io.table import (
    MAX_LISTED_NAMES,
    MAX_VALUE_COUNT,
    ReadOptions,
    Table,
    check_value_count,
    convert_array_to_frame,
)

UNIT_SUFFIXES = "@units", "@unit", "_units", "_unit"
MIN_SIGNAL_LENGTH = 200  # beside an array this long, a shorter one is a setting or a result


@dataclass(frozen=True, eq=False)
class Variable:
    name: str  # `a@b` is the attribute `b` of `a`
    parent: str  # the struct, cell or group that contains it
    value: Any  # an array, or an object with a shape and a dtype that `[...]` loads

    @property
    def shape(self) -> tuple[int, ...]:
        """Without singleton axes, and with the longest axis first."""
        return tuple(sorted((length for length in self.value.shape if length != 1), reverse=True))

    @property
    def rejection_reason(self) -> str | None:
        if self.value.dtype.kind not in "fiubmM" and not self.value.dtype.names:
            return "does not hold real numbers"
        return None if len(self.shape) < 3 and all(self.shape) else "is not a vector or matrix"

    def matches_label(self, label: str) -> bool:
        """A label matches the variable itself, a container of it, or a part of it."""
        pairs = (self.name, label), (label, self.name)
        return any(re.match(re.escape(prefix) + r"($|[./{])", path) for prefix, path in pairs)


def read_variables(tree: Mapping[str, Any], options: ReadOptions) -> Table:
    """Build a table from the variables of one recording in a nested mapping."""
    variables = list(_flatten_tree(tree))
    arrays = [v for v in variables if v.shape and not v.rejection_reason and "@" not in v.name]
    fields = _select_fields(variables, arrays, options)
    if not arrays and not fields:
        names = format_list([v.name for v in variables], MAX_LISTED_NAMES)
        raise InputError(
            "No variable is an array of numbers. "
            f"Variables: {names or 'none, so the file may be truncated'}."
        )
    if fields:
        selected, time_axis = _select_companions(fields[0], arrays, options)
    else:
        selected = _select_recording(arrays, options)
    check_value_count(sum(np.prod(v.shape, dtype=float) for v in selected))
    strings = [v for v in variables if v.value.dtype.kind in "US"]
    frames = [_load_frame(v, strings) for v in selected]
    if fields:
        table = make_field_table({v.name: v.value for v in fields}, frames, time_axis)
    else:
        table = Table(pd.concat(frames, axis=1))
    selected += fields

    # The sampling interval of another recording in the file must not be applied to this one.
    other_parents = {v.parent for v in arrays} - {v.parent for v in selected} - {""}
    other_names = {v.name for v in arrays if v not in selected}
    scalars = {v.name: _load_scalar(v) for v in variables if not v.shape}
    exclusions = defaultdict(list)
    for variable in variables:
        name = variable.name
        owner, _, attribute = name.partition("@")
        if not (variable.shape or variable.parent in other_parents or owner in other_names):
            units = (scalars[name + suffix] for suffix in UNIT_SUFFIXES if name + suffix in scalars)
            table.metadata.append(f"{name} = {scalars[name]} {next(units, '')}")
            if re.fullmatch("units?|unit_string", attribute, re.I):
                table.units[owner] = str(scalars[name])
            if parse_declared_intervals(table.metadata[-1:]):
                continue  # reported with the sampling interval
        if variable not in selected and not attribute:
            reason = "is not part of this recording" if variable.shape else "is a scalar"
            if is_field(variable.value):
                exclusions["is a field, which --columns selects"].append(repr(name))
                continue
            exclusions[variable.rejection_reason or reason].append(repr(name))
    for reason, excluded in exclusions.items():
        table.notes.append(f"Excluded each variable that {reason}: {', '.join(excluded)}.")
    return table


def _flatten_tree(value: Any, name: str = "", parent: str = "") -> Iterator[Variable]:
    """Name a struct field `a.b`, and a cell or an element of a struct array `a{1}`."""
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim:
        value = value.ravel().tolist()
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _flatten_tree(member, f"{name}.{key}" if name else str(key), name)
    elif isinstance(value, list) and not all(isinstance(element, str) for element in value):
        for number, element in enumerate(value, 1):
            yield from _flatten_tree(element, f"{name}{{{number}}}", f"{name}{{{number}}}")
    else:
        is_dense_array = hasattr(value, "shape") and not hasattr(value, "toarray")
        yield Variable(name, parent, value if is_dense_array else np.asarray(value))


def _is_signal(variable: Variable) -> bool:
    """Coordinates, times and counters are monotonic."""
    if is_time_name(variable.name) or variable.value.dtype.kind in "mM":
        return False
    if len(variable.shape) > 1 or variable.value.dtype.names or variable.shape[0] > MAX_VALUE_COUNT:
        return True
    steps = np.diff(np.ravel(variable.value[...]).astype(float))
    return bool(np.any(steps > 0) and np.any(steps < 0))


def _select_fields(
    variables: list[Variable], arrays: list[Variable], options: ReadOptions
) -> list[Variable]:
    """Return the variables whose snapshots are the recording, or none if it is a table.

    By default they are the largest field and those of its shape, unless a table is as long.
    """
    fields = [v for v in variables if is_field(v.value) and "@" not in v.name]
    if options.columns:
        labels = options.columns
        fields = [v for v in fields if any(v.matches_label(label) for label in labels)]
        if any(label.startswith(f"{v.name}.") for v in fields for label in labels):
            return []  # single columns of a matrix
    if not fields:
        return []
    largest = max(fields, key=lambda v: prod(v.shape))
    components = [
        v for v in fields if squeeze_shape(v.value.shape) == squeeze_shape(largest.value.shape)
    ]
    tables = [
        v
        for v in arrays
        if not is_field(v.value) and not any(map(v.matches_label, options.inputs))
        if not options.columns or any(map(v.matches_label, options.columns))
    ]
    if any(v.name in (options.columns or ()) for v in fields if v not in components):
        raise InputError(f"The variables in --columns differ in shape: {_format_shapes(fields)}.")
    # A table of the same length is a by-product of a wide matrix, but an alternative to others.
    min_length = squeeze_shape(largest.value.shape)[0] + is_real_matrix(largest.value)
    is_named = largest.name in (options.columns or ())
    if not is_named and any(v.shape[0] >= min_length and _is_signal(v) for v in tables):
        return []
    if not options.columns and len({v.parent for v in components}) > 1:
        raise InputError(
            "Several variables could be the signal. Select with --columns: "
            f"{_format_shapes(components)}."
        )
    return components


def _select_companions(
    field: Variable, arrays: list[Variable], options: ReadOptions
) -> tuple[list[Variable], int]:
    """Return the time vectors and inputs of a field, and its time axis: the first, or the last."""
    shape = squeeze_shape(field.value.shape)
    axes = [v for v in arrays if _is_time_vector(v, options)]
    axes = [v for v in axes if v.parent == field.parent] or axes
    lengths = {v.shape[0] for v in axes}
    time_axis = -1 if shape[0] not in lengths and shape[-1] in lengths else 0
    inputs = [v for v in arrays if any(map(v.matches_label, options.inputs)) and v not in axes]
    if mismatched := [v for v in inputs if v.shape[0] != shape[time_axis]]:
        raise InputError(
            f"The inputs {_format_shapes(mismatched)} do not match {shape[time_axis]:,} snapshots."
        )
    return [v for v in axes if v.shape[0] == shape[time_axis]] + inputs, time_axis


def _is_time_vector(array: Variable, options: ReadOptions) -> bool:
    return (len(array.shape) == 1 and is_time_name(array.name)) or array.name == options.time


def _select_recording(arrays: list[Variable], options: ReadOptions) -> list[Variable]:
    """Return the channels and time axes of one recording: arrays of one length and one parent."""
    axes, channels = [], defaultdict(list)
    for array in arrays:
        if _is_time_vector(array, options):
            axes.append(array)
        else:
            channels[array.parent, array.shape[0]].append(array)
    groups = list(channels.values()) or [axes]
    labels = [*options.columns, *options.inputs] if options.columns else []
    if requested := [v for v in arrays if any(map(v.matches_label, labels))]:
        if len({v.shape[0] for v in requested}) > 1:
            raise InputError(
                f"The variables in --columns differ in length: {_format_shapes(requested)}."
            )
        groups = [requested]
    min_length = min(MIN_SIGNAL_LENGTH, max(group[0].shape[0] for group in groups))
    groups = [group for group in groups if group[0].shape[0] >= min_length]
    axis_lengths = {axis.shape[0] for axis in axes}
    groups = [group for group in groups if group[0].shape[0] in axis_lengths] or groups
    if len(groups) > 1:
        raise InputError(
            "Several variables could be the signal. Select with --columns: "
            f"{_format_shapes([v for group in groups for v in group])}."
        )
    (group,) = groups
    axes = [axis for axis in axes if axis.shape[0] == group[0].shape[0]]
    axes = [axis for axis in axes if axis.parent == group[0].parent] or axes
    names = {v.name for v in group + axes}
    return [v for v in arrays if v.name in names]


def _format_shapes(variables: list[Variable]) -> str:
    descriptions = [f"{v.name} ({' × '.join(map(str, v.shape))})" for v in variables]
    return format_list(descriptions, MAX_LISTED_NAMES)


def _load_frame(variable: Variable, strings: list[Variable]) -> pd.DataFrame:
    frame = convert_array_to_frame(variable.value[...])
    if frame.shape[1] == 1:
        return frame.set_axis([variable.name], axis=1)
    if variable.value.dtype.names:
        return frame
    # A unique list with one string for each column holds the column names.
    headers = {
        tuple(np.strings.strip(np.ravel(v.value[...]).astype(str)))
        for v in strings
        if v.shape == frame.shape[1:] and "unit" not in v.name.lower()
    }
    if len(headers) == 1:
        return frame.set_axis(headers.pop(), axis=1)
    return frame.add_prefix(f"{variable.name}.")


def _load_scalar(variable: Variable) -> Any:
    value = np.ravel(variable.value[...])[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else value
