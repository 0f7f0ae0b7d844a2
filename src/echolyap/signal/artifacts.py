"""Outliers, transients and drift, which can be removed, and clipping, which cannot."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import Polynomial

from echolyap._runtime.arrays import Array
from echolyap.io.recording import Recording
from echolyap.io.snapshots import MAX_UNREDUCED_CHANNEL_COUNT
from echolyap.signal.config import ArtifactConfig
from echolyap.signal.statistics import extract_valid_rows, split_segments

BULK_QUANTILES = 0.01, 0.99
TREND_DEGREE = 3
# Without rounding, a noise-free tone would repeat its peak more exactly than its other values.
LEVEL_DECIMALS = 7
ADJACENT_LEVEL_COUNT = 3


def mask_outliers(recording: Recording, config: ArtifactConfig) -> Recording:
    """Replace outliers, such as a logger's -9999, by NaN, which the Kalman filter skips."""
    data = np.where(np.isfinite(recording.data), recording.data, np.nan)
    for channel in data.T:
        # A fill value is an extreme that may be frequent, so the quantiles exclude the extremes.
        bulk = channel[(channel > np.nanmin(channel)) & (channel < np.nanmax(channel))]
        if len(bulk) <= len(channel) / 2:
            bulk = channel[~np.isnan(channel)]
        low, high = np.quantile(bulk, BULK_QUANTILES)
        if high > low:
            margin = config.outlier_distance * (high - low)
            channel[(channel < low - margin) | (channel > high + margin)] = np.nan
    missing_count = np.isnan(data).any(axis=1).sum()
    if not missing_count:
        return recording
    note = f"{missing_count:,} of {len(data):,} samples are missing (NaN) or outliers"
    return recording.add_notes(f"{note}, and were skipped.", data=data)


def _get_reference_slice(length: int, config: ArtifactConfig) -> slice:
    start, stop = config.reference_interval
    return slice(int(start * length), int(stop * length))


def _find_settled_range(data: Array, config: ArtifactConfig) -> tuple[int, int]:
    """Return the start and stop row, without ends of an atypical mean or amplitude."""
    segment_count = min(
        config.transient_segment_count, len(data) // config.transient_min_segment_length
    )
    segments, reference = (
        split_segments(data, segment_count),
        _get_reference_slice(segment_count, config),
    )
    # A segment that is stuck at one value is atypical even where the amplitude varies widely.
    is_constant = np.ptp(segments, axis=1) == 0
    is_atypical = np.any(is_constant & ~is_constant[reference].any(axis=0), axis=1)
    min_margin = config.negligible_change * segments[reference].std(axis=(0, 1))
    for statistic in (segments.mean(axis=1), segments.std(axis=1)):
        low, high = statistic[reference].min(axis=0), statistic[reference].max(axis=0)
        margin = np.maximum(config.transient_margin * (high - low), min_margin)
        is_atypical |= np.any((statistic < low - margin) | (statistic > high + margin), axis=1)
    # One further segment is discarded next to each transient.
    start, stop, segment_length = 0, len(data), segments.shape[1]
    if is_atypical[0]:
        start = (np.flatnonzero(is_atypical[: reference.start])[-1] + 2) * segment_length
    if is_atypical[-1]:
        stop = (reference.stop + np.argmax(is_atypical[reference.stop :]) - 1) * segment_length
    return start, stop


def mask_transients(recording: Recording, config: ArtifactConfig) -> Recording:
    """Replace a transient at either end by NaN. Without one, return `recording` itself."""
    if np.isfinite(recording.data).sum(axis=0).min() < config.min_sample_count:
        return recording
    rows, valid_data = extract_valid_rows(recording.data)
    start, stop = _find_settled_range(valid_data, config)
    if stop - start == len(rows):
        return recording
    data, start_row, stop_row = recording.data.copy(), rows[start], rows[stop - 1] + 1
    data[:start_row] = data[stop_row:] = np.nan
    ends = []
    if start > 0:
        ends.append(f"first {start:,} samples, up to t = {recording.get_time(start_row):.4g}")
    if stop < len(rows):
        ends.append(
            f"last {len(rows) - stop:,} samples, from t = {recording.get_time(stop_row):.4g}"
        )
    notes = [f"The {end}, were discarded as a transient." for end in ends]
    return recording.add_notes(*notes, data=data)


