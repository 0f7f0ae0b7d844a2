"""Score the inferences of a case against its reference. A missing answer has infinite error."""

from typing import Any

import numpy as np

from ..comparison import sort_columns, summarize_spectra
from ..scoring import NEUTRAL_TOLERANCE, check_coverage
from .cases import TUBE, FieldCase

RESULT_KEYS = (
    "verdict",
    "reasons",
    "exponents",
    "intervals",
    "kaplan_yorke",
    "mode_count",
    "seconds",
)
NEGATIVE_INDICES = slice(2, 14)  # λ3..λ14, which are scored for the tube alone
# One for each continuous symmetry. The other systems have only that of time translation.
ZERO_EXPONENT_COUNTS = {
    **dict.fromkeys(["ks22", "ks60", "ks100", "kolmogorov"], 2),
    "ginzburg-landau": 3,
    "sine-lattice": 0,
}


def pool_reference_runs(system: str, spectra: np.ndarray) -> dict[str, Any]:
    """Pool spectra of shape (run, exponent), with the symmetries' exponents set to zero.

    The error of the finite differences splits nearly equal exponents but conserves their sum,
    so the next smallest exponent receives the remainder.
    """
    spectra, zero_count = sort_columns(spectra), ZERO_EXPONENT_COUNTS.get(system, 1)
    indices = np.argsort(np.abs(spectra.mean(axis=0)))
    spectra[:, indices[zero_count]] += spectra[:, indices[:zero_count]].sum(axis=1)
    spectra[:, indices[:zero_count]] = 0
    return summarize_spectra(spectra)


def _count_false_positives(result: dict[str, Any], true_positive_count: int) -> int:
    return sum(low > 0 for low, _ in result["intervals"][true_positive_count:])


def _score_record(
    case: FieldCase, result: dict[str, Any], reference: dict[str, Any]
) -> dict[str, float]:
    expected = np.asarray(reference["exponents"])
    listed = np.array(result["exponents"][: len(expected)])
    errors = np.full(len(expected), np.inf)
    errors[: len(listed)] = np.abs(listed - expected[: len(listed)])
    threshold = NEUTRAL_TOLERANCE * expected[0]
    positive_count_error = abs(np.sum(listed > threshold) - np.sum(expected > threshold))
    dimension_ratio = (result.get("kaplan_yorke") or np.inf) / reference["kaplan_yorke"]["value"]
    scores = {
        "exponent_error": errors[0] / expected[0],
        "dimension_error": abs(dimension_ratio - 1),
        "unlisted_count": len(expected) - len(listed),
        "positive_count": np.sum(listed > threshold),
        "positive_count_error": positive_count_error if len(listed) else np.inf,
        "rms_error": np.sqrt(np.mean(errors[: len(listed)] ** 2)) if len(listed) else np.inf,
        "half_width": np.ptp(result["intervals"][0]) / 2 / expected[0] if len(listed) else np.inf,
    }
    if case.system == TUBE:
        scores["negative_error"] = np.mean(errors[NEGATIVE_INDICES] / -expected[NEGATIVE_INDICES])
    return scores


def score_case(
    case: FieldCase, results: list[dict[str, Any]], reference: dict[str, Any] | None
) -> dict[str, Any]:
    """Return medians over the records, but totals of false positives and of covering intervals."""
    if reference is None:
        return {"false_positive_count": sum(_count_false_positives(r, 0) for r in results)}
    expected = reference["exponents"]
    positive_count = int(np.sum(np.greater(expected, NEUTRAL_TOLERANCE * expected[0])))
    records = [_score_record(case, result, reference) for result in results]
    medians = {key: np.median([record[key] for record in records]) for key in records[0]}
    coverage = [check_coverage(r["intervals"][: len(expected)], expected) for r in results]
    return {key: median if np.isfinite(median) else None for key, median in medians.items()} | {
        "true_positive_count": positive_count,
        "false_positive_count": sum(_count_false_positives(r, positive_count) for r in results),
        "leading_covered": [flags[0] for flags in coverage if flags],
        "covered": [flag for flags in coverage for flag in flags],
    }


def summarize_case(
    case: FieldCase, results: list[dict[str, Any]], reference: dict[str, Any] | None
) -> dict[str, Any]:
    scores, targets = score_case(case, results, reference), case.targets or {}
    return {
        "title": case.title,
        "noise": case.noise,
        "expected_verdict": case.expected_verdict,
        "reference": reference,
        "records": [{key: result.get(key) for key in RESULT_KEYS} for result in results],
        "scores": scores,
        "targets": targets,
        "missed_targets": [
            key for key, limit in targets.items() if scores[key] is None or scores[key] > limit
        ],
    }
