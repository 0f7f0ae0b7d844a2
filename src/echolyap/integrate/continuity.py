"""Detect a discontinuous right-hand side.

The single-trajectory solver applies no saltation matrix, so its exponents would be wrong.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.errors import InputError

BISECTION_COUNT = 40
MIN_RELATIVE_JUMP = 1e-3  # as a fraction of the range of the right-hand side
SAMPLES_PER_DELAY = 3  # earlier states, this many samples apart, serve as the delayed arguments


def _detect_jump(rhs: Callable[[Array], Array], start: Array, end: Array, min_jump: float) -> bool:
    """Bisect towards the larger change of `rhs`, which stays large only at a discontinuity."""
    start_value, end_value = rhs(start), rhs(end)
    for _ in range(BISECTION_COUNT):
        if not np.abs(end_value - start_value).max() > min_jump:
            return False
        midpoint = (start + end) / 2
        mid_value = rhs(midpoint)
        if np.abs(mid_value - start_value).max() > np.abs(end_value - mid_value).max():
            end, end_value = midpoint, mid_value
        else:
            start, start_value = midpoint, mid_value
    return True


def check_continuity(function: Callable[..., Array], states: Array, argument_count: int) -> None:
    """Raise InputError if `function` jumps between consecutive rows of `states`."""

    def evaluate_rhs(arguments: Array) -> Array:
        return np.asarray(function(*arguments.copy()), dtype=float)

    shifts = SAMPLES_PER_DELAY * np.arange(argument_count)
    points = np.stack([np.roll(states, shift, axis=0) for shift in shifts], axis=1)
    has_jump = False
    # The line segment between two states may leave the domain of the function.
    with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
        rhs_range = np.ptp([evaluate_rhs(point) for point in points], axis=0).max()
        has_jump = any(
            _detect_jump(evaluate_rhs, start, end, MIN_RELATIVE_JUMP * rhs_range)
            for start, end in pairwise(points)
        )
    if has_jump:
        raise InputError(
            "The right-hand side jumps along the trajectory. Delay equations and covariant vectors "
            "require a continuous one: smooth it, for example with tanh(100 * x) for sign(x)."
        )
