"""The step-size controller, for a scalar step or one step per SIMD lane."""

from echolyap._runtime.jit import compile_inline
from echolyap._runtime.simd import maximum, minimum, power, sqrt

SAFETY = 0.8  # multiplies the step that would just meet the tolerance
MIN_FACTOR = 0.2  # limits the decrease of the step size
MAX_FACTOR = 4.0  # limits its increase


@compile_inline
def compute_step_factor(squared_error_norm: float, order: int) -> float:
    """The ratio of the next step size to the last, for a local error of O(step ** order).

    The error norm is relative to the tolerance, so a step is acceptable if it is below 1.
    """
    # Square roots are vector instructions, whereas `power` calls the C library for each lane.
    root, degree = squared_error_norm, 2 * order
    while degree % 2 == 0:
        root, degree = sqrt(root), degree // 2
    if degree > 1:
        root = power(root, 1 / degree)
    return minimum(maximum(SAFETY / root, MIN_FACTOR), MAX_FACTOR)
