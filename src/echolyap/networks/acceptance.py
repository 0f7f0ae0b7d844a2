"""Validate a network by comparing its closed-loop statistics with those of its training data.

This is the only criterion that selects networks, and it uses no true exponent.
"""

from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np
from scipy.spatial.distance import cdist

from echolyap._runtime.arrays import Array
from echolyap.errors import DivergenceError
from echolyap.lyapunov.exponents import LyapunovRun, compute_exponents
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.networks.config import DEFAULT_TRAINING_CONFIG, TrainingConfig
from echolyap.networks.echo_state import count_valid_history
from echolyap.networks.kernels import run_open_loop
from echolyap.networks.network import ClosedLoop, Network
from echolyap.signal.power_spectrum import compute_welch_spectrum
from echolyap.signal.statistics import interpolate_missing

QUANTILE_LEVELS = np.linspace(0.01, 0.99, 50)
ESCAPE_FACTOR = 2  # times the data's largest deviation from their mean
WELCH_SEGMENT_COUNT, WELCH_LENGTH_LIMITS = 40, (16, 512)
# The noise floor of a power spectrum is a multiple of a low quantile, within limits.
NOISE_FLOOR_FACTOR, NOISE_FLOOR_QUANTILE, NOISE_FLOOR_LIMITS = 10, 0.05, (1e-3, 0.3)

# `validate_closed_loop` alone uses the rest. Lengths are in steps.
RUN_SEGMENT_LENGTH = 20_000
SAMPLING_BLOCK_COUNT, SAMPLING_ERROR_ALLOWANCE = 10, 2
MAX_EXPONENT_RATIO, EXPONENT_ERROR_ALLOWANCE = 1.3, 3
MAX_EXPONENT_RUN_LENGTH, QR_INTERVAL, TRANSIENT_LENGTH = 60_000, 100, 300
FORCED_WASHOUT_DIVISOR, FORCED_QR_COUNT, FORCED_RUN_FRACTION = 50, 500, 0.95
MAX_FORECAST_ERROR_RATIO, MIN_ANALOG_ERROR = 2, 1e-3
FORECAST_SAMPLE_COUNT, FORECAST_WASHOUT_DIVISOR, FORECAST_STRIDE = 5000, 4, 8
FORECAST_GAP_DISTANCE = 50


@dataclass(frozen=True)
class Mismatch:
    """Distances between a closed-loop run and the data, as means over the channels.

    Attributes
    ----------
    distribution : float
        The Wasserstein distance between the marginal distributions, in standard deviations.
    spectrum : float
        The mean absolute log ratio of the power spectra.
    exponent : float
        The log ratio of λ1 in the run to λ1 along the data, relative to its tolerance.
    forecast : float
        The one-step prediction error, relative to that of the nearest analog in the data.
    """

    distribution: float
    spectrum: float
    exponent: float = 0.0
    forecast: float = 0.0
    config: TrainingConfig = field(default=DEFAULT_TRAINING_CONFIG, repr=False)

    @property
    def matches_statistics(self) -> bool:
        """Whether the distribution and the power spectrum match."""
        return (
            self.distribution < self.config.max_distribution_distance
            and self.spectrum < self.config.max_spectrum_distance
        )

    @property
    def is_acceptable(self) -> bool:
        """Whether all four distances are within their limits."""
        return not self.describe_failures()

    def describe_failures(self) -> list[str]:
        """Return one clause for each distance that exceeds its limit."""
        if np.isinf(self.distribution):
            return ["it leaves the range of the data"]
        checks = {
            "distribution distance": (self.distribution, self.config.max_distribution_distance),
            "power spectrum distance": (self.spectrum, self.config.max_spectrum_distance),
            "λ1 mismatch between closed and open loop": (self.exponent, 1),
            "one-step error over that of analogs": (self.forecast, MAX_FORECAST_ERROR_RATIO),
        }
        return [
            f"the {name} is {value:.2g} (limit {limit:g})"
            for name, (value, limit) in checks.items()
            if not value < limit
        ]


