"""The selection rules of the `sensitivity` study."""

import numpy as np
import pytest

from studies.sensitivity import estimate_success_rates

REFERENCE = np.array([1.0, 0.001, -2.0])


def test_oracle_selects_on_one_run_and_is_scored_on_another():
    """Five networks hit λ1 in the selection run alone; the other 15 hit it in the scored run."""
    pool = [
        {
            "selection_exponent": 1.0 if index < 5 else 0.5,
            "exponents": [1.3 if index < 5 else 1.0, 0.0, -2.0],
            "score": -index,
            "resembles": True,
            "accepted": index >= 5,
        }
        for index in range(20)
    ]
    results = estimate_success_rates(pool, REFERENCE, np.random.default_rng(0))
    assert results["oracle"]["errors"]["first"] == pytest.approx(0.3)
    assert (results["oracle"]["all"], results["acceptance"]["all"]) == (0, 1)
