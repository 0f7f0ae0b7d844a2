"""Sweeps over one and two parameters."""

import json

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import HENON_EXPONENTS

from echolyap import InputError, Map, sweep
from echolyap.cli import main

TENT_MAP = Map(lambda x, slope=1.5, height=1.0: height - slope * abs(x), [0.1])


def test_points_have_exact_exponents_and_a_divergent_point_is_marked():
    slopes = [0.5, 1.2, 3, 1.9]
    result = sweep(TENT_MAP, {"slope": slopes})
    expected = np.log([0.5, 1.2, np.nan, 1.9])
    assert result.exponents[:, 0] == pytest.approx(expected, abs=1e-4, nan_ok=True)
    rows = result.to_dict()["rows"]
    assert [row["at"] for row in rows] == [{"slope": slope} for slope in slopes]
    assert rows[2].keys() == rows[0].keys()
    assert "blew up" in rows[2]["notes"][0]
    assert result.points[0].peaks == pytest.approx(2 / 3)
    assert "failed" in repr(result)
    assert f"1 point(s): {result.points[2].failure}" in repr(result)


@pytest.mark.slow
def test_peaks_of_a_limit_cycle_coincide():
    (point,) = sweep("rossler", {"c": [2.5]}).points
    assert point.spectrum.exponents[0] == 0
    assert point.peaks == pytest.approx(point.peaks[0], rel=2e-3)


@pytest.mark.slow
def test_slowly_diverging_flow_is_marked_as_failed():
    result = sweep("rossler", {"a": np.linspace(0.41, 0.45, 300)}, 1, parameters={"c": 8})
    assert np.isnan(result.exponents).all()


@pytest.mark.slow
def test_two_parameter_sweep_is_independent_of_the_core_count(monkeypatch):
    matplotlib.use("agg")
    over = {"a": [1.0, 1.4, 2.0], "b": [0.2, 0.3]}
    result = sweep("henon", over)
    assert result.exponents.shape == (3, 2, 1)
    assert result.exponents[1, 1, 0] == pytest.approx(HENON_EXPONENTS[0], rel=0.02)
    assert result.plot().axes[0].get_ylabel() == "b"
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert sweep("henon", over).to_dict() == result.to_dict()


@pytest.mark.slow
def test_swept_parameter_may_set_the_dimension_or_the_delay():
    table = sweep("lorenz96", {"variables": [4, 6]}, tolerance=0.2).to_frame()
    assert table.filter(like="lambda").sum(axis=1).tolist() == pytest.approx([-4, -6], abs=0.02)
    result = sweep("mackey-glass", {"delay": [10, 17]}, 1, tolerance=0.05)
    assert result.exponents[:, 0] == pytest.approx([0, 0.00514], abs=6e-4)


@pytest.mark.slow
def test_command_writes_a_table_and_a_figure(capsys, tmp_path):
    assert main(["sweep", "henon", "--over", "a=1:1.4:5", "--json", "--out", str(tmp_path)]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["at"]["a"] for row in rows] == [1, 1.1, 1.2, 1.3, 1.4]
    table = pd.read_csv(tmp_path / "sweep.csv")
    assert (table["lambda1"] + table["lambda2"]).tolist() == pytest.approx([np.log(0.3)] * 5)
    assert (tmp_path / "sweep.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({}, "one or two"),
        ({"slop": [1]}, "slope, height"),
        ({"slope": []}, "flat list"),
        ({"slope": ["steep"]}, "numbers"),
        ({"slope": np.ones(2000), "height": np.ones(2000)}, "limit"),
    ],
)
def test_invalid_grid_raises_input_error(over, message):
    with pytest.raises(InputError, match=message):
        sweep(TENT_MAP, over)


@pytest.mark.slow
def test_weak_chaos_with_strong_contraction_is_not_mistaken_for_a_torus():
    result = sweep("rijke", {"beta": [6.5]}, 3, tolerance=0.03, seed=2023)
    assert result.exponents[0, 0] == pytest.approx(0.013, abs=0.002)
