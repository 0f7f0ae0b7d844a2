"""Scores of `infer` on fields: accuracy, reliability, and the reference spectra."""

from collections import Counter
from typing import Any

import numpy as np

from .markdown import format_count, format_estimate, format_exponent, format_table

type Case = dict[str, Any]  # an entry of the summary

GROUP_TITLES = {"development": "Development cases (used in tuning)", "held-out": "Held-out cases"}
TARGET_FORMATS = {
    "exponent_error": "λ1 {:.0%}",
    "dimension_error": "dimension {:.0%}",
    "false_positive_count": "{} false positives",
    "positive_count_error": "positive count ± {}",
    "unlisted_count": "{} unlisted",
    "rms_error": "RMS {}",
    "negative_error": "λ3..λ14 {:.0%}",
}


def _format_score(case: Case, key: str, format_spec: str) -> str:
    if key not in case["scores"]:
        return ""
    return "none" if case["scores"][key] is None else format(case["scores"][key], format_spec)


def _format_median(values: list[float | None]) -> str:
    known_values = [value for value in values if value is not None]
    return f"{np.median(known_values):.0f}" if known_values else ""


def _format_targets(case: Case) -> str:
    """Missed targets are bold."""
    texts = {key: TARGET_FORMATS[key].format(limit) for key, limit in case["targets"].items()}
    missed = case["missed_targets"]
    return ", ".join(f"**{text}**" if key in missed else text for key, text in texts.items())


def _format_accuracy(case: Case) -> dict[str, str]:
    positive_count = _format_score(case, "positive_count", "g")
    return {
        "Error of λ1": _format_score(case, "exponent_error", ".1%"),
        "Error of dimension": _format_score(case, "dimension_error", ".1%"),
        "Positive λ (reference)": f"{positive_count} ({case['scores']['true_positive_count']})",
        "λ listed": _format_median([len(record["exponents"]) for record in case["records"]]),
        "RMS error": _format_score(case, "rms_error", ".3f"),
        "Error of λ3..λ14": _format_score(case, "negative_error", ".1%"),
        "Targets (bold: missed)": _format_targets(case),
    }


def _format_reliability(case: Case) -> dict[str, str]:
    records, scores = case["records"], case["scores"]
    verdicts = Counter(record["verdict"] for record in records).most_common()
    return {
        "Expected": f"`{case['expected_verdict']}`",
        "Verdicts": ", ".join(f"{count} `{verdict}`" for verdict, count in verdicts),
        "False positive λ": _format_score(case, "false_positive_count", "d"),
        "Coverage, λ1": format_count(scores.get("leading_covered", [])),
        "Coverage, all": format_count(scores.get("covered", [])),
        "Half-width, λ1": _format_score(case, "half_width", ".1%"),
        "Modes": _format_median([record["mode_count"] for record in records]),
        "Seconds": _format_median([record["seconds"] for record in records]),
    }


def _format_cases(cases: list[Case], rows: list[dict[str, str]]) -> str:
    """Columns that are empty for all `cases` are omitted."""
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    cells = [
        [case["title"], f"{case['noise']:.0%}", *(row[column] for column in columns)]
        for case, row in zip(cases, rows, strict=True)
    ]
    return format_table(["Case", "Noise", *columns], cells)


def _format_references(cases: list[Case]) -> str:
    rows: dict[float, list[Any]] = {}  # by λ1, because cases of one system share a reference
    for case in cases:
        reference = case["reference"]
        cells = [format_exponent(reference, 0), format_estimate(reference["kaplan_yorke"], 2)]
        row = [case["title"], *cells, len(reference["exponents"])]
        rows.setdefault(reference["exponents"][0], row)
    return format_table(["Reference", "λ1", "Dimension", "Exponents"], list(rows.values()))


def format_summary(summary: dict[str, Case]) -> str:
    blocks = []
    for group, title in GROUP_TITLES.items():
        if not (cases := [case for name, case in summary.items() if name.startswith(group)]):
            continue
        blocks += [f"**{title}**\n", _format_cases(cases, list(map(_format_reliability, cases)))]
        if chaotic := [case for case in cases if case["reference"]]:
            coverage = [flag for case in chaotic for flag in case["scores"]["covered"]]
            blocks.append(_format_cases(chaotic, list(map(_format_accuracy, chaotic))))
            if coverage:
                blocks.append(f"In all, {format_count(coverage)} intervals cover the reference.\n")
    if chaotic := [case for case in summary.values() if case["reference"]]:
        blocks += ["**From the equations**\n", _format_references(chaotic)]
    return "\n".join(blocks)
