"""Read a recording: load a table, find its time axis, select its channels, and align the rows."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from echolyap._runtime.arrays import Array
from echolyap._runtime.files import compute_checksum
from echolyap._runtime.formatting import format_list
from echolyap.errors import InputError
from echolyap.io.channel_selection import select_channels
from echolyap.io.column_names import is_time_name
from echolyap.io.field_tables import (
    make_array_table,
    name_channels,
    select_axis_columns,
    split_wide_frame,
)
from echolyap.io.formats import read_table
from echolyap.io.long_format import pivot_long_format
from echolyap.io.mapped import open_hdf5_dataset
from echolyap.io.recording import Recording, Source
from echolyap.io.sampling_interval import (
    SamplingInterval,
    parse_declared_intervals,
    reconcile_intervals,
)
from echolyap.io.snapshots import Snapshots
from echolyap.io.table import ReadOptions, Table, deduplicate_names
from echolyap.io.time_axis import TimeAxis, find_candidate_axes, select_time_axis
from echolyap.io.uniform_grid import TimedRows, align_to_grid
from echolyap.io.variables import read_variables

DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def inspect(
    source: Any,
    dt: float | None = None,
    columns: Sequence[str | int] | None = None,
    *,
    time: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    inputs: Sequence[str | int] | None = None,
) -> Recording:
    """Read a file, an array or a table as `infer` and `scan` do, without analyzing it.

    The delimiter, the header, the decimal mark, the time axis and the channels are detected. Gaps
    in the time axis become missing samples, and nonuniform steps are resampled. The notes of the
    result account for every row, column and variable that was dropped.

    Parameters
    ----------
    source : path, array_like, DataFrame, Series or mapping of str to array_like
        A path names a text table (also in ``.gz``, ``.bz2``, ``.xz`` or ``.zip``), a spreadsheet,
        or a ``.npy``, ``.npz``, ``.mat``, ``.h5``, ``.tdms`` or ``.wav`` file. The first axis of
        an array is time, and up to three more are space. A matrix of up to 100 rows is transposed
        if that makes it longer. The index of a pandas object is treated as its last column,
        unless it only numbers the rows.
    dt : float, optional
        The sampling interval, which replaces the one in the data. Together with `columns`, it
        overrides the time axis: the rows are taken as uniformly spaced, whatever their times.
    columns : sequence of str or int, optional
        The channels, by name or by number from 1. ``"Sheet2!"`` and ``"Sheet2!p"`` select a sheet
        of a spreadsheet. The default is every numeric column that is not constant, monotonic or a
        counter.
    time : str or int, optional
        The column of the time axis, by name or by number from 1.
    separator : str, optional
        The delimiter of a text table: one character, ``"tab"``, ``"comma"``, ``"semicolon"``, or
        ``"space"`` for any run of whitespace.
    decimal : {".", ","}, optional
        The decimal mark of a text table. The other character then separates thousands.
    inputs : sequence of str or int, optional
        The columns that force the system, by name or by number from 1. They become the last
        channels.

    Returns
    -------
    Recording
        The uniformly sampled ``data``, of shape ``(samples, len(channels))``, with ``channels``,
        ``dt``, ``time_unit`` and ``notes``. If neither the data nor `dt` give a sampling interval,
        ``dt`` is 1 and ``time_unit`` is ``"sample"``.

    Raises
    ------
    InputError
        If the source is unreadable, holds no signal, or exceeds a limit: 20 million values in a
        table, or 100,000 channels. Also if it has two interpretations that differ; the message
        then names both, and the option that selects one.

    Examples
    --------
    >>> import echolyap
    >>> recording = echolyap.inspect({"Time (ms)": [0, 2, 4, 6], "p": [0.1, 0.7, -0.4, 0.2]})
    >>> recording.samples, recording.channels, recording.dt, recording.time_unit
    (4, ['p'], 2.0, 'ms')
    """
    if dt is not None and not (np.isfinite(dt) and dt > 0):
        raise InputError(f"dt={dt} is invalid: the sampling interval must be positive and finite.")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal={decimal!r} is invalid: the decimal mark must be '.' or ','.")
    separator = DELIMITER_NAMES.get(separator or "", separator)
    if separator is not None and len(separator) != 1:
        raise InputError(f"separator={separator!r} is invalid: give one character, tab or space.")
    options = ReadOptions(
        dt=dt,
        columns=normalize_labels(columns),
        time=None if time is None else str(time),
        separator=separator,
        decimal=decimal,
        inputs=normalize_labels(inputs) or (),
    )
    table = _load_table(source, options)
    if (table.frame.empty and table.snapshots is None) or len(table.frame) < 2:
        raise InputError(f"The data are empty or too short: {len(table.frame)} row(s).")
    table = pivot_long_format(table)
    candidates = find_candidate_axes(table, select_axis_columns(table, options), options)
    axis = select_time_axis(table, candidates, options)
    if axis and dt and options.columns and table.snapshots is None and not is_time_name(axis.name):
        labels = [label for label in options.columns if "!" not in label]
        if axis.name in table.resolve_columns(labels):
            axis = None  # the caller selected this monotonic column as a channel
    monotonic = [other for other in candidates if other is axis or other.is_monotonic]
    table = split_wide_frame(table, {name for m in monotonic for name in m.columns}, options)
    input_names = table.resolve_columns(options.inputs)
    data: Any
    if table.snapshots is None:
        names = select_channels(table, candidates, axis, options)
        values = table.frame[names].to_numpy(float, na_value=np.nan)
        data, axis_dt, run_starts = _apply_time_axis(table, values, axis, options)
        units = {name: table.get_unit(name) for name in names}
    else:
        layout = table.snapshots.layout
        names = [*(table.point_names or name_channels(layout)), *input_names]
        data, axis_dt, run_starts = _align_snapshots(table, input_names, axis, options)
        units = {name: table.get_unit(name) for name in (*layout.variable_names, *input_names)}
    dt, time_unit, dt_origin = _resolve_sampling_interval(table, axis, axis_dt, dt)
    return Recording(
        data=data,
        channel_names=tuple(names),
        dt=dt,
        time_unit=time_unit,
        notes=tuple(table.notes),
        dt_origin=dt_origin,
        run_starts=run_starts,
        channel_units=units,
        input_names=tuple(input_names),
        sources=(_identify_source(source, data),),
    )


def normalize_labels(columns: Sequence[str | int] | str | int | None) -> list[str] | None:
    """Convert one column label, or several, to a list of strings."""
    labels = [columns] if isinstance(columns, str | int) else columns
    return None if labels is None else [str(label).strip() for label in labels]


def _open_array(value: Any) -> Any:
    """An open HDF5 dataset stays unloaded, and a masked array keeps its mask."""
    if type(value).__module__.startswith("h5py") and hasattr(value, "dtype"):
        return open_hdf5_dataset(value)
    return value if np.ma.isMA(value) else np.asarray(value)


def _load_table(source: Any, options: ReadOptions) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source), options)
    if isinstance(source, Mapping):
        return read_variables({key: _open_array(value) for key, value in source.items()}, options)
    if not isinstance(source, pd.DataFrame | pd.Series):
        try:
            return make_array_table(_open_array(source), options)
        except ValueError as error:
            raise InputError(str(error)) from error
    frame, index = pd.DataFrame(source).infer_objects(), source.index
    # pandas also stores uniformly spaced integer times as a RangeIndex.
    if index.name or not isinstance(index, pd.RangeIndex) or index.step != 1:
        index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
        names = deduplicate_names(name or "index" for name in index.names)
        levels = index.set_names(names).to_frame(index=False)
        # The index comes last, so that the other columns keep the numbers that the caller sees.
        frame = pd.concat([frame.reset_index(drop=True), levels], axis=1)
    return Table(frame.set_axis(range(1, len(frame) + 1)))


def _align_snapshots(
    table: Table, input_names: list[str], axis: TimeAxis | None, options: ReadOptions
) -> tuple[Snapshots, float | None, tuple[int, ...]]:
    """Apply the time axis to the row indices, so that no snapshot is read."""
    snapshots = table.snapshots
    assert snapshots is not None
    if input_names:
        inputs = table.frame[input_names].to_numpy(float, na_value=np.nan)
        if not np.all(np.fmin.reduce(inputs) < np.fmax.reduce(inputs)):
            raise InputError(f"One of the inputs {format_list(input_names)} is constant or empty.")
        snapshots = snapshots.append_inputs(inputs)
    indices = np.arange(len(snapshots), dtype=float)[:, None]
    rows, axis_dt, run_starts = _apply_time_axis(table, indices, axis, options)
    if axis and np.any(rows % 1 > 0):
        raise InputError(
            f"The time axis {axis.name!r} is nonuniform, and snapshots are not resampled. Save at "
            "a fixed sampling interval. If only the timestamps are nonuniform, give --dt with "
            "--columns."
        )
    return snapshots.select_rows(rows[:, 0]), axis_dt, run_starts


def _apply_time_axis(
    table: Table, data: Array, axis: TimeAxis | None, options: ReadOptions
) -> tuple[Array, float | None, tuple[int, ...]]:
    """Return the samples, the interval that `axis` determines, if any, and the run starts."""
    if axis is None:
        return data, None, ()
    if axis.skips_weekends and options.dt is None:
        raise InputError(
            f"The time axis {axis.name!r} skips weekends. If no time passes in them, give --dt 1. "
            "If they are gaps, add their rows with empty cells."
        )
    if options.dt and (options.columns or axis.skips_weekends):
        is_descending = axis.is_monotonic and np.median(np.sign(axis.steps)) < 0
        table.notes.append(
            f"The time axis {axis.name!r} is overridden: the rows are taken dt apart, in "
            f"{'reverse' if is_descending else 'their original'} order."
        )
        return data[::-1] if is_descending else data, None, ()
    row_numbers = table.frame.index.to_numpy()
    series = align_to_grid(TimedRows(table, axis.name, axis.times, data, row_numbers))
    if axis.is_counter and not options.time:
        table.notes.append(f"Column {axis.name!r} is a row counter, and was excluded.")
        return series.data, None, series.run_starts
    return series


def _resolve_sampling_interval(
    table: Table, axis: TimeAxis | None, axis_dt: float | None, given_dt: float | None
) -> tuple[float, str, str]:
    """Return the interval, its unit, and a sentence on its origin.

    `given_dt` takes precedence over the time axis, and the time axis over the metadata.
    """
    declarations = parse_declared_intervals(table.metadata)
    declared = {text: interval for text, interval in declarations.items() if interval}
    interval, unit, origin = SamplingInterval(1.0), "sample", None
    if axis and axis_dt is not None:
        interval, origin = SamplingInterval(axis_dt, axis.unit), f"column {axis.name!r}"
        unit = axis.unit or f"unit of {origin}"
        for text, other in declared.items():
            if other.differs_from(interval):
                table.notes.append(f"The sampling interval of {origin} overrides {text!r}.")
            elif other.unit and not axis.unit:
                unit = other.unit
    elif declared and given_dt is None:
        text = reconcile_intervals(declared, "Set the sampling interval with --dt.")
        interval, unit, origin = declared[text], declared[text].unit or "second", repr(text)
        if axis and (stride := abs(np.median(axis.steps))) > 1:
            raise InputError(
                f"{origin} may be the time per row, or the time per count of column {axis.name!r}, "
                f"which gives {stride * interval.dt:g} per row. Set the interval with --dt."
            )
    if given_dt is not None:
        if origin and interval.differs_from(SamplingInterval(given_dt)):
            table.notes.append(f"dt={given_dt:g} replaces the interval of {interval} in the data.")
        interval, unit, origin = SamplingInterval(float(given_dt)), "unit of dt", "the given dt"
    sentence = "No sampling interval is declared, so time is in samples."
    if origin:
        sentence = f"The sampling interval comes from {origin}."
    if unused := [repr(text) for text in declarations if repr(text) != origin]:
        sentence += f" The file also declares {format_list(unused)}."
    return interval.dt, unit, sentence


def _identify_source(source: Any, data: Array | Snapshots) -> Source:
    if not isinstance(source, str | os.PathLike):
        digest = hashlib.sha256()
        for chunk in data.iterate_chunks() if isinstance(data, Snapshots) else [data.tobytes()]:
            digest.update(chunk)
        return Source("data", digest.hexdigest())
    path = Path(source)
    return Source(path.name, compute_checksum(path), path.resolve())
