"""Errors by noise level and training length, and the positive exponents of other systems."""

from typing import Any

from .markdown import ACCURACY_HEADER, format_accuracy, format_exponent, format_table

NETWORK_LABELS = {"default": "Default", "echo_state": "Paper's"}
SETTING_LABELS = {"noise": "Noise / σ", "train": "Lyapunov times"}
ZERO_THRESHOLD = 0.02  # relative to λ1


def format_summary(summary: dict[str, Any]) -> str:
    main_cases = [case for case in summary["cases"] if "source" not in case["settings"]]
    other_cases = [case for case in summary["cases"] if "source" in case["settings"]]
    tables = []
    for key, label in SETTING_LABELS.items():
        rows = [
            [NETWORK_LABELS[settings["network"]], f"{settings[key]:g}", *format_accuracy(case)]
            for case in main_cases
            if key in (settings := case["settings"])
        ]
        tables.append(format_table(["Network", label, *ACCURACY_HEADER], rows))
    rows = [
        [
            case["settings"]["source"],
            f"λ{index + 1}",
            format_exponent(case["target"], index),
            format_exponent(case, index),
        ]
        for case in other_cases
        for index, exponent in enumerate(case["target"]["exponents"])
        if exponent > ZERO_THRESHOLD * case["target"]["exponents"][0]
    ]
    tables.append(format_table(["System", "Exponent", "Equations", "Network"], rows))
    return "\n".join(tables)
