"""What every kind of trained network offers: a closed loop, forecasts, and a file."""

from abc import ABC, abstractmethod
from dataclasses import replace
from math import prod
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from echolyap._runtime.arrays import Array
from echolyap._runtime.files import PathLike, save_bytes
from echolyap.errors import InputError
from echolyap.lyapunov.qr import TangentMap, compute_trajectory
from echolyap.networks import storage
from echolyap.signal.pod import PodBasis

MAX_HISTORY_LENGTH = 4096  # earlier samples do not affect a filter's state
MAX_FORECAST_VALUE_COUNT = 200_000_000
PERTURBATION_STD = 1e-4  # of an initial state, in standardized units


class ClosedLoopModel(ABC):
    """The base class of trained networks, which `spectrum` and `covariant_vectors` take.

    A subclass is a dataclass with the fields `dt`, `state` and `basis`.
    """

    dt: float
    state: Array
    basis: PodBasis | None

    @property
    @abstractmethod
    def channels(self) -> int:
        """The number of channels of a sample, which are modes if there is a `basis`."""

    @property
    @abstractmethod
    def max_exponent_count(self) -> int:
        """The number of finite Lyapunov exponents, at most."""

    @property
    @abstractmethod
    def weight_count(self) -> int:
        """The multiplications in one step of the state, from which the work is counted."""

    @property
    def delay_count(self) -> int:
        """The number of past outputs in the state."""
        return 1

    @abstractmethod
    def make_closed_loop(
        self, tangent_count: int = 0, rng: np.random.Generator | None = None
    ) -> TangentMap:
        """Start a closed loop at `state`, slightly perturbed if `rng` is given."""

    @abstractmethod
    def estimate_state(self, history: ArrayLike) -> Array:
        """Return the state from which the network continues `history`, as in `forecast`."""

    @abstractmethod
    def to_bytes(self) -> bytes:
        """Return the content of the .npz file that `save` writes."""

    def convert_samples(self, values: ArrayLike, name: str = "history") -> Array:
        """Validate the argument `name`, and return it with shape (T, channels)."""
        try:
            samples = np.asarray(values).astype(float, casting="same_kind")
        except (TypeError, ValueError) as error:
            raise InputError(f"`{name}` must be an array of real numbers: {error}") from error
        samples = samples[:, None] if samples.ndim == 1 else samples
        shape = self.basis.space_shape if self.basis else (self.channels,)
        if samples.shape[1:] not in (shape, (prod(shape),)) or len(samples) < self.delay_count:
            raise InputError(
                f"`{name}` has shape {samples.shape}; at least {self.delay_count} rows of "
                f"{prod(shape)} channels are required."
            )
        samples = self.basis.project(samples) if self.basis else samples
        if not np.isfinite(samples).all():
            raise InputError(f"`{name}` contains NaN or infinite values.")
        return samples

    def forecast(self, steps: int, history: ArrayLike | None = None) -> Array:
        """Predict in closed loop.

        Parameters
        ----------
        steps : int
            The number of samples to predict.
        history : array_like, shape (T, channels) or (T,), optional
            The samples to continue, `dt` apart and in the data's units. By default the forecast
            continues the training data.

        Returns
        -------
        ndarray, shape (steps, channels)
            Samples `dt` apart, in the data's units. With a `basis`, these and `history` are
            snapshots of the field.
        """
        max_steps = MAX_FORECAST_VALUE_COUNT // (
            len(self.basis.mean) if self.basis else self.channels
        )
        if not isinstance(steps, int | np.integer) or not 0 <= steps <= max_steps:
            raise InputError(f"`steps={steps!r}` must be an integer from 0 to {max_steps:,}.")
        state = self.state if history is None else self.estimate_state(history)
        samples = compute_trajectory(
            replace(cast(Any, self), state=state).make_closed_loop(), steps
        )
        if self.basis:
            return self.basis.reconstruct(samples).reshape(steps, *self.basis.space_shape)
        return samples

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the network to an .npz file.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        overwrite : bool
            Replace any existing file. By default only an unedited saved network is replaced.
        """
        storage.check_writable(path, overwrite)
        save_bytes(path, self.to_bytes())
