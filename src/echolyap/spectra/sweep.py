"""`sweep`: the Lyapunov exponents of a system of equations over one or two parameters."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched, product
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from echolyap._runtime.arrays import Array
from echolyap._runtime.files import PathLike, encode_table
from echolyap._runtime.parallel import open_worker_pool
from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.lyapunov.convergence import WorkBudget, converge_spectrum
from echolyap.outputs.manifest import SWEEP_OUTPUTS
from echolyap.spectra.spectrum import (
    DEFAULT_TOLERANCE,
    LyapunovSpectrum,
    build_spectrum,
    check_tolerance,
    make_ensemble,
)
from echolyap.systems.ensemble import CompiledSystem
from echolyap.systems.lookup import resolve_system
from echolyap.systems.system import System

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

MAX_POINT_COUNT = 1_000_000
MAX_TASK_COUNT = 400  # the points are batched into at most this many tasks
# In seconds of work: the total that the points share, and the lowest limit for one point.
TOTAL_WORK, MIN_POINT_WORK = 200.0, 0.003
# The ratios of a point's work limit to its `min_work` and its `neutral_work`.
MIN_WORK_DIVISOR, NEUTRAL_WORK_DIVISOR = 4000, 30
MAX_PRINTED_ROWS, MAX_PRINTED_NOTES = 400, 5


class SweepPoint(NamedTuple):
    """The result at one point of a sweep.

    Attributes
    ----------
    at : dict of str to float
        The values of the swept parameters.
    spectrum : LyapunovSpectrum or None
        None if the run failed.
    failure : str
        The error message of a failed run.
    peaks : ndarray of shape (peak_count,)
        For a bifurcation diagram: the first variable's iterates in a map, or its local maxima in
        a flow. Empty if two parameters are swept.
    """

    at: dict[str, float]
    spectrum: LyapunovSpectrum | None
    failure: str = ""
    peaks: Array = np.empty(0)

    @property
    def remark(self) -> str:
        """The error message, or the diagnostics of a successful run."""
        return " ".join(self.spectrum.remarks) if self.spectrum else self.failure

    def to_dict(self) -> dict[str, Any]:
        """Return ``at`` and the keys of `LyapunovSpectrum.to_dict`, empty for a failed run."""
        if self.spectrum:
            return {"at": self.at, **self.spectrum.to_dict()}
        arrays: dict[str, Any] = {"exponents": [], "intervals": [], "standard_errors": []}
        scalars = {"kaplan_yorke": None, "positive_sum": None, "duration": None}
        return {"at": self.at, **arrays, **scalars, "notes": [self.failure]}


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """A Lyapunov spectrum at each point of a parameter grid, as `sweep` returns it.

    Attributes
    ----------
    over : dict of str to ndarray
        The values of each swept parameter.
    points : list of SweepPoint
        One for each grid point. The last parameter varies fastest.
    """

    over: dict[str, Array]
    points: list[SweepPoint]

    def _stack_attribute(self, name: str) -> Array:
        """Stack an array attribute of the spectra, one row per point, padded with NaN."""
        rows = [getattr(point.spectrum, name, ()) for point in self.points]
        table = np.full((len(rows), max(1, *map(len, rows))), np.nan)
        for index, row in enumerate(rows):
            table[index, : len(row)] = row
        return table

    @property
    def exponents(self) -> Array:
        """The exponents, with one axis per parameter and then one by exponent. NaN if failed."""
        return self._stack_attribute("exponents").reshape(*map(len, self.over.values()), -1)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values.

        Returns
        -------
        dict
            ``rows`` lists the points, each with ``at`` and the keys of `LyapunovSpectrum.to_dict`.
        """
        return {"rows": [point.to_dict() for point in self.points]}

    def to_frame(self) -> DataFrame:
        """Return the result as a table.

        Returns
        -------
        pandas.DataFrame
            One row per point. The columns are the swept parameters, ``lambda1``, ``lambda2``, ...,
            their standard errors ``error1``, ``error2``, ..., ``kaplan_yorke`` and ``notes``.
        """
        import pandas as pd

        columns: dict[str, Any] = {}
        for prefix, attribute in (("lambda", "exponents"), ("error", "errors")):
            for number, column in enumerate(self._stack_attribute(attribute).T, start=1):
                columns[f"{prefix}{number}"] = column
        dimensions = [point.spectrum and point.spectrum.kaplan_yorke for point in self.points]
        columns["kaplan_yorke"] = np.array(dimensions, dtype=float)
        columns["notes"] = [point.remark for point in self.points]
        coordinates = pd.DataFrame([point.at for point in self.points])
        return pd.concat([coordinates, pd.DataFrame(columns)], axis=1)

    def __repr__(self) -> str:
        markers = ["failed" if p.failure else "*" if p.remark else "" for p in self.points]
        table = self.to_frame().assign(notes=markers)
        text = table.to_string(index=False, max_rows=MAX_PRINTED_ROWS, float_format="{:.4g}".format)
        counts = Counter(point.remark for point in self.points if point.remark)
        notes = [f"{n} point(s): {remark}" for remark, n in counts.most_common(MAX_PRINTED_NOTES)]
        return "\n".join([text, *notes])

    def plot(self) -> Figure:
        """Draw a bifurcation diagram above the exponents, or for two parameters a map of λ1.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from matplotlib import pyplot

        from echolyap.plotting.sweep import draw_sweep

        return draw_sweep(self, pyplot.figure)

    def save(self, output_directory: PathLike, /, *, overwrite: bool = False) -> None:
        """Write sweep.csv, sweep.pdf and sweep.png.

        Parameters
        ----------
        output_directory : str or path
            Created if necessary. The files of an earlier sweep in it are replaced.
        overwrite : bool, default False
            Whether to replace files of the same names that echolyap did not write.
        """
        from echolyap.plotting.style import encode_figure
        from echolyap.plotting.sweep import draw_sweep

        figure = draw_sweep(self)
        contents = {f"sweep.{suffix}": encode_figure(figure, suffix) for suffix in ("pdf", "png")}
        contents["sweep.csv"] = encode_table(self.to_frame())
        SWEEP_OUTPUTS.write_files(output_directory, contents, overwrite=overwrite)


def _validate_grid(over: Mapping[str, ArrayLike]) -> dict[str, Array]:
    if not isinstance(over, Mapping) or not 1 <= len(over) <= 2:
        raise InputError("`over` must map one or two parameter names to their values.")
    grid = {}
    for name, values in over.items():
        try:
            grid[name] = axis = np.atleast_1d(np.array(values, dtype=float))
        except (TypeError, ValueError) as error:
            raise InputError(f"The values of {name!r} must be numbers: {error}.") from error
        if axis.ndim != 1 or not axis.size or not np.isfinite(axis).all():
            raise InputError(f"The values of {name!r} must be a flat list of finite numbers.")
    if (point_count := prod(map(len, grid.values()))) > MAX_POINT_COUNT:
        raise InputError(f"`over` has {point_count:,} points; the limit is {MAX_POINT_COUNT:,}.")
    return grid


def _compile_shared(first: System, last: System, names: tuple[str, ...]) -> CompiledSystem | None:
    """Compile once for all points, unless a swept parameter sets the structure, e.g. the size."""
    dimension = len(first.make_initial_state())
    if not first.default_delays and len(last.make_initial_state()) == dimension:
        with suppress(InputError):
            return CompiledSystem(first, names)
    first.trace_rhs()  # an error in the function itself is raised, not recorded at every point
    return None


def _allocate_point_budget(point_count: int) -> WorkBudget:

    default = WorkBudget()
    max_work = float(np.clip(TOTAL_WORK / point_count, MIN_POINT_WORK, default.max_work))
    return WorkBudget(
        min_work=min(default.min_work, max_work / MIN_WORK_DIVISOR),
        neutral_work=max_work / NEUTRAL_WORK_DIVISOR,
        max_work=max_work,
        max_projected_work=max(max_work, default.max_projected_work / point_count),
    )


def sweep(
    system: str | System,
    over: Mapping[str, ArrayLike],
    exponents: int | None = None,
    *,
    parameters: Mapping[str, float] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
    progress: bool = False,
) -> Sweep:
    """Compute the Lyapunov spectrum at every point of a grid of one or two parameters.

    The points run in parallel, each from the system's initial state. A point whose run fails is
    marked, and does not stop the others. The points share about 200 nominal seconds of work, so
    on a large grid some stop before they meet `tolerance`, with a note.

    Parameters
    ----------
    system : str or System
        A `Flow`, `Map` or `Delay`, a built-in name, or ``"file.py:name"``.
    over : mapping of str to array_like
        The values of one or two parameters. The grid has at most a million points.
    exponents : int, optional
        The number of exponents. The default is that of `spectrum`, or 1 for two parameters.
    parameters : mapping of str to float, optional
        Values of the parameters that are not swept.
    tolerance : float, default 0.015
        The target for each standard error, as in `spectrum`.
    seed : int, default 0
        With a point's parameter values, it determines that point's random numbers. The result
        does not depend on the number of cores.
    progress : bool, default False
        Whether to show a progress bar.

    Returns
    -------
    Sweep

    Raises
    ------
    InputError
        If an argument is invalid, or the function cannot be compiled.

    Examples
    --------
    >>> sweep("henon", {"a": [1.0, 1.2, 1.4]}).exponents.shape
    (3, 2)
    """
    check_tolerance(tolerance)
    make_rng(seed)  # validates the seed
    base_system = resolve_system(system).set(**(parameters or {}))
    grid = _validate_grid(over)
    if exponents is None and len(grid) == 2:
        exponents = 1
    coordinates = [
        dict(zip(grid, values, strict=True))
        for values in product(*(axis.tolist() for axis in grid.values()))
    ]
    first = base_system.set(**{name: axis[0] for name, axis in grid.items()})
    last = base_system.set(**{name: axis[-1] for name, axis in grid.items()})
    compiled = _compile_shared(first, last, tuple(grid))
    first.resolve_exponent_count(exponents)  # validates `exponents`
    budget = _allocate_point_budget(len(coordinates))

    def compute_point(at: dict[str, float]) -> SweepPoint:
        # Integral values are passed as integers, as they are with `--set`.
        values = {name: int(value) if value.is_integer() else value for name, value in at.items()}
        point_system = base_system.set(**values)
        rng = make_rng(seed, "sweep", at)
        try:
            tangent_count = point_system.resolve_exponent_count(exponents)
            ensemble = make_ensemble(point_system, tangent_count, rng, compiled)
            result = build_spectrum(converge_spectrum(ensemble, tolerance, budget), point_system)
            peaks = ensemble.compute_peaks() if len(grid) == 1 else np.empty(0)
        except InputError as error:
            return SweepPoint(at, None, failure=str(error))
        return SweepPoint(at, result, peaks=peaks)

    batches = batched(coordinates, 1 + len(coordinates) // MAX_TASK_COUNT, strict=False)
    with open_worker_pool(progress) as mapper:
        results = mapper("Sweeping", lambda batch: list(map(compute_point, batch)), batches)
    return Sweep(grid, [point for batch in results for point in batch])
