"""Discard the transient of a single trajectory, and adapt its sampling interval to the system."""

from itertools import islice

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.integrate.continuity import check_continuity
from echolyap.integrate.solvers import FlowSolver, MapSolver
from echolyap.lyapunov.qr import MAX_LOG_SPREAD, iterate_qr_windows
from echolyap.systems.system import DEFAULT_RELATIVE_TOLERANCE, System

MAP_TRANSIENT_STEPS = 2000
ADAPTATION_ROUNDS, SAMPLES_PER_ROUND = 6, 500
MIN_DT, MAX_DT = 1e-15, 1e15  # the range that is searched for the system's time scale
MAX_DT_FACTOR = 4.0
SEARCH_DT_FACTOR = 1.5  # the search ends once `dt` grows by no more than this
# Targets for one sampling interval. A tangent that decays quickly escapes the error control, so
# the logarithm of any growth factor is bounded too, in most intervals.
STEPS_PER_SAMPLE = 8
TARGET_LOG_SPREAD = 0.7 * MAX_LOG_SPREAD
TARGET_LOG_GROWTH, LOG_GROWTH_QUANTILE = 0.8, 0.8
# Motion is detected from states that lie a fraction of the longest delay apart.
MOTION_STATE_COUNT, STATES_PER_DELAY, MAX_MOTION_STRIDE = 100, 10, 1000
REST_THRESHOLD = 1e-3  # the relative motion below which the state is at a fixed point


def _adapt_sampling_interval(solver: FlowSolver, sample_count: int) -> float:
    """Advance by `sample_count` samples, scale `dt` towards its targets, and return the factor."""
    initial_step_count = solver.step_count
    windows = islice(iterate_qr_windows(solver, 1), sample_count)
    log_growths = np.array([window.log_growth.copy() for window in windows])
    factor = 1 / max(
        1 / MAX_DT_FACTOR,
        (solver.step_count - initial_step_count) / sample_count / STEPS_PER_SAMPLE,
        np.quantile(np.abs(log_growths).max(axis=1), LOG_GROWTH_QUANTILE) / TARGET_LOG_GROWTH,
        np.ptp(log_growths, axis=1).max() / TARGET_LOG_SPREAD,
    )
    solver.dt *= factor
    return factor


def sample_motion(solver: FlowSolver) -> Array | None:
    """The next states, with shape (MOTION_STATE_COUNT, channels), or None at a fixed point."""
    spacing = solver.delays.max(initial=0) / STATES_PER_DELAY
    stride = int(np.clip(spacing / solver.dt, 1, MAX_MOTION_STRIDE))
    windows = islice(iterate_qr_windows(solver, stride), MOTION_STATE_COUNT)
    states = np.array([window.samples[-1].copy() for window in windows])
    is_moving = np.ptp(states, axis=0) > REST_THRESHOLD * solver.scale[: solver.channel_count]
    return states if is_moving.any() else None


def discard_transient(
    system: System,
    tangent_count: int | None,
    rng: np.random.Generator,
    tolerance: float = DEFAULT_RELATIVE_TOLERANCE,
    units: Array | None = None,
) -> MapSolver:
    """Make a solver that is past its initial transient, with a `dt` of a few steps.

    `tangent_count=None` selects the system's default. Errors and tangents are measured in `units`,
    shape (channels,). Raises InputError if the right-hand side jumps along the trajectory.
    """
    solver = system.make_solver(system.resolve_exponent_count(tangent_count), 1, rng, tolerance)
    if not isinstance(solver, FlowSolver):
        next(iterate_qr_windows(solver, MAP_TRANSIENT_STEPS))
        return solver
    if units is not None:
        solver.set_units(units)
    solver.dt = MIN_DT
    next(iterate_qr_windows(solver, 1))  # orthonormalizes the random tangents
    while _adapt_sampling_interval(solver, 1) > SEARCH_DT_FACTOR and solver.dt < MAX_DT:
        pass
    for _ in range(ADAPTATION_ROUNDS):
        _adapt_sampling_interval(solver, SAMPLES_PER_ROUND)
    if (states := sample_motion(solver)) is not None:
        rhs = system.bind_arguments(system.function, 0.0)
        check_continuity(rhs, states, 1 + len(system.default_delays))
    return solver
