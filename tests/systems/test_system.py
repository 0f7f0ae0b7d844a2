"""The parameters of a system, and the validation of its definition."""

import numpy as np
import pytest

from echolyap import Delay, Flow, InputError, Map, spectrum
from echolyap._runtime.rng import make_rng


def test_set_returns_a_copy_whose_initial_state_follows_the_parameters():
    system = Flow(lambda x, size=2, t=0: -x, initial=lambda size: np.ones(size))
    assert system.set(size=3).make_initial_state().tolist() == [1, 1, 1]
    assert system.parameters == {"size": 2}


@pytest.mark.parametrize(
    ("delays", "expected"),
    [(2, {"delay": 2}), ([2, 5], {"delay1": 2, "delay2": 5}), ({"tau": 3}, {"tau": 3})],
)
def test_delays_are_named_parameters(delays, expected):
    assert Delay(lambda x, *delayed: -x, [1], delays).parameters == expected


def test_map_solver_requires_unit_dt():
    with pytest.raises(InputError, match="dt must be 1, not 2"):
        Map(lambda x: x / 2, [1]).make_solver(1, 2, make_rng(0))


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (Flow(lambda x: [x[0]], [1, 2]), "returns 1 values"),
        (Flow(lambda x, y: -x, [1]), "must take the state"),
        (Flow(lambda x: -x, [np.nan]), "finite numbers"),
        (Delay(lambda x, delayed, r=1: -r * delayed, [1], delays=[1, 2]), "2 delayed state"),
        (Delay(lambda x, delayed: -delayed, [1], delays=-1), "positive"),
        ("lorentz", "Unknown system"),
        ("missing.py:system", "no Python file"),
    ],
)
def test_invalid_system_raises_input_error(system, message):
    with pytest.raises(InputError, match=message):
        spectrum(system)
