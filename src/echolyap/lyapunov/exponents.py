"""Lyapunov exponents from a run of fixed length, their standard errors, and the dimension."""

from dataclasses import dataclass
from itertools import islice
from math import ceil

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.lyapunov.qr import TangentMap, iterate_qr_windows

MAX_STORED_BLOCKS = 200
MAX_STORED_ROWS = 100_000  # of finite-time exponents, and of samples
BATCH_COUNT = 40
ALIGNMENT_LYAPUNOV_TIMES = 10  # transient in which random tangents converge to the Lyapunov basis


def compute_kaplan_yorke(exponents: Array, complete: bool = False) -> float | None:
    """Compute the Kaplan-Yorke dimension.

    Parameters
    ----------
    exponents : ndarray, shape (exponent_count,)
        The leading Lyapunov exponents, in any order.
    complete : bool
        Whether the system has no further exponents.

    Returns
    -------
    float or None
        None if the spectrum is incomplete and its sum is not negative.
    """
    descending = np.sort(exponents)[::-1]
    partial_sums = np.concatenate([[0.0], np.cumsum(descending)])
    integer_part = int(np.sum(partial_sums[1:] >= 0))
    if integer_part == len(descending):
        return float(integer_part) if complete else None
    return float(integer_part + partial_sums[integer_part] / -descending[integer_part])


def compute_standard_error(samples: Array) -> Array:
    """The standard error of the mean of independent `samples`, along the first axis."""
    return np.std(samples, axis=0, ddof=1) / np.sqrt(len(samples))


def compute_batch_means(blocks: Array) -> Array:
    """Average consecutive rows in batches that are long enough to be treated as independent."""
    batches = np.array_split(blocks, min(BATCH_COUNT, len(blocks)))
    return np.array([batch.mean(axis=0) for batch in batches])


@dataclass(frozen=True)
class LyapunovRun:
    """The summary of a QR iteration. Its size is bounded, whatever the duration.

    Attributes
    ----------
    duration : float
        Length of the run. All rates are per unit of this time.
    blocks : ndarray, shape (block_count, exponent_count)
        Mean growth rates over consecutive blocks of equal length.
    finite_time : ndarray, shape (window_count, exponent_count)
        Finite-time exponents of evenly spaced single windows.
    samples : ndarray, shape (sample_count, channels)
        Evenly spaced observations of the state.
    """

    duration: float
    blocks: Array
    finite_time: Array
    samples: Array

    @property
    def exponents(self) -> Array:
        """The Lyapunov exponents, in the order of the tangents."""
        return self.blocks.mean(axis=0)

    @property
    def batch_means(self) -> Array:
        """Batch means of the growth rates, with shape (batch_count, exponent_count)."""
        return compute_batch_means(self.blocks)

    @property
    def errors(self) -> Array:
        """Standard errors of `exponents`, by the method of batch means."""
        return compute_standard_error(self.batch_means)

    @property
    def running_means(self) -> tuple[Array, Array]:
        """The end time of each block, and the mean growth rates up to that time."""
        counts = np.arange(1, len(self.blocks) + 1)
        return counts * self.duration / len(counts), self.blocks.cumsum(axis=0) / counts[:, None]

    def rescale_time(self, unit: float) -> LyapunovRun:
        """Convert the run to a time axis on which its unit of time has length `unit`."""
        return LyapunovRun(
            self.duration * unit, self.blocks / unit, self.finite_time / unit, self.samples
        )


def compute_exponents(
    tangent_map: TangentMap, duration: float, window: float, transient: float
) -> LyapunovRun:
    """Compute the leading `tangent_map.tangent_count` Lyapunov exponents by QR iteration.

    Parameters
    ----------
    tangent_map : TangentMap
        The map, which is advanced in place. All times are in the unit of its `dt`.
    duration : float
        Averaging time, rounded to whole blocks of windows.
    window : float
        Averaging time of the finite-time exponents, rounded to whole steps.
    transient : float
        Initial time to discard while the tangents align.

    Returns
    -------
    LyapunovRun

    References
    ----------
    Benettin et al. (1980).
    """
    window_steps = max(1, round(window / tangent_map.dt))
    window = window_steps * tangent_map.dt
    requested_windows = max(2, round(duration / window))
    block_windows = ceil(requested_windows / MAX_STORED_BLOCKS)
    blocks = np.zeros((round(requested_windows / block_windows), tangent_map.tangent_count))
    window_count = len(blocks) * block_windows
    step_count = window_count * window_steps
    window_stride = ceil(window_count / MAX_STORED_ROWS)
    sample_stride = ceil(step_count / MAX_STORED_ROWS)
    log_growths = np.empty((ceil(window_count / window_stride), tangent_map.tangent_count))
    samples = np.empty((ceil(step_count / sample_stride), tangent_map.channel_count), np.float32)
    first_window, sample_count = round(transient / window), 0
    windows = iterate_qr_windows(tangent_map, window_steps)
    for index, result in enumerate(islice(windows, first_window, first_window + window_count)):
        blocks[index // block_windows] += result.log_growth
        log_growths[index // window_stride] = result.log_growth
        subsampled = result.samples[-index * window_steps % sample_stride :: sample_stride]
        samples[sample_count : sample_count + len(subsampled)] = subsampled
        sample_count += len(subsampled)
    block_rates = blocks / (block_windows * window)
    return LyapunovRun(window_count * window, block_rates, log_growths / window, samples)
