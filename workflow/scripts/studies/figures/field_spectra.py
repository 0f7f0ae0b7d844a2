"""The inferred spectra of the chaotic fields, with their intervals, against the references."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from echolyap.plotting import BLUE, RED, make_subplots

from ..fields.cases import DEVELOPMENT_NOISE

COLUMN_COUNT = 3
RECORD_SPREAD = 0.6  # horizontal range of a panel's records, in exponent indices
INDEX_MARGIN = 2  # exponents drawn past the dimension, unless more are listed
REFERENCE_STYLE: dict[str, Any] = {"color": "black", "marker": ".", "lw": 0.7, "ms": 2, "zorder": 3}
ESTIMATE_STYLE: dict[str, Any] = {"marker": "o", "ms": 1.8, "ls": "none"}


def _plot_cases(axes: Any, cases: list[dict[str, Any]]) -> None:
    reference = cases[0]["reference"]
    records = [
        (record, BLUE if case["noise"] == DEVELOPMENT_NOISE else RED)
        for case in cases
        for record in case["records"]
    ]
    listed_count = max(len(record["exponents"]) for record, _ in records)
    exponent_count = max(listed_count, ceil(reference["kaplan_yorke"]["value"]) + INDEX_MARGIN)
    expected = reference["exponents"][:exponent_count]
    axes.axhline(0, color="0.75", lw=0.6)
    axes.plot(np.arange(len(expected)) + 1, expected, **REFERENCE_STYLE)
    for index, (record, color) in enumerate(records):
        if record["exponents"]:
            offset = RECORD_SPREAD * ((index + 0.5) / len(records) - 0.5)
            x = np.arange(len(record["exponents"])) + 1 + offset
            axes.vlines(x, *np.transpose(record["intervals"]), color=color, lw=0.5)
            axes.plot(x, record["exponents"], color=color, **ESTIMATE_STYLE)
    if not listed_count:
        axes.text(0.04, 0.05, "no exponent listed", transform=axes.transAxes, fontsize=8)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def draw_figure(summary: dict[str, Any]) -> Figure:
    panels: dict[str, list[dict[str, Any]]] = {}
    for name, case in summary.items():
        if case["reference"]:
            suffix = " (held out)" if name.startswith("held-out/") else ""
            panels.setdefault(case["title"] + suffix, []).append(case)
    row_count = max(1, ceil(len(panels) / COLUMN_COUNT))
    figure, grid = make_subplots(row_count, COLUMN_COUNT, (8.5, 0.6 + 2.1 * row_count))
    for axes, (title, cases) in zip(grid.flat, panels.items(), strict=False):
        _plot_cases(axes, cases)
        axes.set_title(title)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    figure.supxlabel("Index $i$", fontsize="medium")
    figure.supylabel(r"Lyapunov exponent $\lambda_i$", fontsize="medium")
    handles = [Line2D([], [], label="Equations", **REFERENCE_STYLE)]
    for label, color in (("0–3% noise", RED), ("10% noise", BLUE)):
        style: dict[str, Any] = ESTIMATE_STYLE | {"ms": 3, "color": color}
        handles.append(Line2D([], [], label=f"Inferred, {label}", **style))
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    return figure
