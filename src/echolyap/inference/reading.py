"""Read a recording with the options of `infer`, for use in other analyses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from echolyap.errors import InputError
from echolyap.inference.options import InferenceOptions
from echolyap.io.recording import Recording
from echolyap.io.runs import slice_rows, split_runs
from echolyap.networks.echo_state import count_valid_history
from echolyap.signal.notch import remove_tone
from echolyap.signal.reduction import reduce_field

MAX_MODE_COUNT = 32


def _reduce_to_modes(field: Recording, notches: Sequence[float]) -> Recording:
    reduced = reduce_field(field, notches)
    if reduced.rejection_reason:
        raise InputError(reduced.rejection_reason)
    basis = reduced.basis.truncate(MAX_MODE_COUNT)
    count, share = len(basis.variances), basis.variance_share
    note = f"The channels are {count} POD modes, with {share:.2%} of the variance."
    return reduced.select_modes(count).add_notes(note)


def _select_longest_segment(run: Recording) -> Recording:
    lengths = count_valid_history(run.data)
    stop = int(lengths.argmax()) + 1
    return slice_rows(run, stop - int(lengths.max()), stop)


def read_longest_segment(data: Any, **options: Any) -> Recording:
    """Read a recording, and return its longest segment without a missing sample or a new run.

    A table is not cleaned. A field is cleaned as in `infer`, and reduced to at most 32 POD modes.

    Parameters
    ----------
    data : array_like, Series, DataFrame or path-like
        One recording, as for `infer`.
    **options
        ``dt``, ``columns``, ``time``, ``separator``, ``decimal``, ``start``, ``stop`` and
        ``notch``, as for `infer`.

    Returns
    -------
    Recording

    Raises
    ------
    InputError
        If the data cannot be read, or a channel does not vary within the segment.
    """
    settings = InferenceOptions(**options)
    recording = settings.read_recording(data)
    if recording.layout:
        recording = _reduce_to_modes(recording, settings.notch)
    else:
        for frequency in settings.notch:
            recording = remove_tone(recording, frequency, settings.config.signal.tones)
    segments = map(_select_longest_segment, split_runs(recording))
    segment = max(segments, key=lambda segment: segment.samples)
    is_constant = np.all(segment.data == segment.data[:1], axis=0)
    if is_constant.any():
        raise InputError(
            f"Channel {segment.channels[is_constant.argmax()]!r} does not vary in the longest "
            f"segment without gaps, of {segment.samples:,} samples. Select others with `columns`."
        )
    if segment.samples < recording.samples:
        segment = segment.add_notes(
            f"The longest segment without gaps was selected: {segment.samples:,} of "
            f"{recording.samples:,} samples, from t = {segment.get_time(0):g}."
        )
    return segment
