"""Selection of the channels that carry information on the dynamics."""

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.io.recording import Recording
from echolyap.io.snapshots import MAX_UNREDUCED_CHANNEL_COUNT
from echolyap.signal import statistics
from echolyap.signal.config import ChannelConfig, SignalConfig
from echolyap.signal.downsampling import downsample_recording
from echolyap.signal.power_spectrum import PowerSpectrum, compute_steady_tone_fraction
from echolyap.signal.surrogates import run_surrogate_test

# These two bound the run time on a long recording.
MAX_INSPECTED_SAMPLE_COUNT = 200_000
MAX_REGRESSION_STEP_COUNT = 5000
REGRESSION_SHIFTS = range(-2, 3)  # in correlation times
MIN_STEPS_PER_FEATURE = 20  # limits overfitting in a short series
MAX_TRIGGER_SWITCH_RATE = 0.9  # per sample
MAX_PASSED_TEST_COUNT = 3
DUPLICATE_CORRELATION = 1 - 1e-10


def drop_channels(recording: Recording, mask: Array, reason: str) -> Recording:
    """Drop the channels where `mask` is true. `reason` completes the note "Channel 'x' ..."."""
    if not mask.any():
        return recording
    names = np.array(recording.channel_names)
    dropped_names = ", ".join(map(repr, names[mask].tolist()))
    if mask[: recording.sensor_count].all():
        raise InputError(f"No channel is left: {dropped_names} {reason}.")
    return recording.add_notes(
        f"Channel {dropped_names} {reason}, and was excluded.",
        data=recording.data[:, ~mask],
        channel_names=tuple(names[~mask].tolist()),
    )


def drop_constant_channels(recording: Recording) -> Recording:
    """A channel can be constant in the selected interval, although it varies in the file."""
    varies = np.fmin.reduce(recording.data, axis=0) < np.fmax.reduce(recording.data, axis=0)
    return drop_channels(recording, ~varies, "is constant or empty in this segment")


def drop_incomplete_channels(recording: Recording, config: ChannelConfig) -> Recording:
    valid_counts = np.isfinite(recording.data).sum(axis=0)
    is_incomplete = valid_counts <= config.min_valid_fraction * valid_counts.max()
    return drop_channels(recording, is_incomplete, "has too many missing samples")


def drop_redundant_channels(recording: Recording) -> Recording:
    """Drop constant channels, and those that are an affine function of an earlier one."""
    is_constant = np.ptp(statistics.interpolate_missing(recording.data), axis=0) == 0
    recording = drop_channels(recording, is_constant, "is constant")
    correlations = np.atleast_2d(np.corrcoef(statistics.interpolate_missing(recording.data).T))
    is_duplicate = np.tril(np.abs(correlations) > DUPLICATE_CORRELATION, -1).any(axis=1)
    return drop_channels(recording, is_duplicate, "duplicates another channel")


def _is_trigger(channel: Array, config: ChannelConfig) -> bool:
    """Whether `channel` only switches between two levels."""
    if np.ptp(channel) == 0:
        return False
    is_high = channel > (channel.min() + channel.max()) / 2
    levels = np.where(is_high, np.median(channel[is_high]), np.median(channel[~is_high]))
    residuals = channel - levels
    level_fraction = np.mean(np.abs(residuals) < config.trigger_level_tolerance * np.ptp(levels))
    is_flat = residuals.std() < config.trigger_max_residual * channel.std()
    return bool(is_flat and level_fraction > config.trigger_min_level_fraction)


def drop_trigger_channels(recording: Recording, config: ChannelConfig) -> Recording:
    """Drop the sensors that switch between two levels, unless all do."""
    if recording.sensor_count < 2:
        return recording
    data = statistics.interpolate_missing(recording.data[-MAX_INSPECTED_SAMPLE_COUNT:])
    is_trigger = np.zeros(len(recording.channel_names), bool)
    for index in range(recording.sensor_count):
        is_trigger[index] = _is_trigger(data[:, index], config)
    if recording.sensor_count > MAX_UNREDUCED_CHANNEL_COUNT:
        # A site of a lattice in a two-band regime changes its level at every sample.
        is_high = data > data.mean(axis=0)
        is_trigger &= np.mean(is_high[1:] != is_high[:-1], axis=0) < MAX_TRIGGER_SWITCH_RATE
    if is_trigger.sum() == recording.sensor_count:
        return recording
    return drop_channels(recording, is_trigger, "switches between two levels, like a trigger")


