"""The LLVM instructions for each primitive operation, on SIMD vectors of doubles."""

from math import factorial, pi
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from echolyap._runtime.simd import emit_math_call
from echolyap.autodiff.tape import LEAF_OPERATIONS, Node

DOUBLE, INDEX = ir.DoubleType(), ir.IntType(64)
ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
INTRINSICS = {"sqrt": "sqrt", "absolute": "fabs", "floor": "floor"}
INLINE_OPERATIONS = {*ARITHMETIC, *COMPARISONS, *INTRINSICS, *LEAF_OPERATIONS, "negative", "where"}
SINUSOIDS = "sin", "cos"
# In vector operations: a call to the C library in every lane, and `_emit_sinusoid`.
LIBM_COST, SINUSOID_COST = 280, 30
# Pi as a sum of parts with so few bits that their integer multiples are exact.
PI_PARTS = 3.141592502593994, 1.5099578831723193e-07, 1.0780605716316238e-14
SINE_TERM_COUNT = 11  # of the Taylor series: enough for double precision on [-pi/2, pi/2]


def estimate_cost(node: Node) -> int:
    """Estimate the cost of `node` in vector operations."""
    if node.operation in SINUSOIDS:
        return 1 + SINUSOID_COST
    return 1 + LIBM_COST if _needs_libm(node) else 1


def emit_operation(builder: ir.IRBuilder, node: Node, operands: list[Any]) -> Any:
    """Emit the operation of `node` on `operands`, which are vectors of equal length."""
    operation, vector = node.operation, operands[0].type
    if operation in SINUSOIDS and vector.count > 1:
        return _emit_sinusoid(builder, operation, operands[0])
    if _needs_libm(node):
        return _emit_libm_call(builder, operation, operands)
    if operation in ARITHMETIC:
        return getattr(builder, ARITHMETIC[operation])(*operands, flags=["contract"])
    if operation in COMPARISONS:
        return builder.uitofp(builder.fcmp_ordered(COMPARISONS[operation], *operands), vector)
    if operation == "where":
        return builder.select(builder.fcmp_unordered("!=", operands[0], vector(0.0)), *operands[1:])
    if operation == "power":
        return _emit_power(builder, operands[0], node.arguments[1])
    if operation == "negative":
        return builder.fneg(operands[0])
    return emit_math_call(builder, INTRINSICS[operation], operands)


def _needs_libm(node: Node) -> bool:
    if node.operation == "power":
        exponent = node.arguments[1]
        return isinstance(exponent, Node) or 2 * exponent % 1 != 0
    return node.operation not in INLINE_OPERATIONS


def _emit_libm_call(builder: ir.IRBuilder, operation: str, operands: list[Any]) -> Any:
    """Call the C math library once for each lane."""
    name = operation.replace("arc", "a").replace("power", "pow")
    function_type = ir.FunctionType(DOUBLE, [DOUBLE] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    result = operands[0].type(None)
    for lane in map(INDEX, range(result.type.count)):
        scalars = [builder.extract_element(operand, lane) for operand in operands]
        result = builder.insert_element(result, builder.call(function, scalars), lane)
    return result


def _emit_power(builder: ir.IRBuilder, base: Any, exponent: float) -> Any:
    """Exponentiation by squaring, for an integer or half-integer `exponent`."""
    result = emit_math_call(builder, "sqrt", [base]) if exponent % 1 else base.type(1.0)
    for bit in reversed(f"{int(abs(exponent)):b}"):
        if bit == "1":
            result = builder.fmul(result, base)
        base = builder.fmul(base, base)
    return result if exponent >= 0 else builder.fdiv(base.type(1.0), result)


def _emit_sinusoid(builder: ir.IRBuilder, operation: str, x: Any) -> Any:
    """The sine or cosine in all lanes at once, by a Taylor series about the nearest zero."""

    def emit_fma(addend: Any, a: Any, b: Any) -> Any:
        return builder.fadd(addend, builder.fmul(a, b, flags=["contract"]), flags=["contract"])

    vector = x.type
    # Range reduction: the zeros lie at (zero_index - phase) * pi.
    phase = 0.5 if operation == "cos" else 0.0
    zero_index = emit_math_call(
        builder, "floor", [emit_fma(vector(0.5 + phase), vector(1 / pi), x)]
    )
    for part in PI_PARTS:
        x = emit_fma(x, builder.fsub(zero_index, vector(phase)), vector(-part))
    x_squared, series = builder.fmul(x, x), vector(0.0)
    for k in reversed(range(SINE_TERM_COUNT)):
        series = emit_fma(vector((-1) ** k / factorial(2 * k + 1)), x_squared, series)
    period_index = emit_math_call(builder, "floor", [builder.fmul(zero_index, vector(0.5))])
    parity = emit_fma(zero_index, vector(-2.0), period_index)
    sign = emit_fma(vector(1.0), vector(-2.0), parity)
    return builder.fmul(builder.fmul(sign, x), series)
