"""`infer` on fields: time, memory, scaling, and data-to-spectrum against reservoirpy."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from bench_interfaces import TWO_THREADS, make_command_row
from field_peer import PeerConfig, compute_closed_loop_exponents, fit_reservoir
from inputs import simulate_recording
from threadpoolctl import threadpool_limits
from timing import BenchmarkRow, make_row, measure_command

import echolyap
from echolyap._runtime.arrays import Array
from echolyap.lyapunov import compute_kaplan_yorke
from studies.fields.cases import interpolate_snapshots
from studies.fields.systems import SYSTEMS, make_kuramoto_sivashinsky_2d, simulate_snapshots
from studies.storage import load_json

type Estimate = tuple[float | None, float | None]  # λ1 and the Kaplan-Yorke dimension

SEED, SNAPSHOT_COUNT, CHUNK_SIZE = 7, 20_000, 500
SCALING_COUNTS = 10_000, 20_000, 40_000, 80_000
RESERVOIR_SIZES = 125, 250, 500, 1000, 2000, 4000
# Sums of the two relative errors that differ by less are within the sampling error of λ1.
ERROR_TOLERANCE = 0.03


class Comparison(NamedTuple):
    system: str
    reference: tuple[float, float]  # λ1 and the dimension, from the workflow's `fields` target
    record_count: int
    peer_config: PeerConfig  # the best of a search on another record
    peer_exponent_count: int  # enough for the dimension


COMPARISONS = {
    "field_spectrum": Comparison("ks22", (0.049, 4.246), 3, PeerConfig(0.03, 0.01, 1e-7, 3e-3), 6),
    "field_spectrum, L = 60": Comparison(
        "ks60", (0.0861, 12.56), 1, PeerConfig(0.04, 0.3, 1e-7, 0.1), 15
    ),
}


class Measurement(NamedTuple):
    seconds: float
    exponent_error: float  # infinite without an estimate
    dimension_error: float

    @property
    def total_error(self) -> float:
        return self.exponent_error + self.dimension_error

    def format_errors(self) -> str:
        return " and ".join(f"{error:.1%}" if error < np.inf else "none" for error in self[1:])


def _estimate_with_echolyap(snapshots: Array, dt: float) -> Estimate:
    result = echolyap.infer(snapshots, dt)
    return next(iter(result.exponents), None), result.kaplan_yorke


def _estimate_with_peer(
    comparison: Comparison, neuron_count: int, snapshots: Array, dt: float
) -> Estimate:
    model = fit_reservoir(snapshots, neuron_count, comparison.peer_config)
    exponents = compute_closed_loop_exponents(
        *model, comparison.peer_exponent_count, len(snapshots)
    )
    return exponents[0] / dt, compute_kaplan_yorke(exponents)


def _measure_estimator(
    estimator: Callable[[Array, float], Estimate], comparison: Comparison, records: Array
) -> Measurement:
    """Return the medians over `records`."""
    measurements = []
    for snapshots in records:
        start = time.perf_counter()
        estimate = estimator(snapshots, SYSTEMS[comparison.system].dt)
        ratios = np.divide([value or np.inf for value in estimate], comparison.reference)
        measurements.append([time.perf_counter() - start, *np.abs(ratios - 1)])
    return Measurement(*np.median(measurements, axis=0).tolist())


def _compare_with_peer(name: str, comparison: Comparison) -> BenchmarkRow:
    """Charge the peer for its smallest reservoir that is as accurate as ours, or as its best."""
    rng = np.random.default_rng(SEED)
    records = simulate_snapshots(
        SYSTEMS[comparison.system], comparison.record_count, SNAPSHOT_COUNT, rng
    )
    echolyap.infer(records[0, : SNAPSHOT_COUNT // 4])  # loads the compiled kernels
    ours = _measure_estimator(_estimate_with_echolyap, comparison, records)
    peers = {}
    for size in RESERVOIR_SIZES:
        estimator = partial(_estimate_with_peer, comparison, size)
        with threadpool_limits(2):
            peers[size] = _measure_estimator(estimator, comparison, records)
        if peers[size].total_error <= ours.total_error + ERROR_TOLERANCE:
            break
    best_error = max(ours.total_error, min(peer.total_error for peer in peers.values()))
    size = min(size for size in peers if peers[size].total_error <= best_error + ERROR_TOLERANCE)
    errors = {
        f"{side}_{key}": value if value < np.inf else None
        for side, measurement in (("our", ours), ("peer", peers[size]))
        for key, value in measurement._asdict().items()
        if key != "seconds"
    }
    note = (
        f"{size} neurons; errors of λ1 and the dimension: {ours.format_errors()}, "
        f"the peer's {peers[size].format_errors()}"
    )
    peer = "reservoirpy, sparse NumPy QR"
    return make_row(
        name, ours.seconds, peer, peers[size].seconds, note=note, neurons=size, **errors
    )


def _benchmark_array(snapshots: Array, dt: float) -> BenchmarkRow:
    start = time.perf_counter()
    result = echolyap.infer(snapshots, dt)
    seconds = time.perf_counter() - start
    note = f"`{result.verdict}`; {1e3 * seconds / len(snapshots):.2f} ms per snapshot"
    return make_row(
        "Python: infer, field of {:,} × {}".format(*snapshots.shape), seconds, note=note
    )


def _benchmark_large_file(directory: Path, point_count: int = 128) -> BenchmarkRow:
    """2D Kuramoto-Sivashinsky, of Kaplan-Yorke dimension 13, interpolated from 24 × 24 points."""
    system = make_kuramoto_sivashinsky_2d(18, 24)
    (coarse,) = simulate_snapshots(system, 1, SNAPSHOT_COUNT, np.random.default_rng(SEED))
    shape = SNAPSHOT_COUNT, point_count, point_count
    snapshots = np.lib.format.open_memmap(path := directory / "field.npy", "w+", np.float64, shape)
    for start in range(0, SNAPSHOT_COUNT, CHUNK_SIZE):
        chunk = slice(start, start + CHUNK_SIZE)
        snapshots[chunk] = interpolate_snapshots(coarse[chunk], point_count)
    snapshots.flush()
    arguments = "infer", path, "--dt", system.dt, "--out", directory / "report"
    measurement = measure_command("echolyap", *arguments, **TWO_THREADS)
    verdict = load_json(directory / "report/result.json")["verdict"]
    name = "command: infer with the report, {:,} × {} × {}".format(*shape)
    return make_command_row(
        name, measurement, f"a file of {snapshots.nbytes / 1e9:.1f} GB", f"`{verdict}`"
    )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    system = SYSTEMS["ks22"]
    with patch.dict(os.environ, TWO_THREADS):
        for name, comparison in COMPARISONS.items():
            yield _compare_with_peer(name, comparison)
        (record,) = simulate_snapshots(system, 1, max(SCALING_COUNTS), np.random.default_rng(SEED))
        for snapshot_count in SCALING_COUNTS:
            yield _benchmark_array(record[:snapshot_count], system.dt)
        yield _benchmark_array(
            simulate_recording("lorenz96", 0.05, 5000, 0.01, variables=100), 0.05
        )
    with tempfile.TemporaryDirectory() as directory:
        yield _benchmark_large_file(Path(directory))
