"""The tunable parameters of preprocessing and of the model-free statistics.

A *step* is one sample after downsampling, and σ is a channel's standard deviation.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ChannelConfig:
    """Thresholds that identify angles, triggers, drives and uninformative channels."""

    #: Fraction of the most complete channel's sample count that a channel must exceed. Hand-set.
    min_valid_fraction: float = 0.6
    #: Largest distance, in turns, of an angle's extremes from the ends of one turn. Hand-set.
    angle_range_tolerance: float = 0.06
    #: Factor by which unwrapping must reduce an angle's second differences. Hand-set.
    angle_roughness_ratio: float = 0.7
    #: `angle_range_tolerance` for the angle of a map, which unwrapping does not smooth. Hand-set.
    map_angle_range_tolerance: float = 0.004
    #: Density at both ends of a map angle's range, over a uniform density. Hand-set.
    map_angle_min_edge_density: float = 0.3
    #: Distance from a trigger's level, over its step height, that counts as on it. Hand-set.
    trigger_level_tolerance: float = 0.1
    #: Fraction of a trigger's samples that must lie on one of its two levels. Hand-set.
    trigger_min_level_fraction: float = 0.97
    #: Largest RMS deviation of a trigger from its levels, in σ. Hand-set.
    trigger_max_residual: float = 0.4
    #: Fraction of a channel's variance that the other channels, or steady tones, must explain
    #: for it to be kept without a surrogate test. Hand-set.
    min_explained_variance: float = 0.1
    #: Significance level at which the surrogate test keeps an unrelated channel. Hand-set.
    significance_level: float = 0.001
    #: Random tanh features in the regression of a channel on the others. Hand-set.
    regression_feature_count: int = 60
    #: Fraction of the power in one tone above which a channel may be a drive. Hand-set.
    drive_min_power_fraction: float = 0.995


@dataclass(frozen=True)
class ArtifactConfig:
    """Thresholds that identify outliers, transients, drift and clipping."""

    #: Distance of an outlier from the 1% to 99% quantile range, in widths of it. Hand-set.
    outlier_distance: float = 30.0
    #: Shortest run that is searched for drift and transients. In fewer samples, sampling
    #: fluctuations would resemble either. Hand-set.
    min_sample_count: int = 500
    #: Size, in σ, below which a trend or a transient is ignored. A noise-free periodic signal has
    #: no sampling fluctuations to compare them with. Hand-set.
    negligible_change: float = 0.01
    #: Start and end, as fractions of a run, of the part that is taken as settled. Hand-set.
    reference_interval: tuple[float, float] = (0.35, 0.85)
    #: Largest number of segments in the search for transients. Hand-set.
    transient_segment_count: int = 100
    #: Smallest number of samples in such a segment. Hand-set.
    transient_min_segment_length: int = 25
    #: Distance of a transient segment's mean or standard deviation from the range that the
    #: reference interval shows, in widths of that range. Hand-set.
    transient_margin: float = 0.5
    #: Number of segment means to which a cubic trend is fitted. Hand-set.
    drift_segment_count: int = 40
    #: RMS of the trend over that of its residuals, above which it is subtracted. Hand-set.
    drift_min_snr: float = 1.5
    #: Number of distinct values up to which a channel is discrete, not clipped. Hand-set.
    max_discrete_level_count: int = 16
    #: Fraction of the samples at one extreme above which a channel may be clipped. Hand-set.
    clipping_min_fraction: float = 0.01
    #: Sample count at that extreme over the counts at the adjacent values. Hand-set.
    clipping_count_ratio: float = 5.0
    #: Number of channels with such an extreme above which it is a field's rest level. Hand-set.
    max_clipped_channel_count: int = 16


@dataclass(frozen=True)
class StationarityConfig:
    """Thresholds that identify a change of regime, or a decay to rest."""

    #: Largest number of segments whose features are compared. Hand-set.
    segment_count: int = 24
    #: Smallest number of samples in a segment. Hand-set.
    min_segment_length: int = 50
    #: Smallest number of segments on either side of a change point. Hand-set.
    min_side_segment_count: int = 4
    #: Factor by which a feature must change, if gradually. Also the largest ratio of amplitudes
    #: between pooled runs. Hand-set.
    gradual_change_ratio: float = 2.2
    #: Factor by which a feature must change, if abruptly. Hand-set.
    abrupt_change_ratio: float = 1.2
    #: Gap between the two sides, in their standard deviations, of an abrupt change. Hand-set.
    abrupt_change_gap: float = 2.0
    #: Shortest run, in samples, whose amplitude is compared with those of other runs. Hand-set.
    min_run_length: int = 2000
    #: Amplitude after a transient over that of the whole recording, below which the signal may
    #: have decayed to rest. Hand-set.
    decay_amplitude_ratio: float = 0.5
    #: Interpolation error, in σ, from which the remainder is measurement noise. White noise has 1.
    #: Hand-set.
    decay_min_interpolation_error: float = 0.7


@dataclass(frozen=True)
class DownsamplingConfig:
    """The choice of the step, and the length of the series that is analyzed."""

    #: Autocorrelation, over its value at lag 1, that defines the correlation time. Hand-set: a
    #: sinusoid reaches it after a tenth of its period, which gives twenty steps per period.
    autocorrelation_threshold: float = 0.8
    #: Autocorrelation at lag 1 up to which the correlation time is one sample. Hand-set.
    min_autocorrelation: float = 0.2
    #: Interpolation error, in σ, below which a series is taken to come from a flow. Hand-set.
    flow_max_interpolation_error: float = 0.55
    #: Number of steps that block averaging must leave. Hand-set.
    min_step_count: int = 1000
    #: Largest number of steps. More would add run time and no accuracy. Hand-set.
    max_step_count: int = 100_000
    #: Largest product of the step count and the channel count. Hand-set.
    max_value_count: int = 1_000_000
    #: Number of steps below which `max_value_count` does not shorten a series. Hand-set.
    min_truncated_step_count: int = 20_000
    #: Longest gap, in steps, that the Kalman filter bridges. It restarts after more. Hand-set.
    max_gap_length: int = 20


@dataclass(frozen=True)
class ToneConfig:
    """Thresholds that separate spectral lines from the noise floor."""

    #: Half-width, in bins, of the running median that estimates the noise floor. Hand-set.
    floor_half_width: int = 40
    #: Power over the noise floor above which a bin belongs to a peak. Hand-set.
    peak_threshold: float = 3.0
    #: Power over the noise floor above which a peak is a tone. Hand-set.
    min_prominence: float = 10.0
    #: Largest full width at half maximum of a resolved tone, over its frequency. Hand-set.
    max_relative_width: float = 0.02
    #: Fraction of the power below which a tone is ignored. Hand-set.
    min_power_fraction: float = 1e-4
    #: Largest coefficient of variation of a steady tone's power between segments. Gaussian noise
    #: has 1, since its periodogram is exponentially distributed. Hand-set.
    max_power_variation: float = 0.62
    #: Standard errors by which that coefficient must lie below 1. Hand-set.
    power_variation_z_score: float = 3.0
    #: Coefficient of variation below which a tone is steady, whatever its standard error.
    #: Hand-set.
    steady_power_variation: float = 0.3
    #: Largest number of harmonics that a notch subtracts, with the fundamental. Hand-set.
    notch_harmonic_count: int = 20


@dataclass(frozen=True)
class SurrogateConfig:
    """The surrogate data test for nonlinearity."""

    #: The p-value below which a series is nonlinear. Hand-set.
    significance_level: float = 0.01
    #: Number of surrogates. Hand-set.
    surrogate_count: int = 19
    #: Number of delays from which both predictors forecast. Hand-set.
    delay_count: int = 8
    #: Prediction horizons, in correlation times. Hand-set.
    horizons: tuple[int, ...] = (1, 2, 4)
    #: Largest number of random tanh features of the nonlinear predictor. Hand-set.
    feature_count: int = 48
    #: Norm of a feature's input weights, in root mean square. Hand-set.
    input_scaling: float = 1.5
    #: Ridge regularization of both predictors. Hand-set.
    regularization: float = 1e-4
    #: Number of steps, from the end of the series, that are tested. Hand-set.
    max_step_count: int = 8000


@dataclass(frozen=True)
class RecurrenceConfig:
    """The entropy estimate from recurrences.

    Distances are mean squares, and 2 for independent segments of the series.
    """

    #: Number of steps, from the end of the series, that are searched. Hand-set.
    max_step_count: int = 10_000
    #: Number of reference times at which matches are ranked. Hand-set.
    reference_count: int = 500
    #: Number of longest matches that are ranked at each reference time. Hand-set.
    match_count: int = 4
    #: Candidate lengths, in steps, of the moving average of the distance, longest first. Hand-set.
    window_lengths: tuple[int, ...] = (18, 6, 2)
    #: Fraction of the pairs of times that count as near. Hand-set.
    near_pair_fraction: float = 0.01
    #: Threshold of a match over the distance within which the near pairs lie. Hand-set.
    threshold_factor: float = 3.0
    #: Largest threshold without measurement noise. Hand-set.
    max_threshold: float = 0.45
    #: Increase of `max_threshold` per unit of noise variance. Hand-set.
    noise_allowance: float = 5.0


@dataclass(frozen=True)
class PodConfig:
    """The reduction of many channels to POD modes."""

    #: Fraction of the largest sample count that a point, or a snapshot, must exceed. Hand-set.
    min_valid_fraction: float = 0.6
    #: Median correlation of adjacent columns above which a matrix samples a field. Hand-set.
    min_neighbor_correlation: float = 0.5
    #: Largest ratio of σ between most adjacent columns of a field. Hand-set.
    max_neighbor_ratio: float = 1.5
    #: Ratio of σ between adjacent columns above which they have different units. Hand-set.
    unit_jump_ratio: float = 10.0
    #: Largest number of modes. Hand-set.
    max_mode_count: int = 1024
    #: Fraction of the total variance below which a mode is dropped. Hand-set.
    min_variance_share: float = 1e-7
    #: Factor on the Marchenko-Pastur edge, which covers its sampling fluctuations. Hand-set.
    noise_edge_margin: float = 1.02
    #: Smallest fraction of the eigenvalues in a noise floor. Hand-set.
    min_bulk_fraction: float = 0.25
    #: Largest fraction of the variance that is noise, unless the next two conditions hold.
    #: Hand-set.
    max_noise_share: float = 0.15
    #: `min_bulk_fraction` for stronger noise. Hand-set.
    min_major_bulk_fraction: float = 0.75
    #: Largest eigenvalue over the edge of the floor, for stronger noise. Hand-set.
    min_noise_separation: float = 10.0
    #: Largest autocorrelation of a noise floor at a lag of one sample. Hand-set.
    max_noise_autocorrelation: float = 0.2
    #: Variance of a temporally white mode over that of the first, below which it is noise.
    #: Hand-set.
    max_white_mode_ratio: float = 0.02
    #: Share of the signal's variance that a latent state-space model of up to 8 modes may omit.
    #: Above it, the full state is modeled. Hand-set.
    max_tail_share: float = 1e-4
    #: `max_tail_share` after a full-state model has failed. Hand-set.
    max_fallback_tail_share: float = 0.005
    #: Number of sensors up to which a latent state-space model observes them, and not their
    #: modes. It then fits each sensor's noise, at little cost. Hand-set.
    max_direct_sensor_count: int = 16


@dataclass(frozen=True)
class SignalConfig:
    """All tunable parameters of preprocessing and of the model-free statistics."""

    #: Angles, triggers, drives and uninformative channels.
    channels: ChannelConfig = ChannelConfig()
    #: Outliers, transients, drift and clipping.
    artifacts: ArtifactConfig = ArtifactConfig()
    #: Changes of regime.
    stationarity: StationarityConfig = StationarityConfig()
    #: Reduction of many channels to modes.
    pod: PodConfig = PodConfig()
    #: Block averaging.
    downsampling: DownsamplingConfig = DownsamplingConfig()
    #: Spectral lines and the notch.
    tones: ToneConfig = ToneConfig()
    #: The surrogate data test.
    surrogates: SurrogateConfig = SurrogateConfig()
    #: The entropy estimate from recurrences.
    recurrence: RecurrenceConfig = RecurrenceConfig()


DEFAULT_SIGNAL_CONFIG = SignalConfig()
