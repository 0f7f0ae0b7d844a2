"""Power spectra, and the tones (narrow spectral lines) in them."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from echolyap._runtime.arrays import Array
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG, ToneConfig
from echolyap.signal.statistics import TINY, interpolate_missing

MAX_SAMPLE_COUNT = 2**20
MIN_SEGMENT_LENGTH, MAX_SEGMENT_LENGTH = 16, 2**15
# Lengths of a series, in segments: for its spectrum, and at least for the variation of its power.
WELCH_SEGMENT_COUNT = 8
MIN_VARIATION_SEGMENT_COUNT = 12
MAIN_LOBE_HALF_WIDTH = 2  # of the Hann window, in bins
UNRESOLVED_LINE_WIDTH = 3  # bins at half maximum, up to which the window explains a line's width


class Tone(NamedTuple):
    """A narrow line of a power spectrum."""

    #: In cycles per unit of time.
    frequency: float
    #: Fraction of the power, averaged over the channels.
    share: float


class PowerSpectrum(NamedTuple):
    """The one-sided power spectrum of standardized channels, averaged over them."""

    #: In cycles per unit of time.
    frequencies: Array
    #: Fraction of the power at each frequency.
    power: Array
    #: Noise floor: the running median of `power`.
    floor: Array

    @classmethod
    def from_samples(
        cls,
        data: Array,
        dt: float = 1.0,
        config: ToneConfig = DEFAULT_SIGNAL_CONFIG.tones,
        is_standardized: bool = True,
    ) -> PowerSpectrum:
        """Estimate the spectrum of `data`, shape (samples, channels), by Welch's method.

        Unless `is_standardized`, the channels are weighted by their variance.
        """
        data = interpolate_missing(data[-MAX_SAMPLE_COUNT:])
        even_length = len(data) // WELCH_SEGMENT_COUNT // 2 * 2
        length = int(np.clip(even_length, MIN_SEGMENT_LENGTH, MAX_SEGMENT_LENGTH))
        power = np.zeros(length // 2 + 1)
        if len(data) >= length:
            for channel in data.T:
                scaled = (
                    channel[:, None] / (channel.std() or 1) if is_standardized else channel[:, None]
                )
                power += compute_welch_spectrum(scaled, length)[:, 0]
        power = power / (power.sum() or 1) + TINY
        half_width = min(config.floor_half_width, length // MIN_SEGMENT_LENGTH)
        floor = median_filter(power, 1 + 2 * half_width, mode="mirror")
        return cls(np.fft.rfftfreq(length, dt), power, floor)

    def _compute_centroid(self, peak_bin: int) -> float:
        lobe = slice(max(1, peak_bin - MAIN_LOBE_HALF_WIDTH), peak_bin + MAIN_LOBE_HALF_WIDTH + 1)
        return float(np.average(self.frequencies[lobe], weights=self.power[lobe]))

    @property
    def peak_frequency(self) -> float:
        """Frequency of the highest peak."""
        return self._compute_centroid(1 + int(np.argmax(self.power[1:])))

    def compute_broadband_fraction(self, config: ToneConfig = DEFAULT_SIGNAL_CONFIG.tones) -> float:
        """Return the fraction of the power outside the peaks."""
        return float(np.minimum(self.power, config.peak_threshold * self.floor).sum())

    def find_tones(self, config: ToneConfig = DEFAULT_SIGNAL_CONFIG.tones) -> list[Tone]:
        """Find the narrow, prominent peaks, in descending order of power."""
        is_peak = self.power > config.peak_threshold * self.floor
        peak_ranges = np.flatnonzero(np.diff(is_peak, prepend=False, append=False)).reshape(-1, 2)
        tones = []
        for start, stop in peak_ranges:
            excess = self.power[start:stop] - self.floor[start:stop]
            peak_bin, fraction = start + int(excess.argmax()), float(excess.sum())
            width = np.sum(excess > excess.max() / 2)
            if (
                peak_bin > MAIN_LOBE_HALF_WIDTH
                and width <= max(UNRESOLVED_LINE_WIDTH, config.max_relative_width * peak_bin)
                and self.power[peak_bin] > config.min_prominence * self.floor[peak_bin]
                and fraction > config.min_power_fraction
            ):
                tones.append(Tone(self._compute_centroid(peak_bin), fraction))
        return sorted(tones, key=lambda tone: -tone.share)


def _compute_periodograms(samples: Array, segment_length: int) -> Array:
    """Return the power of half-overlapping Hann segments, shape (segments, ..., bins)."""
    segments = sliding_window_view(samples, segment_length, axis=0)[:: segment_length // 2]
    return np.abs(np.fft.rfft(segments * np.hanning(segment_length))) ** 2


def compute_welch_spectrum(samples: Array, segment_length: int) -> Array:
    """Return Welch's estimate, shape (bins, channels), whose mean is about the variance."""
    periodograms = _compute_periodograms(samples - samples.mean(axis=0), segment_length)
    return periodograms.mean(axis=0).T / np.sum(np.hanning(segment_length) ** 2)


def _find_steady_bins(periodograms: Array, config: ToneConfig) -> Array:
    """Return the mask of the bins whose power varies less between segments than that of noise."""
    # A slowly varying power gives few independent values, and so a large standard error.
    mean_square_change = np.mean(np.diff(periodograms, axis=0) ** 2, axis=0)
    independent_fraction = np.minimum(1, mean_square_change / (4 * periodograms.var(axis=0) + TINY))
    effective_count = len(periodograms) * independent_fraction + 1e-9
    max_variation = np.clip(
        1 - config.power_variation_z_score / np.sqrt(effective_count),
        config.steady_power_variation,
        config.max_power_variation,
    )
    is_steady = periodograms.std(axis=0) < max_variation * periodograms.mean(axis=0)
    is_steady[:MAIN_LOBE_HALF_WIDTH] = False  # the mean leaks into these bins
    return is_steady


def compute_steady_tone_fraction(
    samples: Array, config: ToneConfig = DEFAULT_SIGNAL_CONFIG.tones
) -> float:
    """Return the fraction of the power of `samples` in tones of steady amplitude.

    In any band of Gaussian noise, however narrow, the standard deviation of the power equals its
    mean. Short segments track a tone whose frequency wanders, and long ones resolve close tones,
    so the largest fraction over all segment lengths is returned.
    """
    max_fraction, segment_length = 0.0, MIN_SEGMENT_LENGTH
    while segment_length <= len(samples) // MIN_VARIATION_SEGMENT_COUNT:
        steady_power = total_power = 0.0
        for channel in samples.T:
            periodograms = _compute_periodograms(channel, segment_length)
            power = periodograms.mean(axis=0)
            steady_power += power[_find_steady_bins(periodograms, config)].sum()
            total_power += power.sum()
        max_fraction = max(max_fraction, steady_power / total_power)
        segment_length *= 2
    return max_fraction
