"""One row for each of the user's files."""

from typing import Any

from .markdown import escape_markdown, format_leading_exponent, format_table

HEADER = [
    "File",
    "Parameter",
    "Amplitude",
    "Frequency",
    "Verdict",
    "λ1 [95% interval]",
    "Time unit",
    "Dimension",
    "Reasons",
]
NUMERIC_KEYS = "at", "amplitude", "frequency"


def format_summary(summary: dict[str, Any]) -> str:
    rows = [
        [
            escape_markdown(result["path"]),
            *("" if result[key] is None else f"{result[key]:.4g}" for key in NUMERIC_KEYS),
            result["verdict"],
            format_leading_exponent(result),
            escape_markdown(result["time_unit"] or ""),
            f"{result['kaplan_yorke']:.2f}" if result.get("kaplan_yorke") else "",
            escape_markdown(" ".join(result["reasons"])),
        ]
        for result in summary["recordings"]
    ]
    remarks = "".join(f"\n{escape_markdown(remark)}\n" for remark in summary["remarks"])
    return format_table(HEADER, rows) + remarks
