"""Compare network ensembles with runs of the equations or with a recording."""

from dataclasses import fields
from operator import itemgetter
from typing import Any

import numpy as np

from echolyap.lyapunov import LyapunovRun, compute_kaplan_yorke

from .storage import load_arrays, load_json

BOOTSTRAP_COUNT = 400
BIN_COUNT = 60
QUANTILE_COUNT = 1000  # of the quadrature for the Wasserstein distance
PANEL_COUNT = 6  # state variables, and finite-time exponents, whose densities are compared
RUNNING_MEAN_COUNT = 3
# The first three velocity and pressure modes, by their index in the state.
RIJKE_CHANNELS = {
    rf"$\{symbol}_{mode + 1}$": offset + mode
    for symbol, offset in (("eta", 0), ("mu", 10))
    for mode in range(3)
}


def bootstrap_mean(estimates: np.ndarray, seed: int) -> np.ndarray:
    """Return the mean of the independent rows, then Gaussian multiplier-bootstrap replicates."""
    count, mean = len(estimates), estimates.mean(axis=0)
    multipliers = np.random.default_rng(seed).standard_normal((BOOTSTRAP_COUNT, count))
    deviations = multipliers @ (estimates - mean) / np.sqrt(count * (count - 1))
    return np.vstack([mean, mean + deviations])


def summarize_bootstrap(statistic: np.ndarray) -> dict[str, float] | None:
    """Return the value and standard error of a statistic of each row of `bootstrap_mean`."""
    value, replicates = statistic[0], statistic[1:]
    if not np.isfinite(value):
        return None
    # A replicate's dimension can be undefined, or zero in a denominator.
    return {"value": float(value), "error": float(np.std(replicates[np.isfinite(replicates)]))}


def compute_dimensions(spectra: np.ndarray) -> np.ndarray:
    return np.array([compute_kaplan_yorke(exponents) for exponents in spectra], dtype=float)


def sort_columns(spectra: np.ndarray) -> np.ndarray:
    """Order the columns by descending mean."""
    return spectra[:, np.argsort(-spectra.mean(axis=0))]


def summarize_spectra(spectra: np.ndarray) -> dict[str, Any]:
    """Pool independent estimates of a spectrum, of shape (estimate, exponent)."""
    spectra = sort_columns(spectra)
    return {
        "exponents": spectra.mean(axis=0),
        "standard_errors": spectra.std(axis=0, ddof=1) / np.sqrt(len(spectra)),
        "kaplan_yorke": summarize_bootstrap(compute_dimensions(bootstrap_mean(spectra, seed=0))),
    }


def compute_bin_edges(values: np.ndarray, tail_probability: float, margin: float) -> np.ndarray:
    """Return edges of shape (column, BIN_COUNT + 1). `margin` is relative to a column's range."""
    low, high = np.quantile(values, [tail_probability, 1 - tail_probability], axis=0).astype(float)
    # A column can be constant, as are the finite-time exponents of the tent map.
    is_constant = np.isclose(low, high, atol=0)
    padding = np.where(is_constant, 0.1 * np.abs(high) + 1e-9, margin * (high - low))
    return np.linspace(low - padding, high + padding, BIN_COUNT + 1).T


def estimate_densities(tables: list[np.ndarray], edges: np.ndarray) -> dict[str, np.ndarray]:
    """Return each column's density, as the mean and standard deviation over `tables`."""
    densities = np.empty((len(tables), len(edges), BIN_COUNT))
    for table_index, table in enumerate(tables):
        for column, column_edges in enumerate(edges):
            counts, _ = np.histogram(table[:, column], column_edges)
            densities[table_index, column] = counts / (len(table) * np.diff(column_edges))
    centers = (edges[:, 1:] + edges[:, :-1]) / 2
    return {"x": centers, "mean": densities.mean(axis=0), "band": densities.std(axis=0)}


