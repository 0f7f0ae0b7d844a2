"""Read a table from delimited text, as written by spreadsheets, instruments and solvers."""

import io
import re
import warnings
from dataclasses import replace
from itertools import zip_longest

import charset_normalizer
import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from echolyap.errors import InputError
from echolyap.io import text_layout
from echolyap.io.cells import (
    DATA_TYPES,
    NA_VALUES,
    classify_cell,
    detect_decimal_marks,
    parse_numbers,
)
from echolyap.io.snapshots import MAX_TABLE_CHANNEL_COUNT
from echolyap.io.table import (
    ReadOptions,
    Table,
    check_value_count,
    deduplicate_names,
)
from echolyap.io.text_layout import Layout

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
MAX_PREAMBLE_LINE_COUNT = 5000
SAMPLE_LINE_COUNT = 100  # from which the layout is detected
MIN_SAMPLE_LINE_COUNT, MAX_SAMPLE_BYTE_COUNT = 8, 400_000  # the sample of a wide table is shorter
MAX_METADATA_LINE_LENGTH = 10_000  # characters that are searched for a sampling interval
SAMPLE_BYTE_COUNT = 2000  # in which Fortran's D exponents are detected
MIN_SEGMENT_KEY_COUNT = 3  # preamble keys that must recur to form a segment header
BLANK_CHARACTERS = " \t,;"  # a line of only these is blank
OPENFOAM_VECTOR = re.compile(r"\([^(),;]*\d +-?\d[^(),;]*\)")


def decode_text(content: bytes) -> str:
    best = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    return str(best or "").lstrip("\ufeff").replace("\r\r", "\r").replace("\r\n", "\n")


