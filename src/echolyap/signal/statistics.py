"""Transforms and linear statistics of arrays of shape (samples, channels)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri

from echolyap._runtime.arrays import Array

TINY = 1e-300  # keeps a divisor or the argument of a logarithm positive
MAX_COMPONENT_COUNT = 3  # principal components on which the model-free statistics are computed
INTERPOLATION_HALF_WIDTH = 6
INTERPOLATION_SAMPLE_COUNT = 20_000
COVARIANCE_JITTER = 1e-12


def standardize_channels(data: Array) -> Array:
    return (data - data.mean(axis=0)) / data.std(axis=0)


def interpolate_missing(data: Array) -> Array:
    """Replace non-finite samples by linear interpolation within their channel."""
    if np.isfinite(data).all():
        return data
    rows = np.arange(len(data))
    channels = [
        np.interp(rows, rows[is_valid], channel[is_valid])
        for channel, is_valid in zip(data.T, np.isfinite(data.T), strict=True)
    ]
    return np.transpose(channels)


def extract_valid_rows(data: Array) -> tuple[Array, Array]:
    """Return the indices of the rows that hold a sample, and those rows, interpolated."""
    rows = np.flatnonzero(np.isfinite(data).any(axis=1))
    return rows, interpolate_missing(data)[rows]


def split_segments(data: Array, segment_count: int) -> Array:
    """Reshape to (segment_count, segment_length, channels), without the remainder at the end."""
    length = len(data) // segment_count * segment_count
    return data[:length].reshape(segment_count, -1, data.shape[1])


def compute_principal_components(data: Array, max_count: int = MAX_COMPONENT_COUNT) -> Array:
    """Project on the leading principal components, and scale to a total variance of 1.

    Up to `max_count` channels are not rotated.
    """
    if data.shape[1] > max_count:
        data = data @ np.linalg.eigh(np.cov(data.T)).eigenvectors[:, -max_count:]
    return (data - data.mean(axis=0)) / np.sqrt(data.var(axis=0).sum())


def gaussianize_channels(data: Array) -> Array:
    """Map each channel by rank to a normal distribution, which undoes a monotonic distortion."""
    doubled_midranks = [
        np.searchsorted(ordered, channel, "left") + np.searchsorted(ordered, channel, "right")
        for ordered, channel in zip(np.sort(data, axis=0).T, data.T, strict=True)
    ]
    return standardize_channels(ndtri(np.transpose(doubled_midranks) / (2 * len(data))))


def compute_autocorrelation(data: Array) -> Array:
    """Compute the sample autocorrelation function, averaged over the channels.

    Parameters
    ----------
    data : ndarray, shape (samples, channels)
        Finite values. No channel may be constant.

    Returns
    -------
    ndarray, shape (samples,)
        The biased estimate at lags of 0, 1, 2, ... samples. It is 1 at lag 0.
    """
    fft_length = next_fast_len(2 * len(data))
    power = sum(np.abs(rfft(standardize_channels(channel), fft_length)) ** 2 for channel in data.T)
    autocovariance = irfft(power, fft_length)[: len(data)]
    return autocovariance / autocovariance[0]


def compute_interpolation_error(data: Array) -> Array:
    """Return each channel's RMS error of linear interpolation, in its standard deviations.

    A sample is regressed on its neighbors on both sides. They cannot explain white noise, so the
    error is an upper bound on the measurement noise.
    """
    center = INTERPOLATION_HALF_WIDTH
    width = 2 * center + 1
    errors = []
    for channel in data[:INTERPOLATION_SAMPLE_COUNT].T:
        windows = sliding_window_view(standardize_channels(channel), width)
        precision = np.linalg.inv(np.cov(windows.T) + COVARIANCE_JITTER * np.eye(width))
        errors.append(precision[center, center] ** -0.5)
    return np.array(errors)
