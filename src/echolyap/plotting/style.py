"""The style, colors and axis labels that all figures share."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from echolyap._runtime.files import PathLike, save_bytes

RED, BLUE, GRAY = "#d62728", "#0072b2", "#777777"
MAX_TICK_COUNT = 8
GREEK_LETTERS = ("alpha", "beta", "gamma", "delta", "epsilon", "mu", "omega", "rho", "sigma", "tau")
JOURNAL_STYLE: dict[Any, Any] = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.linewidth": 0.7,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
}


@contextmanager
def use_journal_style() -> Iterator[None]:
    """Apply echolyap's Matplotlib settings, as a context manager or a decorator."""
    with matplotlib.rc_context(JOURNAL_STYLE):
        yield


def encode_figure(figure: Figure, file_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    with use_journal_style():
        figure.savefig(buffer, format=file_format, **options)
    return buffer.getvalue()


def save_figure(figure: Figure, paths: Iterable[PathLike]) -> None:
    """Write `figure` atomically to each of `paths`, in the format of its suffix."""
    for path in paths:
        save_bytes(path, encode_figure(figure, Path(path).suffix[1:]))


def format_parameter_label(parameter: str) -> str:
    """A parameter's name as an axis label."""
    return rf"$\{parameter}$" if parameter in GREEK_LETTERS else parameter.replace("$", r"\$")


def make_subplots(
    rows: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, Any]:
    """A figure and its grid of axes, always two-dimensional. Sizes are in inches."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def add_top_legend(figure: Figure, axes: Any, columns: int = 4) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=columns)


def select_integer_ticks(count: int) -> list[int]:
    """Ticks for an index from 1 to `count`."""
    ticks = MaxNLocator(MAX_TICK_COUNT, integer=True, steps=[1, 2, 5, 10]).tick_values(0, count)
    return sorted({1, *(int(tick) for tick in ticks if 1 <= tick <= count)})


def format_axis_label(name: str, unit: str) -> str:
    is_stated = name.endswith((f"({unit})", f"[{unit}]", f"/ {unit}"))
    return name if is_stated or not unit else f"{name} ({unit})"


def _abbreviate_unit(time_unit: str) -> str:
    """Empty if the unit is only that of the time column or of `dt`."""
    symbols = {"second": "s", "minute": "min", "hour": "h", "day": "d"}
    return "" if time_unit.startswith("unit of") else symbols.get(time_unit, time_unit)


def format_time_label(name: str, time_unit: str, derived: str = "") -> str:
    """With the unit of time, or one `derived` from it."""
    unit = _abbreviate_unit(time_unit).replace("sample", "samples")
    return f"{name} ({derived or unit})" if unit else name


def format_rate_unit(time_unit: str) -> str:
    return f"(1/{_abbreviate_unit(time_unit) or 'time'})"
