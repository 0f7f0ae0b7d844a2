"""Fit, measure and classify a high-dimensional state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper
from echolyap.inference.classifier import TestOutcome, Verdict
from echolyap.inference.config import InferenceConfig
from echolyap.inference.estimators import SpectrumEstimate
from echolyap.inference.fields.classifier import classify_field
from echolyap.inference.fields.config import FieldConfig
from echolyap.inference.fields.ensemble import select_form
from echolyap.inference.fields.linear import LinearFits, fit_linear_models
from echolyap.inference.fields.measurement import (
    FieldMember,
    Validation,
    measure_model,
    select_exponent_count,
)
from echolyap.inference.fields.reasons import describe_model, explain_field_decision
from echolyap.inference.fields.series import FieldSeries, make_series
from echolyap.inference.fields.statistics import (
    FieldStatistics,
    compute_field_statistics,
    compute_model_error,
)
from echolyap.lyapunov.exponents import LyapunovRun, compute_kaplan_yorke
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.networks.fields.model import WARMUP_LENGTH, FieldLoop, FieldModel
from echolyap.networks.fields.network import FieldNetwork
from echolyap.signal.pod import PodBasis

BRIEF_RUN_LENGTH, MAX_MODEL_RUN_LENGTH = 1000, 1000  # steps


@dataclass(frozen=True)
class FieldAnalysis:
    """The result of `analyze_field`. Rates are per sample."""

    verdict: Verdict
    findings: tuple[str, ...]
    tests: tuple[TestOutcome, ...]
    estimate: SpectrumEstimate
    statistics: FieldStatistics
    networks: tuple[FieldNetwork, ...]  # the best first; `dt` is in samples
    methods: str
    mode_count: int
    measurement_noise: float  # in one channel, relative to the field's standard deviation
    process_noise: float  # of one step, with the model error, in the same unit
    samples_per_step: int
    model_run: Array  # (steps, mode_count): a closed loop from a validation state
    run_start: int  # the row of the coefficients at which that run starts
    lyapunov_runs: tuple[LyapunovRun, ...]  # along the filtered states


def _raise_input_noises(
    noises: Sequence[float], factors: Sequence[float], member: FieldMember, series: FieldSeries
) -> list[float]:
    """The input noise must cover the states to which the model's error leads.

    Measurement noise enters an innovation at most twice, and covers those states itself.
    """
    variance = member.validation.error / series.samples.shape[1] - 2 * member.model.noise_variance
    error = np.sqrt(np.clip(variance / series.samples.var(), 0, 1))
    return np.maximum(noises, error * np.array(factors)).tolist()


def _has_spurious_exponents(statistics: FieldStatistics, config: FieldConfig) -> bool:
    """Whether a run has failed, or the dimension depends on the input noise."""
    if not all(exponents for exponents, _ in statistics.open_loop + statistics.closed_loop):
        return True
    spectra = [np.array(exponents) for exponents, _ in statistics.open_loop]
    dimensions = [compute_kaplan_yorke(exponents, complete=True) or 0.0 for exponents in spectra]
    return bool(np.ptp(dimensions) > config.max_dimension_scatter * np.mean(dimensions))


def _fit_members(
    series: FieldSeries, linear: LinearFits, seed: int, config: FieldConfig, mapper: Mapper
) -> list[FieldMember]:
    """Train a pilot, and up to two rounds while the verdict may be `chaotic`."""
    trainer, pilot, validation = select_form(series, seed, config, mapper)
    members = [measure_model(pilot, series, validation, 1, config, BRIEF_RUN_LENGTH)]
    rule = classify_field(compute_field_statistics(series, linear, members, config), config).rule
    # A pilot's exponents are too crude for a verdict that rests on them.
    if rule.required_tests and "determinism" not in rule.required_tests:
        return members

    def measure_networks(
        networks: list[tuple[FieldModel, Validation]], count: int, length: int | None = None
    ) -> list[FieldMember]:
        def measure_network(network: tuple[FieldModel, Validation]) -> FieldMember:
            return measure_model(network[0], series, network[1], count, config, length)

        return mapper("Computing exponents", measure_network, networks)

    noises: Sequence[float] = config.input_noises
    if pilot.weight_count > config.large_step_work:
        noises = _raise_input_noises(noises, config.pilot_error_factors, members[0], series)
    networks = trainer.train_round(1, noises, mapper)
    error = min(compute_model_error(model, series, linear) for model, _ in networks)
    if error > config.second_round_factor * config.max_model_error:  # no exponent will be listed
        return measure_networks(networks, 1, BRIEF_RUN_LENGTH)
    exponent_count = select_exponent_count(pilot, validation, config)
    members = measure_networks(networks, exponent_count)
    statistics = compute_field_statistics(series, linear, members, config)
    if classify_field(statistics, config).rule.verdict in ("regular", "stochastic"):
        return members

    if _has_spurious_exponents(statistics, config):
        noises = np.maximum(noises, config.raised_input_noises).tolist()
        noises = _raise_input_noises(noises, config.raised_error_factors, members[0], series)
    else:
        leading = [exponents[0] for exponents, _ in statistics.open_loop]
        if np.ptp(leading) <= config.max_lambda1_scatter * np.mean(leading):
            return members
    return measure_networks(trainer.train_round(2, noises, mapper), exponent_count)


def analyze_field(
    coefficients: Array,
    basis: PodBasis,
    restart_mask: Array,
    seed: int,
    config: InferenceConfig,
    mapper: Mapper,
) -> FieldAnalysis:
    """Model `coefficients`, (T, r). `restart_mask` marks the rows that follow a gap."""
    series = make_series(coefficients, basis, restart_mask, config.fields)
    linear, step = fit_linear_models(series), series.block_length
    members = _fit_members(series, linear, seed, config.fields, mapper)
    statistics = compute_field_statistics(series, linear, members, config.fields)
    decision = classify_field(statistics, config.fields)

    limit = config.fields.max_amplitude_mismatch
    members.sort(key=lambda member: (member.amplitude_mismatch > limit, member.validation.error))
    model, validation = members[0].model, members[0].validation
    states, mode_count = validation.track.states, len(model.gain)
    start = min(WARMUP_LENGTH, len(states) // 2)
    run_length = min(MAX_MODEL_RUN_LENGTH, len(states) - start)
    run = compute_trajectory(FieldLoop(model, states[start - 1]), run_length)
    point_count = np.count_nonzero(basis.point_mask)
    # Averaging has reduced the measurement noise by the square root of the snapshot count.
    noise_variance = basis.noise_variance or step * model.noise_variance
    return FieldAnalysis(
        verdict=decision.rule.verdict,
        findings=explain_field_decision(decision),
        tests=decision.tests,
        estimate=decision.estimate,
        statistics=statistics,
        networks=tuple(
            FieldNetwork(
                member.model, basis.truncate(mode_count), step, member.validation.track.states[-1]
            )
            for member in members
        ),
        methods=describe_model(model, len(members)),
        mode_count=mode_count,
        measurement_noise=float(
            np.sqrt(min(1, noise_variance * point_count / basis.total_variance))
        ),
        process_noise=float(
            np.sqrt(min(1, model.process_variance * mode_count / basis.total_variance))
        ),
        samples_per_step=step,
        model_run=run,
        run_start=int(series.start_rows[validation.start + start]),
        lyapunov_runs=tuple(
            member.open_loop.rescale_time(step) for member in members if member.open_loop
        ),
    )
