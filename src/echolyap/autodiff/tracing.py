"""Record the arithmetic of a Python function by calling it on tracers.

Both branches of an `if` on the state are traced, and their outputs are merged with `where`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from echolyap.autodiff.tape import ComplexTracer, Tape, is_identical, select_value, wrap_array
from echolyap.errors import InputError

MAX_PATH_COUNT = 4096


class TracedFunction(NamedTuple):
    """A traced right-hand side. If it depends on time, time is one more variable at the end."""

    tape: Tape
    outputs: list[Any]  # a node or a constant for each variable
    dimension: int  # the state dimension, without time

    @property
    def is_forced(self) -> bool:
        return len(self.outputs) > self.dimension


def trace_function(
    function: Callable[..., Any], tape: Tape, dimension: int, argument_count: int
) -> list[Any]:
    """Record `function` of `argument_count` arrays of shape (dimension,); return its outputs."""
    inputs = np.empty((argument_count, dimension), dtype=object)
    for argument, variable in np.ndindex(inputs.shape):
        inputs[argument, variable] = tape.record_operation("input", argument, variable)
    path_count = 0

    def trace_paths(fixed_outcomes: dict[int, bool]) -> list[Any]:
        """Merge the outputs of all execution paths on which `fixed_outcomes` hold."""
        nonlocal path_count
        path_count += 1
        if path_count > MAX_PATH_COUNT:
            raise InputError(
                f"The `if` statements on the state combine into more than {MAX_PATH_COUNT} paths. "
                "Write them with numpy.where, max, min or abs, which have no such limit."
            )
        conditions = tape.pending_conditions = []
        tape.branch_outcomes = dict(fixed_outcomes)
        outputs = list(np.ravel(np.asarray(function(*wrap_array(inputs.copy())), dtype=object)))
        while conditions:
            condition = conditions.pop()
            prefix = fixed_outcomes | {earlier.index: True for earlier in conditions}
            branches = zip(outputs, trace_paths(prefix | {condition.index: False}), strict=True)
            outputs = [select_value(condition, if_true, if_false) for if_true, if_false in branches]
        return outputs

    outputs = trace_paths({})
    if any(isinstance(output, ComplexTracer | complex) for output in outputs):
        raise TypeError("it returns complex numbers. Return their real and imaginary parts")
    path_count = 0
    if not all(map(is_identical, outputs, trace_paths({}), strict=False)):
        raise TypeError("it returns different values for the same state, as random numbers do")
    return outputs
