"""Covariant vectors are invariant under the tangent dynamics."""

import tracemalloc

import numpy as np
import pytest
from helpers import compute_lorenz_rhs
from scipy.integrate import solve_ivp

from echolyap import Flow, covariant_vectors
from echolyap._runtime.rng import make_rng
from echolyap.lyapunov import covariant
from echolyap.networks.full_state import NetworkConfig, train_full_state_network


def compute_alignment(a, b):
    """The absolute cosine of the angle between corresponding rows."""
    return np.abs(np.sum(a * b, axis=1)) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def test_jacobian_maps_each_vector_onto_its_successor():
    result = covariant_vectors("henon", 2, samples=3000, dt=1)
    jacobians = np.array([[[-2.8 * x, 1], [0.3, 0]] for x, _ in result.states])
    images = jacobians @ result.vectors
    assert compute_alignment(images[:-1], result.vectors[1:]).min() > 1 - 1e-9


@pytest.mark.slow
def test_flow_vectors_are_covariant_and_the_neutral_vector_is_the_velocity():
    result = covariant_vectors("lorenz63", 3, samples=2000, dt=0.1)
    velocities = compute_lorenz_rhs(result.states.T).T
    assert compute_alignment(result.vectors[:, :, 1], velocities).min() > 0.9999

    def advance_state(state):
        return solve_ivp(lambda t, x: compute_lorenz_rhs(x), (0, 0.1), state, rtol=1e-11).y[:, -1]

    state = result.states[7]
    images = [advance_state(state + 1e-5 * v) - advance_state(state) for v in result.vectors[7].T]
    assert compute_alignment(images, result.vectors[8].T).min() > 0.9999


@pytest.mark.slow
def test_linear_flow_has_the_angle_of_its_eigenvectors():
    result = covariant_vectors(Flow(lambda x: [-x[0] + x[1], -2 * x[1]], [1, 1]), 2, samples=500)
    assert result.angles[result.densities[0, 1].argmax()] == 45
    assert result.densities[0, 1].sum() * 2 == pytest.approx(1)


@pytest.mark.slow
def test_neutral_vector_of_a_network_is_the_velocity(record):
    units = [1, 10, 0.1]
    data = record("lorenz63", 0.05, 5000, noise=1e-3) * units
    network = train_full_state_network(
        data, 0.05, make_rng(0), NetworkConfig(neurons=80, steps=1000, denoise=False)
    )
    result = covariant_vectors(network, 2, samples=1000)
    velocities = compute_lorenz_rhs((result.states / units).T).T * units
    assert np.median(compute_alignment(result.vectors[:, :, 1], velocities)) > 0.995


@pytest.mark.slow
def test_peak_memory_is_independent_of_the_sample_count(monkeypatch):
    monkeypatch.setattr(covariant, "BUFFER_SIZE", 6000)
    peak_bytes = []
    for sample_count in (2000, 2000, 20_000):
        tracemalloc.start()
        covariant_vectors("henon", 2, samples=sample_count, dt=1)
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[2] < 1.2 * peak_bytes[1]
