"""Reduce the measurements of a field to the plain numbers that its classifier reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolyap.inference.fields.config import FieldConfig
from echolyap.inference.fields.linear import LinearFits
from echolyap.inference.fields.measurement import FieldMember
from echolyap.inference.fields.series import FieldSeries
from echolyap.lyapunov.exponents import LyapunovRun
from echolyap.networks.fields.model import FieldModel

AUTOCORRELATION_LAGS, AUTOCORRELATION_MODE_COUNT = range(1, 6), 8


@dataclass(frozen=True)
class FieldStatistics:
    """Everything that `classify_field` reads. Rates are per sample, and all are JSON values."""

    #: Number of snapshots analyzed.
    sample_count: int
    #: Number of snapshots averaged into one network step.
    samples_per_step: int
    #: Number of modes in the networks' state.
    mode_count: int
    #: Whether the networks' state holds every channel, so that there are no further exponents.
    is_complete: bool
    #: For each network, its exponents along the filtered states and their standard errors.
    #: They are empty if the tangent vectors degenerated.
    open_loop: list[list[list[float]]]
    #: The same for its noise-free run. They are also empty if that does not resemble the data.
    closed_loop: list[list[list[float]]]
    #: Variance of the noise-free runs over that of the filtered states, at most.
    variance_ratio: float
    #: Median prediction horizon of the networks, in samples.
    horizon: float
    #: Measurement noise in the networks' states, relative to their standard deviation.
    state_noise: float
    #: Process noise and model error of one step, relative to the error of a linear model.
    model_error: float
    #: Share of the variance that one-step predictions explain.
    explained_share: float
    #: Largest autocorrelation of the innovations.
    innovation_autocorrelation: float
    #: Error of the network over that of a linear model with delays.
    prediction_error_ratio: float
    #: Multivariate kurtosis of the leading modes over that of a Gaussian.
    kurtosis_ratio: float
    #: Variance of the strongest mode over that of the weakest, net of sampling error.
    variance_spread: float
    #: Lead of the long-range linear forecasts, in samples.
    long_range_lead: int
    #: Share of the variance that they miss; 1 if no run is long enough.
    long_range_error_share: float
    #: Share of the same variance in the networks' innovations.
    innovation_share: float


def _summarize_run(run: LyapunovRun | None, samples_per_step: int) -> list[list[float]]:
    if not run:
        return [[], []]
    order = np.argsort(-run.exponents)
    return (np.array([run.exponents, run.errors])[:, order] / samples_per_step).tolist()


def compute_model_error(model: FieldModel, series: FieldSeries, linear: LinearFits) -> float:
    """The process noise and model error of one step, relative to the error of a linear model."""
    # The modes that the network lacks are errors too, unless they are measurement noise.
    omitted = series.samples[:, len(model.gain) :].var(axis=0) - model.noise_variance
    variance = len(model.gain) * model.process_variance + np.maximum(omitted, 0).sum()
    return float(np.sqrt(variance / linear.markov_variances.sum()))


def compute_field_statistics(
    series: FieldSeries, linear: LinearFits, members: Sequence[FieldMember], config: FieldConfig
) -> FieldStatistics:
    best = min(members, key=lambda member: member.validation.error)
    model, step, variances = best.model, series.block_length, series.samples.var(axis=0)
    (step_count, mode_count), leading_count = series.samples.shape, linear.errors.shape[1]
    linear_errors = linear.errors[best.validation.start :]
    innovations = best.validation.track.innovations[:, :leading_count].astype(float)
    is_valid = innovations.any(axis=1) & np.isfinite(linear_errors[:, 0])
    squares, linear_squares = (
        np.mean(x[is_valid] ** 2, axis=0) for x in (innovations, linear_errors)
    )
    strongest = innovations[:, :AUTOCORRELATION_MODE_COUNT] / np.sqrt(
        squares[:AUTOCORRELATION_MODE_COUNT]
    )
    state_count, leading_variance = len(model.gain), variances[:leading_count].sum()
    # The Marchenko-Pastur law gives the spread of white noise.
    aspect = np.sqrt(min(mode_count / step_count, 1 / 2))
    return FieldStatistics(
        sample_count=step_count * step,
        samples_per_step=step,
        mode_count=state_count,
        is_complete=state_count == int(series.basis.point_mask.sum()),
        open_loop=[_summarize_run(member.open_loop, step) for member in members],
        closed_loop=[
            _summarize_run(
                member.closed_loop
                if member.amplitude_mismatch < config.max_amplitude_mismatch
                else None,
                step,
            )
            for member in members
        ],
        variance_ratio=max(member.variance_ratio for member in members),
        horizon=step * float(np.median([member.horizon for member in members])),
        state_noise=float(np.sqrt(model.noise_variance / variances[:state_count].mean())),
        model_error=compute_model_error(model, series, linear),
        explained_share=float(
            1
            - best.validation.error
            / np.mean(series.samples[best.validation.start :] ** 2)
            / mode_count
        ),
        innovation_autocorrelation=max(
            float(np.mean(strongest[lag:] * strongest[:-lag])) for lag in AUTOCORRELATION_LAGS
        ),
        prediction_error_ratio=float(np.exp(np.mean(np.log(squares / linear_squares)) / 2)),
        kurtosis_ratio=linear.kurtosis_ratio,
        variance_spread=float(
            variances.max() / variances.min() * ((1 - aspect) / (1 + aspect)) ** 2
        ),
        long_range_lead=step * linear.lead,
        long_range_error_share=float(min(1, linear.long_range_variances.sum() / leading_variance)),
        innovation_share=float(squares.sum() / leading_variance),
    )
