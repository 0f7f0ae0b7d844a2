"""The files that `Inference.save` writes."""

import numpy as np
import pandas as pd
import pytest
from helpers import HENON_EXPONENTS, read_json

from echolyap import infer
from echolyap._runtime.rng import make_rng


@pytest.mark.slow
def test_report_is_reproducible_and_replaces_an_earlier_report(record, tmp_path):
    np.save(tmp_path / "a.npy", record("henon", 1, 4000, noise=0.002)[:, 0])
    infer(tmp_path / "a.npy", 2, start=100, seed=3).save(tmp_path)
    stored = read_json(tmp_path / "result.json")
    assert stored.pop("correlation_dimension") == pytest.approx(1.22, abs=0.08)
    options = {key: stored["settings"][key] for key in ("dt", "start", "stop", "notch", "seed")}
    assert infer(tmp_path / "a.npy", **options).to_dict() == stored
    curves = pd.read_csv(tmp_path / "figures/divergence.csv").query("curve == 'Measured'")
    for _, curve in curves.groupby("panel"):
        slope, _ = np.polyfit(curve.x[2:8], np.log(curve.y[2:8]), 1)
        assert slope == pytest.approx(HENON_EXPONENTS[0] / 2, rel=0.2)

    noise_result = infer(make_rng(0).standard_normal(2000))
    noise_result.save(tmp_path)
    figure_names = {path.stem for path in tmp_path.glob("figures/*")}
    assert figure_names == {"overview", "surrogates_recurrence"}
    assert "Stochastic" in noise_result._repr_html_()
