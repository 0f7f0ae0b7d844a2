"""Pool the exponents of field networks, with confidence intervals. Rates are per sample."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.estimators import SpectrumEstimate, count_leading_true, make_intervals
from echolyap.inference.fields.config import FieldConfig
from echolyap.inference.fields.statistics import FieldStatistics
from echolyap.lyapunov.exponents import compute_kaplan_yorke

# A regular field's forecasts would show a perturbation that grew by this many e-folds.
DETECTABLE_LOG_GROWTH = 7


class PooledSpectrum(NamedTuple):
    """All computed exponents, whether or not they are reliable."""

    values: Array
    half_widths: Array


def pool_field_exponents(statistics: FieldStatistics, config: FieldConfig) -> PooledSpectrum:
    """Combine each network's open and closed loop, and then the networks."""
    pairs = zip(statistics.open_loop, statistics.closed_loop, strict=True)
    runs = [(np.array(opened), np.array(closed)) for opened, closed in pairs if opened[0]]
    if not runs:
        return PooledSpectrum(np.zeros(1), np.full(1, np.inf))
    scale = abs(np.mean([opened[0, 0] for opened, _ in runs])) + 1 / statistics.sample_count
    estimates, open_errors, closed_variances, loop_differences = [], [], [], []
    for (values, errors), closed in runs:
        closed_values, closed_errors = closed if closed.size else (values, errors)
        # One weight for all exponents preserves their order, and the accuracy of their sums.
        closed_variance = closed_errors[0] ** 2 + (config.closed_loop_bias * scale) ** 2
        weight = errors[0] ** 2 / (errors[0] ** 2 + closed_variance) if closed.size else 0.0
        estimates.append(values + weight * (closed_values - values))
        open_errors.append((1 - weight) * errors)
        closed_variances.append((weight * closed_errors) ** 2)
        loop_differences.append(closed_values - values)
    # The open loops follow one record, so averaging does not reduce their error.
    errors = np.sqrt(
        np.mean(open_errors, axis=0) ** 2 + np.mean(closed_variances, axis=0) / len(runs)
    )
    values, spread = np.mean(estimates, axis=0), np.ptp(estimates, axis=0)
    # Input noise biases the strongly contracting directions, so the least of it is best there.
    is_biased = (np.cumsum(values) < values) & (spread > 2 * config.sampling_factor * errors)
    values = np.sort(np.where(is_biased, estimates[0], values))[::-1]

    # Noise hides a direction more, the faster it contracts relative to the first.
    gaps = values[0] - values
    contraction = np.minimum(gaps * statistics.samples_per_step, 1)
    truncation_factor = 0 if statistics.is_complete else config.contraction_truncation_factor
    relative_terms = [
        config.min_relative_half_width,
        config.model_error_factor * statistics.model_error,
        config.noise_factor * statistics.state_noise,
    ]
    terms = [
        config.sampling_factor * errors,
        config.scatter_factor * spread,
        config.scatter_factor * np.mean(loop_differences, axis=0),
        np.linalg.norm(relative_terms) * np.maximum(np.abs(values), scale),
        config.contraction_noise_factor * statistics.state_noise * np.sqrt(contraction) * gaps,
        truncation_factor * contraction * values,
    ]
    return PooledSpectrum(values, np.linalg.norm(terms, axis=0))


def estimate_chaotic_field(
    statistics: FieldStatistics, pooled: PooledSpectrum, config: FieldConfig
) -> SpectrumEstimate:
    """The leading exponents that the data determine, and the Kaplan-Yorke dimension."""
    values, half_widths = pooled
    magnitudes = np.maximum(np.abs(values), values[0])
    count = count_leading_true(half_widths < config.max_relative_half_width * magnitudes)
    intervals, centers = make_intervals(values, half_widths), values.copy()
    nearest = np.argsort(np.abs(values))[: config.max_neutral_count]
    if abs(values[nearest[0]]) < 2 * half_widths[nearest[0]]:
        centers[nearest[0]] = 0  # a flow's zero exponent; in a map, the change is near the error
    lower, upper = intervals.T.copy()
    for index in nearest[np.abs(values[nearest]) < config.max_neutral_splitting * values[0]]:
        intervals[index] = min(lower[index], 0), max(upper[index], 0)

    estimate = SpectrumEstimate(values[:count], intervals[:count])
    is_complete = statistics.is_complete and len(values) == statistics.mode_count
    if (dimension := compute_kaplan_yorke(centers, is_complete)) is None:
        return estimate
    # No exponent can exceed the upper bound of its predecessor.
    bounds = lower, np.minimum.accumulate(upper)
    low, high = (compute_kaplan_yorke(exponents, complete=True) or 0.0 for exponents in bounds)
    if high - low > 2 * config.max_relative_half_width * dimension:
        return estimate
    return replace(estimate, dimension=dimension, dimension_interval=(low, high))


def estimate_regular_field(statistics: FieldStatistics) -> SpectrumEstimate:
    """λ1 = 0, with the bound that the long-range forecasts give."""
    bound = DETECTABLE_LOG_GROWTH / statistics.long_range_lead
    return SpectrumEstimate(np.zeros(1), np.array([[-bound, bound]]), upper_bound=bound)
