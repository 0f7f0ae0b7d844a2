"""Scans over the files of a campaign."""

import numpy as np
import pandas as pd
import pytest

from echolyap import scan


@pytest.mark.slow
def test_unreadable_file_fails_only_its_row_and_csv_formulas_are_escaped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("=tone.npy", 3 * np.sin(0.4 * np.arange(2000)))
    (tmp_path / "cut.wav").write_bytes(b"RIFF")
    (tmp_path / "runs.csv").write_text("file;flow\ncut.wav;2,5\n=tone.npy;1,5\nlost.npy;4\n")
    result = scan(".", 0.5, by="runs.csv")
    tone_row, truncated_row = result.rows
    assert (tone_row["verdict"], tone_row["at"]) == ("regular", 1.5)
    assert tone_row["amplitude"] == pytest.approx(3 / 2**0.5, rel=0.01)
    assert tone_row["frequency"] == pytest.approx(0.4 / np.pi, rel=0.01)
    assert truncated_row["verdict"] == "unreadable"
    assert tone_row.keys() == truncated_row.keys()
    assert "lost.npy" in result.notes[0]
    result.save("out")
    assert pd.read_csv("out/scan.csv")["file"][0] == "'=tone.npy"
