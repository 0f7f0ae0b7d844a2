"""Side-by-side timing, and the row that reports it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

Workload = Callable[[], Any]
BenchmarkRow = dict[str, Any]

# A child inherits its parent's peak RSS, so a small intermediate process takes the measurement.
MEASUREMENT_SCRIPT = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_seconds(workload: Workload) -> float:
    start = time.perf_counter()
    workload()
    return time.perf_counter() - start


def compare_times(
    run_echolyap: Workload, run_peer: Workload, repeats: int = 5
) -> tuple[float, float]:
    """The minimum time of each, interleaved so that both see the same machine load."""
    times = [(measure_seconds(run_echolyap), measure_seconds(run_peer)) for _ in range(repeats)]
    return min(t for t, _ in times), min(t for _, t in times)


def measure_command(
    *arguments: Any, directory: Any = None, **environment: str
) -> tuple[float, float]:
    """The seconds that `python -m ...` takes, and the megabytes of its largest process."""
    command = [sys.executable, "-c", MEASUREMENT_SCRIPT, sys.executable, "-m", *map(str, arguments)]
    process = subprocess.run(
        command, cwd=directory, env=os.environ | environment, text=True, capture_output=True
    )
    if process.returncode:
        raise RuntimeError(process.stderr)
    seconds, peak_memory = map(float, process.stdout.split())
    return seconds, peak_memory / (1e6 if sys.platform == "darwin" else 1e3)


def make_row(
    name: str,
    our_time: float,
    peer: str | None = None,
    peer_time: float | None = None,
    **extra_fields: Any,
) -> BenchmarkRow:
    """Times are seconds for each `unit`, or else for the whole job."""
    speedup = peer_time / our_time if peer_time else None
    return {
        "name": name,
        "peer": peer,
        "speedup": speedup,
        "ours": our_time,
        "theirs": peer_time,
        **extra_fields,
    }
