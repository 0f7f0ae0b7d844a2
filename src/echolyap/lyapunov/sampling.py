"""Advance an ensemble of trajectories, and accumulate its tangent growth in blocks."""

from typing import Protocol

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.errors import DivergenceError
from echolyap.lyapunov.block_statistics import find_outlier_trajectories

FINE_LANE_MASK = np.arange(FLOAT64_LANES) >= FLOAT64_LANES // 2  # the lanes with the finer steps
REFINEMENT_RATIO = 2.5  # the ratio of coarse to fine step size
# Work is counted in vector operations, not measured, so that the seed determines the result.
OPERATIONS_PER_SECOND = 4e9
MIN_BLOCK_WORK = 1.2e-4  # seconds; in shorter blocks Python's overhead would dominate
MIN_BLOCK_STEPS = 300
OUTLIER_TEST_STEPS = 3500  # only longer blocks are tested for outliers
MIN_BLOCK_COUNT = 4
MAX_BLOCK_COUNT = 2 * (MIN_BLOCK_COUNT + 1)  # merging leaves the minimum and the burn-in block
# Once there are outliers, blocks stay short enough to detect them while they are a minority.
MAX_BLOCK_COUNT_WITH_OUTLIERS = 200
MIN_DISSIPATION = 0.01  # the sum of the exponents relative to λ1
REPLACED_BLOCK_WEIGHT = 1e-9


class TrajectoryEnsemble(Protocol):
    """One trajectory with its tangents per SIMD lane. Those in FINE_LANE_MASK take finer steps."""

    has_zero_exponent: bool  # as an autonomous flow has, away from a fixed point
    refinement_level: int  # the number of calls to `refine_steps`

    @property
    def step_cost(self) -> float:
        """The cost of one step in all lanes, in vector operations."""

    @property
    def is_at_fixed_point(self) -> bool:
        """Whether the trajectories have converged to a fixed point."""

    @property
    def is_diverging(self) -> bool:
        """Whether a trajectory is diverging to infinity."""

    def advance_block(self, step_count: int, /) -> tuple[Array, Array, bool]:
        """Take `step_count` steps.

        Returns the logarithmic growth of the tangents, shape (lanes, exponent_count), the elapsed
        time, shape (lanes,), and whether the initial transient is over.
        """

    def refine_steps(self) -> bool:
        """Restart with finer steps. Returns False if that is not possible."""

    def replace_outliers(self, outlier_mask: Array, /) -> bool:
        """Restart the masked lanes next to another one. Returns False if that is not possible."""

    def compute_peaks(self) -> Array:
        """Return the first variable's iterates or local maxima, for a bifurcation diagram."""


class BlockSampler:
    """The growth of all trajectories, in blocks of equal step count that are merged in pairs.

    `work` and `transient_timeout` are in seconds of nominal work.
    """

    def __init__(self, ensemble: TrajectoryEnsemble, transient_timeout: float) -> None:
        self.ensemble, self.transient_timeout = ensemble, transient_timeout
        self.work = 0.0
        step_count = round(MIN_BLOCK_WORK * OPERATIONS_PER_SECOND / ensemble.step_cost)
        self.steps_per_block = max(MIN_BLOCK_STEPS, step_count)
        self.outlier_exponents: list[float] = []  # λ1 of each trajectory that was replaced
        self._history: list[Array] = []

    @property
    def blocks(self) -> Array:
        """All blocks but the first, so that a longer run discards a longer transient."""
        return np.array(self._history[1:])

    def discard_blocks(self) -> None:
        self._history, self.outlier_exponents = [], []

    def sample_until(self, target_work: float) -> None:
        """Append blocks until `work` reaches `target_work` and there are enough for statistics."""
        while self.work < target_work or len(self._history) <= MIN_BLOCK_COUNT:
            self._merge_blocks()
            self._append_block()
            if self.steps_per_block > OUTLIER_TEST_STEPS and len(self._history) > MIN_BLOCK_COUNT:
                self._replace_outliers()

    def _merge_blocks(self) -> None:
        """Add adjacent blocks in pairs, once their number reaches the maximum."""
        history = self._history
        max_count = MAX_BLOCK_COUNT_WITH_OUTLIERS if self.outlier_exponents else MAX_BLOCK_COUNT
        if len(history) >= max_count and len(history) % 2 == 0:
            self._history = list(np.add(history[::2], history[1::2]))
            self.steps_per_block *= 2

    def _append_block(self) -> None:
        log_growth, elapsed_time, is_settled = self.ensemble.advance_block(self.steps_per_block)
        self.work += self.steps_per_block * self.ensemble.step_cost / OPERATIONS_PER_SECOND
        if not is_settled:
            if self.work > self.transient_timeout:
                raise DivergenceError(
                    "The solution never settles: its amplitude or speed still grows after "
                    f"{self.transient_timeout:.3g} s of work."
                )
            self._history = []
        self._history.append(np.column_stack([elapsed_time, log_growth]))

    def _replace_outliers(self) -> None:
        blocks = self.blocks
        outlier_mask = find_outlier_trajectories(blocks)
        # Without dissipation there is no other attractor: an outlier is a sticky orbit, and counts.
        is_dissipative = abs(blocks[..., 1:].sum()) > MIN_DISSIPATION * blocks[..., 1].sum()
        if not outlier_mask.any() or not is_dissipative or self.ensemble.refinement_level:
            return
        if self.ensemble.replace_outliers(outlier_mask):
            last_block = blocks[-1, outlier_mask]
            self.outlier_exponents += (last_block[:, 1] / last_block[:, 0]).tolist()
            for block in self._history[-2:]:  # give them the others' rates, with negligible weight
                block[outlier_mask] = REPLACED_BLOCK_WEIGHT * block[~outlier_mask].mean(axis=0)
