"""The paper's results and their reproduction."""

from typing import Any

from .ensembles import format_ensembles
from .markdown import (
    Estimate,
    format_estimate,
    format_exponent,
    format_percentage,
    format_rejections,
    format_table,
    get_exponent,
)


def _format_success(error: Estimate, paper_error: float) -> str:
    return "yes" if error and abs(error["value"]) <= paper_error else "**no**"


def _format_error_row(label: str, error: Estimate, paper_error: float) -> list[str]:
    success = _format_success(error, paper_error)
    return [label, f"{paper_error:.1%}", format_percentage(error), success]


def format_summary(summary: dict[str, Any]) -> str:
    if "recording" in summary:
        return format_ensembles(summary["recording"], {"Paper's network": summary["esn"]})
    reference, esn = summary["target"], summary["esn"]
    errors = esn["relative_errors"]
    second_success = _format_success(get_exponent(esn, 1), 0.008)
    rows = [
        ["Target λ1", "0.130", format_exponent(reference, 0), ""],
        ["Target λ2", "0", format_exponent(reference, 1), ""],
        ["Target dimension", "3.37", format_estimate(reference["kaplan_yorke"]), ""],
        ["Network λ1", "0.124", format_exponent(esn, 0), ""],
        ["Network λ2", "0.008", format_exponent(esn, 1), second_success],
        ["Network dimension", "3.46", format_estimate(esn["kaplan_yorke"]), ""],
        _format_error_row("Error on λ1", errors["first"], 0.047),
        _format_error_row(f"Mean error on λ3..λ{len(esn['exponents'])}", errors["negative"], 0.082),
        _format_error_row("Error on the dimension", errors["kaplan_yorke"], 0.027),
        ["Networks rejected", "not stated", format_rejections(esn), ""],
    ]
    return format_table(["", "Paper", "Ours ± standard error", "Paper's accuracy reached"], rows)
