"""The series of mode coefficients that field networks learn."""

from dataclasses import dataclass

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.inference.fields.config import FieldConfig
from echolyap.signal.pod import PodBasis
from echolyap.signal.preprocessing import MIN_SAMPLE_COUNT

MIN_RUN_LENGTH = 5


@dataclass(frozen=True)
class FieldSeries:
    """Block averages of the leading coefficients. A finite impulse response keeps the exponents."""

    samples: Array  # (T, r), float32
    restart_mask: Array  # (T,): whether a step does not follow its predecessor
    start_rows: Array  # (T,): the snapshot at which each step begins
    block_length: int
    basis: PodBasis
    training_count: int  # the remaining steps validate

    def get_transitions(self, stop: int | None = None) -> Array:
        """Return the steps before `stop` that have a successor there."""
        return np.flatnonzero(~self.restart_mask[1:stop])


def diagnose_fragmentation(restart_mask: Array) -> str | None:
    """Return why gaps leave too few consecutive snapshots for `make_series`, if they do."""
    lengths = np.bincount(np.cumsum(restart_mask))
    if (usable_count := lengths[lengths >= MIN_RUN_LENGTH].sum()) >= max(
        MIN_SAMPLE_COUNT, len(restart_mask) / 2
    ):
        return None
    return (
        f"Gaps fragment the recording: {usable_count:,} of {len(restart_mask):,} snapshots lie in "
        f"runs of at least {MIN_RUN_LENGTH}. Half of them, and {MIN_SAMPLE_COUNT}, are required."
    )


def _select_mode_count(basis: PodBasis, config: FieldConfig) -> int:
    variances = basis.variances
    tails = 1 - np.cumsum(variances) / variances.sum()
    counts = np.arange(1, len(variances) + 1)
    log_shares = np.interp(counts, config.truncation_mode_counts, np.log(config.truncation_shares))
    return int(counts[np.argmax(tails < np.exp(log_shares))])


def _select_block_length(coefficients: Array, run_count: int, config: FieldConfig) -> int:
    """Modes are weighted by their amplitude, so that slow large scales do not hide fast ones."""
    weighted = coefficients / np.sqrt(coefficients.std(axis=0))
    # Lag 1 is the reference, since white measurement noise contributes only to lag 0.
    reference, length = np.vdot(weighted[1:], weighted[:-1]), 1
    if reference < np.vdot(weighted, weighted) / 2:
        return length
    max_length = len(weighted) // max(config.min_step_count, MIN_RUN_LENGTH**2 * run_count)
    while (lag := max(length + 1, length * 5 // 4)) <= max_length:
        if np.vdot(weighted[lag:], weighted[:-lag]) < config.min_step_autocorrelation * reference:
            break
        length = lag
    return length


def make_series(
    coefficients: Array, basis: PodBasis, restart_mask: Array, config: FieldConfig
) -> FieldSeries:
    """Truncate `coefficients`, (snapshots, modes), and average those of an oversampled field."""
    mode_count = _select_mode_count(basis, config)
    coefficients = np.ascontiguousarray(coefficients[:, :mode_count], np.float32)
    length = _select_block_length(coefficients, 1 + restart_mask.sum(), config)
    count = len(coefficients) // length
    means = coefficients[: count * length].reshape(count, length, -1).mean(axis=1)
    restarts = restart_mask[: count * length].reshape(count, length)
    steps = np.flatnonzero(~restarts[:, 1:].any(axis=1))  # the others span two runs
    is_restart = restarts[steps, 0] | (np.diff(steps, prepend=steps[0]) != 1)
    pair_counts = np.cumsum(~is_restart)
    training_count = int(np.sum(pair_counts <= (1 - config.validation_fraction) * pair_counts[-1]))
    truncated = basis.truncate(mode_count)
    return FieldSeries(means[steps], is_restart, length * steps, length, truncated, training_count)
