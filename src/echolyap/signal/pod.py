"""Proper orthogonal decomposition (POD) of snapshots, in bounded memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper, map_serially
from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.signal.channel_moments import (
    compute_channel_moments,
    compute_scales,
    infer_unit_labels,
    sum_over_chunks,
)
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, PodConfig

MAX_EIGENPROBLEM_SIZE = 2048
MAX_SUBSAMPLE_VALUE_COUNT = 2**26  # float32
MAX_BASIS_VALUE_COUNT = 2**25  # float64
MAX_COEFFICIENT_COUNT = 2**26  # float64
GRAM_BLOCK_SIZE = 2048  # channels
# The subspace from a subsample is enlarged, since all snapshots resolve weaker modes.
OVERSAMPLING_FACTOR, OVERSAMPLING_COUNT = 1.5, 16
MIN_SNAPSHOT_COUNT = 2


@dataclass(frozen=True, repr=False, eq=False)
class PodBasis:
    """The POD modes of N channels: ``snapshot ≈ mean + scale * (modes @ coefficients)``.

    A snapshot is flattened in C order. Variances are in units of `scale`.
    """

    #: Shape of one snapshot.
    space_shape: tuple[int, ...]
    #: Time average, shape (N,). It is NaN at a point without samples.
    mean: Array
    #: Unit of each channel, shape (N,): one for each component of a field, and otherwise the
    #: channel's standard deviation.
    scale: Array
    #: Orthonormal modes, shape (N, r). They are zero at masked points.
    modes: Array
    #: Variance of each mode's coefficient, shape (r,), descending. It includes the noise.
    variances: Array
    #: Sum of the variances of all channels.
    total_variance: float
    #: Variance of white measurement noise in one channel, or 0 if no noise floor is seen.
    noise_variance: float = 0.0

    def __repr__(self) -> str:
        return f"PodBasis(space_shape={self.space_shape}, modes={len(self.variances)})"

    @property
    def variance_share(self) -> float:
        """Fraction of the total variance that the modes hold."""
        return min(1.0, float(self.variances.sum() / self.total_variance))

    @property
    def point_mask(self) -> Array:
        """Mask of the channels that take part in the modes, shape (N,)."""
        return np.asarray(self.modes.any(axis=1))

    def truncate(self, mode_count: int) -> PodBasis:
        """Return the basis of the first `mode_count` modes."""
        modes = np.ascontiguousarray(self.modes[:, :mode_count])
        return replace(self, modes=modes, variances=self.variances[:mode_count])

    def project(self, snapshots: ArrayLike) -> Array:
        """Map snapshots, shape (T, N) or ``(T, *space_shape)``, to coefficients, shape (T, r)."""
        values = np.asarray(snapshots, float)
        deviations = (values.reshape(len(values), -1) - self.mean) / self.scale
        return np.where(self.point_mask, deviations, 0.0) @ self.modes

    def reconstruct(self, coefficients: ArrayLike) -> Array:
        """Map the coefficients of the first k modes, shape (..., k), to shape (..., N)."""
        values = np.asarray(coefficients, float)
        return self.mean + self.scale * (values @ self.modes[:, : values.shape[-1]].T)


def _interpolate_in_time(chunk: Array) -> None:
    """Replace non-finite values, in place, by linear interpolation within their column."""
    is_finite = np.isfinite(chunk)
    if is_finite.all():
        return
    length = len(chunk)
    indices = np.arange(length, dtype=np.int32)[:, None]
    rows, columns = np.nonzero(~is_finite)
    chunk[rows, columns] = 0
    before = np.maximum.accumulate(np.where(is_finite, indices, -1))[rows, columns]
    after = np.minimum.accumulate(np.where(is_finite, indices, length)[::-1])[::-1][rows, columns]
    before, after = np.where(before < 0, after, before), np.where(after == length, before, after)
    weights = (rows - before) / np.maximum(after - before, 1)
    left, right = (chunk[ends.clip(0, length - 1), columns] for ends in (before, after))
    chunk[rows, columns] = left + weights * (right - left)


class _ScaledSnapshots:
    """The matrix X of centered and scaled snapshots, without masked points. Missing rows are 0."""

    def __init__(
        self, data: Any, unit_labels: Array | None, config: PodConfig, mapper: Mapper
    ) -> None:
        self._data, self._mapper = data, mapper
        self.moments = moments = compute_channel_moments(data, config, mapper)
        if unit_labels is None:
            unit_labels = infer_unit_labels(moments, config)
        self.scale = compute_scales(moments.variance, unit_labels)
        self.points = np.flatnonzero(moments.variance)
        self.rows = np.flatnonzero(moments.valid_row_mask)
        self.is_exact = len(self.points) <= MAX_EIGENPROBLEM_SIZE
        self._dtype = np.float64 if self.is_exact else np.float32

    def _read_chunk(self, rows: slice) -> Array:
        points = slice(None) if len(self.points) == len(self.scale) else self.points
        values = np.asarray(self._data[rows])[:, points]
        chunk = np.subtract(values, self.moments.mean[points], order="C")
        chunk *= 1 / self.scale[points]
        chunk = chunk.astype(self._dtype, copy=False)
        if (is_valid := self.moments.valid_row_mask[rows]).all():
            _interpolate_in_time(chunk)
            return chunk
        valid_rows = chunk[is_valid]
        _interpolate_in_time(valid_rows)
        chunk[is_valid], chunk[~is_valid] = valid_rows, 0
        return chunk

    def _sum_chunks(self, title: str, task: Any) -> Any:
        def process_rows(rows: slice) -> Any:
            return task(rows, self._read_chunk(rows))

        return sum_over_chunks(title, process_rows, self._data.shape, self._mapper)

    def compute_scatter(self) -> Array:
        """Return XᵀX."""
        return self._sum_chunks("Computing modes", lambda rows, chunk: chunk.T @ chunk)

    def apply_scatter(self, vectors: Array) -> Array:
        """Return XᵀX `vectors`."""
        vectors = vectors.astype(self._dtype)
        return self._sum_chunks("Refining modes", lambda rows, chunk: chunk.T @ (chunk @ vectors))

    def draw_subsample(self) -> Array:
        """Return random rows of X: a fixed stride could alias with a period of the data."""
        count = min(MAX_EIGENPROBLEM_SIZE, MAX_SUBSAMPLE_VALUE_COUNT // len(self.points))
        selected = np.sort(make_rng(0, "pod").permutation(self.rows)[:count])
        subsample = np.empty((len(selected), len(self.points)), self._dtype)

        def copy_rows(rows: slice, chunk: Array) -> int:
            first, last = np.searchsorted(selected, [rows.start, rows.stop])
            subsample[first:last] = chunk[selected[first:last] - rows.start]
            return 0

        self._sum_chunks("Sampling snapshots", copy_rows)
        return subsample

    def project(self, modes: Array) -> tuple[Array, Array]:
        """Return X `modes`, and the sums of X(t)·X(t) and X(t)·X(t + 1) outside their span."""
        coefficients = np.empty((len(self._data), modes.shape[1]))
        modes = modes.astype(self._dtype)

        def project_chunk(rows: slice, chunk: Array) -> Array:
            coefficients[rows] = chunk @ modes
            return _sum_lagged_products(chunk) - _sum_lagged_products(coefficients[rows])

        return coefficients, self._sum_chunks("Projecting snapshots", project_chunk)


def _sum_lagged_products(values: Array) -> Array:
    """Return the sums of the products of rows, at lags 0 and 1."""
    pairs = (values, values), (values[1:], values[:-1])
    return np.array([np.vecdot(*pair).sum(dtype=float) for pair in pairs])


def _compute_noise_edge(row_count: Any, channel_count: Any) -> Any:
    """Return the Marchenko-Pastur bound on the eigenvalues of XᵀX, for noise of unit variance."""
    return (np.sqrt(row_count) + np.sqrt(channel_count)) ** 2


def _estimate_noise_floor(
    eigenvalues: Array, row_count: int, channel_count: int, config: PodConfig
) -> float:
    """Return the variance of the noise whose bulk the trailing `eigenvalues` of XᵀX are, or 0."""
    count = min(row_count - 1, channel_count)
    eigenvalues, ranks = eigenvalues[:count], np.arange(count)
    row_counts, channel_counts = row_count - 1 - ranks, channel_count - ranks
    levels = np.cumsum(eigenvalues[::-1])[::-1] / (row_counts * channel_counts)
    edges = levels * _compute_noise_edge(row_counts, channel_counts)
    rank = int(np.argmax(eigenvalues <= config.noise_edge_margin * edges))
    bulk_fraction, level = 1 - rank / count, levels[rank]
    # The smallest eigenvalues of a full-rank system are flat too, but few, or not small.
    is_minor = level < config.max_noise_share * levels[0]
    is_separated = eigenvalues[0] > config.min_noise_separation * edges[rank]
    is_floor = (is_minor and bulk_fraction >= config.min_bulk_fraction) or (
        is_separated and bulk_fraction >= config.min_major_bulk_fraction
    )
    return float(level) if is_floor and level > 0 else 0.0


def _decompose_symmetric(matrix: Array) -> tuple[Array, Array]:
    """Return the eigenvalues in descending order, and the eigenvectors."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return eigenvalues[::-1].clip(min=0), eigenvectors[:, ::-1]


