"""Each file format is read, dropped data are noted, and corruption is reported."""

import gzip
import json
import re
import sys
from contextlib import suppress

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from echolyap import InputError, inspect
from echolyap._runtime.rng import make_rng
from echolyap.cli import main

ROW_COUNT = 300
DATA = make_rng(0).standard_normal((ROW_COUNT, 2)).round(3)
P, Q = DATA.T
TIMES = np.arange(ROW_COUNT) / 500


def format_rows(template, start=0):
    rows = (template.format(i=i, t=TIMES[i], p=P[i], q=Q[i]) for i in range(start, ROW_COUNT))
    return "".join(f"{row}\n" for row in rows)


LABVIEW_HEADER = (
    "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\n"
    "Channels\t2\t\nSamples\t300\t300\n"
    "X0\t0,0\t0,0\nDelta_X\t0,002\t0,002\n***End_of_Header***\t\t\nX_Value\tp\tq\tComment\n"
)
LABVIEW_ROWS = format_rows("\t{p}\t{q}").replace(".", ",").splitlines(keepends=True)
TEXT_EXPORTS = {
    "LabVIEW": (LABVIEW_HEADER + "".join(LABVIEW_ROWS), "pq"),
    "segments": (
        LABVIEW_HEADER
        + "".join([*LABVIEW_ROWS[:100], LABVIEW_HEADER.partition("\n\n")[2], *LABVIEW_ROWS[100:]]),
        "pq",
    ),
    "Rigol": (
        "X,p,q,Start,Increment,\nSequence,Volt,Volt,0,2e-3\n" + format_rows("{i},{p},{q},"),
        "pq",
    ),
    "Tektronix": (f"Source,CH1,,0,{P[0]},{Q[0]}\n" + format_rows(",,,{t},{p},{q}", 1), "56"),
    "Keysight": ("x-axis,1,2\nsecond,Volt,Volt\n" + format_rows("{t:+E},{p:+E},{q:+E}"), "12"),
    "rate": ("Rig 4\nSample rate: 0.5 kHz\np;q\n" + format_rows("{p};{q}"), "pq"),
    "OpenFOAM": ("# Probe 0 (1 0 0)\n#  Time\n" + format_rows("  {t}  ({p} {q} 0)"), "23"),
    "Fluent": (
        '"Report"\n("Time Step" "p" "q" "flow-time")\n' + format_rows("{i} {p} {q} {t}"),
        "pq",
    ),
    "COMSOL": (
        "% Model:  duct.mph\n% Time (s)    p, Point: 1    q (Pa)\n"
        + format_rows("{t}   {p}   {q}"),
        ["p, Point: 1", "q (Pa)"],
    ),
    "Fortran": (
        format_rows("  {t:.5E}  {p:.5E}  {q:.5e}").replace("E", "D").replace("e", "d"),
        "23",
    ),
    "transposed": (pd.DataFrame([TIMES, P, Q], list("tpq")).to_csv(header=False), "pq"),
    "pandas": (pd.DataFrame(np.c_[TIMES, DATA]).to_csv(index=False), "12"),
    "truncated": ("t,p,q\n" + format_rows("{t},{p},{q}") + "0.6,1.", "pq"),
}


@pytest.mark.parametrize("writer", TEXT_EXPORTS)
def test_text_exports_give_the_channels_and_interval(tmp_path, writer):
    text, names = TEXT_EXPORTS[writer]
    (tmp_path / "a.dat").write_text(text)
    recording = inspect(tmp_path / "a.dat")
    assert (recording.channel_names, recording.dt) == (tuple(names), pytest.approx(0.002))
    assert recording.data == pytest.approx(DATA)


def test_thousands_separators_need_a_known_decimal_mark(tmp_path):
    path, values = tmp_path / "a.csv", np.rint(1000 + 300 * P)
    cells = [f"{value:,.0f}".replace(",", ".") for value in values]
    path.write_text("".join(f"{i},5;{value}\n" for i, value in enumerate(cells)))
    assert np.array_equal(inspect(path).data[:, 0], values)
    path.write_text("".join(f"{i};{value}\n" for i, value in enumerate(cells)))
    with pytest.raises(InputError, match=r"decimal mark or a thousands separator.*--decimal"):
        inspect(path)
    assert np.array_equal(inspect(path, decimal=",").data[:, 0], values)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["rig/p"], file["rig/q"], file["photo"] = P, Q, np.zeros((4, 4, 3))
        file["rig"].attrs["sample_rate"], file["operator"] = 500, "A"


