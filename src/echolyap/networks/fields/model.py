"""A field network's map of mode coefficients, with its filter and its tangent map."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.networks.fields import kernels
from echolyap.networks.fields.kernels import Layout, Weights

CHUNK_ROW_COUNT = 1024  # sites times states whose activations stay in the cache
MIN_SEGMENT_LENGTH, WARMUP_LENGTH = 400, 60


class Track(NamedTuple):
    """The output of the filter."""

    states: Array  # each estimated from the samples up to it
    innovations: Array  # each sample minus its prediction; zero at a restart


@dataclass(frozen=True)
class FieldModel:
    """The one-step map of r mode coefficients, and the constant gain of a filter that tracks it."""

    layout: Layout
    weights: Weights
    gain: Array  # (r, r)
    noise_variance: float = 0.0  # of the measurement noise in one mode
    process_variance: float = 0.0  # of one step's process noise and model error, mean over modes

    @property
    def site_count(self) -> int:
        return len(self.layout.stencil)

    @property
    def weight_count(self) -> int:
        """The multiplications in one step."""
        site_weights = sum(array.size for array in (*self.weights, self.layout.input_whitening))
        return self.site_count * site_weights + 2 * self.layout.encoder.size

    def predict_states(self, states: Array) -> Array:
        """Return the successors of float32 `states`, (T, r)."""
        length = ceil(CHUNK_ROW_COUNT / self.site_count)
        chunks = [states[start : start + length] for start in range(0, len(states), length)]
        return np.vstack([kernels.run_forward(self.layout, self.weights, x)[0] for x in chunks])

    def step_filter(self, states: Array, samples: Array) -> tuple[Array, Array]:
        """Predict from `states`, (B, r). Return the innovations of `samples`, and the corrections.

        The gain suits the mean covariance of the predictions. Where the sensor saturates, a
        prediction's error is smaller by the slope of the inverse link, and so the gain is too.
        """
        predictions, activations = kernels.run_forward(self.layout, self.weights, states)
        innovations = samples - predictions
        if self.site_count == 1:
            return innovations, innovations @ self.gain
        squares, mean_gain = activations.output_slopes**2, self.gain.diagonal().mean()
        ratios = (squares / squares.mean(axis=0)).reshape(len(states), -1)
        factors = np.sqrt(ratios / (mean_gain * ratios + 1 - mean_gain))

        def weight_sites(vectors: Array) -> Array:
            return (vectors @ self.layout.encoder * factors) @ self.layout.decoder

        return innovations, weight_sites(weight_sites(innovations) @ self.gain)

    def run_filter(self, samples: Array, restart_mask: Array, rows: Array, states: Array) -> Track:
        """Filter float32 `samples`, (T, r), along `rows`, (L, B), in B lanes side by side.

        `states`, (B, r), precede ``rows[0]``. A lane starts anew where `restart_mask` is true.
        """
        track = Track(*np.empty((2, *rows.shape, len(self.gain)), np.float32))
        for step, indices in enumerate(rows):
            observed = samples[indices]
            innovations, corrections = self.step_filter(states, observed)
            is_restart = restart_mask[indices]
            innovations[is_restart] = corrections[is_restart] = 0
            states = observed - innovations + corrections
            track.states[step], track.innovations[step] = states, innovations
        return track

    def filter_series(self, samples: Array, restart_mask: Array) -> Track:
        """Filter all `samples`, in segments that each begin a few samples early."""
        lane_count = min(
            ceil(CHUNK_ROW_COUNT / self.site_count), ceil(len(samples) / MIN_SEGMENT_LENGTH)
        )
        length = ceil(len(samples) / lane_count)
        rows = np.arange(-WARMUP_LENGTH, length)[:, None] + length * np.arange(lane_count)
        rows = rows.clip(0, len(samples) - 1)
        restart_mask = np.concatenate([[True], restart_mask[1:]])
        track = self.run_filter(samples, restart_mask, rows[1:], samples[rows[0]])
        return Track._make(
            np.concatenate(array[-length:].swapaxes(0, 1))[: len(samples)] for array in track
        )


class FieldLoop:
    """A `FieldModel` that is fed its own output, as a `TangentMap` of the mode coefficients.

    While `guide`, (T, r), lasts, its rows replace the successive states, so that the tangent
    vectors follow a given trajectory.
    """

    def __init__(
        self,
        model: FieldModel,
        state: Array,
        tangent_count: int = 0,
        guide: Array | None = None,
        dt: float = 1.0,
    ) -> None:
        self.dt, self.tangent_count, self.channel_count = dt, tangent_count, len(state)
        self._model, self._state = model, np.array(state, np.float32, ndmin=2)
        self._guide = np.ascontiguousarray(self._state[:0] if guide is None else guide, np.float32)
        self._tangents = np.random.default_rng(0).standard_normal((len(state), tangent_count))
        layout = model.layout
        output_rows = (model.weights.output @ layout.output_coloring).T
        self._tangent_maps = (
            np.ascontiguousarray(layout.encoder.T, float),
            np.ascontiguousarray(layout.decoder.T, float),
            np.ascontiguousarray(np.tile(output_rows, (model.site_count, 1))),
        )

    def advance(self, samples: Array) -> None:
        """Take one step for each row of `samples`, and write the state into it."""
        layout, weights = self._model.layout, self._model.weights
        kernels.run_closed_loop(
            layout, weights, self._tangent_maps, self._state, self._tangents, self._guide, samples
        )
        self._guide = self._guide[len(samples) :]

    def get_tangents(self) -> Array:
        return self._tangents

    def transform_tangents(self, matrix: Array) -> None:
        self._tangents = self._tangents @ matrix
