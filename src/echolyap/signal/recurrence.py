"""A model-free estimate of the Kolmogorov-Sinai entropy h, from match lengths.

Among N segments of a series, the k-th longest match of a given one lasts (ln N - ln k) / h steps,
up to a constant (Ornstein and Weiss 1993). By Pesin's identity, h is the sum of the positive
Lyapunov exponents.
"""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_kernel
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, RecurrenceConfig
from echolyap.signal.statistics import compute_principal_components

INDEPENDENT_DISTANCE = 2.0  # mean squared difference of independent samples of unit variance
MIN_THRESHOLD = 1e-3  # lets an exactly periodic series match itself
PAIR_COUNT = 4000  # random pairs from which a quantile of the distance is estimated
AVERAGE_TRUNCATION = 3  # window lengths after which the exponential average is truncated
BURN_IN_DIVISOR = 10  # the start of the series truncates the matches in its first tenth


class RecurrenceStatistics(NamedTuple):
    #: Kolmogorov-Sinai entropy, per step.
    entropy: float
    #: Median length of the longest match, as a fraction of the series.
    recurrence_length: float


@compile_kernel
def _find_longest_matches(
    signal: Array, window_length: int, threshold: float, stride: int, longest: Array
) -> None:
    """Find the longest diagonal lines of the recurrence plot that end at every `stride`-th row.

    `signal` is float32 of shape (channels, steps). `longest`, zeros of shape (references, matches),
    receives their lengths in descending order. The distance is an exponential moving average of
    the squared difference over `window_length` steps. Adjacent diagonals count as one line.
    """
    step_count, rate, limit = signal.shape[1], np.float32(1 / window_length), np.float32(threshold)
    # Indexed by diagonal, so that advancing all of them by one step is one in-place loop.
    all_distances = np.full(2 * step_count, INDEPENDENT_DISTANCE, np.float32)
    all_lengths = np.zeros(2 * step_count, np.float32)
    for i in range(step_count):
        distances, lengths = all_distances[step_count - i :], all_lengths[step_count - i :]
        for channel in signal:
            sample = channel[i]
            for j in range(step_count):
                distances[j] += rate * (sample - channel[j]) * (sample - channel[j])
        for j in range(step_count):
            lengths[j] = lengths[j] + np.float32(1) if distances[j] < limit else np.float32(0)
            distances[j] -= rate * distances[j]
        if i % stride == 0 and i // stride < len(longest):
            candidate, ranking = 0.0, longest[i // stride]
            for j in range(step_count):
                if j == i or (candidate < 0 and lengths[j] > 0):
                    candidate = -1.0  # excludes the main diagonal and its neighbors
                elif lengths[j] > 0:
                    candidate = max(candidate, lengths[j])
                elif candidate:
                    for k in range(len(ranking)):  # insertion sort
                        displaced = min(ranking[k], candidate)
                        ranking[k] = max(ranking[k], candidate)
                        candidate = displaced
                    candidate = 0.0


def _estimate_distance_quantile(
    signal: Array, window_length: int, fraction: float, rng: np.random.Generator
) -> float:
    """Return the averaged squared distance within which `fraction` of all pairs of times lie."""
    delays = np.arange(min(AVERAGE_TRUNCATION * window_length, len(signal) // 4))
    first, second = rng.integers(len(delays), len(signal), (2, PAIR_COUNT, 1))
    weights = (1 - 1 / window_length) ** delays
    squared_distances = np.sum((signal[first - delays] - signal[second - delays]) ** 2, axis=2)
    return float(np.quantile(squared_distances @ weights / weights.sum(), fraction))


def compute_recurrence_statistics(
    samples: Array,
    noise_variance: float,
    rng: np.random.Generator,
    config: RecurrenceConfig = DEFAULT_SIGNAL_CONFIG.recurrence,
) -> RecurrenceStatistics:
    """Estimate the entropy of `samples`, shape (steps, channels), and its typical match length.

    `noise_variance` is the fraction of the variance that is measurement noise, which a match must
    tolerate.
    """
    signal = compute_principal_components(samples[-config.max_step_count :]).astype(np.float32)
    step_count = len(signal)
    max_threshold = config.max_threshold + config.noise_allowance * noise_variance
    # A long window averages the noise out, but under strong chaos it leaves no near pairs.
    for window_length in config.window_lengths:
        near_distance = _estimate_distance_quantile(
            signal, window_length, config.near_pair_fraction, rng
        )
        if near_distance < max_threshold / 2:
            break
    threshold = min(
        config.threshold_factor * near_distance + MIN_THRESHOLD,
        max_threshold,
        INDEPENDENT_DISTANCE / 2,
    )

    stride = max(1, step_count // config.reference_count)
    longest = np.zeros((step_count // stride, config.match_count))
    _find_longest_matches(np.ascontiguousarray(signal.T), window_length, threshold, stride, longest)
    longest = longest[len(longest) // BURN_IN_DIVISOR :]
    match_length = float(np.median(longest[:, 0])) + window_length

    # Lines that the ends of the series truncate are tied, and only their length bounds the entropy.
    entropy = np.log(step_count) / match_length
    # The excess of the longer matches over the last ranked one is exponential, with mean 1 / h.
    complete = longest[longest[:, -1] > 0]
    excess = complete[:, :-1] - complete[:, -1:]
    if excess.any():
        entropy = min(entropy, 1 / excess.mean())
    return RecurrenceStatistics(float(entropy), match_length / step_count)