def write_matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["y"], file["Ts"] = DATA.T, [[0.002]]
        for name in "pq":
            file[f"#refs#/{name}"] = np.array([[ord(name)]], np.uint16)
            file[f"#refs#/{name}"].attrs["MATLAB_class"] = np.bytes_("char")
        file["names"] = np.array([[file[f"#refs#/{name}"].ref] for name in "pq"], h5py.ref_dtype)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path):
    with TdmsWriter(path) as writer:
        properties = {"wf_increment": 0.002}
        writer.write_segment(
            [ChannelObject("g", "p", P, properties), ChannelObject("g", "q", Q, properties)]
        )


def write_excel(path):
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"rig": [4]}).to_excel(workbook, sheet_name="About")
        pd.DataFrame({"t": TIMES, "p": P, "q": Q}).to_excel(workbook, index=False, startrow=2)


UNRELATED_VARIABLES = {
    "X": np.fft.fft(P),
    "J": np.ones((3, 3, 3)),
    "who": "me",
    "gains": [1.0, 2.5],
}
WRITERS = {
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT_EXPORTS["rate"][0].encode())),
    "a.h5": write_hdf5,
    "new.mat": write_matlab_73,
    "a.mat": lambda path: savemat(path, {"s": {"p": P, "q": Q, "Ts": 0.002}} | UNRELATED_VARIABLES),
    "a.npz": lambda path: np.savez(
        path, t=TIMES, p=P, q=Q, psd=np.ones(999), o={}, **UNRELATED_VARIABLES
    ),
    "a.tdms": write_tdms,
    "a.xlsx": write_excel,
    "a.wav": lambda path: wavfile.write(path, 500, DATA),
}


