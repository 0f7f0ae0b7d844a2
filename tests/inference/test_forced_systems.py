"""Conditional exponents of a system whose forcing is recorded as an input."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

from echolyap import infer
from echolyap._runtime.rng import make_rng

pytestmark = pytest.mark.slow

TRANSIENT_SAMPLE_COUNT = 500


def simulate_forced_oscillator(acceleration, angular_frequency, dt, sample_count):
    """Integrate x'' = acceleration(x, v, cos(ωt)), and add measurement noise."""
    times = dt * np.arange(-TRANSIENT_SAMPLE_COUNT, sample_count)
    solution = solve_ivp(
        lambda t, y: [y[1], acceleration(*y, np.cos(angular_frequency * t))],
        times[[0, -1]],
        [0.5, 0.1],
        method="DOP853",
        t_eval=times,
        rtol=1e-8,
        atol=1e-8,
    )
    clean = np.c_[solution.y.T, np.cos(angular_frequency * times)][TRANSIENT_SAMPLE_COUNT:]
    return pd.DataFrame(make_rng(0).normal(clean, 0.01), columns=["x", "v", "drive"])


def test_exponents_of_a_pendulum_in_degrees_sum_to_its_damping():
    table = simulate_forced_oscillator(
        lambda x, v, u: -0.5 * v - np.sin(x) + 1.5 * u, 2 / 3, 0.5, 5000
    )
    table["x"] = np.degrees(table["x"]) % 360
    result = infer(table, 0.5, inputs="drive")
    assert "'x' is an angle in degrees" in " ".join(result.reasons)
    assert result.verdict == "chaotic"
    low, high = result.intervals[1]
    assert low < -0.5 - result.exponents[0] < high < 0


def test_exponents_of_a_phase_locked_oscillator_are_half_its_damping():
    table = simulate_forced_oscillator(
        lambda x, v, u: -0.36 * v - x - x**3 + 2.5 * u, 0.8, 0.25, 4000
    )
    result = infer(table, 0.25, columns="x", inputs="drive")
    assert result.verdict == "regular"
    assert result.exponents == pytest.approx([-0.18, -0.18], rel=0.05)


def test_sinusoidal_response_identifies_no_exponent():
    table = simulate_forced_oscillator(lambda x, v, u: -0.36 * v - x + u, 0.8, 0.25, 4000)
    result = infer(table, 0.25, columns="x", inputs="drive")
    assert (result.verdict, len(result.exponents)) == ("regular", 0)


def test_exponents_under_random_forcing_match_the_poles():
    rng = make_rng(3)
    drive = lfilter([1], [1, -0.6], rng.standard_normal(4000))
    response = lfilter([0, 1], [1, -2 * 0.95 * np.cos(0.7), 0.95**2], drive)
    result = infer(rng.normal(np.c_[drive, response], 0.02), inputs=[1])
    assert result.exponents[:2] == pytest.approx([np.log(0.95)] * 2, rel=0.05)
