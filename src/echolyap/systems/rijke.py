"""The time-delayed Rijke tube, in Galerkin modes of acoustic velocity (η) and pressure (μ).

In dimensionless variables, for modes j = 1, ..., 10::

    dη_j/dt = jπ μ_j
    dμ_j/dt = -jπ η_j - (0.1 j² + 0.06 √j) μ_j - 2 q sin(jπ flame)
    q = beta (√|1 + u(t - delay)| - 1),    u = Σ η_j cos(jπ flame)

References
----------
Margazoglou and Magri, arXiv:2303.03112.
"""

from typing import Any

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.systems.system import Delay, Flow

MODE_COUNT = 10
CHEBYSHEV_DEGREE = 10  # also the number of advected variables
CUSP_HALF_WIDTH = 0.01
MODE_NUMBERS = np.arange(1, MODE_COUNT + 1)
WAVENUMBERS = np.pi * MODE_NUMBERS  # also the angular frequencies: the speed of sound is 1
DAMPING = 0.1 * MODE_NUMBERS**2 + 0.06 * np.sqrt(MODE_NUMBERS)


def _make_chebyshev_matrix(degree: int) -> Array:
    """The Chebyshev differentiation matrix on `degree + 1` nodes that ascend from -1 to 1."""
    k = np.arange(degree + 1)
    nodes = -np.cos(np.pi * k / degree)
    weights = (-1.0) ** k * np.where((k == 0) | (k == degree), 2, 1)
    matrix = np.outer(weights, 1 / weights) / (nodes[:, None] - nodes + np.eye(degree + 1))
    return matrix - np.diag(matrix.sum(axis=1))


CHEBYSHEV_MATRIX = _make_chebyshev_matrix(CHEBYSHEV_DEGREE)


def compute_heat_release(velocity: Any) -> Any:
    """King's law. A quartic that matches its value and slope replaces the cusp at velocity -1."""
    s = 1 + velocity
    if abs(s) < CUSP_HALF_WIDTH:
        return 1.75 * CUSP_HALF_WIDTH**-1.5 * s**2 - 0.75 * CUSP_HALF_WIDTH**-3.5 * s**4 - 1
    return np.sqrt(abs(s)) - 1


def _compute_flame_velocity(x: Array, flame: float) -> Any:
    return x[:MODE_COUNT] @ np.cos(WAVENUMBERS * flame)


def compute_acoustic_rates(x: Array, heat: Any, flame: float) -> list[Any]:
    """Return the time derivatives of η and μ for the heat release rate `heat`."""
    eta, mu = x[:MODE_COUNT], x[MODE_COUNT : 2 * MODE_COUNT]
    # The sine is not rounded to zero: modes with a node at the flame stay tiny, but nonzero.
    forcing = 2 * np.sin(WAVENUMBERS * flame) * heat
    return [*(WAVENUMBERS * mu), *(-WAVENUMBERS * eta - DAMPING * mu - forcing)]


def compute_advection_rhs(
    x: Array, beta: float = 7.0, delay: float = 0.2, flame: float = 0.2
) -> list[Any]:
    """The Rijke tube as an ordinary differential equation, built in as ``"rijke"``.

    As in the paper, an advection equation on Chebyshev nodes replaces the delay.

    Parameters
    ----------
    x : ndarray of shape (30,)
        The 10 amplitudes η, the 10 amplitudes μ, and the advected flame velocity at 10 nodes.
    beta : float
        The strength of the heat release.
    delay : float
        The time by which the heat release lags the velocity at the flame.
    flame : float
        The position of the flame, as a fraction of the tube's length.

    Returns
    -------
    list of 30 floats
        The time derivative of `x`.
    """
    velocities = np.array([_compute_flame_velocity(x, flame), *x[2 * MODE_COUNT :]])
    advection = (-2 / delay * CHEBYSHEV_MATRIX[1:]) @ velocities
    return [*compute_acoustic_rates(x, beta * compute_heat_release(x[-1]), flame), *advection]


def compute_delay_rhs(x: Array, delayed: Array, beta: float = 7.0, flame: float = 0.2) -> list[Any]:
    """The Rijke tube as a delay equation, built in as ``"rijke-delay"`` with ``delay=0.2``.

    Parameters
    ----------
    x, delayed : ndarray of shape (20,)
        The 10 amplitudes η and the 10 amplitudes μ, at times ``t`` and ``t - delay``.
    beta : float
        The strength of the heat release.
    flame : float
        The position of the flame, as a fraction of the tube's length.

    Returns
    -------
    list of 20 floats
        The time derivative of `x`.
    """
    heat = beta * compute_heat_release(_compute_flame_velocity(delayed, flame))
    return compute_acoustic_rates(x, heat, flame)


def compute_pressure(states: Array, positions: list[float]) -> Array:
    """Compute the acoustic pressure -Σ μ_j sin(jπ position), as microphones record it.

    Parameters
    ----------
    states : ndarray of shape (samples, 30) or (samples, 20)
        A trajectory of either model.
    positions : list of float
        The microphone positions, as fractions of the tube's length.

    Returns
    -------
    ndarray of shape (samples, len(positions))
    """
    return -states[:, MODE_COUNT : 2 * MODE_COUNT] @ np.sin(np.outer(WAVENUMBERS, positions))


rijke = Flow(
    compute_advection_rhs, initial=np.eye(2 * MODE_COUNT + CHEBYSHEV_DEGREE)[0], jitter=0.01
)
rijke_delay = Delay(compute_delay_rhs, initial=np.eye(2 * MODE_COUNT)[0], delays=0.2, jitter=0.01)
