"""Traced functions have the values and derivatives of the Python originals."""

import cmath
import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echolyap import Flow, InputError, Map, spectrum
from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.qr import compute_trajectory


def apply_activation(u):
    return math.tanh(u) if u > 0.2 else -(u**3)


def evaluate_branches(x):
    output = np.zeros(3)
    output[0] = abs(x[0]) * max(x[1], x[2], 0.1) + min(x)
    if x[0] > 0 and x[1] < 0.5:
        output[1] = math.sqrt(x[0] + 1) * apply_activation(x[2])
    else:
        output[1] = math.exp(x[1]) / (2 + math.cos(x[0]))
    output[2] += np.log(x[2] + 1) if x[2] > -0.5 else np.hypot(x[0], 1)
    return output


def evaluate_array_operations(x):
    product = np.array([[1, 2, 0], [0, -1, 3], [0.5, 0, 1]]) @ np.sin(x)
    piecewise = np.where(x > 0, np.abs(x) ** 1.5, np.clip(x, -0.7, 1) * np.roll(x, 1))
    offset = np.maximum(x, 0.3).sum() + np.arctan2(x[0], 3)
    return product * np.linalg.norm(x + 3) + piecewise + offset


def evaluate_complex_operations(x):
    z, w = complex(x[0], x[1]), np.exp(1j * x) * (2 + x[2])
    total = cmath.exp(z) / (3 + z.conjugate()) + z**2 + np.sqrt(z + 5) * np.sin(z)
    return np.array([total.real + np.angle(w.mean() + 9), abs(total), (w.imag * np.abs(w)).sum()])


def evaluate_complex_selection(x):
    z = np.where(x > 0, np.exp(1j * x), x**2)
    return z.real + 2 * z.imag


@numba.vectorize
def saturate_input(u):
    return u / (1 + u * u) if u > 0 else u


class NumbaModel:
    @staticmethod
    @numba.njit
    def compute_terms(x, y, z):
        return math.sin(x * y), z % 0.7, x - y

    def evaluate_kernels(self, x):
        return saturate_input(np.array(self.compute_terms(*x)))


@pytest.mark.parametrize(
    "function",
    [
        evaluate_branches,
        evaluate_array_operations,
        pytest.param(evaluate_complex_operations, marks=pytest.mark.slow),
        evaluate_complex_selection,
        NumbaModel().evaluate_kernels,
    ],
)
@given(seed=st.integers(0, 10**6))
def test_values_and_jacobians_match_python_and_finite_differences(function, seed):
    x = make_rng(seed).uniform(-2, 2, 3)
    solver = Map(function, x, jitter=0).make_solver(3, 1, make_rng(0))
    solver.tangents[:] = np.eye(3)
    assert compute_trajectory(solver, 1)[0] == pytest.approx(function(x))
    differences = [(function(x + h) - function(x - h)) / 2e-7 for h in 1e-7 * np.eye(3)]
    assert pytest.approx(np.array(differences), abs=1e-5) == solver.tangents.T


def reduce_by_loop(x):
    value = x[0]
    while value > 1:
        value = value - 1
    return [value]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: [float(x[0])], "cannot be compiled"),
        (lambda x: 1j * x, "complex"),
        (lambda x: np.random.default_rng().normal() - x, "random"),
        (reduce_by_loop, "loop whose length"),
        (lambda x: np.spacing(x), "spacing is not supported"),
    ],
)
def test_untraceable_function_raises_input_error(function, message):
    with pytest.raises(InputError, match=message):
        spectrum(Flow(function, [1]))
