"""Whole jobs as users start them: from Python, by command and through Snakemake."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nolds
import numpy as np
from inputs import simulate_recording
from project_copy import copy_project
from timing import BenchmarkRow, compare_times, make_row, measure_command

import echolyap

TWO_THREADS = {"OMP_NUM_THREADS": "2"}


def make_command_row(name: str, measurement: tuple[float, float], *notes: str) -> BenchmarkRow:
    seconds, megabytes = measurement
    return make_row(
        name, seconds, megabytes=megabytes, note="; ".join([f"{megabytes:.0f} MB", *notes])
    )


def _benchmark_startup(directory: Path, file: Path) -> Iterator[BenchmarkRow]:
    yield make_command_row(
        "command: --help", min(measure_command("echolyap", "--help") for _ in range(3))
    )
    for name, arguments in (("spectrum", "lorenz63"), ("infer", file)):
        empty_caches = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), str(directory / name))
        for label in ("first run after install", "later runs"):
            measurement = measure_command(
                "echolyap", name, arguments, **empty_caches, **TWO_THREADS
            )
            yield make_command_row(f"command: {name}, small, {label}", measurement)


def _benchmark_infer(directory: Path) -> Iterator[BenchmarkRow]:
    signal = simulate_recording("lorenz63", 0.025, 1_000_000, 0.01, rho=35)[:, 0]
    for sample_count in (1000, 10_000, 100_000, 1_000_000):
        np.savetxt(file := directory / f"{sample_count}.csv", signal[:sample_count], "%.6f")
        if sample_count == 1000:
            yield from _benchmark_startup(directory, file)
            continue
        measurement = measure_command("echolyap", "infer", file, **TWO_THREADS)
        yield make_command_row(f"command: infer, {sample_count:,} × 1", measurement)
    for name, data in (
        ("20,000 × 30", simulate_recording("rijke", 0.1, 20_000, 0.01, beta=6.9)),
        ("5,000 × 100", simulate_recording("lorenz96", 0.05, 5000, 0.01, variables=100)),
    ):
        np.save(file := directory / "channels.npy", data)
        yield make_command_row(
            f"command: infer, {name}", measure_command("echolyap", "infer", file, **TWO_THREADS)
        )
    for sample_count in (1000, 10_000):
        segment = signal[:sample_count]
        our_time, peer_time = compare_times(
            partial(echolyap.infer, segment), partial(nolds.lyap_e, segment), 1
        )
        # The two do not agree, so each one's error stands beside its time.
        expected = 0.025 * echolyap.spectrum("lorenz63", parameters={"rho": 35}).exponents[0]
        estimates = echolyap.infer(segment).exponents[:1], nolds.lyap_e(segment)[:1]
        errors = [
            f"{abs(estimate[0] / expected - 1):.0%} off" if len(estimate) else "withheld"
            for estimate in estimates
        ]
        note = f"2 cores; λ1 is {errors[0]}, and the peer's {errors[1]}"
        yield make_row(
            f"Python: infer, {sample_count:,} × 1", our_time, "nolds.lyap_e", peer_time, note=note
        )


def _benchmark_workflow(directory: Path) -> Iterator[BenchmarkRow]:
    """The same jobs on one core and on two."""
    copy_project(directory, {})
    files = [{"path": "10000.csv", "dt": dt} for dt in (1, 2, 3, 4)]
    paper_config = {"members": 2, "target_parts": 2}
    (directory / "own.json").write_text(json.dumps({"recordings": files, "paper": paper_config}))

    def run_snakemake(cores: int, target: str) -> tuple[float, float]:
        options = "--cores", cores, "--configfile", "own.json"
        return measure_command("snakemake", target, *options, directory=directory)

    for name, target in (
        ("4 recordings", "recordings"),
        ("paper, 2 networks", "paper"),
    ):
        times = []
        for cores in (1, 2):
            shutil.rmtree(directory / "results", ignore_errors=True)
            times.append(run_snakemake(cores, target))
        note = f"2 cores give {times[0][0] / times[1][0]:.2f} times 1"
        yield make_command_row(f"Snakemake: {name}", times[1], note)
    yield make_command_row("Snakemake: nothing to do", run_snakemake(2, "paper"))


def run_benchmarks() -> Iterator[BenchmarkRow]:
    with tempfile.TemporaryDirectory() as directory:
        yield from _benchmark_infer(Path(directory))
        yield from _benchmark_workflow(Path(directory))