class Lines:
    """Random access to the lines of a text, without a string object for each line.

    `head` holds the first lines. `sample` holds lines with digits from the second half of the
    text, which is past any preamble.
    """

    def __init__(self, text: str) -> None:
        self.content = text.replace("\r", "\n").rstrip("\x1a\0\n").encode() + b"\n"
        check_value_count(self.content.count(b"\n"))
        if b"\0" in self.content:
            raise InputError("The file contains null bytes, so it is corrupt or not text.")
        newlines = np.flatnonzero(np.frombuffer(self.content, np.uint8) == ord("\n"))
        self.offsets = np.r_[0, newlines + 1]
        self.head = [self[i] for i in range(min(len(self), MAX_PREAMBLE_LINE_COUNT))]
        affordable_count = MAX_SAMPLE_BYTE_COUNT * len(self) // len(self.content)
        count = np.clip(affordable_count, MIN_SAMPLE_LINE_COUNT, SAMPLE_LINE_COUNT)
        indices = np.linspace(len(self) // 2, len(self) - 1, count, dtype=int)
        lines = (self[i] for i in np.unique(indices))
        self.sample = [
            line
            for line in lines
            if re.search(r"\d", line) and line[0] not in text_layout.COMMENT_PREFIXES
        ]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        return self.get_bytes(index, index + 1)[:-1].decode()

    def get_bytes(self, start: int, stop: int) -> bytes:
        return self.content[self.offsets[start] : self.offsets[stop]]


def read_text(text: str, options: ReadOptions) -> Table:
    lines = Lines(text)
    del text  # lowers the peak memory
    if not (sample := lines.sample):
        raise InputError("The file contains no table of numbers.")
    if all(map(OPENFOAM_VECTOR.search, sample)):
        return read_text(lines.content.translate(None, b"()").decode(), options)
    head = lines.head[:SAMPLE_LINE_COUNT]
    delimiter = options.separator or text_layout.detect_delimiter(sample, head, options.decimal)
    if delimiter == text_layout.WHITESPACE:
        column_count = sum(1 for _ in re.finditer(r"\S+", sample[0]))
    else:
        column_count = 1 + sample[0].count(delimiter)
    check_value_count(len(lines) * column_count, min(len(lines), column_count))
    if column_count > max(len(lines), MAX_TABLE_CHANNEL_COUNT) and not _holds_snapshots(lines):
        return _read_transposed(lines, delimiter, options)
    return _read_columns(lines, text_layout.detect_layout(sample, delimiter), options.decimal)


def _holds_snapshots(lines: Lines) -> bool:
    """Whether the long lines are too many to be channels. COMSOL's header says that they are."""
    long_line_count = np.sum(np.diff(lines.offsets) > len(lines.sample[0]) / 2)
    is_comsol = any("@ t=" in line for line in lines.head[:SAMPLE_LINE_COUNT])
    return bool(long_line_count > MAX_TABLE_CHANNEL_COUNT + 1 and not is_comsol)


def _read_transposed(lines: Lines, delimiter: str, options: ReadOptions) -> Table:
    """Read a text that has one series on each line."""
    series, short_lines = [], {}
    for index in range(len(lines)):
        cells = text_layout.split_line(lines[index], delimiter)
        if len(cells) <= MAX_TABLE_CHANNEL_COUNT:
            short_lines[index + 1] = lines[index]
        elif "@ t=" in cells[-1]:  # COMSOL has the times in its header, after the coordinate names
            series.append([cell.partition("@ t=")[2] for cell in cells])
        else:
            series.append(cells)
    text = "\n".join(map("\t".join, zip_longest(*series, fillvalue="nan")))
    table = read_text(text, replace(options, separator="\t"))
    table.metadata += short_lines.values()
    table.notes.append("Each line holds one series, so the table was transposed.")
    table.note_dropped_rows(list(short_lines), "that hold no series")
    return table


def _read_columns(lines: Lines, layout: Layout, decimal: str | None) -> Table:
    """Read a text that has one sample on each line."""
    start, stop = layout.find_first_row(lines.head), len(lines)
    if len(layout.split_line(lines[stop - 1])) <= layout.data_columns[-1]:
        stop -= 1  # the writer stopped within the last line
    while not layout.is_data_row(lines[stop - 1]):
        stop -= 1
    preamble = {i + 1: lines[i] for i in range(start) if lines[i].strip(BLANK_CHARACTERS)}
    header, units, header_line_count = layout.parse_header(list(preamble.values()))
    head = lines.head[: start + SAMPLE_LINE_COUNT]
    column_count = max(len(layout.split_line(line)) for line in lines.sample + head[start:])
    padded_header = header + [""] * (column_count - len(header))
    names = deduplicate_names(name or number for number, name in enumerate(padded_header, 1))

    body, segment_keys = _blank_comments(lines.get_bytes(start, stop), layout, preamble)
    rows = [row for row in map(layout.split_line, lines.sample) if row[0] not in segment_keys]
    cells = (row[i] for row in rows for i in layout.data_columns if i < len(row))
    marks = detect_decimal_marks(cells)
    table_mark = decimal or (min(marks) if len(marks) == 1 else None)
    if not marks and b"." not in body and (layout.delimiter == "," or b"," not in body):
        table_mark = "."  # all numbers are integers
    frame = _parse_body(body, layout, names, table_mark, range(start + 1, stop + 1))

    # Oscilloscopes write their settings beside the first rows, or in the row of units.
    metadata = [line[:MAX_METADATA_LINE_LENGTH] for line in head]
    metadata += map(" = ".join, zip(header, units, strict=False))
    table = Table(frame, dict(zip(names, units, strict=False)), metadata, index_label="line")
    titles = list(preamble)[: len(preamble) - header_line_count]
    table.note_dropped_rows([*titles, *range(stop + 1, len(lines) + 1)], "outside the table")
    _drop_non_data_rows(table, lines, layout, {*segment_keys, *preamble.values()})
    column_types = dict(zip(names, layout.column_types, strict=False))
    for name, column in table.frame.items():
        if is_string_dtype(column.dtype) and _is_numeric(column, column_types.get(name)):
            table.frame[name] = parse_numbers(column, decimal, marks, layout.delimiter)
    if _starts_with_row_count(table.frame):
        table.drop_rows(table.frame.index[:1], "that state the number of rows")
    return table


def _blank_comments(
    body: bytes, layout: Layout, preamble: dict[int, str]
) -> tuple[bytes, set[str]]:
    """Blank comments and segment headers, which may have any number of cells.

    LabVIEW repeats its preamble, with other values, before each segment. The keys of those lines
    are returned with the body.
    """
    if b"\n#" in body or b"\n%" in body:
        body = re.sub(rb"\n[#%](?!N/A).*", b"\n", body)
    if layout.data_columns[0] > 1 or len(preamble) < MIN_SEGMENT_KEY_COUNT:
        return body, set()
    keys = {
        key
        for key in {layout.split_line(line)[0] for line in preamble.values()}
        if classify_cell(key) == "text" and f"\n{key}{layout.delimiter}".encode() in body
    }
    if len(keys) < MIN_SEGMENT_KEY_COUNT:
        return body, set()
    pattern = f"\n(?:{'|'.join(map(re.escape, keys))})(?={re.escape(layout.delimiter)}).*"
    return re.sub(pattern.encode(), b"\n", body), keys


def _parse_body(
    body: bytes, layout: Layout, names: list[str], decimal: str | None, line_numbers: range
) -> pd.DataFrame:
    """A column stays text if pandas cannot parse its numbers, or the decimal mark is unknown."""
    if re.search(rb"\d[dD][-+]\d", body[:SAMPLE_BYTE_COUNT]):
        body = body.replace(b"D+", b"E+").replace(b"D-", b"E-")
    column_types = dict(zip(names, layout.column_types, strict=False))
    text_columns = {name for name in names if not decimal or column_types.get(name) != "number"}
    while True:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    io.BytesIO(body),
                    sep=r"\s+" if layout.delimiter == text_layout.WHITESPACE else layout.delimiter,
                    names=names,
                    decimal=decimal if decimal and decimal != layout.delimiter else ".",
                    dtype=dict.fromkeys(text_columns, object),
                    na_values=list(NA_VALUES),
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
        except pd.errors.ParserError as error:
            cause = str(error).split(": ")[-1].strip()
            # pandas counts lines from the start of the body.
            cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + line_numbers[0] - 1), cause)
            raise InputError(f"The rows differ in length. {cause}.") from error
        # Parsing in chunks is fast, but one invalid cell then leaves a column of mixed types.
        mixed_columns = {name for name in names if frame[name].dtype == object} - text_columns
        if not mixed_columns:
            break
        text_columns |= mixed_columns
    if len(frame) != len(line_numbers):
        raise InputError("A quotation mark in the table is not closed on its line.")
    return frame.set_axis(line_numbers)


