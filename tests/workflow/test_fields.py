"""The equations, references and scores of the `fields` study."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from studies.comparison import summarize_spectra
from studies.fields import systems
from studies.fields.cases import CASES, check_case_pattern, observe_record
from studies.fields.reference import REFERENCE_SIZES, compute_reference_spectra
from studies.fields.scores import pool_reference_runs, summarize_case
from studies.fields.steppers import make_etdrk4_stepper
from studies.figures.field_spectra import draw_figure
from studies.tables.fields import format_summary

TRUE_EXPONENTS = np.array([1, 0, *-np.arange(1, 13.0)])  # of Kaplan-Yorke dimension 3
REFERENCE = summarize_spectra(np.array([TRUE_EXPONENTS] * 2))
NO_ANSWER = {"verdict": "undetermined", "exponents": [], "intervals": [], "seconds": 1}


def make_result(exponents, dimension=3):
    intervals = np.add.outer(exponents, [-0.05, 0.05]).tolist()
    estimate = {"exponents": list(exponents), "intervals": intervals, "kaplan_yorke": dimension}
    return NO_ANSWER | estimate | {"verdict": "chaotic"}


def test_exponential_stepper_agrees_with_adaptive_solver():
    rates, initial = np.array([0, 1j, -50]), np.array([0.5, 1j, 1])
    expected = solve_ivp(lambda _, v: rates * v - v**2, (0, 1), initial, rtol=1e-11, atol=1e-13)
    actual = make_etdrk4_stepper(rates, lambda v: -(v**2), 1, 50)(initial)
    assert actual == pytest.approx(expected.y[:, -1], abs=1e-7)


def test_inviscid_kolmogorov_advection_matches_its_definition():
    """Over a short step, ω_t = -u·∇ω - 2 cos 2y for ψ = cos x + cos(x + 2y)."""
    y, x = np.meshgrid(*[np.arange(16) * np.pi / 8] * 2, indexing="ij")
    amplitude = 0.01
    vorticity = amplitude * (np.cos(x) + 5 * np.cos(x + 2 * y))
    system = systems.make_kolmogorov_flow(reynolds=np.inf, drag=0)
    change = (system.advance_states(vorticity.ravel()) - vorticity.ravel()).reshape(16, 16)
    # The mode cos 2y receives the forcing, and the product of the two modes: 4 a² cos 2y.
    projection = 2 * np.mean(change * np.cos(2 * y)) / system.dt
    assert projection == pytest.approx(-2 + 4 * amplitude**2, abs=5e-5)


@pytest.mark.slow
def test_reference_of_lorenz96_has_known_sum_and_leading_exponent():
    spectra = compute_reference_spectra(
        systems.SYSTEMS["lorenz96"], 40, 500, np.random.default_rng(0)
    )
    assert spectra.sum(axis=1) == pytest.approx(-40, abs=0.01)  # the divergence
    assert spectra[:, 0].mean() == pytest.approx(1.69, rel=0.1)


def test_reference_of_linear_field_equals_its_decay_rates():
    system = systems.SYSTEMS["damped-advection"]
    spectra = compute_reference_spectra(system, 3, 1000, np.random.default_rng(0))
    assert spectra.mean(axis=0) == pytest.approx([-0.02, -0.04, -0.04], abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("held-out/")])
def test_held_out_record_is_finite_and_has_the_stated_noise(name):
    case, rng = CASES[name], np.random.default_rng(0)
    (states,) = systems.simulate_snapshots(systems.SYSTEMS[case.system], 1, 300, rng)
    clean = case.observe_states(states)
    noise = observe_record(case, states, rng) - clean
    assert noise.std() == pytest.approx(case.noise * (clean - clean.mean(axis=0)).std(), rel=0.05)
    assert (case.system in REFERENCE_SIZES) == (case.expected_verdict == "chaotic")


def test_symmetry_exponents_are_zero_and_the_sum_is_conserved():
    reference = pool_reference_runs("ks22", np.array([[0.05, 0.002, 0, -0.005, -0.2]] * 2))
    assert reference["exponents"] == pytest.approx([0.05, 0, 0, -0.003, -0.2])


def test_scores_of_known_errors():
    results = [
        make_result(1.04 * TRUE_EXPONENTS, 3.015),
        make_result([1.1, 0.2]),
        make_result(TRUE_EXPONENTS),
    ]
    summary = summarize_case(CASES["development/rijke"], results, REFERENCE)
    scores = summary["scores"]
    assert scores["exponent_error"] == scores["negative_error"] == pytest.approx(0.04)
    assert scores["false_positive_count"] == 1
    assert scores["leading_covered"] == [True, False, True]
    assert (sum(scores["covered"]), len(scores["covered"])) == (2 + 0 + 13, 13 + 1 + 13)
    assert summary["missed_targets"] == ["exponent_error", "negative_error"]


def test_missing_answers_are_misses_in_table_and_figure():
    results = [make_result(TRUE_EXPONENTS), NO_ANSWER, NO_ANSWER]
    summary = {
        "development/ks60": summarize_case(CASES["development/ks60"], results, REFERENCE),
        "held-out/pulse": summarize_case(CASES["held-out/pulse"], results, None),
    }
    assert summary["held-out/pulse"]["scores"]["false_positive_count"] == 1
    table = format_summary(summary)
    assert "2 `undetermined`, 1 `chaotic`" in table
    assert "**λ1 5%**, **dimension 5%**, **positive count ± 1**" in table
    assert [axes.get_title() for axes in draw_figure(summary).axes] == ["KS, L = 60"]


def test_pattern_without_a_case_is_rejected():
    with pytest.raises(ValueError, match="'ks22' matches none of development/ks22"):
        check_case_pattern("ks22")
