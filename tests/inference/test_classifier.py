"""The decision table, rule by rule, and the estimators."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import HENON_EXPONENTS
from hypothesis import given
from hypothesis import strategies as st

from echolyap._runtime.rng import make_rng
from echolyap.inference import TestStatistics, classify_statistics
from echolyap.inference.classifier import DECISION_RULES
from echolyap.inference.reasons import explain_decision
from studies.baselines import estimate_rosenstein_exponent, run_zero_one_test

CHAOS = TestStatistics(
    sample_count=10_000,
    samples_per_step=1,
    is_smooth=True,
    prediction_error_ratio=0.4,
    surrogate_error_ratios=[1.0] * 19,
    p_value=1e-20,
    tonal_power_fraction=0.1,
    broadband_power_fraction=0.0,
    recurrence_entropy=0.05,
    recurrence_length=0.01,
    measurement_noise=[0.01],
    process_noise=[0.001],
    guided_exponents=[
        [0.05, 0.0, -0.8, -0.9],
        [0.051, 0.001, -0.7, -1.3],
        [0.049, -0.001, -1.0, -1.1],
    ],
    guided_standard_errors=[[0.001] * 4] * 3,
    closed_loop_exponents=[[0.05]] * 3,
    deterministic_variance_ratios=[1.0] * 3,
    horizons=[80] * 3,
)
CYCLE = replace(
    CHAOS, guided_exponents=[[0.0, -0.1, -0.5, -1.0]] * 3, closed_loop_exponents=[[0.0]] * 3
)
LOCKED = replace(
    CHAOS,
    guided_exponents=[[-0.1, -0.5]] * 3,
    closed_loop_exponents=[[-0.1]] * 3,
    input_count=1,
    input_explained_variance=0.9,
)
NOISE = replace(CHAOS, prediction_error_ratio=0.98, broadband_power_fraction=0.4)
DAMPED = replace(CHAOS, deterministic_variance_ratios=[0.0] * 3)
RULE_CASES = [
    (LOCKED, "locked_response", "locked to its inputs"),
    (replace(NOISE, amplitude_growth=2), "growth_in_noise", "still rises"),
    (NOISE, "broadband_noise", "broadband noise"),
    (replace(CHAOS, p_value=0.3, amplitude_growth=2), "growth", "--start"),
    (CHAOS, "chaos", "500 Lyapunov times"),
    (
        replace(CHAOS, recurrence_entropy=0.005, horizons=[400] * 3),
        "narrow_band_chaos",
        "narrow bands",
    ),
    (
        replace(CHAOS, recurrence_entropy=0.002, recurrence_length=0.5),
        "recurrent_orbit",
        "repeats itself",
    ),
    (replace(CHAOS, recurrence_entropy=0.01), "sustained_divergence", "contradicts"),
    (replace(CHAOS, recurrence_entropy=0.5), "sustained_divergence", "contradicts"),
    (replace(CHAOS, horizons=[1] * 3), "sustained_divergence", "Noise limits"),
    (replace(CHAOS, closed_loop_exponents=[[-0.3, 0.4]] * 3), "sustained_divergence", "uncertain"),
    (replace(DAMPED, recurrence_entropy=0.01), "predictable_divergence", "withheld"),
    (replace(DAMPED, horizons=[1] * 3), "precise_divergence", "high-dimensional"),
    (replace(CYCLE, tonal_power_fraction=0.95), "steady_tones", "steady amplitude"),
    (CYCLE, "nonlinear_oscillation", "keeps oscillating"),
    (replace(CYCLE, deterministic_variance_ratios=[0.0] * 3), "no_determinism", "retains only 0%"),
    (replace(CHAOS, p_value=0.3), "no_determinism", "no more predictable"),
]


@pytest.mark.parametrize(("statistics", "rule_name", "phrase"), RULE_CASES)
def test_statistics_match_the_expected_rule(statistics, rule_name, phrase):
    decision = classify_statistics(statistics)
    assert decision.rule.name == rule_name
    assert phrase in " ".join(explain_decision(decision, statistics))
    estimate, verdict = decision.estimate, decision.verdict
    assert (estimate.dimension_interval is not None) == (verdict == "chaotic")
    assert (estimate.upper_bound is not None) == (verdict == "regular")
    assert bool(len(estimate.exponents)) == (verdict in ("chaotic", "regular"))


def test_every_rule_has_a_case():
    assert {rule.name for rule in DECISION_RULES} == {name for _, name, _ in RULE_CASES}


@pytest.mark.parametrize(("lambda2", "expected_count"), [(-0.2, 2), (-0.7, 1)])
def test_exponent_near_the_spurious_cluster_is_withheld(lambda2, expected_count):
    statistics = replace(
        CHAOS,
        is_smooth=False,
        guided_exponents=[[0.05, lambda2, -0.8, -0.9, -1.0, -1.1]] * 3,
        guided_standard_errors=[[0.001] * 6] * 3,
    )
    assert len(classify_statistics(statistics).estimate.exponents) == expected_count


@given(seed=st.integers(0, 10**6))
def test_estimates_are_sorted_and_inside_their_intervals(seed):
    exponents = np.array(CHAOS.guided_exponents) * make_rng(seed).uniform(0.9, 1.1, (3, 4))
    estimate = classify_statistics(replace(CHAOS, guided_exponents=exponents.tolist())).estimate
    low, high = estimate.intervals.T
    assert np.all((low < estimate.exponents) & (estimate.exponents < high))
    assert np.all(np.diff(estimate.exponents) <= 0)
    assert estimate.dimension_interval[0] <= estimate.dimension <= estimate.dimension_interval[1]


@pytest.mark.slow
def test_baseline_methods_succeed_on_clean_data(record):
    chaos, cycle = record("henon", 1, 3000)[:, 0], np.sin(2.1 * np.arange(3000))
    exponent = estimate_rosenstein_exponent(chaos, 0.42, is_map=True)
    assert exponent == pytest.approx(HENON_EXPONENTS[0], rel=0.1)
    assert run_zero_one_test(chaos, make_rng(0)) > 0.9 > 0.2 > run_zero_one_test(cycle, make_rng(0))
