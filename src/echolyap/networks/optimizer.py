"""The training loop, with the SOAP optimizer (Vyas et al. 2024).

SOAP is Adam in the eigenbases of the gradient's row and column covariances. The neurons are so
strongly correlated that plain Adam converges slowly.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap.networks.config import TrainingConfig

# Adam's constants, typed so that the kernels stay in single precision.
BETA1, BETA2 = np.float32(0.95), np.float32(0.99)
EPSILON, ONE = np.float32(1e-12), np.float32(1)
COVARIANCE_DECAY = 0.6  # per update of the eigenbases
EARLY_PRECONDITIONER_UPDATES = 1, 5, 10, 20, 50  # batch counts
GRADIENT_NORM_SMOOTHING = 0.1  # weight of the newest norm in the running mean
MAX_GRADIENT_NORM = 1e15


class Parameter(NamedTuple):
    """A float32 weight matrix of shape (a, b), and the optimizer's state for it."""

    weights: Array  # (a, b), updated in place
    first_moment: Array  # (a, b), in the eigenbases
    second_moment: Array  # (a, b), in the eigenbases
    row_covariance: Array  # (a, a)
    column_covariance: Array  # (b, b)
    row_basis: Array  # (a, a)
    column_basis: Array  # (b, b)
    is_preconditioned: bool  # SOAP if true, Adam if false

    @classmethod
    def from_weights(cls, weights: Array, is_preconditioned: bool = True) -> Parameter:
        row_basis, column_basis = (np.eye(size, dtype=np.float32) for size in weights.shape)
        return cls(
            weights=weights,
            first_moment=np.zeros_like(weights),
            second_moment=np.zeros_like(weights),
            row_covariance=np.zeros_like(row_basis),
            column_covariance=np.zeros_like(column_basis),
            row_basis=row_basis,
            column_basis=column_basis,
            is_preconditioned=is_preconditioned,
        )


@compile_inline
def add_scaled(total: Array, factor: float, increment: Array) -> None:
    """total += factor * increment for matrices. The array expression compiles slowly."""
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[i, j] += np.float32(factor) * increment[i, j]


@compile_kernel
def _apply_gradient(
    parameter: Parameter, gradient: Array, learning_rate: float, accumulate_covariances: bool
) -> None:
    """Take one step. `gradient` has the shape of the weights, and may be overwritten."""
    mean, square, direction = parameter.first_moment, parameter.second_moment, gradient
    if parameter.is_preconditioned:
        if accumulate_covariances:
            add_scaled(parameter.row_covariance, 1.0, gradient @ gradient.T)
            add_scaled(parameter.column_covariance, 1.0, gradient.T @ gradient)
        direction = parameter.row_basis.T @ gradient @ parameter.column_basis
    for i in range(mean.shape[0]):
        for j in range(mean.shape[1]):
            mean[i, j] += (ONE - BETA1) * (direction[i, j] - mean[i, j])
            square[i, j] += (ONE - BETA2) * (direction[i, j] * direction[i, j] - square[i, j])
            direction[i, j] = mean[i, j] / (np.sqrt(square[i, j]) + EPSILON)
    if parameter.is_preconditioned:
        direction = parameter.row_basis @ direction @ parameter.column_basis.T
    add_scaled(parameter.weights, -learning_rate, direction)


def _update_preconditioner(parameter: Parameter) -> None:
    """Rotate Adam's moments into the current eigenbases, and discount past gradients."""
    row_basis = np.linalg.eigh(parameter.row_covariance).eigenvectors
    column_basis = np.linalg.eigh(parameter.column_covariance).eigenvectors
    left, right = row_basis.T @ parameter.row_basis, parameter.column_basis.T @ column_basis
    parameter.first_moment[:] = left @ parameter.first_moment @ right
    parameter.second_moment[:] = left**2 @ parameter.second_moment @ right**2
    parameter.row_basis[:], parameter.column_basis[:] = row_basis, column_basis
    parameter.row_covariance[:] *= COVARIANCE_DECAY
    parameter.column_covariance[:] *= COVARIANCE_DECAY


def is_preconditioner_due(batch_count: int, config: TrainingConfig) -> bool:
    """Whether the eigenbases are updated after `batch_count` batches."""
    is_periodic = batch_count % config.preconditioner_interval == 0
    return is_periodic or batch_count in EARLY_PRECONDITIONER_UPDATES


def _compute_learning_rates(batch_count: int, config: TrainingConfig) -> Array:
    """A linear warmup and a linear decay, times Adam's bias correction."""
    step = np.arange(1, batch_count + 1)
    schedule = np.minimum(step / config.warmup_batch_count, 1 - step / (batch_count + 1))
    return config.learning_rate * schedule * (np.sqrt(1 - BETA2**step) / (1 - BETA1**step))


def maximize_likelihood(
    parameters: Sequence[Parameter],
    scores: Iterator[Sequence[Array]],
    batch_count: int,
    config: TrainingConfig,
    weight_decay: float = 0.0,
) -> None:
    """Train `parameters` in place by stochastic gradient ascent.

    `scores` yields each batch's gradient of the log likelihood by each parameter's current weights.
    The gradient norm of the first parameter sets the clipping factor of all. `weight_decay` is one
    batch's fraction of the precision of a Gaussian prior on the weights.
    """
    mean_norm = 0.0
    for batch, learning_rate in enumerate(_compute_learning_rates(batch_count, config)):
        batch_scores = next(scores)
        norm = float(np.vdot(batch_scores[0], batch_scores[0])) ** 0.5
        if not 0 < norm < MAX_GRADIENT_NORM:  # a diverged filter can overflow
            continue
        mean_norm = mean_norm or norm
        clipped_norm = min(norm, config.gradient_clip_factor * mean_norm)
        mean_norm *= 1 - GRADIENT_NORM_SMOOTHING
        mean_norm += GRADIENT_NORM_SMOOTHING * clipped_norm
        is_due = batch + 1 < batch_count and is_preconditioner_due(batch + 1, config)
        for parameter, score in zip(parameters, batch_scores, strict=True):
            gradient = weight_decay * parameter.weights - clipped_norm / norm * score
            _apply_gradient(parameter, gradient, learning_rate, batch % config.moment_interval == 0)
            if is_due and parameter.is_preconditioned:
                _update_preconditioner(parameter)
