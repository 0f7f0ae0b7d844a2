"""The tunable numbers of the inference for a high-dimensional state."""

from dataclasses import dataclass, field

from echolyap.networks.fields.config import FieldNetworkConfig


@dataclass(frozen=True)
class FieldConfig:
    """The schedule, the thresholds and the interval terms. All are hand-set on the tuning fields.

    *Work* counts multiplications. σ is the root mean square of the mode coefficients.
    """

    #: The networks and their training.
    network: FieldNetworkConfig = field(default_factory=FieldNetworkConfig)

    #: Snapshots are averaged in blocks over which the autocorrelation stays above this.
    min_step_autocorrelation: float = 0.985
    #: Blocks that must remain.
    min_step_count: int = 2000
    #: The discarded share of the variance may rise with the number of modes, through these points.
    truncation_mode_counts: tuple[int, ...] = (32, 64, 300, 600)
    #: See `truncation_mode_counts`.
    truncation_shares: tuple[float, ...] = (1e-7, 1e-5, 1e-5, 1e-3)
    #: Modes of the global form, at most.
    max_global_mode_count: int = 96
    #: Modes that hold this share of the variance are *energetic*.
    energetic_share: float = 0.99
    #: Fraction of the steps, at the end, on which no network trains.
    validation_fraction: float = 0.125

    #: Factor on the stencil's radius in the second local pilot on a line: a long step needs it.
    wide_stencil_factor: float = 1.6
    #: The same with more space axes, where that pilot also sees the field's potential.
    potential_stencil_factor: float = 0.7
    #: Batches of each pilot network, at most.
    pilot_batch_count: int = 600
    #: Work in their forward passes, at most.
    pilot_work: float = 3e9
    #: Input noise of the pilots, in σ.
    pilot_input_noise: float = 1e-3
    #: Input noise of the networks of one round, in σ, ascending.
    input_noises: tuple[float, ...] = (4e-4, 3e-3)
    #: Work of one step from which a network is *large*, and a second round worth avoiding.
    large_step_work: float = 2e6
    #: Lower bounds on the input noises of a large network, relative to its pilot's model error.
    pilot_error_factors: tuple[float, ...] = (0.125, 0.25)
    #: Input noises in the second round, if directions without data have disturbed the first.
    raised_input_noises: tuple[float, ...] = (3e-3, 1e-2)
    #: Lower bounds on those, relative to the first round's model error.
    raised_error_factors: tuple[float, ...] = (1.0, 2.0)
    #: Factor on the batches in the second round.
    second_round_factor: int = 2
    #: Work in the forward passes of one network's training, at most.
    max_training_work: float = 7e10
    #: Relative difference between the networks' dimensions that raises the input noise.
    max_dimension_scatter: float = 0.04
    #: Relative difference between their λ1 that starts a second round.
    max_lambda1_scatter: float = 0.12

    #: Exponents that are computed, at most.
    max_exponent_count: int = 256
    #: Relative standard error of λ1 at which a closed-loop run ends.
    closed_loop_tolerance: float = 0.025
    #: Work of one run with tangent vectors, at most.
    max_run_work: float = 3e10
    #: Bounds on its steps, which take precedence.
    run_length_range: tuple[int, int] = (2000, 150_000)
    #: Largest log ratio of the amplitudes, and of the increments, of a closed loop and the data.
    max_amplitude_mismatch: float = 0.15

    #: Lyapunov times that a chaotic record must span.
    min_lyapunov_times: float = 15.0
    #: Lyapunov times for which its forecasts must hold.
    min_horizon: float = 0.8
    #: Largest half-width of a listed exponent, relative to it or to λ1.
    max_relative_half_width: float = 0.35
    #: The same for λ1, if no closed loop confirms the model.
    max_open_loop_half_width: float = 0.06
    #: Largest model error, relative to the error of a linear model.
    max_model_error: float = 0.3
    #: Largest variance of a regular field's long-range forecast errors, over the innovations'.
    max_error_growth: float = 1.5
    #: Share of the variance that is added to the innovations' in that ratio.
    long_range_tolerance: float = 1e-3
    #: Share of the variance that those forecasts must explain.
    min_long_range_share: float = 0.5
    #: Largest autocorrelation of white innovations.
    max_innovation_autocorrelation: float = 0.1
    #: Share of the variance below which a noise-free run has decayed.
    max_decayed_variance: float = 0.05
    #: Share of the variance that one-step predictions explain in a well resolved field.
    min_resolved_share: float = 0.8
    #: Share of the variance that they explain in white noise, at most.
    max_white_share: float = 0.01
    #: Largest ratio of its modes' variances, net of sampling error.
    max_white_variance_spread: float = 1.3
    #: Least ratio of the network's errors to those of a linear model, for a linear field.
    min_linear_error_ratio: float = 0.98
    #: Largest absolute log ratio of the modes' multivariate kurtosis to a Gaussian's.
    max_kurtosis_mismatch: float = 0.15

    #: Bias of a closed loop's exponents relative to λ1, which weighs them against the open loop's.
    closed_loop_bias: float = 0.015
    #: Half-width per standard error.
    sampling_factor: float = 2.0
    #: Half-width per difference between the networks, and between open and closed loop.
    scatter_factor: float = 1.0
    #: Relative half-width that always remains.
    min_relative_half_width: float = 0.015
    #: Relative half-width per model error.
    model_error_factor: float = 0.9
    #: Relative half-width per measurement noise level.
    noise_factor: float = 0.5
    #: The same, in addition, for a direction that contracts by a factor e in one step.
    contraction_noise_factor: float = 2.5
    #: Its relative half-width if modes were discarded: the data hardly extend in such a direction.
    contraction_truncation_factor: float = 0.3
    #: Symmetries give several zero exponents, which model errors split. The intervals of this
    #: many exponents include zero, if they lie within `max_neutral_splitting` of it.
    max_neutral_count: int = 4
    #: See `max_neutral_count`. Relative to λ1.
    max_neutral_splitting: float = 0.45
