"""The spectrum and the conditional exponents of networks whose exponents are known exactly."""

import numpy as np
import pytest
from helpers import DATA_DIRECTORY

from echolyap import (
    InputError,
    Network,
    conditional_exponents,
    covariant_vectors,
    make_rng,
    spectrum,
)

pytestmark = pytest.mark.slow

DT = 0.5
RATES = np.array([0.5, 0.3, 0.1])


def make_diagonal_network(rates=RATES, feedback=0.0, leak_rate=1.0):
    """At its fixed point 0, the Jacobian is diagonal. The input reaches the first neuron alone."""
    unit = np.eye(len(rates), 1)
    return Network.from_weights(unit, np.diag(rates), feedback * unit.T, DT, leak_rate=leak_rate)


def test_exponents_of_the_reservoir_are_marked():
    result = spectrum(make_diagonal_network(feedback=0.4), 3)
    assert result.exponents == pytest.approx(np.log([0.9, 0.3, 0.1]) / DT, rel=1e-6)
    assert result.conditional_exponent == pytest.approx(np.log(0.5) / DT, rel=1e-6)
    assert result.to_dict()["spurious"] == [False, True, True]
    assert result.finite_time == pytest.approx(np.tile(result.exponents, (2000, 1)), rel=1e-6)
    assert str(result).count("]   reservoir") == 2


def test_long_spectrum_prints_every_mark():
    network = make_diagonal_network(0.5 * 0.9 ** np.arange(30), feedback=0.4)
    assert str(spectrum(network, 30, duration=100)).count("]   reservoir") == 29


def test_fixed_duration_and_window():
    result = spectrum(make_diagonal_network(feedback=0.4), 1, duration=200, window=2)
    assert (result.duration, result.window, result.finite_time.shape) == (200, 2, (100, 1))
    assert result.exponents == pytest.approx([np.log(0.9) / DT], rel=1e-6)


def test_conditional_exponents_of_a_leaky_reservoir():
    network = make_diagonal_network(feedback=0.4, leak_rate=0.25)
    result = conditional_exponents(network, np.zeros(5000), 3)
    assert result.exponents == pytest.approx(np.log(0.75 + 0.25 * RATES) / DT, rel=1e-6)
    assert result.echo_state_property


def test_echo_state_property_depends_on_the_input():
    network, drive = make_diagonal_network(rates=[1.5]), make_rng(0).normal(0, 2, 4000)
    assert not conditional_exponents(network, np.zeros(500)).echo_state_property
    activation, log_derivatives = 0.0, []
    for sample in drive:
        activation = np.tanh(1.5 * activation + sample)
        log_derivatives.append(np.log(1.5 * (1 - activation**2)))
    result = conditional_exponents(network, drive)
    assert result.exponents[0] == pytest.approx(np.mean(log_derivatives[400:]) / DT, rel=0.01)
    assert result.echo_state_property
    oversampled = conditional_exponents(network, drive.repeat(2), dt=DT / 2)
    assert oversampled.exponents == pytest.approx(result.exponents)


def test_saved_network_with_an_observation():
    path = DATA_DIRECTORY / "format2.npz"
    network = Network.load(path)
    result = spectrum(str(path), max_work=0.3)
    assert (result.conditional_exponent, result.spurious.any()) == (None, False)
    assert result.exponents == pytest.approx(result.run.exponents, abs=4 * result.run.errors.max())
    assert covariant_vectors(path, 2, samples=50).vectors.shape == (50, network.window_size, 2)
    with pytest.raises(InputError, match="no recurrence"):
        conditional_exponents(path, network.forecast(500))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda network: spectrum(network, 4), "`exponents=4`"),
        (lambda network: spectrum(network, window=0), "`window` must be positive"),
        (lambda network: spectrum(network, duration=1e20), "at most"),
        (lambda network: spectrum(network, parameters={"a": 1}), "`parameters`"),
        (lambda network: spectrum("henon", duration=10), "apply to a network"),
        (lambda network: spectrum("missing.npz"), "cannot be read as a saved network"),
        (lambda network: conditional_exponents(network, np.zeros(50)), "at least 100"),
        (lambda network: conditional_exponents(network, np.zeros((500, 2))), "1 channels"),
        (lambda network: conditional_exponents(network, np.zeros(500), dt=0.3), "no multiple"),
    ],
)
def test_invalid_arguments_are_rejected(call, message):
    with pytest.raises(InputError, match=message):
        call(make_diagonal_network())
