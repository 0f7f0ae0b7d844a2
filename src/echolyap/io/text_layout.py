"""Detect the delimiter, the column types, the first data row and the header of a text table."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from echolyap.errors import InputError
from echolyap.io.cells import DATA_TYPES, NUMBER_PATTERNS, TIMESTAMP, classify_cell

WHITESPACE = " "  # as a delimiter, any run of blanks
NO_DELIMITER = "\x1f"  # occurs in no file, so that each line is one cell
DELIMITERS = NO_DELIMITER, ",", ";", "\t", "|", WHITESPACE  # the first wins a tie
COMMENT_PREFIXES = "#%"
UNIT = re.compile(r"[\[(].*[\])]|[munµμkM]?(s|V|Pa|A|N|m|m/s|bar|Hz)|sec(ond)?s?|Volts?|°C|%", re.I)
SCORED_LINE_LENGTH = 2000  # characters per line that the delimiter detection reads
CONFIRMING_ROW_COUNT = 8  # consecutive data rows; no preamble imitates this many
SHORT_TABLE_ROW_COUNT = 5  # up to this length, a single cell defines a column
MAX_HEADER_LINE_COUNT = 3


def split_line(line: str, delimiter: str) -> list[str]:
    if delimiter == WHITESPACE:
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _is_decimal_comma(sample: list[str], head: list[str]) -> bool:
    """Decide whether lines such as `3,14` hold one number or two."""
    if not all(NUMBER_PATTERNS[","].fullmatch(line.strip()) and "." not in line for line in sample):
        return False
    rows = [line.strip().split(",") for line in sample]
    # Two integers would have no leading zero, exponent or negative zero, and always a comma.
    if any(re.match(r"0\d|.*[eE]", row[-1]) or row[0] == "-0" or len(row) == 1 for row in rows):
        return True
    if headers := [line for line in head if classify_cell(line.strip()) == "text"]:
        return len(split_line(headers[-1], ",")) == 1
    if len({row[0] for row in rows}) == len(rows):  # a first column without repeats is an index
        return False
    raise InputError(
        f"A line such as {sample[0]!r} may be two columns (--separator ,) or one number with a "
        "decimal comma (--decimal ,)."
    )


def detect_delimiter(sample: list[str], head: list[str], decimal: str | None) -> str:
    """Return the delimiter that leaves the most digits in numbers and timestamps."""

    def score_delimiter(delimiter: str) -> tuple[int, bool]:
        rows = [split_line(line[:SCORED_LINE_LENGTH], delimiter) for line in sample]
        data = "".join(cell for row in rows for cell in row if classify_cell(cell) in DATA_TYPES)
        splits_majority = sum(len(row) > 1 for row in rows) > len(rows) / 2
        return sum(map(str.isdigit, data)), splits_majority

    delimiter = max(DELIMITERS, key=score_delimiter)
    if delimiter == "," and (decimal == "," or _is_decimal_comma(sample, head)):
        return delimiter if '"' in sample[0] else NO_DELIMITER
    return delimiter


def detect_layout(sample: list[str], delimiter: str) -> Layout:
    """Give each column the most frequent type of its cells in `sample`."""
    rows = [list(map(classify_cell, split_line(line, delimiter))) for line in sample]
    rows = [row for row in rows if DATA_TYPES.intersection(row)]
    column_types = []
    for column in zip_longest(*rows, fillvalue="missing"):
        counts = Counter(cell_type for cell_type in column if cell_type != "missing")
        column_type = max(counts, key=counts.__getitem__, default="")
        # One long line, such as a footer, defines no columns. Nor does text in a minority of the
        # rows, which is a comment or a repeated header.
        is_stray_cell = counts.total() == 1 and len(rows) > SHORT_TABLE_ROW_COUNT
        is_sparse_text = column_type == "text" and counts["text"] < len(rows) / 2
        column_types.append("" if is_stray_cell or is_sparse_text else column_type)
    while delimiter == WHITESPACE and column_types and not column_types[-1]:
        column_types.pop()
    data_columns = [index for index, name in enumerate(column_types) if name in DATA_TYPES]
    if not data_columns:
        raise InputError("No table of numbers was found. Set the delimiter with --separator.")
    return Layout(delimiter, column_types, data_columns)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    column_types: list[str]  # the cell type of each column, or "" for an empty column
    data_columns: list[int]  # the indices of the columns of numbers or timestamps

    def split_line(self, line: str) -> list[str]:
        return split_line(line, self.delimiter)

    def _pair_types(self, line: str) -> list[tuple[str, str]]:
        """Return the expected and the actual type of each cell."""
        cell_types = map(classify_cell, self.split_line(line))
        return list(zip_longest(self.column_types, cell_types, fillvalue=""))

    def is_data_row(self, line: str) -> bool:
        """Allow missing cells and trailing comments."""
        pairs = [pair for pair in self._pair_types(line) if pair[0] in DATA_TYPES and pair[1]]
        if len(self.column_types) > 1 or not line.strip():  # in a single column, NaN is a sample
            pairs = [(expected, actual) for expected, actual in pairs if actual != "missing"]
        return bool(pairs) and all(actual in (expected, "missing") for expected, actual in pairs)

    def _is_complete_row(self, line: str) -> bool:
        """Allow missing cells only in empty columns, and no trailing comment."""
        pairs = self._pair_types(line)
        return all(pair[0] == pair[1] or pair == ("", "missing") for pair in pairs)

    def _is_corrupt_row(self, line: str) -> bool:
        """Recognize a data row with an invalid cell, which must not be taken for the header."""
        cells = [cell for i, cell in enumerate(self.split_line(line)) if i in self.data_columns]
        return (
            any(classify_cell(cell) in DATA_TYPES and not cell.isdecimal() for cell in cells)
            and len(cells) == len(self.data_columns)
            and line[0] not in COMMENT_PREFIXES
            and all(re.search(r"\d", cell) for cell in cells)
        )

    def _has_range_header(self, head: list[str]) -> bool:
        """Recognize pandas's default header 0, 1, …, unless integers below make it a data row."""
        names = [cell for cell in self.split_line(head[0]) if cell]
        next_row = self.split_line("".join(head[1:2]))[-len(names) :]
        is_range = len(names) > 1 and names == list(map(str, range(len(names))))
        return is_range and not any(re.fullmatch(r"-?\d+", cell) for cell in next_row)

    def find_first_row(self, head: list[str]) -> int:
        """Return the index in `head` of the first data row."""
        start = 0  # of the current sequence of data rows
        for index, line in enumerate(head):
            if not self.is_data_row(line) or (index == 0 and self._has_range_header(head)):
                start = index + 1
            elif index + 1 - start == CONFIRMING_ROW_COUNT or self._is_complete_row(line):
                while start and self._is_corrupt_row(head[start - 1]):
                    start -= 1
                return start
        if start == len(head):
            raise InputError(f"No table of numbers begins in the first {len(head):,} lines.")
        return start

    def _split_header_line(self, line: str) -> list[str]:
        """Return one cell for each column, or no cells if `line` does not match the columns."""
        line = line.lstrip(COMMENT_PREFIXES).strip(" ")
        if self.delimiter == NO_DELIMITER:
            return self.split_line(line)
        splits = [self.split_line(line)]
        if self.delimiter == WHITESPACE:
            line = re.sub(r'^\((".*")\)$', r"\1", line)  # Fluent encloses the header in parentheses
            names_with_units = re.findall(r"\S+(?: [\[(][^\[(]*[\])])?", line)
            splits = [self.split_line(line), names_with_units, re.split(r"\s\s+|\t", line.strip())]
            splits = [cells for cells in splits if len(cells) == len(self.column_types)]
        return next((cells for cells in splits if len(cells) > self.data_columns[-1]), [])

    def parse_header(self, preamble: list[str]) -> tuple[list[str], list[str], int]:
        """Return the column names, their units, and how many final lines of `preamble` they use."""
        lines = reversed(preamble[-MAX_HEADER_LINE_COUNT:])
        rows = list(takewhile(bool, map(self._split_header_line, lines)))
        for index, row in enumerate(rows[:-1]):
            is_unit = [bool(UNIT.fullmatch(row[i])) for i in self.data_columns if row[i]]
            if is_unit and sum(is_unit) >= len(is_unit) / 2:
                return rows[index + 1], [cell.strip("[]()") for cell in row], index + 2
        if rows and not any(map(TIMESTAMP.fullmatch, rows[0])):
            return rows[0], [], 1
        # OpenFOAM names only the time column.
        return re.findall(r"^#\s*(Time)\b", "".join(preamble[-1:])), [], 0
