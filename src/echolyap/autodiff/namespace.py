"""Make a function that was written for floats accept tracers.

`math.sin`, `max` and `numpy.zeros` require real numbers. A copy of the function resolves those
names to traceable substitutes; the user's module and NumPy itself are not modified.
"""

import builtins
import cmath
import math
from collections.abc import Callable
from functools import partial, reduce
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc

from echolyap.autodiff.complex_rules import COMPLEX_RULES
from echolyap.autodiff.tape import DERIVATIVE_RULES, EXPANSION_RULES, apply_ufunc, wrap_array

# The copies of functions and of their global namespaces, keyed by the id of the original.
type Memo = dict[int, Any]


def _widen_dtype(dtype: Any) -> Any:
    """Replace a float or complex dtype by `object`, which can hold tracers."""
    return object if dtype and np.dtype(dtype).kind in "fc" else dtype


def _make_full(shape: Any, fill_value: Any, dtype: Any = float) -> Any:
    return wrap_array(np.full(shape, fill_value, _widen_dtype(dtype or float)))


def _make_array(values: Any, dtype: Any = None) -> Any:
    return wrap_array(np.array(values, _widen_dtype(dtype)))


def _find_extremum(
    builtin: Callable[..., Any], operation: str, *values: Any, **options: Any
) -> Any:
    """`max` or `min` without branching, unless `options` such as `key` require the builtin."""
    if options:
        return builtin(*values, **options)
    return reduce(partial(apply_ufunc, operation), values if len(values) > 1 else values[0])


class _ComplexSubstitute:
    """Replaces `complex`, both as a constructor and as a dtype."""

    dtype = np.dtype(complex)

    def __new__(cls, real: Any = 0, imag: Any = 0) -> Any:
        return real + 1j * imag


_NUMPY_SUBSTITUTES: dict[str, Any] = {
    "zeros": lambda shape, dtype=float: _make_full(shape, 0, dtype),
    "empty": lambda shape, dtype=float: _make_full(shape, 0, dtype),
    "ones": lambda shape, dtype=float: _make_full(shape, 1, dtype),
    "full": _make_full,
    "zeros_like": lambda prototype, dtype=float: _make_full(np.shape(prototype), 0, dtype),
    "empty_like": lambda prototype, dtype=float: _make_full(np.shape(prototype), 0, dtype),
    "angle": lambda z: np.arctan2(z.imag, z.real),
    "array": _make_array,
    "asarray": _make_array,
    "where": partial(apply_ufunc, "where"),
    "clip": partial(apply_ufunc, "clip"),
}
_MATH_SUBSTITUTES = {
    **{n: getattr(np, n) for n in (*DERIVATIVE_RULES, *EXPANSION_RULES) if hasattr(math, n)},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "atan2", "pow")},
    "remainder": math.remainder,  # rounds the quotient to nearest, unlike np.remainder
}
_CMATH_SUBSTITUTES = {
    **{name: getattr(np, name) for name in COMPLEX_RULES if hasattr(cmath, name)},
    "phase": _NUMPY_SUBSTITUTES["angle"],
}
_BUILTINS = vars(builtins) | {
    "max": partial(_find_extremum, max, "maximum"),
    "min": partial(_find_extremum, min, "minimum"),
    "complex": _ComplexSubstitute,
}


def _index_substitutes(module: ModuleType, substitutes: dict[str, Any]) -> dict[int, Any]:
    """Key by id the substitutes for `module` itself and for functions imported from it."""
    functions = {id(getattr(module, name)): value for name, value in substitutes.items()}
    return functions | {id(module): SimpleNamespace(**(vars(module) | substitutes))}


_SUBSTITUTES_BY_ID = (
    _index_substitutes(np, _NUMPY_SUBSTITUTES)
    | _index_substitutes(math, _MATH_SUBSTITUTES)
    | _index_substitutes(cmath, _CMATH_SUBSTITUTES)
)


class _TraceableProxy:
    """Wraps a module or an object, and makes its attributes traceable on access."""

    def __init__(self, target: Any, memo: Memo) -> None:
        self.__target, self.__memo = target, memo

    def __getattr__(self, name: str) -> Any:
        return make_traceable(getattr(self.__target, name), self.__memo)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__getattr__("__call__")(*arguments, **options)


def make_traceable(value: Any, memo: Memo) -> Any:
    """Return a substitute for `value` that accepts tracers, or else `value` itself."""
    if id(value) in _SUBSTITUTES_BY_ID:
        return _SUBSTITUTES_BY_ID[id(value)]
    if isinstance(value, DUFunc):
        scalar_function = make_traceable(value._dispatcher.py_func, memo)
        ufunc = np.frompyfunc(scalar_function, scalar_function.__code__.co_argcount, 1)
        return lambda *arrays: wrap_array(ufunc(*(np.asarray(a, dtype=object) for a in arrays)))
    if isinstance(value, Dispatcher):
        value = value.py_func
    if isinstance(value, MethodType) and _is_user_function(value.__func__):
        return partial(make_traceable(value.__func__, memo), _TraceableProxy(value.__self__, memo))
    if type(value) is partial:
        return partial(make_traceable(value.func, memo), *value.args, **value.keywords)
    if _is_user_function(value):
        return memo.get(id(value)) or _copy_function(value, memo)
    return _TraceableProxy(value, memo) if _has_numba_member(value) else value


def _copy_function(function: FunctionType, memo: Memo) -> FunctionType:
    """Copy `function`, with traceable globals and closure cells."""
    namespace = memo.setdefault(id(function.__globals__), {"__builtins__": _BUILTINS})
    closure = function.__closure__ or ()
    cells = tuple(CellType() for _ in closure)
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    memo[id(function)] = copy  # before its globals, which may refer back to it
    for name in _find_referenced_names(function.__code__) & function.__globals__.keys():
        namespace[name] = make_traceable(function.__globals__[name], memo)
    for cell, original in zip(cells, closure, strict=True):
        cell.cell_contents = make_traceable(original.cell_contents, memo)
    return copy


def _is_user_function(value: Any) -> bool:
    return type(value) is FunctionType and not str(value.__module__).startswith(("numpy", "scipy"))


def _has_numba_member(value: Any) -> bool:
    owners = [value] if isinstance(value, ModuleType) else type(value).__mro__
    return any(
        isinstance(member.__func__ if type(member) is staticmethod else member, Dispatcher | DUFunc)
        for owner in owners
        for member in vars(owner).values()
    )


def _find_referenced_names(code: CodeType) -> set[str]:
    """Return the names that `code`, or a function nested in it, may look up."""
    nested_code = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_find_referenced_names, nested_code))
