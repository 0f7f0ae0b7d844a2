"""The reference spectrum by integration scheme, and the errors of both networks."""

from typing import Any

import numpy as np

from .ensembles import format_ensembles
from .markdown import (
    ACCURACY_HEADER,
    format_accuracy,
    format_estimate,
    format_exponent,
    format_table,
)


def format_summary(summary: dict[str, Any]) -> str:
    if "recording" in summary:
        ensembles = {"Paper's network": summary["paper_esn"], "Default network": summary["esn"]}
        return format_ensembles(summary["recording"], ensembles)
    spectra = {f"RK4, step {spectrum['step']:g}": spectrum for spectrum in summary["fixed_steps"]}
    spectra["Adaptive step (default)"] = summary["target"]
    if summary["check"]:
        spectra["Delay equation"] = summary["check"]
    scheme_rows = [
        [
            scheme,
            format_exponent(spectrum, 0),
            format_exponent(spectrum, 1),
            format_estimate(spectrum["kaplan_yorke"]),
        ]
        for scheme, spectrum in spectra.items()
    ]
    network_rows = [
        [label, *format_accuracy(ensemble), f"{np.mean(ensemble['finite_time_distances']):.3f}"]
        for label, ensemble in (("Paper's", summary["paper_esn"]), ("Default", summary["esn"]))
    ]
    network_header = ["Network", *ACCURACY_HEADER, "Wasserstein distance, finite-time λ"]
    scheme_table = format_table(["Scheme", "λ1", "λ2", "Dimension"], scheme_rows)
    return "\n".join([scheme_table, format_table(network_header, network_rows)])
