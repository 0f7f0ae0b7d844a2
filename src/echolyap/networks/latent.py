"""Train a network with a latent state, and both noise covariances, by the prediction-error method.

A Kalman filter predicts each sample from the earlier ones, and training maximizes the likelihood
of the innovations. Measurement noise is therefore never fitted as dynamics.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from echolyap._runtime.arrays import Array
from echolyap._runtime.simd import FLOAT32_LANES
from echolyap.networks import kalman
from echolyap.networks.config import DEFAULT_TRAINING_CONFIG, TrainingConfig
from echolyap.networks.kalman import StateSpaceModel
from echolyap.networks.network import Network, Observation
from echolyap.networks.noise import update_noise_covariances
from echolyap.networks.optimizer import Parameter, maximize_likelihood
from echolyap.networks.smoother import SmootherResult, gather_segments, smooth_series
from echolyap.signal.series import StandardizedSeries

MIN_SAMPLES_PER_DELAY = 10  # of the initial embedding
STATE_MARGIN_DIVISOR = 10  # a closed-loop state may exceed the data's range by a tenth of it


@dataclass(frozen=True)
class LatentNetworkConfig:
    """The size and the training budget of one network with a latent state.

    Attributes
    ----------
    state_size : int
        State variables, not counting those that hold the inputs.
    neuron_count : int
        Neurons in the hidden layer.
    batch_count : int
        Optimizer steps.
    input_noise_std : float
        Standard deviation of the noise that is added anew to each batch. Without it a network
        fits the finest detail of the data, and has spurious exponents transverse to the attractor,
        where the data do not constrain it.
    """

    state_size: int
    neuron_count: int
    batch_count: int
    input_noise_std: float


def _compute_initial_states(
    series: StandardizedSeries, state_size: int, config: TrainingConfig
) -> Array:
    """The whitened principal components of a delay embedding with exponential weights."""
    samples = series.response.interpolated[: config.initialization_sample_count]
    sample_count, channel_count = samples.shape
    delay_count = round(
        config.embedding_length_factor * series.correlation_time * state_size / channel_count
    )
    delay_count = min(delay_count, sample_count // MIN_SAMPLES_PER_DELAY)
    delay_count = max(delay_count, ceil(state_size / channel_count))
    taper = np.exp(-config.embedding_decay * np.arange(delay_count)[::-1] / delay_count)
    embedding = sliding_window_view(samples, delay_count, axis=0) * taper
    embedding = embedding.reshape(len(embedding), -1)
    variances, directions = np.linalg.eigh(embedding.T @ embedding / len(embedding))
    noise_variance = config.initial_measurement_variance * taper @ taper
    whitening = directions / np.sqrt(variances + noise_variance)
    return embedding @ whitening[:, ::-1][:, :state_size]


def _initialize_model(
    series: StandardizedSeries,
    spec: LatentNetworkConfig,
    rng: np.random.Generator,
    config: TrainingConfig,
) -> StateSpaceModel:
    """A linear model by least squares, and random neurons with zero output weights."""
    states = _compute_initial_states(series, spec.state_size, config)
    samples = series.interpolated[: config.initialization_sample_count]
    rows = slice(len(samples) - len(states), len(samples))
    response_matrix = np.linalg.lstsq(states, series.response.interpolated[rows])[0].T
    inputs, input_size = samples[:, series.sensor_count :], series.input_state_count
    states = np.hstack([np.hstack([inputs, np.roll(inputs, 1, axis=0)])[rows], states])
    state_size = states.shape[1]
    observation_matrix = np.vstack(
        [np.pad(response_matrix, ((0, 0), (input_size, 0))), np.eye(series.input_count, state_size)]
    )
    transition = np.linalg.lstsq(states[:-1], states[1:])[0]
    # The inputs evolve autonomously, by a linear model that is never trained.
    input_states = states[:, :input_size]
    transition[:, :input_size] = 0
    transition[:input_size, :input_size] = np.linalg.lstsq(input_states[:-1], input_states[1:])[0]
    residuals = states[1:] - states[:-1] @ transition
    residual_covariance = residuals.T @ residuals / len(residuals)
    residual_variances = np.var(samples[rows] - states @ observation_matrix.T, axis=0)

    weights = rng.standard_normal((state_size, spec.neuron_count)) / np.sqrt(state_size)
    weights *= np.exp(
        rng.uniform(config.min_initial_log_gain, config.max_initial_log_gain, spec.neuron_count)
    )
    centers = states[rng.integers(len(states), size=spec.neuron_count)]
    process_floor = config.initial_process_variance * np.eye(state_size)
    return StateSpaceModel(
        hidden_weights=np.vstack([weights, -np.sum(centers * weights.T, axis=1)]),
        output_weights=np.vstack([transition, np.zeros((1 + spec.neuron_count, state_size))]),
        observation_matrix=observation_matrix,
        process_covariance=residual_covariance + process_floor,
        measurement_variances=residual_variances + config.initial_measurement_variance,
    ).to_float32()


def _iterate_smoothed_batches(
    model: StateSpaceModel,
    series: StandardizedSeries,
    input_noise_std: float,
    rng: np.random.Generator,
    config: TrainingConfig,
) -> Iterator[kalman.FilterTrace]:
    """Smooth one batch after another, and periodically update the noise covariances of `model`.

    Each lane cycles through the time series, and carries its filter state from batch to batch.
    """
    sample_count, length = len(series.samples), config.segment_length
    step_weights = (~series.validation_mask).astype(np.float32)
    trace = kalman.FilterTrace.allocate(length, model)
    state = kalman.GaussianState.make_prior(len(model.process_covariance))
    lane_starts = np.arange(FLOAT32_LANES) * sample_count // FLOAT32_LANES
    offsets = np.arange(config.noise_update_interval * length)
    indices = (offsets[:, None] + lane_starts) % sample_count
    noise_range = np.float32(input_noise_std * np.sqrt(12))  # of a uniform distribution
    while True:
        samples, observed, restarts = gather_segments(series.samples, series.restart_mask, indices)
        samples += noise_range * (rng.random(samples.shape, np.float32) - 0.5)
        moments = kalman.DisturbanceMoments.allocate(model)
        for batch in range(config.noise_update_interval):
            steps = slice(batch * length, (batch + 1) * length)
            segments = kalman.Segments(samples[steps], observed[steps], restarts[steps])
            kalman.run_kalman_filter(model, state, segments, trace, averaging_fraction=1.0)
            accumulate = batch % config.moment_interval == 0
            kalman.run_disturbance_smoother(
                model, trace, step_weights[indices[steps]], moments, accumulate
            )
            yield trace
        update_noise_covariances(model, moments, config)
        indices += len(indices) % sample_count
        indices[indices >= sample_count] -= sample_count


def _train_model(
    model: StateSpaceModel,
    series: StandardizedSeries,
    spec: LatentNetworkConfig,
    rng: np.random.Generator,
    config: TrainingConfig,
) -> None:
    input_columns = np.s_[:, : series.input_state_count]
    input_model = model.output_weights[input_columns].copy()

    def iterate_scores() -> Iterator[tuple[Array, Array]]:
        output_score = np.empty_like(model.output_weights)
        hidden_score = np.empty_like(model.hidden_weights)
        for trace in _iterate_smoothed_batches(model, series, spec.input_noise_std, rng, config):
            kalman.compute_score(trace, hidden_score, output_score)
            output_score[input_columns] = 0
            yield output_score, hidden_score
            # Weight decay and the preconditioner move even weights whose score is zero.
            model.output_weights[input_columns] = input_model

    parameters = [Parameter.from_weights(w) for w in (model.output_weights, model.hidden_weights)]
    batch_size = config.segment_length * FLOAT32_LANES
    weight_decay = config.weight_prior_precision * batch_size / len(series.samples)
    with np.errstate(over="ignore", invalid="ignore"):
        maximize_likelihood(parameters, iterate_scores(), spec.batch_count, config, weight_decay)
    model.output_weights[input_columns] = input_model


def estimate_noise_levels(
    network: Network,
    series: StandardizedSeries,
    rng: np.random.Generator,
    config: TrainingConfig = DEFAULT_TRAINING_CONFIG,
) -> tuple[Array, Array]:
    """Refit the noise covariances by maximum likelihood, without input noise or shrinkage.

    Returns the standard deviations of the measurement noise and of one step's process noise, each
    of shape (channels,). `series` is the training data of `network`.
    """
    model, config = network.to_state_space_model(), replace(config, process_noise_shrinkage=1.0)
    batches = _iterate_smoothed_batches(model, series, 0.0, rng, config)
    # An update happens when the batch after it is requested.
    for _ in range(config.noise_refit_update_count * config.noise_update_interval + 1):
        next(batches)
    Z, Q = model.observation_matrix, model.process_covariance
    return np.sqrt(model.measurement_variances), np.sqrt(np.diag(Z @ Q @ Z.T))


def train_latent_network(
    series: StandardizedSeries,
    spec: LatentNetworkConfig,
    rng: np.random.Generator,
    config: TrainingConfig = DEFAULT_TRAINING_CONFIG,
) -> tuple[Network, SmootherResult]:
    """Train a network on noisy, partial observations (Ljung 1999, chapter 7).

    The validation samples of `series` are excluded from the likelihood. Returns the network, in the
    units of `series` and with `dt` equal to 1, and its state estimates along `series`.
    """
    model = _initialize_model(series, spec, rng, config)
    _train_model(model, series, spec, rng, config)
    estimates = smooth_series(model, series.samples, series.restart_mask)
    low, high = estimates.states.min(axis=0), estimates.states.max(axis=0)
    margin, channel_count = (high - low) / STATE_MARGIN_DIVISOR, series.samples.shape[1]
    observation = Observation(
        sensors=model.observation_matrix.astype(float),
        level=np.zeros(channel_count),
        unit=np.ones(channel_count),
        sensor_noise=model.measurement_variances.astype(float),
        model_noise=model.process_covariance.astype(float),
        state_range=np.array([low - margin, high + margin]),
        sample_range=np.array([series.interpolated.min(axis=0), series.interpolated.max(axis=0)]),
    )
    network = Network.from_dense_weights(
        model.hidden_weights, model.output_weights, estimates.filtered[-1]
    )
    return replace(network, observation=observation), estimates
