"""The surrogate data test for nonlinearity."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, prev_fast_len, rfft
from scipy.special import stdtr

from echolyap._runtime.arrays import Array
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, SurrogateConfig
from echolyap.signal.series import StandardizedSeries
from echolyap.signal.statistics import compute_principal_components, gaussianize_channels

MIN_STEPS_PER_FEATURE = 10  # limits overfitting in a short series


class SurrogateTestResult(NamedTuple):
    """RMS errors of a nonlinear predictor over those of a linear one, and the p-value."""

    error_ratio: float
    surrogate_error_ratios: Array
    p_value: float


def iterate_surrogates(signal: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Yield copies of `signal` with random Fourier phases, and its values restored by rank.

    All channels share the random phases, which preserves their cross-spectra.
    """
    transform, sorted_values = rfft(signal, axis=0), np.sort(signal, axis=0)
    while True:
        randomized = transform * np.exp(2j * np.pi * rng.random((len(transform), 1)))
        order = irfft(randomized, len(signal), axis=0).argsort(axis=0)
        surrogate = np.empty_like(signal)
        np.put_along_axis(surrogate, order, sorted_values, axis=0)
        yield surrogate


def _draw_feature_weights(
    signal: Array, rng: np.random.Generator, config: SurrogateConfig
) -> Array:
    """Return biases and weights, shape (1 + delays * channels, features)."""
    feature_count = min(config.feature_count, len(signal) // MIN_STEPS_PER_FEATURE)
    # A feature is connected to the latest 1, 2, 4, ... delays.
    memory_lengths = 2 ** rng.integers(config.delay_count.bit_length(), size=feature_count)
    mask = np.repeat(np.arange(config.delay_count), signal.shape[1])[:, None] < memory_lengths
    weights = mask * rng.standard_normal(mask.shape) * config.input_scaling
    biases = rng.standard_normal(feature_count)
    return np.vstack([biases, weights / np.sqrt(mask.sum(axis=0))], dtype=np.float32)


def _compute_error_ratio(
    signal: Array, stride: int, weights: Array, config: SurrogateConfig
) -> float:
    """Return the RMS prediction error with random tanh features over that without them."""
    origin = (config.delay_count - 1) * stride
    row_count = len(signal) - origin - max(config.horizons) * stride
    past = [signal[origin - delay * stride :][:row_count] for delay in range(config.delay_count)]
    targets = [signal[origin + horizon * stride :][:row_count] for horizon in config.horizons]
    regressors = np.hstack([np.ones((row_count, 1)), *past], dtype=np.float32)
    columns = np.hstack([regressors, np.tanh(regressors @ weights), *targets], dtype=np.float32)
    gram = (columns.T @ columns).astype(float) / row_count
    # A target's row of the Cholesky factor splits its variance among the orthogonalized columns,
    # so one factorization gives the residuals of both nested regressions.
    factor = np.linalg.cholesky(gram + config.regularization * np.eye(len(gram)))
    target_count = len(targets) * signal.shape[1]
    variances = factor[-target_count:] ** 2
    nonlinear_mse = variances[:, -target_count:].sum(axis=1)
    linear_mse = variances[:, regressors.shape[1] :].sum(axis=1)
    return float(np.mean(np.sqrt(nonlinear_mse / linear_mse)))


def run_surrogate_test(
    series: StandardizedSeries,
    rng: np.random.Generator,
    config: SurrogateConfig = DEFAULT_SIGNAL_CONFIG.surrogates,
) -> SurrogateTestResult:
    """Test the null hypothesis of a linear Gaussian process with a monotonic distortion.

    The one-sided p-value is that of Student's t for a new draw from the surrogates' distribution.

    References
    ----------
    Theiler et al., Physica D 58, 77 (1992).
    """
    length = prev_fast_len(min(len(series.interpolated), config.max_step_count))
    signal = gaussianize_channels(compute_principal_components(series.interpolated[-length:]))
    weights = _draw_feature_weights(signal, rng, config)
    stride, surrogate_count = round(series.correlation_time), config.surrogate_count
    ratio = _compute_error_ratio(signal, stride, weights, config)
    surrogates = islice(iterate_surrogates(signal, rng), surrogate_count)
    null_ratios = np.array(
        [_compute_error_ratio(surrogate, stride, weights, config) for surrogate in surrogates]
    )
    predictive_std = null_ratios.std(ddof=1) * np.sqrt(1 + 1 / surrogate_count) + 1e-12
    p_value = stdtr(surrogate_count - 1, (ratio - null_ratios.mean()) / predictive_std)
    return SurrogateTestResult(ratio, null_ratios, float(p_value))
