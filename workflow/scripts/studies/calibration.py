"""Fit the calibration to time series whose exponents are known."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil

import numpy as np
from scipy.optimize import minimize

from echolyap.inference import Calibration, Decision, InferenceConfig, classify_statistics

from .scoring import Case, score_case

MISS_RATE = 0.05  # nominal fraction of intervals that miss the true value
PASS_COUNT = 2  # the intervals and the verdicts depend on each other
DECIMALS = 3  # of a fitted value
INITIAL_CALIBRATION = Calibration(
    record=1.0,
    scatter=2.5,
    sensor=0.7,
    dynamical=4.0,
    stretching=0.2,
    later=0.1,
    bound=4.0,
    widest=0.6,
    disagreement=2.5,
    horizon=0.7,
    sustained=0.6,
    repeat=0.15,
)
INTERVAL_COEFFICIENTS = "record", "scatter", "sensor", "dynamical", "stretching"
COEFFICIENT_BOUNDS = 0, 10
LATER_COEFFICIENT_GRID = np.arange(2, 11) / 20
THRESHOLD_GRIDS = {
    "widest": np.linspace(0.3, 0.8, 11),  # a wider interval cannot support the verdict `chaotic`
    "disagreement": np.linspace(1.5, 4, 26),
    "horizon": np.linspace(0, 2, 21),
    "sustained": np.linspace(0.4, 0.9, 26),
    "repeat": np.linspace(0.04, 0.4, 19),
}
# A confident wrong answer costs more than none, and a false positive for chaos costs most.
WRONG_VERDICT_LOSSES = {"undetermined": 1, "regular": 2, "stochastic": 2, "chaotic": 10}
GROSS_ERROR_LOSS = 4
GROSS_ERROR_FACTOR = 1.5  # on λ1


def _classify_case(case: Case, calibration: Calibration) -> Decision:
    assert case.statistics
    return classify_statistics(case.statistics, InferenceConfig(calibration=calibration))


def _fit_interval_coefficients(cases: list[Case], calibration: Calibration) -> Calibration:
    """Minimize the interval score of λ1, relative to the truth (Gneiting and Raftery 2007)."""
    true_values = np.array([case.truth["exponents"][0] for case in cases])
    ensembles = [_classify_case(case, calibration).pooled for case in cases]
    errors = np.abs([pooled.values[0] for pooled in ensembles] / true_values - 1)

    def replace_coefficients(values: np.ndarray) -> Calibration:
        coefficients = zip(INTERVAL_COEFFICIENTS, values.tolist(), strict=True)
        return replace(calibration, **dict(coefficients))

    def compute_interval_score(values: np.ndarray) -> float:
        candidate = replace_coefficients(values.round(2 * DECIMALS))
        widths = [pooled.compute_half_widths(candidate)[0] for pooled in ensembles] / true_values
        return float(np.mean(widths + np.maximum(errors - widths, 0) / MISS_RATE))

    initial = [getattr(INITIAL_CALIBRATION, name) for name in INTERVAL_COEFFICIENTS]
    bounds = [COEFFICIENT_BOUNDS] * len(initial)
    optimum = minimize(compute_interval_score, initial, method="Nelder-Mead", bounds=bounds)
    return replace_coefficients(optimum.x.round(DECIMALS))


def _fit_later_coefficient(cases: list[Case], calibration: Calibration) -> Calibration:
    """The smallest value at which the intervals after λ1 reach their nominal coverage."""
    for coefficient in LATER_COEFFICIENT_GRID:
        calibration = replace(calibration, later=float(coefficient))
        scores = [score_case(case, InferenceConfig(calibration=calibration)) for case in cases]
        coverage = [is_covered for score in scores for is_covered in score.get("covered", [])[1:]]
        if sum(coverage) >= (1 - MISS_RATE) * len(coverage):
            break
    return calibration


def _compute_loss(case: Case, decision: Decision) -> int:
    if decision.verdict != case.truth["right"]:
        return WRONG_VERDICT_LOSSES[decision.verdict]
    if decision.verdict != "chaotic":
        return 0
    ratio = decision.pooled.values[0] / case.truth["exponents"][0]
    return 0 if 1 / GROSS_ERROR_FACTOR < ratio < GROSS_ERROR_FACTOR else GROSS_ERROR_LOSS


def _compute_losses(case: Case, candidates: list[Calibration]) -> list[int]:
    """The loss for each of `candidates`, which differ in one ascending threshold."""
    first, last = _classify_case(case, candidates[0]), _classify_case(case, candidates[-1])
    if [test.passed for test in first.tests] == [test.passed for test in last.tests]:
        return [_compute_loss(case, first)] * len(candidates)  # no outcome changes in between
    return [_compute_loss(case, _classify_case(case, candidate)) for candidate in candidates]


def _fit_thresholds(cases: list[Case], calibration: Calibration) -> Calibration:
    """Coordinate search: take the median of the values within one abstention of the least loss."""
    for name, grid in THRESHOLD_GRIDS.items():
        candidates = [
            replace(calibration, **{name: value}) for value in grid.round(DECIMALS).tolist()
        ]
        losses = np.zeros(len(candidates))
        for case in cases:
            losses += _compute_losses(case, candidates)
        indices = np.flatnonzero(losses <= losses.min() + WRONG_VERDICT_LOSSES["undetermined"])
        calibration = candidates[indices[len(indices) // 2]]
    return calibration


def fit_calibration(all_cases: Iterable[Case]) -> Calibration:
    cases = [case for case in all_cases if case.statistics]
    chaotic_cases = [case for case in cases if case.truth["right"] == "chaotic"]
    # The smallest bound that would hold if any chaotic series were classified as regular
    entropy_ratios = [
        truth["exponents"][0] / statistics.recurrence_entropy
        for truth, statistics in chaotic_cases
        if statistics
    ]
    bound = max(entropy_ratios, default=INITIAL_CALIBRATION.bound)
    calibration = replace(INITIAL_CALIBRATION, bound=ceil(10 * bound) / 10)
    for _ in range(PASS_COUNT):
        detected_cases = [
            case for case in chaotic_cases if _classify_case(case, calibration).verdict == "chaotic"
        ]
        if detected_cases:
            calibration = _fit_interval_coefficients(detected_cases, calibration)
            calibration = _fit_later_coefficient(detected_cases, calibration)
        calibration = _fit_thresholds(cases, calibration)
    return calibration
