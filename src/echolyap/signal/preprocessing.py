"""The preprocessing pipeline: it cleans a recording, or gives the reason for rejecting it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.io.recording import Recording
from echolyap.io.runs import concatenate_runs, split_runs, trim_missing
from echolyap.signal import artifacts, channels, stationarity
from echolyap.signal.angles import encode_angles
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, SignalConfig
from echolyap.signal.notch import remove_tone
from echolyap.signal.statistics import extract_valid_rows

MIN_SAMPLE_COUNT = 200


class PreprocessedRecording(NamedTuple):
    #: The cleaned recording, whose channels are divided by `scales`.
    recording: Recording
    #: The scale of each channel, a power of two.
    scales: Array
    #: Why the recording cannot be analyzed, or None if it can.
    rejection_reason: str | None = None
    #: Growth factor of the amplitude, before transients were removed.
    amplitude_growth: float = 1.0


def compute_scale(channel: Array) -> float:
    """Return a power of two near the typical magnitude.

    Division by it is exact, and keeps squares within the floating-point range.
    """
    magnitudes = np.abs(channel[np.isfinite(channel) & (channel != 0)])
    _, exponent = np.frexp(np.median(magnitudes))
    return 2.0**exponent


def diagnose_short_recording(sample_count: int) -> str | None:
    if sample_count >= MIN_SAMPLE_COUNT:
        return None
    return (
        f"The recording is too short: it has {sample_count} samples, and at least "
        f"{MIN_SAMPLE_COUNT} are required. Record for longer, ideally 10,000 samples or more."
    )


def _clean_recording(
    recording: Recording, notches: Sequence[float], config: SignalConfig
) -> tuple[Recording, str | None, float]:
    """Return the cleaned recording, the rejection reason, and the growth of the amplitude."""
    recording = channels.drop_incomplete_channels(recording, config.channels)
    recording = artifacts.mask_outliers(recording, config.artifacts)
    if reason := diagnose_short_recording(np.isfinite(recording.data).any(axis=1).sum()):
        return recording, reason, 1.0

    recording = channels.drop_redundant_channels(trim_missing(recording))
    for frequency in notches:
        recording = remove_tone(recording, frequency, config.tones)
    recording = channels.drop_trigger_channels(recording, config.channels)
    recording = channels.drop_noise_channels(recording, config)

    runs = split_runs(recording)
    thresholds = artifacts.correct_for_multiplicity(config.artifacts, recording.sensor_count)
    settled = concatenate_runs(
        [artifacts.remove_drift_and_transients(run, thresholds) for run in runs]
    )
    if decay := stationarity.diagnose_decay(recording, settled, config.stationarity):
        return recording, decay, 1.0
    settled = channels.drop_redundant_channels(settled)
    if change := stationarity.diagnose_nonstationarity(settled, config.stationarity):
        return recording, change, 1.0
    if clipping := artifacts.diagnose_clipping(settled, config.artifacts):
        return recording, clipping, 1.0

    if drive_names := channels.find_drive_candidates(settled, config):
        settled = settled.add_notes(
            f"Channel {', '.join(map(repr, drive_names))} is a pure tone. If it is a drive, name "
            "it with --inputs."
        )
    _, valid_data = extract_valid_rows(recording.data)
    return settled, None, stationarity.compute_amplitude_growth(valid_data)


def preprocess_recording(
    recording: Recording,
    notches: Sequence[float] = (),
    config: SignalConfig = DEFAULT_SIGNAL_CONFIG,
) -> PreprocessedRecording:
    """Scale and clean a recording, and check that it can be analyzed.

    Wrapped angles are encoded. Outliers, uninformative channels, drift, transients and the tones at
    `notches` (cycles per unit of time) are removed, each with a note. A rejected recording (too
    short, decaying, nonstationary or clipped) keeps its drift and transients.
    """
    recording = encode_angles(recording, config.channels)
    scales = dict(zip(recording.channel_names, map(compute_scale, recording.data.T), strict=True))
    scaled = replace(recording, data=recording.data / list(scales.values()))
    cleaned, rejection_reason, growth = _clean_recording(scaled, notches, config)
    channel_scales = np.array([scales[name] for name in cleaned.channel_names])
    return PreprocessedRecording(trim_missing(cleaned), channel_scales, rejection_reason, growth)
