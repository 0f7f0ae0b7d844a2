"""The echo state network (ESN), and the closed-loop validation of networks."""

import numpy as np
import pytest
from helpers import DATA_DIRECTORY, LORENZ_EXPONENTS, compute_logistic_orbit

from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.exponents import compute_exponents
from echolyap.networks.acceptance import AttractorStatistics, validate_closed_loop
from echolyap.networks.config import TrainingConfig
from echolyap.networks.echo_state import make_reservoir, rescale_reservoir, train_readouts
from echolyap.networks.full_state import NetworkConfig, train_full_state_network
from echolyap.networks.kernels import run_open_loop
from echolyap.networks.network import ClosedLoop, Network

pytestmark = pytest.mark.slow

DT, NEURON_COUNT, WASHOUT, TIKHONOV = 0.03, 200, 100, 1e-6


@pytest.fixture(scope="module")
def data(record):
    return record("lorenz63", DT, 8000, noise=6e-4)


@pytest.fixture(scope="module")
def long_data(record):
    return record("lorenz63", DT, 100_000, seed=1)


@pytest.fixture(scope="module")
def untrained(data):
    return rescale_reservoir(make_reservoir(data, DT, NEURON_COUNT, 3, make_rng(0)), 2, 0.3)


@pytest.fixture(scope="module")
def network(untrained, data):
    return train_readouts(untrained, data, WASHOUT, [TIKHONOV])[0]


def test_readout_solves_the_ridge_regression(data, untrained, network):
    inputs, states = data / untrained.scale, np.empty((len(data), len(untrained.state)))
    run_open_loop(untrained.reservoir, np.zeros_like(untrained.state), inputs, states)
    states = states[WASHOUT:-1]
    features = np.column_stack([states[:, 3:], np.ones(len(states))])
    augmented_features = np.vstack([features, np.sqrt(TIKHONOV) * np.eye(NEURON_COUNT + 1)])
    augmented_targets = np.vstack([inputs[WASHOUT + 1 :], np.zeros((NEURON_COUNT + 1, 3))])
    expected = features @ np.linalg.lstsq(augmented_features, augmented_targets)[0]
    assert states @ network.readout.T + network.offset == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("size", [30, 150, 600])
@pytest.mark.parametrize("exact_connectivity", [True, False])
def test_reservoir_has_unit_spectral_radius(data, size, exact_connectivity):
    reservoir = make_reservoir(
        data, DT, size, 3, make_rng(size), exact_connectivity=exact_connectivity
    )
    dense = np.zeros((size, 3 + size))
    np.put_along_axis(dense, reservoir.sources, reservoir.weights, axis=1)
    assert np.abs(np.linalg.eigvals(dense[:, 3:])).max() == pytest.approx(1, rel=1e-9)
    assert np.count_nonzero(dense[:, 3:]) / size == pytest.approx(3, rel=0.25)


def test_esn_reproduces_the_lorenz_exponents(network, long_data):
    assert validate_closed_loop(network, long_data, 40_000).is_acceptable
    first, second = compute_exponents(ClosedLoop(network, 2), 2000, 1, 20).exponents
    assert first == pytest.approx(LORENZ_EXPONENTS[0], rel=0.06)
    assert abs(second) < 0.03


def test_esn_is_accepted_on_its_training_data(network, data):
    assert validate_closed_loop(network, data, 40_000).is_acceptable


def test_sampling_error_of_short_data_does_not_reject_an_accurate_network(network, long_data):
    """A short segment can favor one wing of the attractor."""
    segments = long_data.reshape(-1, 2000, 3)
    accepted = [
        validate_closed_loop(network, segment, 20_000).matches_statistics for segment in segments
    ]
    assert np.mean(accepted) > 0.9


def test_network_with_matching_statistics_but_a_wrong_exponent_is_rejected():
    """The stored network is a poor fit to this trajectory of the logistic map."""
    data = compute_logistic_orbit(3.9, 2000)
    inaccurate = Network.load(DATA_DIRECTORY / "look_alike.npz")
    assert compute_exponents(ClosedLoop(inaccurate, 1), 50_000, 10, 100).exponents[0] < 0.7 * 0.4953
    mismatch = validate_closed_loop(inaccurate, data, 10_000)
    assert mismatch.matches_statistics
    assert not mismatch.is_acceptable
    spec = NetworkConfig(neurons=20, rounds=4, pool=100, denoise=False)
    accurate = train_full_state_network(data, 1, make_rng(0), spec)
    assert validate_closed_loop(accurate, data, 10_000).is_acceptable


def test_collapsed_and_divergent_runs_are_rejected(data):
    cycle, fixed_point = np.tile(data[:50], (160, 1)), np.tile(data[:1], (8000, 1))
    for run in cycle, fixed_point, data * np.nan, data * 3:
        assert not AttractorStatistics(data).compute_mismatch(run).is_acceptable


@pytest.mark.parametrize("limit", ["max_distribution_distance", "max_spectrum_distance"])
def test_config_sets_the_acceptance_limits(data, long_data, limit):
    assert AttractorStatistics(data).compute_mismatch(long_data).is_acceptable
    strict_config = TrainingConfig(**{limit: 1e-3})
    assert not AttractorStatistics(data, strict_config).compute_mismatch(long_data).is_acceptable


def test_forecast_continues_a_history(network, data):
    assert network.forecast(5, data[:500]) == pytest.approx(data[500:505], abs=0.3)
    assert network.forecast(5) == pytest.approx(network.forecast(5, data))


def test_saved_esn_gives_the_same_forecast(network, tmp_path):
    network.save(tmp_path / "network.npz")
    assert np.array_equal(Network.load(tmp_path / "network.npz").forecast(50), network.forecast(50))
