"""Estimate the exponents and the dimension, with confidence intervals. Rates are per sample."""

from dataclasses import dataclass, field, replace

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.calibration import Calibration
from echolyap.inference.config import InferenceConfig
from echolyap.inference.statistics import TestStatistics
from echolyap.lyapunov.exponents import compute_kaplan_yorke


@dataclass(frozen=True)
class PooledExponents:
    """The ensemble's exponents and their sources of error, before calibration."""

    #: Point estimate of each exponent, per sample.
    values: Array
    #: Error of each exponent that is due to the finite length of the series.
    sampling_errors: Array
    #: Mean absolute deviation of each exponent's estimates from their median.
    scatter: Array
    #: Index of the zero exponent of a flow, if it has been identified.
    neutral_index: int | None
    #: Median measurement noise level.
    measurement_noise: float
    #: Median process noise level, which includes the model error.
    process_noise: float
    #: λ1 per network step.
    growth_per_step: float

    def compute_half_widths(self, calibration: Calibration) -> Array:
        """Return the half-width of each exponent's 95% confidence interval, per sample."""
        magnitudes = np.maximum(np.abs(self.values), self.values[0])
        terms = [
            calibration.record * self.sampling_errors,
            calibration.scatter * self.scatter,
            calibration.sensor * self.measurement_noise * magnitudes,
            calibration.stretching * self.growth_per_step * magnitudes,
            calibration.dynamical * self.process_noise * magnitudes,
        ]
        half_widths = np.linalg.norm(terms, axis=0)
        # After λ1, the bias of the networks is at least that of the zero exponent.
        neutral_error = abs(self.values[self.neutral_index]) if self.neutral_index else 0.0
        half_widths[1:] += calibration.later * np.maximum(-self.values[1:], 0) + neutral_error
        return half_widths


@dataclass(frozen=True)
class SpectrumEstimate:
    """The exponents that the data support. It is empty where the verdict supports none."""

    #: Lyapunov exponents, descending, shape (n,).
    exponents: Array = field(default_factory=lambda: np.empty(0))
    #: Their 95% confidence intervals, shape (n, 2).
    intervals: Array = field(default_factory=lambda: np.empty((0, 2)))
    #: Kaplan-Yorke dimension of a chaotic series.
    dimension: float | None = None
    #: Lower and upper bound on that dimension.
    dimension_interval: tuple[float, float] | None = None
    #: Upper bound on λ1 of a regular series.
    upper_bound: float | None = None

    def convert_rates(self, dt: float) -> SpectrumEstimate:
        """Convert rates per sample to rates per unit of time, for the sampling interval `dt`."""
        return replace(
            self,
            exponents=self.exponents / dt,
            intervals=self.intervals / dt,
            upper_bound=None if self.upper_bound is None else self.upper_bound / dt,
        )


def pool_exponents(statistics: TestStatistics, config: InferenceConfig) -> PooledExponents:
    """Combine the exponents of all networks."""
    exponent_count = min(map(len, statistics.guided_exponents))
    guided = np.array([exponents[:exponent_count] for exponents in statistics.guided_exponents])
    # The second round supersedes the first, which still contributes to the scatter.
    first_count, second_count = len(config.ensemble.first_round), len(config.ensemble.second_round)
    last_round = slice(first_count if len(guided) == first_count + second_count else 0, None)
    values = np.median(guided[last_round], axis=0)
    closed_loop = np.concatenate(statistics.closed_loop_exponents[last_round])
    if len(closed_loop):
        quantile = np.quantile(closed_loop, config.estimator.closed_loop_quantile)
        values[0] = (values[0] + quantile) / 2

    is_flow = statistics.is_smooth and not statistics.input_count  # a response has no zero exponent
    nearest_index = 1 + int(np.argmin(np.abs(values[1:])))
    neutral_index = nearest_index if is_flow and abs(values[nearest_index]) < values[0] else None
    if neutral_index:
        # Small errors in a Jacobian transfer growth between λ1 and the zero exponent.
        max_correction = config.estimator.max_neutral_correction * values[0]
        values[0] += np.clip(values[neutral_index], -max_correction, max_correction)

    standard_errors = [errors[:exponent_count] for errors in statistics.guided_standard_errors]
    sampling_errors = np.median(standard_errors, axis=0)
    # λ1 over the square root of the length in Lyapunov times is more stable than batch means.
    sampling_errors[0] = np.sqrt(abs(values[0]) / statistics.sample_count)
    estimates = [np.concatenate([guided[:, 0], *statistics.closed_loop_exponents]), *guided.T[1:]]
    return PooledExponents(
        values=values,
        sampling_errors=sampling_errors,
        scatter=np.array([np.abs(column - np.median(column)).mean() for column in estimates]),
        neutral_index=neutral_index,
        measurement_noise=float(np.median(statistics.measurement_noise)),
        process_noise=float(np.median(statistics.process_noise)),
        growth_per_step=values[0] * statistics.samples_per_step,
    )


