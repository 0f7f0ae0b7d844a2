"""The full-state network, and its removal of the bias that noise causes in the Jacobian."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import HENON_EXPONENTS

from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.exponents import compute_exponents
from echolyap.networks.full_state import NetworkConfig, denoise_states, train_full_state_network
from echolyap.networks.network import ClosedLoop

pytestmark = pytest.mark.slow

SMALL_NETWORK = NetworkConfig(neurons=60, rounds=5, pool=200, steps=1500)


def test_denoising_estimates_and_removes_the_noise_of_each_channel(record):
    clean, noise_std = record("lorenz63", 0.05, 5000, seed=3), np.array([0.02, 0.05, 0.1])
    clean = (clean - clean.mean(axis=0)) / clean.std(axis=0)
    noisy = clean + noise_std * make_rng(3).standard_normal(clean.shape)
    states, measurement_variances = denoise_states(noisy, SMALL_NETWORK, make_rng(3))
    assert np.sqrt(measurement_variances) == pytest.approx(noise_std, rel=0.15)
    assert np.all((states - clean).std(axis=0) < 0.7 * noise_std)


def test_denoising_removes_the_bias_of_the_exponents(record):
    data = record("henon", 1, 5000, noise=0.05, seed=3)
    forcing = (record("henon", 1, 5000, seed=3) - data.mean(axis=0)) / data.std(axis=0)

    def compute_errors(spec):
        loop = ClosedLoop(train_full_state_network(data, 1, make_rng(3), spec), 2, guide=forcing)
        return np.abs(compute_exponents(loop, 4000, 10, 50).exponents - HENON_EXPONENTS)

    errors = compute_errors(SMALL_NETWORK)
    assert np.all(errors < [0.02, 0.08])
    assert errors.sum() < compute_errors(replace(SMALL_NETWORK, denoise=False)).sum() / 2
