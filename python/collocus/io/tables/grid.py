"""From a text file or a worksheet to a grid of text cells, with no meaning given to them yet."""

import re
from dataclasses import dataclass, field
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from collocus._types import Integers
from collocus.errors import InputError
from collocus.io.tables.cells import kind_of, matches
from collocus.io.tables.separator import BLANKS, choose_separator, split, unwrapped
from collocus.io.tables.table import Layout

TOP_ROWS = 1000  # The data must start within this many lines of --skip.
MAX_COLUMNS = 20_000
_TOP_CHARACTERS = 1 << 18
_LINE_END = r"\r\n?|\n"
_Line = TypeVar("_Line")


@dataclass(frozen=True)
class Grid:
    columns: list[Any]  # Arrow arrays of strings, as many as the body has.
    first_line: int  # The line of the file that row 0 stands for.
    separator: str = ""
    odd: dict[int, list[str]] = field(default_factory=dict)  # The rows of another width, whole.
    top_lines: list[str] = field(default_factory=list)  # The first rows before they were split.

    def rows(self, wanted: range) -> list[list[str]]:
        part = (column[wanted.start : wanted.stop : wanted.step] for column in self.columns)
        cells = zip(wanted, zip(*(column.to_pylist() for column in part), strict=True), strict=True)
        return [self.odd.get(i) or [cell.strip(' \t"') for cell in row] for i, row in cells]

    def widths(self) -> Integers:
        """How many cells each row has, not counting empty ones past the last column."""
        widths = np.full(len(self.columns[0]), width := len(self.columns))
        for i, row in self.odd.items():
            widths[i] = len(row) if any(row[width:]) else min(len(row), width)
        return widths

    def column(self, j: int) -> Any:
        """A column, which may lie past those of the body."""
        if j < len(self.columns):
            return self.columns[j]
        return _column([self.odd.get(i, []) for i in range(len(self.columns[0]))], j)


def _column(rows: list[list[str]], j: int) -> Any:
    """Built from its bytes, because ``pa.array`` would import pandas."""
    cells = [row[j].encode() if j < len(row) else b"" for row in rows]
    ends = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(cells), *map(pa.py_buffer, (ends, b"".join(cells))))


def _after_preamble(lines: list[_Line], layout: Layout) -> tuple[list[_Line], int]:
    """A stated line of names and all after the skipped lines; and the number of the first."""
    header = layout.header or 0
    if (cut := max(header, layout.skip)) >= len(lines):
        raise InputError(f"there is nothing after line {cut}; check --skip and --header")
    return (lines[header - 1 : header] + lines[cut:], cut) if header else (lines[cut:], cut + 1)


def _single_spaced(text: str) -> Any:
    glue = _column([[" "], ["\n"], [re.sub(r"\r\n?", "\n", text)]], 0).cast(pa.large_string())
    lines = pc.ascii_trim_whitespace(pc.split_pattern(glue[2:], "\n").flatten())
    joined = pc.binary_join(pc.ascii_split_whitespace(lines), glue[0])
    ends = pa.Array.from_buffers(pa.int64(), 2, [None, pa.py_buffer(np.array([0, len(joined)]))])
    return pc.binary_join(pa.LargeListArray.from_arrays(ends, joined), glue[1])[0].as_buffer()


def _check_quotes(grid: Grid, text: str) -> None:
    """A stray quote, such as a ditto mark, makes one cell of the rows that follow it."""
    ends = text.count("\n") + ("\r" in text and text.count("\r") - text.count("\r\n"))
    for column in grid.columns if ends + (text[-1] not in "\r\n") > len(grid.columns[0]) else ():
        for row in np.flatnonzero(matches(column, r"[\r\n]"))[:TOP_ROWS].tolist():
            cell, width = str(column[row])[:_TOP_CHARACTERS], len(grid.columns)
            kinds = list(map(kind_of, re.split(rf"[\r\n{re.escape(grid.separator)}]", cell)))
            if cell.count(grid.separator) >= width - 1 and kinds.count("number") > (width - 1) // 3:
                raise InputError(
                    f'line {row + grid.first_line} opens a quote (") that it does not close, and '
                    "so takes in the rows after it. Close the quote, or remove it"
                )


