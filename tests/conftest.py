import os

# Tests run two at a time, so each keeps to one thread.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.systems import BUILTIN_SYSTEMS
from studies.sensors import add_measurement_noise

TRANSIENT_LENGTH = 1000

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def record():
    def simulate_recording(name, dt, samples, noise=0.0, seed=0):
        rng = make_rng(seed, name)
        solver = BUILTIN_SYSTEMS[name].make_solver(0, dt, rng)
        clean = compute_trajectory(solver, TRANSIENT_LENGTH + samples)[TRANSIENT_LENGTH:]
        return add_measurement_noise(clean, noise, rng)

    return simulate_recording


@pytest.fixture(scope="session")
def noisy_lorenz(record):
    """The x coordinate of the Lorenz system at dt = 0.05, with 1% measurement noise."""
    return record("lorenz63", 0.05, 6000, noise=0.01, seed=21)[:, 0]


@pytest.fixture(scope="session")
def noisy_henon(record):
    """The x coordinate of the Hénon map, with 1% measurement noise."""
    return record("henon", 1, 4000, noise=0.01, seed=5)[:, 0]
