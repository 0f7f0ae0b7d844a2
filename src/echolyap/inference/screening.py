"""Model-free statistics. They precede the ensemble, because they determine its training budget."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from echolyap._runtime.parallel import Mapper
from echolyap._runtime.rng import make_rng
from echolyap.inference.config import ClassifierConfig
from echolyap.signal.config import SignalConfig
from echolyap.signal.downsampling import DownsampledRecording
from echolyap.signal.power_spectrum import PowerSpectrum, compute_steady_tone_fraction
from echolyap.signal.recurrence import compute_recurrence_statistics
from echolyap.signal.statistics import (
    compute_interpolation_error,
    compute_principal_components,
    gaussianize_channels,
)
from echolyap.signal.surrogates import run_surrogate_test


@dataclass(frozen=True)
class ModelFreeStatistics:
    """The statistics of a time series that need no network. Rates are per sample."""

    #: Error of a nonlinear predictor divided by that of a linear one.
    prediction_error_ratio: float
    #: The same ratio for each phase-randomized surrogate.
    surrogate_error_ratios: list[float]
    #: One-sided p-value of the surrogate test.
    p_value: float
    #: Fraction of the power in spectral lines of steady amplitude.
    tonal_power_fraction: float
    #: Fraction of the power in the broadband floor of the spectrum.
    broadband_power_fraction: float
    #: Kolmogorov-Sinai entropy, estimated from recurrences.
    recurrence_entropy: float
    #: Median length of the longest recurrence, as a fraction of the series length.
    recurrence_length: float


def estimate_linear_noise_fraction(
    statistics: ModelFreeStatistics, config: ClassifierConfig
) -> float:
    """The broadband power counts as noise only if a nonlinear predictor gains almost nothing."""
    threshold = config.min_linear_error_ratio * np.mean(statistics.surrogate_error_ratios)
    is_linear = statistics.prediction_error_ratio > threshold
    return statistics.broadband_power_fraction if is_linear else 0.0


def screen_series(
    downsampled: DownsampledRecording,
    noise_variance: float,
    seed: int,
    config: SignalConfig,
    mapper: Mapper,
) -> ModelFreeStatistics:
    """`noise_variance` is the fraction of the variance that is measurement noise."""
    series = downsampled.series.response
    values = series.interpolated
    surrogate_rng, recurrence_rng = make_rng(seed, "surrogates"), make_rng(seed, "recurrence")
    tasks: tuple[Callable[[], Any], ...] = (
        partial(run_surrogate_test, series, surrogate_rng, config.surrogates),
        partial(
            compute_recurrence_statistics, values, noise_variance, recurrence_rng, config.recurrence
        ),
    )
    surrogate_test, recurrence = mapper("Testing for nonlinearity", lambda task: task(), tasks)

    # A steep or harmonic spectrum has a floor too, but its samples can be interpolated.
    interpolation_variance = np.mean(compute_interpolation_error(values) ** 2)
    power_spectrum = PowerSpectrum.from_samples(values, config=config.tones)
    broadband_fraction = min(
        power_spectrum.compute_broadband_fraction(config.tones), interpolation_variance
    )
    components = gaussianize_channels(compute_principal_components(values))
    return ModelFreeStatistics(
        prediction_error_ratio=surrogate_test.error_ratio,
        surrogate_error_ratios=surrogate_test.surrogate_error_ratios.tolist(),
        p_value=surrogate_test.p_value,
        tonal_power_fraction=float(compute_steady_tone_fraction(components, config.tones)),
        broadband_power_fraction=float(broadband_fraction),
        recurrence_entropy=recurrence.entropy / downsampled.block_length,
        recurrence_length=recurrence.recurrence_length,
    )
