"""Several runs at one operating condition."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import LORENZ_EXPONENTS

from echolyap import InputError, infer

pytestmark = pytest.mark.slow


def test_runs_are_pooled_and_discontinuities_are_detected(noisy_lorenz):
    runs = noisy_lorenz.reshape(6, -1)[[3, 0, 5, 2, 4, 1]]
    pooled, concatenated = infer(list(runs[:, :, None]), 0.05), infer(runs.ravel(), 0.05)
    for result in (pooled, concatenated):
        low, high = result.intervals[0]
        assert low < LORENZ_EXPONENTS[0] < high
    assert "jumps" not in " ".join(pooled.reasons)
    times = re.search("jumps at t = (.*?), as", " ".join(concatenated.reasons))[1].split(", ")
    run_indices = np.array(times, float) / 50
    assert len(run_indices) >= 4
    assert np.all(np.abs(run_indices - run_indices.round()) < 0.004)


@pytest.mark.parametrize(
    ("make_second_run", "message"),
    [
        (lambda table: table.assign(t=2 * table["t"]), "step"),
        (lambda table: table.assign(q=table["p"] ** 2), "channels"),
        (lambda table: table, "the same"),
    ],
)
def test_incompatible_runs_are_rejected(noisy_lorenz, make_second_run, message):
    table = pd.DataFrame({"t": np.arange(len(noisy_lorenz)), "p": noisy_lorenz})
    with pytest.raises(InputError, match=message):
        infer([table, make_second_run(table)])


def test_time_steps_are_compared_in_a_common_unit(noisy_lorenz):
    steps, second_samples = np.arange(100), noisy_lorenz[100:200]
    first_run = pd.DataFrame({"t (s)": steps, "p": noisy_lorenz[:100]})
    with pytest.raises(InputError, match=r"1 \(ms\).*1 \(second\)"):
        infer([first_run, pd.DataFrame({"t (ms)": steps, "p": second_samples})])
    assert infer([first_run, pd.DataFrame({"t (ms)": 1000 * steps, "p": second_samples})]).dt == 1
