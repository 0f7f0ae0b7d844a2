"""The training loop, on quadratic log likelihoods."""

from itertools import chain

import numpy as np
import pytest

from echolyap._runtime.rng import make_rng
from echolyap.networks.config import TrainingConfig
from echolyap.networks.optimizer import Parameter, maximize_likelihood

pytestmark = pytest.mark.slow  # compiles the optimizer

OPTIMUM = make_rng(0).uniform(-1, 1, (6, 2)).astype(np.float32)


def fit_quadratic(hessian, *, is_preconditioned=True, weight_decay=0.0, first_scores=()):
    weights, hessian = np.zeros_like(OPTIMUM), hessian.astype(np.float32)

    def iterate_scores():
        while True:
            yield [hessian @ (OPTIMUM - weights)]

    parameter = Parameter.from_weights(weights, is_preconditioned)
    scores = chain(first_scores, iterate_scores())
    maximize_likelihood([parameter], scores, 1000, TrainingConfig(), weight_decay)
    return weights


def test_soap_beats_adam_on_an_ill_conditioned_problem():
    basis = np.linalg.qr(make_rng(1).standard_normal((6, 6))).Q
    hessian = basis * np.logspace(-2, 0, 6) @ basis.T
    soap_error = np.abs(fit_quadratic(hessian) - OPTIMUM).max()
    assert soap_error < 1e-4
    assert soap_error < np.abs(fit_quadratic(hessian, is_preconditioned=False) - OPTIMUM).max() / 10


def test_weight_decay_gives_the_posterior_mode():
    assert fit_quadratic(np.eye(6), weight_decay=1.0) == pytest.approx(OPTIMUM / 2, abs=1e-3)


def test_non_finite_scores_are_skipped():
    invalid_scores = [[np.full_like(OPTIMUM, value)] for value in (np.nan, np.inf)]
    assert fit_quadratic(np.eye(6), first_scores=invalid_scores) == pytest.approx(OPTIMUM, abs=1e-3)
