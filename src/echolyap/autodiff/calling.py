"""Call generated code from a Numba kernel, so that one cached kernel serves every system."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic


@intrinsic
def call_address(
    _: Any, address: Any, source: Any, target: Any, parameters: Any, count: Any
) -> Any:
    """Call `evaluate(source, target, parameters, count)`, as `codegen` compiles it, by address."""
    array_types = source, target, parameters

    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address_value, *arrays, count_value = arguments
        pointers = [
            context.make_array(array_type)(context, builder, array).data
            for array_type, array in zip(array_types, arrays, strict=True)
        ]
        operands = [*pointers, count_value]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.inttoptr(address_value, function_type.as_pointer()), operands)

    return types.void(types.intp, *array_types, types.intp), emit_call
