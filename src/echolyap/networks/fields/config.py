"""The tunable constants of a field network and its training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FormConfig:
    """The size and the training budget of one form of field network."""

    #: Gated neurons in each of the two layers: per input of a site, or per energetic mode.
    neurons_per_input: float
    #: Lower and upper bound on that number.
    neuron_count_range: tuple[int, int]
    #: Sites times snapshots in a batch.
    batch_size: int
    #: Number of gradient steps.
    batch_count: int
    #: Peak learning rate.
    learning_rate: float


@dataclass(frozen=True)
class FieldNetworkConfig:
    """Hyperparameters of a field network. All are hand-set on the tuning fields.

    σ is the root-mean-square deviation of the field from its time average.
    """

    #: The form whose weights are shared over space.
    local_form: FormConfig = FormConfig(0.6, (24, 48), 512, 4000, 0.01)
    #: The form that maps all modes at once.
    global_form: FormConfig = FormConfig(2.5, (32, 112), 256, 6000, 0.03)
    #: Standard deviation of a neuron's initial preactivation.
    initial_gain: float = 0.5
    #: Grid sites per half wavelength of the finest mode, with one space axis. With more, the
    #: corners of the wavenumber cube are spare, and the factor applies to the total.
    oversampling: float = 1.5
    #: Radius of the stencil, over the inverse of the field's root-mean-square wavenumber.
    stencil_radius: float = 4.5
    #: Lower bound on that radius, in sites, for one, two and three space axes.
    min_stencil_radii: tuple[float, ...] = (4.0, 2.3, 1.5)
    #: Upper bound on the same.
    max_stencil_radii: tuple[float, ...] = (24.0, 4.5, 3.2)
    #: Principal components of the stencil that a site receives, at most.
    max_local_input_count: int = 48
    #: Learned inputs that differ between the sites.
    embedding_size: int = 4
    #: Knots of the link that undoes a nonlinear sensor.
    knot_count: int = 13
    #: Input directions of less variance than this, in σ², are not amplified.
    input_variance_floor: float = 0.1
    #: Added to the eigenvalues of the errors' covariance in the loss, relative to their mean.
    loss_variance_floor: float = 0.1
    #: Batches between two runs of the filter, which supply their states.
    filter_interval: int = 50
    #: Mean number of batches in which a filtered state is used.
    reuse_count: int = 2
    #: Weight of the earlier runs in the filter's moments.
    moment_decay: float = 0.8
    #: Lower bound on the eigenvalues of the filter's gain.
    min_filter_gain: float = 0.02

    def get_form(self, is_local: bool) -> FormConfig:
        """Return `local_form` or `global_form`."""
        return self.local_form if is_local else self.global_form
