"""Call `train_esn` with the paper's architecture and the `echo_state` settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from echolyap import Network, train_esn
from echolyap.networks import EchoStateConfig

from .job import make_job_rng

MIN_VALIDATION_STEPS = 1000  # the least that EchoStateConfig accepts


def train_paper_esn(
    job: Any,
    data: np.ndarray,
    dt: float,
    attempt: int = 0,
    test_length: float = 0,
    hyperparameters: Mapping[str, float] | None = None,
    input_noise: float = 0,
    seed_count: int = 1,
) -> Network:
    """Train the reservoir of `attempt`, and validate it over `test_length` Lyapunov times.

    Without `hyperparameters`, they are tuned on that reservoir.
    """
    settings = job.params.network
    search = settings["search"]
    values = hyperparameters or search  # numbers, or bounds and candidates

    def count_steps(lyapunov_times: float) -> int:
        return max(1, round(lyapunov_times * job.params.source["lyapunov_time"] / dt))

    config = EchoStateConfig(
        connectivity=settings["connectivity"],
        exact_connectivity=settings["exact_connectivity"],
        center=False,
        preprocess=False,
        folds=search["folds"],
        grid=search["grid"],
        linear_spectral_radius=search["linear_spectral_radius"],
        bayesian_steps=search["bayesian_steps"],
        score_tolerance=0,
        validation_steps=max(MIN_VALIDATION_STEPS, count_steps(test_length)),
    )
    return train_esn(
        data,
        dt,
        settings["neurons"],
        make_job_rng(job, "reservoir", attempt),
        input_scaling=values["input_scaling"],
        spectral_radius=values["spectral_radius"],
        tikhonov=values["tikhonov"],
        leak_rate=1,
        input_noise=input_noise,
        input_connectivity=1,
        seeds=seed_count,
        washout=count_steps(settings["washout"]),
        horizon=count_steps(search["horizon"]),
        stride=1,
        columns=range(1, data.shape[1] + 1),  # disables the detection of time axes and counters
        config=config,
    )
