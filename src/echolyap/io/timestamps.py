"""Convert dates, times of day and elapsed times to seconds."""

import re
import warnings
from itertools import product

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from echolyap._runtime.arrays import Array
from echolyap.errors import InputError
from echolyap.io.cells import TIMESTAMP

SECONDS_PER_HOUR = 3600
SECONDS_PER_DAY = 86400
COMPACT_DATE_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by digit count
PACKED_TIME_RANGE = 10_000, 240_000  # of the largest value in a YYYYMM or hhmmss column
PACKED_MINUTE_JUMP = 40  # hhmmss skips this many integers at the end of each minute
TYPE_SAMPLE_SIZE = 50  # cells that decide whether a column holds timestamps
SAMPLE_SIZE = 5000  # values that screen a column for packed times
MEDIAN_SAMPLE_SIZE = 10_000  # steps from which the median step is estimated
STEP_TOLERANCE = 0.2  # relative deviation from the median above which a step is irregular


class AmbiguousTimestampError(InputError):
    """The timestamps are ordered, but have two parses with different sampling intervals."""


def convert_to_seconds(values: pd.Series) -> Array:
    """Convert datetimes or timedeltas to seconds since the earliest one."""
    return (values - values.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)


def is_timestamp_column(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind in "mM"
    sample = column.iloc[:: 1 + len(column) // TYPE_SAMPLE_SIZE].dropna()
    return sum(bool(TIMESTAMP.fullmatch(str(cell).strip())) for cell in sample) > len(sample) / 2


def parse_compact_dates(column: pd.Series) -> pd.Series | None:
    """Parse numbers such as 20240301, if all are valid dates and the first is in 1800–2099."""
    values = column.dropna()
    digits = f"{values.iloc[0]:.0f}" if len(values) else ""
    date_format = COMPACT_DATE_FORMATS.get(len(digits))
    if not date_format or not digits.startswith(("18", "19", "20")) or (values % 1).any():
        return None
    dates = pd.to_datetime(values.astype("int64").astype(str), format=date_format, errors="coerce")
    return None if dates.isna().any() else dates.reindex(column.index)


def parse_packed_times(column: pd.Series) -> tuple[Array, str] | None:
    """Parse YYYYMM (195001) or hhmmss (120059) numbers, and return the times and their unit.

    They differ from plain numbers in that they skip the invalid months, minutes and seconds.
    """
    values = column.to_numpy(float, na_value=np.nan)
    sample = values[:: 1 + len(values) // SAMPLE_SIZE]
    lower, upper = PACKED_TIME_RANGE
    if not lower <= np.fmax.reduce(sample) < upper or not np.all(sample % 100 < 60):
        return None
    prefix, last_field = np.divmod(values, 100)
    if not np.any(np.diff(prefix) > 0) or np.median(np.diff(values)) >= PACKED_MINUTE_JUMP:
        return None
    if np.all((last_field >= 1) & (last_field <= 12)):
        return prefix + last_field / 12, "year"
    hours, minutes = np.divmod(prefix, 100)
    if np.all((last_field < 60) & (minutes < 60)) and last_field.max() >= 30:
        times = hours * SECONDS_PER_HOUR + minutes * 60 + last_field
        return _unwrap_times(times, SECONDS_PER_DAY), "second"
    return None


def parse_timestamps(column: pd.Series, name: str, date_column: pd.Series | None = None) -> Array:
    """Convert timestamps, or times of day with a `date_column`, to seconds. Invalid ones are NaN.

    For speed, pandas parses each unique date once, and NumPy parses the times of day.
    """
    # A timestamp is [date]hour:minute[:second][suffix], and the suffix holds AM/PM and the zone.
    head, first_colon, tail = _partition_at_colon(_encode_cells(column))
    has_time = first_colon != b""
    date_text = np.where(has_time, np.strings.rstrip(head, b"0123456789"), head)
    suffix_text = np.strings.lstrip(tail, b"0123456789:.,")
    hours = _parse_decimals(np.strings.slice(head, np.strings.str_len(date_text), None))
    tail = np.strings.slice(tail, np.strings.str_len(tail) - np.strings.str_len(suffix_text))
    minutes, second_colon, seconds = _partition_at_colon(tail)
    suffix_codes, suffixes = _factorize_text(suffix_text)
    is_pm = suffixes.str.contains("pm", case=False).to_numpy()[suffix_codes]
    is_12_hour = suffixes.str.contains("[ap]m", case=False).to_numpy()[suffix_codes]
    hours = np.where(is_12_hour, hours % 12 + 12 * is_pm, hours)
    times = SECONDS_PER_HOUR * hours + 60 * _parse_decimals(minutes) + _parse_decimals(seconds)

    if date_column is not None:
        times[~has_time] = np.nan
        date_text = _encode_cells(date_column)
    date_codes, dates = _factorize_text(date_text)
    day_counts = dates.str.extract(r"^(\d+) days?$")[0].astype(float).mask(dates == "", 0)
    elapsed_days = day_counts.to_numpy()[date_codes]
    if np.isfinite(elapsed_days).mean() < 0.5:  # calendar dates, and not "2 days"
        parses = [
            midnights[date_codes] + times - offsets[suffix_codes]
            for midnights, offsets in product(_parse_dates(dates), _parse_utc_offsets(suffixes))
        ]
        return _select_uniform_parse(parses, name)
    times = np.where(has_time, times + SECONDS_PER_DAY * elapsed_days, np.nan)
    if np.any(second_colon != b"") or np.any(is_12_hour) or re.search("hh?:mm", name, re.I):
        return _unwrap_times(times, SECONDS_PER_DAY)
    if np.any(times % 60 > 0) or re.search("mm?:ss", name, re.I):  # only seconds have fractions
        return _unwrap_times(times / 60, SECONDS_PER_HOUR)
    raise AmbiguousTimestampError(
        f"In column {name!r}, {column.iloc[-1]!r} may be hours and minutes, or minutes and "
        "seconds. Set the sampling interval with --dt."
    )


def _parse_dates(texts: pd.Series) -> list[Array]:
    """Return the dates in seconds for each possible order: month first, and day first."""
    longest, parses = texts.loc[texts.str.len().idxmax()], []
    with warnings.catch_warnings(action="ignore"):
        for dayfirst in (False, True) if re.match(r"\d\d?[-/.]\d", longest) else (False,):
            date_format = guess_datetime_format(longest, dayfirst=dayfirst) or "mixed"
            dates = pd.to_datetime(texts, format=date_format, dayfirst=dayfirst, errors="coerce")
            parses.append(convert_to_seconds(dates))
    return parses


def _parse_utc_offsets(suffixes: pd.Series) -> list[Array]:
    """Return each possible set of UTC offsets, in seconds.

    A second zone name without an offset marks either the start or the end of daylight saving time.
    """
    hours, minutes = suffixes.str.extract(r"([-+]\d\d):?(\d\d)?").astype(float).to_numpy().T
    offsets = np.nan_to_num(hours + np.copysign(np.nan_to_num(minutes) / 60, hours))
    zones = suffixes.str.replace(r"(?i)[ap]m|[-+].*| ", "", regex=True).to_numpy()
    is_shifted = (zones != zones[0]) & np.isnan(hours)
    shifts = (-1, 1) if is_shifted.any() else (0,)
    return [SECONDS_PER_HOUR * (offsets + shift * is_shifted) for shift in shifts]


def _score_parse(times: Array) -> tuple[tuple[int, int], float]:
    """Return the counts of invalid times and of irregular steps, and the total duration."""
    steps = np.diff(times[np.isfinite(times)])
    median = np.median(steps[:MEDIAN_SAMPLE_SIZE]) if len(steps) else 0
    irregular_count = np.count_nonzero(np.abs(steps - median) > STEP_TOLERANCE * abs(median))
    return (len(times) - 1 - len(steps), int(irregular_count)), np.abs(steps).sum()


def _select_uniform_parse(parses: list[Array], name: str) -> Array:
    """Return the parse with the most regular steps, since a wrong parse makes the times jump."""
    if len(parses) == 1:
        return parses[0]
    scores = [_score_parse(times) for times in parses]
    best_counts, best_duration = best = min(scores)
    is_ambiguous = any(
        counts == best_counts and span > 2 * best_duration for counts, span in scores
    )
    if is_ambiguous and not best_counts[1]:
        raise AmbiguousTimestampError(
            f"The dates in column {name!r} may have the day or the month first. Set the sampling "
            "interval with --dt."
        )
    return parses[scores.index(best)]


def _parse_decimals(texts: Array) -> Array:
    """Parse unsigned decimals by Horner's rule, five times as fast as `astype`. Empty text is 0."""
    mantissa = np.zeros(len(texts))
    divisor = np.zeros(len(texts))  # 0 until the decimal mark
    for characters in np.ascontiguousarray(texts).view(np.uint8).reshape(len(texts), -1).T:
        digits = characters - ord("0")  # wraps around below "0"
        if (is_digit := digits < 10).any():
            mantissa = np.where(is_digit, 10 * mantissa + digits, mantissa)
            divisor = np.where(is_digit, 10 * divisor, divisor)
        divisor[(characters == ord(",")) | (characters == ord("."))] = 1
    return mantissa / np.maximum(divisor, 1)


def _encode_cells(column: pd.Series) -> Array:
    cells = column.to_numpy(object, na_value="")
    try:
        return np.strings.strip(cells.astype("S"))
    except UnicodeError:
        return np.strings.strip(np.strings.encode(cells.astype(str), "ascii", "replace"))


def _partition_at_colon(texts: Array) -> list[Array]:
    # NumPy returns garbage for a part that is empty in every row, so a sentinel row is appended.
    return [part[:-1] for part in np.strings.partition(np.append(texts, b"0:0"), b":")]


def _factorize_text(texts: Array) -> tuple[Array, pd.Series]:
    """Return codes and unique texts. Most rows repeat the previous one, and are not hashed."""
    is_new = np.r_[True, texts[1:] != texts[:-1]]
    codes, uniques = pd.factorize(texts[is_new])
    return codes[np.cumsum(is_new) - 1], pd.Series(uniques.astype(str)).str.strip(" T_,")


def _unwrap_times(times: Array, period: float) -> Array:
    """Unwrap, in place, times that roll over at `period`, such as at midnight."""
    is_valid = np.isfinite(times)
    if np.nanmax(times) < period and np.any(np.abs(np.diff(times[is_valid])) > period / 2):
        times[is_valid] = np.unwrap(times[is_valid], period=period)
    return times
