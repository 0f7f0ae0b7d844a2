"""Adapt a field network's filter, and the estimates of the noise, while the network trains."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.networks.fields.config import FieldNetworkConfig
from echolyap.networks.fields.model import FieldModel, Track

MIN_ERROR_VARIANCE = 1e-12
MIN_PROBE_COUNT, PROBE_DIVISOR = 8, 4  # a fraction of the filtered states probes the Jacobian
PROBE_FRACTION = 0.1  # of an innovation: the step of a finite difference


class FilteredPairs(NamedTuple):
    """The training data from one run of the filter."""

    model: FieldModel  # with the updated gain and noise levels
    inputs: Array  # (n, r): filtered states
    targets: Array  # (n, r): their filtered successors
    error_covariance: Array  # (r, r): of the targets minus the predictions


def _shrink_covariance(covariance: Array, sample_count: float) -> Array:
    """Shrink the correlations by the share of them that sampling error explains."""
    variances = covariance.diagonal() + MIN_ERROR_VARIANCE
    size = len(variances)
    power = np.sum(covariance**2 / np.outer(variances, variances)) - size
    weight = 1 - 1 / max(1, power * sample_count / size**2)
    return weight * covariance + (1 - weight) * np.diag(variances)


class _Moments(NamedTuple):
    """Means over filtered states, or their running averages."""

    innovations: Array  # covariance, (r, r)
    errors: Array  # covariance of the targets minus the predictions, (r, r)
    noise_response: Any  # R tr(JᵀJK), for the noise variance R and the Jacobian J
    unit_response: Any  # tr(JᵀJK), for the gain K


def _compute_moments(
    model: FieldModel,
    track: Track,
    samples: Array,
    input_noise_std: float,
    rng: np.random.Generator,
) -> _Moments:
    """Reduce a run of the filter. All arrays have the shape (L, B, r).

    The sample y, the state x and the innovation ν obey E[(J(y - x) - ν(t + 1)) · JKν(t)] =
    R tr(JᵀJK), whatever the gain K and the process noise.
    """
    is_valid = track.innovations.any(axis=-1)
    steps, lanes = np.nonzero(is_valid[1:-1] & is_valid[2:])
    selected = rng.permutation(len(steps))[: max(MIN_PROBE_COUNT, len(steps) // PROBE_DIVISOR)]
    previous, rows, following = ((steps[selected] + lag, lanes[selected]) for lag in range(3))
    predictions = samples - track.innovations
    corrections = track.states - predictions
    size = track.innovations.std()
    probes = size * rng.standard_normal((len(selected), len(model.gain)), np.float32)
    _, probe_corrections = model.step_filter(track.states[previous], predictions[rows] + probes)

    def apply_jacobian(vectors: Array) -> Array:
        perturbed = model.predict_states(track.states[rows] + PROBE_FRACTION * vectors)
        return (perturbed - predictions[following]).astype(float) / PROBE_FRACTION

    residuals = apply_jacobian(samples[rows] - track.states[rows]) - track.innovations[following]
    responses = apply_jacobian(probes) / size
    innovations, targets = track.innovations[is_valid], corrections[is_valid]
    return _Moments(
        innovations=_compute_mean_square(innovations),
        errors=_compute_mean_square(targets) + input_noise_std**2 * _compute_mean_square(responses),
        noise_response=np.vdot(residuals, apply_jacobian(corrections[rows])) / len(selected),
        unit_response=np.vdot(responses, apply_jacobian(probe_corrections) / size) / len(selected),
    )


def _compute_mean_square(vectors: Array) -> Array:
    return (vectors.T @ vectors).astype(float) / len(vectors)


def _compute_gain(covariance: Array, noise_variance: float, min_gain: float) -> Array:
    """The Kalman gain for innovations of this `covariance`."""
    variances, directions = np.linalg.eigh(covariance)
    gains = np.maximum(1 - noise_variance / np.maximum(variances, MIN_ERROR_VARIANCE), min_gain)
    return ((directions * gains) @ directions.T).astype(np.float32)


def _update_filter(
    model: FieldModel, moments: _Moments, sample_count: float, min_gain: float
) -> FieldModel:
    noise_variance = max(0.0, moments.noise_response / (moments.unit_response + MIN_ERROR_VARIANCE))
    covariance, size = _shrink_covariance(moments.innovations, sample_count), len(model.gain)
    # An innovation holds the noise of the sample, the error of the state, and the model error.
    error_total = np.trace(covariance) - noise_variance * (size + moments.unit_response)
    return replace(
        model,
        gain=_compute_gain(covariance, noise_variance, min_gain),
        noise_variance=float(noise_variance),
        process_variance=float(max(0.0, error_total) / size),
    )


def iterate_filtered_pairs(
    model: FieldModel,
    samples: Array,
    restart_mask: Array,
    run_shape: tuple[int, int],
    input_noise_std: float,
    rng: np.random.Generator,
    config: FieldNetworkConfig,
) -> Iterator[FilteredPairs]:
    """Filter with the current weights of `model`, in runs of `run_shape` (steps, lanes).

    The lanes cycle through the `samples`, so that the filter never has to warm up again.
    """
    (run_length, lane_count), decay = run_shape, config.moment_decay
    restart_mask = np.concatenate([[True], restart_mask[1:]])
    sample_count = run_length * lane_count * (1 + decay) / (1 - decay)
    last_rows = np.linspace(0, len(samples), lane_count, endpoint=False, dtype=int)
    last_rows = (last_rows + rng.integers(len(samples))) % len(samples)
    states, moments = samples[last_rows], None
    while True:
        rows = (last_rows + 1 + np.arange(run_length)[:, None]) % len(samples)
        track = model.run_filter(samples, restart_mask, rows, states)
        states, last_rows = track.states[-1], rows[-1]
        latest = _compute_moments(model, track, samples[rows], input_noise_std, rng)
        pairs = zip(moments or latest, latest, strict=True)
        moments = _Moments._make(decay * old + (1 - decay) * new for old, new in pairs)
        model = _update_filter(model, moments, sample_count, config.min_filter_gain)
        has_successor = ~restart_mask[rows[1:]]
        inputs, targets = track.states[:-1][has_successor], track.states[1:][has_successor]
        yield FilteredPairs(
            model, inputs, targets, _shrink_covariance(moments.errors, sample_count)
        )
