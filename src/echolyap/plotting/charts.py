"""A figure as plain data, from which both its image and its CSV table are generated."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from echolyap._runtime.arrays import Array
from echolyap.plotting.style import use_journal_style

# In inches. Fixed margins are much faster than a layout engine.
PANEL_WIDTH, PANEL_HEIGHT = 3.5, 2.8
LEFT_MARGIN, RIGHT_MARGIN, BOTTOM_MARGIN, TOP_MARGIN = 0.72, 0.15, 0.5, 0.32
IMAGE_DIGIT_COUNT = 4  # in a table, beyond those of a common offset
IMAGE_WIDTH_FRACTION = 0.8
COLORBAR_BOUNDS = 1.03, 0, 0.04, 1  # relative to the image
MAX_COLUMN_COUNT = 2
MAX_VECTOR_MARKER_COUNT = 2000  # more markers are rasterized, to keep a PDF small


class Curve(NamedTuple):
    label: str  # a leading underscore hides it from the legend
    x: ArrayLike
    y: ArrayLike
    style: dict[str, Any]
    half_width: ArrayLike | None = None  # or the distances to both ends, shape (2, n)


class Image(NamedTuple):
    x: Array  # (n,), uniformly spaced
    y: Array  # (m,)
    values: Array  # (n, m)
    label: str
    limits: tuple[float, float]
    colormap: str

    def draw_axes(self, axes: Axes) -> None:
        """Draw the image, and a color bar in a part of the width of `axes`."""
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, bottom, IMAGE_WIDTH_FRACTION * width, height))
        extent: list[float] = []
        for centers in (self.x, self.y):
            half_step = np.ptp(centers) / max(1, len(centers) - 1) / 2 or 0.5
            extent += [centers[0] - half_step, centers[-1] + half_step]
        artist = axes.imshow(
            self.values.T,
            matplotlib.colormaps[self.colormap].with_extremes(bad="0.8"),
            aspect="auto",
            interpolation="none",  # a PDF then holds one pixel per value
            origin="lower",
            extent=(extent[0], extent[1], extent[2], extent[3]),
            clim=self.limits,
        )
        colorbar = axes.figure.colorbar(artist, axes.inset_axes(COLORBAR_BOUNDS))
        colorbar.ax.ticklabel_format(scilimits=(-2, 3), useMathText=True)
        colorbar.ax.yaxis.set_offset_position("left")
        colorbar.set_label(self.label, parse_math=False, labelpad=2)
        axes.tick_params(direction="out", length=2.5)

    def to_frame(self) -> pd.DataFrame:
        """One row for each x, and one column for each y: a row for each value is far larger."""
        low, high = self.limits
        offset_digits = np.log10(max(abs(low), abs(high)) / (high - low)) if high > low else 0
        cells = np.strings.mod(f"%.{IMAGE_DIGIT_COUNT + round(offset_digits)}g", self.values)
        frame = pd.DataFrame(cells.astype(float), columns=[f"y={value:g}" for value in self.y])
        return pd.concat([pd.DataFrame({"x": self.x}), frame], axis=1)


def make_line_style(color: str = "black", width: float = 0.8, dashes: str = "-") -> dict[str, Any]:
    return {"color": color, "linewidth": width, "linestyle": dashes}


def make_marker_style(color: str, size: float, marker: str = "o") -> dict[str, Any]:
    return {"color": color, "marker": marker, "ms": size, "mew": 0, "linestyle": ""}


@dataclass
class Panel:
    title: str
    xlabel: str
    ylabel: str
    curves: list[Curve]
    axes_properties: dict[str, Any] = field(default_factory=dict)
    image: Image | None = None

    def iterate_tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield the label and the values of each curve, and of the image."""
        for label, x, y, _, half_width in self.curves:
            widths = None if half_width is None else np.atleast_2d(half_width).mean(axis=0)
            yield label, pd.DataFrame({"x": x, "y": y, "half_width": widths})
        if self.image:
            yield self.image.label, self.image.to_frame()

    def draw_axes(self, axes: Axes) -> None:
        if self.image:
            self.image.draw_axes(axes)
        for label, x, y, style, half_width in self.curves:
            if half_width is None:
                is_dense = "marker" in style and np.size(x) > MAX_VECTOR_MARKER_COUNT
                axes.plot(x, y, label=label, rasterized=is_dense, **style)
            else:
                axes.errorbar(x, y, half_width, label=label, **style)
        axes.set(**self.axes_properties)
        # A channel name from the user's file is plain text, even if it contains dollar signs.
        axes.set_xlabel(self.xlabel, parse_math=False)
        axes.set_ylabel(self.ylabel, parse_math=False)
        axes.set_title(self.title, y=1, parse_math=False)
        if sum(not curve.label.startswith("_") for curve in self.curves) > 1:
            axes.legend(
                fontsize=8, handlelength=1.5, frameon=True, edgecolor="none", framealpha=0.8
            )


class Chart(NamedTuple):
    name: str  # stem of its files
    caption: str
    panels: list[Panel]

    def to_frame(self) -> pd.DataFrame:
        tables = [
            table.assign(
                panel=panel.title,
                curve=re.sub(r"[_$\\]", "", label),
                x_is=panel.xlabel,
                y_is=panel.ylabel,
            )
            for panel in self.panels
            for label, table in panel.iterate_tables()
        ]
        return pd.concat(tables).dropna(axis=1, how="all")

    def draw_figure(self, make_figure: Callable[..., Figure] = Figure) -> Figure:
        column_count = min(MAX_COLUMN_COUNT, len(self.panels))
        row_count = math.ceil(len(self.panels) / column_count)
        width, height = column_count * PANEL_WIDTH, row_count * PANEL_HEIGHT
        with use_journal_style():
            figure = make_figure(figsize=(width, height))
            for index, panel in enumerate(self.panels):
                row, column = divmod(index, column_count)
                bounds = (
                    (column * PANEL_WIDTH + LEFT_MARGIN) / width,
                    ((row_count - 1 - row) * PANEL_HEIGHT + BOTTOM_MARGIN) / height,
                    (PANEL_WIDTH - LEFT_MARGIN - RIGHT_MARGIN) / width,
                    (PANEL_HEIGHT - BOTTOM_MARGIN - TOP_MARGIN) / height,
                )
                panel.draw_axes(figure.add_axes(bounds))
        return figure
