"""Clean a recording of many channels, and reduce it to the coefficients of its POD modes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper, map_serially
from echolyap._runtime.rng import make_rng
from echolyap.io.recording import Recording
from echolyap.io.runs import concatenate_runs, slice_rows, split_runs
from echolyap.signal import artifacts, stationarity
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, PodConfig, SignalConfig
from echolyap.signal.imputation import impute_missing
from echolyap.signal.notch import remove_tone
from echolyap.signal.pod import PodBasis, compute_pod
from echolyap.signal.preprocessing import (
    PreprocessedRecording,
    diagnose_short_recording,
)
from echolyap.signal.statistics import TINY, compute_interpolation_error, extract_valid_rows

PROBE_COUNT = 8
MAX_OUTLIER_PASS_COUNT = 3  # a gross outlier can hide smaller ones
MAX_OUTLIER_MODE_COUNT = 64  # weaker outliers hold a negligible share of the variance
MIN_NOISE_STD = 3e-3  # in σ; it bounds the weight of a noise-free sensor
WHITENESS_Z_SCORE = 4


@dataclass(frozen=True)
class ReducedRecording:
    """A cleaned recording, and its POD."""

    #: In the units of the data. A field's discarded snapshots are missing.
    recording: Recording
    #: The modes of the sensors that lie above the measurement noise.
    basis: PodBasis
    #: Shape (samples, modes), with NaN in a missing row.
    coefficients: Array
    #: Why the recording cannot be analyzed, or None if it can.
    rejection_reason: str | None = None
    #: Growth factor of the amplitude, before transients were removed.
    amplitude_growth: float = 1.0

    def select_modes(self, mode_count: int) -> Recording:
        """Return a recording whose sensors are the first coefficients. It keeps the inputs."""
        recording = self.recording
        sensor_count = recording.sensor_count
        columns = [self.coefficients[:, :mode_count]]
        if input_names := recording.channel_names[sensor_count:]:
            is_table = recording.layout is None
            columns.append(recording.data[:, sensor_count:] if is_table else recording.data.inputs)
        names = (*(f"Mode {number}" for number in range(1, columns[0].shape[1] + 1)), *input_names)
        data = np.hstack(columns) if input_names else columns[0]
        return replace(recording, data=data, channel_names=names)

    def compute_tail_shares(self, config: PodConfig) -> Array:
        """Return the share of the signal's variance beyond the first 1, 2, ... modes."""
        variances, values = self.basis.variances, np.nan_to_num(self.coefficients)
        # Noise that differs between channels forms no flat floor, but its modes are weak and white.
        correlations = (
            np.einsum("ij,ij->j", values[1:], values[:-1]) / len(values) / (variances + TINY)
        )
        is_white = np.abs(correlations) < WHITENESS_Z_SCORE / np.sqrt(len(values))
        is_noise = is_white & (variances < config.max_white_mode_ratio * variances[0])
        signal = np.where(is_noise, 0, np.maximum(variances - self.basis.noise_variance, 0))
        total = signal.sum() + TINY
        if not (self.basis.noise_variance or is_noise[-1]):  # the rank limit may have cut signal
            total = max(total, signal.sum() + self.basis.total_variance - variances.sum())
        return 1 - (np.cumsum(signal) + TINY) / total


def _estimate_noise_stds(sensors: Array) -> Array:
    """Bound each channel's noise by regression on the other channels, and on adjacent samples."""
    valid = sensors[np.isfinite(sensors[:, 0])]
    correlations = np.corrcoef(valid.T) + MIN_NOISE_STD**2 * np.eye(valid.shape[1])
    errors = np.linalg.inv(correlations).diagonal() ** -0.5
    errors = np.minimum(errors, compute_interpolation_error(valid))
    return np.maximum(errors, MIN_NOISE_STD) * valid.std(axis=0)


def reduce_table(
    preprocessed: PreprocessedRecording,
    config: SignalConfig = DEFAULT_SIGNAL_CONFIG,
    mapper: Mapper = map_serially,
    is_weighted: bool = False,
) -> ReducedRecording:
    """Decompose the sensors of a table that `preprocess_recording` has accepted.

    If `is_weighted`, each sensor's unit is proportional to its noise, which minimizes the noise
    of the leading coefficients.
    """
    scaled, scales = preprocessed.recording, preprocessed.scales
    recording = replace(scaled, data=scaled.data * scales)
    scales, sensors = scales[: scaled.sensor_count], scaled.data[:, : scaled.sensor_count]
    sensors = impute_missing(sensors)
    # One power of two keeps the squares within the floating-point range, and the units comparable.
    units, unit_labels = np.full(len(scales), 2.0 ** np.round(np.log2(scales).mean())), None
    if is_weighted:
        units, unit_labels = scales * _estimate_noise_stds(sensors), np.zeros(len(scales), int)
    values = sensors * (scales / units)
    basis, coefficients = compute_pod(values, None, unit_labels, config.pod, mapper)
    basis = replace(basis, mean=basis.mean * units, scale=basis.scale * units)
    reason = diagnose_short_recording(np.isfinite(coefficients[:, 0]).sum())
    return ReducedRecording(recording, basis, coefficients, reason, preprocessed.amplitude_growth)


