"""The arrays of an ensemble with one trajectory per SIMD lane, and the update after each step.

A block has shape (1 + tangent_count, variable_count): the state, then the tangents. A forced
system has time as its last variable, in which all tangents are zero. Each variable is measured in
its `scale`, so that results do not depend on units.

Shapes omit the last axis, the lane. Kernels name a record `*_arrays` where they index that axis,
and otherwise take it through `view_fields_as_vectors`.
"""

from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array, allocate_aligned
from echolyap._runtime.jit import compile_inline
from echolyap._runtime.simd import FLOAT64_LANES, absolute, maximum, where
from echolyap.integrate.stage_sums import FIRST_SLOPE
from echolyap.integrate.status import DEGENERATE_TANGENTS, DIVERGED, SUCCESS, has_diverged
from echolyap.lyapunov.gram_schmidt import orthonormalize_rows

Vector = Any  # a SIMD vector, with one value per lane
STEP_LOG_LENGTH = 512
MAX_JACOBIAN_SIZE = 100  # larger systems have no dense Jacobian, and so no implicit method


class Equations(NamedTuple):
    """Addresses of compiled functions of a block (see `compile_lanes`), and their parameters."""

    rhs: int
    surfaces: int  # the switching functions, or 0 if `rhs` is smooth
    parameters: Array
    channel_count: int  # the number of variables other than time


class EnsembleState(NamedTuple):
    """The trajectories. `displacement`, `log_growth` and `elapsed` cover one kernel call."""

    block: Array
    scale: Array  # (variable_count,) the largest change in one step so far
    displacement: Array  # (variable_count,) the largest change in one step
    proposed_step: Array  # (1,)
    tolerance: Array  # (1,)
    rejection_count: Array  # (1,) consecutive rejected steps
    elapsed: Array  # (1,)
    log_growth: Array  # (tangent_count,)
    pending_growth: Array  # (tangent_count,) the product of growth factors not yet in `log_growth`
    stiff_half_step: Array  # (tangent_count,) half of the last step if the tangent was stiff, or 0
    step_log: Array  # (STEP_LOG_LENGTH, 3) ring buffer: variable 0, its slope, the accepted step


class Workspace(NamedTuple):
    """Scratch arrays of one step."""

    stages: Array  # (1 + stage_count,) blocks, as in `stage_sums`
    candidate: Array  # block: the argument of a stage, and finally the result of the step
    error: Array  # block: the local error estimate, or the Newton iterate
    secondary_error: Array  # block: the lower-order error estimate, or the Newton correction
    trial_step: Array  # (1,)
    weights: Array  # (variable_count,) of the inner product
    r_factor: Array  # (tangent_count, tangent_count)
    matrices: Array  # (2, 1 + variable_count, variable_count) see `compute_jacobian`


def allocate_lane_arrays(**shapes: tuple[int, ...]) -> dict[str, Array]:
    """Zeros of shape (*shape, lanes). A sweep allocates often, so they share one buffer."""
    sizes = [prod(shape) for shape in shapes.values()]
    buffer = allocate_aligned(sum(sizes), FLOAT64_LANES)
    return {
        name: buffer[end - size : end].reshape(*shape, FLOAT64_LANES)
        for (name, shape), size, end in zip(shapes.items(), sizes, accumulate(sizes), strict=True)
    }


def allocate_state(variable_count: int, tangent_count: int) -> EnsembleState:
    arrays = allocate_lane_arrays(
        block=(1 + tangent_count, variable_count),
        scale=(variable_count,),
        displacement=(variable_count,),
        proposed_step=(1,),
        tolerance=(1,),
        rejection_count=(1,),
        elapsed=(1,),
        log_growth=(tangent_count,),
        pending_growth=(tangent_count,),
        stiff_half_step=(tangent_count,),
        step_log=(STEP_LOG_LENGTH, 3),
    )
    arrays["pending_growth"][:] = 1
    return EnsembleState(**arrays)


def allocate_workspace(variable_count: int, tangent_count: int, stage_count: int) -> Workspace:
    block_shape = 1 + tangent_count, variable_count
    jacobian_size = variable_count if variable_count <= MAX_JACOBIAN_SIZE else 0
    arrays = allocate_lane_arrays(
        stages=(FIRST_SLOPE + stage_count, *block_shape),
        candidate=block_shape,
        error=block_shape,
        secondary_error=block_shape,
        trial_step=(1,),
        weights=(variable_count,),
        r_factor=(tangent_count, tangent_count),
        matrices=(2, 1 + jacobian_size, jacobian_size),
    )
    return Workspace(**arrays)


@compile_inline
def accept_step(state: EnsembleState, workspace: Workspace, accepted: Vector) -> None:
    """Adopt the candidate where `accepted` > 0, and orthonormalize (Benettin et al. 1980)."""
    block, candidate = state.block, workspace.candidate
    for i in range(block.shape[1]):
        change = where(accepted, absolute(candidate[0, i] - block[0, i]), 0.0)
        state.displacement[i] = maximum(change, state.displacement[i])
        state.scale[i] = maximum(state.displacement[i], state.scale[i])
        workspace.weights[i] = 1 / state.scale[i]
        for k in range(len(block)):
            block[k, i] = where(accepted, candidate[k, i], block[k, i])
    orthonormalize_rows(block[1:], workspace.weights, workspace.r_factor)
    for k in range(len(block) - 1):
        state.pending_growth[k] *= where(state.stiff_half_step[k], 1.0, workspace.r_factor[k, k])


@compile_inline
def flush_growth(state_arrays: EnsembleState) -> int:
    """Move `pending_growth` into `log_growth`, and return the status of the trajectories."""
    block, pending_growth = state_arrays.block, state_arrays.pending_growth
    for lane in range(FLOAT64_LANES):
        for i in range(block.shape[1]):
            if has_diverged(block[0, i, lane]):
                return DIVERGED
        for k in range(len(pending_growth)):
            if not 0 < pending_growth[k, lane] < np.inf:
                return DEGENERATE_TANGENTS
            state_arrays.log_growth[k, lane] += np.log(pending_growth[k, lane])
            pending_growth[k, lane] = 1.0
    return SUCCESS
