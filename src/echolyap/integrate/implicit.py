"""The implicit stages of a stiff ensemble, and the growth of its stiff tangents.

Arrays hold SIMD vectors, with the shapes of `ensemble_state`. A matrix is stored by columns.
"""

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap._runtime.simd import broadcast_float64, view_as_vectors, where
from echolyap.autodiff.calling import call_address
from echolyap.integrate.ensemble_state import EnsembleState, Equations, Vector, Workspace
from echolyap.integrate.stage_sums import FIRST_SLOPE
from echolyap.lyapunov.gram_schmidt import compute_inner_product

NEWTON_ITERATIONS = 4
STIFF_LOG_GROWTH = -0.5  # a tangent whose rate times the step is below this is stiff


@compile_kernel
def compute_jacobian(rhs: int, parameters: Array, block_array: Array, matrix_arrays: Array) -> None:
    """Set matrix_arrays[1, 1:] to the Jacobian at the state of `block_array`, in every lane.

    matrix_arrays[0] is the argument of `rhs`: a block whose tangents are the unit vectors.
    """
    block, matrices = view_as_vectors(block_array), view_as_vectors(matrix_arrays)
    for i in range(block.shape[1]):
        matrices[0, 0, i] = block[0, i]
        matrices[0, 1 + i, i] = broadcast_float64(1)
    call_address(rhs, matrices[0], matrices[1], parameters, block.shape[1])


@compile_inline
def factorize_newton_matrix(lu: Array, diagonal_step: Vector) -> None:
    """Replace the Jacobian J in `lu` by the LU factors of I - diagonal_step J.

    The diagonal holds the reciprocals of the pivots. Pivoting would depend on units, so is omitted.
    """
    size = len(lu)
    for k in range(size):
        for i in range(size):
            lu[k, i] = (1.0 if i == k else 0.0) - diagonal_step * lu[k, i]
    for k in range(size):
        lu[k, k] = 1 / lu[k, k]
        for i in range(k + 1, size):
            lu[k, i] *= lu[k, k]
        for j in range(k + 1, size):
            for i in range(k + 1, size):
                lu[j, i] -= lu[k, i] * lu[j, k]


@compile_inline
def solve_lu(lu: Array, block: Array) -> None:
    """Overwrite each right-hand side in `block` (column_count, size) with the solution."""
    for x in block:
        for k in range(len(x)):
            for i in range(k + 1, len(x)):
                x[i] -= lu[k, i] * x[k]
        for k in range(len(x) - 1, -1, -1):
            x[k] *= lu[k, k]
            for i in range(k):
                x[i] -= lu[k, i] * x[k]


@compile_inline
def solve_implicit_stage(
    equations: Equations, workspace: Workspace, lu: Array, diagonal_step: Vector, stage: int
) -> None:
    """Find the slope f(y) of `stage`, where y = candidate + diagonal_step f(y).

    Uses simplified Newton iterations, and leaves the last correction in `secondary_error`.
    """
    explicit_part, y, correction = workspace.candidate, workspace.error, workspace.secondary_error
    slopes = workspace.stages[FIRST_SLOPE:]
    column_count, size = y.shape
    for k in range(column_count):
        for i in range(size):
            y[k, i] = explicit_part[k, i]
            if stage > 1:
                y[k, i] += diagonal_step * slopes[stage - 1, k, i]
    for _ in range(NEWTON_ITERATIONS):
        call_address(equations.rhs, y, correction, equations.parameters, column_count - 1)
        for k in range(column_count):
            for i in range(size):
                correction[k, i] = explicit_part[k, i] + diagonal_step * correction[k, i] - y[k, i]
        solve_lu(lu, correction)
        for k in range(column_count):
            for i in range(size):
                y[k, i] += correction[k, i]
    for k in range(column_count):
        for i in range(size):
            slopes[stage, k, i] = (y[k, i] - explicit_part[k, i]) / diagonal_step


@compile_inline
def accumulate_stiff_growth(state: EnsembleState, workspace: Workspace, step: Vector) -> None:
    """Integrate qᵀJq by the trapezoidal rule, for the tangents q that decay too fast for `step`.

    The error control resolves the first tangent, so it is never treated as stiff.
    """
    for i in range(len(state.scale)):
        workspace.weights[i] = 1 / state.scale[i]
    for k in range(1, len(state.log_growth)):
        tangent, slope = state.block[1 + k], workspace.stages[FIRST_SLOPE, 1 + k]
        rate = compute_inner_product(tangent, slope, workspace.weights)
        half_step = where(STIFF_LOG_GROWTH - rate * step, step / 2, 0.0)
        state.log_growth[k] += rate * (state.stiff_half_step[k] + half_step)
        state.stiff_half_step[k] = half_step
