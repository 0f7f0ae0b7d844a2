"""Check that results survive kills, concurrent first runs, a full disk and a read-only install."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from project_copy import ROOT, SNAKEMAKE_COMMAND, copy_project, read_summaries

KILL_COUNT = 20
SPECTRUM_COMMAND = [sys.executable, "-m", "echolyap", "spectrum", "rossler", "--json"]


def limit_file_size() -> None:
    """No file can grow past 200 kB, so writes fail halfway, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))


def run_workflow(directory: Path, cores: int, timeout: float | None = None, **options: Any) -> int:
    """Kill the workflow and all its jobs after `timeout` seconds. Returns the exit status."""
    command = [*SNAKEMAKE_COMMAND, "--quiet", "rules", "progress", "host", "--cores", str(cores)]
    with subprocess.Popen(command, cwd=directory, start_new_session=True, **options) as run:
        try:
            run.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
    return run.returncode


def check_interrupted_runs(directory: Path) -> None:
    clean, interrupted = (copy_project(directory / name, {}) for name in ("clean", "tué à moitié"))
    assert run_workflow(interrupted, 2, preexec_fn=limit_file_size) == 1
    rng = random.Random(0)
    for _ in range(KILL_COUNT):
        assert run_workflow(interrupted, 2, rng.uniform(1, 8)) == -signal.SIGKILL
    assert run_workflow(interrupted, 2) == run_workflow(clean, 1) == 0
    assert read_summaries(interrupted) == read_summaries(clean)
    print(f"After a full disk and {KILL_COUNT} kills, two cores match a clean run on one.")


def check_concurrent_first_runs(directory: Path, expected: bytes) -> None:
    caches = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), str(directory / "cache"))
    options: dict[str, Any] = {"env": os.environ | caches, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen(SPECTRUM_COMMAND, **options) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == [expected] * 2
    assert subprocess.run(SPECTRUM_COMMAND, **options).stdout == expected
    print("Two first runs at once, and a third from their cache, agree.")


def check_read_only_install(directory: Path, expected: bytes) -> None:
    """A file blocks the path of each cache directory, which stops even root."""
    package = directory / "install" / "echolyap"
    shutil.copytree(ROOT / "src/echolyap", package, ignore=shutil.ignore_patterns("__pycache__"))
    for init_file in list(package.rglob("__init__.py")):
        init_file.with_name("__pycache__").touch()
    for cache in (directory / "user cache", package / "__pycache__"):
        environment = {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(cache)}
        assert subprocess.check_output(SPECTRUM_COMMAND, env=os.environ | environment) == expected
    print("A read-only install works, with a writable cache directory and without.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        expected = subprocess.check_output(SPECTRUM_COMMAND)
        check_concurrent_first_runs(Path(directory), expected)
        check_read_only_install(Path(directory), expected)
        check_interrupted_runs(Path(directory))
