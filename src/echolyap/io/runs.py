"""Slice a recording into segments and runs, and pool several runs into one recording."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from echolyap.errors import InputError
from echolyap.io.column_names import TIME_UNITS
from echolyap.io.recording import Recording
from echolyap.io.sampling_interval import SamplingInterval
from echolyap.io.snapshots import concatenate_snapshots


def slice_rows(recording: Recording, start: int, stop: int) -> Recording:
    """Return the rows from `start` up to `stop`, which keep their times."""
    run_starts = tuple(index - start for index in recording.run_starts if start < index < stop)
    data = recording.data[start:stop]
    return replace(
        recording, data=data, run_starts=run_starts, start_index=recording.start_index + start
    )


def slice_by_time(recording: Recording, start: float | None, stop: float | None) -> Recording:
    """Return the segment from `start` up to `stop`, in time since the first sample."""
    if start is None and stop is None:
        return recording
    duration = recording.samples * recording.dt
    start = start or 0.0
    stop = duration if stop is None else min(stop, duration)
    if not 0 <= start < stop - recording.dt:
        raise InputError(
            f"The segment from start={start:g} to stop={stop:g} holds no samples. Times count from "
            f"the first sample, and the duration of the recording is {duration:g}."
        )
    segment = slice_rows(recording, round(start / recording.dt), round(stop / recording.dt))
    return segment.add_notes(f"The segment from t = {start:g} to {stop:g} was selected.")


def trim_missing(recording: Recording) -> Recording:
    """Remove the leading and trailing rows in which every channel is missing."""
    valid_rows = np.flatnonzero(np.isfinite(recording.data).any(axis=1))
    return slice_rows(recording, int(valid_rows[0]), int(valid_rows[-1]) + 1)


def split_runs(recording: Recording) -> list[Recording]:
    boundaries = (0, *recording.run_starts, recording.samples)
    return [slice_rows(recording, start, stop) for start, stop in pairwise(boundaries)]


def concatenate_runs(runs: Sequence[Recording]) -> Recording:
    """Concatenate runs in time, and merge their notes and sources."""
    if len(runs) == 1:
        return runs[0]
    run_starts, offset = [], 0
    for run in runs:
        run_starts += [offset + index for index in (0, *run.run_starts)]
        offset += run.samples
    concatenate: Any = concatenate_snapshots if runs[0].layout else np.vstack
    return replace(
        runs[0],
        data=concatenate([run.data for run in runs]),
        run_starts=tuple(run_starts[1:]),
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
        sources=tuple(dict.fromkeys(source for run in runs for source in run.sources)),
    )


def _get_interval(run: Recording) -> SamplingInterval:
    return SamplingInterval(run.dt, run.time_unit if run.time_unit in TIME_UNITS else None)


def pool_runs(runs: Sequence[Recording]) -> Recording:
    """Concatenate runs at one operating point, which must share channels and sampling interval."""
    reference, aligned_runs = runs[0], []
    if len(runs) == 1:
        return reference
    for number, run in enumerate(runs, 1):
        label = f"Run {number} ({run.sources[0].name})"
        if run.layout or reference.layout:
            if not (run.layout and reference.layout and run.space_shape == reference.space_shape):
                raise InputError(
                    f"{label} has {run.describe_size()}, but run 1 has "
                    f"{reference.describe_size()}. Pooled runs need a common grid."
                )
            run = replace(run, channel_names=reference.channel_names)
        has_other_names = sorted(run.channel_names) != sorted(reference.channel_names)
        if has_other_names and max(len(run.channel_names), len(reference.channel_names)) > 1:
            raise InputError(
                f"{label} has the channels {', '.join(run.channel_names)}, but run 1 has "
                f"{', '.join(reference.channel_names)}. Select common channels with --columns."
            )
        if _get_interval(run).differs_from(_get_interval(reference)):
            raise InputError(
                f"{label} has a sampling interval of {run.dt:g} ({run.time_unit}), but run 1 has "
                f"{reference.dt:g} ({reference.time_unit}). Pooled runs need a common time step."
            )
        if has_other_names:
            name, reference_name = run.channel_names[0], reference.channel_names[0]
            note = f"{label}: channel {name!r} was pooled with {reference_name!r}."
            run = run.add_notes(note, channel_names=reference.channel_names)
        if not run.layout:
            order = [run.channel_names.index(name) for name in reference.channel_names]
            run = replace(run, data=run.data[:, order])
        aligned_runs.append(run)
    if len({run.sources[0].sha256 for run in runs}) < len(runs):
        raise InputError("Two runs hold the same data, which would appear periodic. Remove one.")
    note = f"{len(runs)} runs were pooled. Time counts continuously through them."
    return concatenate_runs(aligned_runs).add_notes(note)