class AttractorStatistics:
    """The marginal distributions and power spectra of `data`, of shape (T, channels)."""

    def __init__(self, data: Array, config: TrainingConfig = DEFAULT_TRAINING_CONFIG) -> None:
        self.config, self.mean, self.std = config, data.mean(axis=0), data.std(axis=0)
        self.escape_radius = ESCAPE_FACTOR * np.abs(data - self.mean).max(axis=0)
        self.welch_length = int(np.clip(len(data) // WELCH_SEGMENT_COUNT, *WELCH_LENGTH_LIMITS))
        self.quantiles, self.power = self._compute_statistics(data)

    def _compute_statistics(self, samples: Array) -> tuple[Array, Array]:
        standardized = (samples - self.mean) / self.std
        quantiles = np.sort(standardized, axis=0)[(QUANTILE_LEVELS * len(samples)).astype(int)]
        return quantiles, compute_welch_spectrum(standardized, self.welch_length)

    def compute_mismatch(self, run: Array) -> Mismatch:
        """Compare `run` with the data. The distances are infinite if it escapes."""
        if not np.all(np.abs(run - self.mean) < self.escape_radius):
            return Mismatch(np.inf, np.inf, config=self.config)
        quantiles, power = self._compute_statistics(run)
        # Only frequencies well above the measurement noise count, since the run has none.
        floor = NOISE_FLOOR_FACTOR * np.quantile(self.power, NOISE_FLOOR_QUANTILE, axis=0)
        floor = np.clip(floor, *NOISE_FLOOR_LIMITS)
        log_ratios = np.abs(np.log((power + floor) / (self.power + floor)))
        return Mismatch(
            distribution=float(np.abs(quantiles - self.quantiles).mean()),
            spectrum=float(log_ratios[np.maximum(power, self.power) > floor].mean()),
            config=self.config,
        )


def _estimate_quantile_error(statistics: AttractorStatistics, data: Array) -> float:
    """The sampling error of the data's quantiles, from the scatter between blocks."""
    blocks = np.array_split((data - statistics.mean) / statistics.std, SAMPLING_BLOCK_COUNT)
    quantiles = np.array([np.quantile(block, QUANTILE_LEVELS, axis=0) for block in blocks])
    return float(np.abs(quantiles - statistics.quantiles).mean() / np.sqrt(len(blocks) - 1))


def compute_forced_run(network: Network, data: Array, exponent_count: int) -> LyapunovRun:
    """Propagate the tangent vectors of the closed loop along `data` (teacher forcing)."""
    washout, dt = max(network.delay_count, len(data) // FORCED_WASHOUT_DIVISOR), network.dt
    forcing = (data[washout:] - network.centre) / network.scale
    loop = ClosedLoop(network, exponent_count, network.estimate_state(data[:washout]), forcing)
    duration = FORCED_RUN_FRACTION * len(forcing) * dt
    qr_interval = 1 + len(forcing) // FORCED_QR_COUNT
    return compute_exponents(loop, duration, qr_interval * dt, washout * dt)


def _compute_exponent_mismatch(network: Network, data: Array, state: Array, steps: int) -> float:
    """Compare λ1 of a run from `state` with the network's own λ1 along the data.

    A run can have the data's distribution and power spectrum, and yet half their λ1.
    """
    dt = network.dt
    try:
        forced = compute_forced_run(network, data, 1)
        autonomous = compute_exponents(
            ClosedLoop(network, 1, state), steps * dt, QR_INTERVAL * dt, TRANSIENT_LENGTH * dt
        )
    except DivergenceError:
        return np.inf
    # The data's length in Lyapunov times, of which a few can arise by chance.
    exponents = np.sort([forced.exponents[0], autonomous.exponents[0]])
    low, high = np.maximum(exponents * len(data) * dt, 1)
    tolerance = max(np.log(MAX_EXPONENT_RATIO), EXPONENT_ERROR_ALLOWANCE / np.sqrt(high))
    return float(np.log(high / low) / tolerance)


def compute_forecast_mismatch(network: Network, data: Array, valid_history: Array) -> float:
    """Compare the one-step error with that of the method of analogs.

    A network that is rougher than the data resolve has spurious derivatives.
    """
    inputs = np.ascontiguousarray((data[-FORECAST_SAMPLE_COUNT:] - network.centre) / network.scale)
    states, std = np.empty((len(inputs), len(network.state))), inputs.std(axis=0)
    run_open_loop(network.reservoir, np.zeros_like(network.state), inputs, states)
    rows = np.arange(len(inputs) // FORECAST_WASHOUT_DIVISOR, len(inputs) - 1, FORECAST_STRIDE)
    # Interpolated samples are not predictable, so use the rows that are farthest from them.
    lengths = valid_history[-len(inputs) :][rows + 1]
    rows = rows[lengths >= min(np.median(lengths), FORECAST_GAP_DISTANCE)]
    distances = cdist(inputs[rows] / std, inputs[:-1] / std, "sqeuclidean")
    distances[np.arange(len(rows)), rows] = np.inf
    predictions, targets = states[rows] @ network.readout.T + network.offset, inputs[rows + 1]
    network_error = np.linalg.norm((predictions - targets) / std)
    analog_error = np.linalg.norm((inputs[distances.argmin(axis=1) + 1] - targets) / std)
    return float(network_error / max(analog_error, MIN_ANALOG_ERROR * np.sqrt(len(rows))))


def validate_closed_loop(network: Network, data: Array, steps: int) -> Mismatch:
    """Run a network in closed loop, and compare the run with the training data.

    Parameters
    ----------
    network : Network
        A network without an `observation`.
    data : ndarray, shape (T, channels)
        Its training data, with NaN in short gaps and between runs.
    steps : int
        The length of the run.

    Returns
    -------
    Mismatch
        The largest distances over consecutive segments of the run, so that a late collapse shows.
    """
    valid_history, data = count_valid_history(data), interpolate_missing(data)
    statistics, loop = AttractorStatistics(data), ClosedLoop(network)
    # Even a perfect network differs from the data by their sampling error.
    allowance = SAMPLING_ERROR_ALLOWANCE * _estimate_quantile_error(statistics, data)
    segment_count, max_mismatch = ceil(steps / RUN_SEGMENT_LENGTH), Mismatch(0.0, 0.0)
    for _ in range(segment_count):
        run = compute_trajectory(loop, max(steps // segment_count, statistics.welch_length))
        mismatch = statistics.compute_mismatch(run)
        max_mismatch = Mismatch(
            distribution=max(max_mismatch.distribution, mismatch.distribution - allowance),
            spectrum=max(max_mismatch.spectrum, mismatch.spectrum),
        )
        if not max_mismatch.is_acceptable:
            return max_mismatch
    exponent_steps = min(steps, MAX_EXPONENT_RUN_LENGTH)
    return replace(
        max_mismatch,
        exponent=_compute_exponent_mismatch(network, data, loop.state, exponent_steps),
        forecast=compute_forecast_mismatch(network, data, valid_history),
    )