def _decompose_snapshots(
    matrix: _ScaledSnapshots, config: PodConfig, seeks_floor: bool
) -> tuple[Array, Array, float]:
    """Return the modes above the noise floor, the coefficients, and the noise variance."""
    row_count, channel_count = len(matrix.rows), len(matrix.points)
    if matrix.is_exact:
        sample_count, scatter = row_count, matrix.compute_scatter()
    else:  # the method of snapshots gives the start of one subspace iteration
        subsample = matrix.draw_subsample()
        sample_count, scatter = len(subsample), np.zeros((len(subsample),) * 2)
        for start in range(0, channel_count, GRAM_BLOCK_SIZE):
            block = subsample[:, start : start + GRAM_BLOCK_SIZE].astype(float)
            scatter += block @ block.T
    eigenvalues, vectors = _decompose_symmetric(scatter)
    noise = seeks_floor * _estimate_noise_floor(eigenvalues, sample_count, channel_count, config)
    max_rank = min(
        config.max_mode_count,
        MAX_BASIS_VALUE_COUNT // len(matrix.scale),
        MAX_COEFFICIENT_COUNT // row_count,
    )
    min_variance = config.min_variance_share * eigenvalues.sum() / sample_count

    def count_modes(eigenvalues: Array, count: int) -> int:
        edge = config.noise_edge_margin * noise * _compute_noise_edge(count, channel_count)
        return int(np.clip(np.sum(eigenvalues > max(edge, count * min_variance)), 1, max_rank))

    rank = count_modes(eigenvalues, sample_count)
    if matrix.is_exact:
        modes = vectors[:, :rank]
    else:
        rank = min(max_rank, int(OVERSAMPLING_FACTOR * rank) + OVERSAMPLING_COUNT)
        modes = subsample.T @ vectors[:, :rank].astype(subsample.dtype)
        del subsample
        # At the rank limit, the iteration would triple the time to refine modes that no model uses.
        if sample_count < row_count and rank < config.max_mode_count:
            modes = matrix.apply_scatter(qr(modes, mode="economic", overwrite_a=True)[0])
        modes = qr(np.asfortranarray(modes, float), mode="economic", overwrite_a=True)[0]
    coefficients, (residual, lagged_residual) = matrix.project(modes)
    if noise * channel_count <= min_variance:  # rounding error
        noise = 0.0
    elif abs(lagged_residual) > config.max_noise_autocorrelation * residual:
        return _decompose_snapshots(matrix, config, seeks_floor=False)
    if not matrix.is_exact:
        eigenvalues, rotation = _decompose_symmetric(coefficients.T @ coefficients)
        rotation = np.ascontiguousarray(rotation[:, : count_modes(eigenvalues, row_count)])
        modes, coefficients = modes @ rotation, coefficients @ rotation
    return modes, coefficients, noise


