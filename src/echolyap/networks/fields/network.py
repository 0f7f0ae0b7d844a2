"""A trained field network, in the units of its data, and its saved format."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from echolyap._runtime.arrays import Array
from echolyap.networks import storage
from echolyap.networks.base import MAX_HISTORY_LENGTH, PERTURBATION_STD, ClosedLoopModel
from echolyap.networks.fields.kernels import Layout, Weights
from echolyap.networks.fields.layout import convert_layout
from echolyap.networks.fields.model import FieldLoop, FieldModel
from echolyap.signal.pod import PodBasis

FILTER_KEYS = "gain", "noise_variance", "process_variance"
FIELD_KEYS = *Layout._fields, *Weights._fields, *FILTER_KEYS, "dt", "state"
MIN_KNOT_COUNT = 2


def _check_arrays(arrays: Mapping[str, Any]) -> None:
    """The dimensions are named as in `kernels`."""
    storage.check_values(arrays)
    (site_count, w), (c, knot_count) = arrays["stencil"].shape, arrays["knots"].shape
    r, d, n = len(arrays["state"]), len(arrays["first"]), arrays["first"].shape[-1] // 2
    if min(site_count, w, c, r, d, n) == 0 or knot_count < MIN_KNOT_COUNT:
        raise ValueError(f"no array may be empty, and `knots` needs {MIN_KNOT_COUNT} columns")
    expected_shapes = {
        "encoder": (r, site_count * c),
        "grid_mean": (site_count * c,),
        "input_whitening": (w, d),
        "site_inputs": (site_count, d),
        "output_coloring": (c, c),
        "decoder": (site_count * c, r),
        "output": (d + 2 * n, c),
        "second": (d + n, 2 * n),
        "first": (d, 2 * n),
        "log_slopes": (1, c * knot_count),
        "embeddings": (site_count, min(d, arrays["embeddings"].shape[-1])),
        "gain": (r, r),
        "noise_variance": (),
        "process_variance": (),
        "dt": (),
        "state": (r,),
    }
    storage.check_shapes(arrays, expected_shapes)
    storage.check_indices("stencil", arrays["stencil"], (site_count + 1) * c + 1)
    if np.any(np.diff(arrays["knots"]) < 0):
        raise ValueError("`knots` must not decrease")


@dataclass(frozen=True, repr=False, eq=False)
class FieldNetwork(ClosedLoopModel):
    """A network that advances the mode coefficients of a field by one step.

    `infer` trains it, and `Network.load` reads it.

    Attributes
    ----------
    model : FieldModel
        The one-step map of the coefficients, and the filter that estimates them from samples.
    basis : PodBasis
        The modes.
    dt : float
        The time step, in the data's unit of time.
    state : ndarray, shape (channels,)
        The coefficients from which a forecast starts by default.
    """

    model: FieldModel
    basis: PodBasis
    dt: float
    state: Array

    def __repr__(self) -> str:
        sizes = f"modes={self.channels}, sites={self.model.site_count}"
        return f"FieldNetwork({sizes}, space_shape={self.basis.space_shape}, dt={self.dt:g})"

    @property
    def channels(self) -> int:
        """The number of modes."""
        return len(self.state)

    @property
    def max_exponent_count(self) -> int:
        """The number of Lyapunov exponents: one for each mode."""
        return len(self.state)

    @property
    def weight_count(self) -> int:
        """The multiplications in one step."""
        return self.model.weight_count

    def make_closed_loop(
        self, tangent_count: int = 0, rng: np.random.Generator | None = None
    ) -> FieldLoop:
        """Start a closed loop at `state`, slightly perturbed if `rng` is given."""
        offset = rng.normal(0, PERTURBATION_STD, len(self.state)) if rng else 0
        return FieldLoop(self.model, self.state + offset, tangent_count, dt=self.dt)

    def estimate_state(self, history: ArrayLike) -> Array:
        """Filter the snapshots `history`, and return the last coefficients."""
        samples = self.convert_samples(history)[-MAX_HISTORY_LENGTH:].astype(np.float32)
        return self.model.filter_series(samples, np.zeros(len(samples), bool)).states[-1]

    def to_bytes(self) -> bytes:
        """Return the content of the .npz file that `save` writes."""
        model = self.model
        arrays = {"format": storage.FIELD_FORMAT, "dt": self.dt, "state": self.state}
        arrays |= {name: getattr(model, name) for name in FILTER_KEYS}
        arrays |= model.layout._asdict() | model.weights._asdict()
        return storage.encode_network_arrays(arrays | storage.encode_basis(self.basis))

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Any]) -> FieldNetwork:
        """Build the network from the arrays of its file, or raise ValueError."""
        _check_arrays(arrays := {name: stored[name] for name in FIELD_KEYS})
        layout = convert_layout(Layout._make(arrays[name] for name in Layout._fields))
        *weights, gain = (
            np.ascontiguousarray(arrays[name], np.float32) for name in (*Weights._fields, "gain")
        )
        variances = arrays["noise_variance"], arrays["process_variance"]
        model = FieldModel(layout, Weights._make(weights), gain, *variances)
        return cls(model, storage.decode_basis(stored, len(gain)), arrays["dt"], arrays["state"])
