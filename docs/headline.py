"""Format the README's headline results."""

import json
from pathlib import Path
from typing import Any

import numpy as np

BOOTSTRAP_SAMPLE_COUNT = 1000

type Record = dict[str, Any]


def load_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def format_percentage(value: float, error: float) -> str:
    return f"{100 * abs(value):.1f} ± {100 * error:.1f}%"


def format_median_error(ratios: list[float]) -> str:
    """Format the median of |ratio - 1|, capped at 100%, with its bootstrap standard error."""
    errors = np.minimum(np.abs(np.array(ratios) - 1), 1)
    resamples = np.random.default_rng(0).choice(errors, (BOOTSTRAP_SAMPLE_COUNT, len(errors)))
    return format_percentage(float(np.median(errors)), float(np.median(resamples, axis=1).std()))


def format_inference_error(records: list[Record]) -> str:
    # A record without an estimate counts as an error of 100%.
    return format_median_error([record.get("ratio", 0) for record in records])


def format_nolds_error(records: list[Record]) -> str:
    return format_median_error([record["nolds"] / record["exponents"][0] for record in records])


def format_accuracy(results_directory: Path) -> str:
    summary = load_json(results_directory / "scoreboard/summary.json")
    records = [record for record in summary["records"].values() if record["half"] == "test"]
    low_noise, high_noise, maps = (
        [record for record in records if record["group"] == group]
        for group in ("Flows, 1% noise", "Flows, 10% noise", "Maps")
    )
    detected_count = sum("ratio" in record for record in low_noise)
    coverage = [is_covered for record in low_noise for is_covered in record.get("covered", [])]
    non_chaotic = [record["verdict"] for record in records if record["right"] != "chaotic"]
    return (
        f"- [Of {len(low_noise)} third-party chaotic flows](docs/scores.md), with one sensor at 1% "
        f"noise, {detected_count} are classified `chaotic`.\n"
        f"  The median λ1 error is {format_inference_error(low_noise)} "
        f"(tuned nolds: {format_nolds_error(low_noise)}), "
        f"and {sum(coverage)} of {len(coverage)} intervals cover the true value.\n"
        f"  It is {format_inference_error(high_noise)} at 10% noise "
        f"(nolds: {format_nolds_error(high_noise)}), and {format_inference_error(maps)} for maps. "
        f"Of {len(non_chaotic)} non-chaotic series,\n"
        f"  {non_chaotic.count('chaotic')} are classified `chaotic`. "
        "These data informed a few decision rules.\n"
    )


def format_study(results_directory: Path) -> str:
    paper = load_json(results_directory / "paper/summary.json")
    converged = load_json(results_directory / "converged/summary.json")
    target, errors = converged["target"], converged["esn"]["relative_errors"]
    return (
        "- [The paper's λ1 of 0.130](docs/paper.md) depends on its time step, and converges to "
        f"{target['exponents'][0]:.4f} ± {target['standard_errors'][0]:.4f}.\n"
        f"  Its ESN's λ1 error is {format_percentage(**paper['esn']['relative_errors']['first'])} "
        "here, against a published 4.7%. "
        f"Our network's is {format_percentage(**errors['first'])}, and\n"
        f"  {format_percentage(**errors['negative'])} on λ3..λ14.\n"
    )


def format_speed(results_directory: Path) -> str:
    speedups = {row["name"]: row["speedup"] for row in load_json(results_directory / "bench.json")}
    return (
        f"- [On one core](docs/performance.md), spectra are {speedups['lorenz63_heyoka']:.1f} "
        "times as fast as heyoka (Lorenz-63), "
        f"{speedups['mackey_glass_spectrum']:.0f} times as fast as\n"
        f"  jitcdde (Mackey-Glass), and {speedups['network_spectrum_sparse']:.1f} times as fast as "
        "sparse NumPy (ESN). The ratios depend on the processor.\n"
    )


# By the name in the README's marker. Each is refreshed only if its results exist.
HEADLINE_FORMATTERS = {"accuracy": format_accuracy, "study": format_study, "speed": format_speed}
