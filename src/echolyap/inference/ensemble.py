"""The fitting stage: train networks in rounds, until their exponents agree."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper
from echolyap.inference.config import EnsembleConfig, InferenceConfig, TrainingBudget
from echolyap.inference.discontinuities import find_discontinuities
from echolyap.inference.measurement import EnsembleMember, measure_model
from echolyap.inference.screening import (
    ModelFreeStatistics,
    estimate_linear_noise_fraction,
    screen_series,
)
from echolyap.inference.training import select_pilot_model, train_model
from echolyap.io.recording import Recording
from echolyap.signal.downsampling import DownsampledRecording, downsample_recording


@dataclass(frozen=True)
class FittedEnsemble:
    """The networks, in the order of training, and the series that they were trained on."""

    downsampled: DownsampledRecording
    members: list[EnsembleMember]
    screening: ModelFreeStatistics
    discontinuity_rows: Array  # of the recording

    @property
    def ranked_members(self) -> list[EnsembleMember]:
        """Those with the most accepted closed-loop runs come first."""
        return sorted(self.members, key=lambda member: -len(member.closed_loop_exponents))

    @property
    def horizon(self) -> float:
        """The median prediction horizon, in samples."""
        step_count = np.median([member.horizon for member in self.members])
        return float(step_count) * self.downsampled.block_length


def _is_nonlinear(screening: ModelFreeStatistics, config: InferenceConfig) -> bool:
    """Whether the series can still be classified as chaotic."""
    thresholds = config.classifier
    is_noise = estimate_linear_noise_fraction(screening, thresholds) > thresholds.max_noise_fraction
    return screening.p_value < config.signal.surrogates.significance_level and not is_noise


def _needs_coarser_step(ensemble: FittedEnsemble, config: InferenceConfig) -> bool:
    """Forecasts that fail sooner than the entropy explains have missed a slow variable."""
    variance_ratios = [member.deterministic_variance_ratio for member in ensemble.members]
    min_step_count = config.ensemble.coarsening_factor * config.signal.downsampling.min_step_count
    return bool(
        ensemble.downsampled.is_flow
        and np.median(variance_ratios) > config.ensemble.min_oscillation_variance
        and len(ensemble.downsampled.series.samples) > min_step_count
        and ensemble.horizon * ensemble.screening.recurrence_entropy < 1
    )


def _needs_second_round(ensemble: FittedEnsemble, config: EnsembleConfig) -> bool:
    """Whether the networks disagree on a significant λ1, or miss the zero exponent of a flow."""
    series, members = ensemble.downsampled.series, ensemble.members
    first_run = members[0].guided_run
    if series.input_count and first_run.exponents[0] < 0:
        return True  # a response that never leaves its orbit lets a few networks agree by chance
    estimates = np.concatenate(
        [[member.guided_run.exponents[0], *member.closed_loop_exponents] for member in members]
    )
    lambda1 = np.median(estimates)
    error = np.mean(np.abs(estimates - lambda1))
    if ensemble.downsampled.is_flow and not series.input_count:
        neutral_errors = [np.abs(member.guided_run.exponents[1:]).min() for member in members]
        error = max(error, np.median(neutral_errors) / 2)
    is_significant = estimates.max() * len(series.samples) > config.min_lyapunov_times
    # Further networks cannot reduce the sampling error of the series itself.
    tolerance = max(config.max_relative_scatter * lambda1, first_run.errors[0] / 2)
    return bool(is_significant and error > tolerance)


def fit_ensemble(
    recording: Recording, seed: int, config: InferenceConfig, mapper: Mapper
) -> FittedEnsemble:
    """Train a pilot network, and up to three rounds of larger ones."""
    schedule = config.ensemble

    def train_round(
        downsampled: DownsampledRecording, dimension: int, budgets: Iterable[TrainingBudget]
    ) -> list[EnsembleMember]:
        def train_member(budget: TrainingBudget) -> EnsembleMember:
            model = train_model(downsampled.series, dimension, budget, seed, config)
            return measure_model(downsampled.series, model, config)

        return mapper("Training networks", train_member, budgets)

    input_count = len(recording.channel_names) - recording.sensor_count
    downsample = partial(
        downsample_recording,
        recording.data,
        input_count=input_count,
        config=config.signal.downsampling,
    )
    downsampled = downsample(1, recording.run_starts)
    pilot = select_pilot_model(downsampled.series, seed, config, mapper)
    steps = find_discontinuities(pilot.network, downsampled.series, config.discontinuity)
    discontinuity_rows = downsampled.start_rows[steps]
    boundaries = [*recording.run_starts, *discontinuity_rows]
    if len(discontinuity_rows):
        downsampled = downsample(1, boundaries)

    noise_variance = float(pilot.observation.sensor_noise[: recording.sensor_count].mean())
    screening = screen_series(downsampled, noise_variance, seed, config.signal, mapper)
    if not input_count and not _is_nonlinear(screening, config):
        member = measure_model(downsampled.series, pilot, config)
        return FittedEnsemble(downsampled, [member], screening, discontinuity_rows)

    dimension = pilot.network.window_size - downsampled.series.input_state_count
    members = train_round(downsampled, dimension, schedule.first_round)
    ensemble = FittedEnsemble(downsampled, members, screening, discontinuity_rows)
    if dimension > schedule.large_state_dimension:
        return ensemble
    if _needs_coarser_step(ensemble, config):
        coarse_downsampled = downsample(schedule.coarsening_factor, boundaries)
        coarse_dimension = max(dimension, schedule.min_coarse_dimension)
        coarse_members = train_round(coarse_downsampled, coarse_dimension, schedule.second_round)
        coarse = replace(ensemble, downsampled=coarse_downsampled, members=coarse_members)
        if coarse.horizon > schedule.min_horizon_gain * ensemble.horizon:
            return coarse
    if _needs_second_round(ensemble, schedule):
        second_members = train_round(downsampled, dimension, schedule.second_round)
        return replace(ensemble, members=members + second_members)
    return ensemble
