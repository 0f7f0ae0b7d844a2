"""The record of how an echo state network was tuned and validated."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_bullets


@dataclass(frozen=True, repr=False)
class TrainingReport:
    """The tuning and validation of a result of `train_esn`. It is saved with the network.

    Attributes
    ----------
    hyperparameters : dict of str to float
        ``input_scaling``, ``spectral_radius``, ``leak_rate``, ``input_noise``,
        ``input_connectivity`` and ``tikhonov``: keyword arguments of `train_esn`.
    validation_error : float
        The geometric mean, over the folds of recycle validation, of the mean squared error of a
        closed-loop prediction. Each channel is divided by its range.
    history : list of dict
        The trials of the search: the hyperparameters, ``score`` (log10 of the validation error),
        and ``bayesian``, which is false on the grid. It is empty if nothing was tuned.
    washout, horizon : int
        The open-loop and closed-loop lengths of a validation fold, in steps of the network.
    failures : list of str
        Why the closed loop does not resemble the data. It is empty for an accepted network.
    matches_statistics : bool
        Whether the closed loop has the distribution and the power spectrum of the data.
    seed_count, rejected_count : int
        The numbers of reservoirs that were trained with these hyperparameters, and rejected.
    replicate_exponents : list of list of float
        Lyapunov exponents with which `spectrum` compares its own: this network's with λ1 along the
        data, extrapolated to zero one-step error, then those of the other accepted reservoirs, and
        of networks with less memory or more input noise.
    channel_names : list of str
        The channels that the network predicts.
    notes : list of str
        One sentence for each change to the data.
    """

    hyperparameters: dict[str, float]
    validation_error: float
    history: list[dict[str, float]]
    washout: int
    horizon: int
    failures: list[str]
    matches_statistics: bool
    seed_count: int
    rejected_count: int
    replicate_exponents: list[list[float]]
    channel_names: list[str]
    notes: list[str]

    @property
    def accepted(self) -> bool:
        """Whether the closed loop passed every check against the data, as did most reservoirs."""
        return not self.failures

    @property
    def summary(self) -> str:
        """One sentence on the outcome of the closed-loop validation."""
        if self.accepted:
            return "The closed loop resembles the data."
        return (
            f"The closed loop does not resemble the data: {'; '.join(self.failures)}. Its "
            "exponents are not those of the system."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes and `accepted` as JSON-compatible values."""
        return {"accepted": self.accepted} | asdict(self)

    def to_array(self) -> Array:
        """Encode the attributes as the bytes of a JSON object, which an .npz file can hold."""
        return np.frombuffer(json.dumps(asdict(self)).encode(), np.uint8)

    @classmethod
    def from_array(cls, array: Array) -> TrainingReport:
        """Decode a result of `to_array`."""
        return cls(**json.loads(array.tobytes()))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.3g}" for name, value in self.hyperparameters.items())
        sentences = [
            self.summary,
            f"Hyperparameters, after {len(self.history)} trials: {values}.",
            f"Validation error: {self.validation_error:.3g} over {self.horizon} steps. "
            f"{self.rejected_count} of {self.seed_count} reservoirs were rejected.",
        ]
        return "\n".join(format_bullets([*sentences, *self.notes]))