def _subtract_drift(recording: Recording, config: ArtifactConfig) -> Recording:
    """Subtract only significant trends: one fitted to sampling fluctuations would add error."""
    rows, valid_data = extract_valid_rows(recording.data)
    means = split_segments(valid_data, config.drift_segment_count).mean(axis=1)
    centers = split_segments(rows[:, None], config.drift_segment_count).mean(axis=(1, 2))
    for index, name in enumerate(recording.channel_names[: recording.sensor_count]):
        trend = Polynomial.fit(centers, means[:, index], TREND_DEGREE)
        fitted = trend(centers)
        is_significant = fitted.std() > config.drift_min_snr * (means[:, index] - fitted).std()
        min_amplitude = config.negligible_change * valid_data[:, index].std()
        if is_significant and fitted.std() > min_amplitude > 0:
            data = recording.data.copy()
            data[:, index] -= trend(np.arange(len(data))) - trend(rows).mean()
            note = f"Channel {name!r} drifts. A cubic trend was subtracted."
            recording = recording.add_notes(note, data=data)
    return recording


def correct_for_multiplicity(config: ArtifactConfig, sensor_count: int) -> ArtifactConfig:
    """Raise the thresholds for many sensors, one of which would otherwise exceed them by chance."""
    factor = max(1.0, np.log(sensor_count) / np.log(MAX_UNREDUCED_CHANNEL_COUNT))
    return replace(
        config,
        transient_margin=factor * config.transient_margin,
        drift_min_snr=factor * config.drift_min_snr,
    )


def remove_drift_and_transients(run: Recording, config: ArtifactConfig) -> Recording:
    """Detrend one uninterrupted run, and replace its transients by NaN."""
    if np.isfinite(run.data).sum(axis=0).min() < config.min_sample_count:
        return run
    # Detrending would hide clipping.
    if diagnose_clipping(run, config):
        return run
    # Drift resembles a transient at both ends, so it is tried as the sole cause first.
    detrended = _subtract_drift(run, config)
    if mask_transients(detrended, config) is detrended:
        return detrended
    settled = mask_transients(run, config)
    return settled if diagnose_clipping(settled, config) else _subtract_drift(settled, config)


def diagnose_clipping(recording: Recording, config: ArtifactConfig) -> str | None:
    """Return a rejection reason if a sensor's samples accumulate at an end of its range."""
    _, data = extract_valid_rows(recording.data)
    reference = _get_reference_slice(len(data), config)
    sensor_names = recording.channel_names[: recording.sensor_count]
    clipped_fractions: dict[str, float] = {}
    for name, channel in zip(sensor_names, data.T, strict=False):
        levels = np.round(channel[reference] / (np.ptp(channel) or 1), LEVEL_DECIMALS)
        _, counts = np.unique(levels, return_counts=True)
        if len(counts) <= config.max_discrete_level_count:
            continue
        for ordered_counts in (counts, counts[::-1]):
            extreme_count, *adjacent_counts = ordered_counts[: 1 + ADJACENT_LEVEL_COUNT]
            fraction = extreme_count / len(levels)
            is_peak = extreme_count > config.clipping_count_ratio * max(adjacent_counts)
            if is_peak and fraction > config.clipping_min_fraction:
                clipped_fractions.setdefault(name, fraction)
    # The points of a field that pulses cross rest at one level in between.
    if not clipped_fractions or len(clipped_fractions) > config.max_clipped_channel_count:
        return None
    name, fraction = next(iter(clipped_fractions.items()))
    return (
        f"Channel {name!r} is clipped: {fraction:.0%} of its samples lie at one end of its range. "
        "Record again with less gain, or exclude this channel."
    )
