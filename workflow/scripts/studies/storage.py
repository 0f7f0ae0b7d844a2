"""Read and write job results. Writes are atomic, so a killed job leaves no partial file."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from echolyap.io import write_atomically


def save_text(path: str | Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(text.encode())


def save_json(path: str | Path, content: Any) -> None:
    """Write `content` as strict JSON, with NumPy arrays and scalars as lists and numbers."""
    text = json.dumps(content, indent=1, allow_nan=False, default=lambda array: array.tolist())
    save_text(path, f"{text}\n")


def load_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


def load_merged_json(paths: Iterable[str | Path]) -> dict[str, Any]:
    """Return the union of the JSON objects in `paths`."""
    return {key: value for path in paths for key, value in load_json(path).items()}


def save_arrays(path: str | Path, **arrays: Any) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **arrays)


def load_arrays(path: str | Path) -> dict[str, Any]:
    """Return the arrays of an .npz file, with zero-dimensional ones as Python scalars."""
    with np.load(path, allow_pickle=False) as archive:
        return {name: array if array.ndim else array.item() for name, array in archive.items()}
