"""`inspect`, `scan`, `sweep` and the report, by command, on small and large inputs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bench_interfaces import TWO_THREADS, make_command_row
from inputs import simulate_recording
from timing import BenchmarkRow, compare_times, make_row, measure_command

import echolyap


def _benchmark_command(name: str, *arguments: Any) -> BenchmarkRow:
    return make_command_row(
        f"command: {name}", measure_command("echolyap", *arguments, **TWO_THREADS)
    )


def _benchmark_reading(directory: Path, signal: Any) -> Iterator[BenchmarkRow]:
    seconds = np.arange(len(signal)) / 1000
    dates = pd.to_datetime(seconds, unit="s").strftime("%d.%m.%Y %H:%M:%S.%f").str[:-3]
    pd.DataFrame({"t": seconds, "p": signal})[:1000].to_csv(
        file := directory / "a.csv", index=False
    )
    yield _benchmark_command("inspect, 1,000 rows", "inspect", file)
    for name, time_column in (("seconds", seconds), ("dates", dates)):
        pd.DataFrame({"t": time_column, "p": signal.round(6)}).to_csv(file, index=False)
        assert np.allclose(echolyap.inspect(file).data[:, 0], pd.read_csv(file)["p"])
        our_time, peer_time = compare_times(
            lambda: echolyap.inspect(file), lambda: pd.read_csv(file), 3
        )
        note = "the peer only splits the text, and finds no time axis"
        yield make_row(
            f"Python: inspect, 1,000,000 rows with {name}",
            our_time,
            "pandas.read_csv",
            peer_time,
            note=note,
        )


def run_benchmarks() -> Iterator[BenchmarkRow]:
    signal = simulate_recording("lorenz63", 0.05, 1_000_000, 0.01, rho=35)[:, 0]
    with tempfile.TemporaryDirectory() as name:
        yield from _benchmark_reading(directory := Path(name), signal)
        np.save(file := directory / "a.npy", signal[:10_000])
        yield _benchmark_command("infer, 10,000 × 1, no report", "infer", file)
        yield _benchmark_command(
            "infer, 10,000 × 1, with the report", "infer", file, "--out", directory / "out"
        )
        for count in (4, 40):
            np.save(file, signal[: 5000 * count])
            yield _benchmark_command(
                f"scan, {count} windows of 5,000", "scan", file, "--window", 5000
            )
        for i in range(12):
            np.save(directory / f"run{i}.npy", signal[10_000 * i :][:10_000])
        yield _benchmark_command(
            "scan, 12 chaotic runs of 10,000",
            "scan",
            directory / "run*",
            "--out",
            directory / "out",
        )
    for count in (10, 2000):
        yield _benchmark_command(
            f"sweep, {count:,} points of Hénon", "sweep", "henon", "--over", f"a=1:1.4:{count}"
        )
