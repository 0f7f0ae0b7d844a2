"""`inspect` gives the same samples for every dialect and source, or an error with the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat, wavfile

from echolyap import InputError, inspect
from echolyap._runtime.rng import make_rng

DATA = make_rng(0).standard_normal((60, 2)).round(4)
TIMES = 0.25 * np.arange(60)


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "données 1.csv"

    def write_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return write_text


@given(
    dialect=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("  ", ".")]),
    newline=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from([[], ["Run 7, rig B", ""], ["# gain: 20 dB"]]),
    has_header=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_all_dialects_give_the_same_samples(
    write_file, dialect, newline, title, has_header, encoding
):
    delimiter, decimal = dialect
    rows = [[f"{value:.4f}".replace(".", decimal) for value in row] for row in np.c_[TIMES, DATA]]
    if has_header:
        rows.insert(0, ["time", "p_µ", "q"])
    lines = title + [delimiter.join(row) for row in rows]
    recording = inspect(write_file(newline.join(lines) + newline, encoding))
    assert np.array_equal(recording.data, DATA)
    assert recording.dt == 0.25


@pytest.mark.slow
def test_binary_formats_give_the_samples_and_interval(tmp_path):
    np.save(tmp_path / "a.npy", DATA.T)
    np.savez(tmp_path / "a.npz", t=TIMES, p=DATA)
    savemat(tmp_path / "a.mat", {"p": DATA, "fs": 4})
    wavfile.write(tmp_path / "a.wav", 4, DATA)
    for suffix, dt in (("npy", 1), ("npz", 0.25), ("mat", 0.25), ("wav", 0.25)):
        recording = inspect(tmp_path / f"a.{suffix}")
        assert np.array_equal(recording.data, DATA)
        assert recording.dt == dt


def test_pickled_array_is_rejected(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="Python objects"):
        inspect(tmp_path / "a.npy")


def test_datetime_index_sets_the_sampling_interval(write_file):
    table = pd.DataFrame(DATA, pd.date_range("2024-01-31 23:59:55", periods=60, freq="250ms"))
    for source in (table, write_file(table.set_axis(["p", "q"], axis=1).to_csv())):
        recording = inspect(source)
        assert (recording.dt, recording.time_unit) == (0.25, "second")
        assert np.array_equal(recording.data, DATA)


def test_interval_is_recovered_from_rounded_times_with_an_offset():
    times = np.round(3.7e4 + np.arange(5000) / 3000, 3)
    recording = inspect(np.c_[times, make_rng(1).random(5000)])
    assert recording.dt == pytest.approx(1 / 3000, rel=1e-4)
    assert recording.data.shape == (5000, 1)


def test_gap_becomes_missing_samples():
    recording = inspect(np.delete(np.c_[TIMES, DATA], [10, 11], axis=0))
    assert np.isnan(recording.data[10:12]).all()
    assert np.array_equal(np.delete(recording.data, [10, 11], 0), np.delete(DATA, [10, 11], 0))
    assert "gap" in recording.notes[0]


def test_columns_are_selected_by_name_or_number():
    table = pd.DataFrame({"t": TIMES, "p": DATA[:, 0], "q": DATA[:, 1]})
    assert (
        inspect(table, columns=["q"]).channel_names
        == inspect(table, columns=[3]).channel_names
        == ("q",)
    )
    assert inspect(table, columns=["q"]).dt == 0.25
    with pytest.raises(InputError, match="t, p, q"):
        inspect(table, columns=["r"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("just\nwords\n", "no table"),
        ("p\n" + "1.5\n2.5\n0.5\n" * 9 + "oops\n1.5\n", "Line 29"),
        ("t,p\n0.0,about 1.5\n" + "0.5,2.5\n" * 9, "Line 2"),
        ("1,25\n3,75\n1,55\n" * 9, "decimal comma"),
        ("".join(f"{t**2},{t % 3}.5\n" for t in range(50)), "nonuniform"),
    ],
)
def test_invalid_text_raises_an_error_with_the_cause(write_file, text, cause):
    with pytest.raises(InputError, match=cause):
        inspect(write_file(text))


def test_rows_with_an_empty_last_cell_are_kept(tmp_path):
    signal = np.sin(np.arange(1000))
    table = pd.DataFrame({"time": np.arange(1000) / 10, "p": signal, "late": signal[::-1]})
    table.loc[:499, "late"] = np.nan
    table.to_csv(tmp_path / "half.csv", index=False)
    assert inspect(tmp_path / "half.csv").data[:, 0] == pytest.approx(signal)
