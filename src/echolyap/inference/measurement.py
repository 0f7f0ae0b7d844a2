"""Measure one trained network: exponents, closed-loop behavior and prediction horizon."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.config import InferenceConfig, MeasurementConfig
from echolyap.inference.training import FittedModel
from echolyap.lyapunov.exponents import LyapunovRun, compute_exponents
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.networks.acceptance import AttractorStatistics
from echolyap.networks.network import ClosedLoop
from echolyap.signal.series import StandardizedSeries

# `compute_exponents` rounds the length up to whole blocks, which may add 1%.
USABLE_LENGTH_FRACTION = 0.99
# In a short series, alignment takes at most 1/20 of the steps, and a forecast at most 1/4.
ALIGNMENT_LENGTH_DIVISOR = 20
FORECAST_LENGTH_DIVISOR = 4


@dataclass(frozen=True)
class EnsembleMember:
    """One network and its measurements. Rates and times are in steps."""

    model: FittedModel
    guided_run: LyapunovRun  # tangent vectors propagated along the smoothed states
    closed_loop_exponents: list[float]  # λ1 of each run whose statistics match the series
    deterministic_variance_ratio: float  # variance of the closed-loop runs over that of the series
    horizon: int
    input_explained_variance: float


def make_closed_loop(
    series: StandardizedSeries,
    model: FittedModel,
    config: MeasurementConfig,
    *,
    start: int = 0,
    tangent_count: int = 0,
    guide: Array | None = None,
) -> ClosedLoop:
    """Start from the smoothed state at step `start`.

    The state follows `guide`. Without one, it is driven by the recorded inputs alone.
    """
    network, states = model.network, model.smoothed.states
    if guide is None and series.input_count:
        steps = start + 1 + np.arange(max(len(states), 2 * config.closed_loop_steps))
        guide = states[:, : series.input_state_count].take(steps, axis=0, mode="wrap")
    loop = ClosedLoop(network, tangent_count, np.concatenate([states[start], network.bias]), guide)
    loop.tangents[: series.input_state_count] = 0  # the response cannot perturb its inputs
    return loop


def iterate_forecast_errors(
    series: StandardizedSeries, model: FittedModel, config: MeasurementConfig
) -> Iterator[Array]:
    """Yield, by lead time, the absolute errors (forecast, sensor) from validation states."""
    smoothed_states = model.smoothed.states
    max_lead = min(config.max_horizon_steps, len(smoothed_states) // FORECAST_LENGTH_DIVISOR)
    starts = np.flatnonzero(series.validation_mask[:-max_lead])
    # No forecast can cross a discontinuity, so use those that start farthest before one.
    segment_indices = np.cumsum(series.restart_mask)
    segment_ends = np.searchsorted(segment_indices, segment_indices[starts], "right")
    available_steps = np.minimum(segment_ends - starts, max_lead)
    starts = starts[available_steps >= np.median(available_steps)]
    starts = starts[:: max(1, len(starts) // config.forecast_count)]
    states = model.smoothed.filtered[starts]
    for lead in range(1, max_lead + 1):
        targets = smoothed_states[starts + lead]
        states = np.clip(model.network.predict_next_state(states), *model.observation.state_range)
        states[:, : series.input_state_count] = targets[:, : series.input_state_count]
        yield np.abs((states - targets) @ model.observation.sensors[: series.sensor_count].T)


def denoise_response(series: StandardizedSeries, model: FittedModel) -> Array:
    """The smoothed estimate of the sensors, shape (step, sensor)."""
    return model.smoothed.states @ model.observation.sensors[: series.sensor_count].T


def _measure_horizon(
    series: StandardizedSeries, model: FittedModel, config: MeasurementConfig
) -> int:
    """Steps until most forecasts of any sensor are hardly better than the best constant.

    Each sensor is tested separately, so that a predictable one cannot mask the others.
    """
    values = np.sort(denoise_response(series, model), axis=0)
    half = len(values) // 2
    # The least median absolute error of a constant: half the shortest half of the values.
    constant_error = np.min(values[-half:] - values[:half], axis=0) / 2
    horizon = 0
    for errors in iterate_forecast_errors(series, model, config):
        has_failed = errors > config.forecast_tolerance * constant_error
        if np.any(has_failed.mean(axis=0) > 1 / 2):
            break
        horizon += 1
    return horizon


def _measure_input_explained_variance(
    series: StandardizedSeries, model: FittedModel, config: MeasurementConfig
) -> float:
    """The fraction of the sensors' variance that a run driven by the inputs alone reproduces."""
    if not series.input_count:
        return 0.0
    loop = make_closed_loop(series, model, config)
    trajectory = compute_trajectory(loop, len(series.interpolated) - 1)
    squared_errors = (trajectory - series.interpolated[1:])[:, : series.sensor_count] ** 2
    segments = np.array_split(squared_errors, config.input_segment_count)
    return float(1 - np.median([segment.mean() for segment in segments]))


def _run_along_series(
    series: StandardizedSeries, model: FittedModel, config: MeasurementConfig
) -> LyapunovRun:
    states = model.smoothed.states
    state_dimension = model.network.window_size - series.input_state_count
    tangent_count = min(state_dimension, config.max_exponent_count)
    alignment_steps = min(config.alignment_steps, len(states) // ALIGNMENT_LENGTH_DIVISOR)
    window_steps = 1 + len(states) // config.window_count
    duration = USABLE_LENGTH_FRACTION * len(states) - alignment_steps - 2 * window_steps
    loop = make_closed_loop(series, model, config, tangent_count=tangent_count, guide=states[1:])
    return compute_exponents(loop, duration, window_steps, alignment_steps)


def measure_model(
    series: StandardizedSeries, model: FittedModel, inference_config: InferenceConfig
) -> EnsembleMember:
    """Run `model` along the series, in closed loop, and from validation states."""
    config = inference_config.measurement
    attractor = AttractorStatistics(denoise_response(series, model), inference_config.training)
    series_variance = series.response.interpolated.var(axis=0).sum()
    exponents, variance_ratios = [], []
    for start in np.linspace(0, len(series.samples), config.closed_loop_count + 2, dtype=int)[1:-1]:
        run = compute_exponents(
            make_closed_loop(series, model, config, start=start, tangent_count=1),
            config.closed_loop_steps,
            config.closed_loop_window_steps,
            config.closed_loop_transient_steps,
        )
        second_half = run.samples[config.closed_loop_steps // 2 :, : series.sensor_count]
        variance_ratios.append(second_half.var(axis=0).sum() / series_variance)
        if attractor.compute_mismatch(second_half).is_acceptable:
            exponents.append(float(run.exponents[0]))
    return EnsembleMember(
        model=model,
        guided_run=_run_along_series(series, model, config),
        closed_loop_exponents=exponents,
        deterministic_variance_ratio=float(np.median(variance_ratios)),
        horizon=_measure_horizon(series, model, config),
        input_explained_variance=_measure_input_explained_variance(series, model, config),
    )
