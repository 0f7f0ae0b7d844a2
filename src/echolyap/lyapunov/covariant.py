"""Covariant Lyapunov vectors (Ginelli et al. 2007), and the angles between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_kernel
from echolyap.lyapunov.exponents import compute_exponents
from echolyap.lyapunov.qr import TangentMap, iterate_qr_windows

ANGLE_BIN_COUNT = 45
BUFFER_SIZE = 4_000_000  # doubles stored for the backward pass, and again in the result
BACKWARD_E_FOLDS = 20  # the decay after which the backward pass is independent of its start
# Lengths in QR windows. Consecutive segments overlap by the transient of the backward pass.
PILOT_LENGTH, PILOT_TRANSIENT = 2000, 200
MIN_OVERLAP, MAX_OVERLAP = 100, 20_000
MIN_BUFFER_OVERLAP = 20  # used even if it exceeds BUFFER_SIZE
OVERLAPS_PER_SEGMENT = 3


@dataclass(frozen=True, repr=False, eq=False)
class CovariantVectors:
    """Covariant Lyapunov vectors along a trajectory, and the distribution of their angles.

    The densities cover the whole trajectory. `states` and `vectors` are truncated to 32 MB.

    Attributes
    ----------
    dt : float
        The time between samples.
    states : ndarray of shape (samples, variables)
        The trajectory.
    vectors : ndarray of shape (samples, coordinates, vector_count)
        Unit vectors in physical coordinates, in the order of the exponents. The coordinates are
        the variables of a flow or a map. They span the delay interval of a delay equation, and
        the window of samples of a network.
    angles : ndarray of shape (45,)
        The centers of the histogram bins, between 0 and 90 degrees.
    densities : dict of (int, int) to ndarray of shape (45,)
        ``densities[i, j]`` is the probability density, per degree, of the angle between the
        vectors with zero-based indices i < j.
    """

    dt: float
    states: Array
    vectors: Array
    angles: Array
    densities: dict[tuple[int, int], Array]

    def __repr__(self) -> str:
        return f"CovariantVectors(vectors of shape {self.vectors.shape}, dt={self.dt:g})"


@compile_kernel
def _run_backward_pass(r_inverses: Array) -> Array:
    """Return the coefficients of the covariant vectors in the Gram-Schmidt basis.

    `r_inverses` and the result are upper triangular, of shape (windows, vectors, vectors).
    """
    coefficients = np.empty_like(r_inverses)
    iterate = np.triu(np.ones_like(r_inverses[0]))
    for t in range(len(r_inverses) - 1, -1, -1):
        coefficients[t] = iterate / np.sqrt(np.sum(iterate * iterate, axis=0))
        iterate = r_inverses[t] @ coefficients[t]
    return coefficients


def _estimate_overlap(tangent_map: TangentMap, window_steps: int) -> int:
    """Estimate from a pilot run how many QR windows the vectors need to converge."""
    window, vector_count = window_steps * tangent_map.dt, tangent_map.tangent_count
    pilot = compute_exponents(tangent_map, PILOT_LENGTH * window, window, PILOT_TRANSIENT * window)
    gap = np.abs(np.diff(pilot.exponents)).min(initial=np.inf) * window
    overlap = max(MIN_OVERLAP, BACKWARD_E_FOLDS / (gap + 1e-12))
    # Vectors of equal exponents never converge, since only their span is defined: cap the overlap.
    doubles_per_window = vector_count * (len(tangent_map.get_tangents()) + vector_count)
    buffer_overlap = BUFFER_SIZE // (OVERLAPS_PER_SEGMENT * doubles_per_window)
    return int(min(overlap, MAX_OVERLAP, max(MIN_BUFFER_OVERLAP, buffer_overlap)))


def iterate_segments(tangent_map: TangentMap, window_steps: int) -> Iterator[tuple[Array, Array]]:
    """Yield consecutive segments of states and covariant vectors, one per QR window."""
    overlap = _estimate_overlap(tangent_map, window_steps)
    windows = islice(iterate_qr_windows(tangent_map, window_steps), overlap, None)
    buffer: list[tuple[Array, Array, Array]] = []
    while True:
        for window in islice(windows, OVERLAPS_PER_SEGMENT * overlap - len(buffer)):
            buffer.append((window.samples[-1].copy(), window.basis.copy(), window.r_inverse.copy()))
        states, bases, r_inverses = map(np.array, zip(*buffer, strict=True))
        yield states[:-overlap], (bases.mT @ _run_backward_pass(r_inverses))[:-overlap]
        del buffer[:-overlap]


def compute_covariant_vectors(
    tangent_map: TangentMap, window_steps: int, sample_count: int
) -> CovariantVectors:
    """Compute covariant Lyapunov vectors in overlapping segments, so that memory is bounded.

    Parameters
    ----------
    tangent_map : TangentMap
        A solver or a closed-loop network, with one tangent vector per covariant vector. It is
        advanced in place.
    window_steps : int
        The number of steps of ``tangent_map.dt`` between samples.
    sample_count : int
        The number of samples.

    Returns
    -------
    CovariantVectors

    References
    ----------
    Ginelli et al. (2007).
    """
    vector_count = tangent_map.tangent_count
    edges, bin_width = np.linspace(0, 90, ANGLE_BIN_COUNT + 1, retstep=True)
    histograms = {pair: np.zeros(ANGLE_BIN_COUNT) for pair in combinations(range(vector_count), 2)}
    doubles_per_sample = vector_count * len(tangent_map.get_tangents()) + tangent_map.channel_count
    capacity = BUFFER_SIZE // doubles_per_sample
    stored_segments, offset = [], 0
    for states, vectors in iterate_segments(tangent_map, window_steps):
        states, vectors = states[: sample_count - offset], vectors[: sample_count - offset]
        angles = np.degrees(np.arccos(np.minimum(1, np.abs(vectors.mT @ vectors))))
        for (i, j), histogram in histograms.items():
            histogram += np.histogram(angles[:, i, j], edges)[0]
        if offset < capacity:
            stored_segments.append((states[: capacity - offset], vectors[: capacity - offset]))
        offset += len(states)
        if offset == sample_count:
            break
    states, vectors = map(np.concatenate, zip(*stored_segments, strict=True))
    densities = {pair: counts / (sample_count * bin_width) for pair, counts in histograms.items()}
    bin_centers = edges[:-1] + bin_width / 2
    return CovariantVectors(window_steps * tangent_map.dt, states, vectors, bin_centers, densities)
