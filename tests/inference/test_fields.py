"""`infer` on high-dimensional states, against known spectra."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from field_systems import (
    couple_neighbors,
    iterate_map,
    simulate_kuramoto_sivashinsky,
    simulate_lorenz96,
)
from scipy.signal import lfilter

from echolyap import infer, make_rng
from echolyap.inference import FieldStatistics, classify_field

pytestmark = pytest.mark.slow

# From QR iteration on the equations.
LORENZ96_EXPONENTS = [1.178, 0.704, 0.09, 0.0, -0.439, -0.878, -1.319, -1.93, -2.81, -4.598]
KS22_LAMBDA1, KS22_DIMENSION = 0.048, 4.25


def add_noise(field, level):
    return field + level * field.std() * make_rng(0, "noise").standard_normal(field.shape)


def compute_coverage(result, expected):
    low, high = result.intervals.T
    return np.mean((low <= expected[: len(low)]) & (expected[: len(low)] <= high))


@pytest.fixture(scope="module")
def kuramoto_sivashinsky():
    return simulate_kuramoto_sivashinsky(22, 64, 8000)


@pytest.fixture(scope="module")
def noisy_result(kuramoto_sivashinsky):
    return infer(add_noise(kuramoto_sivashinsky, 0.1), 0.5)


def test_noisy_field_has_one_positive_exponent_and_the_right_dimension(noisy_result):
    assert noisy_result.verdict == "chaotic"
    assert noisy_result.exponents[0] == pytest.approx(KS22_LAMBDA1, rel=0.1)
    assert noisy_result.kaplan_yorke == pytest.approx(KS22_DIMENSION, rel=0.05)
    assert np.sum(noisy_result.intervals[:, 0] > 0) == 1
    assert np.median(noisy_result.noise["sensor"]) == pytest.approx(0.1, rel=0.05)


def test_network_forecasts_the_field(noisy_result, kuramoto_sivashinsky):
    history, future = kuramoto_sivashinsky[7500:7700], kuramoto_sivashinsky[7700:7710]
    forecast = noisy_result.networks[0].forecast(10, add_noise(history, 0.1))
    assert np.std(forecast - future) < 0.05 * future.std()


def test_statistics_alone_determine_the_result(noisy_result):
    statistics = FieldStatistics(**json.loads(json.dumps(asdict(noisy_result.statistics))))
    decision = classify_field(statistics, noisy_result.options.config.fields)
    np.testing.assert_array_equal(decision.estimate.exponents / 0.5, noisy_result.exponents)


def test_pod_coefficients_give_no_false_positive_exponent(kuramoto_sivashinsky):
    modes = np.linalg.eigh(np.cov(kuramoto_sivashinsky.T)).eigenvectors[:, -12:]
    result = infer(kuramoto_sivashinsky @ modes, 0.5)
    assert result.intervals[0, 0] < KS22_LAMBDA1 < result.intervals[0, 1]
    assert np.sum(result.intervals[:, 0] > 0) == 1
    assert result.kaplan_yorke == pytest.approx(KS22_DIMENSION, rel=0.05)


def test_nonlinear_sensor_and_gaps_leave_the_whole_spectrum():
    field = add_noise(np.exp(simulate_lorenz96(10, 8000) / 8), 0.01)
    field[make_rng(0, "gaps").integers(len(field), size=40)] = np.nan
    result = infer(field, 0.05)
    assert result.exponents == pytest.approx(LORENZ96_EXPONENTS, abs=0.1, rel=0.05)
    assert compute_coverage(result, LORENZ96_EXPONENTS) >= 0.9


def test_steady_forcing_that_differs_between_sites_is_learned():
    forcing = make_rng(0, "forcing").uniform(4, 12, 16)
    result = infer(simulate_lorenz96(16, 6000, forcing=forcing), 0.05)
    # The divergence of the equations is -1 per variable, whatever the forcing.
    assert result.exponents.sum() == pytest.approx(-16, rel=0.01)
    assert result.statistics.model_error < 0.03


def test_plane_lattice_has_the_exponents_of_its_jacobian():
    def advance_state(x):
        return couple_neighbors(np.sin(np.pi * x), 0.05)

    field = iterate_map(advance_state, make_rng(0, "lattice").random((6, 6)), 4000)
    basis, log_growths = np.eye(36), []
    for state in field:
        images = couple_neighbors(np.pi * np.cos(np.pi * state) * basis.T.reshape(36, 6, 6), 0.05)
        basis, triangle = np.linalg.qr(images.reshape(36, 36).T)
        log_growths.append(np.log(np.abs(triangle.diagonal())))
    expected = np.sort(np.mean(log_growths[100:], axis=0))[::-1]
    result = infer(field)
    assert result.exponents == pytest.approx(expected, abs=0.02)
    assert compute_coverage(result, expected) >= 0.9


def test_traveling_pulse_is_regular():
    phases = np.arange(128) / 128 - 0.01234 * np.arange(3000)[:, None]
    result = infer(add_noise(np.exp(40 * np.cos(2 * np.pi * phases) - 40), 0.05))
    assert result.verdict == "regular"
    assert result.upper_bound < 0.02


@pytest.mark.parametrize(("memory", "sensor"), [(0, np.tanh), (0.6, np.real), (0.97, np.tanh)])
def test_stable_field_driven_by_noise_is_stochastic(memory, sensor):
    field = lfilter([1], [1, -memory], make_rng(0, "forcing").standard_normal((4000, 40)), axis=0)
    field += memory * np.roll(field, 1, axis=1)
    assert infer(sensor(field / field.std())).verdict == "stochastic"


@pytest.mark.parametrize(
    ("dt", "stride"), [(1.0, 1), (0.05, 2)], ids=["undersampled", "partly observed"]
)
def test_chaos_that_cannot_be_modeled_is_undetermined(dt, stride):
    result = infer(simulate_lorenz96(40, 2000, dt)[:, ::stride], dt)
    assert result.verdict == "undetermined"
    assert not len(result.exponents)


def test_fragmented_field_is_undetermined():
    field = simulate_lorenz96(120, 1000)
    field[::3] = np.nan
    result = infer(field, 0.05)
    assert result.verdict == "undetermined"
    assert "Gaps fragment the recording" in result.reasons[0]
