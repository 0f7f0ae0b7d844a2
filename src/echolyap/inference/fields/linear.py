"""Statistics of a field that need no network: linear predictions and the kurtosis."""

from dataclasses import dataclass

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.fields.series import FieldSeries

LEADING_MODE_COUNT = 32
LAG_COUNT = 4
RIDGE = 1e-9  # relative to the mean variance of the regressors
STEPS_PER_REGRESSOR = 8
# The long-range lead is this fraction of the series, or half of the longest run down to the second.
LEAD_FRACTION, MIN_LEAD_FRACTION = 0.125, 0.04


@dataclass(frozen=True)
class LinearFits:
    """Error variances by mode, of the leading modes unless stated."""

    markov_variances: Array  # of all modes, one step after the state
    errors: Array  # (T, modes): one step after `LAG_COUNT` states; NaN where these are missing
    long_range_variances: Array  # infinite if no run is long enough
    lead: int
    kurtosis_ratio: float


def _make_regressors(samples: Array, rows: Array, mode_count: int, lag_count: int) -> Array:
    delayed = [samples[rows - lag, :LEADING_MODE_COUNT] for lag in range(1, lag_count)]
    return np.hstack([samples[rows, :mode_count], *delayed, np.ones((len(rows), 1))], dtype=float)


def _solve_ridge(regressors: Array, targets: Array) -> Array:
    gram = regressors.T @ regressors
    ridge = RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, regressors.T @ targets)


def _compute_residuals(regressors: Array, targets: Array) -> Array:
    """Scaled so that the fitted degrees of freedom do not lower their variance."""
    residuals = targets - regressors @ _solve_ridge(regressors, targets)
    return residuals / np.sqrt(1 - regressors.shape[1] / len(regressors))


def fit_linear_models(series: FieldSeries) -> LinearFits:
    samples, leading = series.samples, series.samples[:, :LEADING_MODE_COUNT].astype(float)
    run_indices = np.cumsum(series.restart_mask)

    def select_rows(lag_count: int, lead: int) -> Array:
        rows = np.arange(lag_count - 1, len(samples) - lead)
        return rows[run_indices[rows - lag_count + 1] == run_indices[rows + lead]]

    rows = series.get_transitions()
    mode_count = len(rows) // STEPS_PER_REGRESSOR
    markov = _compute_residuals(_make_regressors(samples, rows, mode_count, 1), samples[rows + 1])

    lag_count = 1 + min(
        LAG_COUNT - 1, len(select_rows(LAG_COUNT, 1)) // (STEPS_PER_REGRESSOR * LEADING_MODE_COUNT)
    )
    rows, errors = select_rows(lag_count, 1), np.full_like(leading, np.nan)
    regressors = _make_regressors(samples, rows, mode_count, lag_count)
    errors[rows + 1] = _compute_residuals(regressors, leading[rows + 1])

    lead = min(int(LEAD_FRACTION * len(samples)), int(np.bincount(run_indices).max()) // 2)
    long_range_variances = np.full(leading.shape[1], np.inf)
    if lead > MIN_LEAD_FRACTION * len(samples):
        rows = select_rows(lag_count, lead)
        regressors, targets = (
            _make_regressors(samples, rows, LEADING_MODE_COUNT, lag_count),
            leading[rows + lead],
        )
        half = len(rows) // 2
        weights = _solve_ridge(regressors[:half], targets[:half])
        long_range_variances = np.mean((targets[half:] - regressors[half:] @ weights) ** 2, axis=0)

    # The variance of the squared Mahalanobis distance is twice the dimension for a Gaussian.
    distances = np.sum(leading**2 / np.mean(leading**2, axis=0), axis=1)
    kurtosis_ratio = float(distances.var() / (2 * leading.shape[1]))
    return LinearFits(markov.var(axis=0), errors, long_range_variances, lead, kurtosis_ratio)
