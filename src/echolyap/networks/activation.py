"""Implementations of tanh that vectorize, which that of the C library does not.

Each is a Padé approximant at a fraction of the argument, followed by the double-angle formula.
"""

from typing import Any

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap._runtime.simd import maximum, minimum

# Beyond these arguments, tanh is ±1 to rounding.
FLOAT64_SATURATION, FLOAT32_SATURATION = 19.0, 9.0


@compile_kernel
def apply_tanh(values: Array) -> None:
    """Replace `values`, of shape (n,), by their tanh, accurate to double precision."""
    for i in range(len(values)):
        x = min(max(values[i], -FLOAT64_SATURATION), FLOAT64_SATURATION) / 16
        square = x * x
        p = x * (2027025 + square * (270270 + square * (6930 + square * 36)))
        q = 2027025 + square * (945945 + square * (51975 + square * (630 + square)))
        for _ in range(4):
            p, q = 2 * p * q, p * p + q * q
        values[i] = p / q


@compile_inline
def compute_vector_tanh(x: Any) -> Any:
    """The tanh of a SIMD vector, accurate to single precision."""
    x = minimum(maximum(x, -FLOAT32_SATURATION), FLOAT32_SATURATION) * 0.5
    square = x * x
    p = x * (135135 + square * (17325 + square * (378 + square)))
    q = 135135 + square * (62370 + square * (3150 + square * 28))
    return 2 * p * q / (p * p + q * q)
