"""Finding a table in what a program wrote, by its content, and reading its columns."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from collocus.errors import InputError, listing
from collocus.io.outputs.pairs import NUMBER, pairs_in
from collocus.io.outputs.text import Text, quoted

if TYPE_CHECKING:
    from collocus.io.tables import Column, Table

_CELL = re.compile(r"[^\s,;|\"]+")
_NUMERIC = re.compile(rf"{NUMBER}|\*+|[+-]?[\d.][\d.*eE:/T+-]*")
_DAMAGED_ROW = re.compile(rf"\s*{NUMBER}[\s,;|]+[+\u2212-]?\s?[\d.*]")
_IN_REMARK = re.compile(r"=|(?<!\S)[+\u2212-]?\.?\d")
_MARKED = re.compile(r"[,;|\t]")
_RULE = re.compile(r"[\s=+|#_-]*")
_UNITS = re.compile(r"[\s#,;|]*(?:[(\[][^()\[\]]*[)\]][\s,;|]*)+")
_PLAIN_TABLE = re.compile(
    r"(?P<names>[A-Za-z]\w*(?:(?:,|[ \t]+)[A-Za-z]\w*)*)\n"
    r"(?P<units>\([^\n]*\)\n)?\s?[\d.+-][\d.eE+,\s-]*"
)
_MOST_PLAIN = 20_000  # Characters. The general reader takes over a millisecond to start.
_MOST_HEADER_LINES = 3  # Names, a second row of names, and units.


class Found(NamedTuple):
    """Where a table seems to be."""

    text: str | None
    """From its names to its last row, or None if it is longer than the file's tail."""
    names: str
    """The line of names, which is empty if there is none."""
    is_clear: bool
    """It cannot be a line of chatter above a program's final numbers."""
    after: list[str]
    """The lines below it."""
    rows: int
    """How many rows of numbers its last part has, as far as the tail shows."""


def _width(line: str) -> int:
    """How many cells a row of numbers has, or 0 for any other line."""
    if "=" in line or line.lstrip().startswith("#"):
        return 0
    cells = _CELL.findall(line)
    numbers = sum(bool(_NUMERIC.fullmatch(cell)) for cell in cells)
    is_row = numbers == len(cells) or (2 * numbers >= len(cells) and _MARKED.search(line.strip()))
    return len(cells) if is_row and not _RULE.fullmatch(line) and ": " not in line else 0


def _names_above(lines: list[str], row: int) -> int | None:
    """The line that names the columns of the rows that start at ``row``."""
    width = _width(lines[row])
    above = (i for i in range(row - 1, -1, -1) if not _RULE.fullmatch(lines[i]))
    for i, _ in zip(above, range(_MOST_HEADER_LINES), strict=False):
        line = lines[i].strip().lstrip("#%! ")
        if _width(line) or _UNITS.fullmatch(line):
            continue
        bare = re.sub(r"\s[(\[][^()\[\]]*[)\]]", "", line)
        counts = {len(re.split(mark, bare.strip("|;, "))) for mark in (r"\s+", r"\s{2,}", _MARKED)}
        marked = set(_MARKED.findall(line)) & set(_MARKED.findall(lines[row].strip()))
        if any(pair.value is not None for pair in pairs_in(line)):
            return None
        if width > 1 and marked:
            return i
        is_remark = (
            "=" in line or (width == 1 and " " in bare) or re.search(r"(?<![^\W\d])\.\d", bare)
        )
        return i if width in counts and not is_remark else None
    return None


def find_table(text: Text) -> Found | None:
    """The last rows of numbers in a file, with all the earlier rows of their width."""
    lines = text.tail.split("\n")
    last = next((i for i in range(len(lines) - 1, -1, -1) if _width(lines[i])), None)
    if last is None:
        return None
    first = last
    # A last row that is damaged is still a row, and must not be passed over as a note.
    while last + 1 < len(lines) and _DAMAGED_ROW.match(lines[last + 1]):
        last += 1
    while first > 0 and _width(lines[first - 1]):
        first -= 1
    width, after, is_long = _width(lines[first]), lines[last + 1 :], False
    if first == 0 and not text.is_short:
        lines, is_long = text.start().split("\n"), True
    # Rows above a gap or a note are the same table's, and must not be dropped without a word.
    starts = [i for i, line in enumerate(lines) if _width(line) == width]
    starts = [i for i in starts if i == 0 or _width(lines[i - 1]) != width]
    named = next(((i, top) for i in starts if (top := _names_above(lines, i)) is not None), None)
    if named is None:
        return Found(None, "", False, after, last + 1 - first)
    row, top = named
    is_clear = width > 1 and (is_long or last > row or bool(_MARKED.search(lines[top].strip())))
    whole = None if is_long else "\n".join(lines[top : last + 1])
    return Found(whole, lines[top], is_clear, after, last + 1 - first)


