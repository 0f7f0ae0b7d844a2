"""The decorators that compile a function with Numba.

Numba's cache does not notice edits to a callee in another file. A kernel's cache key therefore
includes the source of every echolyap module whose compiled functions its own module can reach.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
from numba.core.extending import _Intrinsic
from numba.extending import is_jitted

from echolyap._runtime import simd
from echolyap._runtime.jit_cache import KernelCache

# Sums may be reordered, so that they vectorize, but NaN and infinity keep their meaning.
FAST_MATH_FLAGS = {"contract", "reassoc", "nsz", "arcp"}
JIT_OPTIONS = {"fastmath": FAST_MATH_FLAGS, "error_model": "numpy", "forceinline": True}


def _find_source_files(namespace: dict[str, Any], files: set[str]) -> set[str]:
    """Add the file of `namespace`, and those of the kernels that it imports, to `files`."""
    if namespace["__file__"] not in files:
        files.add(namespace["__file__"])
        for value in list(namespace.values()):
            if is_jitted(value) or isinstance(value, _Intrinsic):
                _find_source_files(vars(sys.modules[value.__module__]), files)
            elif isinstance(value, ModuleType) and value.__name__.startswith("echolyap."):
                _find_source_files(vars(value), files)
    return files


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, without the GIL, and cache the machine code on disk."""
    files = _find_source_files(function.__globals__, {__file__, simd.__file__})
    # Cached code refers to its module by name, so that of a moved file cannot be loaded.
    sources = [function.__module__.encode(), *sorted(Path(file).read_bytes() for file in files)]
    function.__qualname__ += "_" + hashlib.sha256(b"".join(sources)).hexdigest()[:10]
    kernel = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **JIT_OPTIONS)
    with suppress(RuntimeError):  # neither the package directory nor the user's cache is writable
        kernel._cache = KernelCache(function)
    return cast(Function, kernel)


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper for kernels. Omitting its Python wrapper saves most of the compile time."""
    no_wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, **no_wrappers, **JIT_OPTIONS))
