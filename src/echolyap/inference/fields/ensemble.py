"""Select the form of the field network on held-out steps, and train rounds of that form."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper
from echolyap._runtime.rng import make_rng
from echolyap.inference.fields.config import FieldConfig
from echolyap.inference.fields.measurement import (
    Validation,
    validate_model,
)
from echolyap.inference.fields.series import FieldSeries
from echolyap.networks.fields.config import FormConfig
from echolyap.networks.fields.kernels import Layout
from echolyap.networks.fields.layout import Grid, add_potentials, make_grid, make_layout
from echolyap.networks.fields.model import FieldModel
from echolyap.networks.fields.training import initialize_model, train_model


@dataclass(frozen=True)
class Trainer:
    """Trains networks of one form on one series."""

    series: FieldSeries
    layout: Layout
    linear_weights: Array
    seed: int
    config: FieldConfig

    @property
    def form(self) -> FormConfig:
        return self.config.network.get_form(len(self.layout.stencil) > 1)

    def _select_neuron_count(self) -> int:
        if len(self.layout.stencil) > 1:
            input_count = len(self.linear_weights) - self.config.network.embedding_size
        else:
            shares = np.cumsum(self.series.basis.variances) / self.series.basis.variances.sum()
            input_count = 1 + int(np.sum(shares < self.config.energetic_share))
        return int(
            np.clip(self.form.neurons_per_input * input_count, *self.form.neuron_count_range)
        )

    def train_network(
        self, job: tuple[int, int], input_noise: float, max_batch_count: int, max_work: float
    ) -> tuple[FieldModel, Validation]:
        """`job` is the round and the index in it. `input_noise` is in σ."""
        series, config = self.series, self.config.network
        rng = make_rng(self.seed, "field network", *job)
        model = initialize_model(
            self.layout, self.linear_weights, self._select_neuron_count(), rng, config
        )
        batch_work = ceil(self.form.batch_size / model.site_count) * model.weight_count
        batch_count = min(max_batch_count, ceil(max_work / batch_work))
        samples = np.ascontiguousarray(series.samples[: series.training_count, : len(model.gain)])
        restart_mask, noise_std = series.restart_mask[: len(samples)], input_noise * samples.std()
        model = train_model(model, samples, restart_mask, batch_count, noise_std, rng, config)
        return model, validate_model(model, series)

    def train_round(
        self, number: int, input_noises: Sequence[float], mapper: Mapper
    ) -> list[tuple[FieldModel, Validation]]:
        """Train one network for each of `input_noises`."""
        batch_count = self.form.batch_count * self.config.second_round_factor ** (number - 1)

        def train_member(index: int) -> tuple[FieldModel, Validation]:
            budget = batch_count, self.config.max_training_work
            return self.train_network((number, index), input_noises[index], *budget)

        return mapper("Training networks", train_member, range(len(input_noises)))


def select_form(
    series: FieldSeries, seed: int, config: FieldConfig, mapper: Mapper
) -> tuple[Trainer, FieldModel, Validation]:
    """Train a pilot of each form, and return the one that predicts the validation steps best."""
    transitions = series.get_transitions(series.training_count)
    forms: list[tuple[Grid | None, float]] = [(None, 1.0)]
    if grid := make_grid(series.basis, series.samples, config.network):
        forms.append((grid, 1.0))
        if len(grid.shape) == 1:
            forms.append((grid, config.wide_stencil_factor))
        else:
            forms.append(
                (add_potentials(grid, series.basis.variances), config.potential_stencil_factor)
            )

    def train_pilot(form: tuple[Grid | None, float]) -> tuple[Trainer, FieldModel, Validation]:
        grid, radius_factor = form
        samples = series.samples if grid else series.samples[:, : config.max_global_mode_count]
        arrays = make_layout(samples, transitions, grid, config.network, radius_factor)
        trainer = Trainer(series, *arrays, seed, config)
        budget = config.pilot_batch_count, config.pilot_work
        return trainer, *trainer.train_network((0, 0), config.pilot_input_noise, *budget)

    pilots = mapper("Selecting the model form", train_pilot, forms)
    return min(pilots, key=lambda pilot: pilot[2].error)
