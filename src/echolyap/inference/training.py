"""Train one state-space network, and select the state dimension by validation loss."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from echolyap._runtime.parallel import Mapper
from echolyap._runtime.rng import make_rng
from echolyap.inference.config import InferenceConfig, TrainingBudget
from echolyap.networks.latent import LatentNetworkConfig, train_latent_network
from echolyap.networks.network import Network, Observation
from echolyap.networks.smoother import SmootherResult
from echolyap.signal.series import StandardizedSeries

NEURON_MULTIPLE = 4  # the neuron count is rounded to a multiple of this


@dataclass(frozen=True)
class FittedModel:
    """A network in standardized units, and its state estimates along the series."""

    network: Network
    smoothed: SmootherResult
    validation_loss: float  # negative log-likelihood per step

    @property
    def observation(self) -> Observation:
        assert self.network.observation
        return self.network.observation


def train_model(
    series: StandardizedSeries,
    state_dimension: int,
    budget: TrainingBudget,
    seed: int,
    config: InferenceConfig,
) -> FittedModel:
    """Train a network, with `budget` scaled to the state dimension and the size of `series`."""
    schedule = config.ensemble
    step_count, channel_count = series.samples.shape
    dimension = state_dimension + budget.extra_state_count
    length_factor = np.interp(step_count, schedule.budget_step_counts, schedule.budget_factors)
    neuron_count = (
        budget.neuron_count
        * np.clip(dimension / schedule.reference_dimension, 1, schedule.max_neuron_factor)
        * np.clip(length_factor, schedule.min_neuron_factor, 1)
    )
    # A large state makes a batch more costly. So do many channels, which also inform it more.
    cost_factor = min(1, schedule.large_state_dimension / dimension)
    cost_factor *= min(1, schedule.large_channel_count / channel_count)
    batch_count = max(schedule.min_batch_count, budget.batch_count * length_factor * cost_factor)
    network_config = LatentNetworkConfig(
        dimension,
        NEURON_MULTIPLE * round(neuron_count / NEURON_MULTIPLE),
        round(batch_count),
        budget.input_noise_std,
    )
    rng = make_rng(seed, "network", dimension, *astuple(budget))
    network, smoothed = train_latent_network(series, network_config, rng, config.training)
    validation_loss = smoothed.negative_log_likelihoods[series.validation_mask].mean()
    return FittedModel(network, smoothed, float(validation_loss))


def select_pilot_model(
    series: StandardizedSeries, seed: int, config: InferenceConfig, mapper: Mapper
) -> FittedModel:
    """The briefly trained network with the smallest state whose validation loss is near optimal."""
    schedule = config.ensemble

    def train_pilot(dimension: int) -> FittedModel:
        # A large state converges in fewer batches, which must not count in its favor.
        clipped_dimension = np.clip(dimension, *schedule.pilot_dimension_range)
        factor = np.sqrt(schedule.pilot_reference_dimension / clipped_dimension)
        batch_count = round(schedule.pilot_budget.batch_count * factor)
        budget = replace(schedule.pilot_budget, batch_count=batch_count)
        return train_model(series, dimension, budget, seed, config)

    step_count, channel_count = series.samples.shape
    max_dimension = min(
        schedule.max_excess_dimension + channel_count,
        step_count / schedule.steps_per_state_variable,
    )
    dimensions = [
        dimension
        for index, dimension in enumerate(schedule.state_dimensions)
        if index < 2 or dimension <= max_dimension
    ]
    # The slowest task starts first, which balances the load.
    initial_dimensions = reversed(dimensions[: schedule.initial_pilot_count])
    models = mapper("Selecting the state dimension", train_pilot, initial_dimensions)[::-1]
    tolerance = schedule.min_likelihood_gain * np.sqrt(channel_count)
    while True:
        max_loss = min(model.validation_loss for model in models) + tolerance
        selected = next(model for model in models if model.validation_loss <= max_loss)
        if selected is not models[-1] or len(models) == len(dimensions):
            return selected
        models.append(train_pilot(dimensions[len(models)]))
