"""Classical diagnostics of a result. They are computed on demand, and affect no verdict."""

from functools import cached_property
from itertools import islice

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference import measurement
from echolyap.inference.config import InferenceConfig
from echolyap.inference.ensemble import FittedEnsemble
from echolyap.lyapunov.exponents import LyapunovRun
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.signal import embedding
from echolyap.signal.peaks import find_maxima

MAX_WAVEFORM_STEPS = 5000
TRANSIENT_STEPS = 200
THEILER_WINDOW = 10  # in embedding delays
MIN_LEAD_STEPS = 8
MAX_LEAD_FRACTION = 1 / 8  # of the series length
# Embedding dimensions, and the length of the recurrence plot in steps, for a flow and for a map
FLOW_DIVERGENCE_DIMENSION, FLOW_RECURRENCE_DIMENSION, FLOW_RECURRENCE_STEPS = 5, 4, 400
MAP_DIMENSION, MAP_RECURRENCE_STEPS = 2, 200


class Diagnostics:
    """The data behind the report's figures; available as ``Inference.diagnostics``.

    Each property is computed when it is first read. A step is one step of the networks, and σ is
    a channel's standard deviation. Single-network quantities come from ``Inference.networks[0]``.

    Attributes
    ----------
    dt : float
        Duration of a step.
    is_flow : bool
        Whether the series is treated as a flow, rather than a map.
    embedding_delay : int
        Delay of the delay coordinates, in steps.
    """

    def __init__(
        self, ensemble: FittedEnsemble, scales: Array, dt: float, config: InferenceConfig
    ) -> None:
        self._downsampled, self._series = ensemble.downsampled, ensemble.downsampled.series
        self._members = ensemble.ranked_members
        self._model = self._members[0].model
        self._scale, self._config = scales[0], config
        self.dt = dt * self._downsampled.block_length
        self.is_flow = self._downsampled.is_flow
        self.embedding_delay = embedding.select_embedding_delay(self._series, self.is_flow)

    def _extract_waveform(self, standardized: Array) -> Array:
        offset, scale = self._downsampled.mean[0], self._downsampled.std[0]
        return self._scale * (offset + scale * standardized[-MAX_WAVEFORM_STEPS:, 0])

    @property
    def _max_lead(self) -> int:
        """Twice the prediction horizon, in steps."""
        lead = 2 * np.median([member.horizon for member in self._members])
        return int(np.clip(lead, MIN_LEAD_STEPS, MAX_LEAD_FRACTION * len(self._series.samples)))

    @cached_property
    def lyapunov_runs(self) -> list[LyapunovRun]:
        """Each network's running and finite-time exponents along the series, per unit of time."""
        return [member.guided_run.rescale_time(self.dt) for member in self._members]

    @cached_property
    def denoised_waveform(self) -> Array:
        """The smoothed first sensor near the end of the series, by step and in its own units."""
        return self._extract_waveform(measurement.denoise_response(self._series, self._model))

    @cached_property
    def closed_loop_waveform(self) -> Array:
        """The first sensor in a noise-free run of the network, by step and in its own units."""
        step_count = len(self._series.samples)
        loop = measurement.make_closed_loop(
            self._series, self._model, self._config.measurement, start=step_count // 2
        )
        trajectory = compute_trajectory(loop, TRANSIENT_STEPS + min(MAX_WAVEFORM_STEPS, step_count))
        return self._extract_waveform(trajectory[TRANSIENT_STEPS:])

    @cached_property
    def return_map_sequences(self) -> tuple[Array, Array]:
        """Successive maxima of the denoised and the closed-loop waveform; for a map, all values."""
        if self.is_flow:
            return find_maxima(self.denoised_waveform), find_maxima(self.closed_loop_waveform)
        return self.denoised_waveform, self.closed_loop_waveform

    @cached_property
    def forecast_errors(self) -> Array:
        """Geometric mean error of the least predictable sensor, in σ, from one step ahead."""
        forecasts = measurement.iterate_forecast_errors(
            self._series, self._model, self._config.measurement
        )
        errors = np.array(list(islice(forecasts, self._max_lead)))
        return np.exp(np.log(errors + 1e-9).mean(axis=1).max(axis=1))

    @cached_property
    def neighbor_distances(self) -> Array:
        """Geometric mean distance of nearest neighbors, in σ, from zero steps ahead."""
        dimension = FLOW_DIVERGENCE_DIMENSION if self.is_flow else MAP_DIMENSION
        vectors = embedding.embed_series(self._series, self.embedding_delay, dimension)
        lead = min(self._max_lead, len(vectors) // 4)
        return embedding.compute_neighbor_divergence(
            vectors, THEILER_WINDOW * self.embedding_delay, lead
        )

    @cached_property
    def recurrence_times(self) -> Array:
        """The pairs of times in the recurrence plot of the last segment, shape (pair, 2)."""
        dimension, step_count = MAP_DIMENSION, MAP_RECURRENCE_STEPS
        if self.is_flow:
            dimension, step_count = FLOW_RECURRENCE_DIMENSION, FLOW_RECURRENCE_STEPS
        vectors = embedding.embed_series(self._series, self.embedding_delay, dimension)
        return self.dt * embedding.find_recurrences(vectors[-step_count:])

    @cached_property
    def correlation_sum(self) -> embedding.CorrelationSum:
        """The correlation sum by embedding dimension and radius, and the correlation dimension."""
        theiler_window = THEILER_WINDOW * self.embedding_delay
        return embedding.compute_correlation_sum(self._series, self.embedding_delay, theiler_window)

    @cached_property
    def correlation_slopes(self) -> Array:
        """Local slope of the logarithm of the correlation sum against that of the radius."""
        return np.gradient(np.log(self.correlation_sum.sums), np.log(embedding.RADII), axis=1)
