"""Power spectra, tones and the notch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter, welch

from echolyap import InputError, inspect
from echolyap._runtime.rng import make_rng
from echolyap.signal.notch import remove_tone
from echolyap.signal.power_spectrum import (
    PowerSpectrum,
    Tone,
    compute_steady_tone_fraction,
    compute_welch_spectrum,
)
from echolyap.signal.tone_notes import describe_tones


@pytest.mark.parametrize("segment_length", [16, 250])
def test_welch_spectrum_matches_scipy(segment_length):
    samples = make_rng(0).normal([3, -1], [1, 2], (3000, 2))
    _, two_sided = welch(
        samples - samples.mean(axis=0),
        window=np.hanning(segment_length),
        detrend=False,
        return_onesided=False,
        axis=0,
    )
    expected = two_sided[: segment_length // 2 + 1]
    assert compute_welch_spectrum(samples, segment_length) == pytest.approx(expected)


@pytest.mark.slow
@given(st.floats(0.03, 0.45), st.floats(0.3, 3), st.integers(0, 99))
def test_tone_is_measured_and_subtracted(frequency, amplitude, seed):
    noise = make_rng(seed).standard_normal(8000)
    signal = noise + amplitude * np.sin(2 * np.pi * frequency * np.arange(8000) + seed)
    tone = PowerSpectrum.from_samples(signal[:, None]).find_tones()[0]
    assert tone.frequency == pytest.approx(frequency, abs=3e-4)
    assert tone.share == pytest.approx(amplitude**2 / (2 + amplitude**2), rel=0.3)
    assert np.std(remove_tone(inspect(signal), frequency).data[:, 0] - noise) < 0.08


@pytest.mark.parametrize("frequency", [0.001, 0.5])
def test_unresolved_notch_frequency_is_rejected(frequency):
    with pytest.raises(InputError, match=rf"notch={frequency}.* between 0\.005 and 0\.495"):
        remove_tone(inspect(make_rng(0).standard_normal(1000)), frequency)


def test_steady_power_fraction_separates_a_tone_from_narrowband_noise():
    noise = make_rng(0).standard_normal((10_000, 1))
    tone = 2 * np.sin(0.7 * np.arange(len(noise)))[:, None]
    resonance = lfilter([1], [1, -2 * 0.99 * np.cos(0.7), 0.99**2], noise, axis=0)
    assert compute_steady_tone_fraction(tone + noise) == pytest.approx(2 / 3, abs=0.1)
    assert compute_steady_tone_fraction(resonance) < 0.05


@pytest.mark.parametrize(
    ("frequencies", "time_unit", "expected"),
    [
        ([100.1], "second", "--notch 50 "),
        ([0.06], "ms", "--notch 0.06 "),
        ([25, 50], "second", None),  # a harmonic of the signal
        ([52], "second", None),
    ],
)
def test_mains_hum_note(frequencies, time_unit, expected):
    tones = [Tone(frequency, 0.5**rank) for rank, frequency in enumerate(frequencies, 1)]
    text = " ".join(describe_tones(tones, time_unit))
    assert expected in text if expected else "mains" not in text
