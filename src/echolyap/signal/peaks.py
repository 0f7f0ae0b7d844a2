"""Local maxima of a sampled signal."""

import numpy as np

from echolyap._runtime.arrays import Array


def find_maxima(signal: Array) -> Array:
    """Find the values of the local maxima, refined by parabolic interpolation.

    Parameters
    ----------
    signal : ndarray, shape (samples,)
        Uniformly sampled values.

    Returns
    -------
    ndarray, shape (maxima,)
        The vertex of the parabola through each local maximum and its two neighbors, in order of
        time. A signal without a local maximum, such as a fixed point, gives its last sample.
    """
    indices = 1 + np.flatnonzero((signal[1:-1] > signal[:-2]) & (signal[1:-1] >= signal[2:]))
    if not len(indices):
        return signal[-1:]
    left, center, right = signal[indices - 1], signal[indices], signal[indices + 1]
    curvature = np.maximum(2 * center - left - right, 1e-300)
    return center + (right - left) ** 2 / (8 * curvature)
