"""Recognize the output of releases that wrote no manifest.

Without checksums, a file is attributed to echolyap only if the run's index file accounts for it,
it has the format that the release wrote, and it is no newer than the rest of the run.
"""

import json
import re
from collections.abc import Collection
from pathlib import Path
from statistics import median

MAX_WRITE_DURATION = 30.0  # seconds from a run's median modification time to its last write

_NUMERIC_ROWS = rb"(?:[-+.,\deinf]*\r?\n)*"
# By file name, or else by suffix. Each pattern matches the whole content.
_SIGNATURES = {
    "result.json": rb'\{\s+"verdict":.*"correlation_dimension": [^\s,]+\r?\n\}\r?\n',
    "report.html": rb'<!doctype html>.*<a href="result.json">.*</html>',
    "exponents.csv": rb"index,exponent,low,high\s+" + _NUMERIC_ROWS,
    "convergence.csv": rb"network,time,index,running_mean\s+" + _NUMERIC_ROWS,
    "scan.json": rb'\{\s+"parameter":.*"changes":.*"notes":.*\]\r?\n\}\r?\n',
    "scan.csv": rb"(file,)?at,verdict,amplitude,[\w,]+,time_unit,reasons\s.*",
    "sweep.csv": rb"[^\n]+,lambda1,(lambda\d+,)*(error\d+,)+kaplan_yorke,notes\s.*",
    ".csv": rb"x,y,(half_width,)?panel,curve,x_is,y_is\s.*",
    ".npz": rb"PK.{28}format\.npy.*readout\.npy.*",
    ".pdf": rb"%PDF.*/Creator \(Matplotlib.*%%EOF\n",
    ".png": rb"\x89PNG.{37}Software\x00Matplotlib.*IEND.{4}",
}


def _select_by_signature(directory: Path, names: Collection[str]) -> list[str]:
    def has_signature(name: str) -> bool:
        pattern = _SIGNATURES.get(name) or _SIGNATURES[Path(name).suffix]
        return bool(re.fullmatch(pattern, (directory / name).read_bytes(), re.DOTALL))

    return list(filter(has_signature, names))


def _select_unmodified(directory: Path, names: Collection[str]) -> list[str]:
    times = {name: (directory / name).stat().st_mtime for name in names}
    return [name for name in names if times[name] <= median(times.values()) + MAX_WRITE_DURATION]


def find_report_files(directory: Path, names: Collection[str]) -> list[str]:
    """Those of the existing `names` that belong to a report in `directory`."""
    names = _select_by_signature(directory, names)
    if not {"result.json", "report.html"} <= set(names):
        return []
    try:
        settings = json.loads((directory / "result.json").read_bytes())["settings"]
        network_count = len(settings["state_variables"])
    except ValueError, LookupError, TypeError:
        return []
    page = (directory / "report.html").read_bytes()
    expected = {"result.json", "report.html", "exponents.csv", "convergence.csv"}
    expected |= {f"network{index + 1}.npz" for index in range(network_count)}
    expected |= {name for name in names if f'href="{name}"'.encode() in page}
    return _select_unmodified(directory, expected.intersection(names))


def find_scan_files(directory: Path, names: Collection[str]) -> list[str]:
    names = _select_by_signature(directory, names)
    return _select_unmodified(directory, names) if "scan.json" in names else []


def find_sweep_files(directory: Path, names: Collection[str]) -> list[str]:
    names = _select_by_signature(directory, names)
    return _select_unmodified(directory, names) if "sweep.csv" in names else []
