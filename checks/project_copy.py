"""A copy of the project in which a check can run the workflow."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SNAKEMAKE_COMMAND = [
    sys.executable,
    "-m",
    "snakemake",
    "--configfile",
    "smoke.yaml",
    "overlay.json",
]


def copy_project(directory: Path, overlay: dict[str, Any]) -> Path:
    """`SNAKEMAKE_COMMAND` there runs the smoke test's settings, changed by `overlay`."""
    for name in ("src", "workflow", "envs", "profiles"):
        shutil.copytree(ROOT / name, directory / name)
    for name in ("Snakefile", "config.yaml", "tests/smoke.yaml"):
        shutil.copy(ROOT / name, directory)
    (directory / "overlay.json").write_text(json.dumps(overlay))
    return directory


def read_summaries(directory: Path) -> dict[str, str]:
    """Each study's numbers, without the times that it measured."""
    texts = {
        path.parent.name: path.read_text() for path in directory.glob("results/*/summary.json")
    }
    summaries = {study: re.sub(r'"seconds": ?[\d.e-]+', "", text) for study, text in texts.items()}
    assert summaries, f"No study has finished in {directory}."
    return summaries
