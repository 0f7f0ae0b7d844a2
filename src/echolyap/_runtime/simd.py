"""SIMD vectors for Numba kernels: FLOAT32_LANES singles or FLOAT64_LANES doubles as one value.

Vectors support `+`, `-`, `*` and `/` with each other and with scalars, so scalar code runs one
independent problem per lane. LLVM does not keep such blocks in registers by itself. `make_zero`,
`sqrt`, `absolute`, `power`, `maximum` and `minimum` accept float64 scalars too, so that one
function can be compiled for either.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.types.containers import BaseTuple
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from echolyap._runtime.arrays import Array, allocate_aligned

FLOAT32_LANES, FLOAT64_LANES = 32, 8
# The number of float32 vectors that a loop can accumulate without spilling registers.
ACCUMULATOR_COUNT = 4 if binding.get_host_cpu_features().get("avx512f") else 2
_FAST_MATH_FLAGS = ["contract", "reassoc", "nsz"]


class _VectorType(types.Type):
    def __init__(self, element_type: Any) -> None:
        super().__init__(f"vector of {element_type}")
        self.element_type = element_type

    @property
    def llvm_type(self) -> Any:
        if self.element_type == types.float32:
            return ir.VectorType(ir.FloatType(), FLOAT32_LANES)
        return ir.VectorType(ir.DoubleType(), FLOAT64_LANES)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


_FLOAT64_VECTOR = _VectorType(types.float64)


def allocate_vectors(*shape: int) -> Array:
    """Aligned float32 zeros of shape (*shape, FLOAT32_LANES)."""
    return allocate_aligned(*shape, FLOAT32_LANES, dtype=np.float32)


def emit_broadcast(builder: Any, scalar: Any, lane_count: int) -> Any:
    """Emit LLVM IR for a vector that holds `scalar` in every lane."""
    undefined = ir.VectorType(scalar.type, lane_count)(None)
    first_lane = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    mask = ir.VectorType(ir.IntType(32), lane_count)(None)
    return builder.shuffle_vector(first_lane, first_lane, mask)


def _emit_operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Convert each scalar among `arguments` to the vector type that `signature` returns."""
    vector_type = signature.return_type
    return [
        value
        if value_type == vector_type
        else emit_broadcast(
            builder,
            context.cast(builder, value, value_type, vector_type.element_type),
            vector_type.llvm_type.count,
        )
        for value, value_type in zip(arguments, signature.args, strict=True)
    ]


def _emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of matrix[row, column], for the arguments (matrix, row, column, ...)."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, arguments[1:3])
    return builder.bitcast(pointer, _FLOAT64_VECTOR.llvm_type.as_pointer())


