"""Artifacts, angles, channel selection and stationarity, through `preprocess_recording`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from echolyap import inspect
from echolyap._runtime.rng import make_rng
from echolyap.io.runs import pool_runs
from echolyap.signal.config import SignalConfig
from echolyap.signal.preprocessing import preprocess_recording

STEPS = np.arange(8000)


def preprocess_samples(samples, **options):
    return preprocess_recording(inspect(samples), **options)


def generate_bursts():
    is_active = make_rng(6).random(40) < np.repeat([0.15, 0.9, 0.5, 0.3], 10)
    return np.where(np.repeat(is_active, 200), 1, 0.02) * np.sin(0.5 * STEPS)


@pytest.mark.slow
def test_frequent_fill_value_is_masked(noisy_lorenz):
    samples = np.where(np.arange(len(noisy_lorenz)) % 20, noisy_lorenz, -9999)
    data = preprocess_samples(samples).recording.data
    assert np.isnan(data).mean() == pytest.approx(0.05, abs=0.001)


@pytest.mark.slow
def test_drift_and_initial_transient_are_removed(noisy_henon):
    ramp = np.linspace(0, 1, len(noisy_henon))
    detrended, scales, *_ = preprocess_samples(noisy_henon + 2 * ramp)
    assert (scales * detrended.data[:, 0] - noisy_henon).std() < 0.03
    settled = preprocess_samples(noisy_henon * (1 - np.exp(-ramp / 0.03))).recording
    assert 150 < len(noisy_henon) - len(settled.data) < 700


def test_constant_start_of_an_intermittent_signal_is_removed():
    recording = preprocess_samples(np.where(STEPS < 400, 0, generate_bursts())).recording
    assert 400 <= len(STEPS) - len(recording.data) <= 560


@pytest.mark.parametrize("period", [8, 40, 80, 79.9])
def test_noise_free_sinusoid_is_unchanged(period):
    samples = np.sin(2 * np.pi * STEPS / period)
    recording, scales, rejection_reason, _ = preprocess_samples(samples)
    assert rejection_reason is None
    assert np.array_equal(scales * recording.data[:, 0], samples)


@pytest.mark.parametrize(("full_turn", "offset"), [(360, 0), (2 * np.pi, -0.5)])
def test_wrapped_angle_is_replaced_by_its_cosine_and_sine(full_turn, offset):
    turns = make_rng(0).normal(0.0371 * STEPS, 0.002) % 1 + offset
    recording, scales, *_ = preprocess_samples(pd.DataFrame({"a": full_turn * turns}))
    assert recording.channel_names == ("cos(a)", "sin(a)")
    assert recording.data * scales @ [1, 1j] == pytest.approx(np.exp(2j * np.pi * turns))


def test_outlier_does_not_make_unit_variance_noise_an_angle():
    samples = make_rng(0).standard_normal(2000)  # its range is close to (-π, π)
    samples[1000] = 9999
    assert preprocess_samples(pd.DataFrame({"p": samples})).recording.channel_names == ("p",)


def test_angle_of_a_map_is_detected():
    angles = 2 * np.pi * make_rng(1).random(4000)
    assert preprocess_samples(pd.DataFrame({"a": angles})).recording.channel_names == (
        "cos(a)",
        "sin(a)",
    )


@pytest.mark.slow
def test_triggers_and_unrelated_noise_are_dropped_and_named(noisy_lorenz, record):
    rng, steps = make_rng(4), np.arange(len(noisy_lorenz))
    table = pd.DataFrame({"p": noisy_lorenz, "square": noisy_lorenz**2})
    table["white"] = rng.standard_normal(len(steps))
    table["red"] = lfilter([1], [1, -0.9], rng.standard_normal(len(steps)))
    table["trigger"] = rng.normal(5.0 * (steps % 700 < 20), 0.02)
    table["map"] = record("henon", 1, len(steps))[:, 0]
    recording = preprocess_samples(table).recording
    assert recording.channel_names == ("p", "square", "map")
    assert all(repr(name) in " ".join(recording.notes) for name in ("white", "red", "trigger"))


def test_intermittent_signal_is_stationary():
    assert preprocess_samples(generate_bursts()).rejection_reason is None


def test_change_of_frequency_is_located():
    samples = make_rng(0).normal(np.sin(np.where(STEPS < 4000, 0.2, 0.5) * STEPS), 0.01)
    assert (
        "mean frequency increases around t = 4000" in preprocess_samples(samples).rejection_reason
    )


def test_runs_of_different_amplitude_are_rejected():
    rng = make_rng(0)
    runs = [inspect(rng.normal(0, std, 2000)) for std in (1, 3, 1)]
    assert "runs differ in amplitude" in preprocess_recording(pool_runs(runs)).rejection_reason


def test_config_sets_the_thresholds():
    samples, config = make_rng(0).standard_normal(2000), SignalConfig()
    samples[1000] = 40
    strict = replace(config, artifacts=replace(config.artifacts, outlier_distance=3))
    assert preprocess_samples(samples).recording.notes == ()
    assert np.isnan(preprocess_samples(samples, config=strict).recording.data[1000, 0])
