"""The convergence rule: an estimate must be insensitive to finer steps and to a longer run.

The rule is a state machine. Each state that is not final has one transition method::

    SAMPLING      -> CONVERGED | IMPRECISE | EXTRA_ZERO | MISSING_ZERO
    IMPRECISE     -> SAMPLING | REFINING | WORK_LIMIT
    EXTRA_ZERO    -> REFINING | WORK_LIMIT
    MISSING_ZERO  -> SAMPLING | REFINING | FAILED
    REFINING      -> SAMPLING
"""

from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.errors import DivergenceError, InputError
from echolyap.lyapunov.block_statistics import find_separated_exponents, summarize_blocks
from echolyap.lyapunov.sampling import MIN_BLOCK_WORK, BlockSampler, TrajectoryEnsemble

# Between two convergence tests the work grows by this factor, plus this many seconds.
WORK_GROWTH_FACTOR, MIN_WORK_INCREMENT = 1.15, 3 * MIN_BLOCK_WORK
MIN_TRANSIENT_TIMEOUT = 0.1  # seconds of work
NONZERO_Z_SCORE = 4  # an exponent this many standard errors from zero is clearly not zero
BIAS_Z_SCORE = 2  # a discretization error must exceed this many sampling errors to be a bias
ERROR_RATIO_RANGE = 1e-3, 1e100  # keeps the ratio's square and its inverse finite
MIN_RELATIVE_ERROR = 1e-6  # for the discretization error that fine and coarse steps share

FIXED_POINT_NOTE = "The trajectories converged to a fixed point, and these are its exponents."
ERROR_CAUSES = {
    "sampling": "the finite-time exponents fluctuate too much",
    "between_trajectories": "the trajectories differ, as with several attractors or sticky orbits",
    "discretization": "finer steps change the exponents",
    "drift": "the exponents still drift, as in a long transient",
}


class ConvergenceState(StrEnum):
    """The states of `ConvergenceController`. The last three are final."""

    SAMPLING = auto()
    IMPRECISE = auto()  # the errors exceed the tolerance, or the run is too short
    EXTRA_ZERO = auto()  # more exponents are zero than must be, and the steps were never refined
    MISSING_ZERO = auto()  # an autonomous flow moves, yet no exponent is zero
    REFINING = auto()
    CONVERGED = auto()
    WORK_LIMIT = auto()  # the estimate is valid, but its errors may exceed the tolerance
    FAILED = auto()  # the zero exponent is still missing at the work limit


class WorkBudget(NamedTuple):
    """Bounds on the work, in seconds at a nominal OPERATIONS_PER_SECOND."""

    min_work: float = 0.1
    neutral_work: float = 1.5  # after which a spectrum of zeros is accepted
    max_work: float = 40.0
    max_projected_work: float = 180.0  # the bound for a run that is projected to converge within it


class ConvergedSpectrum(NamedTuple):
    """Exponents in descending order, with their standard errors."""

    exponents: Array
    errors: Array
    duration: float
    notes: tuple[str, ...]
    status: ConvergenceState  # CONVERGED or WORK_LIMIT


