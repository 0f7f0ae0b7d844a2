"""Kernels that advance one trajectory per SIMD lane, each with its own step size.

See `ensemble_state` for the arrays.
"""

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap._runtime.simd import (
    absolute,
    broadcast_float64,
    maximum,
    minimum,
    reduce_sum,
    view_as_vectors,
    view_fields_as_vectors,
    where,
)
from echolyap.autodiff.calling import call_address
from echolyap.integrate.controller import compute_step_factor
from echolyap.integrate.ensemble_state import (
    STEP_LOG_LENGTH,
    EnsembleState,
    Equations,
    Vector,
    Workspace,
    accept_step,
    flush_growth,
)
from echolyap.integrate.events import (
    AFTER,
    MAX_REVERSAL_COUNT,
    EventState,
    process_events,
    reject_crossing_steps,
)
from echolyap.integrate.implicit import (
    accumulate_stiff_growth,
    compute_jacobian,
    factorize_newton_matrix,
    solve_implicit_stage,
    solve_lu,
)
from echolyap.integrate.stage_sums import FIRST_SLOPE, START, CompiledTableau, combine_stages
from echolyap.integrate.status import SLIDING_MODE, STEP_UNDERFLOW, SUCCESS
from echolyap.lyapunov.gram_schmidt import compute_inner_product

FLUSH_INTERVAL = 8  # steps whose growth factors are multiplied before one logarithm is taken
MAX_STEP = 1e30
MIN_LIMITED_STEP = 1e-12  # the fraction of the proposed step below which no event shortens it
MAX_REJECTION_COUNT = 200
MAX_SQUARED_ERROR = 1e300  # replaces inf and NaN
# A tangent's error does not feed back into the state, so its tolerance is this many times larger.
TANGENT_TOLERANCE_FACTOR = 30.0
LOW_ORDER_ERROR_WEIGHT = 0.01  # in the error norm of DOP853
# A variable's own rate may be mere rounding error. Its scale is therefore at least this fraction
# of the change that the other variables induce in it, as measured by the first tangent.
COUPLING_FRACTION = 0.01
DITHER_LENGTH = 64
# A linear congruential generator selects the rows of the dither.
LCG_MULTIPLIER, LCG_INCREMENT, LCG_MODULUS, LCG_SHIFT = 1_103_515_245, 12_345, 2**31, 16


@compile_kernel
def iterate_map_ensemble(
    equations: Equations,
    state_arrays: EnsembleState,
    workspace_arrays: Workspace,
    dither_array: Array,
    seed: int,
    step_count: int,
) -> int:
    """Iterate a map in each lane, and return a status.

    The state is multiplied by random rows of `dither_array` (DITHER_LENGTH, lanes), all near 1.
    That renews the last digits, which a map such as 2x mod 1 shifts out.
    """
    state = view_fields_as_vectors(state_arrays)
    workspace = view_fields_as_vectors(workspace_arrays)
    block, candidate, dither = state.block, workspace.candidate, view_as_vectors(dither_array)
    for index in range(step_count):
        call_address(equations.rhs, block, candidate, equations.parameters, len(block) - 1)
        for i in range(equations.channel_count):
            seed = (seed * LCG_MULTIPLIER + LCG_INCREMENT) % LCG_MODULUS
            candidate[0, i] *= dither[(seed >> LCG_SHIFT) % DITHER_LENGTH]
        accept_step(state, workspace, broadcast_float64(1))
        state.step_log[index % STEP_LOG_LENGTH, 0] = block[0, 0]
        if index % FLUSH_INTERVAL == 0 or index == step_count - 1:
            status = flush_growth(state_arrays)
            if status != SUCCESS:
                return status
    state.elapsed[0] = broadcast_float64(step_count)
    return SUCCESS


@compile_inline
def _attempt_step(
    equations: Equations, tableau: CompiledTableau, block: Array, workspace: Workspace
) -> None:
    """Compute `candidate` and its errors. An implicit method needs the Jacobian in `matrices`."""
    stages, step, candidate = workspace.stages, workspace.trial_step, workspace.candidate
    rhs, parameters, tangent_count = equations.rhs, equations.parameters, len(block) - 1
    lu, diagonal_step = workspace.matrices[1, 1:], tableau.diagonal * step[0]
    stage_count = len(tableau.stage_sums) - 1
    for k in range(len(block)):
        for i in range(block.shape[1]):
            stages[START, k, i] = block[k, i]
    call_address(rhs, block, stages[FIRST_SLOPE], parameters, tangent_count)
    if tableau.diagonal:
        factorize_newton_matrix(lu, diagonal_step)
    for stage in range(1, stage_count):
        combine_stages(tableau.stage_sums[stage], stages, step, candidate)
        if tableau.diagonal:
            solve_implicit_stage(equations, workspace, lu, diagonal_step, stage)
        else:
            call_address(rhs, candidate, stages[FIRST_SLOPE + stage], parameters, tangent_count)
    combine_stages(tableau.stage_sums[stage_count], stages, step, candidate)
    combine_stages(tableau.error_sums[0], stages, step, workspace.error)
    if tableau.diagonal:
        solve_lu(lu, workspace.error)  # damps the error of stiff components, as the step does
    else:
        combine_stages(tableau.error_sums[1], stages, step, workspace.secondary_error)


