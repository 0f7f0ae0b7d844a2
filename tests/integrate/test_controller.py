"""The step-size controller gives the textbook factor, for scalars and for SIMD lanes."""

import numpy as np
import pytest

from echolyap._runtime.jit import compile_kernel
from echolyap._runtime.simd import view_as_vectors
from echolyap.integrate.controller import MAX_FACTOR, MIN_FACTOR, SAFETY, compute_step_factor


@compile_kernel
def compute_factors(squared_norms, order, scalar_factors, lane_factors):
    view_as_vectors(lane_factors)[0] = compute_step_factor(view_as_vectors(squared_norms)[0], order)
    for lane in range(squared_norms.shape[1]):
        scalar_factors[0, lane] = compute_step_factor(squared_norms[0, lane], order)


@pytest.mark.parametrize("order", [4, 5, 8])
def test_step_factor_follows_clipped_power_law(order):
    error_norms = np.array([[1e-30, 1e-2, 0.5, 1, 30, 1e30, 0, np.inf]])
    expected = np.clip(SAFETY * error_norms[0, :-2] ** (-1 / order), MIN_FACTOR, MAX_FACTOR)
    scalar_factors, lane_factors = np.empty_like(error_norms), np.empty_like(error_norms)
    compute_factors(error_norms**2, order, scalar_factors, lane_factors)
    for factors in (scalar_factors, lane_factors):
        assert factors[0] == pytest.approx([*expected, MAX_FACTOR, MIN_FACTOR], rel=1e-14)
