"""A single trajectory of a map, a flow or a delay equation, as a `TangentMap`."""

from collections.abc import Callable
from functools import partial
from math import gcd
from typing import Any

import numba
import numpy as np

from echolyap._runtime.arrays import Array, allocate_aligned
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.autodiff.codegen import NARROW_LANES, compile_blocks
from echolyap.autodiff.tracing import TracedFunction
from echolyap.integrate import trajectory_kernels
from echolyap.integrate.delay_history import COEFFICIENT_COUNT, END, DelayHistory, sample_history
from echolyap.integrate.stage_sums import FIRST_SLOPE, START, compile_tableau
from echolyap.integrate.status import check_status
from echolyap.integrate.tableaus import DOPRI5, RK4
from echolyap.integrate.trajectory_kernels import TrajectoryWorkspace

# The perturbation of a variable that starts at zero: negligible in any unit.
ZERO_PERTURBATION = 1e-45
MAX_HISTORY_BYTES, MAX_HISTORY_PIECES = 2**28, 2**20
# The initial history has enough pieces for the tangents to be linearly independent.
MIN_INITIAL_PIECES, INITIAL_VALUES_PER_TANGENT = 8, 4


def compute_block_shape(variable_count: int, tangent_count: int) -> tuple[int, int]:
    """The rows and columns of a block, padded to a whole number of SIMD vectors."""
    columns = NARROW_LANES * (tangent_count // NARROW_LANES + 1) if tangent_count else 1
    row_multiple = FLOAT64_LANES // gcd(FLOAT64_LANES, columns)
    return variable_count + -variable_count % row_multiple, columns


def _bind_flow_kernel(*arguments: Any) -> Callable[..., tuple[int, float, int]]:
    """Fix the arguments of `integrate_flow` that precede `samples`.

    This skips Numba's dispatch, which for these records takes longer than a short call itself.
    """
    kernel: Any = trajectory_kernels.integrate_flow
    sample_type, scalar_type = numba.float64[:, :], numba.float64
    signature = *map(numba.typeof, arguments), sample_type, scalar_type, scalar_type, scalar_type
    return partial(kernel.compile(signature), *arguments)


class MapSolver:
    """The tangent map of a discrete map, with random initial tangents.

    `initial_state` has shape (variable_count,). For a forced system, its last variable is time.
    """

    def __init__(
        self,
        traced: TracedFunction,
        initial_state: Array,
        tangent_count: int,
        dt: float,
        rng: np.random.Generator,
    ) -> None:
        self.tangent_count, self.dt, self.channel_count = tangent_count, dt, traced.dimension
        self._block_shape = compute_block_shape(len(initial_state), tangent_count)
        self._rhs = compile_blocks(traced, *self._block_shape)
        self._arguments = self._allocate_blocks(trajectory_kernels.FIRST_DELAYED)
        self._view_block(self._arguments[trajectory_kernels.ARGUMENT])
        self.block[: len(initial_state), 0] = initial_state
        self.tangents[:] = rng.standard_normal(self.tangents.shape)
        self._block_matrix = np.eye(self.block.shape[1])  # the identity on the state's column

    def _allocate_blocks(self, *shape: int) -> Array:
        """Zeros of shape (*shape, length, lanes)."""
        rows, columns = self._block_shape
        return allocate_aligned(*shape, rows * columns // FLOAT64_LANES, FLOAT64_LANES)

    def _view_block(self, storage: Array) -> None:
        self.block = storage.reshape(self._block_shape)
        self.tangents = self.block[: self.channel_count, 1 : self.tangent_count + 1]

    def advance(self, samples: Array) -> None:
        check_status(
            trajectory_kernels.iterate_map(self._rhs, self.block, self._arguments, samples)
        )

    def get_tangents(self) -> Array:
        return self.tangents

    def transform_tangents(self, matrix: Array) -> None:
        self._block_matrix[1 : self.tangent_count + 1, 1 : self.tangent_count + 1] = matrix
        self.block[:] = self.block.dot(self._block_matrix)


class FlowSolver(MapSolver):
    """The tangent map of a flow or a delay equation, from one sample to the next, `dt` later.

    `delays` is empty for a flow. A delay equation's state is constant before the start.
    `tolerance` is the relative tolerance of the Dormand-Prince 5(4) steps, for the state and for
    each tangent. If `step` is given, classical Runge-Kutta steps are taken instead, without error
    control. Their size is the largest divisor of `dt` that exceeds neither `step` nor a delay.
    """

    def __init__(
        self,
        traced: TracedFunction,
        initial_state: Array,
        tangent_count: int,
        dt: float,
        rng: np.random.Generator,
        delays: Array,
        tolerance: float,
        step: float | None,
    ) -> None:
        super().__init__(traced, initial_state, tangent_count, dt, rng)
        self.delays, self.tolerance = delays, tolerance
        self.step_count, self._proposed_step = 0, step or dt
        tableau = compile_tableau(RK4 if step else DOPRI5)
        magnitudes = np.abs(initial_state)
        is_zero = magnitudes < 100 * ZERO_PERTURBATION
        self.scale = np.where(is_zero, 1.0 if is_zero.all() else magnitudes.max(), magnitudes)
        self._units = np.ones((self.channel_count, 1))
        stages = self._allocate_blocks(FIRST_SLOPE + len(tableau.stage_sums))
        stages[START] = self._arguments[trajectory_kernels.ARGUMENT]
        self._view_block(stages[START])
        workspace = TrajectoryWorkspace(
            block=self.block,
            error=allocate_aligned(*self._block_shape),
            stages=stages,
            arguments=self._allocate_blocks(trajectory_kernels.FIRST_DELAYED + len(delays)),
            trial_step=allocate_aligned(1, FLOAT64_LANES),
            scale=self.scale,
            squared_norms=np.zeros((2, self.block.shape[1])),
        )
        # Pages of the history use memory only once they are written.
        piece_bytes = COEFFICIENT_COUNT * self.block.nbytes
        capacity = min(MAX_HISTORY_PIECES, MAX_HISTORY_BYTES // piece_bytes) if len(delays) else 0
        self._history = DelayHistory(
            delays=delays,
            knots=np.zeros(capacity + 1),
            coefficients=self._allocate_blocks(capacity, COEFFICIENT_COUNT),
            bounds=np.zeros(2, dtype=np.intp),
            cursors=np.zeros(len(delays), dtype=np.intp),
        )
        self._integrate = _bind_flow_kernel(self._rhs, tableau, workspace, self._history)
        if len(delays):
            self._initialize_history(rng)

    def _initialize_history(self, rng: np.random.Generator) -> None:
        """Make the state's past constant, and the tangents' past random and piecewise linear."""
        piece_count = INITIAL_VALUES_PER_TANGENT * self.tangent_count // self.channel_count
        piece_count = max(MIN_INITIAL_PIECES, piece_count)
        self._past_times = np.linspace(-self.delays.max(), 0, piece_count + 1)
        self._past = self._allocate_blocks(piece_count + 1)
        blocks = self._past.reshape(-1, *self._block_shape)
        blocks[:] = self.block
        self._past_tangents = blocks[:, : self.channel_count, 1 : self.tangent_count + 1]
        self._past_tangents[:-1] = rng.standard_normal(self._past_tangents[:-1].shape)
        self._history.knots[: piece_count + 1] = self._past_times
        self._history.coefficients[:piece_count, 0] = self._past[:-1]
        self._history.coefficients[:piece_count, 1] = np.diff(self._past, axis=0)
        self._history.bounds[END] = piece_count

    def _get_history_blocks(self) -> Array:
        """A view of the live coefficients, with shape (block_count, rows, columns)."""
        first, end = self._history.bounds.tolist()
        return self._history.coefficients[first:end].reshape(-1, *self._block_shape)

    def set_units(self, units: Array) -> None:
        """Measure errors and tangents in `units` (channels,). Call this before the first step."""
        self.scale[: self.channel_count], self._units = units, units[:, None]
        self.block[: self.channel_count, 1:] *= self._units
        self._get_history_blocks()[:, : self.channel_count, 1:] *= self._units

    def advance(self, samples: Array) -> None:
        status, self._proposed_step, step_count = self._integrate(
            samples, self.dt, self.tolerance, self._proposed_step
        )
        check_status(status)
        self.step_count += step_count

    def get_tangents(self) -> Array:
        """For a delay equation, stack the tangents at uniform times over the longest delay."""
        if not len(self.delays):
            return self.tangents
        history = self._history
        sample_history(
            history.knots, history.coefficients, history.bounds, self._past_times, self._past
        )
        return (self._past_tangents / self._units).reshape(-1, self.tangent_count)

    def transform_tangents(self, matrix: Array) -> None:
        super().transform_tangents(matrix)
        if len(self.delays):
            rows = self._get_history_blocks().reshape(-1, len(self._block_matrix))
            rows[:] = rows.dot(self._block_matrix)
