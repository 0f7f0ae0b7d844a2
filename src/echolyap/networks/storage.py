"""The .npz file of a saved network, which carries a checksum of its own arrays."""

import hashlib
import io
import os
from collections.abc import Mapping
from dataclasses import fields
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.files import PathLike, check_archive_size, load_arrays
from echolyap.errors import InputError
from echolyap.networks.report import TrainingReport
from echolyap.outputs.manifest import make_collision_error
from echolyap.signal.pod import PodBasis

LATEST_FORMAT = FIELD_FORMAT = 4  # a FieldNetwork
# Format 1 holds the first set of arrays, and format 2 the first two. Format 3 holds the first,
# optionally the second, any of the third, and optionally a POD basis.
NETWORK_KEYS = "sources", "weights", "bias", "readout", "offset", "centre", "scale", "dt", "state"
OBSERVATION_KEYS = (
    "sensors",
    "level",
    "unit",
    "sensor_noise",
    "model_noise",
    "state_range",
    "sample_range",
)
OPTIONAL_KEYS = "leak_rate", "training"
BASIS_PREFIX = "basis_"  # of the fields of a PodBasis


def _compute_checksum(arrays: Mapping[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = np.asarray(arrays[name], dtype="<f8")
        digest.update(f"{name}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def encode_network_arrays(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays, checksum=_compute_checksum(arrays))
    return buffer.getvalue()


def is_unedited_network(path: Path) -> bool:
    try:
        check_archive_size(path)
        arrays = load_arrays(path)
        if "checksum" in arrays:
            return not path.is_symlink() and arrays.pop("checksum") == _compute_checksum(arrays)
    except Exception:  # zipfile and NumPy raise many exception types for another format
        return False
    # Releases without the checksum wrote exactly these arrays.
    format_1_keys = {"format", *NETWORK_KEYS}
    known_key_sets = format_1_keys, format_1_keys.union(OBSERVATION_KEYS)
    return not path.is_symlink() and set(arrays) in known_key_sets


def check_writable(path: PathLike, overwrite: bool) -> None:
    """Raise if a network may not be saved at `path`."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a directory, but the network needs a file name.")
    if os.path.lexists(path) and not (overwrite or is_unedited_network(Path(path))):
        raise make_collision_error([Path(path)])


def encode_basis(basis: PodBasis) -> dict[str, Any]:
    return {BASIS_PREFIX + field.name: getattr(basis, field.name) for field in fields(basis)}


def decode_basis(stored: Mapping[str, Any], mode_count: int) -> PodBasis:
    values = {field.name: stored[BASIS_PREFIX + field.name] for field in fields(PodBasis)}
    values["space_shape"] = tuple(values["space_shape"].tolist())
    basis = PodBasis(**values)
    size = prod(basis.space_shape)
    shapes = {"modes": (size, mode_count), "mean": (size,), "scale": (size,)}
    check_shapes(values, shapes)
    return basis


def check_values(arrays: Mapping[str, Any]) -> None:
    """Raise ValueError unless all values are finite, and the time step is positive."""
    for name, values in arrays.items():
        if np.asarray(values).dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise ValueError(f"`{name}` must hold finite real numbers")
    if np.any(arrays["dt"] <= 0):
        raise ValueError(f"`dt={arrays['dt']}` must be positive")


def check_shapes(arrays: Mapping[str, Any], expected_shapes: Mapping[str, tuple[int, ...]]) -> None:
    """The kernels do not check bounds, so a corrupt file must not reach them."""
    for name, expected in expected_shapes.items():
        if (shape := np.shape(arrays[name])) != expected:
            raise ValueError(f"`{name}` has shape {shape}; expected {expected}")


def check_indices(name: str, indices: Array, size: int) -> None:
    if indices.dtype != np.uint32 or np.any(indices >= size):
        raise ValueError(f"`{name}` must hold uint32 indices below {size}")


def _check_network_shapes(arrays: Mapping[str, Any]) -> None:
    n, s, d = len(arrays["bias"]), len(arrays["state"]), len(arrays["offset"])
    fan_in = arrays["sources"].shape[-1]
    expected_shapes = {
        "sources": (n, fan_in),
        "weights": (n, fan_in),
        "bias": (n,),
        "readout": (d, s),
        "offset": (d,),
        "centre": (d,),
        "scale": (d,),
        "dt": (),
        "state": (s,),
    }
    if "sensors" in arrays:
        p = len(arrays["level"])
        expected_shapes |= {
            "weights": (n, d),
            "sources": (n, d),
            "state": (d + n,),
            "sensors": (p, d),
            "level": (p,),
            "unit": (p,),
            "sensor_noise": (p,),
            "model_noise": (d, d),
            "state_range": (2, d),
            "sample_range": (2, p),
        }
    if "leak_rate" in arrays:
        expected_shapes["leak_rate"] = (n,)
    check_shapes(arrays, expected_shapes)
    if s <= n or d == 0 or (s - n) % d:
        raise ValueError(f"`state` has {s} entries; expected {n} plus a positive multiple of {d}")


def load_stored_arrays(path: PathLike) -> dict[str, Any]:
    """Read the arrays of a file in a known format."""
    check_archive_size(path)
    stored = load_arrays(path)
    if "format" not in stored:
        raise ValueError("it has no `format` array")
    if stored["format"] > LATEST_FORMAT:
        raise ValueError(f"`format={stored['format']}` requires a newer echolyap")
    return stored


def decode_network_arrays(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the arrays of formats 1 to 3, and decode the report and the basis."""
    names = [*NETWORK_KEYS, *(name for name in OPTIONAL_KEYS if name in stored)]
    if stored["format"] == 2 or "sensors" in stored:
        names += OBSERVATION_KEYS
    arrays = {name: stored[name] for name in names}
    check_network_arrays(arrays)
    if "training" in arrays:
        arrays["training"] = TrainingReport.from_array(arrays["training"])
    if f"{BASIS_PREFIX}modes" in stored:
        arrays["basis"] = decode_basis(stored, len(arrays.get("level", arrays["offset"])))
    return arrays


def check_network_arrays(arrays: Mapping[str, Any]) -> None:
    """Raise ValueError unless `arrays` form a valid network."""
    check_values(arrays)
    _check_network_shapes(arrays)
    check_indices("sources", arrays["sources"], len(arrays["state"]))
    if not arrays["scale"].all():
        raise ValueError("`scale` must not contain zero")
    if "leak_rate" in arrays and not np.all((arrays["leak_rate"] > 0) & (arrays["leak_rate"] <= 1)):
        raise ValueError("`leak_rate` must be above 0 and at most 1")
