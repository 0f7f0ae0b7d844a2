"""Snapshots are read unchanged from every container, on demand, and within the limits."""

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from echolyap import InputError, inspect
from echolyap._runtime.rng import make_rng
from echolyap.inference.options import InferenceOptions
from echolyap.io import formats, mapped

FIELD = make_rng(0).standard_normal((240, 12, 10))
MATRIX = FIELD.reshape(240, -1)
TIMES = 0.25 * np.arange(240)


def write_hdf5(path, variables, **options):
    with h5py.File(path, "w") as file:
        for name, values in variables.items():
            file.create_dataset(name, data=values, **(options if values.ndim > 1 else {}))


def write_matlab73(path, variables):
    """MATLAB reverses the axes, and stores a complex number as a compound."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            stored = np.ascontiguousarray(np.atleast_2d(values).T)
            is_complex = values.dtype.kind == "c"
            file[name] = stored.view([("real", "f8"), ("imag", "f8")]) if is_complex else stored
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


WRITERS = {
    "stored.npz": lambda path, variables: np.savez(path, **variables),
    "compressed.npz": lambda path, variables: np.savez_compressed(path, **variables),
    "fortran.npz": lambda path, v: np.savez(path, u=np.asfortranarray(v["u"]), t=v["t"]),
    "contiguous.h5": write_hdf5,
    "frames.h5": lambda path, v: write_hdf5(path, v, chunks=(1, 12, 10), compression="gzip"),
    "series.h5": lambda path, variables: write_hdf5(path, variables, chunks=(240, 5, 1)),
    "plain.mat": savemat,
    "compressed.mat": lambda path, variables: savemat(path, variables, do_compression=True),
    "hdf5.mat": write_matlab73,
}


@pytest.fixture
def small_blocks(monkeypatch):
    """Make the test's files take the path of large ones."""
    monkeypatch.setattr(mapped, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(formats, "MAX_VALUE_COUNT", 1000)


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("is_complex", [False, True])
def test_large_variable_is_mapped_with_its_time_vector(tmp_path, name, is_complex):
    field = FIELD + 1j * FIELD[::-1] if is_complex else FIELD
    WRITERS[name](tmp_path / name, {"u": field, "t": TIMES})
    recording = inspect(tmp_path / name)
    assert (recording.dt, recording.variable_names) == (0.25, ["u"])
    assert recording.space_shape == ((2, 12, 10) if is_complex else (12, 10))
    expected = np.hstack([MATRIX, MATRIX[::-1]]) if is_complex else MATRIX
    assert np.array_equal(recording.data, expected)
    assert mapped._find_shared_mapping(recording.data.sources[0][0]) is not None


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2", "u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_file_and_its_mapping_give_the_values(tmp_path, dtype, order):
    field = np.abs(20 * FIELD).astype(dtype, order)
    np.save(tmp_path / "u.npy", field)
    for source in (tmp_path / "u.npy", np.load(tmp_path / "u.npy", mmap_mode="r"), field):
        assert np.array_equal(inspect(source).data, field.reshape(240, -1))


def test_changes_to_a_copy_on_write_mapping_survive(tmp_path):
    np.save(tmp_path / "u.npy", FIELD)
    field = np.load(tmp_path / "u.npy", mmap_mode="c")
    field[5] = 7
    assert np.all(inspect(field).data[5] == 7)
    assert np.all(field[5] == 7)


@given(st.lists(st.integers(0, 239), min_size=1, max_size=20), st.integers(0, 119))
def test_indexing_agrees_with_numpy(rows, column):
    snapshots = inspect(FIELD).data
    assert np.array_equal(snapshots[rows], MATRIX[rows])
    assert np.array_equal(snapshots[rows, column], MATRIX[rows, column])
    assert np.array_equal(snapshots[rows[0] :: 3], MATRIX[rows[0] :: 3])


@pytest.mark.parametrize(
    ("shape", "grid_shape", "unit_count"),
    [
        ((16, 8), (16, 8), 1),
        ((2, 16), (16,), 2),
        ((9, 8, 3), (9, 8), 3),
        ((4, 4, 4), (4, 4, 4), 1),
        ((3, 7, 8, 9), (7, 8, 9), 3),
    ],
)
def test_short_axis_holds_components(shape, grid_shape, unit_count):
    layout = inspect(make_rng(1).random((5, *shape))).layout
    assert layout.grid_columns.shape == grid_shape
    assert len(set(layout.unit_labels)) == unit_count


def test_variables_of_one_shape_are_components_and_the_rest_is_noted():
    variables = {"u": FIELD, "v": -FIELD, "x": np.arange(300), "mask": np.ones((110, 110))}
    recording = inspect(variables)
    assert np.array_equal(recording.data, np.hstack([MATRIX, -MATRIX]))
    assert all(name in " ".join(recording.notes) for name in ("'x'", "'mask'"))
    assert np.array_equal(inspect(variables, columns=["v"]).data, -MATRIX)


def test_sensor_beside_a_field_stays_the_default():
    variables = {"u": FIELD, "p": MATRIX[:, 0], "step": np.arange(240)}
    assert inspect(variables).channels == ["p"]
    assert "--columns" in " ".join(inspect(variables).notes)
    forced = inspect(variables, inputs=["p"])
    assert (forced.variable_names, forced.sensor_count) == (["u", "p"], 120)
    assert np.array_equal(forced.data, np.c_[MATRIX, MATRIX[:, 0]])


def test_time_vector_identifies_a_last_time_axis():
    assert np.array_equal(inspect({"u": np.moveaxis(FIELD, 0, -1), "t": TIMES}).data, MATRIX)


def test_gap_in_the_time_vector_becomes_missing_snapshots():
    kept = np.delete(np.arange(240), [50, 51])
    values = np.asarray(inspect({"u": FIELD[kept], "t": TIMES[kept]}).data)
    assert np.isnan(values[50:52]).all()
    assert np.array_equal(values[kept], MATRIX[kept])


def test_nonuniform_snapshots_are_rejected():
    with pytest.raises(InputError, match="nonuniform"):
        inspect({"u": FIELD, "t": TIMES + 0.01 * TIMES**2})


def test_masked_values_become_nan():
    values = np.asarray(inspect(np.ma.masked_greater(FIELD, 2)).data)
    assert np.array_equal(np.isnan(values), MATRIX > 2)


@pytest.mark.parametrize("row_count", [240, 110])
def test_wide_tables_keep_time_first(tmp_path, row_count):
    matrix, times = MATRIX[:row_count].round(4), TIMES[:row_count]
    frame = pd.DataFrame(matrix, pd.Index(times, name="time")).add_prefix("p")
    frame.to_csv(tmp_path / "u.csv")
    np.savetxt(tmp_path / "u.txt", np.c_[times, matrix], "%.4f", ";", ";\n")
    for source in (frame, np.c_[times, matrix], tmp_path / "u.csv", tmp_path / "u.txt"):
        recording = inspect(source)
        assert recording.dt == 0.25
        assert np.array_equal(recording.data, matrix)
    assert np.array_equal(inspect(matrix, columns=[3, 120]).data, matrix[:, [2, 119]])


def test_few_complex_channels_are_a_table():
    signal = MATRIX[:, 0] + 1j * MATRIX[:, 1]
    assert np.array_equal(inspect(signal).data, MATRIX[:, :2])


def test_runs_are_sliced_and_pooled():
    pooled = InferenceOptions(0.5, start=10, stop=60).read_runs([FIELD, -FIELD])
    assert pooled.run_starts == (100,)
    assert np.array_equal(pooled.data, np.vstack([MATRIX[20:120], -MATRIX[20:120]]))
    assert np.array_equal(InferenceOptions().read_runs(list(FIELD)).data, MATRIX)
    with pytest.raises(InputError, match="common grid"):
        InferenceOptions().read_runs([FIELD, FIELD[:, 1:]])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((1000, 400, 400), "160,000 channels"),
        ((10**6, 16, 16), "1,000,000 snapshots"),
        ((400_000, 300, 300), "values"),
        ((1000, 8, 8, 8, 8), "3 space axes"),
    ],
)
def test_limits_are_checked_before_reading(tmp_path, shape, cause):
    with h5py.File(tmp_path / "u.h5", "w") as file:
        file.create_dataset("u", shape, float, chunks=True)
    for source in (tmp_path / "u.h5", np.broadcast_to(0.0, shape)):
        with pytest.raises(InputError, match=cause):
            inspect(source)


def test_summary_does_not_list_the_points():
    recording = inspect(make_rng(2).random((3, 100, 1000)))
    assert len(recording.channels) == 100_000
    assert len(repr(recording)) + len(str(recording.to_dict())) < 500
