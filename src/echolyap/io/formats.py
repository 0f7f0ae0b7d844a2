"""One reader for each file format. A file with an unknown suffix is read as text."""

import bz2
import gzip
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from echolyap._runtime.files import MAX_FILE_BYTES, check_archive_size, check_byte_count
from echolyap.errors import InputError
from echolyap.io.field_tables import make_array_table
from echolyap.io.mapped import open_hdf5_dataset, open_npz_member
from echolyap.io.matlab import load_matlab_file
from echolyap.io.matlab_mapping import map_large_variables
from echolyap.io.table import (
    MAX_VALUE_COUNT,
    ReadOptions,
    Table,
    check_value_count,
    convert_array_to_frame,
)
from echolyap.io.text import decode_text, read_text
from echolyap.io.variables import MIN_SIGNAL_LENGTH, read_variables

UNSUPPORTED_SUFFIXES = ".pkl", ".pickle", ".parquet", ".feather", ".mp3", ".flac", ".tar", ".7z"
EXCEL_EPOCH = datetime(1899, 12, 31)
NON_NUMERIC_PLACEHOLDER = np.zeros(2, "V1")  # for a variable that cannot be loaded safely


def _import_optional(module_name: str) -> Any:
    try:
        return import_module(module_name)
    except ImportError as error:
        raise InputError(
            f"This format requires {module_name}. Install it with: pip install 'echolyap[formats]'"
        ) from error


def _open_zip_member(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("/$|__MACOSX", name)]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files instead of one. Extract it.")
        return archive.open(names[0])


OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip_member,
}


def _read_bytes(path: Path) -> bytes:
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    check_byte_count(len(content))
    return content


def _read_text_file(path: Path, options: ReadOptions) -> Table:
    return read_text(decode_text(_read_bytes(path)), options)


def _normalize_cell(value: Any) -> Any:
    # A duration of a day or more is loaded as a date shortly after the epoch.
    if isinstance(value, datetime) and value.year <= EXCEL_EPOCH.year + 1:
        return f"{(value - EXCEL_EPOCH).days} days {value.time()}"
    return " ".join(value.split()) if isinstance(value, str) else value


def _read_spreadsheet(path: Path, options: ReadOptions) -> Table:
    """Read one sheet as tab-delimited text. A column label `Sheet!` selects the sheet."""
    _import_optional("python_calamine")
    if zipfile.is_zipfile(path):
        check_archive_size(path)
    sheets = pd.read_excel(path, None, header=None, dtype=object, engine="calamine")
    names = {label.rpartition("!")[0] for label in options.columns or ()} - {""}
    if not names:
        min_length = min(MIN_SIGNAL_LENGTH, max(map(len, sheets.values())))
        names = {name for name, sheet in sheets.items() if len(sheet) >= min_length}
    selected = names.pop()
    if names or selected not in sheets:
        choices = ", ".join(f"'{name}!'" for name in sheets)
        raise InputError(f"Select one sheet with --columns and one of {choices}")
    text = sheets.pop(selected).map(_normalize_cell).to_csv(sep="\t", header=False, index=False)
    table = read_text(text, ReadOptions(separator="\t", decimal=options.decimal))
    table.notes += [f"Sheet {name!r} was excluded, as {selected!r} was read." for name in sheets]
    return table


def _read_npy(path: Path, options: ReadOptions) -> Table:
    return make_array_table(np.lib.format.open_memmap(path, "r"), options)


def _read_npz(path: Path, options: ReadOptions) -> Table:
    variables: dict[str, Any] = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            array = (
                open_npz_member(path, archive, member) if member.filename[-4:] == ".npy" else None
            )
            is_safe = array is not None and not array.dtype.hasobject
            name = member.filename.removesuffix(".npy")
            variables[name] = array if is_safe else NON_NUMERIC_PLACEHOLDER
        return read_variables(variables, options)


def _read_wav(path: Path, options: ReadOptions) -> Table:
    from scipy.io import wavfile

    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "Reached EOF|Incomplete")  # a truncated file only warns
        rate, samples = wavfile.read(path)
    return Table(convert_array_to_frame(samples), metadata=[f"sample rate = {rate} Hz"])


