"""Format estimates with their standard errors as Markdown."""

import re
from typing import Any

from tabulate import tabulate

from echolyap import format_interval

type Estimate = dict[str, float] | None  # `value` and `error`, or None if undefined

ACCURACY_HEADER = [
    "Error on λ1",
    "λ2",
    "Mean error, negative λ",
    "Error on dimension",
    "Rejected",
]


def format_table(header: list[str], rows: list[list[Any]]) -> str:
    return tabulate(rows, header, tablefmt="github", disable_numparse=True) + "\n"


def format_count(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}" if flags else ""


def format_estimate(estimate: Estimate, digits: int = 3) -> str:
    if estimate is None:
        return "not determined"
    return f"{estimate['value']:z.{digits}f} ± {estimate['error']:.{digits}f}"


def format_percentage(estimate: Estimate) -> str:
    if estimate is None:
        return "not determined"
    return f"{100 * abs(estimate['value']):.1f} ± {100 * estimate['error']:.1f}%"


def get_exponent(spectrum: dict[str, Any], index: int) -> Estimate:
    if index >= len(spectrum["exponents"]):
        return None
    return {"value": spectrum["exponents"][index], "error": spectrum["standard_errors"][index]}


def format_exponent(spectrum: dict[str, Any], index: int) -> str:
    return format_estimate(get_exponent(spectrum, index), digits=4)


def format_leading_exponent(result: dict[str, Any]) -> str:
    """Format λ1 of `infer` or `spectrum` with its confidence interval."""
    if not result.get("exponents"):
        return ""
    value, low, high = format_interval(result["exponents"][0], result["intervals"][0])
    return f"{value} [{low}, {high}]"


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))


def format_errors(ensemble: dict[str, Any]) -> list[str]:
    errors = ensemble["relative_errors"]
    return [
        format_percentage(errors["first"]),
        format_exponent(ensemble, 1),
        format_percentage(errors["negative"]),
        format_percentage(errors["kaplan_yorke"]),
    ]


def format_accuracy(ensemble: dict[str, Any]) -> list[str]:
    """Return the cells under ACCURACY_HEADER."""
    return [*format_errors(ensemble), format_rejections(ensemble)]


def format_rejections(ensemble: dict[str, Any]) -> str:
    text = f"{ensemble['rejected']} of {ensemble['rejected'] + ensemble['accepted']}"
    if fallback_count := len(ensemble["members"]) - ensemble["accepted"]:
        text += f" ({fallback_count} kept as a fallback)"
    return text
