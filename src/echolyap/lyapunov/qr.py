"""The tangent-map protocol, and the QR iteration over it (Benettin et al. 1980)."""

from collections.abc import Iterator
from math import isnan
from typing import NamedTuple, Protocol

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_kernel
from echolyap.errors import DivergenceError
from echolyap.lyapunov.gram_schmidt import orthonormalize_rows

# Between two factorizations the tangents' norms may diverge by e^12, which leaves 10 valid digits.
MAX_LOG_SPREAD = 12.0
# A burst of this spread is assumed to recur, so it caps the interval between factorizations.
BURST_LOG_SPREAD = 1.5 * MAX_LOG_SPREAD
DEGENERATE_TANGENTS_MESSAGE = (
    "A tangent vector overflowed or vanished: the solution blew up, or a requested exponent is "
    "minus infinity. In the latter case, request only the exponents above it."
)


class TangentMap(Protocol):
    """A map that advances a state together with its tangent vectors.

    Attributes
    ----------
    dt : float
        Duration of one step.
    tangent_count : int
        Number of tangent vectors.
    channel_count : int
        Number of observed components of the state.
    """

    dt: float
    tangent_count: int
    channel_count: int

    def advance(self, samples: Array) -> None:
        """Take one step per row of `samples` (steps, channels), and store the observed state."""

    def get_tangents(self) -> Array:
        """Return the tangents in physical coordinates, with shape (dimension, tangent_count)."""

    def transform_tangents(self, matrix: Array) -> None:
        """Replace the tangents by `tangents @ matrix`, for an upper triangular `matrix`."""


class QRWindow(NamedTuple):
    """The result of one window of the QR iteration. The next window overwrites its arrays."""

    samples: Array  # (steps, channels)
    log_growth: Array  # (tangent_count,) logarithm of the diagonal of R
    basis: Array  # (tangent_count, dimension) Qᵀ at the end of the window
    r_inverse: Array  # (tangent_count, tangent_count) R⁻¹ over the whole window


@compile_kernel
def _factorize_tangents(
    tangents: Array, basis: Array, r_inverse: Array, log_growth: Array, window_r_inverse: Array
) -> float:
    """Factorize `tangents` into `basis` and `r_inverse`, which are shaped as in `QRWindow`.

    Accumulates R in `log_growth` and `window_r_inverse`. Returns the range of log(diag(R)) and 0,
    or NaN if R is singular or not finite.
    """
    tangent_count, dimension = basis.shape
    for k in range(tangent_count):
        for i in range(dimension):
            basis[k, i] = tangents[i, k]
    orthonormalize_rows(basis, None, r_inverse)
    min_log, max_log = 0.0, 0.0
    for k in range(tangent_count):  # invert R in place, column by column
        norm = r_inverse[k, k]
        if not 0.0 < norm < np.inf:
            return np.nan
        inverse_norm = 1 / norm
        for j in range(k):
            projection, r_inverse[j, k] = r_inverse[j, k], 0.0
            for i in range(j + 1):
                r_inverse[i, k] -= projection * r_inverse[i, j]
        r_inverse[k, k] = 1.0
        for i in range(k + 1):
            r_inverse[i, k] *= inverse_norm
        log_norm = np.log(norm)
        log_growth[k] += log_norm
        min_log, max_log = min(min_log, log_norm), max(max_log, log_norm)
    for i in range(tangent_count):
        for k in range(tangent_count - 1, i - 1, -1):
            total = 0.0
            for j in range(i, k + 1):
                total += window_r_inverse[i, j] * r_inverse[j, k]
            window_r_inverse[i, k] = total
    return max_log - min_log


def iterate_qr_windows(tangent_map: TangentMap, window_steps: int) -> Iterator[QRWindow]:
    """Advance `tangent_map` indefinitely, in windows of `window_steps` steps.

    Within a window, the interval between factorizations adapts to `MAX_LOG_SPREAD`.
    """
    tangent_count = tangent_map.tangent_count
    samples = np.empty((window_steps, tangent_map.channel_count))
    basis = np.empty((tangent_count, len(tangent_map.get_tangents())))
    log_growth, identity = np.empty(tangent_count), np.eye(tangent_count)
    r_inverse, window_r_inverse = identity.copy(), identity.copy()
    window = QRWindow(samples, log_growth, basis, window_r_inverse)
    interval, max_interval = 1, window_steps
    while True:
        log_growth.fill(0.0)
        window_r_inverse[:] = identity
        start = 0
        while start < window_steps:
            step_count = min(interval, window_steps - start)
            tangent_map.advance(samples[start : start + step_count])
            tangents = tangent_map.get_tangents()
            spread = _factorize_tangents(tangents, basis, r_inverse, log_growth, window_r_inverse)
            if isnan(spread):
                raise DivergenceError(DEGENERATE_TANGENTS_MESSAGE)
            tangent_map.transform_tangents(r_inverse)
            start += step_count
            safe_interval = int(step_count * MAX_LOG_SPREAD / (spread + 1e-9))
            if spread > BURST_LOG_SPREAD:
                max_interval = min(max_interval, safe_interval)
            interval = max(1, min(interval + 1, safe_interval, max_interval))
        yield window


def compute_trajectory(tangent_map: TangentMap, step_count: int) -> Array:
    """Advance a map that carries no tangents.

    Parameters
    ----------
    tangent_map : TangentMap
        The map, which is advanced in place.
    step_count : int
        Number of steps of length `tangent_map.dt`.

    Returns
    -------
    ndarray, shape (step_count, channels)
        The observed state after each step.
    """
    samples = np.empty((step_count, tangent_map.channel_count))
    tangent_map.advance(samples)
    return samples
