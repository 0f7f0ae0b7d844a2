"""Numba's disk cache, made safe for concurrent jobs on different processors in one directory.

Numba numbers its files through an unlocked index, so two first runs can swap their code. Here a
file's name hashes all that its code depends on, and a corrupt file only costs a recompilation.
"""

import hashlib
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from echolyap._runtime.files import save_bytes

DIGEST_SIZE = hashlib.sha256().digest_size


def _compute_digest(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


class _CacheFiles:
    """Replaces Numba's IndexDataCacheFile, which calls `load` and `save`."""

    def __init__(self, directory: str, prefix: str) -> None:
        self.directory, self.prefix = Path(directory), prefix

    def _get_path(self, key: Any) -> Path:
        """`key` holds the argument types, the processor and its features, and the bytecode."""
        identity = repr((key, numba.__version__, sys.version)).encode()
        return self.directory / f"{self.prefix}.{hashlib.sha256(identity).hexdigest()[:20]}.nbc"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = (path := self._get_path(key)).read_bytes()
            if content[:DIGEST_SIZE] == _compute_digest(path, payload := content[DIGEST_SIZE:]):
                return pickle.loads(payload)
        return None

    def save(self, key: Any, compile_result: Any) -> None:
        path, payload = self._get_path(key), dumps(compile_result)
        save_bytes(path, _compute_digest(path, payload) + payload)


class KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with suppress(OSError):  # a full disk or quota
            super().save_overload(signature, compile_result)
