"""The closed-loop kernels, and the file format of a saved network."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import DATA_DIRECTORY
from hypothesis import given
from hypothesis import strategies as st

from echolyap._runtime.files import load_arrays
from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.networks.activation import apply_tanh
from echolyap.networks.network import ClosedLoop, Network


def make_random_network(
    channel_count=1, delay_count=1, neuron_count=1, fan_in=1, seed=0, is_leaky=False
):
    rng, state_size = make_rng(seed), channel_count * delay_count + neuron_count
    return Network(
        sources=rng.integers(state_size, size=(neuron_count, fan_in), dtype=np.uint32),
        weights=rng.normal(0, 0.5, (neuron_count, fan_in)),
        bias=rng.normal(0, 0.5, neuron_count),
        readout=rng.normal(0, state_size**-0.5, (channel_count, state_size)),
        offset=rng.normal(size=channel_count),
        centre=rng.normal(size=channel_count),
        scale=rng.uniform(1, 2, channel_count),
        dt=1.0,
        state=rng.normal(size=state_size),
        leak_rate=rng.uniform(0.1, 1, neuron_count) if is_leaky else None,
    )


def advance_with_numpy(network, state):
    activations = np.tanh((network.weights * state[network.sources]).sum(axis=1) + network.bias)
    window, previous = np.split(state, [network.window_size])
    if network.leak_rate is not None:
        activations = previous + network.leak_rate * (activations - previous)
    output = network.readout @ np.concatenate([window, activations]) + network.offset
    return np.concatenate([output, window[: -network.channels], activations])


@pytest.mark.slow
@given(
    network=st.builds(
        make_random_network,
        channel_count=st.integers(1, 8),
        delay_count=st.integers(1, 3),
        neuron_count=st.integers(1, 20),
        fan_in=st.integers(1, 9),
        seed=st.integers(1, 1000),
        is_leaky=st.booleans(),
    ),
    tangent_count=st.integers(1, 26),
    step_count=st.integers(1, 4),
)
def test_closed_loop_matches_numpy_and_finite_differences(network, tangent_count, step_count):
    loop = ClosedLoop(network, tangent_count)
    perturbations = 1e-6 * loop.tangents.T
    states = network.state + np.vstack(
        [np.zeros_like(network.state), perturbations, -perturbations]
    )
    samples = compute_trajectory(loop, step_count)
    for _ in range(step_count):
        states = np.array([advance_with_numpy(network, state) for state in states])
    expected = network.centre + network.scale * states[0, : network.channels]
    assert samples[-1] == pytest.approx(expected)
    upper, lower = np.split(states[1:], 2)
    assert loop.tangents == pytest.approx((upper - lower).T / 2e-6, abs=1e-6)


def test_tanh_is_exact_to_rounding():
    arguments = np.concatenate([np.linspace(-40, 40, 20_001), np.logspace(-300, 300, 601)])
    values = arguments.copy()
    apply_tanh(values)
    assert values == pytest.approx(np.tanh(arguments), rel=1e-14, abs=0)


@pytest.mark.parametrize(
    "arguments", [(-1,), (2.5,), (10**12,), (3, "text"), (3, [[1j]] * 50), (3, [np.nan] * 50)]
)
def test_invalid_forecast_arguments_are_rejected(arguments):
    with pytest.raises(InputError):
        make_random_network().forecast(*arguments)


@pytest.mark.slow
def test_format_1_file_gives_the_forecast_of_its_release():
    """The file and its forecast were written by commit 29080a0."""
    forecast = Network.load(DATA_DIRECTORY / "format1.npz").forecast(20)
    expected = np.loadtxt(DATA_DIRECTORY / "format1_forecast.txt")
    assert forecast[:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_format_2_file_gives_the_forecasts_of_its_release():
    """The file and its forecasts were written by commit 18d1a4b."""
    network = Network.load(DATA_DIRECTORY / "format2.npz")
    expected, expected_after_history = np.loadtxt(DATA_DIRECTORY / "format2_forecast.txt").T
    assert network.forecast(10)[:, 0] == pytest.approx(expected, abs=1e-6)
    # The Kalman filter works in single precision.
    forecast = network.forecast(10, network.forecast(60))
    assert forecast[:, 0] == pytest.approx(expected_after_history, abs=1e-3)


@pytest.mark.parametrize("name", ["format1.npz", "format2.npz"])
def test_loading_and_saving_preserves_every_array(tmp_path, name):
    Network.load(DATA_DIRECTORY / name).save(tmp_path / name)
    actual = load_arrays(tmp_path / name)
    del actual["checksum"]
    np.testing.assert_equal(actual, load_arrays(DATA_DIRECTORY / name))


@pytest.mark.slow
def test_format_1_file_with_delays_follows_the_documented_equations(tmp_path):
    network = make_random_network(channel_count=2, delay_count=3, neuron_count=9, fan_in=4, seed=1)
    names = "sources", "weights", "bias", "readout", "offset", "centre", "scale", "dt", "state"
    np.savez(tmp_path / "network.npz", format=1, **{name: getattr(network, name) for name in names})
    state, expected = network.state, []
    for _ in range(5):
        state = advance_with_numpy(network, state)
        expected.append(network.centre + network.scale * state[:2])
    assert Network.load(tmp_path / "network.npz").forecast(5) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dt": 0.0}, "`dt=0.0` must be positive"),
        ({"bias": np.full(1, np.nan)}, "`bias` must hold finite"),
        ({"scale": np.zeros(1)}, "`scale` must not contain zero"),
        ({"sources": np.full((1, 1), 1000, np.uint32)}, "indices below 2"),
        ({"readout": np.ones((1, 3))}, r"`readout` has shape \(1, 3\); expected \(1, 2\)"),
        ({"state": np.ones(1), "readout": np.ones((1, 1))}, "`state` has 1 entries"),
    ],
)
def test_file_with_invalid_arrays_is_rejected(tmp_path, changes, message):
    replace(make_random_network(), **changes).save(tmp_path / "network.npz")
    with pytest.raises(InputError, match=f"saved network.*{message}"):
        Network.load(tmp_path / "network.npz")


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("format1.npz", {"format": 99}, "newer"),
        ("format2.npz", {"format": 99}, "newer"),
        ("format1.npz", {"offset": np.array(["a"])}, "`offset` must hold finite"),
        ("format2.npz", {"offset": np.array(["a"])}, "`offset` must hold finite"),
        ("format2.npz", {"model_noise": np.eye(2)}, "`model_noise` has shape"),
    ],
)
def test_edited_file_is_rejected(tmp_path, name, changes, message):
    np.savez(tmp_path / "network.npz", **load_arrays(DATA_DIRECTORY / name) | changes)
    with pytest.raises(InputError, match=f"saved network.*{message}"):
        Network.load(tmp_path / "network.npz")


def test_file_with_pickled_objects_is_rejected(tmp_path):
    np.savez(tmp_path / "network.npz", format=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="pickle"):
        Network.load(tmp_path / "network.npz")
