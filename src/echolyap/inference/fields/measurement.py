"""Measure one field network: validation errors, prediction horizon and exponents."""

from dataclasses import dataclass

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.errors import DivergenceError
from echolyap.inference.fields.config import FieldConfig
from echolyap.inference.fields.series import FieldSeries
from echolyap.lyapunov.exponents import LyapunovRun, compute_exponents, compute_kaplan_yorke
from echolyap.networks.fields.model import FieldLoop, FieldModel, Track

MAX_VALIDATION_ROW_COUNT, MIN_VALIDATION_LENGTH = 100_000, 500  # sites times steps; steps
FORECAST_COUNT, MAX_HORIZON, FORECAST_TOLERANCE = 24, 400, 0.5  # the last in σ
WINDOW_LENGTH, ALIGNMENT_LENGTH, PILOT_RUN_LENGTH = 10, 200, 300  # steps
ALIGNMENT_LENGTH_DIVISOR = 10  # in a short series
USABLE_LENGTH_FRACTION = 0.98  # `compute_exponents` rounds the length to whole blocks
MAX_COMPLETE_MODE_COUNT = 48  # up to which all exponents are computed
SPARE_EXPONENT_FACTOR, SPARE_EXPONENT_COUNT = 1.3, 8  # beyond the dimension


@dataclass(frozen=True)
class Validation:
    """A network's predictions of steps on which it was not trained."""

    start: int  # the first of those steps
    track: Track
    error: float  # mean square of an innovation, with the modes that the network lacks


@dataclass(frozen=True)
class FieldMember:
    """One network and its measurements. Rates and times are in steps."""

    model: FieldModel
    validation: Validation
    horizon: int
    open_loop: LyapunovRun | None  # tangents along the filtered states; None if they degenerate
    closed_loop: LyapunovRun | None
    variance_ratio: float  # of the second half of the closed loop to the filtered states
    amplitude_mismatch: float  # largest absolute log ratio of their amplitudes or increments


def _filter_steps(model: FieldModel, series: FieldSeries, steps: slice) -> Track:
    samples = np.ascontiguousarray(series.samples[steps, : len(model.gain)])
    return model.filter_series(samples, series.restart_mask[steps])


def validate_model(model: FieldModel, series: FieldSeries) -> Validation:
    length = max(MIN_VALIDATION_LENGTH, MAX_VALIDATION_ROW_COUNT // len(series.basis.variances))
    start = max(series.training_count, len(series.samples) - length)
    track = _filter_steps(model, series, slice(start, None))
    omitted = series.samples[start:, len(model.gain) :]
    error = (np.sum(track.innovations**2) + np.sum(omitted**2)) / len(omitted)
    return Validation(start, track, float(np.nan_to_num(error, nan=np.inf)))


def _measure_horizon(model: FieldModel, series: FieldSeries, validation: Validation) -> int:
    """Steps until the median error of forecasts from validation states reaches the tolerance."""
    states = validation.track.states
    max_lead = min(MAX_HORIZON, len(states) // 2)
    starts = np.linspace(0, len(states) - max_lead - 1, FORECAST_COUNT, dtype=int)
    # A forecast ends at a restart, where the filtered state says nothing about its error.
    run_indices = np.cumsum(series.restart_mask[validation.start :])
    forecasts, tolerance = states[starts], FORECAST_TOLERANCE**2 * states.var(axis=0).sum()
    for lead in range(1, max_lead + 1):
        forecasts = model.predict_states(forecasts)
        errors = np.sum((forecasts - states[starts + lead]) ** 2, axis=1)
        errors = errors[run_indices[starts + lead] == run_indices[starts]]
        if not (len(errors) and np.median(errors) < tolerance):
            return lead - 1
    return max_lead


def _run_tangents(
    model: FieldModel, states: Array, tangent_count: int, step_count: int | None = None
) -> LyapunovRun | None:
    """Follow `states`, or with a `step_count`, run in closed loop from the last of them."""
    alignment = min(ALIGNMENT_LENGTH, len(states) // ALIGNMENT_LENGTH_DIVISOR)
    if step_count:
        loop, alignment = FieldLoop(model, states[-1], tangent_count), ALIGNMENT_LENGTH
    else:
        loop = FieldLoop(model, states[0], tangent_count, states[1:])
    duration = step_count or USABLE_LENGTH_FRACTION * len(states) - alignment - WINDOW_LENGTH
    try:
        return compute_exponents(loop, duration, WINDOW_LENGTH, alignment)
    except DivergenceError:
        return None


def select_exponent_count(model: FieldModel, validation: Validation, config: FieldConfig) -> int:
    """All exponents of a small state, and otherwise a few more than the dimension requires."""
    max_count, count = min(len(model.gain), config.max_exponent_count), MAX_COMPLETE_MODE_COUNT
    while count < max_count:
        run = _run_tangents(model, validation.track.states[:PILOT_RUN_LENGTH], count)
        if not run:
            return count
        if (dimension := compute_kaplan_yorke(run.exponents)) is not None:
            return min(max_count, int(SPARE_EXPONENT_FACTOR * dimension) + SPARE_EXPONENT_COUNT)
        count *= 2
    return max_count


def _compare_amplitudes(run: Array, model: FieldModel, states: Array) -> tuple[float, float]:
    """Return the variance ratio, and the mismatch. The increments are the model's for both."""
    moments = []
    for values in run, states:
        values = values[:: 1 + len(values) // PILOT_RUN_LENGTH].copy()
        increments = model.predict_states(values) - values
        moments.append([values.var(axis=0).sum(), np.mean(values**2), np.mean(increments**2)])
    ratios = np.divide(moments[0], moments[1]) + np.finfo(float).tiny
    return float(ratios[0]), float(np.abs(np.log(ratios)).max() / 2)


def measure_model(
    model: FieldModel,
    series: FieldSeries,
    validation: Validation,
    exponent_count: int,
    config: FieldConfig,
    max_length: int | None = None,
) -> FieldMember:
    """Propagate tangents along the filtered series, and in closed loop until λ1 has converged."""
    mode_count, grid_size = model.layout.encoder.shape
    component_count = grid_size // model.site_count
    tangent_work = 4 * mode_count * (grid_size + exponent_count) * exponent_count  # in float64
    step_work = (1 + component_count) * model.weight_count + tangent_work
    max_length = max_length or int(
        np.clip(config.max_run_work / step_work, *config.run_length_range)
    )
    states = _filter_steps(model, series, slice(-max_length, None)).states
    open_loop, length = _run_tangents(model, states, exponent_count), min(max_length, len(states))
    if open_loop and open_loop.exponents[0] > open_loop.errors[0]:
        precision = open_loop.errors[0] / open_loop.exponents[0] / config.closed_loop_tolerance
        length = int(np.clip(length * precision**2, length, max_length))
    closed_loop = _run_tangents(model, states, exponent_count, length)
    amplitudes = 0.0, np.inf
    if closed_loop:
        second_half = closed_loop.samples[len(closed_loop.samples) // 2 :]
        amplitudes = _compare_amplitudes(second_half, model, states)
    horizon = _measure_horizon(model, series, validation)
    return FieldMember(model, validation, horizon, open_loop, closed_loop, *amplitudes)
