"""The accuracy of the generated SIMD code."""

import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echolyap import Flow
from echolyap._runtime.rng import make_rng
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.autodiff.codegen import compile_lanes

PROTOTYPE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, ctypes.c_int64)


@given(st.integers(0, 2**32), st.sampled_from([1e-200, 1e-3, 3, 100, 1e8]))
def test_sine_and_cosine_match_numpy_in_all_lanes(seed, scale):
    traced = Flow(lambda x: [np.sin(x[0]), np.cos(x[1])], [1, 1]).trace_rhs()
    evaluate = PROTOTYPE(compile_lanes(traced, traced.outputs).address)
    source = scale * make_rng(seed).standard_normal((2, FLOAT64_LANES))
    target = np.zeros_like(source)
    evaluate(source.ctypes.data, target.ctypes.data, None, 0)
    assert target[0] == pytest.approx(np.sin(source[0]), rel=2e-15, abs=0)
    assert target[1] == pytest.approx(np.cos(source[1]), rel=2e-15, abs=0)
