"""Arrays that stay on disk, and are read without their pages accumulating in memory."""

import mmap
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from echolyap._runtime.arrays import Array
from echolyap.errors import InputError

BLOCK_BYTES = 2**26  # read at once. A smaller array is loaded, and not mapped.
ZIP_HEADER_BYTES = 30  # of a member, before its name and its extra field


@dataclass(frozen=True)
class LazyArray:
    """A variable of a file, which `[...]` loads or maps."""

    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], Array]

    def __getitem__(self, key: Any) -> Array:
        return self.load()[key]


def _find_shared_mapping(array: Any) -> mmap.mmap | None:
    """Releasing the pages of a copy-on-write mapping would discard the caller's changes."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array.base if array.mode != "c" and hasattr(mmap, "MADV_DONTNEED") else None
        array = array.base
    return None


def copy_array(source: Array, destination: Array) -> None:
    """Copy, with masked values as NaN. The pages of a mapped `source` are released."""
    mapping = _find_shared_mapping(source)
    extents = np.abs(source.strides) * (np.array(source.shape) - 1)
    if mapping is not None and extents.sum() > BLOCK_BYTES:
        axis = int(extents.argmax())
        for halves in zip(
            *(np.array_split(a, 2, axis) for a in (source, destination)), strict=True
        ):
            copy_array(*halves)
        return
    destination[...] = source
    if np.ma.is_masked(source):
        destination[np.ma.getmaskarray(source)] = np.nan
    if mapping is not None:
        mapping.madvise(mmap.MADV_DONTNEED)


def spool_blocks(blocks: Iterable[Any]) -> Array:
    """Write buffers to an anonymous temporary file, and map its bytes."""
    with tempfile.TemporaryFile() as stream:
        for block in blocks:
            try:
                stream.write(block)
                stream.flush()
            except OSError as error:
                raise InputError(
                    f"The data cannot be unpacked into {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a directory with more space."
                ) from error
        return np.memmap(stream, np.uint8, "r")


def view_bytes(
    content: Array, shape: tuple[int, ...], dtype: np.dtype, is_fortran: bool = False
) -> Array:
    """Interpret the start of the bytes `content` as an array."""
    values = content[: prod(shape) * dtype.itemsize].view(dtype)
    return values.reshape(shape, order="F" if is_fortran else "C")


def ensure_row_major(array: Array) -> Array:
    """Rewrite a large mapped array once if each of its rows is spread over the whole file."""
    is_row_major = abs(array.strides[0]) == max(map(abs, array.strides))
    if is_row_major or array.nbytes <= BLOCK_BYTES or _find_shared_mapping(array) is None:
        return array

    def load_rows(rows: Array) -> Array:
        block = np.empty(rows.shape, rows.dtype)
        copy_array(rows, block)
        return block

    blocks = np.array_split(array, 1 + array.nbytes // (2 * BLOCK_BYTES))
    return view_bytes(spool_blocks(map(load_rows, blocks)), array.shape, array.dtype)


def _load_hdf5_dataset(dataset: Any) -> Array:
    """Map a large dataset: directly if it is contiguous, and otherwise after unpacking it."""
    if dataset.nbytes <= BLOCK_BYTES:
        return dataset[...]
    shape, dtype = dataset.shape, dataset.dtype
    if (offset := dataset.id.get_offset()) is not None:
        return np.memmap(dataset.file.filename, dtype, "r", offset, shape)
    # Slabs of whole chunks decompress each chunk once.
    chunk_shape = dataset.chunks or (1, *shape[1:])
    axis = int(np.argmin(np.divide(chunk_shape, shape)))
    length = chunk_shape[axis] * max(
        1, BLOCK_BYTES * shape[axis] // chunk_shape[axis] // dataset.nbytes
    )
    slabs = (
        dataset[(*[slice(None)] * axis, slice(start, start + length))]
        for start in range(0, shape[axis], length)
    )
    content = spool_blocks(np.ascontiguousarray(np.moveaxis(slab, axis, 0)) for slab in slabs)
    moved_shape = shape[axis], *shape[:axis], *shape[axis + 1 :]
    return np.moveaxis(view_bytes(content, moved_shape, dtype), 0, axis)


def open_hdf5_dataset(dataset: Any, is_matlab: bool = False) -> LazyArray:
    """MATLAB stores the axes in reverse order, and a complex number as a compound."""
    dtype = dataset.dtype
    if dtype.names == ("real", "imag") and dtype[0] == dtype[1] and dtype[0].kind == "f":
        dtype = np.dtype(f"{dtype[0].byteorder}c{dtype.itemsize}")

    def load_values() -> Array:
        values = _load_hdf5_dataset(dataset).view(dtype)
        return values.T if is_matlab else values

    return LazyArray(dataset.shape[:: -1 if is_matlab else 1], dtype, load_values)


def open_npz_member(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> LazyArray:
    """Read the header of a member. Its values are available while `archive` is open."""
    with archive.open(member) as stream:
        is_version1 = npy_format.read_magic(stream) == (1, 0)
        read = npy_format.read_array_header_1_0 if is_version1 else npy_format.read_array_header_2_0
        shape, is_fortran, dtype = read(stream)
        header_size = stream.tell()

    def load_values() -> Array:
        with archive.open(member) as stream:
            if prod(shape) * dtype.itemsize <= BLOCK_BYTES:
                return npy_format.read_array(stream, allow_pickle=False)
            blocks = iter(partial(stream.read, BLOCK_BYTES), b"")
            if member.compress_type != zipfile.ZIP_STORED:
                return view_bytes(spool_blocks(blocks)[header_size:], shape, dtype, is_fortran)
            for _ in blocks:  # verifies the CRC
                pass
        content = np.memmap(path, np.uint8, "r", member.header_offset)
        name_size, extra_size = (
            content[ZIP_HEADER_BYTES - 4 : ZIP_HEADER_BYTES].view("<u2").tolist()
        )
        offset = ZIP_HEADER_BYTES + name_size + extra_size + header_size
        return view_bytes(content[offset:], shape, dtype, is_fortran)

    return LazyArray(shape, dtype, load_values)
