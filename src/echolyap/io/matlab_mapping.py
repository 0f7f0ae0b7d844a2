"""Map the large numeric variables of a MATLAB file of version 5 to 7, which SciPy would load."""

import zlib
from collections.abc import Iterator
from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.io.mapped import BLOCK_BYTES, LazyArray, copy_array, spool_blocks, view_bytes

FILE_HEADER_BYTES = 128
LITTLE_ENDIAN_MARK = b"\x00\x01IM"  # the version and the byte order, which end the file's header
TAG_BYTES = 8
VARIABLE_HEADER_BYTES = 4096  # upper bound
COMPRESSED_TYPE = 15
NUMERIC_CLASSES = range(6, 16)
COMPLEX_FLAG = 0x800
DTYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}


def _iterate_elements(content: Array, is_padded: bool = True) -> Iterator[tuple[int, Array]]:
    """Yield the type and the bytes of each data element."""
    while len(content) >= TAG_BYTES:
        data_type, size = content[:TAG_BYTES].view("<u4").tolist()
        if small_size := data_type >> 16:  # up to 4 bytes are stored within the tag
            yield data_type & 0xFFFF, content[4 : 4 + small_size]
            size = 0
        else:
            yield data_type, content[TAG_BYTES : TAG_BYTES + size]
        content = content[TAG_BYTES + size + is_padded * (-size % TAG_BYTES) :]


def _decompress_range(path: Path, start: int) -> Iterator[bytes]:
    decompressor = zlib.decompressobj()
    with path.open("rb") as stream:
        stream.seek(start)
        while not decompressor.eof:
            block = decompressor.unconsumed_tail or stream.read(BLOCK_BYTES // 16)
            if not (output := decompressor.decompress(block, BLOCK_BYTES)) and not block:
                raise ValueError("a compressed variable is incomplete")
            yield output


def _map_values(path: Path, start: int, content: Array, is_compressed: bool) -> Array:
    if is_compressed:
        content = spool_blocks(_decompress_range(path, start))[TAG_BYTES:]
    _, (_, dimensions), _, *parts = _iterate_elements(content)
    shape = tuple(dimensions.view("<i4").tolist())
    real, *imaginary = (view_bytes(b, (prod(shape),), np.dtype(f"<{DTYPES[t]}")) for t, b in parts)
    if not imaginary:
        return real.reshape(shape, order="F")
    dtype = np.result_type(real, *imaginary, np.complex64)

    def interleave_block(start: int) -> Array:
        block = np.empty(len(real[start : start + length]), dtype)
        copy_array(real[start : start + length], block.real)
        copy_array(imaginary[0][start : start + length], block.imag)
        return block

    length = BLOCK_BYTES // dtype.itemsize
    interleaved = spool_blocks(map(interleave_block, range(0, len(real), length)))
    return view_bytes(interleaved, shape, dtype, is_fortran=True)


def map_large_variables(path: Path, min_value_count: int) -> tuple[dict[str, LazyArray], int]:
    """Return the numeric variables above `min_value_count`, and their size in the file."""
    content = np.memmap(path, np.uint8, "r")
    variables, byte_count, start = {}, 0, FILE_HEADER_BYTES + TAG_BYTES
    if not content[:FILE_HEADER_BYTES].tobytes().endswith(LITTLE_ENDIAN_MARK):
        return {}, 0
    for data_type, element in _iterate_elements(content[FILE_HEADER_BYTES:], is_padded=False):
        header, is_compressed = element[:VARIABLE_HEADER_BYTES], data_type == COMPRESSED_TYPE
        if is_compressed:
            inflated = zlib.decompressobj().decompress(header.tobytes(), VARIABLE_HEADER_BYTES)
            header = np.frombuffer(inflated, np.uint8)[TAG_BYTES:]
        fields = (field for _, field in _iterate_elements(header))
        flags = int(next(fields).view("<u4")[0])
        if flags & 0xFF in NUMERIC_CLASSES:
            shape, name = tuple(next(fields).view("<i4").tolist()), next(fields).tobytes().decode()
            if name and prod(shape) > min_value_count:
                dtype = np.dtype(complex if flags & COMPLEX_FLAG else float)
                load = partial(_map_values, path, start, element, is_compressed)
                variables[name], byte_count = (
                    LazyArray(shape, dtype, load),
                    byte_count + len(element),
                )
        start += len(element) + TAG_BYTES
    return variables, byte_count
