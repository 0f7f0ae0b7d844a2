"""`infer` on time series whose verdict and exponents are known."""

import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from helpers import HENON_EXPONENTS, LORENZ_EXPONENTS

from echolyap import InputError, Network, infer
from echolyap._runtime.rng import make_rng
from echolyap.inference import (
    ClassifierConfig,
    EnsembleConfig,
    InferenceConfig,
    TestStatistics,
    TrainingBudget,
    classify_statistics,
)
from echolyap.inference.classifier import DECISION_RULES
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.networks.config import TrainingConfig
from echolyap.systems import BUILTIN_SYSTEMS
from echolyap.systems.rijke import compute_pressure
from studies.sensors import apply_noise_model
from studies.signals import SIGNALS


def assert_intervals_cover(result, expected):
    for (low, high), exponent in zip(result.intervals, expected, strict=False):
        assert low <= exponent <= high


@pytest.fixture(scope="module")
def result(noisy_henon):
    return infer(noisy_henon)


@pytest.mark.slow
def test_map_is_chaotic_from_one_noisy_sensor(result):
    assert result.verdict == "chaotic"
    assert result.exponents[0] == pytest.approx(HENON_EXPONENTS[0], rel=0.06)
    assert_intervals_cover(result, HENON_EXPONENTS)
    assert "per sample" in repr(result)


@pytest.mark.slow
def test_flow_has_a_zero_exponent_and_no_spurious_ones(record):
    result = infer(record("lorenz63", 0.03, 10_000, noise=0.01, seed=5)[:, 0], dt=0.03)
    assert result.verdict == "chaotic"
    assert len(result.exponents) in (2, 3)
    assert_intervals_cover(result, LORENZ_EXPONENTS)
    assert result.exponents[0] == pytest.approx(LORENZ_EXPONENTS[0], rel=0.1)
    assert result.kaplan_yorke == pytest.approx(2.062, rel=0.05)