def _read_matlab(path: Path, options: ReadOptions) -> Table:
    with path.open("rb") as stream:
        if stream.read(10) == b"MATLAB 7.3":
            return _read_hdf5(path, options, is_matlab=True)
    mapped_variables: dict[str, Any] = {}
    mapped_byte_count = 0
    with suppress(ValueError, IndexError, StopIteration, zlib.error):  # SciPy names the defect
        mapped_variables, mapped_byte_count = map_large_variables(path, MAX_VALUE_COUNT)
    check_byte_count(path.stat().st_size - mapped_byte_count)
    variables, oversized_shapes = load_matlab_file(path, MAX_VALUE_COUNT)
    # These placeholders take no memory, and fail the size check if they are selected.
    variables |= {name: np.broadcast_to(0.0, shape) for name, shape in oversized_shapes.items()}
    return read_variables(variables | mapped_variables, options)


def _read_hdf5(path: Path, options: ReadOptions, is_matlab: bool = False) -> Table:
    h5py = _import_optional("h5py")

    def convert_node(node: Any) -> Any:
        """Numeric datasets stay unloaded. Links and external storage are not followed."""
        if isinstance(node, h5py.Group):
            keys = [key for key in node if isinstance(node.get(key, getlink=True), h5py.HardLink)]
            members = {key: convert_node(node[key]) for key in keys if not key.startswith("#")}
            return members | {
                f"{key}@{attribute}": value
                for key in members
                for attribute, value in node[key].attrs.items()
                if not attribute.startswith("MATLAB")
            }
        if node.shape is None or node.external:
            return NON_NUMERIC_PLACEHOLDER
        if h5py.check_ref_dtype(node.dtype):  # MATLAB's cell arrays and struct arrays
            return [convert_node(file[reference]) for reference in node[...].ravel()]
        if node.attrs.get("MATLAB_class") == b"char":
            return node[...].astype("<u2").tobytes().decode("utf-16-le")
        if h5py.check_string_dtype(node.dtype):
            return np.array(node.asstr()[...], str)
        return open_hdf5_dataset(node, is_matlab)

    with h5py.File(path, "r", locking=False) as file:
        attributes = {f"@{name}": value for name, value in file.attrs.items()}
        return read_variables(convert_node(file) | attributes, options)


def _read_tdms(path: Path, options: ReadOptions) -> Table:
    variables: dict[str, Any] = {}
    with _import_optional("nptdms").TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment:
            raise InputError("The file is truncated: its last segment is incomplete.")
        for group in file.groups():
            check_value_count(sum(map(len, group.channels())))
            members = variables.setdefault(group.name, {}) if len(file.groups()) > 1 else variables
            for channel in group.channels():
                for key, value in channel.properties.items():
                    members[f"{channel.name}@{key}"] = str(value)
                members[channel.name] = channel[:]
    return read_variables(variables, options)


READERS: dict[str, Callable[[Path, ReadOptions], Table]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".wav": _read_wav,
    ".mat": _read_matlab,
    ".tdms": _read_tdms,
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), _read_hdf5),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), _read_spreadsheet),
}
STREAMING_READERS = _read_npy, _read_npz, _read_matlab, _read_hdf5  # they limit values, not bytes


def read_table(path: Path, options: ReadOptions) -> Table:
    """Read a file by its suffix. Every failure is an `InputError` that names the file."""
    suffix = path.suffix.lower()
    try:
        if READERS.get(suffix) not in STREAMING_READERS:
            check_byte_count(path.stat().st_size)
        if suffix in UNSUPPORTED_SUFFIXES:
            raise InputError(f"{suffix} files are not supported. Save as CSV, .npy or .mat.")
        return READERS.get(suffix, _read_text_file)(path, options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    # Each library raises its own exceptions for a corrupt file, and few of them are documented.
    except Exception as error:
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
        raise InputError(
            f"{path.name} is truncated, corrupt, or not a {suffix or 'text'} file of plain "
            f"numbers: {str(error) or type(error).__name__}"
        ) from error
