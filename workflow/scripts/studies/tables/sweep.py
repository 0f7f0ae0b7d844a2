"""The leading exponent at each parameter value, from the equations and from data."""

from typing import Any

from .markdown import format_leading_exponent, format_table


def format_summary(summary: dict[str, Any]) -> str:
    header = [summary["parameter"], "λ1 from equations", "Verdict", "λ1 from data"]
    rows = [
        [
            f"{point['value']:g}",
            format_leading_exponent(point["equations"]),
            point["data"]["verdict"],
            format_leading_exponent(point["data"]),
        ]
        for point in summary["points"]
    ]
    return format_table(header, rows)
