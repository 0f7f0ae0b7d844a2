"""The result of `spectrum`, and the quantities that derive from its exponents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_bullets, format_exponents
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.lyapunov.block_statistics import ZERO_Z_SCORE
from echolyap.lyapunov.exponents import compute_kaplan_yorke
from echolyap.lyapunov.sampling import MIN_BLOCK_COUNT

# The half-width of a 95% confidence interval in standard errors, from Student's t distribution.
T_QUANTILE = stdtrit(MIN_BLOCK_COUNT * FLOAT64_LANES - 1, 0.975)


def compute_intervals(exponents: Array, errors: Array) -> Array:
    return exponents[:, None] + np.outer(errors, [-T_QUANTILE, T_QUANTILE])


def round_to_zero(exponents: Array, errors: Array) -> Array:
    """Replace the exponents that do not differ significantly from zero."""
    return np.where(np.abs(exponents) > ZERO_Z_SCORE * errors, exponents, 0.0)


@dataclass(frozen=True, repr=False, eq=False)
class LyapunovSpectrum:
    """The leading Lyapunov exponents of a system, as `spectrum` returns them.

    Attributes
    ----------
    exponents : ndarray of shape (count,)
        In descending order, per `unit`. An exponent that the run cannot distinguish from
        algebraic growth is exactly 0.
    errors : ndarray of shape (count,)
        Standard errors, which include the effects of finer steps and of a longer run.
    duration : float
        The simulated time behind the estimate, summed over the trajectories.
    remarks : tuple of str
        Diagnostics of the run: a fixed point, the work limit, or replaced outlier trajectories.
    converged : bool
        False if the run stopped at its work limit.
    complete : bool
        Whether the system has no further exponents.
    unit : str
        ``"iteration"`` for a map, and otherwise ``"unit of time"``.
    """

    exponents: Array
    errors: Array
    duration: float
    remarks: tuple[str, ...]
    converged: bool
    complete: bool
    unit: str

    @property
    def intervals(self) -> Array:
        """The 95% confidence interval of each exponent, shape (count, 2)."""
        return compute_intervals(self.exponents, self.errors)

    def _get_labels(self) -> list[str]:
        """The text that follows each exponent's interval."""
        return []

    @property
    def _significant_exponents(self) -> Array:
        """The exponents on which derived quantities rest."""
        return round_to_zero(self.exponents, self.errors)

    @property
    def _is_complete(self) -> bool:
        return self.complete and len(self._significant_exponents) == len(self.exponents)

    @property
    def kaplan_yorke(self) -> float | None:
        """The Kaplan-Yorke dimension of the attractor, or None if it needs more exponents."""
        return compute_kaplan_yorke(self._significant_exponents, self._is_complete)

    @property
    def positive_sum(self) -> float | None:
        """The sum of the positive exponents, or None if further ones may be positive.

        It is an upper bound on the Kolmogorov-Sinai entropy.
        """
        if np.all(self._significant_exponents > 0) and not self._is_complete:
            return None
        return float(np.maximum(self._significant_exponents, 0).sum())

    @property
    def notes(self) -> list[str]:
        """The `remarks`, and a note for each quantity that needs more exponents."""
        notes = list(self.remarks)
        needed = "more" if len(self._significant_exponents) == len(self.exponents) else "reliable"
        if self.kaplan_yorke is None:
            notes.append(f"The Kaplan-Yorke dimension needs {needed} exponents.")
        if self.positive_sum is None:
            notes.append(f"The sum of positive exponents needs {needed} exponents.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values.

        Returns
        -------
        dict
            With the keys ``exponents``, ``intervals``, ``standard_errors``, ``kaplan_yorke``,
            ``positive_sum``, ``duration`` and ``notes``.
        """
        return {
            "exponents": self.exponents.tolist(),
            "intervals": self.intervals.tolist(),
            "standard_errors": self.errors.tolist(),
            "kaplan_yorke": self.kaplan_yorke,
            "positive_sum": self.positive_sum,
            "duration": self.duration,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        lines = format_exponents(self.exponents, self.intervals, self.unit, self._get_labels())
        summary = {
            "Kaplan-Yorke dimension": self.kaplan_yorke,
            "Sum of positive exponents": self.positive_sum,
            "Length of the run": self.duration,
        }
        lines += [f"{label}: {value:.4g}" for label, value in summary.items() if value is not None]
        return "\n".join([*lines, *format_bullets(self.notes)])
