"""Scores on both splits of the scoreboard. A case without an estimate has infinite error."""

from typing import Any

import numpy as np

from ..dysts_flows import TIME_LIMIT
from .markdown import format_count, format_table

type Score = dict[str, Any]  # an entry of the summary's `records`; `right` is the expected verdict

ACCURACY_HEADER = [
    "Chaotic series",
    "Classified `chaotic`",
    "Median error of λ1",
    "Within 10%",
    "Off 1.5-fold",
    "Interval coverage",
    "Half-width",
    "Dimension within 5%",
    "nolds: median error",
]
VERDICT_HEADER = [
    "Series",
    "Correct",
    "`undetermined`",
    "False `chaotic`",
    "Other errors",
    "Chaotic or regular: correct",
    "0-1 test: correct",
]
REFERENCE_RELATIVE_ERROR = 0.02  # allowed for λ1 of a test case, whose standard error is about 1%


def _format_median(errors: list[float]) -> str:
    return f"{np.median(errors):.1%}" if errors and np.isfinite(np.median(errors)) else "none"


def _format_correct_count(scores: list[Score]) -> str:
    return format_count([score["verdict"] == score["right"] for score in scores])


def _select_scores(scores: list[Score], key: str, *values: str) -> list[Score]:
    return [score for score in scores if score[key] in values]


def _format_accuracy(scores: list[Score]) -> list[Any]:
    estimated = [score for score in scores if "ratio" in score]
    errors = [abs(score.get("ratio", np.inf) - 1) for score in scores]
    dimension_errors = [score.get("dimension_error", 1) for score in scores if score["dimension"]]
    return [
        format_count(["ratio" in score for score in scores]),
        _format_median(errors),
        f"{np.mean(np.less(errors, 0.1)):.0%}",
        sum(not 1 / 1.5 < score["ratio"] < 1.5 for score in estimated),
        format_count([is_covered for score in estimated for is_covered in score["covered"]]),
        _format_median([score["half_width"] for score in estimated]),
        format_count([error < 0.05 for error in dimension_errors]),
        _format_median([abs(score["nolds"] / score["exponents"][0] - 1) for score in scores]),
    ]


def _check_zero_one_verdicts(scores: list[Score], threshold: float) -> list[bool]:
    return [(score["zero_one"] > threshold) == (score["right"] == "chaotic") for score in scores]


def fit_zero_one_threshold(scores: list[Score]) -> float:
    """Maximize the balanced accuracy of the 0-1 test over chaotic and regular cases."""
    classes = [_select_scores(scores, "right", verdict) for verdict in ("chaotic", "regular")]

    def sum_recalls(threshold: float) -> float:
        return sum(
            np.mean(_check_zero_one_verdicts(cases, threshold)) for cases in classes if cases
        )

    return max(np.linspace(0, 1, 101), key=sum_recalls)


def _format_verdicts(scores: list[Score], zero_one_threshold: float) -> list[Any]:
    wrong_verdicts = [score["verdict"] for score in scores if score["verdict"] != score["right"]]
    undetermined_count = wrong_verdicts.count("undetermined")
    false_chaotic_count = wrong_verdicts.count("chaotic")
    # The 0-1 test assumes determinism, so stochastic cases do not count against it.
    deterministic = _select_scores(scores, "right", "chaotic", "regular")
    return [
        _format_correct_count(scores),
        undetermined_count,
        false_chaotic_count,
        len(wrong_verdicts) - undetermined_count - false_chaotic_count,
        _format_correct_count(deterministic),
        format_count(_check_zero_one_verdicts(deterministic, zero_one_threshold)),
    ]


def format_scores(scores: list[Score], zero_one_threshold: float) -> str:
    accuracy_rows, verdict_rows = [], []
    for group in sorted({score["group"] for score in scores}):
        group_scores = _select_scores(scores, "group", group)
        verdict_rows.append([group, *_format_verdicts(group_scores, zero_one_threshold)])
        if chaotic := _select_scores(group_scores, "right", "chaotic"):
            accuracy_rows.append([group, *_format_accuracy(chaotic)])
    bounded = [score["bounded"] for score in scores if "bounded" in score]
    covered = [score["dimension_covered"] for score in scores if "dimension_covered" in score]
    return (
        f"{format_table(ACCURACY_HEADER, accuracy_rows)}\n"
        f"{format_table(VERDICT_HEADER, verdict_rows)}\n"
        f"The dimension's interval covers the reference in {format_count(covered) or '0 of 0'}. "
        "For chaotic series classified `regular`, λ1 is below the upper bound in "
        f"{format_count(bounded) or '0 of 0'}.\n"
    )


def _format_sensor_verdicts(scores: list[Score]) -> str:
    chaotic = _format_correct_count(_select_scores(scores, "right", "chaotic"))
    others = _format_correct_count(_select_scores(scores, "right", "regular", "stochastic"))
    return (
        f"In the `sensors` study, {chaotic} chaotic and {others} non-chaotic series get the "
        "correct verdict.\n"
    )


def _describe_failure(spectrum: dict[str, Any]) -> str | None:
    """Return why `spectrum` did not converge within TIME_LIMIT, or None if it did."""
    if "refusal" in spectrum:
        return spectrum["refusal"].split(". ")[0].rstrip(".") + "."
    for note in spectrum["notes"]:
        if "limit" in note:
            return note.rpartition(": ")[2].capitalize()
    return f"It takes {spectrum['seconds']:.0f} s." if spectrum["seconds"] > TIME_LIMIT else None


def _format_flow_spectra(spectra: dict[str, Any], scores: dict[str, Score]) -> str:
    """Compare `spectrum` with the exponents of the test cases, which come from single runs."""
    failures, agreements = [], []
    for name, spectrum in sorted(spectra.items()):
        if failure := _describe_failure(spectrum):
            failures.append([name, failure])
        if "exponents" in spectrum and (score := scores.get(f"flows/{name}/0")):
            expected = (score["exponents"] or [0])[0] / spectrum["dt"]
            error = np.hypot(spectrum["errors"][0], REFERENCE_RELATIVE_ERROR * expected)
            agreements.append(abs(spectrum["exponents"][0] - expected) <= 3 * error)
    times = [spectrum.get("seconds", np.inf) for spectrum in spectra.values()]
    return (
        f"**From the equations**\n\n{len(spectra) - len(failures)} of {len(spectra)} flows meet "
        f"the default tolerance within {TIME_LIMIT:g} s, at a median of "
        f"{np.median(times or [0]):.2f} s. λ1 agrees with the reference, to three times its error "
        f"and {REFERENCE_RELATIVE_ERROR:.0%} combined, in {format_count(agreements)}.\n\n"
        f"{format_table(['Flow', 'Cause of failure'], failures)}"
    )


def format_summary(summary: dict[str, Any]) -> str:
    scores = list(summary["records"].values())
    calibration_scores = _select_scores(scores, "half", "calibration")
    threshold = fit_zero_one_threshold(calibration_scores)
    return "\n".join(
        [
            "**Test split**\n",
            format_scores(_select_scores(scores, "half", "test"), threshold),
            "**Calibration split**\n",
            format_scores(calibration_scores, threshold),
            _format_sensor_verdicts(_select_scores(scores, "half", "sensors")),
            _format_flow_spectra(summary["equations"], summary["records"]),
        ]
    )
