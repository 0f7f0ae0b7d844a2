"""The analysis of a recording that was reduced to POD modes."""

from dataclasses import replace

import numpy as np

from echolyap._runtime.parallel import Mapper
from echolyap.inference.classifier import Verdict
from echolyap.inference.estimators import SpectrumEstimate
from echolyap.inference.excerpt import ModelRun, make_excerpt
from echolyap.inference.fields.analysis import analyze_field
from echolyap.inference.fields.series import diagnose_fragmentation
from echolyap.inference.latent_analysis import analyze_latent_state
from echolyap.inference.options import InferenceOptions
from echolyap.inference.reduction import (
    Reduction,
    average_last_blocks,
    compute_channel_noise,
    make_network_basis,
    run_from_history,
)
from echolyap.inference.result import Inference
from echolyap.io.snapshots import MAX_UNREDUCED_CHANNEL_COUNT
from echolyap.signal.power_spectrum import PowerSpectrum
from echolyap.signal.preprocessing import PreprocessedRecording, compute_scale
from echolyap.signal.reduction import ReducedRecording, reduce_table


def analyze_modes(
    reduced: ReducedRecording,
    table: PreprocessedRecording | None,
    options: InferenceOptions,
    mapper: Mapper,
) -> Inference:
    """Select the model by the number of modes that hold the signal. A field has no `table`."""
    config = options.config.signal.pod
    if reduced.rejection_reason:
        findings = (reduced.rejection_reason,)
        return _make_modal_result(reduced, options, "undetermined", findings, SpectrumEstimate())
    tail_shares = reduced.compute_tail_shares(config)[:MAX_UNREDUCED_CHANNEL_COUNT]
    leading_count = 1 + int(np.sum(tail_shares[:-1] > config.max_tail_share))

    def analyze_few_modes() -> Inference:
        if not table:
            return _analyze_leading_modes(reduced, leading_count, options, mapper)
        if table.recording.sensor_count <= config.max_direct_sensor_count:
            return analyze_latent_state(table, options, mapper)
        weighted = reduce_table(table, options.config.signal, mapper, is_weighted=True)
        mode_count = min(leading_count, len(weighted.basis.variances))
        return _analyze_leading_modes(weighted, mode_count, options, mapper)

    has_inputs = reduced.recording.sensor_count < len(reduced.recording.channel_names)
    if has_inputs or tail_shares[-1] < config.max_tail_share:
        return analyze_few_modes()
    result = _analyze_full_state(reduced, options, mapper)
    if result.verdict == "undetermined" and tail_shares[-1] < config.max_fallback_tail_share:
        # To a model of few modes, the omitted ones are noise, so it cannot establish noise.
        fallback = analyze_few_modes()
        return fallback if fallback.verdict in ("chaotic", "regular") else result
    return result


def _make_modal_result(
    reduced: ReducedRecording,
    options: InferenceOptions,
    verdict: Verdict,
    findings: tuple[str, ...],
    estimate: SpectrumEstimate,
    run: ModelRun | None = None,
) -> Inference:
    """Return the part of a result that every model shares. Without `run`, all modes are kept."""
    recording, basis = reduced.recording, reduced.basis
    leading, tones = (
        reduced.coefficients[:, :MAX_UNREDUCED_CHANNEL_COUNT],
        options.config.signal.tones,
    )
    growth_rate = estimate.exponents[0] * recording.dt if verdict == "chaotic" else 0.0
    reduction = Reduction(
        basis=basis,
        series=reduced.select_modes(len(basis.variances)),
        mode_count=run.coefficients.shape[1] if run else len(basis.variances),
        excerpt=make_excerpt(reduced, run, growth_rate),
    )
    return Inference(
        verdict=verdict,
        findings=findings,
        recording=recording,
        options=options,
        power_spectrum=PowerSpectrum.from_samples(
            leading, recording.dt, tones, is_standardized=False
        ),
        estimate=estimate,
        samples=average_last_blocks(recording, run.samples_per_step) if run else np.empty((0, 1)),
        samples_per_step=run.samples_per_step if run else None,
        reduction=reduction,
    )


def _analyze_full_state(
    reduced: ReducedRecording, options: InferenceOptions, mapper: Mapper
) -> Inference:
    """Model all modes that matter, and convert the result to the user's units."""
    recording, basis = reduced.recording, reduced.basis
    rows = np.flatnonzero(np.isfinite(reduced.coefficients[:, 0]))
    run_indices = np.searchsorted(recording.run_starts, rows, side="right")
    restart_mask = np.r_[False, (np.diff(rows) > 1) | (np.diff(run_indices) > 0)]
    if reason := diagnose_fragmentation(restart_mask):
        return _make_modal_result(reduced, options, "undetermined", (reason,), SpectrumEstimate())
    coefficients = reduced.coefficients[rows if len(rows) < recording.samples else slice(None)]
    field = analyze_field(coefficients, basis, restart_mask, options.seed, options.config, mapper)

    run = ModelRun(field.model_run, int(rows[field.run_start]), field.samples_per_step)
    estimate = field.estimate.convert_rates(recording.dt)
    result = _make_modal_result(reduced, options, field.verdict, field.findings, estimate, run)
    assert result.reduction
    is_kept = np.arange(len(basis.variances)) < field.mode_count
    noise_variance = field.measurement_noise**2 * basis.total_variance / basis.point_mask.sum()
    process_noise = is_kept * field.process_noise**2 * basis.total_variance / field.mode_count
    return replace(
        result,
        tests=field.tests,
        networks=tuple(replace(member, dt=member.dt * recording.dt) for member in field.networks),
        statistics=field.statistics,
        noise=compute_channel_noise(reduced, np.full(len(is_kept), noise_variance), process_noise),
        reduction=replace(
            result.reduction,
            lyapunov_runs=tuple(run.rescale_time(recording.dt) for run in field.lyapunov_runs),
            model_description=field.methods,
        ),
    )


def _analyze_leading_modes(
    reduced: ReducedRecording, mode_count: int, options: InferenceOptions, mapper: Mapper
) -> Inference:
    """Analyze the first coefficients as sensors, and convert the result to the user's channels."""
    series = reduced.select_modes(mode_count)
    scales = np.array([compute_scale(channel) for channel in series.data.T])
    scaled = replace(series, data=series.data / scales)
    preprocessed = PreprocessedRecording(scaled, scales, None, reduced.amplitude_growth)
    modal = analyze_latent_state(preprocessed, options, mapper)
    assert modal.noise
    variances = reduced.basis.variances[:mode_count]
    mode_noise, process_noise = (np.square(levels) * variances for levels in modal.noise.values())
    basis = make_network_basis(reduced, mode_count)
    run = run_from_history(modal.networks[0], series, modal.samples_per_step or 1)
    return replace(
        _make_modal_result(reduced, options, modal.verdict, modal.findings, modal.estimate, run),
        recording=replace(reduced.recording, notes=modal.recording.notes),
        tests=modal.tests,
        networks=tuple(replace(network, basis=basis) for network in modal.networks),
        statistics=modal.statistics,
        diagnostics=modal.diagnostics,
        noise=compute_channel_noise(reduced, mode_noise, process_noise),
    )
