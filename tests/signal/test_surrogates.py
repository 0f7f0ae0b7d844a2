"""The size and the power of the surrogate data test."""

import numpy as np
import pytest
from scipy.signal import lfilter

from echolyap._runtime.rng import make_rng
from echolyap.signal import compute_autocorrelation
from echolyap.signal.config import SurrogateConfig
from echolyap.signal.downsampling import downsample_recording
from echolyap.signal.surrogates import iterate_surrogates, run_surrogate_test


def generate_ar2(rng):
    return lfilter([1], [1, -1.2, 0.7], rng.standard_normal(1500))[:, None]


def test_surrogate_preserves_values_and_autocorrelation():
    rng = make_rng(0)
    signal = generate_ar2(rng)
    surrogate = next(iterate_surrogates(signal, rng))
    assert np.array_equal(np.sort(surrogate, axis=0), np.sort(signal, axis=0))
    expected = compute_autocorrelation(signal)[:20]
    assert compute_autocorrelation(surrogate)[:20] == pytest.approx(expected, abs=0.02)
    assert abs(np.corrcoef(signal.T, surrogate.T)[0, 1]) < 0.2


@pytest.mark.slow
def test_false_positive_rate_on_distorted_linear_noise():
    p_values = []
    for seed in range(40):
        rng = make_rng(seed, "null")
        series = downsample_recording(np.exp(0.3 * generate_ar2(rng))).series
        p_values.append(run_surrogate_test(series, rng).p_value)
    assert np.sum(np.less(p_values, 0.01)) <= 2
    assert 0.25 < np.median(p_values) < 0.75


@pytest.mark.slow
def test_henon_map_is_nonlinear(record):
    series = downsample_recording(record("henon", 1, 1000, noise=0.1)[:, :1]).series
    result = run_surrogate_test(series, make_rng(0), SurrogateConfig(surrogate_count=9))
    assert len(result.surrogate_error_ratios) == 9
    assert result.p_value < 1e-6
