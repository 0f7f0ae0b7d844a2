"""Delay embedding and its classical diagnostics. They are plotted, and affect no verdict."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist, pdist

from echolyap._runtime.arrays import Array
from echolyap.signal.series import StandardizedSeries
from echolyap.signal.statistics import MAX_COMPONENT_COUNT, compute_principal_components

MAX_STEP_COUNT = 10_000
FLOW_DELAY = 1.5  # in correlation times: about a sixth of a period
REFERENCE_COUNT = 400  # trajectories whose nearest neighbors are tracked

EMBEDDING_DIMENSIONS = 2, 3, 4, 5, 6
RADII = np.logspace(-2.5, 0.5, 31)
MAX_POINT_COUNT = 2500
MIN_PAIR_COUNT = 100  # within a radius; fewer give too noisy a correlation sum
SCALING_RANGE_LENGTH = 6  # intervals of RADII, which span a factor of 4
MAX_SCALING_RADIUS = 0.5
MAX_SLOPE_DEVIATION = 0.07  # relative to the mean slope
MIN_DIMENSION = 0.5
MAX_DIMENSION_FRACTION = 0.8  # of the embedding space, which noise fills


class CorrelationSum(NamedTuple):
    #: Fraction of the pairs within each radius, shape (len(EMBEDDING_DIMENSIONS), len(RADII)).
    sums: Array
    #: Correlation dimension, if there is a scaling range.
    dimension: float | None = None
    #: The scaling range, as a slice of RADII.
    scaling_range: slice | None = None


def select_embedding_delay(series: StandardizedSeries, is_flow: bool) -> int:
    """Return the delay in steps."""
    return round(FLOW_DELAY * series.correlation_time) if is_flow else 1


def embed_series(series: StandardizedSeries, delay: int, dimension: int) -> Array:
    """Return the sensors' delay vectors, one in each row, with a total variance of 1."""
    signal = compute_principal_components(series.response.interpolated[-MAX_STEP_COUNT:])
    delay = min(delay, len(signal) // (4 * dimension))
    windows = sliding_window_view(signal, (dimension - 1) * delay + 1, axis=0)
    return windows[..., ::delay].reshape(len(windows), -1) / np.sqrt(dimension)


def compute_neighbor_divergence(vectors: Array, theiler_window: int, step_count: int) -> Array:
    """Return the geometric mean distance of nearest neighbors, shape (step_count,).

    References
    ----------
    Rosenstein, Collins and De Luca, Physica D 65, 117 (1993).
    """
    start_count = len(vectors) - step_count
    references = np.arange(0, start_count, 1 + start_count // REFERENCE_COUNT)
    distances = cdist(vectors[references], vectors[:start_count], "sqeuclidean")
    time_offsets = np.abs(references[:, None] - np.arange(start_count))
    distances[time_offsets <= min(theiler_window, start_count // 4)] = np.inf
    neighbors, steps = distances.argmin(axis=1), np.arange(step_count)[:, None]
    separations = np.linalg.norm(vectors[references + steps] - vectors[neighbors + steps], axis=2)
    return np.exp(np.log(separations + 1e-9).mean(axis=1))


def find_recurrences(vectors: Array, recurrence_rate: float = 0.05) -> Array:
    """Return the index pairs of the recurrence plot, shape (pairs, 2).

    References
    ----------
    Eckmann, Oliffson Kamphorst and Ruelle, Europhys. Lett. 4, 973 (1987).
    """
    distances = cdist(vectors, vectors)
    return np.argwhere(distances <= np.quantile(distances, recurrence_rate))


def _compute_pair_fractions(vectors: Array, theiler_window: int) -> Array:
    """Return the fraction of the pairs within each of RADII, or NaN where there are too few."""
    rows = np.sort(np.random.default_rng(0).permutation(len(vectors))[:MAX_POINT_COUNT])
    is_separated = pdist(rows[:, None], "chebyshev") > min(theiler_window, len(vectors) // 10)
    distances = np.sort(pdist(vectors[rows]).astype(np.float32)[is_separated])
    counts = np.searchsorted(distances, RADII.astype(np.float32))
    return np.where(counts >= MIN_PAIR_COUNT, counts / len(distances), np.nan)


def compute_correlation_sum(
    series: StandardizedSeries, delay: int, theiler_window: int
) -> CorrelationSum:
    """Compute the correlation sums, and the dimension from their flattest scaling range.

    On a scaling range, the local slopes of two consecutive embeddings stay close to their mean,
    and well below the dimension of the embedding space.

    References
    ----------
    Grassberger and Procaccia, Physica D 9, 189 (1983).
    """
    embeddings = (embed_series(series, delay, dimension) for dimension in EMBEDDING_DIMENSIONS)
    sums = np.array([_compute_pair_fractions(vectors, theiler_window) for vectors in embeddings])
    slopes = (np.log(sums[:, 2:]) - np.log(sums[:, :-2])) / np.log(RADII[2] / RADII[0])
    component_count = min(MAX_COMPONENT_COUNT, series.sensor_count)
    result, min_deviation = CorrelationSum(sums), MAX_SLOPE_DEVIATION
    for row, embedding_dimension in enumerate(EMBEDDING_DIMENSIONS[:-1]):
        max_dimension = MAX_DIMENSION_FRACTION * embedding_dimension * component_count
        for start in range(np.searchsorted(RADII, MAX_SCALING_RADIUS) - SCALING_RANGE_LENGTH):
            stop = start + SCALING_RANGE_LENGTH
            local_slopes = slopes[row : row + 2, start : stop - 1]
            dimension = float(local_slopes.mean())
            if not MIN_DIMENSION < dimension < max_dimension:
                continue
            deviation = np.abs(local_slopes / dimension - 1).max()
            if deviation < min_deviation:
                result = CorrelationSum(sums, dimension, slice(start, stop + 1))
                min_deviation = deviation
    return result
