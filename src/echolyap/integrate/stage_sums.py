"""Machine code for the weighted sums of a Runge-Kutta step.

As loops over a tableau, these sums would take half the time of a step. They act on a `stages`
array of blocks: the value at the start of the step, and then the slope of each stage. A block is
a whole number of SIMD vectors, and may hold one trajectory or one per lane.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline
from echolyap._runtime.simd import FLOAT64_LANES, emit_math_call
from echolyap.autodiff.calling import call_address
from echolyap.autodiff.codegen import SIGNATURE, compile_module
from echolyap.autodiff.instructions import DOUBLE, INDEX
from echolyap.integrate.tableaus import ButcherTableau

START, FIRST_SLOPE = range(2)  # indices into `stages`
_VECTOR = ir.VectorType(DOUBLE, FLOAT64_LANES)


class CompiledTableau(NamedTuple):
    """A `ButcherTableau` with s stages, as addresses for `combine_stages`."""

    stage_sums: Array  # (s + 1,) the explicit part of each stage's argument, then the solution
    error_sums: Array  # one for each of `error_weights`
    dense_sums: Array  # one for each of `dense_weights`
    nodes: Array  # (s + 1,) the time of each of `stage_sums`, as a fraction of the step
    diagonal: float  # 0 for an explicit method
    order: int


def _emit_sum(module: ir.Module, weights: Array, adds_start: bool) -> str:
    """Define a function for `combine_stages` in `module`, and return its name."""
    function = ir.Function(module, SIGNATURE, module.get_unique_name("sum"))
    builder = ir.IRBuilder(function.append_basic_block())
    *pointers, block_length = function.args
    stages, output, step_pointer = (builder.bitcast(p, _VECTOR.as_pointer()) for p in pointers)
    step, zero = builder.load(step_pointer, align=8), _VECTOR(-0.0)

    def load_element(block: int, index: Any) -> Any:
        offset = builder.add(builder.mul(INDEX(block), block_length), index)
        return builder.load(builder.gep(stages, [offset]), align=8)

    with cgutils.for_range(builder, block_length) as loop:
        total = zero
        for block, weight in enumerate(weights.tolist(), FIRST_SLOPE):
            if weight:
                slope = load_element(block, loop.index)
                total = emit_math_call(builder, "fmuladd", [_VECTOR(weight), slope, total])
        start = load_element(START, loop.index) if adds_start else zero
        result = emit_math_call(builder, "fmuladd", [step, total, start])
        builder.store(result, builder.gep(output, [loop.index]), align=8)
    builder.ret_void()
    return function.name


def _compile_sums(rows: Iterable[Array], adds_start: bool) -> Array:
    module = ir.Module()
    names = [_emit_sum(module, row, adds_start) for row in rows]
    machine_code = compile_module(str(module))
    return np.array([machine_code.get_function_address(name) for name in names], dtype=np.intp)


@cache
def compile_tableau(tableau: ButcherTableau) -> CompiledTableau:
    return CompiledTableau(
        stage_sums=_compile_sums([*np.tril(tableau.a, -1), tableau.b], adds_start=True),
        error_sums=_compile_sums(tableau.error_weights, adds_start=False),
        dense_sums=_compile_sums(tableau.dense_weights, adds_start=False),
        nodes=np.append(tableau.a.sum(axis=1), tableau.b.sum()),
        diagonal=float(tableau.a[-1, -1]),
        order=tableau.order,
    )


@compile_inline
def combine_stages(address: int, stages: Array, step: Array, output: Array) -> None:
    """Set the block `output` to `step * weights @ slopes`, plus the start for a stage sum.

    `stages` (blocks, ...) and `step` (1,) are arrays of SIMD vectors.
    """
    call_address(address, stages, output, step, stages[START].size)
