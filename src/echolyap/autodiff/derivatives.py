"""Forward-mode differentiation of a tape, and the switching surfaces where it is not smooth."""

from typing import Any

import numpy as np

from echolyap.autodiff.tape import DERIVATIVE_RULES, Node, Tape, apply_operation, select_value


def compute_tangents(tape: Tape, outputs: list[Any]) -> list[Any]:
    """Record the Jacobian-vector product of `outputs`, in terms of new "tangent" leaves."""
    tangents: dict[int, Any] = {}

    def get_tangent(value: Any) -> Any:
        return tangents.get(value.index, 0.0) if isinstance(value, Node) else 0.0

    for node in tape.find_dependencies(outputs):
        if node.operation == "input":
            tangents[node.index] = tape.record_operation("tangent", *node.arguments)
        elif node.operation == "where":
            # A selection, not a product with zero: the inactive branch may be NaN.
            condition, *branches = node.arguments
            tangents[node.index] = select_value(condition, *map(get_tangent, branches))
        elif node.operation != "parameter":
            partials = DERIVATIVE_RULES[node.operation](node, *node.arguments)
            tangents[node.index] = sum(
                apply_operation("multiply", partial, get_tangent(argument))
                for partial, argument in zip(partials, node.arguments, strict=False)
            )
    return [get_tangent(output) for output in outputs]


def find_switching_functions(tape: Tape, outputs: list[Any]) -> list[Node]:
    """Return the switching functions, which change sign wherever `outputs` may jump or kink."""
    switching_functions = {}
    for node in tape.find_dependencies(outputs):
        if node.operation in ("less", "less_equal"):
            # A canonical order, constants last, so that x > 0 and x < 0 share a surface.
            left, right = sorted(node.arguments, key=lambda value: -getattr(value, "index", -1))
            function = left + -right
        elif node.operation == "absolute":
            function = node.arguments[0]
        elif node.operation == "floor":
            function = np.sin(np.pi * node.arguments[0])
        else:
            continue
        switching_functions[function.index] = function
    return list(switching_functions.values())
