"""Batch-means estimates of Lyapunov exponents and their errors, from an ensemble of trajectories.

`blocks` has shape (block_count, FLOAT64_LANES, 1 + exponent_count). For each block of each
trajectory it holds the elapsed time, and then the logarithmic growth of each tangent vector. The
second half of the lanes is integrated with finer steps.
"""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.simd import FLOAT64_LANES

# A power of t grows by less than e^8 over a whole trajectory, so such growth counts as zero.
ALGEBRAIC_GROWTH = 8.0
# A stiff limit cycle speeds up and slows down by more, but then its trajectories scatter as much.
MAX_NEUTRAL_GROWTH = 5 * ALGEBRAIC_GROWTH
ZERO_Z_SCORE = 3  # an exponent within this many standard errors of zero is not resolved
DIFFERENCE_Z_SCORE = 2.5  # a difference counts only by its excess over this many standard errors
# An exponent this many times the leading one, as in a stiff system, has a relative tolerance.
STIFFNESS_RATIO = 30
MIN_TARGET_ERROR = 1e-300  # prevents a division by zero if all exponents are zero
MAD_TO_STD = 1.5  # from the median absolute deviation to the standard deviation, roughly
OUTLIER_Z_SCORE = 5


class ErrorComponents(NamedTuple):
    """The contributions to the standard errors, each of shape (exponent_count,)."""

    sampling: Array  # the scatter between blocks
    between_trajectories: Array  # any further scatter between whole trajectories
    discretization: Array  # the difference between fine and coarse steps
    drift: Array  # the difference between the first and the second half


class BlockStatistics(NamedTuple):
    """The current estimate. Exponents that cannot be distinguished from zero are exactly zero."""

    exponents: Array
    errors: Array
    components: ErrorComponents
    duration: float  # summed over the trajectories

    @property
    def zero_threshold(self) -> float:
        """The largest rate that algebraic growth can produce over this duration."""
        return ALGEBRAIC_GROWTH * FLOAT64_LANES / self.duration

    @property
    def is_neutral(self) -> bool:
        """Whether all exponents are zero, with errors that algebraic growth explains."""
        error_growth = self.errors.max() * self.duration
        return not self.exponents.any() and error_growth < MAX_NEUTRAL_GROWTH * FLOAT64_LANES

    def compute_target_errors(self, tolerance: float) -> Array:
        """Return the error to reach for each exponent, relative to the first nonzero exponent."""
        magnitudes = np.abs(self.exponents)
        leading = magnitudes[np.argmax(magnitudes > 0)]
        return tolerance * np.maximum(leading, magnitudes / STIFFNESS_RATIO) + MIN_TARGET_ERROR


def _estimate_rates(blocks: Array) -> tuple[Array, Array]:
    """The ratio estimator of the growth rates over blocks of unequal duration, and its variance."""
    rows = blocks.reshape(-1, blocks.shape[-1])
    totals = rows.sum(axis=0)
    rates = totals[1:] / totals[0]
    residuals = (rows[:, 1:] - rows[:, :1] * rates) / totals[0]
    bessel_correction = len(rows) / max(1, len(rows) - 1)
    return rates, np.square(residuals).sum(axis=0) * bessel_correction


def _compute_significant_difference(blocks_a: Array, blocks_b: Array) -> Array:
    """Return how far the rates of two sets of blocks differ beyond their sampling error."""
    rates_a, variance_a = _estimate_rates(blocks_a)
    rates_b, variance_b = _estimate_rates(blocks_b)
    allowance = DIFFERENCE_Z_SCORE * np.sqrt(variance_a + variance_b)
    return np.maximum(np.abs(rates_a - rates_b) - allowance, 0)


def summarize_blocks(blocks: Array) -> BlockStatistics:
    """Estimate the exponents, and add the components of their errors in quadrature."""
    exponents, variance = _estimate_rates(blocks)
    _, trajectory_variance = _estimate_rates(blocks.sum(axis=0))
    midpoint = len(blocks) // 2
    components = ErrorComponents(
        sampling=np.sqrt(variance),
        between_trajectories=np.sqrt(np.maximum(trajectory_variance - 2 * variance, 0)),
        discretization=_compute_significant_difference(*np.split(blocks, 2, axis=1)),
        drift=_compute_significant_difference(blocks[:midpoint], blocks[midpoint:]),
    )
    errors = np.linalg.norm(components, axis=0)
    duration = blocks[..., 0].sum()
    resolution = FLOAT64_LANES / duration  # one e-fold per trajectory
    is_zero = np.abs(exponents) < np.clip(
        ZERO_Z_SCORE * errors, ALGEBRAIC_GROWTH * resolution, MAX_NEUTRAL_GROWTH * resolution
    )
    errors = np.where(is_zero, np.hypot(errors, np.hypot(exponents, resolution) / 2), errors)
    return BlockStatistics(np.where(is_zero, 0.0, exponents), errors, components, duration)


def find_separated_exponents(blocks: Array) -> Array:
    """Mask the exponents for which the ranges of the fine and coarse trajectories are disjoint."""
    totals = blocks.sum(axis=0)
    coarse, fine = np.split(totals[:, 1:] / totals[:, :1], 2)
    return (fine.min(axis=0) > coarse.max(axis=0)) | (fine.max(axis=0) < coarse.min(axis=0))


def find_outlier_trajectories(blocks: Array) -> Array:
    """Mask the minority of lanes whose λ1 has left the chaotic motion of the majority."""
    rates = blocks[..., 1] / blocks[..., 0]
    median = np.sort(rates, axis=None)[rates.size // 2]
    std = MAD_TO_STD * np.sort(np.abs(rates - median), axis=None)[rates.size // 2]
    is_chaotic = median > 2 * max(std, ALGEBRAIC_GROWTH / blocks[-1, :, 0].min())
    # Trailing means over the last block, the last two blocks, and so on.
    window_lengths = np.arange(1, len(rates) + 1)[:, None]
    deviations = np.abs(rates[::-1].cumsum(axis=0) / window_lengths - median)
    thresholds = np.maximum(OUTLIER_Z_SCORE * std / np.sqrt(window_lengths), median / 2)
    outlier_mask = np.any(deviations > thresholds, axis=0) & (deviations[0] > median / 2)
    is_minority = 2 * outlier_mask.sum() < FLOAT64_LANES
    return outlier_mask & (is_chaotic and is_minority)
