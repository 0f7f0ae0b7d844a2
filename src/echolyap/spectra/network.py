"""The Lyapunov spectrum of a trained network, and the conditional exponents of its reservoir."""

import os
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any, cast

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.files import PathLike
from echolyap._runtime.rng import make_rng
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.errors import InputError, NetworkWarning
from echolyap.lyapunov.convergence import ConvergenceState, WorkBudget, converge_spectrum
from echolyap.lyapunov.exponents import LyapunovRun, compute_exponents
from echolyap.lyapunov.qr import compute_trajectory, iterate_qr_windows
from echolyap.networks.base import ClosedLoopModel
from echolyap.networks.exponents import (
    MAX_EXPONENT_COUNT,
    WINDOW_LENGTH,
    compute_conditional_run,
    run_pilot,
)
from echolyap.networks.network import Network
from echolyap.networks.tuning import check_integer
from echolyap.spectra.reliability import assess_exponents
from echolyap.spectra.result import LyapunovSpectrum, round_to_zero

ENSEMBLE_WINDOW_LENGTH, CONDITIONAL_RUN_LENGTH = 100, 3000  # steps
FINITE_TIME_WINDOW_COUNT = 2000
MAX_RUN_LENGTH = 10**9  # steps
STEP_OVERHEAD = 4000  # operations: the Python calls of the QR iteration, per step and trajectory


