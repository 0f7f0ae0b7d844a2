"""`covariant_vectors`: one entry point for equations and for networks."""

from math import ceil, inf
from typing import cast

from echolyap._runtime.files import PathLike
from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.integrate.solvers import FlowSolver
from echolyap.lyapunov.covariant import CovariantVectors, compute_covariant_vectors
from echolyap.lyapunov.qr import TangentMap
from echolyap.networks.base import ClosedLoopModel
from echolyap.networks.exponents import MAX_EXPONENT_COUNT
from echolyap.spectra.network import resolve_network
from echolyap.systems.lookup import resolve_system
from echolyap.systems.system import System
from echolyap.systems.transient import discard_transient

DEFAULT_STEPS_PER_SAMPLE = 4
MAX_VALUE_COUNT = 10**9  # vector components in the result


def covariant_vectors(
    source: PathLike | System | ClosedLoopModel,
    count: int,
    *,
    samples: int = 10_000,
    dt: float | None = None,
    seed: int = 0,
) -> CovariantVectors:
    """Compute the leading covariant Lyapunov vectors of a system or a network.

    Parameters
    ----------
    source : str, path-like, System or Network
        A `Flow`, `Map` or `Delay`, a built-in name, ``"file.py:name"``, a trained network, or the
        .npz file of one. Stiff systems are slow, and discontinuous flows are rejected.
    count : int
        The number of vectors.
    samples : int, default 10000
        The number of times at which to compute them. The result holds at most 10⁹ components.
    dt : float, optional
        The time between samples, by default four steps of the solver. For a map or a network it
        is rounded to a whole number of steps.
    seed : int, default 0
        Seeds the perturbation of a system's initial state, and its initial tangent vectors.

    Returns
    -------
    CovariantVectors

    Raises
    ------
    InputError
        If an argument is invalid, or the trajectory diverges.

    References
    ----------
    Ginelli et al. (2007).
    """
    if samples < 1:
        raise InputError(f"`samples` must be positive, not {samples}.")
    if dt is not None and not 0 < dt < inf:
        raise InputError(f"`dt` must be positive and finite, not {dt}.")
    tangent_map: TangentMap
    if network := resolve_network(source):
        max_count = min(network.max_exponent_count, MAX_EXPONENT_COUNT)
        if not 1 <= count <= max_count:
            raise InputError(
                f"`count` must be from 1 to {max_count} for this network, not {count}."
            )
        tangent_map = network.make_closed_loop(count)
    else:
        system = resolve_system(cast(str | System, source))
        tangent_map = discard_transient(system, count, make_rng(seed, "vectors"))
    if samples > (max_samples := MAX_VALUE_COUNT // tangent_map.get_tangents().size):
        raise InputError(f"`samples` must be at most {max_samples:,} here, not {samples:,}.")
    if dt and isinstance(tangent_map, FlowSolver):
        tangent_map.dt = dt / ceil(dt / tangent_map.dt)
    window_steps = max(1, round(dt / tangent_map.dt)) if dt else DEFAULT_STEPS_PER_SAMPLE
    return compute_covariant_vectors(tangent_map, window_steps, int(samples))
