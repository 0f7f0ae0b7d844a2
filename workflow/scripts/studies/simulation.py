"""Simulate a source: a system with the settings of its entry under `sources` in config.yaml."""

from math import ceil
from typing import Any

import numpy as np

from echolyap.lyapunov import TangentMap, compute_trajectory
from echolyap.systems import System, resolve_system

MAX_LAG_COUNT = 16  # delay coordinates that represent the state of a delay equation


def make_system(source: dict[str, Any]) -> System:
    return resolve_system(source["system"]).set(**source["parameters"])


def make_solver(source: dict[str, Any], tangent_count: int, rng: np.random.Generator) -> TangentMap:
    return make_system(source).make_solver(tangent_count, source["dt"], rng, step=source["step"])


def simulate_states(
    system: System,
    dt: float,
    sample_count: int,
    transient_steps: int,
    rng: np.random.Generator,
    **solver_options: Any,
) -> np.ndarray:
    """Return states of shape (sample_count, variable), after discarding `transient_steps`.

    The state of a delay equation spans its delay, so lagged samples are appended as columns.
    """
    solver = system.make_solver(0, dt, rng, **solver_options)
    max_lag = ceil(max((system.parameters[name] for name in system.default_delays), default=0) / dt)
    compute_trajectory(solver, transient_steps)
    trajectory = compute_trajectory(solver, sample_count + max_lag)
    lags = np.unique(np.linspace(0, max_lag, MAX_LAG_COUNT).round().astype(int))
    return np.hstack([trajectory[max_lag - lag :][:sample_count] for lag in lags])


def simulate_source(
    source: dict[str, Any], dt: float, sample_count: int, rng: np.random.Generator
) -> np.ndarray:
    transient_steps = round(source["transient"] / dt)
    system = make_system(source)
    return simulate_states(system, dt, sample_count, transient_steps, rng, step=source["step"])