class ConvergenceController:
    """The transitions between convergence states, and the estimate that they inspect."""

    def __init__(self, ensemble: TrajectoryEnsemble, tolerance: float, budget: WorkBudget) -> None:
        self.ensemble, self.tolerance, self.budget = ensemble, tolerance, budget
        self.sampler = BlockSampler(ensemble, max(budget.max_work, MIN_TRANSIENT_TIMEOUT))

    def iterate_states(self) -> Iterator[ConvergenceState]:
        """Run the state machine, and yield each state that it enters."""
        transitions = {
            ConvergenceState.SAMPLING: self._handle_sampling,
            ConvergenceState.IMPRECISE: self._handle_imprecise,
            ConvergenceState.EXTRA_ZERO: self._handle_extra_zero,
            ConvergenceState.MISSING_ZERO: self._handle_missing_zero,
            ConvergenceState.REFINING: self._handle_refining,
        }
        state = ConvergenceState.SAMPLING
        while state in transitions:
            yield state
            state = transitions[state]()
        yield state

    def _handle_sampling(self) -> ConvergenceState:
        self._update_estimate()
        if self._is_zero_missing():
            return ConvergenceState.MISSING_ZERO
        is_precise = self._is_precise()
        # In a short run, small exponents are indistinguishable from zero.
        is_resolved = is_precise or self.statistics.zero_threshold < 2 * self.target_errors.min()
        if is_resolved and self._has_extra_zero() and not self.ensemble.refinement_level:
            return ConvergenceState.EXTRA_ZERO
        return ConvergenceState.CONVERGED if is_precise else ConvergenceState.IMPRECISE

    def _handle_imprecise(self) -> ConvergenceState:
        if self._is_work_exhausted():
            return ConvergenceState.WORK_LIMIT
        if self._has_budget_for_restart() and self._has_step_size_bias():
            return ConvergenceState.REFINING
        return ConvergenceState.SAMPLING

    def _handle_extra_zero(self) -> ConvergenceState:
        # An extra zero indicates a conserved quantity, which discretization errors would erode.
        if self._is_work_exhausted():
            return ConvergenceState.WORK_LIMIT
        return ConvergenceState.REFINING

    def _handle_missing_zero(self) -> ConvergenceState:
        if self.sampler.work > self.budget.max_work:
            return ConvergenceState.FAILED
        if self._has_budget_for_restart():
            return ConvergenceState.REFINING
        return ConvergenceState.SAMPLING

    def _handle_refining(self) -> ConvergenceState:
        if self.ensemble.refine_steps():
            self.sampler.discard_blocks()
        return ConvergenceState.SAMPLING

    def _update_estimate(self) -> None:
        target_work = WORK_GROWTH_FACTOR * self.sampler.work + MIN_WORK_INCREMENT
        self.sampler.sample_until(max(self.budget.min_work, target_work))
        self.statistics = summarize_blocks(self.sampler.blocks)
        self.target_errors = self.statistics.compute_target_errors(self.tolerance)
        error_ratios = self.statistics.errors / self.target_errors
        self.error_ratio = float(np.clip(error_ratios.max(), *ERROR_RATIO_RANGE))

    def _is_zero_missing(self) -> bool:
        exponents, errors = self.statistics.exponents, self.statistics.errors
        # If all exponents are positive, the zero may be among those that were not computed.
        excludes_zero = exponents.min() < 0 and np.all(np.abs(exponents) > NONZERO_Z_SCORE * errors)
        is_missing = self.ensemble.has_zero_exponent and excludes_zero
        return bool(is_missing and not self.ensemble.is_at_fixed_point)

    def _has_extra_zero(self) -> bool:
        return bool(np.sum(self.statistics.exponents == 0) > self.ensemble.has_zero_exponent)

    def _is_precise(self) -> bool:
        if self.statistics.is_neutral and self.sampler.work > self.budget.neutral_work:
            return True
        # Weak chaos looks like a torus until the run is long enough to resolve so small a rate.
        if self._has_extra_zero() and self.statistics.zero_threshold > self.target_errors.min():
            return False
        return self.error_ratio <= 1

    def _has_step_size_bias(self) -> bool:
        statistics, components = self.statistics, self.statistics.components
        # The fine trajectories are shorter, so the initial alignment of their tangents weighs
        # more. That is no bias.
        noise_level = np.maximum(BIAS_Z_SCORE * components.sampling, statistics.zero_threshold)
        is_biased = components.discretization > np.maximum(self.target_errors, noise_level)
        is_biased &= statistics.exponents != 0
        return is_biased.any() and find_separated_exponents(self.sampler.blocks)[is_biased].any()

    def _has_budget_for_restart(self) -> bool:
        return self.sampler.work < self.budget.max_work / 2

    def _is_projected_to_converge(self) -> bool:
        # Standard errors fall as the inverse square root of the work.
        return self.sampler.work * self.error_ratio**2 < self.budget.max_projected_work

    def _is_work_exhausted(self) -> bool:
        return self.sampler.work > self.budget.max_work and not self._is_projected_to_converge()

    def estimate_progress(self, state: ConvergenceState) -> float:
        """Return the completed fraction of the projected work, or else of the budget."""
        if state is ConvergenceState.IMPRECISE and self._is_projected_to_converge():
            return min(1.0, self.error_ratio**-2)
        return min(1.0, self.sampler.work / self.budget.max_work)

    def build_result(self, status: ConvergenceState) -> ConvergedSpectrum:
        """Return the estimate in the final state `status`, or raise if it is not valid."""
        if self.error_ratio > 1 and self.ensemble.is_diverging:
            raise DivergenceError("The solution blows up: it keeps growing as the steps shrink.")
        if status is ConvergenceState.FAILED:
            raise InputError(
                "No exponent is zero, though an autonomous flow that keeps moving has one. The "
                "right-hand side is too steep for the tangent equations: smooth it, or write it "
                "as an exact discontinuity."
            )
        exponents, errors, components, duration = self.statistics
        notes = [FIXED_POINT_NOTE] if self.ensemble.is_at_fixed_point else []
        if status is ConvergenceState.WORK_LIMIT:
            dominant_component = components._fields[np.max(components, axis=1).argmax()]
            notes.append(
                "The run reached its work limit before the errors met "
                f"tolerance={self.tolerance:g}: {ERROR_CAUSES[dominant_component]}."
            )
        if outliers := self.sampler.outlier_exponents:
            notes.append(
                f"{len(outliers)} outlier trajectories, with λ1 near {np.median(outliers):.2g}, "
                "were replaced. These exponents may describe a long chaotic transient, one of "
                "several attractors, or the bursts of intermittent chaos."
            )
        errors = np.maximum(errors, MIN_RELATIVE_ERROR * np.abs(exponents))
        order = np.argsort(-exponents, kind="stable")
        return ConvergedSpectrum(
            exponents[order], errors[order], float(duration), tuple(notes), status
        )


def converge_spectrum(
    ensemble: TrajectoryEnsemble,
    tolerance: float,
    budget: WorkBudget,
    report_progress: Callable[[float], object] | None = None,
) -> ConvergedSpectrum:
    """Advance `ensemble` until the standard errors meet `tolerance`, or `budget` is exhausted.

    `report_progress` receives the estimated fraction of the work that is complete.
    """
    controller = ConvergenceController(ensemble, tolerance, budget)
    for state in controller.iterate_states():
        if report_progress and state in (ConvergenceState.IMPRECISE, ConvergenceState.MISSING_ZERO):
            report_progress(controller.estimate_progress(state))
    return controller.build_result(state)
