"""Reference systems and assertions that several test modules share."""

import json
from pathlib import Path

import numpy as np

DATA_DIRECTORY = Path(__file__).parent / "data"
LORENZ_EXPONENTS = np.array([0.9056, 0, -14.5723])
HENON_EXPONENTS = np.array([0.41922, -1.62319])


def compute_lorenz_rhs(state, rho=28):
    x, y, z = state
    return np.array([10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z])


def compute_logistic_orbit(rate, step_count):
    """Iterate the logistic map from 0.3. The result has shape (step_count + 1, 1)."""
    orbit = [0.3]
    for _ in range(step_count):
        orbit.append(rate * orbit[-1] * (1 - orbit[-1]))
    return np.c_[orbit]


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


def assert_close(result, expected, reference_error=0.0):
    """Assert that the exponents lie within four combined standard errors of `expected`."""
    bound = 4 * np.hypot(result.errors, reference_error)
    assert np.all(np.abs(result.exponents - expected) < bound), (result, expected)
