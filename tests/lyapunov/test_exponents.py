"""Exponents from a run of fixed length, against exact and published spectra."""

import numpy as np
import pytest
from helpers import HENON_EXPONENTS, LORENZ_EXPONENTS
from hypothesis import given
from hypothesis import strategies as st

from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.exponents import compute_exponents, compute_kaplan_yorke
from echolyap.systems import BUILTIN_SYSTEMS, rijke
from echolyap.systems.system import Flow


def run_builtin_system(name, tangent_count, dt, duration, **options):
    solver = BUILTIN_SYSTEMS[name].make_solver(tangent_count, dt, make_rng(1), **options)
    return compute_exponents(solver, duration, window=10 * dt, transient=300)


@pytest.mark.slow
@given(st.lists(st.floats(-3, -0.01), min_size=3, max_size=3), st.integers(0, 1000))
def test_exponents_of_linear_flow_are_its_eigenvalues(eigenvalues, seed):
    basis = np.linalg.qr(make_rng(seed).standard_normal((3, 3)))[0]
    matrix = basis @ (np.diag(eigenvalues) + np.triu(np.ones((3, 3)), 1)) @ basis.T
    solver = Flow(lambda x: matrix @ x, [1, 1, 1]).make_solver(3, 0.5, make_rng(seed))
    exponents = compute_exponents(solver, 500, 5, 200).exponents
    assert exponents == pytest.approx(sorted(eigenvalues, reverse=True), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "dt", "duration", "published", "exact_sum"),
    [
        ("lorenz63", 0.1, 1e4, LORENZ_EXPONENTS, -41 / 3),
        ("henon", 1, 2e5, HENON_EXPONENTS, np.log(0.3)),
    ],
)
def test_exponents_match_published_values_and_exact_sum(name, dt, duration, published, exact_sum):
    run = run_builtin_system(name, len(published), dt, duration)
    assert np.all(np.abs(run.exponents - published) < 4 * run.errors)
    assert run.exponents.sum() == pytest.approx(exact_sum, rel=2e-5)


@pytest.mark.slow
def test_fixed_step_reproduces_published_rijke_spectrum():
    exponents = run_builtin_system("rijke", 14, 0.1, 8000, step=0.01).exponents
    assert exponents[:2] == pytest.approx([0.1306, 0.0375], abs=0.01)
    assert compute_kaplan_yorke(exponents) == pytest.approx(3.365, abs=0.07)
    assert exponents[8:10] == pytest.approx(-rijke.DAMPING[4] / 2, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rijke", "rijke-delay"])
def test_adaptive_steps_resolve_zero_exponent_of_rijke_tube(name):
    exponents = run_builtin_system(name, 3, 0.5, 8000).exponents
    assert exponents[0] == pytest.approx(0.102, abs=0.009)
    assert abs(exponents[1]) < 0.002


def test_exponents_are_independent_of_window_length():
    def compute_with_window(window):
        solver = BUILTIN_SYSTEMS["henon"].make_solver(2, 1, make_rng(1))
        return compute_exponents(solver, 20_000, window, 100).exponents

    assert compute_with_window(1) == pytest.approx(compute_with_window(100), abs=1e-8)


def test_stored_row_count_is_bounded(monkeypatch):
    monkeypatch.setattr("echolyap.lyapunov.exponents.MAX_STORED_ROWS", 70)
    run = run_builtin_system("henon", 1, 1, 30_000)
    assert 60 < len(run.samples) <= 70
    assert 60 < len(run.finite_time) <= 70
    assert np.abs(run.samples).max() < 1.5


@pytest.mark.parametrize(
    ("exponents", "dimension"), [([1, 0, -4], 2.25), ([-1, -2], 0), ([0, -1], 1), ([1, -0.5], None)]
)
def test_kaplan_yorke_dimension(exponents, dimension):
    assert compute_kaplan_yorke(np.array(exponents, float)) == dimension
