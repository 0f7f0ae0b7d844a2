"""Reduce a fitted ensemble to the plain numbers that the classifier reads."""

from dataclasses import dataclass

import numpy as np

from echolyap._runtime.rng import make_rng
from echolyap.inference.config import InferenceConfig
from echolyap.inference.ensemble import FittedEnsemble
from echolyap.inference.oscillator import OscillatorFit, fit_oscillator
from echolyap.inference.screening import ModelFreeStatistics
from echolyap.networks.latent import estimate_noise_levels
from echolyap.signal.preprocessing import PreprocessedRecording


@dataclass(frozen=True)
class TestStatistics(ModelFreeStatistics):
    """Everything that `classify_statistics` reads; available as ``Inference.statistics``.

    Rates are per sample and times are in samples, whatever the time step. Every field is a JSON
    value, so ``TestStatistics(**dataclasses.asdict(statistics))`` also works through a JSON file.
    No field depends on the calibration.
    """

    #: Number of samples analyzed.
    sample_count: int
    #: Number of samples averaged into one network step.
    samples_per_step: int
    #: Whether the series is sampled so finely that it must come from a flow.
    is_smooth: bool
    #: Standard deviation of each sensor's measurement noise, relative to that of the sensor.
    measurement_noise: list[float]
    #: Standard deviation of one step's process noise, by sensor and in the same units.
    process_noise: list[float]
    #: For each network, its exponents along the smoothed states, descending.
    guided_exponents: list[list[float]]
    #: Standard errors of `guided_exponents`, from batch means.
    guided_standard_errors: list[list[float]]
    #: For each network, λ1 of the closed-loop runs whose statistics match the series.
    closed_loop_exponents: list[list[float]]
    #: For each network, the variance of its noise-free runs divided by that of the series.
    deterministic_variance_ratios: list[float]
    #: For each network, its prediction horizon.
    horizons: list[int]
    #: Factor by which the amplitude has grown, if it still rises at the end.
    amplitude_growth: float = 1.0
    #: Number of input channels.
    input_count: int = 0
    #: Fraction of the variance that the inputs alone reproduce.
    input_explained_variance: float = 0.0
    #: The oscillator that reproduces the waveform of a periodic response, if one does.
    oscillator: OscillatorFit | None = None


def compute_statistics(
    preprocessed: PreprocessedRecording,
    ensemble: FittedEnsemble,
    seed: int,
    config: InferenceConfig,
) -> TestStatistics:
    """Estimate the noise levels, and convert the networks' measurements from steps to samples."""
    recording, downsampled, members = preprocessed.recording, ensemble.downsampled, ensemble.members
    series, samples_per_step = downsampled.series, downsampled.block_length
    rng = make_rng(seed, "noise")
    measurement_noise, process_noise = estimate_noise_levels(
        members[0].model.network, series, rng, config.training
    )
    scales = downsampled.std / np.nanstd(recording.data, axis=0)
    # Averaging has reduced the measurement noise by the square root of the sample count.
    measurement_noise = measurement_noise * scales * np.sqrt(samples_per_step)
    is_gapless = not recording.run_starts and np.isfinite(recording.data).all()
    oscillator = None
    if is_gapless and series.sensor_count == series.input_count == 1:
        oscillator = fit_oscillator(recording.data, rng, config.oscillator)
    runs = [member.guided_run for member in members]
    explained_variances = [member.input_explained_variance for member in members]
    return TestStatistics(
        **vars(ensemble.screening),
        sample_count=len(series.samples) * samples_per_step,
        samples_per_step=samples_per_step,
        is_smooth=downsampled.is_flow,
        measurement_noise=measurement_noise[: series.sensor_count].tolist(),
        process_noise=(process_noise * scales)[: series.sensor_count].tolist(),
        guided_exponents=[
            (np.sort(run.exponents)[::-1] / samples_per_step).tolist() for run in runs
        ],
        guided_standard_errors=[(run.errors / samples_per_step).tolist() for run in runs],
        closed_loop_exponents=[
            [exponent / samples_per_step for exponent in member.closed_loop_exponents]
            for member in members
        ],
        deterministic_variance_ratios=[member.deterministic_variance_ratio for member in members],
        horizons=[member.horizon * samples_per_step for member in members],
        amplitude_growth=preprocessed.amplitude_growth,
        input_count=series.input_count,
        input_explained_variance=float(np.median(explained_variances)),
        oscillator=oscillator,
    )
