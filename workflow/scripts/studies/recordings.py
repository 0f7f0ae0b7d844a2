"""The user's files: entries of the `recordings` setting, and sources with a `path`."""

import hashlib
import re
from typing import Any, NamedTuple

from echolyap.inference import read_longest_segment, resolve_campaign
from echolyap.io import Recording

MAX_NAME_LENGTH = 60
DIGEST_LENGTH = 6


def read_source(source: dict[str, Any]) -> Recording:
    """Read the file `path` of a source, whose other keys are reading options."""
    options = {key: value for key, value in source.items() if key != "path"}
    return read_longest_segment(source["path"], **options)


class RecordingIndex(NamedTuple):
    entries: dict[str, dict[str, Any]]  # `path`, `at` and `options`, by output directory name
    parameter: str | None  # name of the control parameter
    notes: list[str]


def index_recordings(settings: list[dict[str, Any]]) -> RecordingIndex:
    entries, parameter, notes = {}, None, []
    for setting in settings:
        options = {key: value for key, value in setting.items() if key not in ("path", "at", "by")}
        campaign_parameter, runs, campaign_notes = resolve_campaign(setting["path"], setting["by"])
        parameter = parameter or campaign_parameter
        notes += campaign_notes
        for run in runs:
            # The digest distinguishes files of the same name, and one file with different options.
            digest = hashlib.sha256(repr((run.name, options)).encode()).hexdigest()
            safe_name = re.sub(r"[^\w-]", "_", run.source.name)
            entries[f"{safe_name[:MAX_NAME_LENGTH]}-{digest[:DIGEST_LENGTH]}"] = {
                "path": run.name,
                "at": setting["at"] if run.at is None else run.at,
                "options": options,
            }
    if not parameter and any(entry["at"] is not None for entry in entries.values()):
        parameter = "parameter"
    return RecordingIndex(entries, parameter, notes)
