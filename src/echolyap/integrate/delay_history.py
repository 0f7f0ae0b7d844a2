"""The past of a delay equation's state and tangents, as a piecewise quartic.

A block is stored as `length` SIMD vectors (see `trajectory_kernels`).
"""

from typing import NamedTuple

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap._runtime.simd import broadcast_float64, multiply_add, view_as_vectors
from echolyap.integrate.stage_sums import START, combine_stages

COEFFICIENT_COUNT = 5
FIRST, END = range(2)  # indices into `DelayHistory.bounds`
# The history is compacted once the expired pieces outnumber the live ones by this many.
COMPACTION_MARGIN = 64


class DelayHistory(NamedTuple):
    """Piece p covers the step from knots[p] to knots[p + 1]. The present is knots[bounds[END]]."""

    delays: Array  # (delay_count,)
    knots: Array  # (capacity + 1,)
    coefficients: Array  # (capacity, COEFFICIENT_COUNT, length, lanes) in ascending powers
    bounds: Array  # (2,) the range of the pieces that the longest delay reaches
    cursors: Array  # (delay_count,) the piece that each delay used last


@compile_inline
def interpolate_history(
    knots: Array, coefficients: Array, end: int, piece: int, time: float, output: Array
) -> int:
    """Write the block at `time` to `output` (length,), and return the index of its piece.

    The search starts at `piece` and stays below `end`. `coefficients` holds SIMD vectors.
    """
    while piece < end - 1 and knots[piece + 1] < time:
        piece += 1
    while piece > 0 and knots[piece] > time:
        piece -= 1
    fraction = (time - knots[piece]) / (knots[piece + 1] - knots[piece])
    for i in range(len(output)):
        total = broadcast_float64(0.0)
        for degree in range(COEFFICIENT_COUNT - 1, -1, -1):
            total = multiply_add(coefficients[piece, degree, i], fraction, total)
        output[i] = total
    return piece


@compile_kernel
def sample_history(
    knots: Array, coefficients: Array, bounds: Array, offsets: Array, output: Array
) -> None:
    """Fill `output` (len(offsets), length, lanes) with the blocks at `offsets` from the present."""
    piece, end = bounds[FIRST], bounds[END]
    polynomials, blocks = view_as_vectors(coefficients), view_as_vectors(output)
    for i in range(len(offsets)):
        time = knots[end] + offsets[i]
        piece = interpolate_history(knots, polynomials, end, piece, time, blocks[i])


@compile_inline
def append_step(
    history: DelayHistory, dense_sums: Array, stages: Array, step: Array, duration: float
) -> None:
    """Store the dense output of an accepted step. `step` (1,) holds `duration` in every lane."""
    knots, coefficients = history.knots, view_as_vectors(history.coefficients)
    end = history.bounds[END]
    for i in range(stages.shape[1]):
        coefficients[end, 0, i] = stages[START, i]
    for degree in range(1, COEFFICIENT_COUNT):
        combine_stages(dense_sums[degree - 1], stages, step, coefficients[end, degree])
    knots[end + 1] = knots[end] + duration
    history.bounds[END] = end + 1


@compile_inline
def discard_expired_steps(history: DelayHistory, max_delay: float) -> None:
    knots, coefficients = history.knots, view_as_vectors(history.coefficients)
    first, end = history.bounds[FIRST], history.bounds[END]
    present = knots[end]
    while knots[first + 1] < present - max_delay:
        first += 1
    if 2 * first > end + COMPACTION_MARGIN:
        # Time restarts at 0, so that it does not lose precision in a long run.
        for piece in range(end - first + 1):
            knots[piece] = knots[first + piece] - present
        for piece in range(end - first):
            for degree in range(COEFFICIENT_COUNT):
                for i in range(coefficients.shape[2]):
                    coefficients[piece, degree, i] = coefficients[first + piece, degree, i]
        history.cursors[:] = 0
        first, end = 0, end - first
    history.bounds[FIRST], history.bounds[END] = first, end