def text_grid(text: str, layout: Layout) -> Grid:
    """Splits text at the separator that fits its body."""
    declared, first_line = re.match(r"(?i)sep=(.)[\r\n]", text), 1  # As Excel reads it.
    if cut := min(max(layout.skip, layout.header or 0), len(text)):
        kept, first_line = _after_preamble(re.split(_LINE_END, text, maxsplit=cut), layout)
        text = "\n".join(kept)
    if "\0" in text[:_TOP_CHARACTERS]:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252")
    stated = layout.delimiter or (declared[1] if declared else None)
    if not layout.delimiter and (inner := unwrapped(text)) is not text:
        text, stated = inner, None
    if "\u00a0" in text:  # Except between thousands, a no-break space is a space.
        text = re.sub(r"(?<!\d)\u00a0|\u00a0(?!\d{3}(?!\d))", " ", text)
    separator, width = choose_separator(text, stated, layout.decimal)
    if width > MAX_COLUMNS:
        raise InputError(f"{width} columns is above the limit of {MAX_COLUMNS}")
    odd: dict[int, list[str]] = {}

    def keep_odd_line(line: Any) -> str:
        odd[line.number - 1] = split(line.text, separator)
        return "skip"

    names, quoted = [str(j) for j in range(width)], '"' in text
    table = pyarrow.csv.read_csv(
        _single_spaced(text) if separator == BLANKS else pa.py_buffer(text.encode()),
        # Arrow numbers the lines only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            newlines_in_values=quoted,
            invalid_row_handler=keep_odd_line,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    if odd:  # Each run of odd lines goes back to its place.
        extra = pa.table([_column(list(odd.values()), j) for j in range(width)], names=names)
        is_odd = np.isin(np.arange(table.num_rows + len(odd)), list(odd))
        table = pa.concat_tables([table, extra]).take(np.argsort(np.argsort(is_odd, kind="stable")))
    top = re.split(_LINE_END, text[:_TOP_CHARACTERS], maxsplit=TOP_ROWS)
    grid = Grid(table.columns, first_line, separator, odd, top)
    if quoted:
        _check_quotes(grid, text)
    return grid


def _cell_text(cell: object) -> str:
    # The exponent keeps a workbook's 1.234 from being taken for a thousand and more.
    text = repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
    return f"{text}e0" if isinstance(cell, float) and text[-4:-3] == "." else text


def sheet_grid(file: BinaryIO, layout: Layout) -> Grid:
    """The cells of the stated worksheet, or of the only one that holds numbers."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(file)
    if layout.sheet is not None and layout.sheet not in book.sheet_names:
        raise InputError(f"there is no sheet {layout.sheet!r} among {book.sheet_names}")
    sheets = {}
    for name in [layout.sheet] if layout.sheet else book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        # Among samples, a cell such as #DIV/0! is a gap. Among results, it is a failed run.
        if cells := sheet.to_python(skip_empty_area=False, preserve_errors=not layout.totals):
            sheets[name] = [list(map(_cell_text, row)) for row in cells]
    tables = [
        name
        for name, rows in sheets.items()
        if sum("number" in map(kind_of, row) for row in rows[-TOP_ROWS:]) > (len(sheets) > 1)
    ]
    if len(tables) > 1:
        raise InputError(f"the sheets {tables} all hold numbers; choose one with --sheet")
    if not tables:
        raise InputError("no sheet holds a table of numbers")
    rows, first_line = _after_preamble(sheets[tables[0]], layout)
    return Grid([_column(rows, j) for j in range(len(rows[0]))], first_line)
