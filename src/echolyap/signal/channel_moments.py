"""Streaming moments of many channels, and the units in which they are decomposed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper
from echolyap.errors import InputError
from echolyap.signal.config import PodConfig
from echolyap.signal.statistics import TINY

CHUNK_VALUE_COUNT = 2**21
MIN_CHUNK_LENGTH = 64  # rows, below which matrix products are limited by memory bandwidth
PARTITION_COUNT = 4  # fixed, so that the order of summation does not depend on the core count
SMOOTH_PAIR_QUANTILE = 0.9
NODE_FILTER_WIDTH = 5


class ChannelMoments(NamedTuple):
    mean: Array  # (channel,); NaN where a channel has no sample
    variance: Array  # (channel,); 0 where a channel is masked
    neighbor_covariance: Array  # (channel - 1,), of each channel with the next
    valid_row_mask: Array  # (row,); false for a missing snapshot


def sum_over_chunks(
    title: str, task: Callable[[slice], Any], shape: tuple[int, ...], mapper: Mapper
) -> Any:
    """Return the sum of `task` over the row slices that partition an array of `shape`."""
    length = max(MIN_CHUNK_LENGTH, CHUNK_VALUE_COUNT // shape[1])

    def sum_partition(starts: Array) -> Any:
        total = 0.0
        for start in starts:
            total += task(slice(start, start + length))
        return total

    partitions = np.array_split(np.arange(0, shape[0], length), PARTITION_COUNT)
    return sum(mapper(title, sum_partition, partitions))


def _find_reference_values(data: Any) -> Array:
    """Return one finite sample of each channel, if a search of a few rows finds one."""
    reference = np.full(data.shape[1], np.nan)
    for row in np.linspace(len(data) - 1, 0, MIN_CHUNK_LENGTH).astype(int):
        if np.isfinite(reference).all():
            break
        reference = np.where(np.isfinite(reference), reference, np.asarray(data[row : row + 1])[0])
    return np.where(np.isfinite(reference), reference, 0.0)


def compute_channel_moments(data: Any, config: PodConfig, mapper: Mapper) -> ChannelMoments:
    """Make one pass over `data`, of shape (row, channel). Non-finite values are missing."""
    # The shift avoids cancellation, and makes the variance of a constant channel exactly zero.
    reference, row_counts = _find_reference_values(data), np.zeros(len(data), int)

    def accumulate_chunk(rows: slice) -> Array:
        chunk = np.asarray(data[rows]) - reference
        is_finite = np.isfinite(chunk)
        sums = np.zeros((4, chunk.shape[1]))
        sums[0], row_counts[rows] = chunk.shape
        if not is_finite.all():
            chunk[~is_finite] = 0
            sums[0], row_counts[rows] = is_finite.sum(axis=0), is_finite.sum(axis=1)
        sums[1], sums[2] = chunk.sum(axis=0), np.einsum("ij,ij->j", chunk, chunk)
        sums[3, 1:] = np.einsum("ij,ij->j", chunk[:, 1:], chunk[:, :-1])
        return sums

    counts, *sums = sum_over_chunks("Reading snapshots", accumulate_chunk, data.shape, mapper)
    mean, mean_square, mean_product = sums / np.maximum(counts, 1)
    is_complete = counts > config.min_valid_fraction * counts.max()
    variance = np.where(is_complete, np.maximum(mean_square - mean**2, 0), 0)
    if not np.isfinite(variance).all():
        raise InputError("The squares of the values overflow. Rescale the data.")
    if not variance.any():
        raise InputError("No channel holds a signal: all are constant or empty.")
    return ChannelMoments(
        mean=np.where(counts > 0, reference + mean, np.nan),
        variance=variance,
        neighbor_covariance=mean_product[1:] - mean[1:] * mean[:-1],
        valid_row_mask=row_counts > config.min_valid_fraction * row_counts.max(),
    )


def infer_unit_labels(moments: ChannelMoments, config: PodConfig) -> Array:
    """Label the columns of a matrix, such that those with one label share a unit.

    Samples of a smooth field share one, up to a jump in amplitude, where another variable starts.
    Otherwise each column has its own.
    """
    std = np.sqrt(moments.variance)
    is_pair = (std[1:] > 0) & (std[:-1] > 0)
    products = (std[:-1] * std[1:])[is_pair]
    # A node, which may hold only rounding error, is no jump.
    envelope = np.maximum(std, median_filter(std, NODE_FILTER_WIDTH, mode="mirror"))
    left, right = envelope[:-1][is_pair], envelope[1:][is_pair]
    ratios = np.ones(len(is_pair))
    ratios[is_pair] = np.maximum(left / right, right / left)
    is_smooth = (
        is_pair.any()
        and np.median(moments.neighbor_covariance[is_pair] / (products + TINY))
        > config.min_neighbor_correlation
        and np.quantile(ratios[is_pair], SMOOTH_PAIR_QUANTILE) < config.max_neighbor_ratio
    )
    if not is_smooth:
        return np.arange(len(std))
    return np.cumsum(np.r_[False, ratios > config.unit_jump_ratio])


def compute_scales(variance: Array, unit_labels: Array) -> Array:
    """Return each channel's unit: the RMS deviation of the unmasked channels with its label."""
    counts = np.bincount(unit_labels, variance > 0)
    scales = np.sqrt(np.bincount(unit_labels, variance) / np.maximum(counts, 1))
    return np.where(scales > 0, scales, 1.0)[unit_labels]
