"""Every tunable number of `infer`, with its meaning and origin.

"Hand-set" marks a value that was chosen by trial, and is neither fitted nor derived. A step is
one step of the networks, which spans one or more samples. σ is a channel's standard deviation.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from typing import Any, Self

from echolyap.errors import InputError
from echolyap.inference.calibration import DEFAULT_CALIBRATION, Calibration
from echolyap.inference.fields.config import FieldConfig
from echolyap.networks.config import TrainingConfig
from echolyap.outputs.manifest import MAX_NETWORK_COUNT
from echolyap.signal.config import SignalConfig


@dataclass(frozen=True)
class TrainingBudget:
    """Size and training length of one network, before scaling to the series."""

    #: Number of hidden neurons.
    neuron_count: int
    #: Number of gradient steps.
    batch_count: int
    #: Standard deviation of the noise that is added to each batch as regularization, in σ.
    input_noise_std: float
    #: State variables beyond the pilot's. Their spurious exponents differ between networks.
    extra_state_count: int = 0


@dataclass(frozen=True)
class EnsembleConfig:
    """Selection of the state dimension, and the training schedule."""

    #: Candidate state dimensions, ascending. Hand-set.
    state_dimensions: tuple[int, ...] = (2, 3, 5, 8, 12, 16, 24, 32)
    #: Number of candidates that are trained at once, before any is compared. Hand-set.
    initial_pilot_count: int = 4
    #: Largest state dimension in excess of the channel count. Hand-set.
    max_excess_dimension: int = 12
    #: Steps of data required per state variable, beyond the two smallest candidates. Hand-set.
    steps_per_state_variable: int = 150
    #: Validation log-likelihood that a larger state must gain, in nats per step. Hand-set.
    min_likelihood_gain: float = 0.05
    #: Budget of the pilot networks, which select the state dimension. Hand-set.
    pilot_budget: TrainingBudget = TrainingBudget(24, 340, 0.02)
    #: State dimension at which a pilot gets its nominal batch count. Hand-set.
    pilot_reference_dimension: int = 8
    #: State dimensions between which a pilot's batch count falls as 1/√dimension. Hand-set.
    pilot_dimension_range: tuple[int, int] = (4, 12)
    #: Networks that are trained if the series is nonlinear or has inputs. Hand-set.
    first_round: tuple[TrainingBudget, ...] = (
        TrainingBudget(32, 1700, 0.008, 2),
        TrainingBudget(32, 1700, 0.016, 1),
        TrainingBudget(32, 1700, 0.03, 0),
    )
    #: Networks that are trained if the first round is inconclusive. Hand-set.
    second_round: tuple[TrainingBudget, ...] = (
        TrainingBudget(48, 2400, 0.025, 3),
        TrainingBudget(48, 2400, 0.045, 2),
        TrainingBudget(48, 2400, 0.08, 1),
    )
    #: Series lengths in steps, between which `budget_factors` is interpolated. Hand-set.
    budget_step_counts: tuple[int, ...] = (1000, 3000, 10_000, 25_000)
    #: Factor on the batch count at each of `budget_step_counts`. Hand-set.
    budget_factors: tuple[float, ...] = (0.35, 1, 1, 1.5)
    #: Smallest factor on the neuron count, for a short series. Hand-set.
    min_neuron_factor: float = 0.5
    #: Largest factor on the neuron count, for a large state. Hand-set.
    max_neuron_factor: float = 3.0
    #: State dimension above which the neuron count grows in proportion. Hand-set.
    reference_dimension: int = 7
    #: State dimension above which batches are costly: fewer, and one round only. Hand-set.
    large_state_dimension: int = 18
    #: Channel count above which the batch count falls in inverse proportion. Hand-set.
    large_channel_count: int = 12
    #: Batches that the noise covariances need in order to converge. Hand-set.
    min_batch_count: int = 260
    #: Scatter of λ1 between networks, divided by λ1, that triggers the second round. Hand-set.
    max_relative_scatter: float = 0.08
    #: Series length in Lyapunov times below which that scatter is ignored. Hand-set.
    min_lyapunov_times: float = 10.0
    #: Factor on the step when the networks miss a slow variable. Hand-set.
    coarsening_factor: int = 3
    #: Deterministic variance ratio above which the coarser step may be tried. Hand-set.
    min_oscillation_variance: float = 0.5
    #: Smallest state dimension at the coarser step. Hand-set.
    min_coarse_dimension: int = 5
    #: Factor on the prediction horizon that the coarser step must gain to be used. Hand-set.
    min_horizon_gain: float = 2.0

    def __post_init__(self) -> None:
        first_count, second_count = len(self.first_round), len(self.second_round)
        if not (first_count and second_count and first_count + second_count <= MAX_NETWORK_COUNT):
            raise InputError(
                f"`first_round` has {first_count} networks and `second_round` has {second_count}; "
                f"each requires at least 1, and a report holds at most {MAX_NETWORK_COUNT}."
            )


@dataclass(frozen=True)
class MeasurementConfig:
    """What is computed on each trained network."""

    #: Largest number of exponents. Hand-set.
    max_exponent_count: int = 16
    #: Steps in which the tangent vectors align, along the smoothed states. Hand-set.
    alignment_steps: int = 50
    #: Largest number of windows for the finite-time exponents. Hand-set.
    window_count: int = 500
    #: Closed-loop runs per network. Hand-set.
    closed_loop_count: int = 2
    #: Length of a closed-loop run, in steps. Hand-set.
    closed_loop_steps: int = 20_000
    #: Steps per QR window of a closed-loop run. Hand-set.
    closed_loop_window_steps: int = 200
    #: Steps discarded before a closed-loop run. Hand-set.
    closed_loop_transient_steps: int = 400
    #: Approximate number of forecasts that measure the prediction horizon. Hand-set.
    forecast_count: int = 100
    #: Longest prediction horizon, in steps. Hand-set.
    max_horizon_steps: int = 1000
    #: Error at which a forecast fails, relative to the best constant prediction. Hand-set.
    forecast_tolerance: float = 0.75
    #: Segments over which the error of the input-driven run takes its median. Hand-set.
    input_segment_count: int = 20


@dataclass(frozen=True)
class DiscontinuityConfig:
    """Detection of jumps of the state from the innovations of the pilot network."""

    #: Quantile of the innovations that represents an ordinary one. Hand-set.
    innovation_quantile: float = 0.98
    #: Detection threshold, as a multiple of that quantile. Hand-set.
    threshold_factor: float = 6.0
    #: Smallest detection threshold, in σ. Hand-set.
    min_threshold: float = 0.15
    #: Multiple of the threshold above which a jump need not be isolated. Hand-set.
    certain_factor: float = 3.0
    #: Steps after a jump or a gap in which the filter may still diverge. Hand-set.
    recovery_steps: int = 20
    #: Steps before an isolated jump whose innovations must be ordinary. Hand-set.
    lookback_steps: int = 3
    #: Steps in which a jump must persist when its first sample is masked. Hand-set.
    lookahead_steps: int = 4
    #: Quantiles of the signal outside which a sample is an extreme event. Hand-set.
    extreme_quantiles: tuple[float, float] = (0.005, 0.995)
    #: Quantile of the second difference that an isolated jump must exceed. Hand-set.
    curvature_quantile: float = 0.9


@dataclass(frozen=True)
class OscillatorConfig:
    """Harmonic-balance fit of a second-order oscillator to a periodic response."""

    #: Numbers of damping and stiffness coefficients of each model, in order of trial. Hand-set.
    model_orders: tuple[tuple[int, int], ...] = ((1, 4), (3, 4), (1, 6), (3, 6))
    #: Largest number of harmonics. Hand-set.
    max_harmonic_count: int = 16
    #: Longest period of the response, in periods of the forcing. Hand-set.
    max_period_multiple: int = 8
    #: Residual variance, relative to the smallest, that a shorter period may have. Hand-set.
    period_tolerance: float = 1.1
    #: Smallest number of forcing periods in the series. Hand-set.
    min_period_count: int = 10
    #: Highest forcing frequency, in cycles per sample. Hand-set.
    max_forcing_frequency: float = 0.15
    #: Largest fraction of a channel's variance that is not periodic. Hand-set.
    max_residual_variance: float = 0.1
    #: Amplitude, in standard errors, above which a harmonic is significant. Hand-set.
    min_harmonic_snr: float = 5.0
    #: Significant Fourier coefficients required in excess of the model's. Hand-set.
    min_degrees_of_freedom: int = 3
    #: Divisor of the χ² statistic of the goodness-of-fit test. Hand-set.
    overdispersion: float = 1.5
    #: Significance level of the goodness-of-fit test. Conventional.
    significance_level: float = 0.01
    #: Half-width of an exponent's interval, in bootstrap standard deviations. Hand-set.
    coverage_factor: float = 3.0
    #: Relative error of a model that fits but is not the true one. From simulated oscillators.
    model_error: float = 0.15


@dataclass(frozen=True)
class ClassifierConfig:
    """The test thresholds that are not calibrated. See `Calibration` for the others."""

    #: `divergence`: series length in Lyapunov times. Hand-set.
    min_lyapunov_times: float = 15.0
    #: `recurrence`: divisor of an excess entropy, which noise and short series cause. Hand-set.
    entropy_excess_tolerance: float = 2.0
    #: `agreement`: interval half-width divided by λ1. Hand-set.
    max_relative_half_width: float = 0.25
    #: `bands`: prediction horizon in Lyapunov times, which narrow-band chaos exceeds. Hand-set.
    min_narrow_band_horizon: float = 5.0
    #: `noise`: prediction error ratio, relative to the surrogates' mean, above which a series
    #: counts as linear. Hand-set, with recordings of a Rijke tube in view.
    min_linear_error_ratio: float = 0.96
    #: `noise`: fraction of the power in linear broadband noise. It also gates the first round.
    #: Hand-set, with recordings of a Rijke tube in view.
    max_noise_fraction: float = 0.25
    #: `growth`: factor by which the amplitude has grown. Hand-set.
    max_amplitude_growth: float = 1.25


@dataclass(frozen=True)
class EstimatorConfig:
    """Pooling of the networks' exponents, and selection of those to report."""

    #: Quantile of the closed-loop values of λ1. It lies above the median because a small model
    #: error can move a run into a periodic window, which only lowers λ1. Hand-set.
    closed_loop_quantile: float = 0.75
    #: Largest correction of λ1 by the error of a flow's zero exponent, relative to λ1. Hand-set.
    max_neutral_correction: float = 0.1
    #: Largest scatter between networks of a reported exponent, relative to its size. Hand-set.
    max_relative_scatter: float = 0.1
    #: The same for a response that is locked to its inputs. Hand-set.
    max_locked_scatter: float = 0.05


