"""Serialization and validation of `InferenceConfig`."""

import json

import numpy as np
import pytest

from echolyap import InputError, infer
from echolyap.inference import ClassifierConfig, InferenceConfig


def test_config_survives_a_json_round_trip():
    config = InferenceConfig(classifier=ClassifierConfig(min_lyapunov_times=np.float32(30)))
    stored = json.loads(json.dumps(config.to_dict()))
    assert stored == config.to_dict()
    assert InferenceConfig.from_dict(stored) == config != InferenceConfig()


def test_omitted_fields_keep_their_defaults():
    config = InferenceConfig.from_dict({"classifier": {"min_lyapunov_times": 30}})
    assert config == InferenceConfig(classifier=ClassifierConfig(min_lyapunov_times=30))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"classifier": {"threshold": 1}}, "`config.classifier` has no field 'threshold'"),
        ({"classifier": 3}, "`config.classifier=3` must have the type ClassifierConfig"),
        ({"ensemble": {"min_batch_count": 2.5}}, "min_batch_count=2.5` must have the type int"),
        ({"ensemble": {"first_round": []}}, "`first_round` has 0 networks"),
        ({"ensemble": {"second_round": [{}] * 4}}, "`second_round` has 4.*at most 6"),
    ],
)
def test_invalid_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        InferenceConfig.from_dict(values)


def test_infer_rejects_a_config_of_another_type():
    with pytest.raises(InputError, match="must be an InferenceConfig, not dict"):
        infer(np.arange(300.0), config={})
