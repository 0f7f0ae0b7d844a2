"""Spectra and sweeps against the fastest peers: heyoka for flows, and pynamicalsys for maps.

Equal lengths of run have equal statistical error, so rows compare the time for a unit of length.
Ours is that of the whole public call, over the length that entered its answer.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import heyoka
import numpy as np
from pynamicalsys import DiscreteDynamicalSystem
from timing import BenchmarkRow, compare_times, make_row

import echolyap
from echolyap._runtime.arrays import Array
from echolyap.systems import BUILTIN_SYSTEMS
from echolyap.systems.system import System

BATCH_SIZE = 16
SEEDS = 5, 6, 7


def _evaluate_henon_heiles(state: Any) -> list[Any]:
    x, y, u, v = state
    return [u, v, -x - 2 * x * y, -y - x * x + y * y]


def _make_heyoka_run(
    system: System, tolerance: float, qr_interval: float, interval_count: int
) -> Callable[[], Array]:
    """A run in heyoka's batch mode, with a QR every `qr_interval`, that returns the exponents."""
    initial_states = np.transpose(
        [system.make_initial_state(np.random.default_rng(i)) for i in range(BATCH_SIZE)]
    ).copy()
    size, names = (
        len(initial_states),
        heyoka.make_vars(*(f"x{i}" for i in range(len(initial_states)))),
    )
    rates = system.bind_parameters(system.function)(np.array(names, dtype=object))
    equations = heyoka.var_ode_sys(list(zip(names, rates, strict=True)), heyoka.var_args.vars)
    solver = heyoka.taylor_adaptive_batch(
        equations, initial_states, tol=tolerance, compact_mode=False
    )
    tangents = solver.state[size:].reshape(size, size, BATCH_SIZE).transpose(2, 0, 1)

    def run_peer() -> Array:
        growth = np.empty((interval_count // BATCH_SIZE, BATCH_SIZE, size))
        for interval_growth in growth:
            solver.propagate_for(qr_interval)
            tangents[:], r = np.linalg.qr(tangents)
            interval_growth[:] = r.diagonal(0, 1, 2)
        return np.log(np.abs(growth)).mean(axis=(0, 1)) / qr_interval

    return run_peer


def _benchmark_flow(
    name: str,
    system: System,
    tolerance: float,
    qr_interval: float,
    interval_count: int,
    max_relative_error: float,
) -> BenchmarkRow:
    """The median over SEEDS, since an occasional run refines its steps and restarts."""
    run_peer = _make_heyoka_run(system, tolerance, qr_interval, interval_count)
    peer_exponent, times = run_peer()[0], []
    for seed in SEEDS:
        run_echolyap = partial(echolyap.spectrum, system, seed=seed)
        result = run_echolyap()
        assert abs(peer_exponent / result.exponents[0] - 1) < max_relative_error
        our_time, peer_time = compare_times(run_echolyap, run_peer, 1)
        times.append((our_time / result.duration, peer_time / interval_count / qr_interval))
    our_time, peer_time = np.median(times, axis=0)
    return make_row(name, our_time, "heyoka", peer_time, unit="unit of time")


def benchmark_henon_sweep() -> BenchmarkRow:
    values, steps = np.linspace(1.0, 1.4, 200), 20_000
    peer = DiscreteDynamicalSystem(model="henon map")

    def run_peer() -> Array:
        return np.array(
            [peer.lyapunov([0.1, 0.1], steps, [a, 0.3], transient_time=1000) for a in values]
        )

    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        result = echolyap.sweep("henon", {"a": values})
        assert np.median(np.abs(result.exponents - run_peer())) < 0.005
        # No point of ours has a shorter run, and so none a larger error.
        assert min(point.spectrum.duration for point in result.points if point.spectrum) >= steps
        our_time, peer_time = compare_times(
            lambda: echolyap.sweep("henon", {"a": values}), run_peer, 2
        )
    return make_row(
        "henon_sweep", our_time / len(values), "pynamicalsys", peer_time / len(values), unit="point"
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    heiles = echolyap.Flow(
        _evaluate_henon_heiles, [0, -0.25, np.sqrt(0.25 - 0.25**2 - 2 * 0.25**3 / 3), 0]
    )
    yield _benchmark_flow("lorenz63_heyoka", BUILTIN_SYSTEMS["lorenz63"], 1e-6, 1.5, 32_000, 0.02)
    yield _benchmark_flow("lorenz96_heyoka", BUILTIN_SYSTEMS["lorenz96"], 1e-6, 3, 6400, 0.05)
    yield _benchmark_flow("henon_heiles_heyoka", heiles, 1e-15, 100, 16_000, 0.3)
    yield benchmark_henon_sweep()
