"""Closed-loop runs of trained networks: seed selection and Lyapunov exponents."""

from collections.abc import Callable
from typing import Any, NamedTuple

from echolyap import Network, spectrum

from .storage import save_json


class Candidate(NamedTuple):
    network: Network
    failures: list[str]  # of the closed-loop validation
    error: float  # ranks rejected candidates


def compute_network_spectrum(
    network: Network, source: dict[str, Any], test_length: float, seed: int = 0
) -> Any:
    """Run `network` for `test_length` Lyapunov times of `source`. `seed` selects the trajectory."""
    duration = test_length * source["lyapunov_time"]
    return spectrum(
        network, source["exponents"], duration=duration, window=source["window"], seed=seed
    )


def save_first_accepted_network(job: Any, train_candidate: Callable[[int], Candidate]) -> None:
    """Call `train_candidate(attempt)` until a network passes closed-loop validation.

    If all attempts are rejected, the one of least error is saved, and the study reports that.
    """
    rejected = []
    for attempt in range(job.params.max_attempts):
        candidate = train_candidate(attempt)
        print(f"Attempt {attempt}: {'; '.join(candidate.failures) or 'accepted'}")
        if not candidate.failures:
            break
        rejected.append(candidate)
    else:
        candidate = min(rejected, key=lambda candidate: candidate.error)
    candidate.network.save(job.output.network)
    save_json(job.output.attempts, {"rejected": len(rejected), "accepted": not candidate.failures})
