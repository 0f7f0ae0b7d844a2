"""Verdicts on recordings with tones, mains hum or a changing regime."""

import re

import numpy as np
import pytest
from helpers import LORENZ_EXPONENTS

from echolyap import infer
from echolyap._runtime.rng import make_rng

pytestmark = pytest.mark.slow


def parse_reported_time(result, prefix):
    return float(re.search(rf"{prefix} t = (\d+)", " ".join(result.reasons))[1])


def test_periodic_channel_does_not_extend_the_prediction_horizon(noisy_lorenz):
    tone = make_rng(1).normal(np.sin(0.21 * np.arange(len(noisy_lorenz))), 0.01)
    baseline, with_tone = infer(noisy_lorenz), infer(np.c_[noisy_lorenz, tone])
    assert np.median(with_tone.statistics.horizons) < 1.3 * np.median(baseline.statistics.horizons)
    assert "--inputs" in " ".join(with_tone.reasons)


def test_mains_hum_is_reported_and_removed_by_the_notch(noisy_lorenz):
    times = np.arange(len(noisy_lorenz)) / 400
    phase = 2 * np.pi * 60.03 * times + 0.3 * np.sin(0.4 * times)
    signal = noisy_lorenz + 3 * np.sin(phase) + np.sin(2 * phase)
    assert "--notch 60" in " ".join(infer(signal[:600], 1 / 400).reasons)
    result = infer(signal, 1 / 400, notch=60)
    low, high = result.intervals[0]
    assert low < LORENZ_EXPONENTS[0] * 0.05 * 400 < high
    assert result.kaplan_yorke == pytest.approx(2.06, abs=0.1)


def test_weak_tone_in_noise_is_stochastic_and_listed():
    result = infer(make_rng(7).normal(np.sin(1.3 * np.arange(8000)), 0.7), 1e-3)
    assert result.verdict == "stochastic"
    assert result.tones[0] == pytest.approx((1300 / 2 / np.pi, 0.5), rel=0.06)


def test_change_of_regime_is_undetermined_and_located(record):
    chaos = record("rossler", 0.4, 4000, noise=0.01)[:, 0]
    signal = np.r_[chaos, make_rng(0).normal(7 * np.sin(0.43 * np.arange(6000)), 0.05)]
    result = infer(signal, 0.1)
    assert result.verdict == "undetermined"
    assert parse_reported_time(result, "around") == pytest.approx(400, abs=30)
    assert infer(signal, 0.1, start=450).verdict == "regular"


@pytest.mark.parametrize("noise_std", [0, 0.002])
def test_decay_to_rest_is_undetermined_and_located(noise_std):
    steps = np.arange(10_000)
    signal = np.maximum(1 - steps / 2000, 0) * np.sin(0.1 * steps)
    result = infer(make_rng(0).normal(signal, noise_std))
    assert result.verdict == "undetermined"
    assert parse_reported_time(result, "rest by") == pytest.approx(2000, abs=300)


@pytest.mark.parametrize(("initial", "final"), [(0.01, 3), (0.3, 1.5), (1, 2), (2, 3.5)])
def test_growing_oscillation_is_not_stochastic(initial, final):
    signal = np.geomspace(initial, final, 4000) * np.sin(0.7 * np.arange(4000))
    assert infer(make_rng(5).normal(signal, 0.6)).verdict != "stochastic"
