"""Inputs for the benchmarks, from seeds and parameters that nothing was tuned on."""

from echolyap._runtime.arrays import Array
from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.systems import BUILTIN_SYSTEMS


def simulate_recording(
    name: str, dt: float, sample_count: int, noise_level: float, **parameters: float
) -> Array:
    rng = make_rng(7, name)
    solver = BUILTIN_SYSTEMS[name].set(**parameters).make_solver(0, dt, rng)
    compute_trajectory(solver, 10_000)
    clean = compute_trajectory(solver, sample_count)
    return rng.normal(clean, noise_level * clean.std(axis=0))
