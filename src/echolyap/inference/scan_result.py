"""The result of `scan`."""

from dataclasses import asdict, dataclass
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from echolyap._runtime.files import PathLike, encode_json, encode_table
from echolyap._runtime.formatting import format_bullets
from echolyap.outputs.manifest import SCAN_OUTPUTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ScanRow = dict[str, Any]
REGIMES = "stochastic", "regular", "chaotic"
RESULT_COLUMNS = "amplitude", "frequency", "lambda1", "low", "high", "kaplan_yorke"
DISPLAY_OPTIONS: dict[str, Any] = {"index": False, "na_rep": "", "float_format": "{:.4g}".format}


@dataclass(frozen=True)
class RegimeChange:
    """The verdict changes from `before` to `after` near the parameter value `at`."""

    at: float
    before: str
    after: str


@dataclass(frozen=True, repr=False)
class Scan:
    """The result of `scan`.

    Attributes
    ----------
    parameter : str or None
        The name of the control parameter; `time` for a windowed scan.
    rows : list of dict
        For each run or window, the keys of `Inference.to_dict`, `at` (the parameter's value),
        `amplitude` and `frequency`.
    changes : list of RegimeChange
        Each change of the verdict, with the fields `at`, `before` and `after`.
    notes : list of str
        Files or samples that were excluded.
    """

    parameter: str | None
    rows: list[ScanRow]
    changes: list[RegimeChange]
    notes: list[str]
    is_ramp: bool = False
    input_paths: tuple[Path, ...] = ()

    @classmethod
    def from_runs(cls, parameter: str | None, rows: list[ScanRow], notes: list[str]) -> Scan:
        """Sort `rows` by the parameter, and put each regime change halfway between two runs."""
        rows = sorted(rows, key=lambda row: np.inf if row["at"] is None else row["at"])
        decided = [row for row in rows if row["verdict"] in REGIMES and row["at"] is not None]
        changes = [
            RegimeChange((before["at"] + after["at"]) / 2, before["verdict"], after["verdict"])
            for before, after in pairwise(decided)
            if before["verdict"] != after["verdict"]
        ]
        if len(units := {row["time_unit"] for row in rows} - {None}) > 1:
            notes = [*notes, f"The runs' rates differ in their units: {', '.join(sorted(units))}."]
        return cls(parameter, rows, changes, notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        changes = [asdict(change) for change in self.changes]
        return {
            "parameter": self.parameter,
            "rows": self.rows,
            "changes": changes,
            "notes": self.notes,
        }

    def to_frame(self) -> pd.DataFrame:
        """Return the table of scan.csv."""

        def flatten_row(row: ScanRow) -> ScanRow:
            low, high = (row["intervals"] or [(None, None)])[0]
            leading = {"lambda1": (row["exponents"] or [None])[0], "low": low, "high": high}
            return row | leading | {"reasons": " ".join(row["reasons"])}

        index_columns = ["at"] if self.is_ramp else ["file", "at"]
        columns = [*index_columns, "verdict", *RESULT_COLUMNS, "time_unit", "reasons"]
        table = pd.DataFrame(map(flatten_row, self.rows), columns=columns)
        return table.astype(dict.fromkeys(["at", *RESULT_COLUMNS], float))

    @property
    def remarks(self) -> list[str]:
        """The regime changes, read errors and notes, as sentences."""
        changes = [
            f"The regime changes from {c.before} to {c.after} near {self.parameter} = {c.at:.4g}."
            for c in self.changes
        ]
        failures = [row["reasons"][0] for row in self.rows if row["verdict"] == "unreadable"]
        return [*changes, *dict.fromkeys(failures), *self.notes]

    def _make_display_table(self) -> pd.DataFrame:
        table = self.to_frame().drop(columns="reasons").dropna(axis=1, how="all")
        if "file" in table and (names := table["file"].map(lambda name: Path(name).name)).is_unique:
            table["file"] = names
        return table.rename(columns={"at": self.parameter})

    def __repr__(self) -> str:
        text = self._make_display_table().to_string(**DISPLAY_OPTIONS)
        return "\n".join([text, *format_bullets(self.remarks)])

    def _repr_html_(self) -> str:
        table = self._make_display_table().to_html(**DISPLAY_OPTIONS)
        return table + "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)

    def plot(self) -> Figure:
        """Draw the regime, amplitude, frequency and first exponent against the parameter."""
        from matplotlib import pyplot

        from echolyap.plotting.scan import draw_scan

        return draw_scan(self, pyplot.figure)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write scan.csv, scan.json, scan.pdf and scan.png.

        Parameters
        ----------
        folder : path
            The output directory. An earlier scan in it is replaced.
        overwrite : bool
            Also replace files that echolyap did not write, but never an input.
        """
        from echolyap.plotting.scan import draw_scan
        from echolyap.plotting.style import encode_figure

        figure = draw_scan(self)
        contents = {f"scan.{suffix}": encode_figure(figure, suffix) for suffix in ("pdf", "png")}
        contents["scan.json"] = encode_json(self.to_dict())
        contents["scan.csv"] = encode_table(self.to_frame())
        SCAN_OUTPUTS.write_files(
            folder, contents, input_paths=self.input_paths, overwrite=overwrite
        )
