"""Line styles and plots that several figures share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from echolyap.plotting import BLUE, GRAY, RED

# By the key of a result in the summary.
STYLES: dict[str, dict[str, Any]] = {
    "target": {"label": "Target", "color": "black", "linestyle": "-"},
    "recording": {"label": "Training data", "color": "black", "linestyle": "-"},
    "paper_esn": {"label": "Paper's network", "color": BLUE, "linestyle": ":"},
    "esn": {"label": "Network", "color": RED, "linestyle": "--"},
}


def get_styled_results(
    summary: dict[str, Any], quantity: str
) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Return each result that has curves of `quantity`, with its line style."""
    results = []
    for key, style in STYLES.items():
        if key in summary and quantity in (result := summary[key])["curves"]:
            member_count = len(result.get("members", []))
            if fallback_count := member_count - result.get("accepted", 0):
                label = f"{style['label']} ({fallback_count} of {member_count} failed validation)"
                style = style | {"label": label}
            results.append((result, style))
    return results


def plot_band(axes: Any, x: Any, mean: np.ndarray, std: np.ndarray, color: str) -> None:
    axes.fill_between(x, mean - std, mean + std, color=color, alpha=0.2, lw=0)


def plot_densities(panels: Iterable[Any], summary: dict[str, Any], quantity: str) -> None:
    """Plot one density of `quantity` per panel, with a band for each ensemble."""
    for result, style in get_styled_results(summary, quantity):
        curves = result["curves"][quantity]
        means, stds = np.array(curves["mean"]), np.array(curves["band"])
        for axes, x, mean, std in zip(panels, curves["x"], means, stds, strict=False):
            axes.plot(x, mean, **style)
            if "members" in result:
                plot_band(axes, x, mean, std, style["color"])


def plot_exponent_ratios(axes: Any, x: np.ndarray, scores: list[dict[str, Any]]) -> None:
    """Plot the estimated over the true λ1, for `infer` and for nolds."""
    ratios = np.array([score.get("ratio", np.nan) for score in scores])
    half_widths = ratios * [score.get("half_width", np.nan) for score in scores]
    nolds_ratios = np.array([score["nolds"] / score["exponents"][0] for score in scores])
    label = "echolyap, with 95% interval"
    axes.errorbar(x, ratios, half_widths, fmt="o", ms=3, lw=0.8, color=RED, label=label)
    axes.plot(x, nolds_ratios.clip(0.03, 1.97), "x", ms=3.5, color=BLUE, label="nolds")
    missing = x[np.isnan(ratios)]
    if len(missing):
        axes.plot(missing, np.ones(len(missing)), "o", mfc="white", color=GRAY, label="no estimate")
    axes.axhline(1, color="black", lw=0.7, zorder=0)
    axes.set(ylim=(0, 2), ylabel=r"Inferred $\lambda_1$ / true $\lambda_1$")
