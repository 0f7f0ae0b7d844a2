"""Complete the rows of a table in which some sensors are missing, so that they can be projected."""

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.signal.statistics import COVARIANCE_JITTER, interpolate_missing

MIN_ROWS_PER_CHANNEL = 5  # complete rows, from which the covariance is estimated
MAX_ERROR_VARIANCE = 0.1  # of an imputed value, relative to the variance of its channel
JITTER = 1e3 * COVARIANCE_JITTER


def impute_missing(data: Array) -> Array:
    """Estimate each missing value from its row or from its column, whichever is more accurate.

    A row becomes NaN if neither is accurate.
    """
    is_missing = np.isnan(data)
    is_partial = is_missing.any(axis=1) & ~is_missing.all(axis=1)
    if not is_partial.any():
        return data
    complete = data[~is_missing.any(axis=1)]
    if len(complete) < MIN_ROWS_PER_CHANNEL * data.shape[1]:
        complete = interpolate_missing(data)
    mean, std = complete.mean(axis=0), np.nanstd(data, axis=0)
    standardized = (data - mean) / std
    values = interpolate_missing(standardized)

    # The error of linear interpolation grows with the fourth power of the gap's length.
    curvatures = np.ma.masked_invalid(np.diff(standardized, 2, axis=0) / 2)
    rows = np.arange(len(data))[:, None]
    previous = np.maximum.accumulate(np.where(is_missing, -len(data), rows))
    following = np.minimum.accumulate(np.where(is_missing, 2 * len(data), rows)[::-1])[::-1]
    spans = (rows - previous) * (following - rows).astype(float)
    errors = (curvatures**2).mean(axis=0).filled(1) * spans**2

    complete = (complete - mean) / std
    precision = np.linalg.inv(complete.T @ complete / len(complete) + JITTER * np.eye(len(mean)))
    for row in np.flatnonzero(is_partial):
        columns = np.flatnonzero(is_missing[row])
        covariance = np.linalg.inv(precision[np.ix_(columns, columns)])
        estimates = -covariance @ (precision[columns] @ np.nan_to_num(standardized[row]))
        is_better = covariance.diagonal() < errors[row, columns]
        values[row, columns[is_better]] = estimates[is_better]
        errors[row, columns[is_better]] = covariance.diagonal()[is_better]
    is_rejected = (errors.max(axis=1) > MAX_ERROR_VARIANCE) | is_missing.all(axis=1)
    return np.where(is_rejected[:, None], np.nan, np.where(is_missing, mean + std * values, data))
