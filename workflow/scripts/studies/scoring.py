"""Score inferences against the ground truth. `undetermined` always counts as incorrect."""

from typing import Any, NamedTuple

import numpy as np

from echolyap.inference import InferenceConfig, TestStatistics, classify_statistics

from .storage import load_merged_json

NEUTRAL_TOLERANCE = 0.02  # a reference exponent below this fraction of λ1 is a flow's zero


class Case(NamedTuple):
    """One time series of the scoreboard. It has no statistics if preprocessing rejected it."""

    truth: dict[str, Any]
    statistics: TestStatistics | None


def load_cases(truth_paths: list[str], statistics_paths: list[str]) -> dict[str, Case]:
    truths = load_merged_json(truth_paths)
    return {
        name: Case(truths[name], TestStatistics(**fields) if fields else None)
        for name, fields in load_merged_json(statistics_paths).items()
    }


def check_coverage(intervals: np.ndarray, true_exponents: list[float]) -> list[bool]:
    """Whether each interval covers its exponent.

    A zero exponent is trivially covered, and is skipped. A surplus interval counts as a miss.
    """
    coverage = [
        bool(low <= exponent <= high)
        for (low, high), exponent in zip(intervals, true_exponents, strict=False)
        if abs(exponent) >= NEUTRAL_TOLERANCE * true_exponents[0]
    ]
    return coverage + [False for _ in intervals[len(true_exponents) :]]


def score_case(case: Case, config: InferenceConfig) -> dict[str, Any]:
    """The ground truth, the verdict and, for a chaotic system, the errors of the estimates."""
    if case.statistics is None:
        return case.truth | {"verdict": "undetermined"}
    decision = classify_statistics(case.statistics, config)
    score = case.truth | {"verdict": decision.verdict}
    if case.truth["right"] != "chaotic":
        return score
    estimate, true_exponents = decision.estimate, case.truth["exponents"]
    if estimate.upper_bound is not None:
        return score | {"bounded": bool(true_exponents[0] <= estimate.upper_bound)}
    if estimate.dimension_interval is None:
        return score
    if true_dimension := case.truth["dimension"]:
        low, high = estimate.dimension_interval
        score["dimension_error"] = abs(estimate.dimension / true_dimension - 1)
        score["dimension_covered"] = bool(low <= true_dimension <= high)
    return score | {
        "ratio": estimate.exponents[0] / true_exponents[0],
        "half_width": np.ptp(estimate.intervals[0]) / 2 / estimate.exponents[0],
        "covered": check_coverage(estimate.intervals, true_exponents),
    }
