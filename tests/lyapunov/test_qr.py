"""Gram-Schmidt orthonormalization and the QR iteration, against NumPy's QR factorization."""

import numpy as np
import pytest

from echolyap import Map
from echolyap._runtime.jit import compile_kernel
from echolyap._runtime.rng import make_rng
from echolyap._runtime.simd import FLOAT64_LANES, view_as_vectors
from echolyap.errors import DivergenceError
from echolyap.lyapunov.gram_schmidt import orthonormalize_rows
from echolyap.lyapunov.qr import iterate_qr_windows

SHAPES = [(1, 1), (3, 3), (5, 37)]


@compile_kernel
def orthonormalize_scalars(rows, weights, r_factor):
    orthonormalize_rows(rows, weights, r_factor)


@compile_kernel
def orthonormalize_lanes(rows, weights, r_factor):
    orthonormalize_rows(view_as_vectors(rows), view_as_vectors(weights), view_as_vectors(r_factor))


def assert_matches_numpy_qr(matrix, q_factor, r_factor):
    expected_q, expected_r = np.linalg.qr(matrix)
    signs = np.sign(np.diag(expected_r))
    assert q_factor == pytest.approx(expected_q * signs, abs=1e-11)
    assert r_factor == pytest.approx(signs[:, None] * expected_r, rel=1e-10, abs=1e-11)


@pytest.mark.parametrize(("count", "size"), SHAPES)
def test_scalar_orthonormalization_matches_numpy(count, size):
    original = make_rng(0).standard_normal((count, size))
    rows, r_factor = original.copy(), np.zeros((count, count))
    orthonormalize_scalars(rows, None, r_factor)
    assert_matches_numpy_qr(original.T, rows.T, r_factor)


@pytest.mark.parametrize(("count", "size"), SHAPES)
def test_weighted_orthonormalization_matches_numpy_in_every_lane(count, size):
    rng = make_rng(0)
    weights = 10 ** rng.uniform(-20, 20, (size, FLOAT64_LANES))
    weighted = rng.standard_normal((count, size, FLOAT64_LANES))
    rows, r_factor = weighted / weights, np.zeros((count, count, FLOAT64_LANES))
    orthonormalize_lanes(rows, weights, r_factor)
    for lane in range(FLOAT64_LANES):
        q_factor = (weights * rows)[..., lane].T
        assert_matches_numpy_qr(weighted[..., lane].T, q_factor, r_factor[..., lane])


def test_window_factorizes_product_of_jacobians():
    matrix, window_steps = make_rng(0).standard_normal((4, 4)), 5
    solver = Map(lambda x: matrix @ x, np.ones(4)).make_solver(3, 1, make_rng(1))
    propagated = np.linalg.matrix_power(matrix, window_steps) @ solver.get_tangents()
    window = next(iterate_qr_windows(solver, window_steps))
    r_factor = np.linalg.inv(window.r_inverse)
    assert_matches_numpy_qr(propagated, window.basis.T, r_factor)
    assert window.log_growth == pytest.approx(np.log(np.diag(r_factor)))
    assert solver.get_tangents() == pytest.approx(window.basis.T)


def test_singular_jacobian_raises():
    solver = Map(lambda x: [0.5 * x[0], 1.0], [1, 1]).make_solver(2, 1, make_rng(0))
    solver.tangents[:] = np.eye(2)
    with pytest.raises(DivergenceError, match="minus infinity"):
        next(iterate_qr_windows(solver, 1))