def emit_math_call(builder: Any, name: str, operands: Any) -> Any:
    """Call the LLVM intrinsic `name` on operands of one type, scalar or vector."""
    llvm_type = operands[0].type
    if isinstance(llvm_type, ir.VectorType):
        suffix = f"v{llvm_type.count}{llvm_type.element.intrinsic_name}"
    else:
        suffix = llvm_type.intrinsic_name
    prototype = ir.FunctionType(llvm_type, [llvm_type] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _get_view_type(array_type: Any) -> Any:
    return types.Array(_VectorType(array_type.dtype), array_type.ndim - 1, "C", aligned=False)


def _emit_view(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    source = context.make_array(array_type)(context, builder, array)
    view_type = _get_view_type(array_type)
    view, llvm_type = context.make_array(view_type)(context, builder), view_type.dtype.llvm_type
    populate_array(
        view,
        data=builder.bitcast(source.data, llvm_type.as_pointer()),
        shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
        strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
        itemsize=context.get_constant(types.intp, context.get_abi_sizeof(llvm_type)),
        meminfo=None,  # the caller owns the array, so slices need no reference counts
    )
    return view._getvalue()


@intrinsic
def view_as_vectors(_: Any, array: Any) -> Any:
    """View a C-contiguous array of shape (*shape, lanes) as vectors of shape `shape`."""

    def emit_view(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_view(context, builder, array, arguments[0])

    return _get_view_type(array)(array), emit_view


@intrinsic
def view_fields_as_vectors(_: Any, record: Any) -> Any:
    """Apply `view_as_vectors` to every field of a NamedTuple of arrays."""
    view_type = BaseTuple.from_types(list(map(_get_view_type, record)), record.instance_class)

    def emit_views(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = zip(record, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        views = [_emit_view(context, builder, *field) for field in fields]
        return context.make_tuple(builder, view_type, views)

    return view_type(record), emit_views


@intrinsic
def make_zero(_: Any, array: Any) -> Any:
    """Zero in the element type of `array`, scalar or vector."""
    return array.dtype(array), lambda context, *_: context.get_constant_null(array.dtype)


@intrinsic
def broadcast_float32(_: Any, scalar: Any) -> Any:
    return _VectorType(types.float32)(scalar), lambda *call: _emit_operands(*call)[0]


@intrinsic
def broadcast_float64(_: Any, scalar: Any) -> Any:
    return _FLOAT64_VECTOR(scalar), lambda *call: _emit_operands(*call)[0]


@intrinsic
def load_vector(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + FLOAT64_LANES]"""

    def emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, signature, arguments), align=8)

    return _FLOAT64_VECTOR(matrix, types.intp, types.intp), emit_load


@intrinsic
def store_vector(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """matrix[row, column : column + FLOAT64_LANES] = vector"""

    def emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _emit_pointer(context, builder, signature, arguments), align=8)

    return types.void(matrix, types.intp, types.intp, _FLOAT64_VECTOR), emit_store


@intrinsic
def multiply_add(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """total + factor * vector, fused but never reassociated."""

    def emit_fma(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addend, *factors = _emit_operands(context, builder, signature, arguments)
        return builder.fadd(addend, builder.fmul(*factors, flags=["contract"]), flags=["contract"])

    return total(total, factor, vector), emit_fma


@intrinsic
def reduce_sum(_: Any, vector: Any) -> Any:
    def emit_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar_type = vector.llvm_type.element
        prototype = ir.FunctionType(scalar_type, [scalar_type, vector.llvm_type])
        name = f"llvm.vector.reduce.fadd.v{vector.llvm_type.count}{scalar_type.intrinsic_name}"
        function = cgutils.get_or_insert_function(builder.module, prototype, name)
        return builder.call(function, [scalar_type(0), arguments[0]], fastmath=_FAST_MATH_FLAGS)

    return vector.element_type(vector), emit_sum


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, values: emit_math_call(builder, "sqrt", values)


@intrinsic
def absolute(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, values: emit_math_call(builder, "fabs", values)


@intrinsic
def power(_: Any, base: Any, exponent: Any) -> Any:
    """`base ** exponent`. For a vector this costs one C library call per lane."""

    def emit_power(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _emit_operands(context, builder, signature, arguments)
        return emit_math_call(builder, "pow", operands)

    return base(base, exponent), emit_power


@intrinsic
def where(_: Any, condition: Any, if_positive: Any, otherwise: Any) -> Any:
    """`if_positive` in the lanes where `condition` > 0, and `otherwise` in the others."""

    def emit_select(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, *choices = _emit_operands(context, builder, signature, arguments)
        mask = builder.fcmp_ordered(">", values, condition.llvm_type(None))
        return builder.select(mask, *choices)

    return condition(condition, if_positive, otherwise), emit_select


def maximum(a: Any, b: Any) -> Any:
    """The lane-wise maximum, or `b` where `a` is NaN. For kernels only."""


def minimum(a: Any, b: Any) -> Any:
    """The lane-wise minimum, or `b` where `a` is NaN. For kernels only."""


def _register_binary(functions: list[Any], emit_operation: Callable[..., Any]) -> None:
    """Let `functions` of two operands take a vector for either."""

    def make_typer(_: Any) -> Any:
        return lambda a, b: next((t for t in (a, b) if isinstance(t, _VectorType)), None)

    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_operation(builder, *_emit_operands(context, builder, signature, arguments))

    for function in functions:
        type_callable(function)(make_typer)
        lower_builtin(function, _VectorType, _VectorType)(emit_call)
        lower_builtin(function, _VectorType, types.Number)(emit_call)
        lower_builtin(function, types.Number, _VectorType)(emit_call)


for _operators, _instruction in (
    ([operator.add, operator.iadd], ir.IRBuilder.fadd),
    ([operator.sub, operator.isub], ir.IRBuilder.fsub),
    ([operator.mul, operator.imul], ir.IRBuilder.fmul),
    ([operator.truediv], ir.IRBuilder.fdiv),
):
    _register_binary(_operators, partial(_instruction, flags=_FAST_MATH_FLAGS))


def _register_extremum(function: Any, comparison: str) -> None:
    def emit_select(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

    _register_binary([function], emit_select)
    type_callable(function)(lambda _: lambda a, b: a if a == b == types.float64 else None)
    lower_builtin(function, types.float64, types.float64)(
        lambda _, builder, __, operands: emit_select(builder, *operands)
    )


_register_extremum(maximum, ">")
_register_extremum(minimum, "<")
