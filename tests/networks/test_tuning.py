"""The hyperparameter search."""

import pytest

from echolyap import make_rng
from echolyap.networks.tuning import EchoStateConfig, search_hyperparameters


@pytest.mark.slow
def test_bayesian_steps_find_a_minimum_between_the_grid_points():
    def run_trial(values):
        distance = (values["input_scaling"] - 2.2) ** 2 + (values["spectral_radius"] - 0.42) ** 2
        return values | {"score": distance}

    bounds = {"input_scaling": (1, 3), "spectral_radius": (0.1, 1), "leak_rate": (0.5, 0.5)}
    config = EchoStateConfig(grid=3, bayesian_steps=12, linear_spectral_radius=True)
    trials = search_hyperparameters(run_trial, bounds, config, make_rng(0))
    assert [trial["bayesian"] for trial in trials] == [False] * 9 + [True] * 12
    assert [trial["spectral_radius"] for trial in trials[:3]] == pytest.approx([0.1, 0.55, 1])
    assert {trial["leak_rate"] for trial in trials} == {0.5}
    assert min(trial["score"] for trial in trials[:9]) > 0.2
    assert min(trial["score"] for trial in trials) < 2e-3
