"""Removal of a tone by complex demodulation. A recursive filter would add its own exponents."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, idct, next_fast_len, rfft

from echolyap._runtime.arrays import Array
from echolyap.errors import InputError
from echolyap.io.recording import Recording
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, ToneConfig
from echolyap.signal.power_spectrum import MAIN_LOBE_HALF_WIDTH, MAX_SAMPLE_COUNT
from echolyap.signal.tone_notes import FREQUENCY_TOLERANCE, get_frequency_unit

MIN_CYCLE_COUNT = 5
MAX_FREQUENCY = 0.495  # cycles per sample, just below the Nyquist frequency
ZERO_PADDING_FACTOR = 8
# The cosine modes of the envelope that are examined. Mode k has k / 2 cycles in the run, so they
# stay well clear of the neighboring harmonics.
MODES_PER_CYCLE = 0.2
MIN_MODE_COUNT = 20
NOISE_RUN_LENGTH = 5  # consecutive modes in the noise floor at which the envelope is truncated
IMPUTATION_ITERATION_COUNT = 5


def _refine_frequency(values: Array, frequency: float) -> tuple[int, int]:
    """Return the bin of the highest spectral peak near `frequency`, and the length of the FFT."""
    fft_length = len(values)
    if fft_length < MAX_SAMPLE_COUNT:
        fft_length = next_fast_len(ZERO_PADDING_FACTOR * fft_length)
    half_width = max(FREQUENCY_TOLERANCE * frequency, MAIN_LOBE_HALF_WIDTH / len(values))
    low = round(fft_length * (frequency - half_width))
    high = round(fft_length * (frequency + half_width))
    return low + int(np.argmax(np.abs(rfft(values, fft_length)[low : high + 1]))), fft_length


def _fit_tone(channel: Array, frequency: float, config: ToneConfig) -> Array:
    """Fit the tone near `frequency` (cycles per sample), with a slowly varying complex envelope."""
    is_valid, length = np.isfinite(channel), len(channel)
    values = np.where(is_valid, channel - np.nanmean(channel), 0)
    peak_bin, fft_length = _refine_frequency(values, frequency)
    carrier = np.exp(2j * np.pi * peak_bin / fft_length * np.arange(length))
    mode_count = max(int(MODES_PER_CYCLE * frequency * length), MIN_MODE_COUNT)
    tone = np.zeros(length)
    # Each iteration fills the missing samples with the previous fit.
    for _ in range(1 if is_valid.all() else IMPUTATION_ITERATION_COUNT):
        modes = dct(np.where(is_valid, values, tone) / carrier, norm="ortho")
        power = np.abs(modes[:mode_count]) ** 2
        is_prominent = power > config.min_prominence * np.median(power)
        windows = sliding_window_view(np.pad(is_prominent, (0, NOISE_RUN_LENGTH)), NOISE_RUN_LENGTH)
        modes[np.argmin(windows.any(axis=1)) :] = 0
        tone = 2 * np.real(idct(modes, norm="ortho") * carrier)
    return tone


def remove_tone(
    recording: Recording, frequency: float, config: ToneConfig = DEFAULT_SIGNAL_CONFIG.tones
) -> Recording:
    """Subtract the tone near `frequency` (cycles per unit of time) and its harmonics."""
    data, unit = recording.data.copy(), get_frequency_unit(recording.time_unit)
    fundamental, min_frequency = frequency * recording.dt, MIN_CYCLE_COUNT / len(data)
    if not min_frequency < fundamental < MAX_FREQUENCY:
        raise InputError(
            f"`notch={frequency:g}` must lie between {min_frequency / recording.dt:.3g} and "
            f"{MAX_FREQUENCY / recording.dt:.3g} {unit}."
        )
    harmonic_count = min(config.notch_harmonic_count, int(MAX_FREQUENCY / fundamental))
    for run in np.split(data, recording.run_starts):
        if len(run) * fundamental <= MIN_CYCLE_COUNT:
            continue
        for channel in run.T:
            for order in range(1, harmonic_count + 1):
                channel -= _fit_tone(channel, order * fundamental, config)
    fraction = np.mean(1 - np.nanvar(data, axis=0) / np.nanvar(recording.data, axis=0))
    return recording.add_notes(
        f"A tone at {frequency:g} {unit} and its harmonics were subtracted: {fraction:.1%} of the "
        "power.",
        data=data,
    )
