"""The analysis of a few channels by latent state-space models."""

from dataclasses import replace

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_list
from echolyap._runtime.parallel import Mapper
from echolyap.inference.classifier import classify_statistics
from echolyap.inference.diagnostics import Diagnostics
from echolyap.inference.ensemble import FittedEnsemble, fit_ensemble
from echolyap.inference.options import InferenceOptions
from echolyap.inference.reasons import explain_decision
from echolyap.inference.result import Inference
from echolyap.inference.statistics import compute_statistics
from echolyap.io.recording import Recording
from echolyap.networks.network import Network
from echolyap.signal.power_spectrum import PowerSpectrum
from echolyap.signal.preprocessing import PreprocessedRecording

MAX_LISTED_DISCONTINUITIES = 12


def analyze_latent_state(
    preprocessed: PreprocessedRecording, options: InferenceOptions, mapper: Mapper
) -> Inference:
    """Fit state-space models to a few channels, and classify their statistics."""
    seed, config = options.seed, options.config
    scaled, scales = preprocessed.recording, preprocessed.scales
    recording = replace(scaled, data=scaled.data * scales)
    sensor_data = scaled.data[:, : scaled.sensor_count]
    power_spectrum = PowerSpectrum.from_samples(sensor_data, scaled.dt, config=config.signal.tones)
    if preprocessed.rejection_reason:
        return Inference(
            "undetermined", (preprocessed.rejection_reason,), recording, options, power_spectrum
        )

    ensemble = fit_ensemble(scaled, seed, config, mapper)
    statistics = compute_statistics(preprocessed, ensemble, seed, config)
    decision = classify_statistics(statistics, config)

    return Inference(
        verdict=decision.verdict,
        findings=explain_decision(decision, statistics),
        recording=_add_fitting_notes(recording, ensemble),
        options=options,
        power_spectrum=power_spectrum,
        estimate=decision.estimate.convert_rates(recording.dt),
        tests=decision.tests,
        networks=_rescale_networks(ensemble, scales, recording.dt),
        samples=ensemble.downsampled.block_means * scales,
        statistics=statistics,
        noise={"sensor": statistics.measurement_noise, "dynamical": statistics.process_noise},
        samples_per_step=statistics.samples_per_step,
        diagnostics=Diagnostics(ensemble, scales, recording.dt, config),
    )


def _add_fitting_notes(recording: Recording, ensemble: FittedEnsemble) -> Recording:
    first_row = ensemble.downsampled.start_rows[0]
    if first_row >= 2 * ensemble.downsampled.block_length:
        sample_count = len(recording.data) - first_row
        recording = recording.add_notes(f"The last {sample_count:,} samples were analyzed.")
    if len(ensemble.discontinuity_rows):
        times = [f"{recording.get_time(row):.6g}" for row in ensemble.discontinuity_rows]
        recording = recording.add_notes(
            f"The state jumps at t = {format_list(times, MAX_LISTED_DISCONTINUITIES)}, as where "
            "runs are concatenated. The segments were pooled."
        )
    if input_names := recording.channel_names[recording.sensor_count :]:
        listing = ", ".join(map(repr, input_names))
        recording = recording.add_notes(f"The exponents are those of the response to {listing}.")
    return recording


def _rescale_networks(ensemble: FittedEnsemble, scales: Array, dt: float) -> tuple[Network, ...]:
    """Convert the networks from standardized units and steps to the units of the data."""
    downsampled = ensemble.downsampled
    samples = downsampled.block_means * scales
    step, networks = dt * downsampled.block_length, []
    for member in ensemble.ranked_members:
        observation = replace(
            member.model.observation,
            level=downsampled.mean * scales,
            unit=downsampled.std * scales,
            sample_range=np.array([np.nanmin(samples, axis=0), np.nanmax(samples, axis=0)]),
        )
        networks.append(replace(member.model.network, dt=step, observation=observation))
    return tuple(networks)
