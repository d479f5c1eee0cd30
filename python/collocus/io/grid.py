"""From a text file or a worksheet to a grid of text cells, with no meaning given to them yet."""

from __future__ import annotations

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from collocus._types import Integers
from collocus.errors import InputError
from collocus.io.cells import flags, is_number
from collocus.io.files import decode

HEAD_ROWS = 1000  # The layout is judged from this many rows.
MAX_COLUMNS = 20_000
_HEAD_CHARACTERS = 1 << 20
_DELIMITERS = (
    "\t",
    ";",
    "|",
    ",",
    " ",
)  # In order of preference; " " stands for any run of blanks.


@dataclass(frozen=True)
class Grid:
    """Row i of the columns is line i + 1 of the file."""

    columns: list[Any]
    """Arrow arrays of strings."""
    widths: Integers
    """How many cells each line had, not counting empty ones past the last column."""
    delimiter: str | None = None

    def head(self) -> list[list[str]]:
        rows = zip(*(column[:HEAD_ROWS].to_pylist() for column in self.columns), strict=True)
        return [[cell.strip() for cell in row] for row in rows]


def _arrow_columns(rows: list[list[str]], width: int) -> list[Any]:
    return [pa.array([r[j] if j < len(r) else "" for r in rows], pa.string()) for j in range(width)]


def _width(row: list[str], columns: int) -> int:
    return len(row) if any(cell.strip() for cell in row[columns:]) else min(len(row), columns)


def _split(line: str, delimiter: str) -> list[str]:
    line = re.sub(r"\s+", " ", line.strip()) if delimiter == " " else line
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.lstrip(" ") for cell in line.split(delimiter)] if line else []
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _fit(lines: list[str], delimiter: str) -> tuple[tuple[int, ...], int]:
    """How well a delimiter explains the lines, and the number of columns that it gives."""
    rows = [_split(line, delimiter) for line in lines]
    numbers = [sum(map(is_number, row)) for row in rows]
    widths = Counter(len(row) for row, count in zip(rows, numbers, strict=True) if count)
    if not widths:
        return (0,), max(map(len, rows))
    # Some programs leave trailing empty cells out, so take the widest common width.
    width = max(w for w, count in widths.items() if 4 * count >= max(widths.values()))
    headed = any(len(row) == width and not n for row, n in zip(rows, numbers, strict=True))
    # "1,5;2,5" and "1,5" under a one-word header also split at commas, but leave debris.
    debris = any(re.fullmatch(r"\d+([;\t |]+-?\d+)+", cell) for cell in rows[-1])
    pairs = all(re.fullmatch(r"[+-]?\d+(,\d+)?", line.strip()) for line in lines[-5:][1:])
    orphan = delimiter == "," and pairs and not headed and len(rows[0]) == 1
    return (1, not debris, not orphan, sum(numbers)), width


def _layout(text: str, delimiter: str | None) -> tuple[str, int]:
    lines = [line for line in text[:_HEAD_CHARACTERS].splitlines()[:HEAD_ROWS] if line.strip()]
    if not lines:
        raise InputError("the file is empty")
    lines = lines[:3] + lines[3:-1][-60:] + lines[3:][-1:] * (len(text) <= _HEAD_CHARACTERS)
    fits = {d: _fit(lines, d) for d in ([delimiter] if delimiter else _DELIMITERS)}
    best = max(fits, key=lambda d: fits[d][0])
    return best, fits[best][1]


def _single_spaced(text: str) -> Any:
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))
    joined = pc.binary_join(words, pa.scalar(" ", pa.large_string()))
    whole = pa.LargeListArray.from_arrays([0, len(joined)], joined)
    return pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_buffer()


def _check_quotes(columns: list[Any], delimiter: str) -> None:
    """A stray quote, such as a ditto mark, makes one cell of the rows that follow it."""
    for column in columns:
        for row in np.flatnonzero(flags(pc.match_substring_regex(column, r"[\r\n]")))[:HEAD_ROWS]:
            cell = str(column[int(row)])[:_HEAD_CHARACTERS]
            numbers = sum(map(is_number, re.split(rf"[\r\n{re.escape(delimiter)}]", cell)))
            if cell.count(delimiter) >= len(columns) - 1 and numbers >= max(1, len(columns) // 3):
                raise InputError(
                    f'line {row + 1} opens a quote (") that it does not close, and so takes in '
                    "the rows after it. Close the quote, or remove it"
                )


def text_grid(data: bytes, delimiter: str | None) -> Grid:
    text = decode(data)
    if "\0" in text[:_HEAD_CHARACTERS]:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252")
    if declared := re.match(r"sep=(.)(?=[\r\n])", text, re.IGNORECASE):
        delimiter = delimiter or declared[1]
    delimiter, width = _layout(text, delimiter)
    if width > MAX_COLUMNS:
        raise InputError(f"{width} columns is above the limit of {MAX_COLUMNS}")
    if delimiter == " ":
        text = re.sub(r"(?m)^[ \t]*#[ \t]+", "#", text[: 1 << 16]) + text[1 << 16 :]
        body = _single_spaced(text if "\n" in text else text.replace("\r", "\n"))
    else:
        body = pa.py_buffer(data if text.isascii() and len(text) == len(data) else text.encode())
    del text
    odd: dict[int, list[str]] = {}

    def keep_odd_line(line: Any) -> str:
        odd[line.number - 1] = _split(line.text, delimiter)
        return "skip"

    names = [str(j) for j in range(width)]
    table = pyarrow.csv.read_csv(
        body,
        # Arrow numbers the lines only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            ignore_empty_lines=False,
            newlines_in_values=b'"' in data,
            invalid_row_handler=keep_odd_line,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    widths = np.full(table.num_rows + len(odd), width)
    if odd:
        widths[list(odd)] = [_width(row, width) for row in odd.values()]
        is_odd = np.isin(np.arange(len(widths)), list(odd))
        extra = pa.table(_arrow_columns(list(odd.values()), width), names=names)
        order = np.argsort(np.argsort(is_odd, kind="stable"))
        table = pa.concat_tables([table, extra]).take(order)
    if b'"' in data:
        _check_quotes(table.columns, delimiter)
    return Grid(table.columns, widths, delimiter)


def _cell_text(cell: object) -> str:
    # The exponent keeps a workbook's 1.234 from being taken for a thousand and more.
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}e0" if re.fullmatch(r"-?\d{1,3}\.\d{3}", text) else text
    return str(cell)


def sheet_grid(file: BinaryIO, sheet: str | None) -> Grid:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(file)
    if sheet is not None and sheet not in book.sheet_names:
        raise InputError(f"there is no sheet {sheet!r} among {book.sheet_names}")
    sheets = {
        name: [list(map(_cell_text, row)) for row in cells]
        for name in ([sheet] if sheet else book.sheet_names)
        if (
            cells := book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        )
    }
    tables = [
        name
        for name, rows in sheets.items()
        if sum(any(map(is_number, row)) for row in rows[:HEAD_ROWS]) > (len(sheets) > 1)
    ]
    if len(tables) > 1:
        raise InputError(f"the sheets {tables} all hold numbers; choose one with --sheet")
    if not tables:
        raise InputError("no sheet holds a table of numbers")
    rows = sheets[tables[0]]
    return Grid(_arrow_columns(rows, len(rows[0])), np.full(len(rows), len(rows[0])))
