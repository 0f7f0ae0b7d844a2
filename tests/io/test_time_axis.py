"""Each time format gives the correct sampling interval, or an error that names the ambiguity."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from echolyap import InputError, inspect
from echolyap._runtime.rng import make_rng

ROW_COUNT = 900
SIGNAL = make_rng(0).standard_normal(ROW_COUNT).round(4)
INDEX = np.arange(ROW_COUNT)


@pytest.fixture
def inspect_csv(tmp_path):
    def write_and_inspect(table, **options):
        pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False)
        return inspect(tmp_path / "a.csv", **options)

    return write_and_inspect


def format_dates(date_format, interval, start="2023-12-31 23:58:00", zone=None):
    return pd.date_range(start, periods=ROW_COUNT, freq=interval, tz=zone).strftime(date_format)


@pytest.mark.parametrize(
    ("columns", "dt", "unit"),
    [
        ({"time": format_dates("%M:%S.%f", "200ms")}, 0.2, "second"),
        ({"time (mm:ss)": format_dates("%M:%S", "2s")}, 2, "second"),
        ({"time": format_dates("%H:%M:%S", "5min")}, 300, "second"),
        ({"time": format_dates("%H:%M:%S,%f", "500ms")}, 0.5, "second"),
        ({"time": format_dates("%I:%M:%S %p", "5min")}, 300, "second"),
        ({"run time": [f"{i // 6}:{i % 6}0:00" for i in INDEX]}, 600, "second"),
        ({"t": pd.to_timedelta(INDEX, "h")}, 3600, "second"),
        (
            {"day": format_dates("%d/%m/%Y", "1h"), "hour": format_dates("%H:%M", "1h")},
            3600,
            "second",
        ),
        ({"when": format_dates("%m/%d/%Y %I:%M:%S %p", "7min", "2024-02-01")}, 420, "second"),
        ({"when": format_dates("%d.%m.%Y %H:%M", "7min", "2024-02-01")}, 420, "second"),
        ({"when": format_dates("%d-%b-%Y %H:%M:%S", "1h")}, 3600, "second"),
        ({"when": format_dates("%F %T %Z", "1h", "2024-10-20", "Europe/Berlin")}, 3600, "second"),
        ({"when": format_dates("%F %T %Z", "1h", "2024-03-01", "America/Denver")}, 3600, "second"),
        ({"when": format_dates("%FT%T%z", "1h", "2024-03-20", "Europe/Berlin")}, 3600, "second"),
        ({"when": format_dates("%FT%T.%fZ", "1ms")}, 0.001, "second"),
        ({"when": format_dates("%Y%m%d", "1D")}, 86400, "second"),
        ({"when": format_dates("%Y%m%d%H%M%S", "10s")}, 10, "second"),
        (
            {
                "Year": format_dates("%Y", "1D"),
                "Month": format_dates("%m", "1D"),
                "Day": format_dates("%d", "1D"),
            },
            86400,
            "second",
        ),
        ({"Time (ms)": 2 * INDEX}, 2, "ms"),
        ({"t_us": INDEX}, 1, "µs"),
        ({"Time [ns]": 1_700_000_000_000_000_000 + 100 * INDEX}, 100, "ns"),
        ({"Time Step": 10 * INDEX, "flow-time": INDEX / 50}, 0.02, "unit of column 'flow-time'"),
        ({"Time (s)": INDEX / 10, "Time (min)": INDEX / 600}, 0.1, "second"),
        ({"UTC": format_dates("%H%M%S", "1s", "2024-01-01 11:58")}, 1, "second"),
        ({"month": format_dates("%Y%m", "MS", "1950-01-01")}, 1 / 12, "year"),
        ({"sec": 1_700_000_000 + INDEX // 100, "nanosec": INDEX % 100 * 10**7}, 0.01, "second"),
        ({"sample": 5 + INDEX}, 1, "sample"),
        ({"t": format_dates("%F %T", "100ms")}, 0.1, "second"),
    ],
)
def test_time_formats_give_the_interval_and_unit(inspect_csv, columns, dt, unit):
    recording = inspect_csv(columns | {"x": SIGNAL})
    assert (recording.dt, recording.time_unit) == (pytest.approx(dt, rel=1e-3), unit)
    assert np.array_equal(recording.data, SIGNAL[:, None])


@pytest.mark.parametrize(
    ("columns", "cause", "options", "dt"),
    [
        ({"t": format_dates("%M:%S", "1s")}, "hours and minutes, or minutes.*--dt", {"dt": 1}, 1),
        ({"t": pd.bdate_range("2001", periods=ROW_COUNT)}, "weekends.*--dt", {"dt": 1}, 1),
        (
            {"wall time": 3.5 * INDEX, "time": INDEX / 4},
            "3.5.*0.25.*--time",
            {"time": "time"},
            0.25,
        ),
        ({"t": INDEX**2}, "nonuniform.*--dt with --columns", {"dt": 2, "columns": "x"}, 2),
        ({"t": 9 - INDEX // 150}, "increasing.*--dt", {"dt": 2, "columns": "x"}, 2),
        ({"t": INDEX % 7}, "not monotonic.*--time", {"dt": 2, "columns": "x"}, 2),
    ],
)
def test_error_names_the_option_that_resolves_it(inspect_csv, columns, cause, options, dt):
    with pytest.raises(InputError, match=cause):
        inspect_csv(columns | {"x": SIGNAL})
    recording = inspect_csv(columns | {"x": SIGNAL}, **options)
    assert recording.dt == dt
    assert np.array_equal(recording.data, SIGNAL[:, None])


def test_integer_index_is_a_time_axis():
    table = pd.DataFrame({"t": 5 * INDEX, "x": SIGNAL}).set_index("t")
    assert inspect(table).dt == inspect(table["x"]).dt == 5


@pytest.mark.parametrize("order", [["t", "probe"], ["probe", "t"]])
def test_long_format_is_pivoted(inspect_csv, order):
    wide = pd.DataFrame({"t": INDEX / 4, "north": SIGNAL, "south": SIGNAL[::-1]})
    recording = inspect_csv(wide.melt("t", var_name="probe").sort_values(order))
    assert (recording.channel_names, recording.dt) == (("north", "south"), 0.25)
    assert np.array_equal(recording.data, wide[["north", "south"]])


def test_restart_of_the_time_axis_starts_a_run(inspect_csv):
    recording = inspect_csv({"t": INDEX % 300 / 10, "x": SIGNAL})
    assert (recording.run_starts, recording.dt, len(recording.data)) == ((300, 600), 0.1, ROW_COUNT)


def test_wrapping_time_axis_is_not_sorted(inspect_csv):
    recording = inspect_csv({"millis": (60_000 + 10 * INDEX) % 2**16, "x": SIGNAL})
    assert np.array_equal(recording.data[:, 0], SIGNAL)


@pytest.mark.parametrize(
    ("line", "dt"),
    [
        ("dt = 1/256 s", 1 / 256),
        ("dt = 1.0D-03, nx = 64", 1e-3),
        ("nx = 64 dt = 0.5 ny = 3", 0.5),
        ("Sample Rate: 44100 Hz. Linear scale.", 1 / 44100),
        ("Sampling rate (kHz): 2.5", 4e-4),
        *((line, 1) for line in ("fs = 10,000 Hz", "fs = 10 000 Hz", "fs = 10k")),
        *((line, 1) for line in ("dt = 5x10^-4", "dt = 2 min 30 s", "Ts = 350 K")),
    ],
)
def test_declared_interval_is_used_only_if_unambiguous(tmp_path, line, dt):
    np.savetxt(tmp_path / "a.txt", SIGNAL, "%.4f", header=line)
    recording = inspect(tmp_path / "a.txt")
    assert (recording.dt, recording.time_unit == "sample") == (pytest.approx(dt), dt == 1)


def test_interleaved_sensors_are_pivoted(inspect_csv):
    labels = np.tile(["a", "b"], ROW_COUNT // 2)
    for columns in ({"t": INDEX // 2 + INDEX % 2 / 50, "sensor": labels}, {"what": labels}):
        assert np.array_equal(inspect_csv(columns | {"x": SIGNAL}).data, SIGNAL.reshape(-1, 2))
    stacked = pd.DataFrame(
        SIGNAL.reshape(-1, 2), pd.Index(INDEX[::2], name="t"), ["a", "b"]
    ).stack()
    assert np.array_equal(inspect(stacked).data, SIGNAL.reshape(-1, 2))


def test_adaptive_solver_output_is_resampled():
    solution = solve_ivp(lambda t, y: [y[1], -y[0]], (0, 200), [0, 1], rtol=1e-8, atol=1e-8)
    times = np.sort(make_rng(1).choice(solution.t[1:], len(solution.t) * 9 // 10, replace=False))
    recording = inspect(pd.DataFrame({"t": times, "x": np.sin(times)}))
    expected = np.sin(times[0] + recording.dt * np.arange(len(recording.data)))
    assert recording.data[:, 0] == pytest.approx(expected, abs=0.01)
    assert "resampled" in recording.notes[0]


@given(st.integers(0, 1000), st.floats(0.001, 0.4), st.sampled_from([0, 0.05]))
def test_rows_keep_their_times_with_gaps_and_jitter(seed, gap_fraction, jitter):
    rng = make_rng(seed)
    is_kept = np.r_[True, rng.random(ROW_COUNT - 2) > gap_fraction, True]
    times = 1e4 + 0.003 * (INDEX + rng.uniform(-jitter, jitter, ROW_COUNT))
    recording = inspect(pd.DataFrame({"t": times, "x": SIGNAL})[is_kept].reset_index(drop=True))
    assert np.array_equal(recording.data[:, 0], np.where(is_kept, SIGNAL, np.nan), equal_nan=True)
    assert recording.dt == pytest.approx(0.003, rel=2e-3)
