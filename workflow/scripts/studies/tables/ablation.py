"""The contribution of each component of the default network."""

from typing import Any

from .markdown import ACCURACY_HEADER, format_accuracy, format_table

LABELS = {
    "echo_state": "Paper's network",
    "random": "Linear path, neurons centred on the data",
    "greedy": "+ greedy neuron selection",
    "refined": "+ gradient descent",
    "default": "+ denoising (default)",
    "adam": "Default, with Adam instead of SOAP",
}


def format_summary(summary: dict[str, Any]) -> str:
    rows = [
        [LABELS.get(name, name), *format_accuracy(ensemble)]
        for name, ensemble in summary["networks"].items()
    ]
    rejected, accepted = summary["seeds"]["rejected"], summary["seeds"]["accepted"]
    footer = f"Default networks rejected: {rejected} of {rejected + accepted} seeds.\n"
    return "\n".join([format_table(["Network", *ACCURACY_HEADER], rows), footer])