def _compute_explained_variance(
    target: Array, predictors: Array, lag: int, rng: np.random.Generator, config: ChannelConfig
) -> float:
    """Return the adjusted R² of a nonlinear regression on past, present and future predictors."""
    components = statistics.compute_principal_components(predictors)
    shifted = [np.roll(components, shift * lag, axis=0) for shift in REGRESSION_SHIFTS]
    regressors = np.column_stack([np.ones(len(target)), *shifted])
    feature_count = min(config.regression_feature_count, len(target) // MIN_STEPS_PER_FEATURE)
    weights = rng.standard_normal((regressors.shape[1], feature_count)) / 2
    design = np.hstack([regressors, np.tanh(regressors @ weights)])
    residuals = target - design @ np.linalg.lstsq(design, target)[0]
    return float(1 - residuals.var() / target.var() / (1 - design.shape[1] / len(target)))


def _is_linear_noise(channel: Array, config: SignalConfig) -> bool:
    """Whether `channel` shows neither nonlinearity nor steady tones."""
    series = downsample_recording(channel[:, None], config=config.downsampling).series
    p_value = run_surrogate_test(series, make_rng(0, "channel"), config.surrogates).p_value
    if p_value <= config.channels.significance_level:
        return False
    gaussianized = statistics.gaussianize_channels(series.interpolated)
    tone_fraction = compute_steady_tone_fraction(gaussianized, config.tones)
    return tone_fraction < config.channels.min_explained_variance


def drop_noise_channels(recording: Recording, config: SignalConfig) -> Recording:
    """Drop the sensors that are noise and unrelated to the other channels, unless all are."""
    if recording.sensor_count < 2:
        return recording
    data = statistics.interpolate_missing(recording.data[-MAX_INSPECTED_SAMPLE_COUNT:])
    if np.any(np.ptp(data, axis=0) == 0):
        return recording
    series = downsample_recording(data, config=config.downsampling).series
    signal, rng = series.interpolated[-MAX_REGRESSION_STEP_COUNT:], make_rng(0, "channels")
    channel_count, threshold = data.shape[1], config.channels.min_explained_variance
    # A correlation with one other channel makes the regression unnecessary.
    with np.errstate(invalid="ignore"):
        max_r_squared = np.max(np.corrcoef(signal.T) ** 2 - np.eye(channel_count), axis=1)
    is_noise = np.zeros(channel_count, bool)
    candidates = np.flatnonzero(max_r_squared[: recording.sensor_count] < threshold)
    has_many_candidates = len(candidates) > MAX_UNREDUCED_CHANNEL_COUNT
    if has_many_candidates:
        candidates = candidates[np.argsort(max_r_squared[candidates], kind="stable")]
    for tested_count, index in enumerate(candidates):
        # If the least correlated channels are not noise, the others need no test.
        if has_many_candidates and tested_count - is_noise.sum() >= MAX_PASSED_TEST_COUNT:
            break
        predictors = np.delete(signal, index, axis=1)
        explained_variance = _compute_explained_variance(
            signal[:, index], predictors, round(series.correlation_time), rng, config.channels
        )
        if explained_variance < threshold:
            is_noise[index] = _is_linear_noise(data[:, index], config)
    if is_noise.sum() == recording.sensor_count:
        return recording
    return drop_channels(recording, is_noise, "is noise that is unrelated to the other channels")


def find_drive_candidates(recording: Recording, config: SignalConfig) -> list[str]:
    """Return the names of the sensors that are a pure tone, unless all are."""
    if recording.sensor_count < 2:
        return []
    names = []
    for index, name in enumerate(recording.channel_names[: recording.sensor_count]):
        channel = recording.data[-MAX_INSPECTED_SAMPLE_COUNT:, [index]]
        tones = PowerSpectrum.from_samples(channel, config=config.tones).find_tones(config.tones)
        if tones and tones[0].share > config.channels.drive_min_power_fraction:
            names.append(name)
    return names if len(names) < min(recording.sensor_count, MAX_UNREDUCED_CHANNEL_COUNT) else []
