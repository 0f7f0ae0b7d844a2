"""Errors against the noise level and the training length."""

from typing import Any

from matplotlib.figure import Figure

from echolyap.plotting import add_top_legend, make_subplots

from .common import STYLES

ERROR_LABELS = {
    "first": r"Error on $\lambda_1$ (%)",
    "negative": r"Mean error, negative $\lambda_i$ (%)",
}
SETTING_LABELS = {"noise": r"Noise level / $\sigma$", "train": "Training length (Lyapunov times)"}
NETWORK_STYLES = {"echo_state": STYLES["paper_esn"], "default": STYLES["esn"]}


def _plot_errors(axes: Any, cases: list[dict[str, Any]], setting: str, quantity: str) -> None:
    axes.set_xscale("log")
    for network, style in NETWORK_STYLES.items():
        network_cases = [case for case in cases if case["settings"]["network"] == network]
        x = [case["settings"][setting] for case in network_cases]
        estimates = [case["relative_errors"][quantity] for case in network_cases]
        y = [100 * abs(estimate["value"]) for estimate in estimates]
        standard_errors = [100 * estimate["error"] for estimate in estimates]
        axes.errorbar(x, y, standard_errors, marker="o", capsize=2, **style)
    axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    axes.set_xticks(x, [f"{value:g}" for value in x])
    axes.set_xlim(min(x) / 1.25, max(x) * 1.25)  # autoscaling fails for a single value
    axes.set_ylim(0, 3 * axes.dataLim.y1)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def draw_figure(summary: dict[str, Any]) -> Figure:
    figure, grid = make_subplots(2, 2, (6.5, 4.8), sharex="col")
    main_cases = [case for case in summary["cases"] if "source" not in case["settings"]]
    for panels, (quantity, label) in zip(grid, ERROR_LABELS.items(), strict=True):
        for axes, setting in zip(panels, SETTING_LABELS, strict=True):
            cases = [case for case in main_cases if setting in case["settings"]]
            _plot_errors(axes, cases, setting, quantity)
        panels[0].set_ylabel(label)
    for axes, label in zip(grid[1], SETTING_LABELS.values(), strict=True):
        axes.set_xlabel(label)
    add_top_legend(figure, grid[0, 0])
    return figure
