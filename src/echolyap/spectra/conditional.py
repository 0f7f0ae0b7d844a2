"""`conditional_exponents`: the test of the echo state property under a recorded input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.files import PathLike
from echolyap._runtime.formatting import format_exponents
from echolyap.errors import InputError
from echolyap.io.reading import inspect
from echolyap.networks.base import ClosedLoopModel
from echolyap.networks.exponents import MAX_EXPONENT_COUNT, compute_conditional_run
from echolyap.networks.network import Network
from echolyap.networks.tuning import check_integer
from echolyap.signal.statistics import extract_valid_rows
from echolyap.spectra.result import compute_intervals

MIN_INPUT_LENGTH = 100  # steps
STRIDE_TOLERANCE = 1e-3


@dataclass(frozen=True, repr=False, eq=False)
class ConditionalSpectrum:
    """The conditional Lyapunov exponents of a reservoir, as `conditional_exponents` returns them.

    Attributes
    ----------
    exponents : ndarray of shape (count,)
        In descending order, per unit of time.
    errors : ndarray of shape (count,)
        Standard errors, by the method of batch means.
    """

    exponents: Array
    errors: Array

    @property
    def intervals(self) -> Array:
        """The 95% confidence interval of each exponent, shape (count, 2)."""
        return compute_intervals(self.exponents, self.errors)

    @property
    def echo_state_property(self) -> bool:
        """Whether the interval of the largest exponent lies below zero."""
        return bool(self.intervals[0, 1] < 0)

    def to_dict(self) -> dict[str, Any]:
        """Return ``exponents``, ``intervals``, ``standard_errors`` and ``echo_state_property``."""
        return {
            "exponents": self.exponents.tolist(),
            "intervals": self.intervals.tolist(),
            "standard_errors": self.errors.tolist(),
            "echo_state_property": self.echo_state_property,
        }

    def __repr__(self) -> str:
        table = "\n".join(format_exponents(self.exponents, self.intervals, "unit of time"))
        outcome = "holds" if self.echo_state_property else "does not hold"
        return f"Conditional {table}\nThe echo state property {outcome} under this input."


def _read_input(network: Network, data: Any, dt: float | None, **options: Any) -> Array:
    """Return the input in the network's channels and time step."""
    # `inspect` would drop the constant channels of an array, which are a valid input.
    if not isinstance(data, np.ndarray | list | tuple) or any(options.values()):
        recording = inspect(data, dt, **options)
        data, dt = (
            np.asarray(recording.data),
            None if recording.time_unit == "sample" else recording.dt,
        )
        names = network.training.channel_names if network.training else []
        if names and set(names) <= set(recording.channels):
            data = data[:, [recording.channels.index(name) for name in names]]
        data = extract_valid_rows(data)[1]
    samples, stride = network.convert_samples(data, "data"), 1
    if dt is not None:
        stride = round(network.dt / dt) if dt > 0 else 0
        if not abs(stride * dt / network.dt - 1) < STRIDE_TOLERANCE:
            raise InputError(f"The network's step {network.dt:g} is no multiple of `dt={dt:g}`.")
    if len(samples) < MIN_INPUT_LENGTH * stride:
        raise InputError(
            f"`data` has {len(samples)} samples; at least {MIN_INPUT_LENGTH * stride} are required."
        )
    return samples[len(samples) % stride :].reshape(-1, stride, network.channels).mean(axis=1)


def conditional_exponents(
    network: Network | PathLike,
    data: Any,
    exponents: int = 1,
    *,
    dt: float | None = None,
    columns: Sequence[str | int] | None = None,
    time: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> ConditionalSpectrum:
    """Compute the Lyapunov exponents of a reservoir that is driven by a recorded input.

    If the largest is negative, the reservoir's state becomes independent of its initial value
    under this input: the echo state property.

    Parameters
    ----------
    network : Network or path-like
        A recurrent network, or its .npz file.
    data : array_like, DataFrame or path-like
        The input, in the data's units. Its first tenth is the washout.
    exponents : int, default 1
        The number of exponents, at most 200.
    dt : float, optional
        The sampling interval, by default that of the file, or else the network's. Samples are
        averaged to the network's step.
    columns, time, separator, decimal : optional
        As for `inspect`.

    Returns
    -------
    ConditionalSpectrum

    Raises
    ------
    InputError
        If the network has no recurrence, or the input does not fit it.
    """
    model = network if isinstance(network, ClosedLoopModel) else Network.load(network)
    if not (isinstance(model, Network) and model.is_recurrent):
        raise InputError(
            "The network has no recurrence: its conditional exponents are minus infinity."
        )
    check_integer("exponents", exponents, 1, min(len(model.bias), MAX_EXPONENT_COUNT))
    samples = _read_input(
        model, data, dt, columns=columns, time=time, separator=separator, decimal=decimal
    )
    run = compute_conditional_run(model, samples, exponents)
    order = np.argsort(-run.exponents)
    return ConditionalSpectrum(run.exponents[order], run.errors[order])
