"""Spectra of delay equations, against characteristic roots and reference values."""

import math

import numpy as np
import pytest
from helpers import assert_close
from scipy.special import lambertw

from echolyap import Delay, InputError, spectrum

pytestmark = pytest.mark.slow


def test_linear_equation_has_its_characteristic_roots_as_exponents():
    roots = np.sort([lambertw(-1.3, k).real / 1.3 for k in range(-2, 2)])[::-1]
    assert_close(spectrum(Delay(lambda x, delayed: -delayed, [1], delays=1.3), 4), roots)


def test_two_delays_give_the_real_characteristic_root():
    system = Delay(lambda x, a, b: -2 * x + 0.5 * a + 0.7 * b, [1], delays=[1, 2.5])
    (rate,) = spectrum(system, 1).exponents
    assert rate == pytest.approx(-2 + 0.5 * np.exp(-rate) + 0.7 * np.exp(-2.5 * rate), abs=1e-3)


def test_forcing_adds_no_exponent():
    system = Delay(lambda t, x, delayed: np.sin(t) - 2 * x + delayed, [1], delays=1)
    (rate,) = spectrum(system, 1).exponents
    assert rate == pytest.approx(-2 + np.exp(-rate), abs=1e-3)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_exponents_are_invariant_under_scaling_of_a_variable(unit):
    def compute_rhs(x, delayed):
        """The Mackey-Glass equation, which drives a low-pass filter of rate 0.02."""
        production = 0.2 * delayed[0] / (1 + delayed[0] ** 10)
        return [production - 0.1 * x[0], unit * x[0] - 0.02 * x[1]]

    result = spectrum(Delay(compute_rhs, [0.8, 0], delays=17), 4, tolerance=0.05)
    assert_close(result, [0.00514, 0, -0.02, -0.03876], 1e-4)


def test_mackey_glass_is_hyperchaotic_at_delay_30():
    result = spectrum("mackey-glass", 3, parameters={"delay": 30})
    assert_close(result, [0.00711, 0.00224, 0], 0.00015)
    assert result.errors.max() < 0.02 * result.exponents[0]
    assert result.kaplan_yorke is None
    assert "needs more exponents" in repr(result)


def test_rijke_tube_written_with_loops_and_branches_matches_the_reference():
    """Only the tangents are sensitive to the neighborhood of the cusp."""

    def compute_rhs(x, delayed, beta=7.0):
        s = 1 + sum(delayed[j] * math.cos((j + 1) * math.pi * 0.2) for j in range(10))
        q = beta * (math.sqrt(abs(s)) - 1 if abs(s) > 0.01 else 1750 * s**2 - 7.5e6 * s**4 - 1)
        rates = np.empty(20)
        for j in range(1, 11):
            omega, zeta = j * math.pi, 0.1 * j**2 + 0.06 * math.sqrt(j)
            rates[j - 1] = omega * x[9 + j]
            rates[9 + j] = -omega * x[j - 1] - zeta * x[9 + j] - 2 * q * math.sin(0.2 * omega)
        return rates

    result = spectrum(Delay(compute_rhs, np.eye(20)[0], delays=0.2), 3, tolerance=0.04)
    assert_close(result, [0.1020, 0, -0.0711], 0.001)
    assert abs(result.exponents[1]) < 0.002


def test_discontinuous_equation_raises_input_error():
    with pytest.raises(InputError, match="jumps"):
        spectrum(Delay(lambda x, delayed: -x - np.sign(delayed), [1], delays=2))
