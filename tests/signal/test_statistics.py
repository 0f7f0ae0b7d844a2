"""Linear statistics and local maxima, against their definitions."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm, rankdata, zscore

from echolyap._runtime.rng import make_rng
from echolyap.signal import compute_autocorrelation, find_maxima
from echolyap.signal.statistics import (
    compute_interpolation_error,
    compute_principal_components,
    gaussianize_channels,
)


def test_autocorrelation_matches_the_direct_sum():
    data = make_rng(0).standard_normal((301, 2)).cumsum(axis=0)
    sums = [np.correlate(channel, channel, "full")[300:] for channel in zscore(data).T]
    assert compute_autocorrelation(data) == pytest.approx(np.mean(sums, axis=0) / len(data))


def test_gaussianization_gives_the_normal_scores_of_midranks():
    data = make_rng(1).poisson([3, 50], (500, 2))
    expected = zscore(norm.ppf((rankdata(data, axis=0) - 0.5) / len(data)))
    assert gaussianize_channels(data) == pytest.approx(expected)


def test_principal_component_variances_match_the_singular_values():
    data = make_rng(2).standard_normal((400, 6)).cumsum(axis=1)
    variances = np.linalg.svdvals(data - data.mean(axis=0))[:3] ** 2
    expected = variances[::-1] / variances.sum()
    assert compute_principal_components(data).var(axis=0) == pytest.approx(expected)


@pytest.mark.parametrize("pole", [0, 0.6, -0.9])
def test_interpolation_error_of_an_ar1_process_matches_theory(pole):
    samples = lfilter([1], [1, -pole], make_rng(3).standard_normal(20_000))
    expected = np.sqrt((1 - pole**2) / (1 + pole**2))
    # At a pole of -0.9, the sample standard deviation has a standard error of 1.5%.
    assert compute_interpolation_error(samples[:, None]) == pytest.approx([expected], rel=0.05)


def test_maxima_are_interpolated_between_samples():
    assert find_maxima(np.sin(0.3 * np.arange(200))) == pytest.approx([1] * 10, abs=3e-4)


def test_monotonic_signal_gives_its_last_sample():
    assert find_maxima(np.arange(5.0)).tolist() == [4]
