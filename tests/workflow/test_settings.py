"""The schema of config.yaml."""

from inspect import signature

import numpy as np
import pytest
import yaml
from project_copy import ROOT

from echolyap import infer
from studies.settings import Recording, validate_config


def test_recording_entry_has_the_documented_options_of_infer():
    """The workflow passes every option to `infer` by name, even one that is left at None."""
    option_names = Recording.model_fields.keys() - {"path", "at", "by"}
    assert option_names == signature(infer).parameters.keys() - {
        "data",
        "seed",
        "config",
        "progress",
    }


@pytest.fixture
def config(tmp_path, monkeypatch):
    """The default settings, and a source "mine" with 1000 samples of 3 channels."""
    monkeypatch.chdir(tmp_path)
    np.save("data.npy", np.sin(np.outer(np.arange(1000), [0.3, 0.5, 0.7])))
    config = yaml.safe_load((ROOT / "config.yaml").read_text("utf-8"))
    config["sources"]["mine"] = {"path": "data.npy", "dt": 0.1, "lyapunov_time": 2}
    return config


def test_recorded_source_has_one_exponent_per_channel(config):
    source = validate_config(config)["sources"]["mine"]
    assert (source["exponents"], source["window"]) == (3, 0.5)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"lyapunov_time": 20}, "too short.* 5 times lyapunov_time=20; at least 10"),
        ({"stop": 15}, "too short.* has 150 samples; at least 200"),
        ({"lyapunov_time": 0.01}, "lyapunov_time=0.01 is below the sampling interval"),
        ({"exponents": 4}, "exponents=4 exceeds the 3 channel"),
        ({"path": "missing.npy"}, "sources.mine: .*missing.npy"),
        ({"columns": ["pressure"]}, "sources.mine: .*pressure"),
        ({"system": "lorenz63"}, "exactly one of the keys `system` and `path`"),
        ({"step": 0.01}, "sources.mine.step: unknown key"),
    ],
)
def test_invalid_recorded_source_is_reported(config, overrides, expected_message):
    config["sources"]["mine"] |= overrides
    with pytest.raises(SystemExit, match=expected_message):
        validate_config(config)


def test_sweep_rejects_recorded_source(config):
    config["sweep"]["source"] = "mine"
    with pytest.raises(SystemExit, match=r"sweep\.source: 'mine' is not one of"):
        validate_config(config)
