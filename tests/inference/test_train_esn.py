"""`train_esn` and `echolyap train`, from data to the spectrum."""

import json

import numpy as np
import pytest
from helpers import HENON_EXPONENTS, LORENZ_EXPONENTS
from scipy.signal import lfilter

from echolyap import (
    InputError,
    Network,
    NetworkWarning,
    covariant_vectors,
    make_rng,
    spectrum,
    train_esn,
)
from echolyap.cli import main
from echolyap.networks import EchoStateConfig, esn_trainer
from echolyap.networks.acceptance import Mismatch

pytestmark = pytest.mark.slow

DT = 0.03
QUICK_CONFIG = EchoStateConfig(grid=3, bayesian_steps=2, folds=8, validation_steps=10_000)
FIXED_OPTIONS = {"input_scaling": 1, "spectral_radius": 0.4, "seeds": 1, "config": QUICK_CONFIG}


@pytest.fixture(scope="module")
def lorenz(record):
    return record("lorenz63", DT, 5000)


@pytest.fixture(scope="module")
def network(lorenz):
    return train_esn(lorenz, DT, 200)


def assert_reliable_intervals_hold(result, expected):
    low, high = result.intervals[: len(expected)].T
    assert result.reliable[0]
    assert np.all((low <= expected) & (expected <= high) | ~result.reliable[: len(expected)]), (
        result
    )


def assert_lorenz_exponent(network):
    assert network.training.accepted
    exponent = spectrum(network, 1, duration=1000).exponents[0]
    assert exponent == pytest.approx(LORENZ_EXPONENTS[0], rel=0.07)


def test_interval_covers_the_smoothing_bias_of_a_kink():
    states, tangent, log_growth = [(0.1, 0.1)], np.ones(2), []
    for _ in range(10_500):
        x, y = states[-1]
        states.append((1 - 1.7 * abs(x) + y, 0.5 * x))
        tangent = np.array([[-1.7 * np.sign(x), 1], [0.5, 0]]) @ tangent
        log_growth.append(np.log(np.linalg.norm(tangent)))
        tangent /= np.linalg.norm(tangent)
    options = {"input_scaling": 5, "spectral_radius": 0.1, "input_noise": 0.03}
    network = train_esn(np.array(states[501:]), 1, input_connectivity=4, **options)
    assert_reliable_intervals_hold(spectrum(network, 1, duration=50_000), [np.mean(log_growth)])


@pytest.mark.parametrize("source", ["henon", Network.from_weights([[1.0]], [[0.5]], [[0.5]], 1)])
def test_excessive_covariant_sample_count_is_refused(source):
    with pytest.raises(InputError, match="`samples` must be at most"):
        covariant_vectors(source, 1, samples=10**12)


@pytest.mark.parametrize(
    ("source", "message"),
    [("data.csv", "use `infer`"), (Network.from_weights([[1.0]], [[0.5]], [[0.5]], 1), "`count`")],
)
def test_invalid_covariant_source_or_count_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        covariant_vectors(source, 0)


def test_defaults_give_the_lorenz_spectrum(network):
    result = spectrum(network)
    assert result.converged
    assert result.exponents[:2] == pytest.approx(LORENZ_EXPONENTS[:2], abs=0.03)
    assert result.kaplan_yorke == pytest.approx(2.062, abs=0.03)
    assert_reliable_intervals_hold(result, LORENZ_EXPONENTS)


def test_report_survives_saving_and_reproduces_the_network(network, lorenz, tmp_path):
    network.save(tmp_path / "network.npz")
    report = Network.load(tmp_path / "network.npz").training
    assert report == network.training
    assert [trial["bayesian"] for trial in report.history] == [False] * 36 + [True] * 5
    radii, scores = np.array(
        [(trial["spectral_radius"], trial["score"]) for trial in report.history]
    ).T
    assert report.hyperparameters["spectral_radius"] == radii[scores <= scores.min() + 0.5].min()
    repeated = train_esn(lorenz, DT, 200, horizon=report.horizon, **report.hyperparameters)
    assert repeated.training.history == []
    assert np.array_equal(repeated.readout, network.readout)


def test_contraction_rate_is_correct_or_marked(record, lorenz):
    """These networks have a spurious exponent above the conditional ones."""
    cases = [(record("henon", 1, 3000), 1, HENON_EXPONENTS), (lorenz[:, 0], DT, LORENZ_EXPONENTS)]
    for data, dt, expected in cases:
        result = spectrum(train_esn(data, dt, 150, config=QUICK_CONFIG), tolerance=0.03)
        assert_reliable_intervals_hold(result, expected)


def test_majority_of_rejected_reservoirs_rejects_the_network(lorenz, monkeypatch):
    mismatches = iter([Mismatch(0, 0), Mismatch(1, 0), Mismatch(1, 0)])
    monkeypatch.setattr(esn_trainer, "validate_closed_loop", lambda *_: next(mismatches))
    options = FIXED_OPTIONS | {"seeds": 3, "input_connectivity": 1, "input_noise": 0}
    with pytest.warns(NetworkWarning, match="only 1 of 3 reservoirs"):
        assert not train_esn(lorenz, DT, 50, **options).training.accepted


