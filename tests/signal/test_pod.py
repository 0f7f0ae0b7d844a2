"""The POD agrees with an SVD, and keeps exactly the modes above the measurement noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.signal import lfilter

from echolyap import InputError, inspect
from echolyap._runtime.parallel import open_worker_pool
from echolyap._runtime.rng import make_rng
from echolyap.signal import channel_moments, compute_pod, pod
from echolyap.signal.imputation import impute_missing
from echolyap.signal.reduction import reduce_field


def simulate_red_noise(rng, *shape):
    return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.standard_normal(shape), axis=0)


def simulate_field(row_count, point_count, rank, seed=0):
    """Smooth modes whose variances fall a hundredfold. The field has unit variance."""
    grid = (np.arange(point_count) + 0.5) / point_count
    modes = np.cos(np.pi * np.outer(np.arange(rank), grid)) * np.geomspace(1, 0.1, rank)[:, None]
    field = simulate_red_noise(make_rng(seed), row_count, rank) @ modes
    return field / field.std()


def add_noise(field, level):
    return field + level * make_rng(1, "noise").standard_normal(field.shape)


@given(st.integers(1, 12), st.integers(0, 99))
def test_variances_equal_those_of_an_svd(rank, seed):
    field = 3 + simulate_field(150, 60, rank, seed)
    basis, coefficients = compute_pod(field, unit_labels=np.zeros(60, int))
    singular_values = np.linalg.svdvals((field - field.mean(axis=0)) / basis.scale)
    assert basis.variances == pytest.approx(singular_values[:rank] ** 2 / 150)
    assert basis.modes.T @ basis.modes == pytest.approx(np.eye(rank), abs=1e-9)
    assert basis.reconstruct(coefficients) == pytest.approx(field, abs=1e-9)
    assert basis.project(field) == pytest.approx(coefficients, abs=1e-9)
    assert (basis.variance_share, basis.noise_variance) == (pytest.approx(1), 0)


@pytest.mark.parametrize(("row_count", "point_count"), [(3000, 64), (300, 500)])
@pytest.mark.parametrize("level", [0.01, 0.2])
def test_rank_and_level_of_the_noise_floor(row_count, point_count, level):
    basis, _ = compute_pod(add_noise(simulate_field(row_count, point_count, 10), level))
    assert len(basis.variances) == 10
    assert np.sqrt(basis.noise_variance) * basis.scale[0] == pytest.approx(level, rel=0.03)


def test_subsampled_decomposition_agrees_with_the_exact_one(monkeypatch):
    field = add_noise(simulate_field(2000, 400, 10), 0.1)
    exact, _ = compute_pod(field)
    monkeypatch.setattr(pod, "MAX_EIGENPROBLEM_SIZE", 150)
    monkeypatch.setattr(channel_moments, "CHUNK_VALUE_COUNT", 40_000)
    basis, coefficients = compute_pod(field)
    assert basis.variances == pytest.approx(exact.variances, rel=1e-3)
    assert subspace_angles(basis.modes, exact.modes).max() < 0.01
    assert basis.project(field) == pytest.approx(coefficients, abs=1e-3)
    with open_worker_pool() as mapper:
        assert np.array_equal(compute_pod(field, mapper=mapper)[1], compute_pod(field)[1])


def test_correlated_floor_is_not_noise():
    field = simulate_field(3000, 64, 5)
    floor = lfilter([0.1], [1, -0.3], make_rng(2).standard_normal(field.shape), axis=0)
    basis, _ = compute_pod(field + floor)
    assert (len(basis.variances), basis.noise_variance) == (64, 0)


@pytest.mark.parametrize("coupling", [0.05, 0.2, 0.3, 0.4])
def test_coupled_map_lattice_keeps_all_modes(coupling):
    states = [make_rng(3).random(32)]
    for _ in range(3000):
        mapped = 4 * states[-1] * (1 - states[-1])
        neighbors = (np.roll(mapped, 1) + np.roll(mapped, -1)) / 2
        states.append((1 - coupling) * mapped + coupling * neighbors)
    assert len(compute_pod(np.array(states[200:]))[0].variances) == 32


def test_unrelated_channels_have_their_own_units():
    sensors = simulate_red_noise(make_rng(4), 1000, 12) * np.geomspace(1, 1e-16, 12)
    basis, coefficients = compute_pod(sensors)
    assert basis.scale == pytest.approx(sensors.std(axis=0), rel=1e-9, abs=0)
    assert basis.reconstruct(coefficients) / basis.scale == pytest.approx(sensors / basis.scale)


def test_concatenated_fields_have_one_unit_each():
    first, second = simulate_field(500, 60, 4), 1e5 * simulate_field(500, 60, 4, seed=1)
    first[:, 0] *= 1e-16  # a wall
    scale = compute_pod(np.hstack([first, second]))[0].scale
    assert scale == pytest.approx(np.repeat([1, 1e5], 60), rel=0.1)


def test_masked_points_and_missing_values():
    field = simulate_field(400, 50, 3)
    damaged = field.copy()
    damaged[:, 7], damaged[:, 8], damaged[100], damaged[200, 20] = np.nan, 0.1, np.nan, np.inf
    basis, coefficients = compute_pod(damaged)
    assert np.flatnonzero(~basis.point_mask).tolist() == [7, 8]
    assert np.flatnonzero(np.isnan(coefficients).any(axis=1)).tolist() == [100]
    interpolated = (field[199, 20] + field[201, 20]) / 2
    assert basis.reconstruct(coefficients[200])[20] == pytest.approx(interpolated, abs=0.01)
    with pytest.raises(InputError, match="constant or empty"):
        compute_pod(np.full((400, 50), 0.1))


def test_long_gap_of_one_sensor_is_imputed_from_the_others():
    sensors = simulate_field(1000, 20, 3)
    damaged = sensors.copy()
    damaged[300:500, 4] = np.nan
    assert impute_missing(damaged) == pytest.approx(sensors, abs=1e-4)
    independent = make_rng(5).standard_normal((1000, 20))
    independent[300:500, 4] = np.nan
    assert np.isnan(impute_missing(independent)[300:500]).all()


def test_transient_and_its_modes_are_discarded():
    field = simulate_field(4000, 128, 4)
    field += 20 * np.exp(-np.arange(4000) / 10)[:, None] * np.sin(np.arange(128))
    reduced = reduce_field(inspect(field))
    assert 40 <= reduced.recording.start_index <= 400
    assert reduced.basis.variances[4:].sum() < 1e-4 * reduced.basis.total_variance
    assert reduced.rejection_reason is None


@pytest.mark.parametrize("fill_value", [-9999, 1e30])
def test_snapshot_with_an_outlier_is_skipped(fill_value):
    field = simulate_field(2000, 128, 4)
    field[700, 30] = fill_value
    reduced = reduce_field(inspect(field))
    assert np.flatnonzero(np.isnan(reduced.coefficients[:, 0])).tolist() == [700]
    assert len(reduced.basis.variances) == 4


def test_notch_removes_the_mode_of_a_tone():
    field = simulate_field(2000, 128, 4)
    tone = np.outer(np.sin(2 * np.pi * 0.21 * np.arange(2000)), np.sin(np.arange(128)))
    reduced = reduce_field(inspect(field + tone), [0.21])
    assert np.std(reduced.basis.reconstruct(reduced.coefficients) - field) < 0.1 * tone.std()


@pytest.mark.parametrize(
    ("envelope", "cause"),
    [
        (np.repeat([1, 4], 2000), "not stationary"),
        (np.exp(-np.arange(4000) / 50), "transient"),
        (np.ones(150), "too short"),
    ],
)
def test_unusable_field_gets_a_reason(envelope, cause):
    field = add_noise(envelope[:, None] * simulate_field(len(envelope), 128, 6), 0.01)
    assert cause in reduce_field(inspect(field)).rejection_reason
