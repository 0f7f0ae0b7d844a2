"""Complex operations in terms of real ones. A rule returns a (real, imag) tuple or one value."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np


def _compute_squared_modulus(z: Any) -> Any:
    return z.real * z.real + z.imag * z.imag


def _compute_power(z: Any, exponent: Any) -> Any:
    if not (isinstance(exponent, int | float | np.integer) and exponent == int(exponent)):
        return np.exp(exponent * np.log(z + 0j))
    product = prod([z] * abs(int(exponent)), start=1.0)
    return product if exponent >= 0 else 1 / product


# Keyed by the name of the NumPy ufunc.
COMPLEX_RULES: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: (a.real + b.real, a.imag + b.imag),
    "subtract": lambda a, b: (a.real - b.real, a.imag - b.imag),
    "multiply": lambda a, b: (a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real),
    "divide": lambda a, b: a * b.conjugate() * (1 / _compute_squared_modulus(b)),
    "negative": lambda z: (-z.real, -z.imag),
    "positive": lambda z: z,
    "conjugate": lambda z: (z.real, -z.imag),
    "absolute": lambda z: np.sqrt(_compute_squared_modulus(z)),
    "square": lambda z: z * z,
    "power": _compute_power,
    "sqrt": lambda z: z**0.5,
    "exp": lambda z: (np.exp(z.real) * np.cos(z.imag), np.exp(z.real) * np.sin(z.imag)),
    "log": lambda z: (np.log(_compute_squared_modulus(z)) / 2, np.arctan2(z.imag, z.real)),
    "sin": lambda z: (np.sin(z.real) * np.cosh(z.imag), np.cos(z.real) * np.sinh(z.imag)),
    "cos": lambda z: (np.cos(z.real) * np.cosh(z.imag), -np.sin(z.real) * np.sinh(z.imag)),
}
