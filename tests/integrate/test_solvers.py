"""The single-trajectory solver, against exact solutions."""

import numpy as np
import pytest
from numpy.polynomial import Polynomial

from echolyap import Delay, Flow, Map
from echolyap._runtime.rng import make_rng
from echolyap.errors import DivergenceError
from echolyap.lyapunov.qr import compute_trajectory

pytestmark = pytest.mark.slow  # compiles the integration kernel

LOGISTIC_FLOW = Flow(lambda x: x * (1 - x), [0.1], jitter=0)


def compute_logistic_errors(time, **options):
    """Relative errors of the state and of a tangent, after one sampling interval of `time`."""
    solver = LOGISTIC_FLOW.make_solver(1, time, make_rng(0), **options)
    solver.tangents[:] = 1
    state = compute_trajectory(solver, 1).item()
    denominator = 0.9 + 0.1 * np.exp(time)
    expected = 0.1 * np.exp(time) / denominator, np.exp(time) / denominator**2
    return np.abs(np.divide([state, solver.tangents.item()], expected) - 1)


def test_fixed_steps_converge_with_order_four():
    ratios = compute_logistic_errors(2, step=0.02) / compute_logistic_errors(2, step=0.01)
    assert np.log2(ratios) == pytest.approx([4, 4], abs=0.05)


@pytest.mark.parametrize("tolerance", [1e-5, 1e-8, 1e-11])
def test_adaptive_error_follows_tolerance(tolerance):
    assert compute_logistic_errors(5, tolerance=tolerance).max() < 10 * tolerance


@pytest.mark.parametrize("options", [{"step": 0.01}, {"tolerance": 1e-10}])
def test_delay_equation_matches_method_of_steps(options):
    piece, expected = Polynomial([1.0]), []
    for _ in range(8):
        piece = piece(1) - piece.integ()
        expected.append(piece(1))
    system = Delay(lambda x, past: -past, [1], delays=1, jitter=0)
    states = compute_trajectory(system.make_solver(0, 1, make_rng(0), **options), len(expected))
    assert states[:, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (Map(lambda x: 10 * x, [1]), "blew up"),
        (Flow(lambda x: x, [1]), "blew up"),
        (Flow(lambda x: x**2, [1]), "step size underflowed"),
    ],
)
def test_divergence_raises(system, message):
    with pytest.raises(DivergenceError, match=message):
        compute_trajectory(system.make_solver(0, 1, make_rng(0)), 300)