# Each read of a MATLAB file starts a subprocess.
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=pytest.mark.slow) if ".mat" in name else name for name in WRITERS],
)
def test_intact_files_are_read_and_corrupt_files_raise_input_error(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    recording, content = inspect(path), path.read_bytes()
    assert recording.dt == pytest.approx(0.002)
    assert recording.data == pytest.approx(DATA)
    assert [channel[-1] for channel in recording.channel_names] == list(
        "12" if "wav" in name else "pq"
    )
    for length in (0, 20, len(content) // 2, len(content) - 9):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=name):
            inspect(path)
    for offset in make_rng(1).integers(len(content), size=20):
        path.write_bytes(content[:offset] + b"\xfe" * 4 + content[offset + 4 :])
        with suppress(InputError):
            assert len(inspect(path).data)


@pytest.mark.slow
def test_crash_of_the_matlab_reader_raises_input_error(tmp_path):
    savemat(path := tmp_path / "a.mat", {"p": P})
    content = bytearray(path.read_bytes())
    content[176] = 0  # the data type code, which SciPy uses as an unchecked index
    path.write_bytes(content)
    with pytest.raises(InputError, match="corrupt"):
        inspect(path)


@pytest.mark.slow
def test_multiple_recordings_are_listed_for_selection(tmp_path):
    runs = np.array([(P, 500), (Q, 100)], [("p", object), ("fs", object)])
    savemat(tmp_path / "a.mat", {"runs": runs, "cell": np.array([P[:250], "x"], object)})
    with pytest.raises(InputError, match=r"--columns: runs\{1\}.p \(300\), runs\{2\}.p.*cell\{1\}"):
        inspect(tmp_path / "a.mat")
    recording = inspect(tmp_path / "a.mat", columns="runs{2}.p")
    assert recording.dt == 0.01
    assert np.array_equal(recording.data[:, 0], Q)


def test_missing_optional_dependency_is_named(tmp_path, monkeypatch):
    write_hdf5(tmp_path / "a.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"echolyap\[formats\]"):
        inspect(tmp_path / "a.h5")


@pytest.mark.slow
def test_value_limit_is_checked_before_loading(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("p", (10**12,), float, chunks=(100,))
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1,2,3,4,5,6,7\n" * 3_000_000, 1))
    for name in ("a.h5", "a.gz"):
        with pytest.raises(InputError, match="exceed the limit"):
            inspect(tmp_path / name)


EXTRA_COLUMNS = {"label": "ok", "spare": "", "gain": "2.5", "count": "{i}"}


@given(
    separator=st.sampled_from(",;\t"),
    extra_names=st.lists(st.sampled_from(sorted(EXTRA_COLUMNS)), unique=True),
    titles=st.lists(st.sampled_from(["Rig B", "# 3 bar", "Operator: A"]), max_size=3),
    faults=st.dictionaries(
        st.integers(10, ROW_COUNT - 2),
        st.sampled_from(["", "# pause", "header", "copy", "untimed", "gap"]),
        max_size=5,
    ),
    has_footer=st.booleans(),
)
def test_notes_account_for_all_lines_and_columns(
    tmp_path_factory, separator, extra_names, titles, faults, has_footer
):
    header = separator.join(["t", "p", *extra_names])
    lines = [*titles, header]
    template = separator.join(["{t}", "{p}", *map(EXTRA_COLUMNS.get, extra_names)])
    for index, line in enumerate(format_rows(template).splitlines()):
        fault = faults.get(index)
        if fault == "gap":
            continue
        lines.append(line)
        if fault is not None:
            insertions = {"header": header, "copy": line, "untimed": line[line.index(separator) :]}
            lines.append(insertions.get(fault, fault))
    if has_footer:
        lines.append("End of data")
    (path := tmp_path_factory.mktemp("files") / "a.csv").write_text("\n".join(lines))
    recording = inspect(path)
    notes, is_valid = " ".join(recording.notes), np.isfinite(recording.data[:, 0])
    assert np.array_equal(recording.data[is_valid], P[is_valid, None])
    dropped_count = sum(map(int, re.findall(r"Dropped (\d+) line", notes)))
    assert 1 + is_valid.sum() + dropped_count == len(lines)
    assert all(repr(name) in notes for name in extra_names)


@pytest.mark.slow
@given(st.sets(st.sampled_from(sorted(UNRELATED_VARIABLES))))
def test_notes_name_all_excluded_variables(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("files") / "a.mat"
    savemat(path, {"p": P} | {name: UNRELATED_VARIABLES[name] for name in names})
    recording = inspect(path)
    assert recording.channel_names == ("p",)
    assert all(repr(name) in " ".join(recording.notes) for name in names)


def test_inspect_command_prints_json(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("Time (ms)|p\n" + format_rows("{i}|{p}"))
    assert main(["inspect", str(tmp_path / "a.txt"), "--json", "--separator", "|"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert list(summary.values())[:4] == [ROW_COUNT, ["p"], 1, "ms"]


@pytest.mark.parametrize("first_line", [f"{ROW_COUNT} {ROW_COUNT}", f"{ROW_COUNT} 2"])
def test_first_row_with_the_row_count_is_dropped(tmp_path, first_line):
    (path := tmp_path / "run.txt").write_text(f"{first_line}\n" + format_rows("{p} {q}"))
    recording = inspect(path)
    assert np.array_equal(recording.data, DATA)
    assert "number of rows" in recording.notes[0]


def test_first_row_of_a_countdown_is_kept(tmp_path):
    (path := tmp_path / "run.txt").write_text(
        "".join(f"{ROW_COUNT - 1 - i} {i % 7}\n" for i in range(ROW_COUNT))
    )
    assert inspect(path, dt=1, columns=[2]).samples == ROW_COUNT


def test_year_column_with_one_change_is_excluded():
    days = pd.date_range("2020-06-01", periods=ROW_COUNT)
    frame = pd.DataFrame({"year": days.year, "doy": days.day_of_year, "p": P})
    assert inspect(frame).channels == ["p"]
