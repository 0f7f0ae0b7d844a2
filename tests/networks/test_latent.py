"""The network with a latent state, and the effect of `TrainingConfig` on it."""

import numpy as np
import pytest

from echolyap._runtime.rng import make_rng
from echolyap.networks.config import TrainingConfig
from echolyap.networks.latent import (
    LatentNetworkConfig,
    estimate_noise_levels,
    train_latent_network,
)
from echolyap.signal.series import StandardizedSeries

pytestmark = pytest.mark.slow

NOISE_STD = 0.1
SPEC = LatentNetworkConfig(state_size=3, neuron_count=16, batch_count=600, input_noise_std=0.01)


@pytest.fixture(scope="module")
def series(record):
    samples = record("henon", 1, 4000, noise=NOISE_STD)[:, :1]
    samples = (samples - samples.mean()) / samples.std()
    return StandardizedSeries(samples, samples, np.zeros(len(samples), bool), 1.0)


def test_measurement_noise_is_separated_from_the_dynamics(series):
    network, _ = train_latent_network(series, SPEC, make_rng(0))
    measurement_std, process_std = estimate_noise_levels(network, series, make_rng(0))
    assert measurement_std == pytest.approx([NOISE_STD], rel=0.15)
    assert process_std < NOISE_STD / 3


def test_config_bounds_the_measurement_variance(series):
    config = TrainingConfig(min_measurement_variance=0.25)
    network, _ = train_latent_network(series, SPEC, make_rng(0), config)
    assert network.observation.sensor_noise == pytest.approx([0.25])
    assert estimate_noise_levels(network, series, make_rng(0), config)[0] == pytest.approx([0.5])
