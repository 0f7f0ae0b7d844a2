"""A flow or a map as a `TrajectoryEnsemble`, with one trajectory per SIMD lane."""

from collections import deque
from contextlib import suppress
from copy import copy, deepcopy
from functools import cached_property

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.autodiff.codegen import compile_lanes
from echolyap.autodiff.derivatives import find_switching_functions
from echolyap.errors import DivergenceError
from echolyap.integrate import ensemble_kernels, ensemble_state
from echolyap.integrate.ensemble_state import Equations
from echolyap.integrate.events import allocate_event_state
from echolyap.integrate.implicit import NEWTON_ITERATIONS, compute_jacobian
from echolyap.integrate.solvers import ZERO_PERTURBATION
from echolyap.integrate.stage_sums import compile_tableau
from echolyap.integrate.status import STEP_UNDERFLOW, check_status
from echolyap.integrate.tableaus import DOP853, SDIRK4
from echolyap.lyapunov.sampling import FINE_LANE_MASK, REFINEMENT_RATIO
from echolyap.systems.system import Map, System
from echolyap.systems.transient import REST_THRESHOLD

WARM_UP_STEPS = 250
INITIAL_STEP = 1e-30  # shorter than the time scale in any unit
INITIAL_RELATIVE_SCALE = 1e-6
MAX_TOLERANCE, MIN_TOLERANCE = 1e-4, 1e-13
# So that errors do not accumulate, the tolerance is at most this over the number of steps. The
# second value applies after refinement, as for a system with a conserved quantity.
ERROR_BUDGET, REFINED_ERROR_BUDGET = 5.0, 0.3
MAX_RELATIVE_TRACE = 1e-9  # of the Jacobian of a volume-preserving flow
# The implicit method is tried at geometrically spaced step counts, and adopted if this much faster.
FIRST_STIFFNESS_TEST, STIFFNESS_TEST_RATIO, STIFFNESS_TEST_STEPS = 1000, 4, 60
MIN_IMPLICIT_SPEEDUP = 3
TRANSIENT_SCALE_RATIO = 100  # a scale that grows by more in one call is still in a transient
# A blow-up is suspected if the step size falls by the first ratio over the last calls, and lies
# below the second ratio of its maximum.
ESCAPE_CALL_COUNT, ESCAPE_RECENT_RATIO, ESCAPE_TOTAL_RATIO = 4, 0.8, 0.1
DITHER_AMPLITUDE, RESTART_PERTURBATION = 1e-12, 1e-10  # relative to the state
PLOTTED_ITERATES = 16  # per lane, in a bifurcation diagram


class CompiledSystem:
    """The machine code of a flow or a map, for any values of `free_parameters`."""

    def __init__(self, system: System, free_parameters: tuple[str, ...] = ()) -> None:
        self.traced = traced = system.trace_rhs(free_parameters)
        self.free_parameters = free_parameters
        self.is_map = isinstance(system, Map)
        self.rhs = compile_lanes(traced, traced.outputs)
        surfaces = [] if self.is_map else find_switching_functions(traced.tape, traced.outputs)
        self.surface_count = len(surfaces)
        self.surfaces_address = compile_lanes(traced, surfaces).address if surfaces else 0


