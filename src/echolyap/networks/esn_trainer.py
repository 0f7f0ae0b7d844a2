"""Tune an echo state network (ESN) on one series, train several reservoirs, and select one."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper
from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.lyapunov.block_statistics import ALGEBRAIC_GROWTH
from echolyap.lyapunov.exponents import compute_exponents
from echolyap.networks import echo_state, tuning
from echolyap.networks.acceptance import (
    QR_INTERVAL,
    SAMPLING_ERROR_ALLOWANCE,
    Mismatch,
    compute_forced_run,
    compute_forecast_mismatch,
    validate_closed_loop,
)
from echolyap.networks.exponents import run_pilot
from echolyap.networks.network import Network
from echolyap.networks.report import TrainingReport
from echolyap.networks.tuning import Bounds, EchoStateConfig, Trial
from echolyap.signal.statistics import interpolate_missing

# The search uses at most this many neurons and steps, which bounds its cost.
MAX_TUNING_SIZE, MAX_TUNING_LENGTH = 1000, 40_000
MIN_TRAINING_LENGTH = 100  # steps after the washout
# The default washout, in correlation times and at least in steps, at a leak rate of 1.
WASHOUT_CORRELATION_TIMES, MIN_WASHOUT = 20, 50
# The default horizon ends where the median squared error of a pilot network reaches this fraction
# of the variance. Its limits are in correlation times and in steps.
HORIZON_ERROR_FRACTION, MIN_HORIZON_CORRELATION_TIMES, MAX_HORIZON = 0.05, 4, 200
PILOT_FRACTION = 0.7  # the pilot's position within the logarithmic bounds of the input scaling


# The factors on the spectral radius, and the powers of the leak rate, of the memory probes.
MEMORY_FACTORS = 0.5, 0.2, 0.01
MIN_PROBE_NOISE = 0.005  # a further probe has twice the input noise, and at least this
MAX_PROBE_SCORE_LOSS = 2  # decades of validation error, beyond which a probe is no replicate
NEUTRAL_FRACTION = 0.1  # of λ1: a less negative exponent is no contraction rate

# The resolution probe multiplies the input scaling, and divides the input noise, by this factor.
RESOLUTION_FACTOR = 4
# A kink that is smoothed over a width w biases λ1 by O(w), and gives an RMS error of O(w^1.5).
BIAS_ERROR_POWER = 2 / 3
MAX_BIAS_RATIO, BIAS_SAFETY_FACTOR = 0.6, 1.25  # they bound and inflate the extrapolation


class Candidate(NamedTuple):
    network: Network
    trial: Trial
    mismatch: Mismatch


class Selection(NamedTuple):
    """The reservoirs that one trainer gave, in ascending order of their validation error."""

    trainer: EchoStateTrainer
    history: list[Trial]
    candidates: list[Candidate]

    @property
    def accepted(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.mismatch.is_acceptable]

    @property
    def is_reproducible(self) -> bool:
        return 2 * len(self.accepted) > len(self.candidates)


@dataclass
class EchoStateTrainer:
    """Trains ESNs on `data`, of shape (T, channels), with NaN in gaps and between runs.

    Times other than `dt` are in steps. A `washout` or `horizon` of 0 is estimated from the data.
    If the channels are POD coefficients, `shares_unit` keeps the weak ones from being amplified.
    """

    data: Array
    dt: float
    correlation_time: float
    reservoir_size: int
    input_connectivity: int
    bounds: Mapping[str, Bounds]
    tikhonov: Sequence[float]
    washout: int
    horizon: int
    seed: int | np.random.Generator
    config: EchoStateConfig
    shares_unit: bool = False

    def __post_init__(self) -> None:
        self._get_reservoir = cache(self._make_reservoir)
        valid_history = echo_state.count_valid_history(self.data)
        typical_length = int(np.median(valid_history))
        if not self.washout:
            washout = max(MIN_WASHOUT, WASHOUT_CORRELATION_TIMES * self.correlation_time)
            self.washout = max(
                1, int(min(washout / self.bounds["leak_rate"][0], typical_length / 2))
            )
        step_count = np.sum(valid_history > self.washout + max(1, self.horizon))
        if step_count < MIN_TRAINING_LENGTH:
            raise InputError(
                f"The data are too short or have too many gaps: {step_count} steps remain after "
                f"the washout and the horizon; at least {MIN_TRAINING_LENGTH} are required."
            )
        self.horizon = self.horizon or self._estimate_horizon(typical_length - self.washout)

    def _make_rng(self, *identity: object) -> np.random.Generator:
        """A generator that is given as the seed draws the first reservoir, and is not advanced."""
        if not isinstance(self.seed, np.random.Generator):
            return make_rng(self.seed, *identity)
        rng = deepcopy(self.seed)
        return (
            rng if identity == ("reservoir", 0) else make_rng(int(rng.integers(2**63)), *identity)
        )

    @cached_property
    def _unit_noise(self) -> Array:
        noise = self._make_rng("input noise").standard_normal(self.data.shape)
        stds = np.nanstd(self.data, axis=0)
        return noise * (stds.max() if self.shares_unit else stds)

    @property
    def _tuning_reservoir(self) -> Network:
        return self._get_reservoir(0, min(self.reservoir_size, MAX_TUNING_SIZE))

    @cached_property
    def _tuning_rows(self) -> slice:
        """The first steps, extended by those that the washout after gaps takes."""
        is_usable = echo_state.count_valid_history(self.data) > self.washout + self.horizon
        return slice(np.searchsorted(is_usable.cumsum(), MAX_TUNING_LENGTH) + 1)

    def _make_reservoir(self, index: int, size: int) -> Network:
        reservoir = echo_state.make_reservoir(
            self.data,
            self.dt,
            size,
            self.config.connectivity,
            self._make_rng("reservoir", index),
            exact_connectivity=self.config.exact_connectivity,
            input_connectivity=self.input_connectivity,
        )
        if self.shares_unit:
            reservoir = replace(
                reservoir, scale=np.full_like(reservoir.scale, reservoir.scale.max())
            )
        if self.config.center:
            return replace(reservoir, centre=np.nanmean(self.data, axis=0))
        return reservoir

    def _train_readouts(
        self, reservoir: Network, values: Trial, rows: slice, tikhonov: Sequence[float]
    ) -> list[Network]:
        untrained = echo_state.rescale_reservoir(
            reservoir, values["input_scaling"], values["spectral_radius"], values["leak_rate"]
        )
        noise = values["input_noise"] * self._unit_noise[rows]
        return echo_state.train_readouts(untrained, self.data[rows], self.washout, tikhonov, noise)

    def fit_network(self, reservoir: Network, values: Trial, rows: slice) -> tuple[Network, Trial]:
        """Return the network with the best Tikhonov parameter, and `values` with its score."""
        networks = self._train_readouts(reservoir, values, rows, self.tikhonov)
        scores = tuning.run_recycle_validation(
            networks, self.data[rows], self.washout, self.horizon, self.config.folds
        )
        index = int(np.argmin(scores))
        return networks[index], values | {
            "input_connectivity": self.input_connectivity,
            "tikhonov": self.tikhonov[index],
            "score": float(scores[index]),
        }

    def _estimate_horizon(self, max_horizon: int) -> int:
        max_horizon = max(1, min(max_horizon, MAX_HORIZON))
        values = {name: float(np.sqrt(low * high)) for name, (low, high) in self.bounds.items()}
        low, high = self.bounds["input_scaling"]
        values["input_scaling"] = low * (high / low) ** PILOT_FRACTION
        reservoir = self._tuning_reservoir
        networks = self._train_readouts(reservoir, values, self._tuning_rows, self.tikhonov)
        errors = tuning.compute_prediction_errors(
            networks, self.data, self.washout, max_horizon, self.config.folds
        )
        limit = HORIZON_ERROR_FRACTION * np.mean(np.nanvar(self.data / reservoir.scale, axis=0))
        valid_steps = np.cumprod(np.median(errors, axis=1) < limit, axis=1).sum(axis=1).max()
        min_horizon = MIN_HORIZON_CORRELATION_TIMES * self.correlation_time
        return int(np.clip(valid_steps, min_horizon, max_horizon))

    def tune_hyperparameters(self, mapper: Mapper) -> list[Trial]:
        """Return the trials of the search, of which there is none if all bounds are equal."""
        if all(low == high for low, high in self.bounds.values()):
            return []
        reservoir, rows = self._tuning_reservoir, self._tuning_rows
        return tuning.search_hyperparameters(
            lambda values: self.fit_network(reservoir, values, rows)[1],
            self.bounds,
            self.config,
            self._make_rng("search"),
            mapper,
        )

    def train_candidate(self, index: int, values: Trial) -> Candidate:
        reservoir = self._get_reservoir(index, self.reservoir_size)
        network, trial = self.fit_network(reservoir, values, slice(None))
        mismatch = validate_closed_loop(network, self.data, self.config.validation_steps)
        return Candidate(network, trial, mismatch)

    def _estimate_smoothing_bias(self, candidate: Candidate, forced_exponent: float) -> float:
        """Return the correction to λ1 at zero one-step error, by Richardson extrapolation.

        Reservoirs that share an input scaling smooth a kink or a steep gradient alike, so their
        scatter misses this bias. It is 0 unless a probe of higher resolution predicts better.
        """
        values, data = candidate.trial, interpolate_missing(self.data)
        changes = {
            "input_scaling": values["input_scaling"] * RESOLUTION_FACTOR,
            "input_noise": values["input_noise"] / RESOLUTION_FACTOR,
        }
        reservoir = self._get_reservoir(0, self.reservoir_size)
        probe, _ = self.fit_network(reservoir, values | changes, slice(None))
        valid_history = echo_state.count_valid_history(self.data)
        error = compute_forecast_mismatch(probe, data, valid_history)
        # Overfitting alone lowers the training error by less than this factor.
        overfitting_factor = 1 - self.reservoir_size / np.sum(valid_history > self.washout)
        if not error < overfitting_factor * candidate.mismatch.forecast:
            return 0.0
        bias_ratio = min((error / candidate.mismatch.forecast) ** BIAS_ERROR_POWER, MAX_BIAS_RATIO)
        difference = compute_forced_run(probe, data, 1).exponents[0] - forced_exponent
        return float(BIAS_SAFETY_FACTOR * difference / (1 - bias_ratio))

    def compute_replicate_exponents(
        self, selection: Selection, mapper: Mapper
    ) -> list[list[float]]:
        """Return the exponents of the other accepted reservoirs, and of perturbed ones.

        Reservoirs that share their hyperparameters also share spurious exponents, which lie above
        the conditional ones. Those move with the spectral radius or the input noise, and the
        system's do not.
        """
        best, others = selection.accepted[0], selection.accepted[1:]
        count, transient = run_pilot(best.network)

        def measure_exponents(candidate: Candidate) -> list[float]:
            loop, length = candidate.network.make_closed_loop(count), self.config.validation_steps
            run = compute_exponents(loop, length * self.dt, QR_INTERVAL * self.dt, transient)
            return sorted(run.exponents.tolist(), reverse=True)

        values = best.trial
        changes = [
            {
                "spectral_radius": factor * values["spectral_radius"],
                "leak_rate": values["leak_rate"] ** factor,
            }
            for factor in MEMORY_FACTORS
        ]
        changes.append({"input_noise": max(2 * values["input_noise"], MIN_PROBE_NOISE)})
        probes = mapper(
            "Training replicates",
            lambda index: self.train_candidate(index, values | changes[index]),
            range(len(changes)),
        )
        max_score = best.trial["score"] + MAX_PROBE_SCORE_LOSS
        probes = [
            probe
            for probe in probes
            if probe.mismatch.is_acceptable and probe.trial["score"] < max_score
        ]
        rows = mapper("Comparing exponents", measure_exponents, [best, *others, *probes])
        # Only a change of the memory confirms a contraction rate.
        if all(probe.trial["input_noise"] > values["input_noise"] for probe in probes):
            resolution = ALGEBRAIC_GROWTH / (self.config.validation_steps * self.dt)
            threshold = -NEUTRAL_FRACTION * abs(rows[0][0]) - resolution
            count = max(1, sum(exponent > threshold for exponent in rows[0]))
        # The same network along the data counts by its difference beyond the sampling error.
        forced = compute_forced_run(best.network, interpolate_missing(self.data), 1)
        difference, allowance = (
            forced.exponents[0] - rows[0][0],
            SAMPLING_ERROR_ALLOWANCE * forced.errors[0],
        )
        rows[0][0] += float(difference - np.clip(difference, -allowance, allowance))
        rows[0][0] += self._estimate_smoothing_bias(best, forced.exponents[0])
        return [row[:count] for row in rows]

    def select_network(self, seed_count: int, mapper: Mapper) -> Selection:
        """Tune the hyperparameters, and train `seed_count` reservoirs with them."""
        history = self.tune_hyperparameters(mapper)
        values = {name: low for name, (low, _) in self.bounds.items()}
        if history:
            max_score = min(trial["score"] for trial in history) + self.config.score_tolerance
            best_trial = min(
                (trial for trial in history if trial["score"] <= max_score),
                key=lambda trial: (trial["spectral_radius"], trial["score"]),
            )
            values = {name: best_trial[name] for name in values}
        candidates = mapper(
            "Training", lambda index: self.train_candidate(index, values), range(seed_count)
        )
        if not history and len(self.tikhonov) > 1:
            history = [candidates[0].trial | {"bayesian": False}]
        return Selection(self, history, sorted(candidates, key=lambda item: item.trial["score"]))


def train_network(trainers: Iterable[EchoStateTrainer], seed_count: int, mapper: Mapper) -> Network:
    """Try `trainers` until most reservoirs of one are accepted, and return the best network."""
    selections = []
    for trainer in trainers:
        selections.append(trainer.select_network(seed_count, mapper))
        if selections[-1].is_reproducible:
            break
    selection = max(selections, key=lambda selection: len(selection.accepted))
    trainer, accepted = selection.trainer, selection.accepted
    network, trial, mismatch = (accepted or selection.candidates)[0]
    failures = mismatch.describe_failures()
    if accepted and not selection.is_reproducible:
        failures = [f"only {len(accepted)} of {seed_count} reservoirs pass, which may be by chance"]
    has_replicates = not failures and seed_count > 1
    report = TrainingReport(
        hyperparameters={name: value for name, value in trial.items() if name != "score"},
        validation_error=10 ** trial["score"],
        history=[trial for selection in selections for trial in selection.history],
        washout=trainer.washout,
        horizon=trainer.horizon,
        failures=failures,
        matches_statistics=bool(mismatch.matches_statistics),
        seed_count=seed_count,
        rejected_count=seed_count - len(accepted),
        replicate_exponents=trainer.compute_replicate_exponents(selection, mapper)
        if has_replicates
        else [],
        channel_names=[],
        notes=[],
    )
    return replace(network, training=report)
