"""Detect where a series jumps to another state, as it does where two runs were concatenated."""

from dataclasses import replace

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.config import DiscontinuityConfig
from echolyap.networks.network import Network
from echolyap.networks.smoother import smooth_series
from echolyap.signal.series import StandardizedSeries


def _compute_innovations(network: Network, series: StandardizedSeries) -> Array:
    """The magnitude of each step's innovation, on the sensor where it is largest."""
    assert network.observation
    model = network.to_state_space_model()
    states = smooth_series(model, series.samples, series.restart_mask).filtered
    predictions = network.predict_next_state(states[:-1]) @ network.observation.sensors.T
    errors = predictions - series.samples[1:]
    return np.r_[0, np.abs(np.nan_to_num(errors[:, : series.sensor_count])).max(axis=1)]


def _reject_excursions(
    steps: Array, signal: Array, innovations: Array, threshold: float, config: DiscontinuityConfig
) -> Array:
    """Drop the `steps` that are rare excursions of the system, which a network also mispredicts.

    At an excursion the second difference is small, or else the innovation is moderate and
    either builds up gradually or leads to an extreme value.
    """
    low, high = np.quantile(signal, config.extreme_quantiles, axis=0)
    is_extreme = np.any((signal < low) | (signal > high), axis=1)
    is_near_extreme = is_extreme.take(steps[:, None] + [-1, 0, 1], mode="clip").any(axis=1)
    preceding = innovations[steps[:, None] - np.arange(1, config.lookback_steps + 1)]
    is_sudden = preceding.max(axis=1, initial=0) < threshold / config.threshold_factor
    curvature = np.r_[0, 0, np.abs(np.diff(signal, 2, axis=0)).max(axis=1)]
    is_sharp = curvature[steps] > np.quantile(curvature, config.curvature_quantile)
    is_isolated = is_sudden & is_sharp & ~is_near_extreme
    is_large = innovations[steps] > config.certain_factor * threshold
    return steps[(curvature[steps] > innovations[steps] / 2) & (is_isolated | is_large)]


def find_discontinuities(
    network: Network, series: StandardizedSeries, config: DiscontinuityConfig
) -> Array:
    """The steps whose innovation is an outlier that no single bad sample explains."""
    innovations = _compute_innovations(network, series)
    ordinary_level = np.quantile(innovations, config.innovation_quantile)
    threshold = max(config.threshold_factor * ordinary_level, config.min_threshold)
    is_restart = series.restart_mask | np.isnan(series.samples).all(axis=1)
    is_restart[0] = True
    alarms = np.flatnonzero(is_restart | (innovations > threshold))
    has_recovered = np.diff(alarms, prepend=-np.inf) > config.recovery_steps
    steps = alarms[has_recovered & ~is_restart[alarms]]
    steps = _reject_excursions(steps, series.response.interpolated, innovations, threshold, config)
    if not len(steps):
        return steps
    masked_samples = series.samples.copy()
    masked_samples[steps] = np.nan
    remaining = _compute_innovations(network, replace(series, samples=masked_samples))
    peaks = np.array([remaining[step : step + config.lookahead_steps].max() for step in steps])
    return steps[peaks > threshold]
