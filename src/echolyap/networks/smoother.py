"""Kalman smoothing of a whole time series, in overlapping segments."""

from math import ceil
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.simd import FLOAT32_LANES
from echolyap.networks import kalman
from echolyap.networks.kalman import DisturbanceMoments, FilterTrace, StateSpaceModel

MAX_SEGMENT_LENGTH, SEGMENT_OVERLAP = 320, 80
# To bound memory, both are divided for a model whose trace holds more values per time step.
LARGE_TRACE_SIZE, LARGE_TRACE_DIVISOR = 1200, 4
# A larger correction to the filtered state is discarded: where the filter diverged, the smoother
# can overflow.
MAX_SMOOTHING_CORRECTION = 4


class SmootherResult(NamedTuple):
    """State estimates for T samples and m state variables."""

    filtered: Array  # (T, m) the mean of each state, given the samples up to its time
    states: Array  # (T, m) the mean of each state, given all samples
    negative_log_likelihoods: Array  # (T,) of each sample given the earlier ones, up to a constant


def gather_segments(samples: Array, restart_mask: Array, indices: Array) -> kalman.Segments:
    """Gather the samples at `indices`, (T, L). An index out of range gives a missing sample."""
    values = np.ascontiguousarray(samples.take(indices, 0, mode="clip").swapaxes(1, 2), np.float32)
    observed = np.isfinite(values) & ((indices >= 0) & (indices < len(samples)))[:, None]
    restarts = restart_mask.take(indices, mode="clip") | (indices == 0)
    values[~observed] = 0
    return kalman.Segments(values, observed.astype(np.float32), restarts.astype(np.float32))


def _compute_estimates(trace: FilterTrace) -> SmootherResult:
    """The estimates of a smoothed trace, each with the lane axis last."""
    filtered = trace.features[:, : trace.jacobians.shape[1]]
    with np.errstate(all="ignore"):
        adjoints = np.einsum("tjil,tjl->til", trace.jacobians, trace.state_adjoints)
        correction = np.einsum("tijl,tjl->til", trace.covariances, adjoints)
    is_valid = np.abs(correction).max(axis=1, keepdims=True) < MAX_SMOOTHING_CORRECTION
    log_precisions = np.log(np.where(trace.precisions > 0, trace.precisions, 1))
    deviance = trace.innovations**2 * trace.precisions - log_precisions
    smoothed = filtered + np.where(is_valid, correction, 0)
    return SmootherResult(filtered, smoothed, deviance.sum(axis=1) / 2)


def smooth_series(
    model: StateSpaceModel,
    samples: Array,
    restart_mask: Array | None = None,
    moments: DisturbanceMoments | None = None,
    averaging_fraction: float = 1.0,
) -> SmootherResult:
    """Estimate the states of the float32 `model` from standardized `samples`, (T, p).

    A missing sample is NaN. `restart_mask`, (T,), is true at the first sample after a
    discontinuity. The moments of the smoothed disturbances are added to `moments`, if given.
    Each tanh is averaged over `averaging_fraction` of the state's covariance: the prediction-error
    method trains with 1, and 0 gives the plain extended Kalman filter.
    """
    if restart_mask is None:
        restart_mask = np.zeros(len(samples), bool)
    channel_count, state_size = model.observation_matrix.shape
    is_large = state_size * (2 * state_size + channel_count) > LARGE_TRACE_SIZE
    divisor = LARGE_TRACE_DIVISOR if is_large else 1
    length = min(MAX_SEGMENT_LENGTH // divisor, ceil(len(samples) / FLOAT32_LANES))
    overlap = SEGMENT_OVERLAP // divisor
    offsets = np.arange(-overlap, length + overlap)[:, None] + length * np.arange(FLOAT32_LANES)
    trace, step_weights = FilterTrace.allocate(len(offsets), model), np.ones(offsets.shape, "f4")
    accumulator = moments or DisturbanceMoments.allocate(model)
    blocks: tuple[list[Array], ...] = [], [], []
    for start in range(0, len(samples), length * FLOAT32_LANES):
        segments = gather_segments(samples, restart_mask, start + offsets)
        prior = kalman.GaussianState.make_prior(state_size)
        kalman.run_kalman_filter(model, prior, segments, trace, averaging_fraction)
        kalman.run_disturbance_smoother(
            model, trace, step_weights, accumulator, moments is not None
        )
        for block_list, estimate in zip(blocks, _compute_estimates(trace), strict=True):
            block_list.append(np.concatenate(np.moveaxis(estimate[overlap:-overlap], -1, 0)))
    return SmootherResult._make(
        np.concatenate(block_list)[: len(samples)].astype(float) for block_list in blocks
    )
