"""The arguments that `infer` and `scan` share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolyap._runtime.rng import make_rng
from echolyap.errors import InputError
from echolyap.inference.config import DEFAULT_CONFIG, InferenceConfig
from echolyap.io.reading import inspect, normalize_labels
from echolyap.io.recording import Recording
from echolyap.io.runs import pool_runs, slice_by_time
from echolyap.io.snapshots import MAX_UNREDUCED_CHANNEL_COUNT
from echolyap.io.table import check_value_count
from echolyap.signal.preprocessing import MIN_SAMPLE_COUNT

Columns = Sequence[str | int] | None


def is_run_list(data: Any) -> bool:
    """A list of files, tables, fields or vectors of unequal length holds runs.

    Any other holds samples, as does a long list of large matrices of one shape.
    """
    if not isinstance(data, list | tuple) or not data:
        return False
    run_types = str, os.PathLike, pd.DataFrame, pd.Series, Mapping
    if all(isinstance(item, run_types) or np.ndim(item) >= 2 for item in data):
        if len(data) < MIN_SAMPLE_COUNT or any(isinstance(item, run_types) for item in data):
            return True
        shape, *other_shapes = set(map(np.shape, data))
        return bool(other_shapes) or (len(shape) == 2 and min(shape) <= MAX_UNREDUCED_CHANNEL_COUNT)
    return all(np.ndim(item) == 1 for item in data) and len(set(map(len, data))) > 1


@dataclass
class InferenceOptions:
    """The keyword arguments of `infer`. With the version and the data, they fix the result."""

    dt: float | None = None
    columns: Columns = None
    time: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    inputs: Columns = None
    start: float | None = None
    stop: float | None = None
    notch: Any = None
    seed: int = 0
    config: InferenceConfig = DEFAULT_CONFIG

    def __post_init__(self) -> None:
        make_rng(self.seed)  # rejects an invalid seed before any work is done
        if not isinstance(self.config, InferenceConfig):
            raise InputError(
                f"`config` must be an InferenceConfig, not {type(self.config).__name__}. "
                "`InferenceConfig.from_dict` converts a dictionary."
            )
        self.seed = int(self.seed)
        self.dt = None if self.dt is None else float(self.dt)
        self.columns = normalize_labels(self.columns)
        self.inputs = normalize_labels(self.inputs)
        self.notch = np.ravel([] if self.notch is None else self.notch).astype(float).tolist()

    def read_recording(self, data: Any) -> Recording:
        """Read one run, and select the interval from `start` to `stop`."""
        recording = inspect(
            data,
            self.dt,
            self.columns,
            time=self.time,
            inputs=self.inputs,
            separator=self.separator,
            decimal=self.decimal,
        )
        return slice_by_time(recording, self.start, self.stop)

    def read_runs(self, data: Any) -> Recording:
        """Read one run, or pool a list of them."""
        runs = []
        for source in data if is_run_list(data) else [data]:
            runs.append(self.read_recording(source))
            check_value_count(sum(run.data.size for run in runs if not run.layout))
        return pool_runs(runs)