def count_leading_true(mask: Array) -> int:
    return int(np.cumprod(mask).sum())


def make_intervals(values: Array, half_widths: Array) -> Array:
    return np.column_stack([values - half_widths, values + half_widths])


def estimate_chaotic_spectrum(
    statistics: TestStatistics, pooled: PooledExponents, config: InferenceConfig
) -> SpectrumEstimate:
    """The leading exponents that are not spurious, and the Kaplan-Yorke dimension."""
    values, half_widths = pooled.values, pooled.compute_half_widths(config.calibration)
    indices = np.arange(len(values))
    is_neutral = indices == pooled.neutral_index
    # Redundant state variables have spurious exponents, on which the networks disagree. They form
    # a cluster in the lower part of the spectrum, unless the sensors observe the full state.
    is_fully_observed = len(statistics.measurement_noise) >= len(values)
    is_leading = (indices < len(values) // 3) & (values > values[len(values) // 2] / 2)
    is_physical = is_fully_observed | (values > 0) | is_leading
    magnitudes = np.maximum(np.abs(values), values[0] / 2)
    is_reproducible = pooled.scatter < config.estimator.max_relative_scatter * magnitudes
    is_resolved = is_physical & is_reproducible & (np.abs(values) > half_widths)
    exponent_count = count_leading_true((indices == 0) | is_neutral | is_resolved)

    def compute_dimension(exponents: Array) -> float:
        return compute_kaplan_yorke(np.where(is_neutral, 0, exponents), complete=True) or 0.0

    # A spurious exponent can only hide a true one that is more negative.
    lower_bounds = np.where(indices < exponent_count, values - half_widths, -np.inf)
    upper_bounds = values + np.where(values < 0, np.minimum(half_widths, -values / 2), half_widths)
    order = np.argsort(-values[:exponent_count])
    return SpectrumEstimate(
        exponents=values[order],
        intervals=make_intervals(values[order], half_widths[order]),
        dimension=compute_dimension(values),
        dimension_interval=(compute_dimension(lower_bounds), compute_dimension(upper_bounds)),
    )


def estimate_locked_spectrum(
    statistics: TestStatistics, pooled: PooledExponents, config: InferenceConfig
) -> SpectrumEstimate:
    """The decay rates of perturbations to a response that is locked to its inputs."""
    if oscillator := statistics.oscillator:
        values, half_widths = np.array(oscillator["exponents"]), np.array(oscillator["half_widths"])
        is_reproducible = np.full(len(values), True)
    else:
        values, half_widths = pooled.values, pooled.compute_half_widths(config.calibration)
        is_reproducible = pooled.scatter < config.estimator.max_locked_scatter * np.abs(values)
    exponent_count = count_leading_true(is_reproducible & (half_widths < -values))
    intervals = make_intervals(values, half_widths)[:exponent_count]
    return SpectrumEstimate(
        values[:exponent_count], intervals, upper_bound=intervals[0, 1] if exponent_count else 0.0
    )


def estimate_regular_spectrum(
    statistics: TestStatistics, pooled: PooledExponents, config: InferenceConfig
) -> SpectrumEstimate:
    """λ1 = 0, with a bound: a larger one would shorten recurrences or show in the networks."""
    lambda1 = pooled.values[0]
    network_bound = lambda1 + pooled.compute_half_widths(config.calibration)[0]
    bound = float(max(config.calibration.bound * statistics.recurrence_entropy, network_bound))
    # A periodic orbit of a map has no zero exponent, and too few points to reveal its true one.
    if not statistics.is_smooth and lambda1 < -bound:
        return SpectrumEstimate(upper_bound=bound)
    return SpectrumEstimate(np.zeros(1), np.array([[-bound, bound]]), upper_bound=bound)
