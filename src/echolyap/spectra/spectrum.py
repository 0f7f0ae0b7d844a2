"""`spectrum`: the Lyapunov exponents of equations or of a network, to a given tolerance."""

from collections.abc import Mapping
from math import inf
from typing import cast

import numpy as np

from echolyap._runtime.files import PathLike
from echolyap._runtime.parallel import ProgressBar
from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.lyapunov import convergence
from echolyap.lyapunov.convergence import ConvergedSpectrum, ConvergenceState, WorkBudget
from echolyap.lyapunov.sampling import TrajectoryEnsemble
from echolyap.networks.base import ClosedLoopModel
from echolyap.spectra.network import compute_network_spectrum, resolve_network
from echolyap.spectra.result import LyapunovSpectrum
from echolyap.systems.delay_ensemble import DelayEnsemble
from echolyap.systems.ensemble import CompiledSystem, EnsembleIntegrator
from echolyap.systems.lookup import resolve_system
from echolyap.systems.system import Map, System

DEFAULT_TOLERANCE = 0.015
MIN_TOLERANCE, MAX_TOLERANCE = 1e-5, 0.5
PROGRESS_FORMAT = "{l_bar}{bar}| {elapsed}"


def build_spectrum(estimate: ConvergedSpectrum, system: System) -> LyapunovSpectrum:
    dimension = len(system.make_initial_state())
    return LyapunovSpectrum(
        exponents=estimate.exponents,
        errors=estimate.errors,
        duration=estimate.duration,
        remarks=estimate.notes,
        converged=estimate.status is ConvergenceState.CONVERGED,
        complete=len(estimate.exponents) == dimension and not system.default_delays,
        unit="iteration" if isinstance(system, Map) else "unit of time",
    )


def check_tolerance(tolerance: float) -> None:
    if not MIN_TOLERANCE <= tolerance <= MAX_TOLERANCE:
        raise InputError(
            f"`tolerance` must be from {MIN_TOLERANCE} to {MAX_TOLERANCE}, not {tolerance}."
        )


def make_ensemble(
    system: System,
    tangent_count: int,
    rng: np.random.Generator,
    compiled: CompiledSystem | None = None,
) -> TrajectoryEnsemble:
    """A flow or a map reuses the machine code `compiled`, if it is given."""
    if system.default_delays:
        return DelayEnsemble(system, tangent_count, rng)
    return EnsembleIntegrator(compiled or CompiledSystem(system), system, tangent_count, rng)


def spectrum(
    system: PathLike | System | ClosedLoopModel,
    exponents: int | None = None,
    *,
    parameters: Mapping[str, float] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    max_work: float | None = None,
    duration: float | None = None,
    window: float | None = None,
    seed: int = 0,
    progress: bool = False,
) -> LyapunovSpectrum:
    """Compute the leading Lyapunov exponents of equations, or of a network's closed loop.

    An ensemble of trajectories, half of them with finer steps, is advanced until the standard
    errors meet `tolerance`. The result describes the attractor that the initial state leads to.

    Parameters
    ----------
    system : str, path-like, System or Network
        A `Flow`, `Map` or `Delay`, a built-in name, ``"file.py:name"``, a trained network, or the
        .npz file of one.
    exponents : int, optional
        The number of exponents, at most 200. By default it is the number of variables, plus 5
        for a delay equation, but at most 14. A network gets more if its dimension requires them.
    parameters : mapping of str to float, optional
        Parameter values that replace the system's.
    tolerance : float, default 0.015
        The target for each standard error, relative to the first nonzero exponent, from 1e-5 to
        0.5. An exponent over 30 times that one is held to ``tolerance / 30`` of its own magnitude.
    max_work : float, optional
        The work after which the run stops with wider intervals and a note, in nominal seconds.
        Work is counted in operations, so the result does not depend on the machine's load. By
        default the limit is 40, or 180 for a run that is projected to converge within that.
    duration : float, optional
        For a network: the length of a single run, which replaces the convergence rule.
    window : float, optional
        For a network: the averaging time of the finite-time exponents, by default 10 steps.
    seed : int, default 0
        Seeds the perturbations of the initial state, and the initial tangent vectors.
    progress : bool, default False
        Whether to show a progress bar.

    Returns
    -------
    LyapunovSpectrum
        For a network, a `NetworkSpectrum`.

    Raises
    ------
    InputError
        If an argument is invalid, or the function cannot be compiled.
    DivergenceError
        If the trajectories diverge.

    References
    ----------
    Benettin et al. (1980).

    Examples
    --------
    >>> spectrum("henon", parameters={"a": 1.4}).exponents.round(1)
    array([ 0.4, -1.6])
    """
    check_tolerance(tolerance)
    if max_work is not None and not 0 < max_work < inf:
        raise InputError(f"`max_work` must be positive and finite, not {max_work}.")
    budget = WorkBudget()
    if max_work:
        budget = WorkBudget(max_work=max_work, max_projected_work=max_work)
    network = resolve_network(system)
    if network and parameters:
        raise InputError("`parameters` applies to equations, and not to a network.")
    if not network and (duration, window) != (None, None):
        raise InputError("`duration` and `window` apply to a network, and not to equations.")
    with ProgressBar(total=1, bar_format=PROGRESS_FORMAT, leave=False, disable=not progress) as bar:

        def report_progress(fraction: float) -> None:
            bar.update(max(0, fraction - bar.n))

        if network:
            return compute_network_spectrum(
                network,
                exponents,
                tolerance=tolerance,
                budget=budget,
                duration=duration,
                window=window,
                seed=seed,
                report_progress=report_progress,
            )
        system = resolve_system(cast(str | System, system)).set(**(parameters or {}))
        tangent_count = system.resolve_exponent_count(exponents)
        ensemble = make_ensemble(system, tangent_count, make_rng(seed, "spectrum"))
        estimate = convergence.converge_spectrum(ensemble, tolerance, budget, report_progress)
    return build_spectrum(estimate, system)
