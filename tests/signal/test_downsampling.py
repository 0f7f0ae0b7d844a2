"""Block averaging, gaps and joins."""

import numpy as np
import pytest

from echolyap._runtime.rng import make_rng
from echolyap.signal.config import DownsamplingConfig
from echolyap.signal.downsampling import downsample_recording


def generate_sinusoid(period):
    clean = 5 + 3 * np.sin(2 * np.pi * np.arange(30_000) / period)
    return make_rng(0).normal(clean, 0.3)[:, None]


@pytest.mark.parametrize("period", [100, 400])
def test_steps_are_block_means_with_about_twenty_per_period(period):
    data = generate_sinusoid(period)
    sampling = downsample_recording(data)
    assert sampling.is_flow
    assert period / sampling.block_length == pytest.approx(20, rel=0.15)
    expected = np.array(
        [data[row : row + sampling.block_length].mean(axis=0) for row in sampling.start_rows]
    )
    assert np.allclose(sampling.mean + sampling.std * sampling.series.samples, expected)


def test_anticorrelated_series_is_not_averaged_or_taken_for_a_flow():
    sampling = downsample_recording(generate_sinusoid(2.1))
    assert (sampling.block_length, sampling.is_flow) == (1, False)


def test_filter_restarts_after_long_gaps_and_joins_only():
    data = make_rng(1).standard_normal((1000, 1))
    data[100:120] = data[300:321] = np.nan
    sampling = downsample_recording(data, run_starts=[700])
    assert sampling.start_rows[sampling.series.restart_mask].tolist() == [321, 700]
    assert np.isnan(sampling.series.samples).sum() == 20
    tolerant = downsample_recording(data, config=DownsamplingConfig(max_gap_length=21))
    assert not tolerant.series.restart_mask.any()


def test_inputs_lead_the_sensors_by_one_step():
    data = make_rng(2).standard_normal((500, 2))
    means = downsample_recording(data, input_count=1).block_means
    assert np.array_equal(means[:-1], np.c_[data[:-1, 0], data[1:, 1]])
