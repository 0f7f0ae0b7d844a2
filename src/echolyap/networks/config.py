"""The tunable constants of network training and validation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingConfig:
    """Hyperparameters of the optimizer, the noise estimation and the closed-loop validation.

    Variances refer to standardized data. The defaults are those of `infer`, whose calibration
    holds for them alone. The training hyperparameters were hand-set on the calibration systems.
    """

    #: Peak learning rate, which decays linearly to zero. Hand-set.
    learning_rate: float = 0.01
    #: Batches over which the learning rate rises to its peak. Hand-set.
    warmup_batch_count: int = 30
    #: Batches between updates of SOAP's eigenbases: the preconditioning frequency of Vyas et al.
    #: (2024). Hand-set.
    preconditioner_interval: int = 100
    #: One batch in this many contributes to the gradient covariances and the disturbance moments,
    #: which are expensive. Hand-set.
    moment_interval: int = 4
    #: Bound on the gradient norm, relative to its running mean. Hand-set.
    gradient_clip_factor: float = 1.5
    #: Precision of the zero-mean Gaussian prior on each weight. Hand-set.
    weight_prior_precision: float = 3.0
    #: Time steps per SIMD lane in one batch, at which backpropagation is truncated. Hand-set.
    segment_length: int = 64

    #: Batches between updates of the noise covariances. Hand-set.
    noise_update_interval: int = 20
    #: Largest factor by which one update changes a noise variance. Hand-set.
    max_noise_update_factor: float = 2.0
    #: Factor on the expected process disturbances. Fast process noise mimics measurement noise, and
    #: a value above 1 favors the latter; 1 gives the maximum-likelihood estimate. Hand-set.
    process_noise_shrinkage: float = 1.2
    #: Lower bound on each measurement noise variance. Hand-set.
    min_measurement_variance: float = 1e-6
    #: Lower bound on the eigenvalues of the process noise covariance, relative to the smallest
    #: measurement noise variance. Hand-set.
    min_process_noise_ratio: float = 1e-3
    #: Noise updates in `estimate_noise_levels`. Hand-set.
    noise_refit_update_count: int = 8

    #: Samples from which the initial linear model is fitted. Hand-set.
    initialization_sample_count: int = 20_000
    #: Length of the delay embedding whose principal components are the initial state, in
    #: correlation times per state variable and channel. Hand-set.
    embedding_length_factor: float = 5.0
    #: The oldest sample of that embedding has the weight exp(-embedding_decay). Hand-set.
    embedding_decay: float = 2.0
    #: Measurement noise variance assumed at initialization. It is added to the residual variance
    #: and regularizes the whitening of the embedding. Hand-set.
    initial_measurement_variance: float = 0.01
    #: Process noise variance added to that of the initial linear model's residuals. Hand-set.
    initial_process_variance: float = 1e-3
    #: Lower limit of the uniformly distributed logarithm of a neuron's initial gain. Hand-set.
    min_initial_log_gain: float = -1.0
    #: Upper limit of the same. Hand-set.
    max_initial_log_gain: float = 0.5

    #: Largest Wasserstein distance between the marginal distributions of a closed-loop run and of
    #: the data, in standard deviations. Hand-set.
    max_distribution_distance: float = 0.15
    #: Largest mean absolute log ratio of their power spectra. Hand-set.
    max_spectrum_distance: float = 0.5


DEFAULT_TRAINING_CONFIG = TrainingConfig()
