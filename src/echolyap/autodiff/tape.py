"""Tracers: placeholder values whose arithmetic is recorded on a tape (a Wengert list)."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from echolyap.autodiff.complex_rules import COMPLEX_RULES

MAX_BRANCH_DEPTH = 200  # more conditions on one path indicate a state-dependent loop
LEAF_OPERATIONS = "input", "tangent", "parameter"

# The primitive operations, keyed by NumPy name. A rule maps the result y and the arguments to
# the partial derivatives with respect to the arguments.
DERIVATIVE_RULES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (apply_operation("divide", 1.0, b), -y / b),
    "power": lambda y, a, b: (b * a ** (b - 1), y * np.log(a) if isinstance(b, Node) else 0),
    "arctan2": lambda y, a, b: (b / (a * a + b * b), -a / (a * a + b * b)),
    "hypot": lambda y, a, b: (a / y, b / y),
    "negative": lambda y, a: (-1,),
    "absolute": lambda y, a: (select_value(a >= 0, 1.0, -1.0),),
    "sqrt": lambda y, a: (0.5 / y,),
    "cbrt": lambda y, a: (y / (3 * a),),
    "exp": lambda y, a: (y,),
    "expm1": lambda y, a: (y + 1,),
    "log": lambda y, a: (1 / a,),
    "log1p": lambda y, a: (1 / (1 + a),),
    "sin": lambda y, a: (np.cos(a),),
    "cos": lambda y, a: (-np.sin(a),),
    "tan": lambda y, a: (1 + y * y,),
    "sinh": lambda y, a: (np.cosh(a),),
    "cosh": lambda y, a: (np.sinh(a),),
    "tanh": lambda y, a: (1 - y * y,),
    "arcsin": lambda y, a: (1 / np.sqrt(1 - a * a),),
    "arccos": lambda y, a: (-1 / np.sqrt(1 - a * a),),
    "arctan": lambda y, a: (1 / (1 + a * a),),
    # Piecewise constant, except for "where", which `compute_tangents` differentiates itself.
    **dict.fromkeys(("floor", "less", "less_equal", "equal", "where"), lambda *_: ()),
}
# Operations that expand into primitives. Booleans are represented by 1.0 and 0.0.
EXPANSION_RULES: dict[str, Callable[..., Any]] = {
    "greater": lambda a, b: apply_operation("less", b, a),
    "greater_equal": lambda a, b: apply_operation("less_equal", b, a),
    "not_equal": lambda a, b: ~apply_operation("equal", a, b),
    "invert": lambda a: apply_operation("equal", a, 0.0),
    "bitwise_and": lambda a, b: select_value(a, b, 0.0),
    "bitwise_or": lambda a, b: select_value(a, 1.0, b),
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "log2": lambda a: np.log(a) / np.log(2),
    "log10": lambda a: np.log(a) / np.log(10),
    "ceil": lambda a: -np.floor(-a),
    "remainder": lambda a, b: a - b * np.floor(a / b),
    "maximum": lambda a, b: select_value(a > b, a, b),
    "minimum": lambda a, b: select_value(a < b, a, b),
    "clip": lambda a, low, high: np.minimum(np.maximum(a, low), high),
    "sign": lambda a: select_value(a > 0, 1.0, select_value(a < 0, -1.0, 0.0)),
    "heaviside": lambda a, at_zero: select_value(a > 0, 1.0, select_value(a < 0, 0.0, at_zero)),
    "fabs": abs,
    "floor_divide": lambda a, b: np.floor(a / b),
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_not": operator.invert,
}
# The NumPy name of each Python operator, keyed by the name of its special method.
OPERATOR_NAMES = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power",
    "mod": "remainder", "floordiv": "floor_divide", "and": "bitwise_and", "or": "bitwise_or",
    "neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert", "lt": "less",
    "le": "less_equal", "gt": "greater", "ge": "greater_equal", "eq": "equal", "ne": "not_equal",
}  # fmt: skip


class Tape:
    """The distinct operations of a function, in topological order."""

    def __init__(self) -> None:
        self.nodes: dict[tuple[Any, ...], Node] = {}
        # The outcome of each condition on the current execution path, by node index.
        self.branch_outcomes: dict[int, bool] = {}
        # The conditions on this path whose false branch has yet to be traced.
        self.pending_conditions: list[Node] = []

    def record_operation(self, operation: str, *arguments: Any) -> Node:
        """Append a node, or return the existing one for a common subexpression."""
        key = (operation, *((a.index,) if isinstance(a, Node) else a for a in arguments))
        if key not in self.nodes:
            self.nodes[key] = Node(self, len(self.nodes), operation, arguments)
        return self.nodes[key]

    def find_dependencies(self, outputs: list[Any]) -> list[Node]:
        """Return the nodes that `outputs` depend on, themselves included, in topological order."""
        live_indices = get_node_indices(outputs)
        for node in reversed(self.nodes.values()):
            if node.index in live_indices:
                live_indices |= get_node_indices(node.arguments)
        return [node for node in self.nodes.values() if node.index in live_indices]


def get_node_indices(values: Iterable[Any]) -> set[int]:
    """Return the tape indices of those `values` that are not constants."""
    return {value.index for value in values if isinstance(value, Node)}


def is_identical(a: Any, b: Any) -> bool:
    """Whether `a` and `b` are the same tracer or equal constants. `==` would record a node."""
    return a is b or (not isinstance(a, Tracer) and not isinstance(b, Tracer) and a == b)


def apply_operation(operation: str, *arguments: Any) -> Any:
    """Record a scalar operation, or evaluate it if all `arguments` are constants."""
    if not any(isinstance(argument, Tracer) for argument in arguments):
        return np.asarray(getattr(np, operation)(*arguments)).item()
    if any(isinstance(argument, ComplexTracer | complex) for argument in arguments):
        return _apply_complex_operation(operation, *arguments)
    if operation in EXPANSION_RULES:
        return EXPANSION_RULES[operation](*arguments)
    if operation not in DERIVATIVE_RULES:
        raise TypeError(f"the function {operation} is not supported")
    if operation == "where":
        condition, if_true, if_false = arguments
        if not isinstance(condition, Node):
            return if_true if condition else if_false
        if is_identical(if_true, if_false):
            return if_true
    if operation in ("add", "multiply"):
        for operand, other in (arguments, arguments[::-1]):
            if is_identical(operand, 0):
                return other if operation == "add" else 0.0
            if operation == "multiply" and is_identical(operand, 1):
                return other
    tape = next(argument.tape for argument in arguments if isinstance(argument, Node))
    return tape.record_operation(operation, *arguments)


def select_value(condition: Any, if_true: Any, if_false: Any) -> Any:
    return apply_operation("where", condition, if_true, if_false)


def _apply_complex_operation(operation: str, *arguments: Any) -> Any:
    if operation == "where":
        condition, a, b = arguments
        real = select_value(condition, a.real, b.real)
        return ComplexTracer(real, select_value(condition, a.imag, b.imag))
    if operation not in COMPLEX_RULES:
        raise TypeError(f"the function {operation} is not supported for complex numbers")
    result = COMPLEX_RULES[operation](*arguments)
    return ComplexTracer(*result) if isinstance(result, tuple) else result


def apply_ufunc(operation: str, *inputs: Any, method: str = "__call__", **options: Any) -> Any:
    """Apply a NumPy ufunc, or a `method` such as "reduce", to arrays that may hold tracers."""
    out = options.pop("out", None)
    arrays = [np.asarray(value, dtype=object) for value in inputs]
    if operation == "matmul":
        result = np.matmul(*arrays)
    else:
        arity = len(inputs) if method == "__call__" else 2
        ufunc = np.frompyfunc(partial(apply_operation, operation), arity, 1, identity=None)
        result = getattr(ufunc, method)(*arrays, **options)
    if out is None:
        return wrap_array(result)
    out[0][...] = result
    return out[0]


def wrap_array(value: Any) -> Any:
    """View an object array as a `TracerArray`, or as a scalar if it has no axes."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.view(TracerArray) if value.ndim else value.item()
    return value


