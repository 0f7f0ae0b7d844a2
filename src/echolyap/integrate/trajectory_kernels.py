"""Kernels that advance a single trajectory with its tangent vectors.

A block has shape (rows, columns): a row per variable, with the state in column 0 and then the
tangents. It is padded with zeros, so that it can also be viewed as `length` SIMD vectors.
"""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap._runtime.simd import broadcast_float64, view_as_vectors
from echolyap.autodiff.calling import call_address
from echolyap.integrate.controller import compute_step_factor
from echolyap.integrate.delay_history import (
    END,
    FIRST,
    DelayHistory,
    append_step,
    discard_expired_steps,
    interpolate_history,
)
from echolyap.integrate.stage_sums import FIRST_SLOPE, START, CompiledTableau, combine_stages
from echolyap.integrate.status import DIVERGED, HISTORY_FULL, STEP_UNDERFLOW, SUCCESS, has_diverged

# Indices into `arguments`, the blocks that the compiled equations read.
RESULT, ARGUMENT, FIRST_DELAYED = range(3)
MIN_RELATIVE_STEP = 1e-13  # as a fraction of the sampling interval
MAX_ATTEMPTS_PER_SAMPLE = 2_000_000
ROUNDING_MARGIN = 1e-9  # keeps rounding errors from adding a step to a sampling interval


class TrajectoryWorkspace(NamedTuple):
    block: Array  # (rows, columns) a view of stages[START]
    error: Array  # (rows, columns) the local error estimate
    stages: Array  # (stage_count + 2, length, lanes)
    arguments: Array  # (FIRST_DELAYED + delay_count, length, lanes)
    trial_step: Array  # (1, lanes)
    scale: Array  # (variable_count,) the largest magnitude of each variable so far
    squared_norms: Array  # (2, columns) of `error` and of `block`


@compile_inline
def _copy_block(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@compile_kernel
def iterate_map(rhs: int, block: Array, argument_blocks: Array, samples: Array) -> int:
    """Fill `samples` (iterations, channels) with iterates, and return a status.

    `block` is a view of argument_blocks[ARGUMENT], which has shape (2, length, lanes).
    """
    arguments = view_as_vectors(argument_blocks)
    for sample in range(len(samples)):
        call_address(rhs, arguments, arguments[RESULT], arguments, 0)
        _copy_block(arguments[RESULT], arguments[ARGUMENT])
        for i in range(samples.shape[1]):
            samples[sample, i] = block[i, 0]
            if has_diverged(block[i, 0]):
                return DIVERGED
    return SUCCESS


@compile_inline
def _estimate_squared_error(error: Array, block: Array, scale: Array, norms: Array) -> float:
    """The largest squared relative error of any column, with the variables in units of `scale`."""
    column_count = np.uint64(block.shape[1])  # unsigned indices need no wraparound check
    for k in range(column_count):
        norms[0, k] = norms[1, k] = 0.0
    for i in range(np.uint64(len(scale))):
        weight = 1 / scale[i]
        for k in range(column_count):
            norms[0, k] += (weight * error[i, k]) ** 2
            norms[1, k] += (weight * block[i, k]) ** 2
    norms[1, 0] = max(norms[1, 0], 1.0)
    max_error = total = 0.0
    for k in range(column_count):
        max_error = max(max_error, norms[0, k] / (norms[1, k] + 1e-300))
        total += norms[0, k] + norms[1, k]
    return max_error if total < np.inf else np.inf  # `max` ignores NaN, but the sum does not


@compile_kernel
def integrate_flow(
    rhs: int,
    tableau: CompiledTableau,
    workspace: TrajectoryWorkspace,
    history: DelayHistory,
    samples: Array,
    dt: float,
    tolerance: float,
    proposed_step: float,
) -> tuple[int, float, int]:
    """Fill `samples` (sample_count, channels) with states `dt` apart, by an explicit method.

    Returns a status, the proposed size of the next step, and the number of accepted steps.
    """
    block, error, scale = workspace.block, workspace.error, workspace.scale
    stages, arguments = view_as_vectors(workspace.stages), view_as_vectors(workspace.arguments)
    trial_step = view_as_vectors(workspace.trial_step)
    delays, knots, cursors = history.delays, history.knots, history.cursors
    coefficients = view_as_vectors(history.coefficients)
    max_step, max_delay = np.inf, 0.0
    for j in range(len(delays)):
        max_step, max_delay = min(max_step, delays[j]), max(max_delay, delays[j])
        cursors[j] = history.bounds[FIRST]
    first_stage, step_count = 0, 0
    for sample in range(len(samples)):
        remaining, attempt_count = dt, 0
        while remaining > 0:
            step = min(proposed_step, max_step, remaining)
            step = remaining / np.ceil(remaining / step - ROUNDING_MARGIN)
            attempt_count += 1
            if step < MIN_RELATIVE_STEP * dt or attempt_count > MAX_ATTEMPTS_PER_SAMPLE:
                return STEP_UNDERFLOW, proposed_step, step_count
            trial_step[0], end = broadcast_float64(step), history.bounds[END]
            for stage in range(first_stage, len(tableau.stage_sums)):
                combine_stages(tableau.stage_sums[stage], stages, trial_step, arguments[ARGUMENT])
                for j in range(len(delays)):
                    time = tableau.nodes[stage] * step + knots[end] - delays[j]
                    cursors[j] = interpolate_history(
                        knots, coefficients, end, cursors[j], time, arguments[FIRST_DELAYED + j]
                    )
                call_address(rhs, arguments, stages[FIRST_SLOPE + stage], arguments, 0)
            first_stage = 1  # the slope at the start is known from here on
            if len(tableau.error_sums):
                combine_stages(tableau.error_sums[0], stages, trial_step, error)
                squared_error = _estimate_squared_error(
                    error, block, scale, workspace.squared_norms
                )
                squared_error_norm = squared_error / tolerance**2
                proposed_step = step * compute_step_factor(squared_error_norm, tableau.order)
                if squared_error_norm > 1:
                    continue
            if len(delays):
                if end == len(coefficients):
                    return HISTORY_FULL, proposed_step, step_count
                append_step(history, tableau.dense_sums, stages, trial_step, step)
                discard_expired_steps(history, max_delay)
            _copy_block(arguments[ARGUMENT], stages[START])
            _copy_block(stages[len(stages) - 1], stages[FIRST_SLOPE])  # first same as last
            for i in range(len(scale)):
                scale[i] = max(scale[i], abs(block[i, 0]))
                if has_diverged(block[i, 0]):
                    return DIVERGED, proposed_step, step_count
            # `remaining` is a whole number of steps, up to rounding.
            remaining = remaining - step if remaining > 1.5 * step else 0.0
            step_count += 1
        for i in range(samples.shape[1]):
            samples[sample, i] = block[i, 0]
    return SUCCESS, proposed_step, step_count