def compute_pod(
    data: Any,
    space_shape: tuple[int, ...] | None = None,
    unit_labels: Array | None = None,
    config: PodConfig = DEFAULT_SIGNAL_CONFIG.pod,
    mapper: Mapper = map_serially,
) -> tuple[PodBasis, Array]:
    """Decompose snapshots into the modes above their measurement noise.

    Up to 2,048 channels, the decomposition is exact. For more, a random subsample of the
    snapshots gives a subspace, which one subspace iteration over all of them refines.

    Parameters
    ----------
    data : array_like, shape (T, N)
        Flattened snapshots, which are read in slices of rows. Points that are constant or mostly
        NaN are masked. Other NaN are interpolated in time, unless most of a snapshot is missing.
    space_shape : tuple of int, optional
        Shape of one snapshot. The default is (N,).
    unit_labels : ndarray of int, shape (N,), optional
        Channels with one label share a unit. By default they do if they sample a smooth field.
    config : PodConfig, optional
        Thresholds of the rank and of the units.
    mapper : callable, optional
        Runs the tasks of one pass over the data.

    Returns
    -------
    basis : PodBasis
    coefficients : ndarray, shape (T, r)
        They are NaN for a missing snapshot.
    """
    matrix = _ScaledSnapshots(data, unit_labels, config, mapper)
    if len(matrix.rows) < MIN_SNAPSHOT_COUNT:
        raise InputError(f"The data are too short: {len(matrix.rows)} snapshot(s) are complete.")
    point_modes, coefficients, noise_variance = _decompose_snapshots(
        matrix, config, seeks_floor=True
    )
    # The sign of an eigenvector is arbitrary, and could differ between LAPACK builds.
    signs = np.where(point_modes.max(axis=0) >= -point_modes.min(axis=0), 1.0, -1.0)
    modes = np.zeros((data.shape[1], len(signs)))
    modes[matrix.points] = point_modes
    modes *= signs
    coefficients *= signs
    basis = PodBasis(
        space_shape=space_shape or (data.shape[1],),
        mean=matrix.moments.mean,
        scale=matrix.scale,
        modes=modes,
        variances=np.einsum("ij,ij->j", coefficients, coefficients) / len(matrix.rows),
        total_variance=float(np.sum(matrix.moments.variance / matrix.scale**2)),
        noise_variance=noise_variance,
    )
    coefficients[~matrix.moments.valid_row_mask] = np.nan
    return basis, coefficients
