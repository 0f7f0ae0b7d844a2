"""Maximum-likelihood estimation of the process and measurement noise covariances."""

from collections.abc import Callable

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.networks.config import TrainingConfig
from echolyap.networks.kalman import DisturbanceMoments, StateSpaceModel

MIN_EIGENVALUE = 1e-30
MOMENT_REGULARIZATION = 1e-3  # relative to the trace
MAX_PROCESS_VARIANCE = 1  # that of the state itself


def _map_eigenvalues(matrix: Array, function: Callable[[Array], Array]) -> Array:
    """Apply `function` to a symmetric positive definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(np.maximum(values, MIN_EIGENVALUE)) @ vectors.T


def _solve_riccati(expected: Array, observed: Array) -> Array:
    """The positive definite G with G expected G = observed."""
    root = _map_eigenvalues(expected, np.sqrt)
    inverse_root = _map_eigenvalues(expected, lambda values: values**-0.5)
    return inverse_root @ _map_eigenvalues(root @ observed @ root, np.sqrt) @ inverse_root


def update_noise_covariances(
    model: StateSpaceModel, moments: DisturbanceMoments, config: TrainingConfig
) -> None:
    """Scale each noise variance of `model` by the ratio of observed to expected disturbances.

    For the matrix Q this is twice the step of Zhou et al. (2019). Expectation maximization would
    need hundreds of passes. Moments that overflowed leave `model` unchanged.
    """
    if not (np.isfinite(moments.process).all() and np.all(moments.measurement > 0)):
        return
    Q, R = model.process_covariance, model.measurement_variances
    limits = 1 / config.max_noise_update_factor, config.max_noise_update_factor
    ratio = np.clip(moments.measurement[0] / moments.measurement[1], *limits)
    R[:] = np.maximum(R * ratio, config.min_measurement_variance)

    root = _map_eigenvalues(Q.astype(float), np.sqrt)
    observed, expected = (
        moment + MOMENT_REGULARIZATION * np.trace(moment) * np.eye(len(Q))
        for moment in root @ moments.process @ root
    )
    half_step = _solve_riccati(config.process_noise_shrinkage * expected, observed)
    step = _map_eigenvalues(half_step, lambda values: np.clip(values**2, *limits))
    min_variance = config.min_process_noise_ratio * R.min()
    Q[:] = _map_eigenvalues(
        root @ step @ root, lambda values: np.clip(values, min_variance, MAX_PROCESS_VARIANCE)
    )
