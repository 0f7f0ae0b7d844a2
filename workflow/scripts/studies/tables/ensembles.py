"""The spectra of ensembles that were trained on a recording, which has no reference."""

from math import ceil
from typing import Any

from .markdown import (
    escape_markdown,
    format_estimate,
    format_exponent,
    format_rejections,
    format_table,
)

UNRELIABLE_MARK = " (unreliable)"


def _format_column(ensemble: dict[str, Any]) -> list[str]:
    unreliable, dimension = ensemble["unreliable"], ensemble["kaplan_yorke"]
    if dimension and any(unreliable[: ceil(dimension["value"])]):
        dimension = None
    exponents = [
        format_exponent(ensemble, index) + UNRELIABLE_MARK * is_unreliable
        for index, is_unreliable in enumerate(unreliable)
    ]
    return [*exponents, format_estimate(dimension), format_rejections(ensemble)]


def format_ensembles(recording: dict[str, Any], ensembles: dict[str, dict[str, Any]]) -> str:
    """Return a column for each of `ensembles`, which are keyed by their heading."""
    columns = list(map(_format_column, ensembles.values()))
    exponent_count = max(len(ensemble["exponents"]) for ensemble in ensembles.values())
    labels = [f"λ{index + 1}" for index in range(exponent_count)]
    rows = list(map(list, zip([*labels, "Dimension", "Rejected"], *columns, strict=True)))
    warnings = [
        f"**{heading}: {fallback_count} of {len(ensemble['members'])} members failed closed-loop "
        "validation, so these exponents may not describe the recording.**\n"
        for heading, ensemble in ensembles.items()
        if (fallback_count := len(ensemble["members"]) - ensemble["accepted"])
    ]
    notes = [
        f"Each network was trained on {recording['samples']:,} samples, with "
        f"dt = {recording['dt']:g} ({escape_markdown(recording['time_unit'])}).",
        "± is the standard error over the networks. It excludes any bias that they share.",
        *map(escape_markdown, recording["notes"]),
    ]
    if any(any(ensemble["unreliable"]) for ensemble in ensembles.values()):
        notes.append(
            "An unreliable exponent is not confirmed by replicate networks, or is a contraction "
            "rate of the reservoir. Do not attribute it to the system."
        )
    bullets = "".join(f"- {note}\n" for note in notes)
    return "\n".join([*warnings, format_table(["", *ensembles], rows), bullets])
