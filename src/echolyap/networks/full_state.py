"""Train a network on the full state of a system: denoise, select neurons, and refine them."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.networks.config import TrainingConfig
from echolyap.networks.growth import add_neurons
from echolyap.networks.kalman import DisturbanceMoments, StateSpaceModel
from echolyap.networks.layer import Layer
from echolyap.networks.network import Network
from echolyap.networks.noise import update_noise_covariances
from echolyap.networks.refinement import refine_layer
from echolyap.networks.smoother import smooth_series

# Noise updates are few, and each uses the whole time series, so they are hardly limited. The floor
# on the process noise keeps linearization errors from destabilizing the estimates. A lower one
# projects them onto too thin a set, which biases the most negative exponents.
TRAINING_CONFIG = TrainingConfig(
    max_noise_update_factor=100.0,
    process_noise_shrinkage=1.0,
    min_measurement_variance=1e-12,
    min_process_noise_ratio=0.03,
)
# Neighboring samples are correlated, so a validation fold consists of a few long blocks.
FOLD_COUNT, BLOCKS_PER_FOLD = 8, 3
MIN_ERROR_RATIO = 0.99  # growth stops if two rounds leave more of the validation error
# Denoised states lie on so thin a set that the Jacobian transverse to it would be arbitrary. This
# fraction of the noise is retained, which adds a bias proportional to its square.
RETAINED_NOISE_FRACTION = 0.03
# Each denoising cycle removes a fraction of the bias, so their number grows with the logarithm of
# the noise's standard deviation.
CYCLES_PER_OCTAVE, REFERENCE_NOISE_STD, CYCLE_COUNT_LIMITS = 1.25, 5e-4, (2, 10)
INTERPOLATION_HALF_WIDTH, INTERPOLATION_SAMPLE_COUNT = 2, 10_000
MIN_MODEL_ERROR_FRACTION = 0.05
# A network fitted to estimated states is already partly smoothed by their uncertainty. Averaging
# over the filter's whole covariance lowers λ1 of the Rijke tube, and over none that of Hénon's map.
AVERAGING_FRACTION = 0.3


@dataclass(frozen=True)
class NetworkConfig:
    """The size and the training budget of a full-state network.

    Attributes
    ----------
    neurons : int
        The largest number of neurons. Growth stops earlier once the validation error stagnates.
    rounds : int
        Rounds of greedy neuron selection.
    pool : int
        Random candidate neurons per round.
    round_sample_count : int
        Samples on which one round selects.
    steps : int
        Optimizer steps that refine all weights.
    soap : bool
        Use the SOAP optimizer; otherwise Adam.
    denoise : bool
        Train on states estimated by a Kalman smoother; otherwise on the samples.
    """

    neurons: int = 400
    rounds: int = 10
    pool: int = 500
    round_sample_count: int = 5000
    steps: int = 5000
    soap: bool = True
    denoise: bool = True


DEFAULT_NETWORK = NetworkConfig()
LARGEST_DENOISER = NetworkConfig(neurons=128, rounds=8, round_sample_count=4000, steps=500)


def _fit_layer(states: Array, spec: NetworkConfig, rng: np.random.Generator) -> Layer:
    """Fit a layer that predicts each of the standardized `states` from its predecessor."""
    layer, rows = Layer(states), np.arange(len(states) - 1)
    folds = rows * BLOCKS_PER_FOLD * FOLD_COUNT // len(rows) % FOLD_COUNT
    is_validation = folds == rng.integers(FOLD_COUNT)
    validation_errors = [np.inf, np.inf]
    for _ in range(spec.rounds):
        round_rows = rng.permutation(rows[~is_validation])[: spec.round_sample_count]
        add_neurons(layer, round_rows, spec.neurons // spec.rounds, spec.pool, rng)
        validation_errors.append(layer.compute_errors(rows[is_validation]).std())
        if validation_errors[-1] > MIN_ERROR_RATIO * validation_errors[-3]:
            break
    if not spec.steps:
        return layer
    refined = deepcopy(layer)
    refine_layer(refined, spec.steps, spec.soap, rng, TRAINING_CONFIG)
    # Where growth has left almost no error, a short refinement can increase it.
    return min(refined, layer, key=lambda candidate: candidate.compute_errors(rows).std())


def _initialize_model(samples: Array, layer: Layer) -> StateSpaceModel:
    """Split the one-step errors of `layer` into measurement noise and process noise."""
    errors = layer.compute_errors(np.arange(len(samples) - 1))
    size, min_variance = samples.shape[1], TRAINING_CONFIG.min_measurement_variance
    # A sample's variance given its neighbors in time and the other channels bounds the noise.
    windows = np.lib.stride_tricks.sliding_window_view(
        samples[:INTERPOLATION_SAMPLE_COUNT], 2 * INTERPOLATION_HALF_WIDTH + 1, axis=0
    )
    covariance = np.cov(windows.reshape(len(windows), -1).T)
    precisions = np.diag(np.linalg.inv(covariance + min_variance * np.eye(len(covariance))))
    conditional_variances = 1 / precisions.reshape(size, -1)[:, INTERPOLATION_HALF_WIDTH]
    R = np.maximum(np.minimum(conditional_variances, errors.var(axis=0)), min_variance)
    # Measurement noise enters an error twice, through the input and through the target.
    fraction = max(MIN_MODEL_ERROR_FRACTION, 1 - 2 * R.sum() / errors.var(axis=0).sum())
    Q = fraction * np.cov(errors.T) + TRAINING_CONFIG.min_process_noise_ratio * np.diag(R)
    return StateSpaceModel(*layer.compute_dense_weights(), np.eye(size), Q, R).to_float32()


def denoise_states(
    samples: Array, spec: NetworkConfig, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Alternate Kalman smoothing of standardized `samples`, (T, m), with fitting a small network.

    Returns the denoised states, (T, m), and the measurement noise variances, (m,).
    """
    denoiser = replace(
        LARGEST_DENOISER,
        neurons=min(spec.neurons, LARGEST_DENOISER.neurons),
        steps=min(spec.steps, LARGEST_DENOISER.steps),
        pool=spec.pool,
        soap=spec.soap,
    )
    model = _initialize_model(samples, _fit_layer(samples, denoiser, rng))
    octaves = np.log2(np.sqrt(np.median(model.measurement_variances)) / REFERENCE_NOISE_STD)
    cycle_count = int(np.clip(CYCLES_PER_OCTAVE * octaves, *CYCLE_COUNT_LIMITS))
    for cycle in range(1, cycle_count + 1):
        moments = DisturbanceMoments.allocate(model)
        states = smooth_series(
            model, samples, moments=moments, averaging_fraction=AVERAGING_FRACTION
        ).states
        states += RETAINED_NOISE_FRACTION * (samples - states)
        update_noise_covariances(model, moments, TRAINING_CONFIG)
        if cycle < cycle_count:
            # Reinitialize: the smoothed states contain the previous network's own errors.
            hidden, output = _fit_layer(states, denoiser, rng).compute_dense_weights()
            model = model._replace(hidden_weights=hidden, output_weights=output).to_float32()
    return states, model.measurement_variances


def train_full_state_network(
    data: Array, dt: float, rng: np.random.Generator, spec: NetworkConfig = DEFAULT_NETWORK
) -> Network:
    """Train a network without recurrent connections on noisy samples of the full state.

    Parameters
    ----------
    data : ndarray, shape (T, m)
        The samples, with white measurement noise of unknown variance.
    dt : float
        The sampling interval.
    rng : numpy.random.Generator
        For the candidate neurons and the batches.
    spec : NetworkConfig
        The network's size and training budget.

    Returns
    -------
    Network
        In the units of `data`.
    """
    mean, std = data.mean(axis=0), data.std(axis=0)
    states = (data - mean) / std
    if spec.denoise:
        states, _ = denoise_states(states, spec, rng)
    hidden_weights, output_weights = _fit_layer(states, spec, rng).compute_dense_weights()
    network = Network.from_dense_weights(hidden_weights, output_weights, states[-1])
    return replace(network, centre=mean, scale=std, dt=dt)
