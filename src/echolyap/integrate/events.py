"""Event location and saltation matrices, for an ensemble whose right-hand side is discontinuous.

A switching surface is the zero set of a function whose sign selects a branch of the equations.
Runge-Kutta steps approach it without crossing. A short Euler step then crosses it, and the
saltation matrix corrects the tangents. All arrays have the lane as an explicit last axis.
"""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.autodiff.calling import call_address
from echolyap.integrate.ensemble_state import EnsembleState, Equations, allocate_lane_arrays

BEFORE, AFTER = range(2)  # a step
VALUE, RATE = range(2)
MAX_CROSSINGS_PER_STEP = 3
APPROACH_FRACTION = 0.98  # of the linearly extrapolated time to the surface
MIN_EVENT_TOLERANCE = 1e-10  # as a fraction of the proposed step
OVERSHOOT_FRACTION = 1 / 8  # of the event tolerance, by which the Euler step passes the surface
MAX_MISS_COUNT = 16
# After a step has crossed a surface, this fraction of the secant estimate is tried instead.
RETRY_FRACTION, MIN_RETRY_FACTOR = 0.8, 0.1
MAX_CROSSING_REJECTIONS = 30
MAX_REVERSAL_COUNT = 2 * FLOAT64_LANES  # over all lanes; more indicate a sliding mode


class EventState(NamedTuple):
    """Shapes omit the last axis, the lane."""

    probes: Array  # (2, 2, variable_count) [BEFORE or AFTER, VALUE or RATE] of the state
    surfaces: Array  # (2, 2, surface_count) the same, of the switching functions
    surface_tangents: Array  # (1 + tangent_count, surface_count) their image of the block
    next_surface: Array  # () index of the surface that will be reached first
    step_limit: Array  # (1,) the largest step that stops short of that surface
    crossing_step: Array  # () length of the Euler step, or 0 if no surface is within reach
    miss_count: Array  # () consecutive Euler steps that failed to cross
    reversal_count: Array  # (1,) crossings after which the flow pointed back at the surface


def allocate_event_state(variable_count: int, tangent_count: int, surface_count: int) -> EventState:
    arrays = allocate_lane_arrays(
        probes=(2, 2, variable_count),
        surfaces=(2, 2, surface_count),
        surface_tangents=(1 + tangent_count, surface_count),
        next_surface=(),
        step_limit=(1,),
        crossing_step=(),
        miss_count=(),
        reversal_count=(1,),
    )
    return EventState(**arrays)


@compile_inline
def _evaluate_surfaces(equations: Equations, probe: Array, surfaces: Array) -> None:
    """From probe[VALUE], compute probe[RATE] and both rows of `surfaces`."""
    call_address(equations.rhs, probe, probe[RATE], equations.parameters, 0)
    call_address(equations.surfaces, probe, surfaces, equations.parameters, 1)


@compile_inline
def _limit_step_to_event(state_arrays: EnsembleState, events: EventState) -> bool:
    """Set `step_limit` and `crossing_step`. Returns whether any lane has reached a surface."""
    surfaces, has_arrived = events.surfaces, False
    for lane in range(FLOAT64_LANES):
        time_to_event = np.inf
        for j in range(surfaces.shape[2]):
            value, rate = surfaces[BEFORE, VALUE, j, lane], surfaces[BEFORE, RATE, j, lane]
            is_approaching = rate < 0 if value > 0 else rate > 0
            if is_approaching and -value / rate < time_to_event:
                time_to_event, events.next_surface[lane] = -value / rate, j
        relative_tolerance = max(state_arrays.tolerance[0, lane], MIN_EVENT_TOLERANCE)
        # Each Euler step that is lost to rounding doubles the next.
        backoff = 2 ** events.miss_count[lane]
        tolerance = relative_tolerance * state_arrays.proposed_step[0, lane] * backoff
        events.step_limit[0, lane] = APPROACH_FRACTION * time_to_event
        events.crossing_step[lane] = 0.0
        if time_to_event < tolerance:
            events.crossing_step[lane] = time_to_event + OVERSHOOT_FRACTION * tolerance
            has_arrived = True
    return has_arrived


@compile_inline
def _apply_saltation_matrix(state_arrays: EnsembleState, events: EventState, lane: int) -> None:
    """Complete the Euler step of `lane`, and correct its tangents for crossing early or late."""
    block, probes, surfaces = state_arrays.block, events.probes, events.surfaces
    j = int(events.next_surface[lane])
    has_crossed = (surfaces[BEFORE, VALUE, j, lane] > 0) != (surfaces[AFTER, VALUE, j, lane] > 0)
    rate_before, rate_after = surfaces[BEFORE, RATE, j, lane], surfaces[AFTER, RATE, j, lane]
    for i in range(block.shape[1]):
        block[0, i, lane] = probes[AFTER, VALUE, i, lane]
        if has_crossed and rate_before:
            rhs_jump = probes[AFTER, RATE, i, lane] - probes[BEFORE, RATE, i, lane]
            for k in range(1, len(block)):
                block[k, i, lane] += rhs_jump * events.surface_tangents[k, j, lane] / rate_before
    events.reversal_count[0, lane] += has_crossed and rate_before * rate_after < 0
    events.miss_count[lane] = 0 if has_crossed else min(events.miss_count[lane] + 1, MAX_MISS_COUNT)
    state_arrays.elapsed[0, lane] += events.crossing_step[lane]


@compile_inline
def process_events(equations: Equations, state_arrays: EnsembleState, events: EventState) -> None:
    """Cross the surfaces that lanes have reached, and set `step_limit` for the next step."""
    block, probes = state_arrays.block, events.probes
    for _ in range(MAX_CROSSINGS_PER_STEP):
        for i in range(block.shape[1]):
            for lane in range(FLOAT64_LANES):
                probes[BEFORE, VALUE, i, lane] = block[0, i, lane]
        _evaluate_surfaces(equations, probes[BEFORE], events.surfaces[BEFORE])
        if not _limit_step_to_event(state_arrays, events):
            break
        for i in range(block.shape[1]):
            for lane in range(FLOAT64_LANES):
                increment = events.crossing_step[lane] * probes[BEFORE, RATE, i, lane]
                probes[AFTER, VALUE, i, lane] = block[0, i, lane] + increment
        _evaluate_surfaces(equations, probes[AFTER], events.surfaces[AFTER])
        call_address(
            equations.surfaces, block, events.surface_tangents, equations.parameters, len(block) - 1
        )
        for lane in range(FLOAT64_LANES):
            if events.crossing_step[lane]:
                _apply_saltation_matrix(state_arrays, events, lane)


@compile_inline
def reject_crossing_steps(state_arrays: EnsembleState, surfaces: Array, step: Array) -> None:
    """Set `step` (1, lanes) to 0 where it has crossed a surface, and propose a shorter one."""
    proposed_step = state_arrays.proposed_step
    for lane in range(FLOAT64_LANES):
        if state_arrays.rejection_count[0, lane] >= MAX_CROSSING_REJECTIONS:
            continue
        trial_step = step[0, lane]
        for j in range(surfaces.shape[2]):
            before, after = surfaces[BEFORE, VALUE, j, lane], surfaces[AFTER, VALUE, j, lane]
            if (before > 0) != (after > 0) and abs(before - after) > 0:  # false for NaN
                factor = max(MIN_RETRY_FACTOR, RETRY_FRACTION * before / (before - after))
                proposed_step[0, lane] = min(proposed_step[0, lane], factor * trial_step)
                step[0, lane] = 0.0
