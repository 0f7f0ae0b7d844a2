"""The methods that `infer` is compared with, each under its most favorable settings."""

from math import ceil

import nolds
import numpy as np
from scipy.fft import irfft, rfft
from scipy.signal import find_peaks

from echolyap.signal import compute_autocorrelation

# Of the 0-1 test
MAX_LAG_ONE_AUTOCORRELATION = 0.5
MIN_SAMPLE_COUNT = 50
FREQUENCY_COUNT = 50
DAMPING_AMPLITUDE = 5.0


def estimate_rosenstein_exponent(series: np.ndarray, true_exponent: float, is_map: bool) -> float:
    """Return λ1 per sample by nolds. `true_exponent` locates the linear range of the fit."""
    fit_start, fit_stop = (0, 3) if is_map else (0.5, 1.5)  # Lyapunov times
    trajectory_length = min(max(4, ceil(fit_stop / true_exponent) + 1), len(series) // 4)
    embedding = {"emb_dim": 2, "lag": 1} if is_map else {}
    exponent = nolds.lyap_r(
        series - series.mean(),
        trajectory_len=trajectory_length,
        fit_offset=int(trajectory_length * fit_start / fit_stop),
        fit="poly",  # the default, RANSAC, draws unseeded random numbers
        **embedding,
    )
    return float(exponent)


def run_zero_one_test(series: np.ndarray, rng: np.random.Generator) -> float:
    """Return Gottwald and Melbourne's (2009) K: near 1 for chaos, and near 0 for regular motion.

    The test fails on an oversampled series, so such a series is reduced to its peaks.
    """
    if compute_autocorrelation(series[:, None])[1] > MAX_LAG_ONE_AUTOCORRELATION:
        peak_indices, _ = find_peaks(series, prominence=series.std())
        series = series[peak_indices]
    if len(series) < MIN_SAMPLE_COUNT or not series.std():
        return 0.0
    series = (series - series.mean()) / series.std()
    lags = np.arange(1, len(series) // 10)
    # Dawes and Freeland's damping term, without which a noisy cycle is classified as chaotic.
    damping = DAMPING_AMPLITUDE * np.sin(np.sqrt(2) * lags)
    correlations = []
    for frequency in rng.uniform(np.pi / 5, 4 * np.pi / 5, FREQUENCY_COUNT):
        translation = np.cumsum(series * np.exp(1j * frequency * np.arange(len(series))))
        displacement = _compute_mean_square_displacement(translation, lags)
        correlations.append(np.corrcoef(lags, displacement + damping)[0, 1])
    return float(np.median(correlations))


def _compute_mean_square_displacement(path: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Return the mean of |path[t + lag] - path[t]|² for each lag, by FFT."""
    transforms = rfft([path.real, path.imag], 2 * len(path))
    products = irfft(np.sum(np.abs(transforms) ** 2, axis=0))[lags]
    squares = np.cumsum(np.abs(path) ** 2)
    total = squares[-1] - squares[lags - 1] + squares[-1 - lags] - 2 * products
    return total / (len(path) - lags)
