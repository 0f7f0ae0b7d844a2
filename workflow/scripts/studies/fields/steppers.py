"""Fixed-step integrators. Each advances a batch of states, shape (..., variable), at once."""

from collections.abc import Callable

import numpy as np

type StateFunction = Callable[[np.ndarray], np.ndarray]

CONTOUR_POINT_COUNT = 32


def make_rk4_stepper(evaluate_rate: StateFunction, dt: float, step_count: int) -> StateFunction:
    """Return the map over `dt`, in `step_count` classical Runge-Kutta steps."""
    step = dt / step_count

    def advance_states(states: np.ndarray) -> np.ndarray:
        for _ in range(step_count):
            k1 = evaluate_rate(states)
            k2 = evaluate_rate(states + step / 2 * k1)
            k3 = evaluate_rate(states + step / 2 * k2)
            k4 = evaluate_rate(states + step * k3)
            states = states + step / 6 * (k1 + 2 * (k2 + k3) + k4)
        return states

    return advance_states


def make_etdrk4_stepper(
    linear_rates: np.ndarray, evaluate_nonlinearity: StateFunction, dt: float, step_count: int
) -> StateFunction:
    """Return the map over `dt` of v' = linear_rates v + N(v), by exponential Runge-Kutta steps."""
    step = dt / step_count
    # The weights cancel catastrophically near z = 0, so they are averaged over a circle around z.
    angles = 2 * np.pi * (np.arange(CONTOUR_POINT_COUNT) + 0.5) / CONTOUR_POINT_COUNT
    z = step * linear_rates[..., None] + np.exp(1j * angles)
    stage_weight, first_weight, middle_weight, last_weight = step * np.mean(
        [
            np.expm1(z / 2) / z,
            (np.exp(z) * (4 - 3 * z + z**2) - 4 - z) / z**3,
            (np.exp(z) * (z - 2) + 2 + z) * 2 / z**3,
            (np.exp(z) * (4 - z) - 4 - 3 * z - z**2) / z**3,
        ],
        axis=-1,
    )
    half_propagator = np.exp(step / 2 * linear_rates + 0j)

    def advance_coefficients(coefficients: np.ndarray) -> np.ndarray:
        for _ in range(step_count):
            propagated = half_propagator * coefficients
            k1 = evaluate_nonlinearity(coefficients)
            k2 = evaluate_nonlinearity(stage := propagated + stage_weight * k1)
            k3 = evaluate_nonlinearity(propagated + stage_weight * k2)
            k4 = evaluate_nonlinearity(half_propagator * stage + stage_weight * (2 * k3 - k1))
            coefficients = half_propagator * propagated + first_weight * k1
            coefficients += middle_weight * (k2 + k3) + last_weight * k4
        return coefficients

    return advance_coefficients
