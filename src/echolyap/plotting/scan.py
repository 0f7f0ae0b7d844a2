"""The figure of a scan."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echolyap.inference.scan_result import Scan
from echolyap.plotting import style
from echolyap.signal.tone_notes import get_frequency_unit

VERDICT_STYLES = {
    "undetermined": {"color": "black", "marker": "x"},
    "stochastic": {"color": style.GRAY, "marker": "s"},
    "regular": {"color": style.BLUE, "marker": "o"},
    "chaotic": {"color": style.RED, "marker": "D"},
}
LOG_SCALE_RATIO = 30  # of the largest value to the smallest, above which an axis is logarithmic


def _set_y_scale(axes: Any, values: Any) -> None:
    if values.max() > LOG_SCALE_RATIO * values.min() > 0:
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.15 * values.max() if values.max() > 0 else 1)


@style.use_journal_style()
def draw_scan(scan: Scan, make_figure: Callable[..., Figure] = Figure) -> Figure:
    table = scan.to_frame()
    positions = table["at"] if scan.parameter else table.index + 1.0
    figure = make_figure(figsize=(6.5, 6), layout="constrained")
    grid: Any = figure.subplots(4, sharex=True, height_ratios=[1, 1.3, 1.1, 1.3])
    regime_axes, amplitude_axes, frequency_axes, exponent_axes = grid
    for level, (verdict, verdict_style) in enumerate(VERDICT_STYLES.items()):
        mask = (table["verdict"] == verdict).to_numpy()
        x, rows = positions[mask], table[mask]
        marker_style = verdict_style | {"ls": "", "ms": 4.5 if len(table) < 60 else 2.5}
        regime_axes.plot(x, np.full(len(x), level), **marker_style)
        amplitude_axes.plot(x, rows["amplitude"], **marker_style)
        frequency_axes.plot(x, rows["frequency"], **marker_style)
        half_widths = rows["high"] - rows["lambda1"]
        exponent_axes.errorbar(x, rows["lambda1"], half_widths, lw=0.8, **marker_style)
    regime_axes.set_yticks(range(len(VERDICT_STYLES)), list(VERDICT_STYLES))
    regime_axes.set_ylim(-0.6, len(VERDICT_STYLES) - 0.4)
    _set_y_scale(amplitude_axes, table["amplitude"])
    _set_y_scale(frequency_axes, table["frequency"])
    exponent_axes.axhline(0, color="0.75", lw=0.6, zorder=0)
    for axes in grid:
        for change in scan.changes:
            axes.axvline(change.at, color="0.6", lw=0.7, ls=":", zorder=0)

    first_readable = next((row for row in scan.rows if row["time_unit"]), {})
    time_unit = first_readable.get("time_unit", "sample")
    amplitude_unit = first_readable.get("amplitude_unit") or ""
    amplitude_label = style.format_axis_label("RMS amplitude", amplitude_unit)
    frequency_label = style.format_time_label("Frequency", time_unit, get_frequency_unit(time_unit))
    time_label = style.format_time_label("Time", time_unit)
    x_label = time_label if scan.is_ramp else scan.parameter or "Run"
    amplitude_axes.set_ylabel(amplitude_label, parse_math=False)
    frequency_axes.set_ylabel(frequency_label.replace(" (c", "\n(c"))
    exponent_axes.set_ylabel(rf"$\lambda_1$ {style.format_rate_unit(time_unit)}")
    exponent_axes.set_xlabel(x_label, parse_math=False)
    figure.align_ylabels(grid[1:])
    return figure