def _decompose_field(recording: Recording, config: PodConfig, mapper: Mapper) -> ReducedRecording:
    layout = recording.data.layout
    snapshots = recording.data.drop_inputs()
    pod = compute_pod(snapshots, layout.space_shape, layout.unit_labels, config, mapper)
    return ReducedRecording(recording, *pod)


def _discard_snapshots(recording: Recording, mask: Array) -> Recording:
    rows = np.where(mask, np.nan, np.arange(recording.samples))
    return replace(recording, data=recording.data.select_rows(rows))


def _find_outlier_rows(coefficients: Array, config: SignalConfig) -> Array:
    """Return the mask of the snapshots with an outlier, which forms a mode of its own."""
    leading = coefficients[:, :MAX_OUTLIER_MODE_COUNT]
    low, high = np.quantile(leading[np.isfinite(leading[:, 0])], artifacts.BULK_QUANTILES, axis=0)
    margin = config.artifacts.outlier_distance * (high - low)
    return np.any((leading < low - margin) | (leading > high + margin), axis=1)


def _make_probes(reduced: ReducedRecording) -> Recording:
    """Return random projections of the field, which stand for its sensors in the diagnoses.

    Unlike single modes, they weigh the modes by their variance. Unlike points, they are global.
    """
    weights = make_rng(0, "probes").standard_normal((len(reduced.basis.variances), PROBE_COUNT))
    names = tuple(f"probe {index}" for index in range(PROBE_COUNT))
    data = reduced.coefficients @ weights
    return replace(reduced.recording, data=data, channel_names=names, input_names=())


def _remove_tones(
    reduced: ReducedRecording, frequencies: Sequence[float], config: SignalConfig
) -> ReducedRecording:
    """Subtract tones from the coefficients, and drop the modes that held only those."""
    basis = reduced.basis
    modal = replace(reduced.recording, data=reduced.coefficients)
    for frequency in frequencies:
        modal = remove_tone(modal, frequency, config.tones)
    valid = modal.data[np.isfinite(modal.data[:, 0])]
    variances, rotation = np.linalg.eigh(valid.T @ valid / len(valid))
    total_variance = basis.total_variance - basis.variances.sum() + variances.sum()
    count = max(1, int(np.sum(variances > config.pod.min_variance_share * total_variance)))
    variances, rotation = variances[::-1][:count], rotation[:, ::-1][:, :count]
    return replace(
        reduced,
        recording=replace(reduced.recording, notes=modal.notes),
        basis=replace(
            basis, modes=basis.modes @ rotation, variances=variances, total_variance=total_variance
        ),
        coefficients=modal.data @ rotation,
    )


def _trim_and_note_gaps(reduced: ReducedRecording) -> ReducedRecording:
    rows = np.flatnonzero(np.isfinite(reduced.coefficients[:, 0]))
    start, stop = int(rows[0]), int(rows[-1]) + 1
    recording = slice_rows(reduced.recording, start, stop)
    if masked_count := np.count_nonzero(~reduced.basis.point_mask):
        note = f"{masked_count:,} points are constant or mostly missing, and were masked."
        recording = recording.add_notes(note)
    return replace(reduced, recording=recording, coefficients=reduced.coefficients[start:stop])


def reduce_field(
    recording: Recording,
    notches: Sequence[float] = (),
    config: SignalConfig = DEFAULT_SIGNAL_CONFIG,
    mapper: Mapper = map_serially,
) -> ReducedRecording:
    """Decompose a recording of `Snapshots`, without its outliers, transients and `notches`.

    A recording that is too short, decays or is not stationary gets a `rejection_reason`.
    """
    reduced = _decompose_field(recording, config.pod, mapper)
    for _ in range(MAX_OUTLIER_PASS_COUNT):
        if not (is_outlier := _find_outlier_rows(reduced.coefficients, config)).any():
            break
        recording = _discard_snapshots(recording, is_outlier)
        reduced = _decompose_field(recording, config.pod, mapper)
    is_missing = np.isnan(reduced.coefficients[:, 0])
    if is_missing.any():
        recording = recording.add_notes(
            f"{is_missing.sum():,} of {recording.samples:,} snapshots are missing (NaN) or hold "
            "outliers, and were skipped."
        )
        reduced = replace(reduced, recording=recording)
    if reason := diagnose_short_recording(np.sum(~is_missing)):
        reason += " The first axis of the array was taken as time."
        return _trim_and_note_gaps(replace(reduced, rejection_reason=reason))

    probes = _make_probes(reduced)
    settled = concatenate_runs(
        [artifacts.mask_transients(run, config.artifacts) for run in split_runs(probes)]
    )
    reason = stationarity.diagnose_decay(probes, settled, config.stationarity)
    if reason := reason or stationarity.diagnose_nonstationarity(settled, config.stationarity):
        return _trim_and_note_gaps(replace(reduced, rejection_reason=reason))
    if np.any((is_discarded := np.isnan(settled.data[:, 0])) & ~is_missing):
        # A transient has modes of its own, in which the attractor has no extent.
        recording = _discard_snapshots(replace(recording, notes=settled.notes), is_discarded)
        reduced = _decompose_field(recording, config.pod, mapper)
    if notches:
        reduced = _remove_tones(reduced, notches, config)
    growth = stationarity.compute_amplitude_growth(extract_valid_rows(probes.data)[1])
    return _trim_and_note_gaps(replace(reduced, amplitude_growth=growth))
