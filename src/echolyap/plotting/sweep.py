"""The figure of a sweep."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from echolyap.plotting.style import BLUE, GRAY, RED, format_parameter_label, use_journal_style

if TYPE_CHECKING:
    from echolyap.spectra.sweep import Sweep


def _draw_bifurcation_diagram(figure: Figure, sweep: Sweep) -> None:
    ((parameter, values),), exponents = sweep.over.items(), sweep.exponents
    peak_axes, exponent_axes = figure.subplots(2, sharex=True)
    peaks = [point.peaks for point in sweep.points]
    peak_style = {"ms": np.clip(150 / len(values), 0.6, 2.5), "mew": 0, "rasterized": True}
    peak_axes.plot(
        np.repeat(values, list(map(len, peaks))), np.concatenate(peaks), "k.", **peak_style
    )
    is_map = any(point.spectrum and point.spectrum.unit == "iteration" for point in sweep.points)
    peak_axes.set_ylabel("First variable" if is_map else "Maxima of the first variable")

    exponent_axes.axhline(0, color="0.75", lw=0.6)
    order, style = np.argsort(values), {"lw": 0.9, "marker": "." if len(values) < 50 else ""}
    for i, (column, color) in enumerate(zip(exponents.T, (RED, BLUE, GRAY), strict=False), 1):
        # An exponent far below the first two would flatten their curves.
        if i < 3 or np.nanmedian(column) > -5 * np.nanmax(np.abs(exponents[:, :2])):
            exponent_axes.plot(
                values[order], column[order], color=color, label=rf"$\lambda_{i}$", **style
            )
    if len(failed := values[np.isnan(exponents[:, 0])]):
        exponent_axes.plot(failed, np.zeros(len(failed)), "kx", ms=3, label="run failed")
    exponent_axes.set(xlabel=format_parameter_label(parameter), ylabel="Lyapunov exponent")
    exponent_axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0)


def _draw_exponent_map(figure: Figure, sweep: Sweep) -> None:
    (x_name, x), (y_name, y) = sweep.over.items()
    leading = sweep.exponents[..., 0][np.argsort(x)][:, np.argsort(y)]
    color_limit = np.nanmax(leading, initial=0) or np.nanmax(-leading, initial=1e-9)
    axes: Any = figure.subplots()
    colormap = colormaps["RdBu_r"].with_extremes(bad="0.6")
    options = {"cmap": colormap, "norm": CenteredNorm(0, color_limit), "rasterized": True}
    mesh = axes.pcolormesh(np.sort(x), np.sort(y), leading.T, shading="nearest", **options)
    label = r"$\lambda_1$ (gray: the run failed)" if np.isnan(leading).any() else r"$\lambda_1$"
    extend = "min" if np.any(leading < -color_limit) else "neither"
    figure.colorbar(mesh, label=label, extend=extend)
    axes.set(xlabel=format_parameter_label(x_name), ylabel=format_parameter_label(y_name))


@use_journal_style()
def draw_sweep(sweep: Sweep, make_figure: Callable[..., Figure] = Figure) -> Figure:
    figure = make_figure(figsize=(6.5, 5.2), layout="constrained")
    if len(sweep.over) == 1:
        _draw_bifurcation_diagram(figure, sweep)
    else:
        _draw_exponent_map(figure, sweep)
    return figure
