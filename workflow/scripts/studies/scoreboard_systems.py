"""Deterministic systems of the scoreboard that dysts does not supply, with their sensors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from echolyap import Flow, Map
from echolyap.systems import BUILTIN_SYSTEMS, System

GOLDEN_MEAN = (np.sqrt(5) - 1) / 2


class ObservedSystem(NamedTuple):
    system: System
    expected_verdict: str = "chaotic"
    dt: float = 1.0
    sensor: Callable[[np.ndarray], np.ndarray] = lambda states: states[:, 0]


def _make_forced_map(step: Callable[[Any, Any], Any]) -> Map:
    """Quasi-periodic forcing: x ← step(x, cos 2πθ), with θ ← θ + GOLDEN_MEAN mod 1."""
    return Map(
        lambda s: [step(s[0], np.cos(2 * np.pi * s[1])), (s[1] + GOLDEN_MEAN) % 1], [0.3, 0.1]
    )


def _observe_with_phase(system: Map, expected_verdict: str) -> ObservedSystem:
    """Observe a linear combination of the state and the forcing phase."""
    return ObservedSystem(system, expected_verdict, sensor=lambda states: states @ [1 / 6, 1 / 10])


def _make_cubic_map(amplitude: float, gain: float, expected_verdict: str) -> ObservedSystem:
    return _observe_with_phase(
        _make_forced_map(lambda x, forcing: amplitude * forcing - gain * x + x**3), expected_verdict
    )


def _make_logistic_map(rate: float) -> Map:
    return Map(lambda x: rate * x * (1 - x), [0.3])


def _step_ikeda(state: np.ndarray) -> list[Any]:
    x, y = state
    angle = 0.4 - 6 / (1 + x * x + y * y)
    cos, sin = np.cos(angle), np.sin(angle)
    return [1 + 0.9 * (x * cos - y * sin), 0.9 * (x * sin + y * cos)]


def _step_tinkerbell(state: np.ndarray) -> list[Any]:
    x, y = state
    return [x * x - y * y + 0.9 * x - 0.6013 * y, 2 * x * y + 2 * x + 0.5 * y]


def _make_burster(current: float, adaptation_rate: float) -> ObservedSystem:
    """Hindmarsh and Rose's neuron, at currents at which its bursts are periodic."""

    def compute_derivative(state: np.ndarray) -> list[Any]:
        x, y, z = state
        return [
            y - x**3 + 3 * x * x - z + current,
            1 - 5 * x * x - y,
            adaptation_rate * (4 * x + 6.4 - z),
        ]

    return ObservedSystem(Flow(compute_derivative, [-1, -4, 2]), "regular", dt=0.7)


# The deterministic systems of Toker, Sommer and D'Esposito (2020).
TOKER_SYSTEMS = {
    "cubic-chaotic": _make_cubic_map(-0.8, 1.5, "chaotic"),
    "cubic-periodic": _make_cubic_map(0, 1, "regular"),
    "cubic-strange-1": _make_cubic_map(0.7, 1.88697, "regular"),
    "cubic-strange-2": _make_cubic_map(0.35, 2.14, "regular"),
    "gopy": _observe_with_phase(
        _make_forced_map(lambda x, forcing: 3 * np.tanh(x) * forcing), "regular"
    ),
    "logistic-4": ObservedSystem(_make_logistic_map(4)),
    "logistic-3.5": ObservedSystem(_make_logistic_map(3.5), "regular"),
    "lorenz-30": ObservedSystem(
        BUILTIN_SYSTEMS["lorenz63"].set(rho=30), dt=0.01, sensor=lambda states: states @ [1, 1, 0]
    ),
    "generalised-henon": ObservedSystem(
        Map(lambda x: [1.76 - x[1] ** 2 - 0.1 * x[2], x[0], x[1]], [0.1, 0.1, 0.1])
    ),
}
MAPS = {
    "logistic-3.8": ObservedSystem(_make_logistic_map(3.8)),
    "ikeda": ObservedSystem(Map(_step_ikeda, [0.1, 0.1])),
    "ricker": ObservedSystem(Map(lambda x: 20 * x * np.exp(-x), [0.5])),
    "skew-tent": ObservedSystem(Map(lambda x: np.minimum(x / 0.37, (1 - x) / 0.63), [0.2])),
    "burgers": ObservedSystem(
        Map(lambda s: [0.75 * s[0] - s[1] ** 2, s[1] * (1.75 + s[0])], [-0.1, 0.1])
    ),
    "lozi": ObservedSystem(Map(lambda s: [1 - 1.7 * abs(s[0]) + 0.5 * s[1], s[0]], [-0.1, 0.1])),
    "tinkerbell": ObservedSystem(Map(_step_tinkerbell, [-0.72, -0.64])),
    "gauss": ObservedSystem(Map(lambda x: np.exp(-6.2 * x * x) - 0.5, [0.1])),
    "cubic": ObservedSystem(Map(lambda x: 3 * x * (1 - x * x) * 0.95, [0.1])),
    "holmes": ObservedSystem(
        Map(lambda s: [s[1], -0.2 * s[0] + 2.77 * s[1] - s[1] ** 3], [1.6, 0.1])
    ),
}
# Regular systems that resemble chaotic ones.
DECOY_SYSTEMS = {
    "burster-1": _make_burster(2.0, 0.006),
    "burster-2": _make_burster(2.6, 0.003),
    # Strange non-chaotic attractors, of Heagy and Hammel's kind, and pinched ones.
    "strange-logistic": ObservedSystem(
        _make_forced_map(lambda x, forcing: 3.272 * (1 + 0.1 * forcing) * x * (1 - x)), "regular"
    ),
    "strange-odd": ObservedSystem(
        _make_forced_map(lambda x, forcing: 2.8 * x / np.hypot(1, x) * forcing), "regular"
    ),
    "strange-pinched": ObservedSystem(
        _make_forced_map(lambda x, forcing: 2.6 * np.tanh(x) * abs(forcing)), "regular"
    ),
}
