"""The field model's derivatives against finite differences, and its layout and filter."""

from dataclasses import replace

import numpy as np
import pytest
from field_systems import simulate_lorenz96
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from echolyap import make_rng
from echolyap.lyapunov import compute_trajectory
from echolyap.networks.fields.config import FieldNetworkConfig
from echolyap.networks.fields.kernels import Weights, compute_scores
from echolyap.networks.fields.layout import Grid, add_potentials, make_grid, make_layout
from echolyap.networks.fields.link import tabulate_link
from echolyap.networks.fields.model import FieldLoop
from echolyap.networks.fields.training import initialize_model, train_model
from echolyap.signal.pod import compute_pod

pytestmark = pytest.mark.slow
CONFIG = FieldNetworkConfig()
STEP = 3e-3  # of the central differences, in single precision


def make_smooth_noise(shape, sigma, mode="wrap", sample_count=1500):
    noise = make_rng(0, "field").standard_normal((sample_count, *shape))
    return gaussian_filter(noise, (1, *sigma), mode=mode)


def decompose_field(field, mode_count=None):
    flat = field.reshape(len(field), -1)
    basis, coefficients = compute_pod(flat, field.shape[1:], np.zeros(flat.shape[1], int))
    return basis.truncate(mode_count), coefficients[:, :mode_count].astype(np.float32)


def make_model(basis, states, is_local, rng):
    grid = make_grid(basis, states, CONFIG) if is_local else None
    arrays = make_layout(states, np.arange(len(states) - 1), grid, CONFIG)
    return initialize_model(*arrays, 24, rng, CONFIG)


@pytest.fixture(
    scope="module",
    params=[((24,), (2,), False), ((24,), (2,), True), ((2, 7, 9), (0, 1, 1), True)],
    ids=["global", "line", "two-component plane"],
)
def random_model(request):
    """A model whose neurons and link all affect its output, and three of its states."""
    shape, sigma, is_local = request.param
    basis, states = decompose_field(make_smooth_noise(shape, sigma, "constant"), 12)
    rng = make_rng(0, "weights")
    model = make_model(basis, states, is_local, rng)
    for array in model.weights.output, model.weights.log_slopes, model.weights.embeddings:
        array += 0.1 * rng.standard_normal(array.shape, np.float32)
    return model, states[100:400:100] / 2


def test_tangent_map_matches_finite_differences(random_model):
    model, states = random_model
    loop = FieldLoop(model, states[0], tangent_count=3)
    steps = np.float32(STEP * loop.get_tangents().T)
    forward, backward = (model.predict_states(states[0] + sign * steps) for sign in (1, -1))
    compute_trajectory(loop, 1)
    np.testing.assert_allclose(loop.get_tangents().T, (forward - backward) / (2 * STEP), atol=3e-3)


@pytest.mark.parametrize("name", Weights._fields)
def test_score_matches_finite_differences(random_model, name):
    model, states = random_model
    array, targets = getattr(model.weights, name), states[::-1]
    direction = make_rng(0, name).standard_normal(array.shape, np.float32)

    def compute_log_likelihood(step):
        weights = model.weights._replace(**{name: array + np.float32(step) * direction})
        errors = targets - replace(model, weights=weights).predict_states(states)
        return -np.sum(errors.astype(float) ** 2) / 2

    precision = np.ascontiguousarray(model.layout.decoder.T)
    scores = compute_scores(model.layout, model.weights, states, targets, precision)
    expected = (compute_log_likelihood(STEP) - compute_log_likelihood(-STEP)) / (2 * STEP)
    assert np.vdot(getattr(scores, name), direction) == pytest.approx(expected, rel=0.01, abs=2e-3)


@given(st.integers(0, 2**32 - 1))
def test_link_is_the_integral_of_its_slopes(seed):
    rng = np.random.default_rng(seed)
    knots = np.cumsum(rng.uniform(0.1, 1, (1, 7)), axis=1, dtype=np.float32)
    link = tabulate_link(knots, rng.standard_normal((1, 7), np.float32))
    assert np.ptp(link.values) == pytest.approx(np.trapezoid(link.slopes, knots)[0], rel=1e-5)
    assert link.values[0, 3] == pytest.approx(knots[0, 3], rel=1e-5)


@pytest.mark.parametrize("is_periodic", [(True, True), (True, False), (False, False)])
def test_periodicity_is_detected_for_each_axis(is_periodic):
    modes = ["wrap", *("wrap" if wraps else "reflect" for wraps in is_periodic)]
    basis, states = decompose_field(make_smooth_noise((16, 20), (2, 2), modes))
    assert make_grid(basis, states, CONFIG).is_periodic == is_periodic


def test_grid_of_an_oversampled_field_preserves_its_modes():
    basis, states = decompose_field(make_smooth_noise((512,), (16,)), 21)
    grid = make_grid(basis, states, CONFIG)
    assert 21 < grid.shape[0] < 42
    assert np.linalg.cond(grid.modes[..., 0]) < 1.1


def test_potential_solves_poissons_equation():
    x, y = np.meshgrid(np.arange(12) / 12, np.arange(8) / 8, indexing="ij")
    waves = np.array([np.sin(2 * np.pi * x), np.cos(2 * np.pi * (2 * x + y))]).reshape(2, -1, 1)
    grid = Grid((12, 8), (True, True), waves, np.zeros((96, 1)), np.array([1, 1.5]))
    modes = add_potentials(grid, np.ones(2)).modes
    factors = np.sum(modes[..., 1] * modes[..., 0], axis=1) / np.sum(modes[..., 0] ** 2, axis=1)
    assert factors[0] / factors[1] == pytest.approx(2**2 + 1**2)


def test_channels_in_different_units_have_no_grid():
    field = make_smooth_noise((12,), (1,)) * np.logspace(0, 3, 12)
    basis, coefficients = compute_pod(field, unit_labels=np.arange(12))
    assert make_grid(basis, coefficients, CONFIG) is None


@pytest.mark.parametrize("noise_level", [0.03, 0.15])
def test_training_recovers_the_noise_level_and_filters_the_noise(noise_level):
    clean, rng = simulate_lorenz96(12, 4000), make_rng(0, "noise")
    noise_std = noise_level * clean.std()
    basis, samples = decompose_field(clean + noise_std * rng.standard_normal(clean.shape))
    restart_mask = np.zeros(len(samples), bool)
    model = make_model(basis, samples, True, rng)
    model = train_model(
        model, samples, restart_mask, CONFIG.local_form.batch_count, 0.0, rng, CONFIG
    )
    assert basis.scale[0] * model.noise_variance**0.5 == pytest.approx(noise_std, rel=0.05)
    filtered = basis.reconstruct(model.filter_series(samples, restart_mask).states)
    assert np.std(filtered - clean) < 0.6 * noise_std