@dataclass(frozen=True)
class InferenceConfig:
    """The tunable parameters of `echolyap.infer` and `echolyap.scan`, one section per stage.

    The published scores and the calibration of the intervals hold for the defaults only.
    Every result records its configuration in ``settings["config"]``.

    Examples
    --------
    >>> config = InferenceConfig(classifier=ClassifierConfig(min_lyapunov_times=30))
    >>> InferenceConfig.from_dict(config.to_dict()) == config
    True
    """

    #: Preprocessing, downsampling and the model-free statistics.
    signal: SignalConfig = field(default_factory=SignalConfig)
    #: Training of one network, and acceptance of its closed-loop runs.
    training: TrainingConfig = field(default_factory=TrainingConfig)
    #: Selection of the state dimension, and the training schedule.
    ensemble: EnsembleConfig = EnsembleConfig()
    #: What is computed on each trained network.
    measurement: MeasurementConfig = MeasurementConfig()
    #: Detection of jumps of the state.
    discontinuity: DiscontinuityConfig = DiscontinuityConfig()
    #: Oscillator fit to a periodic response.
    oscillator: OscillatorConfig = OscillatorConfig()
    #: Test thresholds that are not calibrated.
    classifier: ClassifierConfig = ClassifierConfig()
    #: Pooling and selection of the exponents.
    estimator: EstimatorConfig = EstimatorConfig()
    #: The model of a high-dimensional state, its verdict and its intervals.
    fields: FieldConfig = field(default_factory=FieldConfig)
    #: Interval coefficients and test thresholds. Fitted by `make calibration`.
    calibration: Calibration = DEFAULT_CALIBRATION

    def to_dict(self) -> dict[str, Any]:
        """Return the configuration as nested dictionaries and lists, as JSON stores it."""
        return json.loads(json.dumps(asdict(self), default=lambda scalar: scalar.item()))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Build a configuration from the output of `to_dict`, or from any part of it.

        Parameters
        ----------
        values : mapping
            Field values by section. An omitted field keeps its default.

        Returns
        -------
        InferenceConfig

        Raises
        ------
        InputError
            If a section or a field is unknown, or a value has the wrong type.
        """
        return _override_default(cls(), values, "config")


def _override_default(default: Any, value: Any, path: str) -> Any:
    """Convert the JSON `value` to the type of `default`. `path` names it in error messages."""
    if is_dataclass(default) and not isinstance(default, type) and isinstance(value, Mapping):
        defaults = vars(default)
        if unknown := [name for name in value if name not in defaults]:
            raise InputError(f"`{path}` has no field {unknown[0]!r}; it has {', '.join(defaults)}.")
        changes = {
            name: _override_default(defaults[name], item, f"{path}.{name}")
            for name, item in value.items()
        }
        return replace(default, **changes)
    if isinstance(default, tuple) and isinstance(value, list | tuple):
        return tuple(_override_default(default[0], item, path) for item in value)
    if isinstance(default, int | float) and isinstance(value, int | type(default)):
        return value
    raise InputError(f"`{path}={value!r}` must have the type {type(default).__name__}.")


DEFAULT_CONFIG = InferenceConfig()
