"""Writing files so that a crash or a full disk never leaves a partial one."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import numpy as np

from echolyap.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike = str | os.PathLike[str]
FORMULA_PREFIXES = tuple("=+-@\t\r")
MAX_FILE_BYTES = 250_000_000  # after decompression


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has finished."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def save_bytes(path: PathLike, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def encode_json(content: Any) -> bytes:
    text = json.dumps(content, indent=1, allow_nan=False, default=lambda array: array.tolist())
    return f"{text}\n".encode()


def encode_table(table: DataFrame) -> bytes:
    """As CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    escaped = table.copy()
    for name in table.select_dtypes(exclude="number"):
        formulas = [cell for cell in table[name].unique() if str(cell).startswith(FORMULA_PREFIXES)]
        escaped[name] = table[name].replace({cell: f"'{cell}" for cell in formulas})
    return escaped.to_csv(index=False).encode()


def compute_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_byte_count(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The content exceeds the limit of {MAX_FILE_BYTES // 10**6} MB. "
            "Save a shorter segment."
        )


def check_archive_size(path: PathLike) -> None:
    with ZipFile(path) as archive:
        check_byte_count(sum(member.file_size for member in archive.infolist()))


def load_arrays(path: PathLike) -> dict[str, Any]:
    """The contents of an .npz file, with single numbers as Python scalars."""
    with np.load(path, allow_pickle=False) as archive:
        return {name: array if array.ndim else array.item() for name, array in archive.items()}
