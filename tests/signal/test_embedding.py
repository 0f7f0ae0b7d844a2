"""Delay-embedding diagnostics on signals of known dimension and exponent."""

import numpy as np
import pytest
from helpers import compute_logistic_orbit

from echolyap._runtime.rng import make_rng
from echolyap.signal import embedding
from echolyap.signal.downsampling import downsample_recording


def test_neighbors_of_the_logistic_map_diverge_at_ln_2():
    orbit = compute_logistic_orbit(4, 4000)
    vectors = embedding.embed_series(downsample_recording(orbit).series, 1, 2)
    distances = embedding.compute_neighbor_divergence(vectors, 10, 7)
    assert np.diff(np.log(distances)).mean() == pytest.approx(np.log(2), rel=0.05)


def test_correlation_dimension_of_a_limit_cycle_is_one():
    series = downsample_recording(np.c_[np.sin(0.3137 * np.arange(900))]).series
    assert embedding.compute_correlation_sum(series, 3, 30).dimension == pytest.approx(1, abs=0.05)


def test_recurrence_plot_has_the_requested_rate():
    pairs = embedding.find_recurrences(make_rng(0).standard_normal((100, 3)), 0.1)
    assert len(pairs) == pytest.approx(1000, abs=2)
