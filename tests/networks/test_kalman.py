"""The filter and the smoother, against the exact Gaussian posterior and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echolyap._runtime.rng import make_rng
from echolyap._runtime.simd import FLOAT32_LANES
from echolyap.networks.config import TrainingConfig
from echolyap.networks.kalman import (
    DisturbanceMoments,
    FilterTrace,
    GaussianState,
    StateSpaceModel,
    compute_score,
    run_disturbance_smoother,
    run_kalman_filter,
)
from echolyap.networks.noise import update_noise_covariances
from echolyap.networks.smoother import gather_segments, smooth_series

pytestmark = pytest.mark.slow  # compiles the filter

STATE_SIZE, NEURON_COUNT, CHANNEL_COUNT = 3, 5, 2
MEASUREMENT_VARIANCES = np.array([0.3, 0.5])


def make_random_model(rng, nonlinearity, process_variance):
    transition = 0.8 * np.linalg.qr(rng.standard_normal((STATE_SIZE, STATE_SIZE))).Q
    neuron_weights = nonlinearity * rng.standard_normal((1 + NEURON_COUNT, STATE_SIZE))
    return StateSpaceModel(
        hidden_weights=rng.standard_normal((STATE_SIZE + 1, NEURON_COUNT)),
        output_weights=np.vstack([transition, neuron_weights]),
        observation_matrix=rng.standard_normal((CHANNEL_COUNT, STATE_SIZE)),
        process_covariance=process_variance * np.eye(STATE_SIZE),
        measurement_variances=MEASUREMENT_VARIANCES,
    ).to_float32()


@given(seed=st.integers(0, 10**6))
def test_linear_model_with_missing_samples_gives_the_exact_posterior_mean(seed):
    rng, length, process_variance = make_rng(seed), 60, 0.2
    model = make_random_model(rng, 0, process_variance)
    shape = length, CHANNEL_COUNT
    samples = np.where(rng.random(shape) < 0.3, np.nan, rng.uniform(-1, 1, shape))
    transition = np.kron(np.eye(length, k=-1), model.output_weights[:STATE_SIZE].T)
    difference = np.eye(length * STATE_SIZE) - transition
    observed = np.isfinite(samples).ravel()
    design = np.kron(np.eye(length), model.observation_matrix)[observed]
    weights = np.tile(1 / MEASUREMENT_VARIANCES, length)[observed]
    precision = difference.T @ difference / process_variance + design.T * weights @ design
    expected = np.linalg.solve(precision, design.T @ (weights * samples.ravel()[observed]))
    # The two priors differ, and their influence decays.
    states = smooth_series(model, samples).states[35:]
    assert states == pytest.approx(expected.reshape(length, STATE_SIZE)[35:], abs=2e-3)


@given(seed=st.integers(0, 10**6))
def test_score_matches_finite_differences(seed):
    """With zero state covariance the gains are zero, so holding them fixed is exact."""
    rng, step_count = make_rng(seed), 5
    model = make_random_model(rng, 0.2, 0)
    model.measurement_variances[:] = 50
    indices = 1 + np.arange(step_count * FLOAT32_LANES).reshape(step_count, FLOAT32_LANES)
    samples = rng.standard_normal((200, CHANNEL_COUNT))
    segments = gather_segments(samples, np.zeros(len(samples), bool), indices)
    trace = FilterTrace.allocate(step_count, model)

    def compute_log_likelihood(**changes):
        state = GaussianState.make_prior(STATE_SIZE)
        state.covariance[:] = 0
        run_kalman_filter(model._replace(**changes), state, segments, trace, 1.0)
        return -np.sum(trace.innovations.astype(float) ** 2 * trace.precisions) / 2

    compute_log_likelihood()
    step_weights = np.ones(indices.shape, np.float32)
    run_disturbance_smoother(model, trace, step_weights, DisturbanceMoments.allocate(model), False)
    hidden_score, output_score = map(np.empty_like, (model.hidden_weights, model.output_weights))
    compute_score(trace, hidden_score, output_score)
    for name, score in ("hidden_weights", hidden_score), ("output_weights", output_score):
        weights = getattr(model, name)
        perturbation = np.float32(1e-3) * rng.standard_normal(weights.shape, np.float32)
        upper = compute_log_likelihood(**{name: weights + perturbation})
        lower = compute_log_likelihood(**{name: weights - perturbation})
        expected = np.sum(score * perturbation)
        assert (upper - lower) / 2 == pytest.approx(expected, rel=0.02, abs=2e-5)


def test_noise_updates_converge_to_the_true_covariances():
    rng, length = make_rng(0), 20_000
    process_covariance = np.array([[0.2, 0.05, 0], [0.05, 0.1, 0], [0, 0, 0.3]])
    measurement_variances = np.array([0.1, 0.2, 0.4])
    model = make_random_model(rng, 0, 0.5)
    model = model._replace(observation_matrix=np.eye(3), measurement_variances=np.ones(3))
    model = model.to_float32()
    states = rng.multivariate_normal(np.zeros(3), process_covariance, length)
    for t in range(1, length):
        states[t] += states[t - 1] @ model.output_weights[:STATE_SIZE]
    samples = rng.normal(states, np.sqrt(measurement_variances))
    for _ in range(30):
        moments = DisturbanceMoments.allocate(model)
        smooth_series(model, samples, moments=moments)
        update_noise_covariances(model, moments, TrainingConfig(process_noise_shrinkage=1))
    assert model.measurement_variances == pytest.approx(measurement_variances, rel=0.1)
    assert model.process_covariance == pytest.approx(process_covariance, abs=0.02)