def _drop_non_data_rows(table: Table, lines: Lines, layout: Layout, headers: set[str]) -> None:
    """Drop the blank lines, comments and repeated `headers` inside the table."""
    last_column = table.frame.iloc[:, layout.data_columns[-1]]
    is_single_column = len(layout.data_columns) == 1
    is_suspect = last_column.isna()
    if is_string_dtype(last_column.dtype):
        is_suspect |= ~last_column.str.match(r"\W*\d", na=True).astype(bool)
    blank_lines, text_lines = [], []
    for number in last_column.index[is_suspect]:
        line = lines[number - 1]
        cells = layout.split_line(line)
        if not line.strip(BLANK_CHARACTERS):
            blank_lines.append(number)
        elif {line, cells[0]} & headers or (
            line[0] in text_layout.COMMENT_PREFIXES and classify_cell(cells[0]) == "text"
        ):
            text_lines.append(number)
        elif not is_single_column and DATA_TYPES.isdisjoint(map(classify_cell, cells)):
            if "text" in map(classify_cell, cells):
                text_lines.append(number)
        elif layout.delimiter == text_layout.WHITESPACE and len(cells) <= layout.data_columns[-1]:
            raise InputError(
                f"Line {number} is too short, and whitespace does not show which value is missing. "
                "Write NaN for it."
            )
    # Blank lines between all rows are double spacing, and not missing samples.
    if is_single_column and 0 < len(blank_lines) < len(last_column) / 2 - 1:
        raise InputError(
            f"Line {blank_lines[0]} is blank, and there is no time axis to show whether a sample "
            "is missing. Delete the line, or write NaN in it."
        )
    table.drop_rows(blank_lines, "that are blank")
    table.drop_rows(text_lines, "of text inside the table")


def _is_numeric(column: pd.Series, column_type: str | None) -> bool:
    if column_type:
        return column_type == "number"
    cells = column.dropna().head(SAMPLE_LINE_COUNT)
    return all(classify_cell(cell.strip()) != "text" for cell in cells)


def _starts_with_row_count(frame: pd.DataFrame) -> bool:
    """Recognize a first row of integers that counts the other rows, and starts no countdown."""
    if (row_count := len(frame) - 1) < 2:
        return False
    first, second = frame.head(2).select_dtypes("number").to_numpy(float)
    return row_count in first and row_count - 1 not in second and not np.any(first % 1 > 0)
