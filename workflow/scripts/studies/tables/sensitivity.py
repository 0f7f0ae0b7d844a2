"""The errors of each variant, and how often a selection rule reaches the paper's accuracy."""

from typing import Any

from .markdown import ACCURACY_HEADER, format_errors, format_table

SELECTION_LABELS = {
    "none": "None",
    "resemblance": "Matching statistics",
    "acceptance": "Accepted (default)",
    "validation": "Matching statistics, least validation error",
    "oracle": "**Uses the answer:** 5 of {draw_size} closest to the target's λ1",
}
SELECTION_HEADER = [
    "Selection",
    "Networks",
    "λ1: 4.7%",
    "λ2: 0.008",
    "λ3 on: 8.2%",
    "Dimension: 2.7%",
    "All four",
]


def _format_variant_row(name: str, variant: dict[str, Any]) -> list[str]:
    pool, mean = variant["pool"], variant["accepted_mean"]
    errors = format_errors(mean) if mean else ["not determined"] * (len(ACCURACY_HEADER) - 1)
    rejected_count = sum(not network["accepted"] for network in pool)
    rates = [result["all"] for rule, result in variant["selections"].items() if rule != "oracle"]
    return [name, *errors, f"{rejected_count} of {len(pool)}", f"{max(rates):.1%}" if rates else ""]


def _format_selection_row(rule: str, result: dict[str, Any]) -> list[str]:
    row = [SELECTION_LABELS[rule].format_map(result), result["networks"]]
    for quantity, error in result["errors"].items():
        error_format = ".3f" if quantity == "second" else ".1%"
        row.append(f"{result['reached'][quantity]:.0%} ({error:{error_format}})")
    return [*row, f"{result['all']:.1%}"]


def format_summary(summary: dict[str, Any]) -> str:
    variants = summary["readings"]
    variant_rows = [_format_variant_row(*item) for item in variants.items()]
    selections = next(iter(variants.values()))["selections"]
    selection_rows = [_format_selection_row(*item) for item in selections.items()]
    variant_table = format_table(["Variant", *ACCURACY_HEADER, "All four"], variant_rows)
    return "\n".join([variant_table, format_table(SELECTION_HEADER, selection_rows)])
