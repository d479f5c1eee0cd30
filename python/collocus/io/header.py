"""Finding the names, the units and the first row of data in the top rows of a grid."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from collocus.errors import InputError
from collocus.io.cells import is_date, is_gap, is_number

_UNIT = re.compile(
    r"#?([\[(].*[\])]|.*[/%\u00b0^].*|-|1|deg.*|[kmchMG]?(m|s|g|Pa|W|N|Nm|J|V|Hz|bar)"
    r"|sec|min|mn|h|hr|yr|mo|dy|K|C|F|rad|rpm|kts?|knots|nmi|ft|psi|utc|UTC"
    r"|TS|RN|Avg|Smp|Max|Min|Std|Tot|text|date)"
)


@dataclass(frozen=True)
class Header:
    names: list[str]
    """Empty strings where the file gives none."""
    units: list[str]
    first_data: int
    numeric: list[bool]
    """Whether each column looks numeric in the top rows."""


def _columns_of(rows: list[list[str]], kind: Callable[[str], bool]) -> list[bool]:
    body = [row for row in rows if any(map(is_number, row))] or rows
    body = body[len(body) // 2 :][-50:]
    filled = [[cell for cell in column if not is_gap(cell)] for column in zip(*body, strict=True)]
    return [2 * sum(map(kind, cells)) > len(cells) for cells in filled]


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return 3 * sum(_UNIT.fullmatch(cell) is not None for cell in filled) >= 2 * len(filled) > 0


def _is_numbering(rows: list[list[str]], at: int) -> bool:
    """Whether a row is 0, 1, 2, ... above other kinds of number: the names of an unnamed frame."""
    cells = [cell for cell in rows[at] if cell]
    below = [cell for row in rows[at + 1 : at + 4] for cell in row[-len(cells) :] if cell]
    counts_up = cells == [str(j) for j in range(len(cells))]
    return counts_up and bool(below) and not any(cell.lstrip("-").isdigit() for cell in below)


def find_header(rows: list[list[str]], widths: list[int], line: int | None) -> Header:
    """``line`` is the header's line number if the user gave it, or 0 if there is none."""
    width = len(rows[0])
    numeric, dated = _columns_of(rows, is_number), _columns_of(rows, is_date)
    blank = [""] * width

    def is_data(row: list[str]) -> bool:
        cells = [cell for cell, is_numeric in zip(row, numeric, strict=True) if is_numeric]
        words = sum(not is_number(cell) and not is_gap(cell) for cell in cells)
        dates = [cell for cell, is_dated in zip(row, dated, strict=True) if is_dated]
        stamped = all(is_date(cell) or is_gap(cell) for cell in dates)
        return stamped and sum(map(is_number, cells)) > words

    def names_columns(at: int) -> bool:
        cells = [cell for cell, is_numeric in zip(rows[at], numeric, strict=True) if is_numeric]
        return widths[at] <= width and 2 * sum(map(bool, cells)) > len(cells) - (
            len(cells) == 2 and not rows[at][0]
        )

    if line is not None and line > len(rows):
        raise InputError(f"--header: line {line} is past the top {len(rows)} lines of the file")
    if line == 0:
        return Header(blank, blank, 0, numeric)
    first = next((i for i in range(line or 0, len(rows)) if is_data(rows[i])), len(rows))
    if line is None and first < len(rows) and _is_numbering(rows, first):
        line, first = first + 1, first + 1
    if line is None:
        # Lines such as "latitude, 54.0" can pass for data, so look a little past them for names.
        for at in range(first + 1, min(len(rows) - 1, 30)):
            short = all(
                widths[i] < width or "" in rows[i] or not is_data(rows[i]) for i in range(at)
            )
            if short and all(rows[at]) and not any(is_number(c) or is_gap(c) for c in rows[at]):
                first = next((i for i in range(at, len(rows)) if is_data(rows[i])), len(rows))
        above = [
            at
            for at in range(first)
            if names_columns(at) and not all(map(is_gap, rows[at][1:] or rows[at]))
        ]
        above = [at for at in above if not all(set(cell) <= set("-=_: ") for cell in rows[at])]
        while len(above) > 1 and above[-2] == above[-1] - 1 and _is_units(rows[above[-1]]):
            above.pop()
        if not above:
            return Header(blank, blank, first, numeric)
        line = above[-1] + 1
    names = rows[line - 1]
    if widths[line - 1] == width - 1 and first < len(rows) and rows[first][-1]:
        names = ["", *names[:-1]]  # R and some others write no name above the row labels.
    units = rows[line] if line < first and _is_units(rows[line]) else blank
    return Header([names[0].lstrip("#% "), *names[1:]], units, first, numeric)
