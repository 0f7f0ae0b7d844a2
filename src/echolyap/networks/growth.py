"""Greedy selection of neurons from a random pool, by orthogonal least squares."""

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.networks.layer import CHUNK_SIZE, Layer

RIDGE = 1e-7
MIN_SAMPLING_WEIGHT = 1e-30
MIN_GAIN, MAX_GAIN = 0.5, 50.0  # the norm of a candidate's weights is log-uniform between these
# Fractions of the pool that are aligned with one channel, and that recombine two selected neurons.
AXIS_ALIGNED_FRACTION, RECOMBINED_FRACTION = 0.2, 0.75
LOG_MUTATION_RANGE, CROSSOVER_RANGE = (-7, -1), (-0.5, 1)


def _draw_candidates(layer: Layer, centers: Array, rng: np.random.Generator) -> Array:
    """Hidden weights of one neuron for each row of `centers`, at which its preactivation is 0."""
    pool_size, state_size = len(centers), len(layer.input_whitening)
    directions = rng.standard_normal((state_size, pool_size)) / np.sqrt(state_size)
    channels = rng.integers(state_size, size=int(AXIS_ALIGNED_FRACTION * pool_size))
    directions[:, : len(channels)] = np.linalg.inv(layer.input_whitening)[:, channels]
    if len(layer.error_reductions):
        child_count, weights = int(RECOMBINED_FRACTION * pool_size), np.sqrt(layer.error_reductions)
        selected = layer.hidden_weights[:-1] / np.linalg.norm(layer.hidden_weights[:-1], axis=0)
        parents = rng.choice(len(weights), (2, child_count), p=weights / weights.sum())
        first, second = selected[:, parents[0]], selected[:, parents[1]]
        directions[:, -child_count:] *= np.exp(rng.uniform(*LOG_MUTATION_RANGE, child_count))
        crossover = rng.uniform(*CROSSOVER_RANGE, child_count)
        directions[:, -child_count:] += first + (second - first) * crossover
    gains = MIN_GAIN * (MAX_GAIN / MIN_GAIN) ** rng.random(pool_size)
    directions *= gains / np.linalg.norm(directions, axis=0)
    bias = -np.sum(centers[:, :-1] * directions.T, axis=1)
    return np.vstack([directions, bias], dtype=np.float32)


def _select_pivots(gram: Array, correlations: Array, pivot_count: int) -> tuple[Array, Array]:
    """Pivoted Cholesky that maximizes each pivot's error reduction. Returns both."""
    factor, diagonal = np.zeros((pivot_count, len(gram))), np.diag(gram)
    pivots, pivot_reductions = np.zeros(pivot_count, int), np.zeros(pivot_count)
    for j in range(pivot_count):
        reductions = np.sum(correlations**2, axis=1) / diagonal
        reductions[pivots[:j]] = -1
        pivot = pivots[j] = np.argmax(reductions)
        pivot_reductions[j], norm = reductions[pivot], np.sqrt(diagonal[pivot])
        factor[j] = (gram[pivot] - factor[:j, pivot] @ factor[:j]) / norm
        correlations = correlations - np.outer(factor[j], correlations[pivot] / norm)
        diagonal = np.maximum(diagonal - factor[j] ** 2, RIDGE)
    return pivots, pivot_reductions + MIN_SAMPLING_WEIGHT


def add_neurons(
    layer: Layer, rows: Array, neuron_count: int, pool_size: int, rng: np.random.Generator
) -> None:
    """Add neurons centered where the error on `rows` is large, and refit the output."""
    residuals = layer.compute_residuals(rows)
    errors = residuals @ layer.target_coloring
    weights = np.sum(errors**2, axis=1) + MIN_SAMPLING_WEIGHT
    centers = layer.inputs[
        rng.choice(rows, max(neuron_count, pool_size), p=weights / weights.sum())
    ]
    existing_weights, pool = layer.hidden_weights, _draw_candidates(layer, centers, rng)
    layer.hidden_weights = np.hstack([existing_weights, pool])
    old_count = len(layer.output_weights)
    feature_count = old_count + pool.shape[1]
    gram, correlations = RIDGE * np.eye(feature_count), np.zeros((feature_count, errors.shape[1]))
    for start in range(0, len(rows), CHUNK_SIZE):
        chunk = slice(start, start + CHUNK_SIZE)
        features = layer.compute_features(rows[chunk]).astype(float)
        gram += features.T @ features / len(rows)
        correlations += features.T @ residuals[chunk] / len(rows)

    # Orthogonalize the candidates against the existing features.
    old, new = slice(old_count), slice(old_count, None)
    projection = np.linalg.solve(gram[old, old], gram[old, new]).T
    schur_complement = gram[new, new] - projection @ gram[old, new]
    np.fill_diagonal(schur_complement, np.maximum(np.diag(schur_complement), RIDGE))
    partial_correlations = correlations[new] - projection @ correlations[old]
    pivots, reductions = _select_pivots(
        schur_complement, partial_correlations @ layer.compute_loss_whitening(errors), neuron_count
    )

    selected = np.concatenate([np.arange(old_count), old_count + pivots])
    output_weights = np.linalg.solve(gram[np.ix_(selected, selected)], correlations[selected])
    output_weights[old] += layer.output_weights
    layer.hidden_weights = np.hstack([existing_weights, pool[:, pivots]])
    layer.output_weights = output_weights.astype(np.float32)
    layer.error_reductions = np.concatenate([layer.error_reductions, reductions])
