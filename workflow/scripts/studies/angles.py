"""Angles between the leading covariant Lyapunov vectors, of equations and of networks."""

from typing import Any

from echolyap.lyapunov import CovariantVectors

from .storage import save_arrays

MAX_VECTOR_COUNT = 3


def plan_angle_sampling(job: Any, dt: float) -> tuple[int, int, int]:
    """Return the numbers of vectors, of steps `dt` per sample (one window), and of samples."""
    source = job.params.source
    window_steps = max(1, round(source["window"] / dt))
    duration = job.params.test_length * source["lyapunov_time"]
    sample_count = max(1, round(duration / (window_steps * dt)))
    return min(MAX_VECTOR_COUNT, source["exponents"]), window_steps, sample_count


def save_angle_densities(path: str, vectors: CovariantVectors) -> None:
    pairs, densities = zip(*vectors.densities.items(), strict=True)
    save_arrays(path, angles=vectors.angles, pairs=pairs, densities=densities)
