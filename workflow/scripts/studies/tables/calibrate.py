"""The fitted calibration parameters."""

from typing import Any

from .markdown import format_table


def format_summary(summary: dict[str, Any]) -> str:
    return format_table(list(summary), [[f"{value:g}" for value in summary.values()]])