def compute_wasserstein_distances(reference: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Return the distance for each column, in standard deviations of `reference`."""
    levels = (np.arange(QUANTILE_COUNT) + 0.5) / QUANTILE_COUNT
    differences = np.quantile(reference, levels, axis=0) - np.quantile(samples, levels, axis=0)
    return np.abs(differences).mean(axis=0) / np.maximum(reference.std(axis=0), 1e-9)


def stack_finite_time_exponents(runs: list[LyapunovRun]) -> np.ndarray:
    return np.vstack([run.finite_time[:, :PANEL_COUNT] for run in runs])


class Baseline:
    """What ensembles are plotted against: it sets the channels and the bins of every density."""

    def __init__(self, runs: list[LyapunovRun], states: np.ndarray, channels: dict[str, int]):
        self.channels = channels  # column indices, by axis label
        self.finite_time = stack_finite_time_exponents(runs)
        self.finite_time_edges = compute_bin_edges(
            self.finite_time, tail_probability=1e-4, margin=0.0
        )
        self.state_edges = compute_bin_edges(
            self._select_channels(states), tail_probability=0.0, margin=0.05
        )

    def _select_channels(self, states: np.ndarray) -> np.ndarray:
        return states[:, list(self.channels.values())]

    def _estimate_state_densities(self, tables: list[np.ndarray]) -> dict[str, Any]:
        return estimate_densities(list(map(self._select_channels, tables)), self.state_edges)

    def _compute_curves(self, runs: list[LyapunovRun]) -> dict[str, Any]:
        finite_time = [run.finite_time for run in runs]
        return {
            "state": self._estimate_state_densities([run.samples for run in runs]),
            "finite_time": estimate_densities(finite_time, self.finite_time_edges),
            "times": runs[0].running_means[0],
            "running": [run.running_means[1][:, :RUNNING_MEAN_COUNT].T.round(5) for run in runs],
        }

    def compare_ensemble(self, runs: list[LyapunovRun]) -> dict[str, Any]:
        """Summarize one closed-loop run per ensemble member."""
        members = np.array([np.sort(run.exponents)[::-1] for run in runs])
        curves = self._compute_curves(runs)
        return summarize_spectra(members) | {"members": members, "curves": curves}


class TrainingData(Baseline):
    """The members' segments of a recording. Closed-loop `runs` set the exponents' bins."""

    def __init__(self, segments: list[dict[str, Any]], runs: list[LyapunovRun]) -> None:
        self.tables = [segment["data"] for segment in segments]
        self.metadata = {key: segments[0][key] for key in ("dt", "time_unit", "notes")}
        names = segments[0]["channel_names"][:PANEL_COUNT]
        channels = {name.replace("$", r"\$"): index for index, name in enumerate(names)}
        super().__init__(runs, np.vstack(self.tables), channels)

    def summarize_baseline(self) -> dict[str, Any]:
        recording = self.metadata | {
            "samples": len(self.tables[0]),
            "channels": list(self.channels),
            "curves": {"state": self._estimate_state_densities(self.tables)},
        }
        return {"recording": recording}


class Reference(Baseline):
    """Independent runs of the equations."""

    def __init__(self, runs: list[LyapunovRun], system_name: str = "") -> None:
        self.runs = runs
        self.batch_means = sort_columns(np.vstack([run.batch_means for run in runs]))
        exponents = self.batch_means.mean(axis=0)
        # Excludes the zero exponent, whose relative error is undefined.
        self.negative_mask = exponents < min(-0.25 * abs(exponents[0]), exponents[-1] / 100, 0)
        states = runs[0].samples
        channels = {f"$x_{index + 1}$": index for index in range(min(PANEL_COUNT, states.shape[1]))}
        if system_name in ("rijke", "rijke-delay"):
            channels = RIJKE_CHANNELS
        super().__init__(runs, states, channels)

    def summarize_baseline(self) -> dict[str, Any]:
        target = summarize_spectra(self.batch_means) | {
            "duration": sum(run.duration for run in self.runs),
            "channels": list(self.channels),
            "curves": self._compute_curves(self.runs),
        }
        return {"target": target}

    def compute_relative_errors(self, members: np.ndarray) -> dict[str, Any]:
        """Return the errors of the mean of the spectra `members`, with standard errors."""
        estimated = bootstrap_mean(members, seed=0)
        expected = bootstrap_mean(self.batch_means, seed=1)
        errors = estimated / expected - 1
        dimension_errors = compute_dimensions(estimated) / compute_dimensions(expected) - 1
        negative_error = None
        if self.negative_mask.any():
            negative_error = summarize_bootstrap(np.abs(errors[:, self.negative_mask]).mean(axis=1))
        return {
            "first": summarize_bootstrap(errors[:, 0]),
            "negative": negative_error,
            "kaplan_yorke": summarize_bootstrap(dimension_errors),
        }

    def compare_ensemble(self, runs: list[LyapunovRun]) -> dict[str, Any]:
        """Add the errors against the reference."""
        summary = super().compare_ensemble(runs)
        return summary | {
            "relative_errors": self.compute_relative_errors(summary["members"]),
            "finite_time_distances": compute_wasserstein_distances(
                self.finite_time, stack_finite_time_exponents(runs)
            ),
        }


def load_baseline(inputs: Any, system_name: str) -> Reference | TrainingData:
    """Load those `inputs` of a job that `get_baseline_inputs` names."""
    if inputs.reference:
        return Reference(load_runs(inputs.reference), system_name)
    return TrainingData(list(map(load_arrays, inputs.data)), load_runs(inputs.esn))


def load_runs(paths: list[str]) -> list[LyapunovRun]:
    select_fields = itemgetter(*(field.name for field in fields(LyapunovRun)))
    return [LyapunovRun(*select_fields(load_arrays(path))) for path in paths]


def load_pooled_spectrum(paths: list[str]) -> dict[str, Any]:
    return summarize_spectra(np.vstack([run.batch_means for run in load_runs(paths)]))


def load_angle_densities(paths: list[str]) -> dict[str, Any]:
    """Return the mean and standard deviation over `paths`, in the form of `estimate_densities`."""
    results = [load_arrays(path) for path in paths]
    densities = np.array([result["densities"] for result in results])
    pairs = results[0]["pairs"]
    return {
        "pairs": pairs,
        "x": np.tile(results[0]["angles"], (len(pairs), 1)),
        "mean": densities.mean(axis=0),
        "band": densities.std(axis=0),
    }


def count_attempts(paths: list[str]) -> dict[str, int]:
    members = [load_json(path) for path in paths]
    return {key: sum(member[key] for member in members) for key in ("rejected", "accepted")}


def summarize_ensemble(inputs: Any, name: str, baseline: Baseline) -> dict[str, Any]:
    """Compare the ensemble `name` of a job's `inputs` (see `get_ensemble_inputs`)."""
    comparison = baseline.compare_ensemble(load_runs(inputs[name]))
    unreliable = np.any([load_arrays(path)["unreliable"] for path in inputs[name]], axis=0)
    return comparison | {"unreliable": unreliable} | count_attempts(inputs[f"{name}_attempts"])