class EnsembleIntegrator:
    """The `TrajectoryEnsemble` of a flow or a map. The lanes in `FINE_LANE_MASK` take finer steps.

    `system` supplies the initial state, and the values of `compiled.free_parameters`.
    """

    def __init__(
        self, compiled: CompiledSystem, system: System, tangent_count: int, rng: np.random.Generator
    ) -> None:
        traced = compiled.traced
        self._compiled, self._rng, self._channel_count = compiled, rng, traced.dimension
        self._tangent_count = tangent_count
        self._equations = Equations(
            rhs=compiled.rhs.address,
            surfaces=compiled.surfaces_address,
            parameters=np.array(
                [system.parameters[name] for name in compiled.free_parameters], float
            ),
            channel_count=traced.dimension,
        )
        self._has_jacobian = (
            not compiled.is_map and len(traced.outputs) <= ensemble_state.MAX_JACOBIAN_SIZE
        )
        self.has_zero_exponent = not (compiled.is_map or traced.is_forced)
        self.tableau, self.refinement_level = DOP853, 0
        self._step_count, self._next_stiffness_test = 0, FIRST_STIFFNESS_TEST
        self._initial_states = np.zeros((len(traced.outputs), FLOAT64_LANES))
        copies = np.tile(system.make_initial_state()[:, None], FLOAT64_LANES)
        self._initial_states[: traced.dimension] = system.perturb_states(copies, rng)
        # The warm-up finds the scales with a single tangent, which cannot lose rank.
        scale = np.maximum(INITIAL_RELATIVE_SCALE * np.abs(self._initial_states), ZERO_PERTURBATION)
        self._restart(1, self._initial_states, scale, INITIAL_STEP)
        self._run_kernel(WARM_UP_STEPS)
        self._warm_up_step = self.state.elapsed[0] / WARM_UP_STEPS
        self._restart(
            tangent_count, self.state.block[0], self.state.scale, self.state.proposed_step
        )
        if self._has_jacobian and self._is_volume_preserving():
            self.refine_steps()

    def _restart(
        self, tangent_count: int, states: Array, scale: Array, step: Array | float
    ) -> None:
        """Start from `states` (variable_count, lanes), with new random tangents."""
        variable_count, channel_count = len(states), self._channel_count
        self.state = state = ensemble_state.allocate_state(variable_count, tangent_count)
        self._workspace = ensemble_state.allocate_workspace(
            variable_count, tangent_count, len(DOP853.b)
        )
        self._events = allocate_event_state(
            variable_count, tangent_count, self._compiled.surface_count
        )
        state.block[0], state.scale[:], state.proposed_step[:] = states, scale, step
        tangents = self._rng.standard_normal((tangent_count, channel_count, FLOAT64_LANES))
        state.block[1:, :channel_count] = tangents / np.sqrt(channel_count) * scale[:channel_count]
        self._mean_steps: list[Array] = []  # by call of `advance_block`, then by lane
        self._magnitudes: deque[Array] = deque(maxlen=ESCAPE_CALL_COUNT)

    def _is_volume_preserving(self) -> bool:
        """Whether the trace of the Jacobian vanishes, as in Hamilton's equations."""
        equations, matrices = self._equations, self._workspace.matrices
        compute_jacobian(equations.rhs, equations.parameters, self.state.block, matrices)
        diagonal = np.diagonal(matrices[1, 1:])  # (lanes, variable_count)
        trace, magnitude = diagonal.sum(axis=1), np.abs(diagonal).sum(axis=1)
        return bool(np.all(np.abs(trace) <= MAX_RELATIVE_TRACE * magnitude))

    @property
    def step_cost(self) -> float:
        """An empirical model of one step in all lanes, in vector operations."""
        state_cost, tangent_cost = self._compiled.rhs.costs
        column_count, size = self.state.block.shape[:2]
        block_size = column_count * size
        rhs = 20 + state_cost + tangent_cost * (column_count - 1)
        orthonormalization = 100 + block_size * (3 * column_count + 10)
        if self._compiled.is_map:
            return rhs + orthonormalization
        if self.tableau is DOP853:
            sums_and_control = 70 * block_size + 600
            return len(DOP853.b) * rhs + sums_and_control + orthonormalization
        iteration_count = NEWTON_ITERATIONS * (len(SDIRK4.b) - 1)
        newton_iteration = rhs + block_size * (2 * size + 10)
        factorization = size * (tangent_cost + size**2)
        return iteration_count * newton_iteration + factorization + orthonormalization

    @cached_property
    def _dither(self) -> Array:
        return 1 - DITHER_AMPLITUDE * self._rng.random(
            (ensemble_kernels.DITHER_LENGTH, FLOAT64_LANES)
        )

    def _run_kernel(self, step_count: int) -> None:
        equations, state, workspace = self._equations, self.state, self._workspace
        state.log_growth[:] = state.elapsed[:] = state.displacement[:] = 0
        self._step_count += step_count
        if self._compiled.is_map:
            status = ensemble_kernels.iterate_map_ensemble(
                equations, state, workspace, self._dither, self._step_count, step_count
            )
        else:
            budget = REFINED_ERROR_BUDGET if self.refinement_level else ERROR_BUDGET
            tolerance = min(MAX_TOLERANCE, budget / self._step_count)
            levels = self.refinement_level + FINE_LANE_MASK
            refinement = REFINEMENT_RATIO ** (self.tableau.order * levels)
            state.tolerance[:] = np.maximum(tolerance / refinement, MIN_TOLERANCE)
            status = ensemble_kernels.integrate_flow_ensemble(
                equations, compile_tableau(self.tableau), state, workspace, self._events, step_count
            )
        check_status(status)

    def _is_stiff(self, explicit_step: float) -> bool:
        """Whether the implicit method, run on a copy, covers much more time per unit of work."""
        trial = copy(self)
        trial.tableau = SDIRK4
        trial.state, trial._events = deepcopy((self.state, self._events))
        with suppress(DivergenceError):
            trial._run_kernel(STIFFNESS_TEST_STEPS)
            implicit_step = trial.state.elapsed.min() / STIFFNESS_TEST_STEPS
            required_speed = MIN_IMPLICIT_SPEEDUP * explicit_step / self.step_cost
            return implicit_step / trial.step_cost > required_speed
        return False

    def advance_block(self, step_count: int) -> tuple[Array, Array, bool]:
        previous_scale = self.state.scale.copy()
        self._run_kernel(step_count)
        elapsed = self.state.elapsed[0].copy()
        if not elapsed.all():
            check_status(STEP_UNDERFLOW)
        self._mean_steps.append(elapsed / step_count)
        self._magnitudes.append(np.abs(self.state.block[0, : self._channel_count]))
        is_settled = not np.any(self.state.scale > TRANSIENT_SCALE_RATIO * previous_scale)
        can_switch = self.tableau is DOP853 and self._has_jacobian
        if can_switch and self._step_count >= self._next_stiffness_test:
            self._next_stiffness_test = STIFFNESS_TEST_RATIO * self._step_count
            if self._is_stiff(elapsed.min() / step_count):
                self.tableau, self._step_count, is_settled = SDIRK4, 0, False
        return self.state.log_growth.T.copy(), elapsed, is_settled

    def refine_steps(self) -> bool:
        self.refinement_level += 1
        if self._compiled.is_map or 0 < self.state.tolerance.min() <= MIN_TOLERANCE:
            return False
        self._step_count = 0
        self._restart(
            self._tangent_count, self._initial_states, self.state.scale, self.state.proposed_step
        )
        return True

    def replace_outliers(self, outlier_mask: Array) -> bool:
        source_lane = int(np.argmin(outlier_mask))
        for array in (*self.state, *self._events):
            array[..., outlier_mask] = array[..., source_lane, None]
        noise = self._rng.random((self._channel_count, FLOAT64_LANES))
        self.state.block[0, : self._channel_count] *= (
            1 - RESTART_PERTURBATION * outlier_mask * noise
        )
        return True

    @property
    def is_at_fixed_point(self) -> bool:
        is_at_rest = self.state.displacement < REST_THRESHOLD * self.state.scale
        return bool(is_at_rest[: self._channel_count].all())

    @property
    def is_diverging(self) -> bool:
        """Whether the steps shrink as the state grows: a blow-up that never reaches overflow."""
        steps = np.array(self._mean_steps[-ESCAPE_CALL_COUNT:])
        max_step = np.maximum(np.max(self._mean_steps, axis=0), self._warm_up_step)
        threshold = np.minimum(ESCAPE_RECENT_RATIO * steps[0], ESCAPE_TOTAL_RATIO * max_step)
        is_slowing = np.all(np.diff(steps, axis=0) < 0, axis=0) & (steps[-1] < threshold)
        is_growing = np.all(np.diff(self._magnitudes, axis=0) > 0, axis=0).any(axis=0)
        return bool(np.any(is_slowing & is_growing))

    def compute_peaks(self) -> Array:
        """For a bifurcation diagram: the iterates of variable 0, or its local maxima in a flow."""
        self._run_kernel(ensemble_state.STEP_LOG_LENGTH)
        values, slopes, steps = self.state.step_log.transpose(1, 0, 2)
        if self._compiled.is_map or self.is_at_fixed_point:
            return values[-PLOTTED_ITERATES:].ravel()
        has_maximum = (slopes[:-1] > 0) & (slopes[1:] <= 0) & FINE_LANE_MASK
        start, end = values[:-1][has_maximum], values[1:][has_maximum]
        start_slope, end_slope = slopes[:-1][has_maximum], slopes[1:][has_maximum]
        # Cubic Hermite interpolation, at the zero of the linearly interpolated slope.
        theta = start_slope / (start_slope - end_slope)
        value_term = start + (end - start) * theta * theta * (3 - 2 * theta)
        slope_term = theta * (1 - theta) * (start_slope * (1 - theta) - end_slope * theta)
        return value_term + steps[:-1][has_maximum] * slope_term