def is_the_result(found: Found, wanted: Collection[str], is_log: bool) -> bool:
    """Whether the table holds the outputs, rather than the progress of a log that names them."""
    later = [p for line in found.after for p in pairs_in(line, wanted) if p.value is not None]
    if wanted:
        named = [n for n in wanted if re.search(rf"(?i)(?<!\w){re.escape(n)}(?!\w)", found.names)]
        return bool(set(named) - {pair.name for pair in later})
    if any(pair.mark == "=" or (pair.mark and is_log) for pair in later):
        return False
    return found.is_clear or (bool(found.names) and not is_log)


def read_columns(path: Path) -> Table:
    """The table in a file that is not text, such as a workbook."""
    from collocus.io.tables import Layout, read_table

    table = read_table(path, Layout(totals=False))
    if table.skipped:
        raise InputError(f"line {table.skipped[0]} holds no numbers")
    return table


def _plain_table(text: str) -> Table | None:
    """The quick way, for a few rows of numbers as C writes them, under names and perhaps units."""
    from collocus.io.tables import Column, Table

    if len(text) > _MOST_PLAIN or not (found := _PLAIN_TABLE.fullmatch(text)):
        return None
    mark = "," if "," in found["names"] else None
    names, *rows = (line.split(mark) for line in text.rstrip().split("\n"))
    units = rows.pop(0) if found["units"] else [""] * len(names)
    if any(len(cells) != len(set(names)) for cells in (names, units, *rows)):
        return None
    try:
        values = np.array(rows, dtype=float).T
    except ValueError:
        return None
    no_text = np.zeros(len(rows), dtype=bool)
    columns = [Column(n, x, no_text, unit=u) for n, x, u in zip(names, values, units, strict=True)]
    return Table(columns, np.arange(len(rows)) + 2 + bool(found["units"]))


def parse_columns(text: str) -> Table:
    """The table in text.

    The reader of samples passes over notes, and cells that have no name. Here both are errors.
    """
    from collocus.io.tables import Layout
    from collocus.io.tables.read import parse_table

    if plain := _plain_table(text):
        return plain
    table, lines = parse_table(text, Layout(totals=False)), text.split("\n")
    for at in table.skipped[:1]:
        raise InputError(f"the line {quoted(lines[at - 1])} in the table is no row of numbers")
    above = lines[max(table.lines[0] - 2, 0)]
    if table.lines[0] > 2 and _width(above) > 1 and _DAMAGED_ROW.match(above):
        raise InputError(f"the row {quoted(above)} has other columns than those below it")
    rows = [lines[at - 1] for at in table.lines.tolist()]
    # pandas leaves the name of its row labels blank, and R, which quotes names, leaves it out.
    has_labels = bool(re.search(r'(?m)^[,;\t"]', text[: text.index(rows[0]) + 1]))
    is_named = [column.named for column in table.columns[has_labels:]]
    is_split = any(re.fullmatch(r"[eEdDx]([^a-zA-Z].*)?", c.suffix) for c in table.columns)
    # A sentence with a number in it, above one line of numbers, is no header.
    is_lone = len(rows) == 1 or any(column.kind == "text" for column in table.columns)
    is_remark = is_lone and not _MARKED.search(rows[0]) and any(map(_IN_REMARK.search, table.names))
    is_odd = is_split or is_remark or (any(is_named) and not all(is_named))
    width = sum(column.named for column in table.columns[has_labels:]) + has_labels
    for row in rows:
        if is_odd or _has_more_cells(row, width if any(is_named) else len(table.columns)):
            raise InputError(f"the row {quoted(row)} does not have one number for each name")
    return table


def _has_more_cells(row: str, width: int) -> bool:
    """Whether every separator that gives enough cells gives too many."""
    if len(row.split()) == width:
        return False
    row = re.sub(r'"[^"]*"', "text", row).partition("#")[0]
    counts = [sum(bool(cell.strip()) for cell in row.split(mark)) for mark in (*",;\t|", None)]
    return min((count for count in counts if count >= width), default=0) > width


def _row(table: Table, row: int) -> str:
    return " ".join(column.text(row) for column in table.columns)


def column_of(table: Table, name: str) -> Column | None:
    """By its name, in any case and with or without its unit, or else by its position from 1."""
    if exact := [column for column in table.columns if column.name == name]:
        return exact[0]
    text = re.escape(name)
    for wanted in (f"(?i){text}", rf"(?i){text}\s*[(\[].*[)\]]"):
        if len(found := [c for c in table.columns if re.fullmatch(wanted, c.name)]) == 1:
            return found[0]
    is_position = name.isdecimal() and 0 < int(name) <= len(table.columns)
    return table.columns[int(name) - 1] if is_position else None


def numbers_of(table: Table, name: str) -> Column:
    """A column in which every cell is a number."""
    if (column := column_of(table, name)) is None:
        raise InputError(f"there is no output {name!r} among {listing(table.names, 30)}")
    for row in np.flatnonzero(np.isnan(column.numbers))[:1].tolist():
        raise InputError(
            f"{name} is {column.text(row)!r}, not a number, in the row {quoted(_row(table, row))}"
        )
    return column
