"""Classify the cells of a text table, and parse numbers with either decimal mark."""

import re
from collections.abc import Iterable

import pandas as pd

from echolyap.errors import InputError

NA_VALUES = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "?", "overflow"}
NA_VALUES |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
ERROR_VALUE = re.compile(r"\*+|#[A-Z/0]+[!?]")  # a Fortran field overflow, or a spreadsheet error
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    rf"(?:[a-z]{{3,9}},? )?(?:\d{{1,4}}(?:-\d\d?-|/\d\d?/|\.\d\d?\.|[- ]{MONTH}[- ])\d\d?(?:\d\d)?"
    rf"|{MONTH} \d\d?,? \d{{4}}|\d{{4}}-\d\d)"
)
TIME_ZONE = r"(?: ?[a-z]{1,5})?(?: ?[-+]\d\d(?::?\d\d)?)?"
TIME = rf"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m)?{TIME_ZONE}"
TIMESTAMP = re.compile(rf"{DATE}|(?:(?:{DATE}|\d{{8}}|\d+ days?),?[ T_]+)?{TIME}", re.I)
GROUP_SEPARATORS = "'’ \xa0\u202f"  # of thousands, besides the point and the comma
# Fortran writes D for E, and neither before an exponent of three digits.
EXPONENT = r"(?:[eEdD][-+−]?\d+|[-+]\d{3})?"
NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{GROUP_SEPARATORS}]\d{{3}})+)"
        rf"(?:[{decimal}]\d+|\.)?|[{decimal}]\d+){EXPONENT}"
    )
    for decimal, thousands in [(".", ","), (",", ".")]
}
DATA_TYPES = {"number", "timestamp"}  # the cell types that make a line a data row


def _is_missing(cell: str) -> bool:
    return cell.lower() in NA_VALUES or bool(ERROR_VALUE.fullmatch(cell))


def classify_cell(cell: str) -> str:
    """Return the cell type: "missing", "number", "timestamp" or "text"."""
    if _is_missing(cell):
        return "missing"
    if any(pattern.fullmatch(cell) for pattern in NUMBER_PATTERNS.values()):
        return "number"
    return "timestamp" if TIMESTAMP.fullmatch(cell) else "text"


def detect_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the marks that some cell identifies unambiguously: 0,5 does, and 1,500 does not."""
    marks: set[str] = set()
    for cell in cells:
        valid_marks = [mark for mark, pattern in NUMBER_PATTERNS.items() if pattern.fullmatch(cell)]
        if len(valid_marks) == 1:
            marks.update(valid_marks)
    return marks


def _resolve_decimal_mark(cells: pd.Series, table_marks: set[str], delimiter: str) -> str:
    column_marks = detect_decimal_marks(cells)
    for marks in (column_marks, table_marks):
        if len(marks) == 1:
            return min(marks)
    default_mark = "," if delimiter == ";" else "."
    marked = cells[cells.str.contains("[.,]")]
    # If the mark separated thousands, small numbers would have none.
    is_uniform = len(marked) == len(cells) or delimiter == ","
    if marked.empty or column_marks or (is_uniform and default_mark in marked.iloc[0]):
        return default_mark
    raise InputError(
        f"Line {marked.index[0]}: {marked.iloc[0]!r} may contain a decimal mark or a thousands "
        "separator. Set the decimal mark with --decimal . or --decimal ,"
    )


def parse_numbers(
    column: pd.Series, decimal: str | None, table_marks: set[str], delimiter: str
) -> pd.Series:
    """Convert a text column to floats. `table_marks` are the decimal marks of the whole table."""
    unique_cells = column.dropna().drop_duplicates()
    cells = unique_cells.str.strip()
    cells = cells[[not _is_missing(cell) for cell in cells]]
    decimal = decimal or _resolve_decimal_mark(cells, table_marks, delimiter)
    is_number = cells.str.fullmatch(NUMBER_PATTERNS[decimal])
    if not is_number.all():
        line_number = is_number.idxmin()
        raise InputError(
            f"Line {line_number}: {cells[line_number]!r} in column {column.name!r} is not a number "
            f"with the decimal mark {decimal!r}. Correct the cell, or set the mark with --decimal."
        )
    replacements = dict.fromkeys(".," + GROUP_SEPARATORS, "")
    replacements |= {decimal: ".", "−": "-", "d": "e", "D": "e"}
    cells = cells.str.translate(str.maketrans(replacements))
    values = cells.str.replace(r"(?<=\d)(?=[-+]\d)", "e", regex=True).astype(float)
    return column.map(values.set_axis(unique_cells[values.index])).astype(float)