class Tracer:
    """A scalar that depends on the state, and supports NumPy's ufuncs and Python's operators."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return apply_ufunc(ufunc.__name__, *inputs, method=method, **options)

    def __float__(self) -> float:
        raise TypeError("a value that depends on the state was converted to a float")

    def conjugate(self) -> Any:
        return apply_operation("conjugate", self)

    conj = conjugate


def _overload_operator(name: str, operation: str) -> None:
    setattr(Tracer, f"__{name}__", lambda *operands: apply_ufunc(operation, *operands))
    setattr(Tracer, f"__r{name}__", lambda right, left: apply_ufunc(operation, left, right))


for _name, _operation in OPERATOR_NAMES.items():
    _overload_operator(_name, _operation)


class Node(Tracer):
    """A real tracer: the result of one operation on a tape."""

    imag = 0.0

    def __init__(self, tape: Tape, index: int, operation: str, arguments: tuple[Any, ...]) -> None:
        self.tape, self.index = tape, index
        self.operation, self.arguments = operation, arguments

    @property
    def real(self) -> Node:
        return self

    def __bool__(self) -> bool:
        """Take the true branch of a new condition, and queue its false branch."""
        outcomes = self.tape.branch_outcomes
        if self.index not in outcomes:
            outcomes[self.index] = True
            self.tape.pending_conditions.append(self)
            if len(outcomes) > MAX_BRANCH_DEPTH:
                raise TypeError("a loop whose length depends on the state is not supported")
        return outcomes[self.index]


class ComplexTracer(Tracer):
    """A complex tracer, whose real and imaginary parts are nodes or constants."""

    def __init__(self, real: Any, imag: Any) -> None:
        self.real, self.imag = real, imag


class TracerArray(np.ndarray):
    """An object array of tracers, on which comparisons and `maximum` do not branch."""

    __array_ufunc__ = Tracer.__array_ufunc__

    @property  # type: ignore[misc]
    def real(self) -> Any:
        return wrap_array(np.frompyfunc(operator.attrgetter("real"), 1, 1)(np.asarray(self)))

    @property  # type: ignore[misc]
    def imag(self) -> Any:
        return wrap_array(np.frompyfunc(operator.attrgetter("imag"), 1, 1)(np.asarray(self)))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.linalg.norm and len(arguments) == 1:
            return np.sqrt(np.sum(arguments[0].real ** 2 + arguments[0].imag ** 2, **options))
        if function.__module__ == "numpy.linalg":
            # LAPACK needs floats, so this succeeds only if every entry is a constant.
            return function(*(np.asarray(array, dtype=float) for array in arguments), **options)
        return wrap_array(super().__array_function__(function, types, arguments, options))
