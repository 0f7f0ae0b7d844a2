"""A layer of tanh neurons beside a linear path, in the whitened coordinates of its training.

Shapes use T samples, m state variables and n neurons.
"""

import numpy as np

from echolyap._runtime.arrays import Array

CHUNK_SIZE = 2048  # rows whose features are in memory at once
MIN_INPUT_VARIANCE = 0.01  # input directions of less variance are not amplified
# Variance floors of the residuals' whitening, relative to their mean variance.
TARGET_VARIANCE_FLOOR, LOSS_VARIANCE_FLOOR = 1e-3, 0.1
MIN_RESIDUAL_VARIANCE = 1e-24
LINEAR_RIDGE = 1e-12


def compute_whitening(covariance: Array, variance_floor: float) -> Array:
    variances, directions = np.linalg.eigh(np.atleast_2d(covariance))
    return directions / np.sqrt(np.maximum(variances, 0) + variance_floor)


def _compute_residual_whitening(residuals: Array, relative_floor: float) -> Array:
    covariance = (residuals.T @ residuals).astype(float) / len(residuals)
    floor = relative_floor * np.trace(covariance) / len(covariance) + MIN_RESIDUAL_VARIANCE
    return compute_whitening(covariance, floor)


class Layer:
    """The regression of each of `states`, (T + 1, m), on its predecessor.

    The inputs are the whitened states and a 1. The targets are the whitened residuals of a linear
    fit. Both are of order 1, so single precision suffices, which is twice as fast.
    """

    def __init__(self, states: Array) -> None:
        self.input_whitening = compute_whitening(np.cov(states[:-1].T), MIN_INPUT_VARIANCE)
        whitened = states[:-1] @ self.input_whitening
        self.inputs = np.hstack([whitened, np.ones((len(whitened), 1))], dtype=np.float32)
        inputs = self.inputs.astype(float)
        ridge = LINEAR_RIDGE * len(inputs) * np.eye(inputs.shape[1])
        self.linear_weights = np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ states[1:])
        residuals = states[1:] - inputs @ self.linear_weights
        target_whitening = _compute_residual_whitening(residuals, TARGET_VARIANCE_FLOOR)
        self.target_coloring = np.linalg.inv(target_whitening)
        self.targets = (residuals @ target_whitening).astype(np.float32)  # (T, m)
        self.hidden_weights = np.zeros((inputs.shape[1], 0), np.float32)  # (m + 1, n)
        self.output_weights = np.zeros(self.linear_weights.shape, np.float32)  # (m + 1 + n, m)
        self.error_reductions = np.zeros(0)  # (n,): of each neuron when it was added

    def compute_features(self, rows: Array) -> Array:
        inputs = self.inputs[rows]
        return np.hstack([inputs, np.tanh(inputs @ self.hidden_weights)])

    def compute_residuals(self, rows: Array) -> Array:
        """The targets minus the predictions, in whitened coordinates."""
        chunks = np.split(rows, range(CHUNK_SIZE, len(rows), CHUNK_SIZE))
        predictions = [self.compute_features(chunk) @ self.output_weights for chunk in chunks]
        return self.targets[rows] - np.vstack(predictions)

    def compute_errors(self, rows: Array) -> Array:
        """The one-step prediction errors, in the coordinates of the states."""
        return self.compute_residuals(rows) @ self.target_coloring

    def compute_loss_whitening(self, errors: Array) -> Array:
        """The matrix W of the loss |residuals W|², a Gaussian with the covariance of `errors`."""
        return self.target_coloring @ _compute_residual_whitening(errors, LOSS_VARIANCE_FLOOR)

    def compute_dense_weights(self) -> tuple[Array, Array]:
        """The hidden and output weights of `StateSpaceModel`, in the coordinates of the states."""
        hidden = self.hidden_weights.astype(float)
        output = self.output_weights @ self.target_coloring
        output[: len(hidden)] += self.linear_weights
        for weights in hidden[:-1], output[: len(hidden) - 1]:
            weights[:] = self.input_whitening @ weights
        return hidden, output