@dataclass(frozen=True, repr=False, eq=False)
class NetworkSpectrum(LyapunovSpectrum):
    """The Lyapunov exponents of a network's closed loop, as `spectrum` returns them.

    Attributes
    ----------
    errors : ndarray of shape (count,)
        The `sampling_errors`, and in quadrature the deviation of the replicates of `train_esn`.
        They exclude a bias of a positive exponent that all replicates share.
    sampling_errors : ndarray of shape (count,)
        The standard errors of this network's exponents.
    spurious : ndarray of bool, shape (count,)
        Whether an exponent is a contraction rate of the reservoir, and not of the system.
    reliable : ndarray of bool, shape (count,)
        False for a spurious exponent, for one that the replicates do not reproduce, and for all
        those of a network that does not resemble its data.
    usable_count : int
        The leading exponents that `kaplan_yorke` and `positive_sum` may use: the reliable ones,
        and the next one if the replicates confirm the dimension. Otherwise these are None.
    conditional_exponent : float or None
        The largest conditional exponent along the closed loop. None without recurrence.
    run : LyapunovRun
        One trajectory, with its samples and finite-time exponents.
    window : float
        The averaging time of the finite-time exponents.
    """

    sampling_errors: Array
    spurious: Array
    reliable: Array
    usable_count: int
    conditional_exponent: float | None
    run: LyapunovRun
    window: float

    @property
    def finite_time(self) -> Array:
        """The finite-time exponents, shape (windows, count)."""
        return self.run.finite_time

    @property
    def _significant_exponents(self) -> Array:
        return round_to_zero(self.exponents, self.sampling_errors)[: self.usable_count]

    @property
    def positive_sum(self) -> float | None:
        """The sum of the positive exponents, or None if further ones may be positive."""
        usable, upper_bounds = self._significant_exponents, self.intervals[self.usable_count :, 1]
        if len(usable) and len(upper_bounds) and upper_bounds[0] < 0:
            return float(np.maximum(usable, 0).sum())
        return super().positive_sum

    def _get_labels(self) -> list[str]:
        return np.select([self.spurious, ~self.reliable], ["reservoir", "unreliable"], "").tolist()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values.

        Returns
        -------
        dict
            The keys of `LyapunovSpectrum.to_dict`, and ``spurious``, ``reliable``,
            ``conditional_exponent`` and ``finite_time``: the ``window``, and each exponent's
            standard deviation ``std``.
        """
        return super().to_dict() | {
            "spurious": self.spurious.tolist(),
            "reliable": self.reliable.tolist(),
            "conditional_exponent": self.conditional_exponent,
            "finite_time": {"window": self.window, "std": self.finite_time.std(axis=0).tolist()},
        }


class NetworkEnsemble:
    """Closed loops from perturbed states, as a `TrajectoryEnsemble`. A map has no finer steps."""

    has_zero_exponent = is_diverging = is_at_fixed_point = False

    def __init__(self, model: ClosedLoopModel, count: int, transient: float, seed: int) -> None:
        self.refinement_level, self._window = 0, ENSEMBLE_WINDOW_LENGTH * model.dt
        self.step_cost = (count + 1) * model.weight_count + FLOAT64_LANES * STEP_OVERHEAD
        loops = [
            model.make_closed_loop(count, make_rng(seed, "spectrum", lane))
            for lane in range(FLOAT64_LANES)
        ]
        first_window = int(transient / self._window)
        self._lanes = [
            islice(iterate_qr_windows(loop, ENSEMBLE_WINDOW_LENGTH), first_window, None)
            for loop in loops
        ]

    def advance_block(self, step_count: int, /) -> tuple[Array, Array, bool]:
        window_count = step_count // ENSEMBLE_WINDOW_LENGTH
        log_growth = [
            sum(window.log_growth for window in islice(lane, window_count)) for lane in self._lanes
        ]
        return np.array(log_growth), np.full(FLOAT64_LANES, window_count * self._window), True

    def refine_steps(self) -> bool:
        self.refinement_level += 1
        return False

    def replace_outliers(self, outlier_mask: Array, /) -> bool:
        return False  # a trajectory that leaves the attractor is a fault of the network

    def compute_peaks(self) -> Array:
        return np.empty(0)


def resolve_network(source: object) -> ClosedLoopModel | None:
    """Return the network that `source` is or names, or None if it stands for equations."""
    # Equations are a built-in name or "file.py:name".
    is_file = isinstance(source, str) and (source.endswith(".npz") or zipfile.is_zipfile(source))
    if is_file or isinstance(source, os.PathLike):
        return Network.load(cast(PathLike, source))
    return source if isinstance(source, ClosedLoopModel) else None


def _measure_conditional_exponent(model: ClosedLoopModel) -> float | None:
    if not (isinstance(model, Network) and model.is_recurrent):
        return None
    samples = compute_trajectory(model.make_closed_loop(), CONDITIONAL_RUN_LENGTH)
    return float(compute_conditional_run(model, samples, 1).exponents[0])


def compute_network_spectrum(
    model: ClosedLoopModel,
    exponent_count: int | None,
    *,
    tolerance: float,
    budget: WorkBudget,
    duration: float | None,
    window: float | None,
    seed: int,
    report_progress: Callable[[float], object],
) -> NetworkSpectrum:
    """The arguments are those of `spectrum`."""
    if exponent_count is not None:
        check_integer(
            "exponents", exponent_count, 1, min(model.max_exponent_count, MAX_EXPONENT_COUNT)
        )
    for name, value in {"duration": duration, "window": window}.items():
        if value is not None and not 0 < value < inf:
            raise InputError(f"`{name}` must be positive and finite, not {value}.")
    window = model.dt * (max(1, round(window / model.dt)) if window else WINDOW_LENGTH)
    run_duration = duration or FINITE_TIME_WINDOW_COUNT * window
    if max(run_duration, window) > MAX_RUN_LENGTH * model.dt:
        raise InputError(f"`duration` and `window` must give at most {MAX_RUN_LENGTH:,} steps.")
    count, transient = run_pilot(model, exponent_count)
    loop = model.make_closed_loop(count, make_rng(seed, "spectrum"))
    run = compute_exponents(loop, run_duration, window, transient)
    if duration:
        order = np.argsort(-run.exponents)
        exponents, errors, duration = run.exponents[order], run.errors[order], run.duration
        remarks, status = tuple[str, ...](), ConvergenceState.CONVERGED
    else:
        ensemble = NetworkEnsemble(model, count, transient, seed)
        exponents, errors, duration, remarks, status = converge_spectrum(
            ensemble, tolerance, budget, report_progress
        )
    conditional_exponent = _measure_conditional_exponent(model)
    report = getattr(model, "training", None)
    if report and not report.accepted:
        warnings.warn(report.summary, NetworkWarning, stacklevel=3)
    assessment = assess_exponents(exponents, errors, conditional_exponent, report)
    return NetworkSpectrum(
        exponents=exponents,
        errors=np.hypot(errors, assessment.deviations),
        duration=duration,
        remarks=(*assessment.notes, *remarks),
        converged=status is ConvergenceState.CONVERGED,
        complete=count == model.max_exponent_count,
        unit="unit of time",
        sampling_errors=errors,
        spurious=assessment.spurious,
        reliable=assessment.reliable,
        usable_count=assessment.usable_count,
        conditional_exponent=conditional_exponent,
        run=run,
        window=window,
    )