@pytest.mark.slow
def test_result_is_independent_of_the_thread_count(noisy_henon, result, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert infer(noisy_henon).to_dict() == result.to_dict()


@pytest.mark.slow
def test_result_is_invariant_to_units_offsets_and_constant_channels(noisy_henon, result):
    table = pd.DataFrame(
        {"dead": 3.0, "p": 1e5 - 1e-3 * noisy_henon, "t": 0.5 * np.arange(len(noisy_henon))}
    )
    transformed = infer(table)
    assert_intervals_cover(result, transformed.exponents * 0.5)
    assert "'dead' is constant" in " ".join(transformed.reasons)


@pytest.mark.parametrize("scale", [2.0**-565, 2.0**565])
@pytest.mark.slow
def test_result_is_invariant_to_extreme_scales(noisy_henon, result, scale):
    transformed = infer(noisy_henon * scale)
    assert transformed.to_dict() | {"input": None} == result.to_dict() | {"input": None}
    assert np.array_equal(
        transformed.networks[0].forecast(5), scale * result.networks[0].forecast(5)
    )


@pytest.mark.slow
def test_saved_network_forecasts_in_data_units(noisy_henon, result, tmp_path):
    result.networks[0].save(tmp_path / "network.npz")
    forecast = Network.load(tmp_path / "network.npz").forecast(2, history=noisy_henon[:500])
    assert forecast[:, 0] == pytest.approx(noisy_henon[500:502], abs=0.1)


@pytest.mark.slow
def test_measurement_noise_and_process_noise_are_separated(result):
    assert result.noise["sensor"] == pytest.approx([0.01], rel=0.2)
    assert result.noise["dynamical"][0] < 0.004
    rng, x = make_rng(2), [0.5]
    for disturbance in rng.normal(0, 0.005, 6000):
        x.append(3.7 * x[-1] * (1 - x[-1]) + disturbance)
    noise = infer(rng.normal(x, 0.004)).noise
    assert noise["sensor"][0] * np.std(x) == pytest.approx(0.004, rel=0.25)
    # The manual states an accuracy of a factor of two.
    assert 0.5 < noise["dynamical"][0] * np.std(x) / 0.005 < 2


@pytest.mark.slow
def test_noise_is_estimated_per_sensor_without_biasing_lambda1(record):
    clean, levels = record("lorenz63", 0.05, 6000, seed=8), np.array([0.03, 0.1, 0.2])
    result = infer(make_rng(8).normal(clean, levels * clean.std(axis=0)), dt=0.05)
    assert result.noise["sensor"] == pytest.approx(levels, rel=0.15)
    assert result.exponents[0] == pytest.approx(LORENZ_EXPONENTS[0], rel=0.06)


@pytest.mark.slow
def test_missing_samples_are_bridged(record):
    signal = record("lorenz63", 0.05, 8000, noise=0.05, seed=9)[:, 0]
    signal[make_rng(9).random(len(signal)) < 0.3] = np.nan
    signal[3000:4000], signal[100] = np.nan, -9999
    result = infer(signal, dt=0.05)
    assert result.exponents[0] == pytest.approx(LORENZ_EXPONENTS[0], rel=0.1)
    assert_intervals_cover(result, LORENZ_EXPONENTS)
    assert "missing (NaN)" in " ".join(result.reasons)


@pytest.mark.slow
def test_map_is_classified_from_200_samples(record):
    result = infer(record("henon", 1, 200, noise=0.02, seed=4)[:, 0])
    assert result.verdict == "chaotic"
    assert_intervals_cover(result, HENON_EXPONENTS)


@pytest.mark.slow
def test_forecast_stays_within_the_data_range_from_any_history(result):
    low, high = result.samples.min(), result.samples.max()
    for network in result.networks:
        for history in (None, [50.0, -80.0, 3.0], np.zeros(40)):
            run = network.forecast(5000, history)
            assert low <= run.min() <= run.max() <= high


@pytest.mark.slow
def test_json_contains_every_test(result):
    content = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert {name for rule in DECISION_RULES for name in rule.required_tests} == {
        test["name"] for test in content["tests"]
    }
    assert all({"statistic", "threshold", "passed"} <= set(test) for test in content["tests"])
    assert content["tests"][0]["p_value"] < 1e-6
    low, high = content["kaplan_yorke_interval"]
    assert low < 1 - HENON_EXPONENTS[0] / HENON_EXPONENTS[1] < high


@pytest.mark.slow
def test_stored_statistics_reproduce_the_decision(result):
    stored = json.loads(json.dumps(asdict(result.statistics)))
    decision = classify_statistics(TestStatistics(**stored))
    assert (decision.verdict, decision.tests) == (result.verdict, result.tests)
    assert np.array_equal(decision.estimate.intervals, result.intervals)


@pytest.mark.slow
def test_calibration_changes_the_verdict_but_not_the_statistics(noisy_henon, result):
    calibration = replace(InferenceConfig().calibration, widest=0.0, scatter=1e3)
    recalibrated = infer(noisy_henon, config=InferenceConfig(calibration=calibration))
    assert recalibrated.statistics == result.statistics
    assert recalibrated.verdict == "undetermined"
    assert recalibrated.settings["calibration"] == asdict(calibration)


@pytest.mark.slow
def test_config_reaches_every_stage_and_is_recorded(noisy_henon):
    budgets = (TrainingBudget(8, 300, 0.02),)
    config = InferenceConfig(
        ensemble=EnsembleConfig(state_dimensions=(4,), first_round=budgets, second_round=budgets),
        classifier=ClassifierConfig(min_lyapunov_times=1e6),
    )
    surrogates = replace(config.signal.surrogates, surrogate_count=9)
    config = replace(config, signal=replace(config.signal, surrogates=surrogates))
    result = infer(noisy_henon, config=config)
    assert {(network.window_size, len(network.bias)) for network in result.networks} == {(4, 8)}
    assert len(result.statistics.surrogate_error_ratios) == 9
    assert result.verdict == "undetermined"
    assert InferenceConfig.from_dict(result.settings["config"]) == config
    untrained = infer(
        noisy_henon, config=replace(config, training=TrainingConfig(learning_rate=0.0))
    )
    assert untrained.noise["dynamical"] > result.noise["dynamical"]


@pytest.mark.parametrize("sensor", range(3))
@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.slow
def test_nonchaotic_signal_gets_its_verdict(name, sensor, request):
    if (name, sensor) == ("square", 2):
        reason = "The rank transform amplifies the noise on the plateaus, which hides the tones."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    generate_signal, verdict = SIGNALS[name]
    rng = make_rng(sensor, name)
    result = infer(apply_noise_model(generate_signal(6000, rng), sensor, rng))
    assert result.verdict == verdict
    assert len(result.exponents) == (verdict == "regular")
    assert_intervals_cover(result, [0])


@pytest.mark.slow
def test_strange_nonchaotic_attractor_is_not_chaotic():
    x = [0.5]
    for n in range(8000):
        x.append(3.4 * x[-1] / (1 + abs(x[-1])) * np.cos(2 * np.pi * np.sqrt(2) * n))
    assert infer(make_rng(3).normal(x, 0.02)).verdict != "chaotic"


@pytest.mark.slow
def test_interval_covers_lambda1_of_weak_chaos():
    rng = make_rng(65)
    states = compute_trajectory(
        BUILTIN_SYSTEMS["rijke"].set(beta=6.5).make_solver(0, 0.15, rng), 14_000
    )[4000:]
    result = infer(rng.normal(compute_pressure(states, [0.3]), 0.05), dt=0.15)
    assert result.intervals[0, 0] < 0.013 < result.intervals[0, 1] < 0.1


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.slow
def test_sinusoid_with_integer_period_is_regular(noise):
    result = infer(make_rng(1).normal(np.sin(2 * np.pi * np.arange(20_000) / 100), noise))
    assert result.verdict == "regular"
    assert np.all(np.abs(result.exponents) < 0.01)


@pytest.mark.slow
def test_wrapped_phase_is_not_chaotic():
    phase = [0.0]
    for _ in range(6000):
        phase.append(phase[-1] + 0.606661 - 0.9 * np.sin(2 * np.pi * phase[-1]) / (2 * np.pi))
    assert infer(make_rng(1).normal(np.mod(phase, 1), 0.001)).verdict != "chaotic"


@pytest.mark.slow
def test_chaotic_pulses_are_not_regular(record):
    assert infer(record("rossler", 0.2, 15_000, noise=0.01)[:, 2]).verdict != "regular"


@pytest.mark.slow
def test_noisy_limit_cycle_is_regular_despite_an_oversized_state():
    rng = make_rng(106, "above-hopf")
    assert (
        infer(apply_noise_model(SIGNALS["above-hopf"][0](10_000, rng), 1, rng)).verdict == "regular"
    )


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda x: x[:199], "too short"),
        (lambda x: np.minimum(x, 0.9), "clipped"),
        (lambda x: np.where(np.arange(len(x)) % 25, np.nan, x), "NaN"),
        (lambda x: x * np.linspace(0.1, 2, len(x)), "not stationary"),
    ],
)
def test_rejected_series_is_undetermined_with_its_cause(noisy_henon, corrupt, cause):
    result = infer(corrupt(noisy_henon))
    assert result.verdict == "undetermined"
    assert len(result.exponents) == 0
    assert cause in " ".join(result.reasons)


@pytest.mark.parametrize("data", [np.ones(1000), [], np.ones((9, 9, 9)), ["a", "b"], None])
def test_unusable_data_raise_input_error(data):
    with pytest.raises(InputError):
        infer(data)
