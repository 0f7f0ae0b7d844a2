"""The bifurcation diagram, the leading exponents and the verdicts, against a parameter."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from echolyap.plotting import RED, add_top_legend, format_parameter_label, make_subplots

VERDICTS = ["undetermined", "stochastic", "regular", "chaotic"]  # from bottom to top


def _plot_exponents(axes: Any, points: list[dict[str, Any]]) -> None:
    values = [point["value"] for point in points]
    spectra = pd.DataFrame([point["equations"]["exponents"] for point in points]).to_numpy(float)
    axes.axhline(0, color="0.75", lw=0.6)
    for index, (exponents, line) in enumerate(zip(spectra.T, ("-", "--", ":"), strict=False), 1):
        label = rf"$\lambda_{index}$, equations"
        axes.plot(values, exponents, line, color="black", lw=0.9, label=label)
    inferred = [point for point in points if point["data"]["exponents"]]
    x = [point["value"] for point in inferred]
    y = np.array([point["data"]["exponents"][0] for point in inferred])
    half_widths = [point["data"]["intervals"][0][1] for point in inferred] - y
    axes.errorbar(x, y, half_widths, fmt="o", color=RED, ms=3.5, lw=0.8, label=r"$\lambda_1$, data")
    axes.set_ylabel("Lyapunov exponent")


def draw_figure(summary: dict[str, Any]) -> Figure:
    figure, grid = make_subplots(3, 1, (6.5, 6), sharex=True, height_ratios=[3, 3, 1.2])
    maxima_axes, exponent_axes, verdict_axes = grid[:, 0]
    points = sorted(summary["points"], key=lambda point: point["value"])
    _plot_exponents(exponent_axes, points)
    for point in points:
        value, maxima = point["value"], point["maxima"]
        maxima_axes.plot([value] * len(maxima), maxima, "k.", ms=1.5, rasterized=True)
        verdict_axes.plot(value, VERDICTS.index(point["data"]["verdict"]), "o", color=RED, ms=3.5)
    maxima_axes.set_ylabel("Maxima at the first sensor")
    verdict_axes.set_yticks(range(len(VERDICTS)), VERDICTS)
    verdict_axes.set_ylim(-0.6, len(VERDICTS) - 0.4)
    verdict_axes.set_xlabel(format_parameter_label(summary["parameter"]))
    add_top_legend(figure, exponent_axes)
    return figure
