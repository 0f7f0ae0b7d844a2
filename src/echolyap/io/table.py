"""The table that every reader returns, the options of a read, and the size limits."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_list
from echolyap.errors import InputError
from echolyap.io.snapshots import MAX_TABLE_CHANNEL_COUNT, Snapshots

MAX_VALUE_COUNT = 20_000_000
MAX_WIDE_VALUE_COUNT = 50_000_000
MAX_LISTED_NAMES = 30  # in one message
UNIT_SUFFIX = re.compile(r"[\[(]([^\[(]{1,12})[\])]\s*$|\s/\s*(\S+)$")  # p (Pa), p [Pa], p / Pa


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `inspect`. An option that is None is detected from the data."""

    dt: float | None = None
    columns: Sequence[str] | None = None
    time: str | None = None
    separator: str | None = None
    decimal: str | None = None
    inputs: Sequence[str] = ()


@dataclass
class Table:
    """Uniquely named columns, with notes that account for everything that was dropped."""

    frame: pd.DataFrame  # indexed by line or row number, from 1
    units: dict[str, str] = field(default_factory=dict)  # by column, unless part of its name
    metadata: list[str] = field(default_factory=list)  # header lines and "name = value" pairs
    notes: list[str] = field(default_factory=list)
    index_label: str = "row"  # "row" or "line", for messages
    snapshots: Snapshots | None = None  # the sensors, if they are not in `frame`
    point_names: Sequence[str] = ()  # of the columns of `snapshots`, if they have any

    def __post_init__(self) -> None:
        check_value_count(self.frame.size, self.frame.shape[1])
        self.frame = self.frame.set_axis(deduplicate_names(self.frame.columns), axis=1)

    def note_dropped_rows(self, numbers: Sequence[int] | Array, reason: str) -> None:
        if len(numbers):
            rows = f"{len(numbers):,} {self.index_label}(s)"
            self.notes.append(f"Dropped {rows} {reason}: {format_list(list(numbers))}.")

    def drop_rows(self, numbers: Sequence[int], reason: str) -> None:
        """The only way to remove rows from `frame`, so that none is lost silently."""
        if len(numbers):
            self.note_dropped_rows(numbers, reason)
            self.frame = self.frame.drop(index=numbers)

    def get_unit(self, name: str) -> str:
        suffix = UNIT_SUFFIX.search(name)
        return self.units.get(name) or (suffix[1] or suffix[2] if suffix else "")

    def resolve_columns(self, labels: Iterable[str]) -> list[str]:
        """A label is a column name, with or without its unit, a number from 1, or a matrix name."""
        names, resolved = list(self.frame.columns), []
        for label in labels:
            prefix = re.escape(label) + r"(\.| ?[\[(])"
            if label in self.frame:
                resolved.append(label)
            elif label.isdecimal() and 1 <= int(label) <= len(names):
                resolved.append(names[int(label) - 1])
            elif matches := [name for name in names if re.match(prefix, name)]:
                resolved += matches
            else:
                raise InputError(
                    f"There is no column {label!r}. Give a number from 1, or one of these names: "
                    f"{format_list(names, MAX_LISTED_NAMES)}."
                )
        return resolved


def deduplicate_names(labels: Iterable[Any]) -> list[str]:
    """Convert labels to strings, and number the repeats: p, p #2, p #3."""
    names, counts = [], Counter[str]()
    for label in labels:
        name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name} #{counts[name]}")
    return names


def check_value_count(value_count: float, column_count: int = 1) -> None:
    """A wide table is reduced to modes, so it may be larger."""
    limit = MAX_WIDE_VALUE_COUNT if column_count > MAX_TABLE_CHANNEL_COUNT + 1 else MAX_VALUE_COUNT
    if value_count > limit:
        raise InputError(
            f"{value_count:,.0f} values exceed the limit of {limit:,}. Save a shorter segment."
        )


def convert_array_to_frame(values: Any, is_time_first: bool = False) -> pd.DataFrame:
    """By default the longer axis is time. Rows and unnamed columns are numbered from 1."""
    array = np.squeeze(values)
    check_value_count(array.size, min(array.shape, default=1))
    if np.ma.isMA(array):
        array = np.ma.filled(array.astype(float), np.nan)
    if array.dtype.names and array.ndim == 1:
        return pd.DataFrame(array.astype(array.dtype.newbyteorder("=")), range(1, len(array) + 1))
    if array.dtype.kind not in "fiubmM" or array.ndim not in (1, 2):
        raise InputError(
            f"Expected an array of numbers, but got {array.dtype} of shape {array.shape}."
        )
    if array.ndim == 1:
        array = array[:, None]
    elif array.shape[1] > len(array) > 0 and not is_time_first:
        array = array.T
    index, columns = (range(1, length + 1) for length in array.shape)
    return pd.DataFrame(np.array(array, array.dtype.newbyteorder("=")), index, columns, copy=False)
