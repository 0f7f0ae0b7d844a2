"""Butcher tableaus of the Runge-Kutta methods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.integrate

from echolyap._runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class ButcherTableau:
    """An explicit or singly diagonally implicit Runge-Kutta method with s stages.

    Stage 0 is always the slope at the start of the step. As in SciPy, the error and dense-output
    weights have one more entry, for the slope at the end of the step.

    Attributes
    ----------
    a : ndarray, shape (s, s)
        The lower triangular Runge-Kutta matrix.
    b : ndarray, shape (s,)
        Weights of the solution.
    order : int
        Order of the solution. The local error estimate is proportional to `step ** order`.
    error_weights : sequence of ndarray, shape (s + 1,)
        Differences between `b` and the embedded methods. Empty for a fixed-step method.
    dense_weights : sequence of ndarray, shape (s + 1,)
        Weights of the coefficients of θ, θ², ... in the solution at the fraction θ of the step.
    """

    a: Array
    b: Array
    order: int
    error_weights: Sequence[Array] = ()
    dense_weights: Sequence[Array] = ()


# The classical method, for fixed steps. Its cubic interpolant is padded to a quartic.
RK4 = ButcherTableau(
    a=np.diag([0.5, 0.5, 1.0], -1),
    b=np.array([1, 2, 2, 1]) / 6,
    order=4,
    dense_weights=list(
        np.array([[6, 0, 0, 0, 0], [-9, 6, 6, -3, 0], [4, -4, -4, 4, 0], [0, 0, 0, 0, 0]]) / 6
    ),
)

# Dormand-Prince 5(4), for a single trajectory: delay equations need its quartic interpolant.
DOPRI5 = ButcherTableau(
    a=np.pad(scipy.integrate.RK45.A, ((0, 0), (0, 1))),
    b=scipy.integrate.RK45.B,
    order=5,
    error_weights=[scipy.integrate.RK45.E],
    dense_weights=list(scipy.integrate.RK45.P.T),
)

# Dormand-Prince 8(5,3), for an ensemble.
DOP853 = ButcherTableau(
    a=scipy.integrate.DOP853.A,
    b=scipy.integrate.DOP853.B,
    order=8,
    error_weights=[scipy.integrate.DOP853.E5, scipy.integrate.DOP853.E3],
)

# Hairer and Wanner's L-stable SDIRK method (Solving ODEs II, table IV.6.5), for a stiff ensemble.
# Its five stages follow a stage 0 of weight zero.
_SDIRK4_B = np.array([0, 25 / 24, -49 / 48, 125 / 16, -85 / 12, 1 / 4])
_SDIRK4_EMBEDDED_B = np.array([0, 59 / 48, -17 / 96, 225 / 32, -85 / 12, 0])
SDIRK4 = ButcherTableau(
    a=np.array(
        [
            [0, 0, 0, 0, 0, 0],
            [0, 1 / 4, 0, 0, 0, 0],
            [0, 1 / 2, 1 / 4, 0, 0, 0],
            [0, 17 / 50, -1 / 25, 1 / 4, 0, 0],
            [0, 371 / 1360, -137 / 2720, 15 / 544, 1 / 4, 0],
            _SDIRK4_B,
        ]
    ),
    b=_SDIRK4_B,
    order=4,
    error_weights=[np.append(_SDIRK4_B - _SDIRK4_EMBEDDED_B, 0)],
)
