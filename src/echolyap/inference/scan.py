"""`scan`: `infer` on each run of a campaign, or on each window of one recording."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from echolyap._runtime.parallel import Mapper, map_serially, open_worker_pool
from echolyap.errors import InputError
from echolyap.inference.analysis import analyze_recording
from echolyap.inference.campaign import CampaignRun, find_input_paths, resolve_campaign
from echolyap.inference.options import InferenceOptions
from echolyap.inference.result import Inference
from echolyap.inference.scan_result import REGIMES, RegimeChange, Scan, ScanRow
from echolyap.io.recording import Recording
from echolyap.io.runs import slice_rows
from echolyap.signal.preprocessing import MIN_SAMPLE_COUNT

MAX_WINDOW_COUNT = 10_000
BLOCKS_PER_WINDOW = 10  # the time resolution of a regime change

# The keys of a row whose recording cannot be read.
_LIST_KEYS = "exponents", "intervals", "tests", "tones", "channels", "input"
_NULL_KEYS = (
    *("kaplan_yorke", "kaplan_yorke_interval", "upper_bound", "noise", "dt", "time_unit"),
    *("samples", "settings", "amplitude", "amplitude_unit", "frequency"),
    *("space_shape", "mode_count", "variance_share"),
)


def compute_scan_row(run_inference: Callable[[], Inference]) -> ScanRow:
    """Run one inference, and return its row of a `Scan`.

    Parameters
    ----------
    run_inference : callable
        Takes no argument and returns an `Inference`.

    Returns
    -------
    dict
        `Inference.to_dict`, with `amplitude`, `amplitude_unit` and `frequency`. After an
        `InputError`, the verdict is `unreadable` and the message is the only reason.
    """
    try:
        result = run_inference()
    except InputError as error:
        row: ScanRow = {"verdict": "unreadable", "reasons": [str(error)]}
        return row | {key: [] for key in _LIST_KEYS} | dict.fromkeys(_NULL_KEYS)
    return result.to_dict() | {
        "amplitude": result.amplitude,
        "amplitude_unit": result.recording.channel_units.get(
            result.recording.variable_names[0], ""
        ),
        "frequency": result.frequency,
    }


def _locate_change(recording: Recording, window_length: int, before: int, after: int) -> float:
    """The time of the regime change between the windows with indices `before` and `after`.

    It is where the amplitude has permanently doubled or halved, or else the windows' midpoint.
    """
    start, block_length = before * window_length, window_length // BLOCKS_PER_WINDOW
    channel = 0
    if recording.layout:  # the first point of a field may be masked
        rows = np.ma.masked_invalid(recording.data[start : start + window_length : block_length])
        channel = int(rows.std(axis=0).argmax())
    values = recording.data[start : (after + 2) * window_length, channel]
    scaled = values[: len(values) // block_length * block_length] / np.nanmax(np.abs(values))
    amplitudes = np.ma.masked_invalid(scaled).reshape(-1, block_length).std(axis=1)
    octaves = np.ma.log2(amplitudes / np.ma.median(amplitudes[:BLOCKS_PER_WINDOW]))
    is_unchanged = (abs(octaves) < 1).filled(False)
    if is_unchanged[-BLOCKS_PER_WINDOW:].any() or not is_unchanged.any():
        return float(recording.get_time((before + after + 1) * window_length / 2))
    return float(recording.get_time(start + (np.flatnonzero(is_unchanged)[-1] + 1) * block_length))


def _scan_windows(data: Any, window: float, options: InferenceOptions, mapper: Mapper) -> Scan:
    recording = options.read_recording(data)
    sample_count = len(recording.data)
    window_length = round(window / recording.dt) if np.isfinite(window) else 0
    min_length = max(MIN_SAMPLE_COUNT, sample_count / MAX_WINDOW_COUNT)
    if not min_length <= window_length <= sample_count:
        raise InputError(
            f"window={window:g} covers {window_length} samples. The window must last from "
            f"{min_length * recording.dt:g} to {sample_count * recording.dt:g}, the recording's "
            f"duration. The unit of time is the {recording.time_unit}."
        )

    def analyze_window(index: int) -> ScanRow:
        segment = slice_rows(recording, index * window_length, (index + 1) * window_length)
        run_inference = partial(
            analyze_recording, replace(segment, notes=()), options, map_serially
        )
        center_time = float(f"{recording.get_time((index + 0.5) * window_length):.12g}")
        return {"at": center_time} | compute_scan_row(run_inference)

    window_count, remainder = divmod(sample_count, window_length)
    rows = mapper("Scanning", analyze_window, range(window_count))
    verdicts = {i: row["verdict"] for i, row in enumerate(rows) if row["verdict"] in REGIMES}
    changes = [
        RegimeChange(_locate_change(recording, window_length, i, j), verdicts[i], verdicts[j])
        for i, j in pairwise(verdicts)
        if verdicts[i] != verdicts[j]
    ]
    notes = list(recording.notes)
    if remainder:
        notes.append(f"The last {remainder:,} samples do not fill a window.")
    return Scan("time", rows, changes, notes, is_ramp=True)


def _scan_runs(data: Any, by: Any, options: InferenceOptions, mapper: Mapper) -> Scan:
    def analyze_run(run: CampaignRun) -> ScanRow:
        row = compute_scan_row(
            lambda: analyze_recording(options.read_recording(run.source), options, map_serially)
        )
        return {"file": run.name, "at": run.at} | row

    parameter, runs, notes = resolve_campaign(data, by)
    return Scan.from_runs(parameter, mapper("Scanning", analyze_run, runs), notes)


def scan(
    data: Any,
    dt: float | None = None,
    *,
    window: float | None = None,
    by: Any = None,
    progress: bool = False,
    **options: Any,
) -> Scan:
    """Infer the verdict, amplitude, frequency and exponents of each run or each window.

    Parameters
    ----------
    data : path, glob pattern or list
        A directory, a pattern, or a list of anything that `infer` takes. With `window`, one
        recording.
    dt : float, optional
        The sampling interval. By default it comes from the data.
    window : float, optional
        Split the recording into consecutive windows of this duration, in its unit of time.
    by : DataFrame, path, mapping or list, optional
        The control parameter of each run: a table with a column `file` and one numeric column, a
        mapping from file names, or a list in the order of `data`.
    progress : bool
        Show a progress bar.
    **options
        Passed to `infer`.

    Returns
    -------
    Scan
        One row for each run or window. An unreadable run has a row that names the cause.

    Raises
    ------
    InputError
        If there are no files, `by` does not match them, or `window` is out of range.
    """
    if window is not None and by is not None:
        raise InputError("Give either `window` or `by`, not both.")
    inference_options = InferenceOptions(dt, **options)
    with open_worker_pool(progress) as mapper:
        if window is None:
            result = _scan_runs(data, by, inference_options, mapper)
        else:
            result = _scan_windows(data, window, inference_options, mapper)
    return replace(result, input_paths=find_input_paths(data, by))
