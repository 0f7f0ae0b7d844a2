"""Train a field network on states that its own filter estimates from noisy samples.

Regression on noisy inputs shrinks the Jacobian. The error of a filtered state is uncorrelated with
that state, so regression on it does not. The target is the next filtered state: with the next
sample, the filter's memory would amplify each correction of the weights by the inverse gain.
"""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.networks.config import TrainingConfig
from echolyap.networks.fields.config import FieldNetworkConfig
from echolyap.networks.fields.filtering import iterate_filtered_pairs
from echolyap.networks.fields.kernels import Layout, Weights, compute_scores
from echolyap.networks.fields.model import FieldModel
from echolyap.networks.optimizer import Parameter, maximize_likelihood

NEURON_MULTIPLE = 8  # of the SIMD width
MIN_LANE_COUNT = 8
EMBEDDING_GAIN = 3  # initial weight from an embedding to its output


def initialize_model(
    layout: Layout,
    linear_weights: Array,
    neuron_count: int,
    rng: np.random.Generator,
    config: FieldNetworkConfig,
) -> FieldModel:
    """The linear model, with random neurons that do not reach the output yet."""
    input_count = len(linear_weights)
    neuron_count = NEURON_MULTIPLE * round(neuron_count / NEURON_MULTIPLE)
    first, second = (
        config.initial_gain / np.sqrt(size) * rng.standard_normal((size, 2 * neuron_count))
        for size in (input_count, input_count + neuron_count)
    )
    output = np.pad(linear_weights, ((0, 2 * neuron_count), (0, 0)))
    site_count = len(layout.stencil)
    embeddings = np.zeros((site_count, config.embedding_size if site_count > 1 else 0))
    # A direct path to the output lets the embeddings learn a steady forcing from the start.
    output[input_count - embeddings.shape[1] : input_count] += EMBEDDING_GAIN * np.eye(
        embeddings.shape[1], output.shape[1]
    )
    arrays = output, second, first, np.zeros((1, layout.knots.size)), embeddings
    weights = Weights._make(np.ascontiguousarray(array, np.float32) for array in arrays)
    return FieldModel(layout, weights, np.eye(len(layout.encoder), dtype=np.float32))


def train_model(
    model: FieldModel,
    samples: Array,
    restart_mask: Array,
    batch_count: int,
    input_noise_std: float,
    rng: np.random.Generator,
    config: FieldNetworkConfig,
) -> FieldModel:
    """Train the weights of `model` in place on float32 `samples`, (T, r), and adapt its filter.

    The noise on the inputs makes those directions contract in which the data have no extent.
    """
    layout, weights, is_local = model.layout, model.weights, model.site_count > 1
    form, mode_count = config.get_form(is_local), len(model.gain)
    batch_size = ceil(form.batch_size / model.site_count)
    lane_count = max(MIN_LANE_COUNT, batch_size)
    run_length = ceil(config.filter_interval * batch_size / config.reuse_count / lane_count) + 2
    runs = iterate_filtered_pairs(
        model, samples, restart_mask, (run_length, lane_count), input_noise_std, rng, config
    )

    parameters = [
        Parameter.from_weights(array) for array in (weights.output, weights.second, weights.first)
    ]
    if is_local:  # modes have no sensor and no position
        parameters.append(Parameter.from_weights(weights.log_slopes))
        parameters.append(Parameter.from_weights(weights.embeddings, is_preconditioned=False))

    def iterate_scores() -> Iterator[Sequence[Array]]:
        nonlocal model
        for run in runs:
            model, covariance = run.model, run.error_covariance
            floor = config.loss_variance_floor * covariance.diagonal().mean() * np.eye(mode_count)
            precision = np.linalg.solve(covariance + floor, layout.decoder.T).astype(
                np.float32, order="C"
            )
            batches = rng.integers(len(run.inputs), size=(config.filter_interval, batch_size))
            noise = rng.standard_normal((*batches.shape, mode_count), np.float32)
            noisy_inputs = run.inputs[batches] + np.float32(input_noise_std) * noise
            for inputs, targets in zip(noisy_inputs, run.targets[batches], strict=True):
                yield compute_scores(layout, weights, inputs, targets, precision)[: len(parameters)]

    optimizer_config = TrainingConfig(learning_rate=form.learning_rate)
    maximize_likelihood(parameters, iterate_scores(), batch_count, optimizer_config)
    return model
