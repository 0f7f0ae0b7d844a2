"""Refine all weights of a layer on the Gaussian likelihood of its one-step errors."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_kernel
from echolyap.networks.activation import apply_tanh
from echolyap.networks.config import TrainingConfig
from echolyap.networks.layer import Layer
from echolyap.networks.optimizer import (
    ONE,
    Parameter,
    add_scaled,
    is_preconditioner_due,
    maximize_likelihood,
)

BATCH_SIZE = 256
COVARIANCE_SAMPLE_COUNT = 1024  # for the covariance of the errors


class LayerWeights(NamedTuple):
    """The trained arrays, or their scores. The hidden weights are directions * exp(log_gains)."""

    output: Array  # (m + 1 + n, m)
    directions: Array  # (m + 1, n)
    log_gains: Array  # (1, n)


@compile_kernel
def _backpropagate(
    weights: LayerWeights, inputs: Array, targets: Array, precision: Array, scores: LayerWeights
) -> None:
    """Write the `scores` of a batch, for errors with the inverse covariance `precision`, (m, m).

    `inputs` has shape (B, m + 1). `targets`, (B, m), is overwritten.
    """
    input_size, neuron_count = weights.directions.shape
    hidden_weights, gains = np.empty_like(weights.directions), np.empty(neuron_count, np.float32)
    for j in range(neuron_count):
        gains[j], scores.log_gains[0, j] = np.exp(weights.log_gains[0, j]), 0
    for i in range(input_size):
        for j in range(neuron_count):
            hidden_weights[i, j] = weights.directions[i, j] * gains[j]
    activations = inputs @ hidden_weights
    apply_tanh(activations.reshape(-1))
    residuals = targets
    add_scaled(residuals, -1.0, activations @ weights.output[input_size:])
    add_scaled(residuals, -1.0, inputs @ weights.output[:input_size])

    output_adjoints = residuals @ precision
    np.dot(inputs.T, output_adjoints, scores.output[:input_size])
    np.dot(activations.T, output_adjoints, scores.output[input_size:])
    neuron_adjoints = output_adjoints @ weights.output[input_size:].T
    for t in range(len(inputs)):
        for j in range(neuron_count):
            neuron_adjoints[t, j] *= (ONE - activations[t, j] * activations[t, j]) * gains[j]
    np.dot(inputs.T, neuron_adjoints, scores.directions)
    for i in range(input_size):
        for j in range(neuron_count):
            scores.log_gains[0, j] += scores.directions[i, j] * weights.directions[i, j]


def refine_layer(
    layer: Layer, batch_count: int, use_soap: bool, rng: np.random.Generator, config: TrainingConfig
) -> None:
    """Train `layer` in place with SOAP or Adam. Each neuron's gain is a separate parameter."""
    weights = LayerWeights(
        output=layer.output_weights,
        directions=np.ascontiguousarray(layer.hidden_weights),
        log_gains=np.zeros((1, layer.hidden_weights.shape[1]), np.float32),
    )

    def iterate_scores() -> Iterator[LayerWeights]:
        scores = LayerWeights._make(map(np.empty_like, weights))
        for batch in count():
            if is_preconditioner_due(batch, config):
                layer.hidden_weights = weights.directions * np.exp(weights.log_gains)
                rows = rng.integers(len(layer.inputs), size=COVARIANCE_SAMPLE_COUNT)
                whitening = layer.compute_loss_whitening(layer.compute_errors(rows))
                precision = (whitening @ whitening.T).astype(np.float32)
            rows = rng.integers(len(layer.inputs), size=BATCH_SIZE)
            inputs, targets = layer.inputs.take(rows, axis=0), layer.targets.take(rows, axis=0)
            _backpropagate(weights, inputs, targets, precision, scores)
            yield scores

    parameters = [
        Parameter.from_weights(weights.output, use_soap),
        Parameter.from_weights(weights.directions, use_soap),
        Parameter.from_weights(weights.log_gains, is_preconditioned=False),
    ]
    maximize_likelihood(parameters, iterate_scores(), batch_count, config)
    layer.hidden_weights = weights.directions * np.exp(weights.log_gains)
