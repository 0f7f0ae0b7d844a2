"""`read_longest_segment`."""

import numpy as np
import pytest

from echolyap import InputError
from echolyap.inference import read_longest_segment

TIME = np.arange(2000)
SIGNALS = np.sin(np.outer(TIME, [0.11, 0.23]))


def test_longest_segment_lies_between_gaps_within_the_selected_interval():
    data = SIGNALS.copy()
    data[[300, 900], [0, 1]] = np.nan
    segment = read_longest_segment(data, dt=0.5, stop=700)
    np.testing.assert_array_equal(segment.data, SIGNALS[301:900])
    assert "599 of 1,400 samples" in segment.notes[-1]


def test_notch_subtracts_tone():
    noise = np.random.default_rng(0).standard_normal(len(TIME))
    segment = read_longest_segment(noise + 5 * np.sin(0.2 * np.pi * TIME), notch=0.1)
    assert np.std(segment.data[:, 0] - noise) < 0.2


def test_channel_that_is_constant_in_the_segment_is_named():
    data = {"p": SIGNALS[:, 0], "valve": np.where(TIME < 1000, 0, SIGNALS[:, 1])}
    with pytest.raises(InputError, match="'valve' does not vary"):
        read_longest_segment(data, stop=900)


@pytest.mark.slow
def test_traveling_wave_is_reduced_to_two_modes():
    phases = np.subtract.outer(0.11 * TIME, np.linspace(0, 2 * np.pi, 128, endpoint=False))
    segment = read_longest_segment(np.sin(phases).reshape(-1, 8, 16))
    assert segment.data.shape == (len(TIME), 2)
    radii = np.hypot(*segment.data.T)
    assert radii == pytest.approx(radii.mean(), rel=0.05)