@compile_inline
def _estimate_min_scale(block: Array, candidate: Array, variable: int) -> Vector:
    return COUPLING_FRACTION * absolute(candidate[1, variable] - block[1, variable])


@compile_inline
def _estimate_squared_error(
    state: EnsembleState, workspace: Workspace, is_implicit: bool
) -> Vector:
    """The largest squared error of the state or a tangent, relative to its tolerance."""
    block, candidate, weights = state.block, workspace.candidate, workspace.weights
    for i in range(block.shape[1]):
        change = absolute(candidate[0, i] - block[0, i])
        change = maximum(change, _estimate_min_scale(block, candidate, i))
        weights[i] = 1 / maximum(change, state.scale[i])
    max_error = broadcast_float64(0)
    # An implicit step controls the first tangent only: see `accumulate_stiff_growth`.
    for k in range(2 if is_implicit else len(block)):
        primary, secondary = workspace.error[k], workspace.secondary_error[k]
        error = compute_inner_product(primary, primary, weights)
        secondary_error = compute_inner_product(secondary, secondary, weights)
        if is_implicit:
            error += secondary_error
        else:
            error *= error / (error + LOW_ORDER_ERROR_WEIGHT * secondary_error + 1e-300)
        error *= 1 / TANGENT_TOLERANCE_FACTOR**2 if k else 1.0
        max_error = maximum(minimum(error, MAX_SQUARED_ERROR), max_error)
    return max_error / (state.tolerance[0] * state.tolerance[0])


@compile_kernel
def integrate_flow_ensemble(
    equations: Equations,
    tableau: CompiledTableau,
    state_arrays: EnsembleState,
    workspace_arrays: Workspace,
    events: EventState,
    step_count: int,
) -> int:
    """Attempt `step_count` steps of a flow in each lane, and return a status."""
    state = view_fields_as_vectors(state_arrays)
    workspace = view_fields_as_vectors(workspace_arrays)
    block, candidate, parameters = state.block, workspace.candidate, equations.parameters
    is_implicit = tableau.diagonal > 0
    for index in range(step_count):
        step_limit = broadcast_float64(MAX_STEP)
        if equations.surfaces:
            process_events(equations, state_arrays, events)
            step_limit = view_as_vectors(events.step_limit)[0]
        if is_implicit:
            compute_jacobian(
                equations.rhs, parameters, state_arrays.block, workspace_arrays.matrices
            )
        proposed_step = state.proposed_step[0]
        step = minimum(maximum(step_limit, MIN_LIMITED_STEP * proposed_step), proposed_step)
        workspace.trial_step[0] = step
        _attempt_step(equations, tableau, block, workspace)

        squared_error_norm = _estimate_squared_error(state, workspace, is_implicit)
        accepted = where(1 - squared_error_norm, 1.0, 0.0)
        next_step = step * compute_step_factor(squared_error_norm, tableau.order)
        # An accepted step that an event shortened is no evidence against the proposed size.
        state.proposed_step[0] = where(accepted * (proposed_step - step), proposed_step, next_step)
        if equations.surfaces:
            call_address(equations.surfaces, candidate, events.surfaces[AFTER], parameters, 0)
            reject_crossing_steps(state_arrays, events.surfaces, workspace_arrays.trial_step)
        accepted_step = accepted * workspace.trial_step[0]

        entry = state.step_log[index % STEP_LOG_LENGTH]
        entry[0], entry[1] = block[0, 0], workspace.stages[FIRST_SLOPE, 0, 0]
        entry[2] = accepted_step
        state.elapsed[0] += accepted_step
        state.rejection_count[0] = where(accepted_step, 0.0, state.rejection_count[0] + 1)
        if is_implicit:
            accumulate_stiff_growth(state, workspace, accepted_step)
        for i in range(equations.channel_count):
            min_scale = where(accepted_step, _estimate_min_scale(block, candidate, i), 0.0)
            state.scale[i] = maximum(min_scale, state.scale[i])
        accept_step(state, workspace, accepted_step)

        if index % FLUSH_INTERVAL == 0 or index == step_count - 1:
            if reduce_sum(view_as_vectors(events.reversal_count)[0]) > MAX_REVERSAL_COUNT:
                return SLIDING_MODE
            if reduce_sum(where(state.rejection_count[0] - MAX_REJECTION_COUNT, 1.0, 0.0)):
                return STEP_UNDERFLOW
            status = flush_growth(state_arrays)
            if status != SUCCESS:
                return status
    return SUCCESS
