"""The model-free entropy estimate."""

import numpy as np
import pytest
from helpers import LORENZ_EXPONENTS

from echolyap._runtime.rng import make_rng
from echolyap.signal.recurrence import compute_recurrence_statistics

pytestmark = pytest.mark.slow


def test_entropy_of_lorenz_system_matches_its_positive_exponent(record):
    signal = record("lorenz63", 0.07, 10_000, noise=0.1, seed=2)[:, :1]
    entropy = compute_recurrence_statistics(signal, 0.01, make_rng(0)).entropy
    assert entropy / 0.07 == pytest.approx(LORENZ_EXPONENTS[0], rel=0.25)


def test_periodic_signal_matches_its_whole_past():
    signal = np.sin(0.31 * np.arange(3000))[:, None]
    entropy, relative_match_length = compute_recurrence_statistics(signal, 0, make_rng(0))
    # The median reference time is 0.55, and the moving average takes up to 0.05 to converge.
    assert 0.5 < relative_match_length < 0.55
    assert entropy < 0.01
