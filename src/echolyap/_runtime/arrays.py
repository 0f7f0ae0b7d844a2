"""The array type, and aligned allocation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CACHE_LINE_BYTES = 64


def allocate_aligned(*shape: int, dtype: type = float) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    byte_count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    return buffer[-buffer.ctypes.data % CACHE_LINE_BYTES :][:byte_count].view(dtype).reshape(shape)