def test_noise_is_rejected_with_a_warning():
    noise = lfilter([1], [1, -1.8, 0.9], make_rng(0).standard_normal(2000))
    with pytest.warns(NetworkWarning, match="does not resemble the data"):
        network = train_esn(noise, 1, 50, seeds=2, config=QUICK_CONFIG)
    settings = {
        (trial["input_connectivity"], trial["input_noise"]) for trial in network.training.history
    }
    assert settings == {(1, 0.001), (4, 0.001), (4, 0.03)}
    with pytest.warns(NetworkWarning):
        result = spectrum(network, max_work=0.2)
    assert (result.reliable.any(), result.kaplan_yorke, result.positive_sum) == (False, None, None)
    assert "does not resemble the data" in result.notes[0]


def test_runs_with_gaps_an_offset_and_a_constant_channel(lorenz):
    data = np.c_[lorenz + 1e4, np.ones(len(lorenz))]
    data[make_rng(0).choice(len(data), 30), 0] = data[1000:1200] = np.nan
    network = train_esn([data[3000:], data[:2500]], DT, 200, **FIXED_OPTIONS)
    assert_lorenz_exponent(network)
    forecast = network.forecast(10, lorenz[2500:2900] + 1e4)
    assert forecast == pytest.approx(lorenz[2900:2910] + 1e4, abs=0.1)


def test_oversampled_data_are_averaged(record):
    network = train_esn(record("lorenz63", 0.002, 60_000), 0.002, 200, **FIXED_OPTIONS)
    assert 0.01 < network.dt < 0.06
    assert_lorenz_exponent(network)


def test_leak_rate_is_tuned_within_its_bounds(lorenz):
    network = train_esn(lorenz, DT, 200, leak_rate=(0.3, 0.9), **FIXED_OPTIONS)
    assert 0.3 <= network.leak_rate[0] == network.training.hyperparameters["leak_rate"] <= 0.9
    assert_lorenz_exponent(network)


def test_result_does_not_depend_on_the_core_count(lorenz, monkeypatch):
    files = set()
    for thread_count in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", thread_count)
        files.add(train_esn(lorenz[:2000], DT, 100, seeds=2, config=QUICK_CONFIG).to_bytes())
    assert len(files) == 1


def test_field_is_forecast_through_its_modes(lorenz, tmp_path):
    field = np.tensordot(lorenz, make_rng(0).standard_normal((3, 12, 10)), 1)
    train_esn(field[:4000], DT, 200, **FIXED_OPTIONS).save(tmp_path / "network.npz")
    network = Network.load(tmp_path / "network.npz")
    assert network.channels == 3
    assert network.forecast(5) == pytest.approx(field[4000:4005], abs=0.3)
    assert network.forecast(5, field[:4500]) == pytest.approx(field[4500:4505], abs=0.3)
    assert_lorenz_exponent(network)


def test_commands(lorenz, tmp_path, capsys):
    def run_command(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    path, output = tmp_path / "data.csv", tmp_path / "network.npz"
    table = np.c_[DT * np.arange(len(lorenz)), lorenz]
    np.savetxt(path, table, delimiter=",", header="t,x,y,z", comments="")
    options = "--reservoir-size 150 --input-scaling 1 --spectral-radius 0.2,0.5 --seeds 1"
    report = run_command("train", path, "--out", output, *options.split())
    assert (report["accepted"], report["channel_names"]) == (True, ["x", "y", "z"])
    result = run_command("spectrum", output, "--duration", 1000)
    assert result["exponents"][0] == pytest.approx(LORENZ_EXPONENTS[0], rel=0.07)
    conditional = run_command("conditional", output, path)
    assert conditional["exponents"][0] == pytest.approx(result["conditional_exponent"], rel=0.05)
    (tmp_path / "notes.txt").write_text("notes")
    assert main(["train", str(path), "--out", str(tmp_path / "notes.txt")]) == 1
    assert main(["train", str(path), "--out", str(path), "--force"]) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reservoir_size": 20_000}, "`reservoir_size=20000` must be an integer from 10 to 10,000"),
        ({"leak_rate": 1.5}, "`leak_rate=1.5`"),
        ({"spectral_radius": (1, 0.1)}, "`spectral_radius="),
        ({"input_noise": "high"}, "`input_noise='high'`"),
        ({"tikhonov": []}, "`tikhonov="),
        ({"config": {}}, "`config` must be"),
        ({"seeds": 0}, "`seeds=0`"),
        ({"seed": -1}, "seed must be"),
        ({"washout": 4950}, "too short"),
        ({"stop": 3}, "too short"),
    ],
)
def test_invalid_options_are_rejected(lorenz, options, message):
    with pytest.raises(InputError, match=message):
        train_esn(lorenz, DT, **options)
