"""A line and a plane through the data and through the model's run, for the report's figures."""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.signal.reduction import ReducedRecording
from echolyap.signal.statistics import compute_autocorrelation, interpolate_missing

MIN_STEP_COUNT, MAX_COLUMN_COUNT, MAX_POINT_COUNT = 50, 400, 256
# The duration, in Lyapunov times if λ1 is positive, and otherwise in correlation times
LYAPUNOV_TIME_COUNT, CORRELATION_TIME_COUNT = 15, 40
CORRELATION_THRESHOLD, CORRELATION_MODE_COUNT = 0.5, 4
SNAPSHOT_FRACTION = 0.1  # of the duration, at which a good model still follows the data


class ModelRun(NamedTuple):
    coefficients: Array  # (step, mode)
    start_row: int
    samples_per_step: int


class Excerpt(NamedTuple):
    """A copy of the plotted values, so that a result does not depend on its source's file."""

    #: The channels of a plane through the point of largest variance, shape (n, m).
    plane_columns: Array
    #: The grid axes of that plane. The line runs along the first.
    axes: tuple[int, ...]
    #: The indices along the plane's axes.
    indices: tuple[Array, ...]
    #: The line's index in the plane's second axis.
    line_index: int
    #: The rows of the recording.
    rows: Array
    #: The data along the line and, if there is one, the model's run: shape (1 or 2, row, n).
    lines: Array
    #: The row at which `planes` is taken.
    snapshot_row: int
    #: As `lines`, shape (1 or 2, n, m). m is 1 for one space axis.
    planes: Array


def _select_duration(coefficients: Array, growth_rate: float) -> float:
    """Return the number of samples to show."""
    if growth_rate > 0:
        return LYAPUNOV_TIME_COUNT / growth_rate
    correlations = compute_autocorrelation(
        interpolate_missing(coefficients[:, :CORRELATION_MODE_COUNT])
    )
    return CORRELATION_TIME_COUNT * float(np.argmax(correlations < CORRELATION_THRESHOLD))


def make_excerpt(
    reduced: ReducedRecording, run: ModelRun | None = None, growth_rate: float = 0.0
) -> Excerpt:
    """Cut the first component of the field. `growth_rate` is λ1 per sample, if it is positive."""
    recording, basis = reduced.recording, reduced.basis
    grid = recording.layout.grid_columns if recording.layout else np.arange(len(basis.mean))
    grid = np.atleast_1d(grid)
    variances = np.einsum("ij,ij,j->i", basis.modes, basis.modes, basis.variances)
    peak = np.unravel_index(variances[grid].argmax(), grid.shape)
    axes = tuple(np.argsort(np.negative(grid.shape), kind="stable")[:2].tolist())
    plane = np.moveaxis(grid, axes, range(len(axes)))
    plane = plane[..., *(peak[axis] for axis in range(grid.ndim) if axis not in axes)]
    plane = plane.reshape(len(plane), -1)
    indices = tuple(np.arange(0, n, -(-n // MAX_POINT_COUNT)) for n in plane.shape)
    plane = plane[np.ix_(*indices)]
    line_index = int(variances[plane].sum(axis=0).argmax())

    start, step = (run.start_row, run.samples_per_step) if run else (0, 1)
    step_count = (recording.samples - start) // step
    if run:
        step_count = min(step_count, len(run.coefficients))
    if not reduced.rejection_reason:  # its cause may be anywhere in the recording
        duration = _select_duration(reduced.coefficients, growth_rate)
        step_count = min(step_count, max(MIN_STEP_COUNT, int(duration / step)))
    steps = np.arange(0, step_count, -(-step_count // MAX_COLUMN_COUNT))
    rows = start + step * steps + (step - 1) // 2
    valid = np.flatnonzero(np.isfinite(reduced.coefficients[rows, 0]))
    snapshot = valid[int(SNAPSHOT_FRACTION * len(valid))] if len(valid) else 0

    def cut_values(selection: Array, columns: Array) -> Array:
        values = [recording.data[rows[selection]][:, columns]]
        if run:
            modes = basis.modes[columns, : run.coefficients.shape[1]]
            deviations = run.coefficients[steps[selection]] @ modes.T
            values.append(basis.mean[columns] + basis.scale[columns] * deviations)
        return np.where(basis.point_mask[columns], values, np.nan)

    lines = cut_values(np.arange(len(rows)), plane[:, line_index])
    planes = cut_values(np.array([snapshot]), plane.ravel()).reshape(-1, *plane.shape)
    return Excerpt(plane, axes, indices, line_index, rows, lines, int(rows[snapshot]), planes)
