"""Scores on the development systems, in the format of the scoreboard."""

from typing import Any

from .scoreboard import fit_zero_one_threshold, format_scores


def format_summary(summary: dict[str, Any]) -> str:
    scores = list(summary["records"].values())
    # Without a calibration split, the 0-1 test gets the threshold that is best on these cases.
    return format_scores(scores, fit_zero_one_threshold(scores))
