"""`infer` and `scan` on fields and wide tables whose dynamics are known."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import LORENZ_EXPONENTS, read_json

from echolyap import Network, infer, inspect, scan
from echolyap._runtime.formatting import format_exponents
from echolyap._runtime.rng import make_rng
from echolyap.cli import main
from echolyap.signal.preprocessing import preprocess_recording

DT, NOISE_LEVEL = 0.02, 0.05
GRID = 2 * np.pi * np.arange(128) / 128


def simulate_wave(sample_count, point_count=128):
    phases = GRID[:: 128 // point_count] - 0.3 * np.arange(sample_count)[:, None]
    noise = make_rng(0, "wave").standard_normal(phases.shape)
    return np.sin(phases) + 0.3 * np.sin(2 * phases) + 0.01 * noise


def simulate_logistic_maps(rate):
    """Iterate 12 uncoupled maps."""
    states = [make_rng(4).uniform(0.1, 0.9, 12)]
    for _ in range(4000):
        states.append(rate * states[-1] * (1 - states[-1]))
    return np.array(states)


@pytest.fixture(scope="module")
def states(record):
    return record("lorenz63", DT, 5000, seed=3)


@pytest.fixture(scope="module")
def images(states):
    """The Lorenz system as 30 × 20 noisy pixels, of which four are masked."""
    rng = make_rng(0, "pixels")
    images = np.tensordot(states, rng.standard_normal((3, 30, 20)), 1)
    images += NOISE_LEVEL * np.sqrt(images.var(axis=0).mean()) * rng.standard_normal(images.shape)
    images[:, 4:6, 7:9] = np.nan
    return images


@pytest.fixture(scope="module")
def result(images):
    return infer(images, DT)


@pytest.mark.slow
def test_pixels_give_the_exponents_of_their_source(result):
    assert (result.verdict, result.mode_count) == ("chaotic", 3)
    assert result.exponents[0] == pytest.approx(LORENZ_EXPONENTS[0], rel=0.08)
    assert result.variance_share == pytest.approx(1 / (1 + NOISE_LEVEL**2), abs=2e-4)
    assert result.noise["sensor"] == pytest.approx([NOISE_LEVEL], rel=0.05)
    assert "596 channels were reduced to 3 POD mode(s)" in " ".join(result.reasons)
    summary = result.to_dict()
    assert (summary["mode_count"], summary["space_shape"]) == (3, [30, 20])


@pytest.mark.slow
def test_saved_network_forecasts_the_pixels(result, images, tmp_path):
    result.networks[0].save(tmp_path / "network.npz")
    forecast = Network.load(tmp_path / "network.npz").forecast(10, images[:-10])
    relative_error = np.nanstd(forecast - images[-10:]) / result.amplitude
    assert relative_error < 1.5 * NOISE_LEVEL


@pytest.mark.slow
def test_report_shows_the_data_beside_the_model(result, images, tmp_path):
    result.save(tmp_path)
    table = pd.read_csv(tmp_path / "figures/overview.csv", low_memory=False)
    data, model = (
        table[table["panel"].str.startswith(f"{title}, t =")]
        .filter(like="y=")
        .dropna(axis=1, how="all")
        .to_numpy()
        for title in ("Data", "Closed-loop model")
    )
    expected = images[result.recording.start_index + result.reduction.excerpt.snapshot_row]
    assert data == pytest.approx(expected, rel=1e-3, nan_ok=True)
    assert np.nanstd(model - data) < 0.3 * result.amplitude
    assert (tmp_path / "figures/modes.pdf").exists()
    assert "proper orthogonal decomposition" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_traveling_wave_in_a_file_is_regular(tmp_path, capsys):
    np.savez(tmp_path / "wave.npz", u=simulate_wave(2000).astype("f4"), t=0.1 * np.arange(2000))
    assert main(["infer", str(tmp_path / "wave.npz"), "--json", "--out", str(tmp_path / "a")]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["verdict"], summary["mode_count"], summary["channels"]) == ("regular", 4, ["u"])
    assert summary["tones"][0]["frequency"] == pytest.approx(3 / (2 * np.pi), rel=0.01)
    assert read_json(tmp_path / "a/result.json")["verdict"] == "regular"


@pytest.mark.slow
def test_wide_table_keeps_its_cleaning_and_the_noise_of_each_sensor(states):
    rng, levels = make_rng(0, "sensors"), np.geomspace(0.01, 0.2, 30)
    sensors = states @ rng.standard_normal((3, 30))
    sensors += levels * sensors.std(axis=0) * rng.standard_normal(sensors.shape)
    sensors[1000:1500, 3], sensors[2000, 5] = np.nan, -9e9
    table = pd.DataFrame(sensors).add_prefix("p")
    extras = {"trigger": np.arange(5000) // 70 % 2 * 5.0, "hiss": rng.standard_normal(5000)}
    result = infer(table.assign(**extras), DT)
    assert (result.verdict, result.to_dict()["channels"]) == ("chaotic", list(table))
    assert result.exponents[0] == pytest.approx(LORENZ_EXPONENTS[0], rel=0.08)
    assert result.noise["sensor"] == pytest.approx(levels, rel=0.15)
    assert result.networks[0].forecast(3).shape == (3, 30)


@pytest.mark.slow
def test_maps_at_a_boundary_crisis_are_not_stochastic():
    assert infer(simulate_logistic_maps(4)).verdict != "stochastic"


@pytest.mark.slow
def test_full_state_model_is_converted_to_the_units_of_the_data(tmp_path):
    states = simulate_logistic_maps(3.9)
    exponent = np.log(np.abs(3.9 * (1 - 2 * states))).mean()
    lattice = 300 + 20 * np.reshape(states, (-1, 4, 3))
    lattice[1000:1010] = np.nan
    result = infer(lattice, 0.5)
    assert (result.verdict, result.mode_count) == ("chaotic", 12)
    # A finite record splits the 12 equal exponents, but not their mean.
    assert result.exponents.mean() == pytest.approx(exponent / 0.5, rel=0.02)
    assert result.exponents == pytest.approx(np.full(12, exponent / 0.5), rel=0.1)
    assert result.networks[0].dt == 0.5
    assert result.networks[0].forecast(1, lattice[-99:-1])[0] == pytest.approx(lattice[-1], abs=1)
    data, model = result.reduction.excerpt.lines
    assert model[0] == pytest.approx(data[0], abs=1)
    result.save(tmp_path)
    assert (tmp_path / "figures/finite_time.pdf").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("missing_fraction", "verdict"), [(0, "stochastic"), (0.5, "undetermined")]
)
def test_report_of_a_full_state_without_exponents(tmp_path, missing_fraction, verdict):
    rng = make_rng(5)
    field = rng.standard_normal((2000, 4, 5))
    field[rng.random(2000) < missing_fraction] = np.nan
    infer(field).save(tmp_path)
    assert read_json(tmp_path / "result.json")["verdict"] == verdict


@pytest.mark.slow
def test_forced_field_forecasts_its_points_and_its_input():
    forcing = np.sin(0.3 * np.arange(1500))
    result = infer({"u": simulate_wave(1500), "f": forcing}, inputs=["f"])
    assert result.verdict == "regular"
    assert result.networks[0].forecast(3, result.samples).shape[1] == result.samples.shape[1] == 129


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(150, 120), (150, 8, 7, 7), (150, 2, 9, 8), (2, 101, 101)])
def test_rejected_field_has_a_report(tmp_path, shape):
    result = infer(make_rng(1).standard_normal(shape))
    assert result.verdict == "undetermined"
    assert "too short" in result.reasons[0]
    result.save(tmp_path)
    assert read_json(tmp_path / "result.json")["space_shape"] == list(shape[1:])


@pytest.mark.slow
def test_scan_locates_the_onset_of_a_wave():
    field = 0.01 * make_rng(2).standard_normal((2000, 128))
    field[1000:] = simulate_wave(1000)
    field[:, 0] = np.nan
    field[:1000] += 0.05 * np.outer(make_rng(3).standard_normal(1000), np.sin(GRID))
    result = scan(field, window=1000)
    assert [row["verdict"] for row in result.rows] == ["stochastic", "regular"]
    assert result.rows[1]["amplitude"] == pytest.approx(np.sqrt(1.09 / 2), rel=0.02)
    assert result.changes[0].at == pytest.approx(1000, abs=100)


@pytest.mark.slow
def test_noise_free_pulse_is_not_mistaken_for_clipping():
    pulse = np.exp(30 * (np.cos(GRID[::2] - 0.1234 * np.arange(2000)[:, None]) - 1))
    assert preprocess_recording(inspect(pulse)).rejection_reason is None


def test_long_spectrum_is_printed_in_two_columns():
    exponents = np.linspace(1, -4, 41)
    lines = format_exponents(exponents, np.c_[exponents - 0.1, exponents + 0.1], "second")
    assert len(lines) == 22
    assert "".join(lines).count("[") == 41
