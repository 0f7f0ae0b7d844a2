"""The log and the random streams of a Snakemake job."""

import atexit
import os
import sys
import time
from typing import Any

import numpy as np

from echolyap import make_rng


def start_job() -> Any:
    """Return the script's `snakemake` object, and redirect stdout and stderr to its log."""
    job = sys.modules["__main__"].snakemake
    with open(job.log[0], "w") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    start_time = time.perf_counter()
    atexit.register(lambda: print(f"Elapsed time: {time.perf_counter() - start_time:.1f} s"))
    return job


def make_job_rng(job: Any, *stream: object) -> np.random.Generator:
    """Return the random stream named `stream` of the job's source and ensemble member."""
    return make_rng(job.params.seed, job.wildcards.source, job.wildcards.get("member"), *stream)
