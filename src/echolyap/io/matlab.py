"""Read a MATLAB file in a subprocess, since a corrupt file can crash SciPy's reader."""

import pickle
import subprocess
import sys
from math import prod
from pathlib import Path
from typing import Any

type Contents = tuple[dict[str, Any], dict[str, tuple[int, ...]]]


def load_matlab_file(path: Path, max_value_count: int) -> Contents:
    """Return the variables, and the shapes of those that are too large to load."""
    command = [sys.executable, "-P", __file__, str(path), str(max_value_count)]
    process = subprocess.run(command, capture_output=True, check=False)
    if process.returncode:
        cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(cause or "its headers are inconsistent with its contents")
    return pickle.loads(process.stdout)  # written by this module, and never by the user


def _load_variables(path: str, max_value_count: int) -> Contents:
    from scipy.io import matlab

    shapes = {name: shape for name, shape, _ in matlab.whosmat(path) if not name.startswith("__")}
    # Load the smallest variables first, up to twice the limit in total.
    names, total_count = [], 0
    for name in sorted(shapes, key=lambda name: prod(shapes[name])):
        total_count += prod(shapes[name])
        if prod(shapes[name]) <= max_value_count and total_count <= 2 * max_value_count:
            names.append(name)
    loaded = matlab.loadmat(path, simplify_cells=True, variable_names=names)
    variables = {name: loaded.get(name) for name in shapes if name in names}
    # Tables and other objects are opaque outside MATLAB.
    variables |= {name: None for name in names if isinstance(variables[name], matlab.MatlabOpaque)}
    return variables, {name: shape for name, shape in shapes.items() if name not in names}


if __name__ == "__main__":
    pickle.dump(_load_variables(sys.argv[1], int(sys.argv[2])), sys.stdout.buffer)
