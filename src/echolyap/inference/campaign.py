"""Match the files of a campaign with their values of the control parameter."""

import os
from collections.abc import Mapping
from glob import glob
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from echolyap._runtime.formatting import format_list
from echolyap.errors import InputError
from echolyap.io.formats import read_table
from echolyap.io.table import MAX_LISTED_NAMES, ReadOptions, Table
from echolyap.outputs.manifest import SCAN_OUTPUTS


class CampaignRun(NamedTuple):
    name: str
    source: Any  # anything that `infer` reads
    at: float | None  # the control parameter


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _to_list(data: Any) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def _is_scan_output(path: Path) -> bool:
    """A scan may write into the directory that it reads."""
    name = path.name
    return name in SCAN_OUTPUTS.names and name in SCAN_OUTPUTS.find_owned_files(path.parent)


def _expand_source(source: Any) -> list[Any]:
    """Replace a directory or a glob pattern by its files."""
    if not _is_path(source):
        return [source]
    if (path := Path(source).expanduser()).is_file():
        return [path]
    matches = path.glob("[!.]*") if path.is_dir() else map(Path, glob(str(path), recursive=True))
    files = [match for match in matches if match.is_file() and not _is_scan_output(match)]
    return sorted(files) or [path]


def find_input_paths(data: Any, by: Any = None) -> tuple[Path, ...]:
    """The absolute path of each file that a scan reads."""
    sources = filter(_is_path, [*_to_list(data), by])
    return tuple(path.resolve() for source in sources for path in _expand_source(source))


def _read_parameter_table(by: Any) -> tuple[str, dict[str, float]]:
    """The parameter's name, and its value by file name."""
    if isinstance(by, Mapping | pd.Series):
        name = getattr(by, "name", None) or "parameter"
        by = pd.DataFrame(list(by.items()), columns=["file", name])
    frame = (read_table(Path(by), ReadOptions()) if _is_path(by) else Table(by)).frame
    file_column = next((name for name in frame if name.lower() == "file"), None)
    numeric = frame.drop(columns=file_column or []).select_dtypes("number")
    numeric = numeric.dropna(axis=1, how="all")
    if not file_column or numeric.empty:
        raise InputError(
            "The table of runs needs a column `file` and a numeric one for the parameter. It "
            f"has {format_list(list(frame), MAX_LISTED_NAMES)}."
        )
    if numeric.shape[1] > 1:
        raise InputError(
            f"The parameter could be any of {format_list(list(numeric), MAX_LISTED_NAMES)}. "
            "Keep one of them in the table of runs."
        )
    names = frame[file_column].astype(str).str.strip().str.replace("\\", "/")
    if names.duplicated().any():
        raise InputError(f"The table of runs lists {names[names.duplicated()].iloc[0]} twice.")
    return numeric.columns[0], dict(zip(names, numeric.iloc[:, 0].astype(float), strict=True))


def _match_runs(
    runs: list[CampaignRun], values: dict[str, float], explicit_paths: set[Path]
) -> tuple[list[CampaignRun], list[str]]:
    """Look up each run in `values`, and drop an unlisted one unless the user named it."""
    matched_runs, matched_keys, unlisted_names = [], set(), []
    for run in runs:
        path = Path(run.name)
        path_suffixes = ["/".join(path.parts[i:]) for i in range(len(path.parts))]
        key = next((key for key in (run.name, *path_suffixes, path.stem) if key in values), None)
        if key is not None:
            matched_keys.add(key)
            matched_runs.append(run._replace(at=values[key] if np.isfinite(values[key]) else None))
        elif path in explicit_paths:
            matched_runs.append(run)
        else:
            unlisted_names.append(path.name)
    if not matched_keys:
        raise InputError(
            f"The table of runs lists none of these files. It lists {format_list(list(values))}."
        )
    notes = []
    if unlisted_names:
        notes.append(f"Not in the table of runs, and excluded: {', '.join(unlisted_names)}.")
    if missing_names := [name for name in values if name not in matched_keys]:
        notes.append(f"In the table of runs, but not among the files: {', '.join(missing_names)}.")
    return matched_runs, notes


def resolve_campaign(data: Any, by: Any = None) -> tuple[str | None, list[CampaignRun], list[str]]:
    """List the runs that `scan` would analyze, without reading them.

    Parameters
    ----------
    data, by
        As for `scan`.

    Returns
    -------
    parameter : str or None
        The name of the control parameter.
    runs : list of (name, source, at)
        Each run's label, its path or data, and its value of the parameter or None.
    notes : list of str
        Files that are missing from the table, or from `data`.
    """
    sources = [source for item in _to_list(data) for source in _expand_source(item)]
    if _is_path(by):
        sources = [s for s in sources if not (_is_path(s) and s.resolve() == Path(by).resolve())]
    if not sources:
        raise InputError("There are no files to scan.")
    runs = [
        CampaignRun(str(source) if _is_path(source) else f"run {number}", source, None)
        for number, source in enumerate(sources, 1)
    ]
    if by is None:
        return None, runs, []
    if isinstance(by, list | tuple | np.ndarray):
        if len(by) != len(runs):
            raise InputError(f"There are {len(runs)} runs, but {len(by)} values in `by`.")
        runs = [run._replace(at=float(at)) for run, at in zip(runs, by, strict=True)]
        return "parameter", runs, []
    parameter, values = _read_parameter_table(by)
    explicit_paths = set(map(Path, filter(_is_path, _to_list(data))))
    return parameter, *_match_runs(runs, values, explicit_paths)
