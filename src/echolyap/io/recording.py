"""The uniformly sampled time series that every analysis starts from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from echolyap._runtime.formatting import format_bullets
from echolyap.io.snapshots import FieldLayout, Snapshots


class Source(NamedTuple):
    """The provenance of a recording."""

    name: str  # the file name, or "data" for an object in memory
    sha256: str  # of the file, or of the samples of an object in memory
    path: Path | None = None  # absolute, so that no output overwrites the file


@dataclass(frozen=True, repr=False)
class Recording:
    """A uniformly sampled multichannel time series, as returned by `inspect`.

    Printing a recording shows its size, its sampling interval, the range of each channel and
    the notes.

    Attributes
    ----------
    data : ndarray of float, shape (samples, len(channel_names))
        The values, in the units of the source. A missing sample is NaN. For a field, or more than
        100 channels, it is a `Snapshots`, which reads its rows on demand.
    channel_names : tuple of str
        The channel names, in the order of the columns of `data`.
    dt : float
        The sampling interval, in units of `time_unit`.
    time_unit : str
        The unit of `dt`, such as ``"second"``, ``"ms"`` or ``"unit of column 't'"``. It is
        ``"unit of dt"`` if `dt` was given, and ``"sample"`` if the interval is unknown.
    notes : tuple of str
        One sentence for each change to the data, such as a dropped row or an excluded column.
    dt_origin : str
        A sentence that states the origin of `dt`.
    run_starts : tuple of int
        The row indices at which a new run starts. The series is discontinuous there.
    channel_units : dict of str to str
        The physical unit of each channel, by name. It is empty if the source states none.
    input_names : tuple of str
        The names of the channels that force the system. They are the last columns of `data`.
    start_index : int
        The index of ``data[0]`` in the series as it was read. It is positive for a later segment.
    sources : tuple of Source
        The ``name``, ``sha256`` checksum and ``path`` of each source. Pooled runs have several.
    """

    data: Any
    channel_names: tuple[str, ...]
    dt: float
    time_unit: str
    notes: tuple[str, ...] = ()
    dt_origin: str = ""
    run_starts: tuple[int, ...] = ()
    channel_units: dict[str, str] = field(default_factory=dict)
    input_names: tuple[str, ...] = ()
    start_index: int = 0
    sources: tuple[Source, ...] = ()

    @property
    def sensor_count(self) -> int:
        """The number of channels that are not forcing inputs."""
        return len(set(self.channel_names) - set(self.input_names))

    @property
    def layout(self) -> FieldLayout | None:
        """The variables and the shape of a snapshot, or None for a table."""
        return self.data.layout if isinstance(self.data, Snapshots) else None

    @property
    def space_shape(self) -> tuple[int, ...]:
        """The shape of one sample of the sensors."""
        return self.layout.space_shape if self.layout else (self.sensor_count,)

    @property
    def variable_names(self) -> list[str]:
        """As `channels`, but with one name for all points of a field."""
        return [*self.layout.variable_names, *self.input_names] if self.layout else self.channels

    def describe_size(self) -> str:
        """State the numbers of samples and channels, or the shape of the snapshots."""
        if self.layout:
            return f"{self.samples:,} snapshots of {' × '.join(map(str, self.space_shape))} values"
        return f"{self.samples:,} samples of {len(self.channel_names)} channel(s)"

    @property
    def samples(self) -> int:
        """The number of samples per channel, including missing ones."""
        return len(self.data)

    @property
    def channels(self) -> list[str]:
        """The channel names, in the order of the columns of `data`."""
        return list(self.channel_names)

    def get_time(self, row: Any) -> Any:
        """Convert row indices to times.

        Parameters
        ----------
        row : float or ndarray
            Indices into `data`. They may be fractional.

        Returns
        -------
        float or ndarray
            The time since the first sample that was read, in units of `time_unit`.
        """
        return (self.start_index + row) * self.dt

    def add_notes(self, *notes: str, **changes: Any) -> Recording:
        """Copy the recording with additional notes.

        Parameters
        ----------
        *notes : str
            The sentences to append to `notes`.
        **changes
            New values of other attributes.

        Returns
        -------
        Recording
            The copy. It shares `data` with the original, unless `changes` replaces it.
        """
        return replace(self, notes=(*self.notes, *notes), **changes)

    def to_dict(self) -> dict[str, Any]:
        """Summarize the recording as ``echolyap inspect --json`` does.

        Returns
        -------
        dict
            The keys are ``samples``, ``channels`` (the `variable_names`), ``dt``, ``time_unit``,
            ``notes`` and ``space_shape``. The first note states the origin of `dt`.
        """
        return {
            "samples": self.samples,
            "channels": self.variable_names,
            "dt": self.dt,
            "time_unit": self.time_unit,
            "notes": [self.dt_origin, *self.notes],
            "space_shape": list(self.space_shape),
        }

    def __repr__(self) -> str:
        lines = [f"{self.samples:,} samples, dt = {self.dt:g} ({self.time_unit})"]
        if self.layout:
            lines.append(f"  {', '.join(self.variable_names)}: {self.describe_size()}")
        for name, channel in zip(
            self.channel_names, () if self.layout else self.data.T, strict=False
        ):
            finite = channel[np.isfinite(channel)]
            preview = ", ".join(f"{value:g}" for value in channel[:3])
            lines.append(f"  {name}: {preview}, …; from {finite.min():g} to {finite.max():g}")
        return "\n".join([*lines, *format_bullets([self.dt_origin, *self.notes])])
