"""Lyapunov runs of a network: of its closed loop, and of its reservoir under a given input."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.lyapunov.exponents import (
    ALIGNMENT_LYAPUNOV_TIMES,
    LyapunovRun,
    compute_exponents,
    compute_kaplan_yorke,
)
from echolyap.networks.base import ClosedLoopModel
from echolyap.networks.network import ClosedLoop, Network

DEFAULT_EXPONENT_COUNT, MAX_EXPONENT_COUNT = 14, 200
# Lengths in steps.
WINDOW_LENGTH, PILOT_LENGTH, MIN_TRANSIENT, MAX_TRANSIENT = 10, 2000, 500, 20_000
CONDITIONAL_WINDOW_COUNT, CONDITIONAL_WASHOUT_FRACTION = 500, 0.1


class Pilot(NamedTuple):
    """The settings of a closed-loop run, from a short one."""

    exponent_count: int
    transient: float  # in which the tangent vectors align and nearby trajectories separate


def run_pilot(model: ClosedLoopModel, exponent_count: int | None = None) -> Pilot:
    """By default, take one exponent per channel, and more if the dimension requires them."""
    state_size = model.window_size if isinstance(model, Network) else model.max_exponent_count
    max_count, dt = min(model.max_exponent_count, MAX_EXPONENT_COUNT), model.dt
    count = 1 if exponent_count else min(state_size, DEFAULT_EXPONENT_COUNT)
    while True:
        run = compute_exponents(
            model.make_closed_loop(count), PILOT_LENGTH * dt, WINDOW_LENGTH * dt, MIN_TRANSIENT * dt
        )
        # The errors keep the zero exponent of a periodic orbit from passing as negative.
        has_dimension = compute_kaplan_yorke(run.exponents + run.errors) is not None
        if exponent_count or has_dimension or count == max_count:
            break
        count = min(2 * count + 1, state_size if count < state_size else max_count, max_count)
    steps = ALIGNMENT_LYAPUNOV_TIMES / max(abs(run.exponents[0]) * dt, 1 / MAX_TRANSIENT)
    return Pilot(exponent_count or count, np.clip(steps, MIN_TRANSIENT, MAX_TRANSIENT) * dt)


class OpenLoop(ClosedLoop):
    """The reservoir of `network`, driven by `samples` of shape (T, channels), as a `TangentMap`."""

    def __init__(self, network: Network, tangent_count: int, samples: Array) -> None:
        # A zero readout passes no perturbation to the input.
        open_network = replace(network, readout=np.zeros_like(network.readout))
        guide = (samples - network.centre) / network.scale
        super().__init__(open_network, tangent_count, np.zeros_like(network.state), guide)
        self.tangents[: network.window_size] = 0

    def get_tangents(self) -> Array:
        """Return the tangent vectors of the activations."""
        return self.tangents[self.network.window_size :]


def compute_conditional_run(network: Network, samples: Array, exponent_count: int) -> LyapunovRun:
    """Compute the conditional Lyapunov exponents of the reservoir under the input `samples`."""
    window_steps = 1 + len(samples) // CONDITIONAL_WINDOW_COUNT
    washout = int(CONDITIONAL_WASHOUT_FRACTION * len(samples))
    # The run is rounded to whole blocks of at most 3 windows, and must not outlast the input.
    steps = len(samples) - washout - 3 * window_steps
    times = network.dt * np.array([steps, window_steps, washout])
    return compute_exponents(OpenLoop(network, exponent_count, samples), *times)
