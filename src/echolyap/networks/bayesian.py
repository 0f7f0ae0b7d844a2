"""Bayesian optimization on the unit cube: a Gaussian process and expected improvement."""

from itertools import product

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from echolyap._runtime.arrays import Array

# The marginal likelihood selects among these. Noise variances are relative to the signal's.
LENGTH_SCALES, NOISE_VARIANCES = np.geomspace(0.1, 3, 8), np.geomspace(1e-5, 0.1, 5)
CANDIDATE_COUNT = 2000


def _compute_matern_correlation(points: Array, others: Array, length_scale: float) -> Array:
    """The Matérn 5/2 kernel."""
    distances = np.sqrt(5) * cdist(points, others) / length_scale
    return (1 + distances + distances**2 / 3) * np.exp(-distances)


def propose_point(points: Array, values: Array, rng: np.random.Generator) -> Array:
    """Return the point of the largest expected improvement on the minimum of `values`.

    `points` has shape (trials, dimension), and `values` shape (trials,).
    """
    candidates = rng.random((CANDIDATE_COUNT, points.shape[1]))
    if np.ptp(values) == 0:
        return candidates[0]
    values, fits = values - values.mean(), []
    for length_scale, noise_variance in product(LENGTH_SCALES, NOISE_VARIANCES):
        correlation = _compute_matern_correlation(points, points, length_scale)
        factor = np.linalg.cholesky(correlation + noise_variance * np.eye(len(points)))
        whitened = solve_triangular(factor, values, lower=True)
        # The negative log likelihood per trial, with the signal variance profiled out.
        loss = np.log(np.mean(whitened**2)) / 2 + np.log(factor.diagonal()).mean()
        fits.append((loss, length_scale, factor, whitened))
    _, length_scale, factor, whitened = min(fits, key=lambda fit: fit[0])
    correlation = _compute_matern_correlation(points, candidates, length_scale)
    projections = solve_triangular(factor, correlation, lower=True)
    std = np.sqrt(np.mean(whitened**2) * (1 - np.sum(projections**2, axis=0)))
    z_scores = (values.min() - whitened @ projections) / std
    density = np.exp(-(z_scores**2) / 2) / np.sqrt(2 * np.pi)
    return candidates[np.argmax(std * (z_scores * ndtr(z_scores) + density))]
