"""The transitions of the convergence rule, on ensembles with prescribed growth rates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

from echolyap import DivergenceError, InputError
from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.convergence import ConvergenceController, WorkBudget, converge_spectrum
from echolyap.lyapunov.convergence import ConvergenceState as State
from echolyap.lyapunov.sampling import FINE_LANE_MASK

TOLERANCE = 0.015
BUDGET = WorkBudget(0.01, 0.05, 0.1, 0.1)


@dataclass
class SyntheticEnsemble:
    """A `TrajectoryEnsemble` whose rates, broadcast to (lanes, exponents), depend on itself."""

    get_rates: Callable
    has_zero_exponent: bool = False
    can_refine: bool = True
    is_settled: bool = True
    is_at_fixed_point: bool = False
    is_diverging: bool = False
    step_cost: float = 1e4
    refinement_level: int = 0
    replaced_mask: np.ndarray | None = None

    def advance_block(self, step_count):
        elapsed_time = np.full(len(FINE_LANE_MASK), 0.1 * step_count)
        return elapsed_time[:, None] * self.get_rates(self), elapsed_time, self.is_settled

    def refine_steps(self):
        self.refinement_level += 1
        return self.can_refine

    def replace_outliers(self, outlier_mask):
        self.replaced_mask = outlier_mask
        return True


class NoisyEnsemble(SyntheticEnsemble):
    """Exponent 1, plus a random walk that takes about 1 s of work to average out."""

    def __init__(self, **options):
        super().__init__(lambda _: [1], **options)
        self.rng = make_rng(0)

    def advance_block(self, step_count):
        log_growth, elapsed_time, is_settled = super().advance_block(step_count)
        return self.rng.normal(log_growth, 8 * np.sqrt(elapsed_time[0])), elapsed_time, is_settled


def run_state_machine(ensemble, budget=BUDGET):
    """Return the states entered, and the controller."""
    controller = ConvergenceController(ensemble, TOLERANCE, budget)
    return list(controller.iterate_states()), controller


def get_biased_rates(ensemble):
    """The exponent is 1, but unrefined coarse steps give 1.2."""
    return np.where(FINE_LANE_MASK | (ensemble.refinement_level > 0), 1.0, 1.2)[:, None]


def test_exact_rates_converge_at_the_first_test():
    states, controller = run_state_machine(
        SyntheticEnsemble(lambda _: [0, 1, -2], has_zero_exponent=True)
    )
    assert states == [State.SAMPLING, State.CONVERGED]
    result = controller.build_result(states[-1])
    assert result.exponents == pytest.approx([1, 0, -2])
    assert (result.status, result.notes) == (State.CONVERGED, ())


def test_extra_zero_is_accepted_after_one_refinement():
    states, _ = run_state_machine(
        SyntheticEnsemble(lambda _: [2, 0, 0, -2], has_zero_exponent=True)
    )
    assert states[:3] == [State.SAMPLING, State.EXTRA_ZERO, State.REFINING]
    assert states.count(State.REFINING) == 1
    assert states[-1] is State.CONVERGED


def test_extra_zero_is_not_accepted_before_the_run_can_resolve_weak_chaos():
    ensemble = SyntheticEnsemble(lambda _: [0, 0, -0.3], has_zero_exponent=True, refinement_level=1)
    states, controller = run_state_machine(ensemble)
    assert states[1] is State.IMPRECISE
    assert states[-1] is State.CONVERGED
    assert controller.statistics.zero_threshold <= TOLERANCE * 0.3


def test_spectrum_of_zeros_converges_after_the_neutral_work():
    states, controller = run_state_machine(SyntheticEnsemble(lambda _: [0], has_zero_exponent=True))
    assert states[-1] is State.CONVERGED
    assert BUDGET.neutral_work < controller.sampler.work < BUDGET.max_work


def test_missing_zero_triggers_a_refinement_that_discards_the_blocks():
    ensemble = SyntheticEnsemble(
        lambda self: [1, 0 if self.refinement_level else -0.5], has_zero_exponent=True
    )
    states, controller = run_state_machine(ensemble)
    assert states[:3] == [State.SAMPLING, State.MISSING_ZERO, State.REFINING]
    assert states[3:] == [State.SAMPLING, State.CONVERGED]
    assert controller.statistics.exponents == pytest.approx([1, 0])


def test_persistently_missing_zero_fails_at_the_work_limit():
    states, controller = run_state_machine(
        SyntheticEnsemble(lambda _: [1, -0.5], has_zero_exponent=True)
    )
    # No refinement starts in the second half of the budget.
    assert states[-4:] == [State.MISSING_ZERO, State.SAMPLING, State.MISSING_ZERO, State.FAILED]
    with pytest.raises(InputError, match="No exponent is zero"):
        controller.build_result(states[-1])


def test_fixed_point_needs_no_zero_exponent():
    ensemble = SyntheticEnsemble(lambda _: [-1, -2], has_zero_exponent=True, is_at_fixed_point=True)
    result = converge_spectrum(ensemble, TOLERANCE, BUDGET)
    assert result.status is State.CONVERGED
    assert "fixed point" in result.notes[0]


def test_step_size_bias_triggers_a_refinement():
    states, controller = run_state_machine(SyntheticEnsemble(get_biased_rates))
    assert states[:3] == [State.SAMPLING, State.IMPRECISE, State.REFINING]
    assert states[3:] == [State.SAMPLING, State.CONVERGED]
    assert controller.statistics.exponents == pytest.approx([1])


def test_error_includes_a_step_size_bias_that_refinement_cannot_remove():
    rates = np.where(FINE_LANE_MASK, 1.0, 1.2)[:, None]
    ensemble = SyntheticEnsemble(lambda _: rates, can_refine=False, refinement_level=1)
    result = converge_spectrum(ensemble, TOLERANCE, WorkBudget(0.01, 0.01, 0.1, 0.1))
    assert abs(result.exponents[0] - 1) < result.errors[0]
    assert "finer steps" in result.notes[0]


def test_tangent_alignment_is_not_mistaken_for_a_step_size_bias():
    class AligningEnsemble(SyntheticEnsemble):
        """The tangents gain e^2 as they align, which weighs more in the shorter, fine lanes."""

        call_count = 0

        def advance_block(self, step_count):
            self.call_count += 1
            elapsed_time = step_count * np.where(FINE_LANE_MASK, 0.004, 0.01)
            return (elapsed_time + 0.2 * (self.call_count <= 10))[:, None], elapsed_time, True

    ensemble = AligningEnsemble(get_rates=None, can_refine=False, step_cost=1e5)
    result = converge_spectrum(ensemble, TOLERANCE, WorkBudget())
    assert ensemble.refinement_level == 0
    assert result.exponents[0] == pytest.approx(1, abs=0.05)


def test_sampling_error_stops_at_the_work_limit_without_refinement():
    states, controller = run_state_machine(NoisyEnsemble())
    assert set(states[:-1]) == {State.SAMPLING, State.IMPRECISE}
    assert states[-1] is State.WORK_LIMIT
    assert "fluctuate" in controller.build_result(states[-1]).notes[0]


def test_run_that_is_projected_to_converge_continues_past_the_work_limit():
    fractions = []
    budget = BUDGET._replace(max_projected_work=100)
    result = converge_spectrum(NoisyEnsemble(), TOLERANCE, budget, fractions.append)
    assert result.status is State.CONVERGED
    assert result.errors[0] <= TOLERANCE * result.exponents[0]
    assert 0 < fractions[0] < fractions[-1] < 1


def test_outlier_trajectory_is_replaced_and_reported():
    def get_rates(ensemble):
        rates = np.tile([1.0, -2.0], (len(FINE_LANE_MASK), 1))
        if ensemble.replaced_mask is None:
            rates[3, 0] = -0.25
        return rates

    ensemble = SyntheticEnsemble(get_rates, step_cost=100)
    result = converge_spectrum(ensemble, TOLERANCE, BUDGET)
    assert np.flatnonzero(ensemble.replaced_mask).tolist() == [3]
    assert result.exponents == pytest.approx([1, -2], rel=0.02)
    assert "λ1 near -0.25" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"is_diverging": True}, "blows up"), ({"is_settled": False}, "never settles")],
)
def test_diverging_ensemble_raises(options, message):
    with pytest.raises(DivergenceError, match=message):
        converge_spectrum(NoisyEnsemble(**options), TOLERANCE, BUDGET)
