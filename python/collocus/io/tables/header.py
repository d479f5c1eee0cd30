"""Finding the names and the first row of data, and refusing where two layouts fit."""

import re
from collections import Counter
from typing import NamedTuple

from collocus.errors import InputError
from collocus.io.tables.cells import COMMENT, kind_of
from collocus.io.tables.grid import Grid
from collocus.io.tables.separator import BLANKS
from collocus.io.tables.table import Layout
from collocus.io.tables.top import FEW_ROWS, Top, is_units


class Header(NamedTuple):
    names: list[str]  # Empty strings where the file gives none.
    units: list[str]
    kinds: list[str]  # What each column holds in the body, as ``kind_of`` names it.
    line: int  # Of the names in the file, or 0.
    first_data: int
    above: list[list[str]]  # The rows above the data.
    row_like: list[int]  # Those of them that could be damaged rows of data.


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """Names from two rows. Each is as short as tells its column apart."""
    spans = list(upper)
    for j in range(2, len(spans)):  # A merged cell spans the empty ones after it.
        spans[j] = spans[j] or spans[j - 1]
    short = [b if kind_of(b) == "word" else a for a, b in zip(spans, lower, strict=False)]
    counts = Counter(short)
    both = zip(short, spans, lower, strict=False)
    return [name if name and counts[name] == 1 else f"{a} {b}".strip() for name, a, b in both]


def _last_names(
    top: Top, headings: dict[int, list[str]], stated: bool
) -> tuple[list[str], list[str]]:
    """The names and units in the last run of heading rows."""
    run = [max(headings)]
    while run[0] - 1 in headings:
        run.insert(0, run[0] - 1)
    rows = [headings[at] for at in run]
    units = [row for row in rows[1:] if is_units(row) or len({*row} - {""}) == 1 < top.width]
    rows = [rows[0], *(row for row in rows[1:] if row not in units and not stated)]
    names = rows[-1]
    if top.is_incomplete(names) or top.held(names)[0]:
        upper = rows[-2] if len(rows) > 1 else top.as_names(run[0] - 1) if run[0] else []
        names = _joined(upper, names) if top.held(upper)[1] else names
    return names, units[0] if units else []


def _start_of_named(top: Top, typical: int, stated: bool) -> tuple[list[str], list[str], int]:
    """The names, the units and the first row of data; or no names, if no row holds any."""
    headings = top.headings(typical)
    if stated:
        headings[0] = top.as_names(0) or top.as_names(0, loosely=True)
        if not headings[0]:
            raise InputError(f"--header: that line does not name the {top.width} columns")
        headings = {at: row for at, row in headings.items() if headings.keys() >= {*range(at)}}
    if not headings:
        return [], [], _start_of_unnamed(top, typical)
    names, units = _last_names(top, headings, stated)
    # Files that were joined repeat their names, to which a column may have been added.
    same = [at for at, row in headings.items() if {*row} <= {*names, ""} and top.is_row(at + 1)]
    return names, units, min(same, default=max(headings)) + 1


def _start_of_unnamed(top: Top, typical: int) -> int:
    """Rows with gaps may come before the first typical one, and so may a preamble's numbers."""
    rows = [at for at in range(typical) if top.is_row(at)]
    least = top.width if top.grid.separator == BLANKS else 0
    while typical - 1 in rows and len(top.rows[typical - 1]) >= least:
        typical -= 1
    return rows[0] if len(rows) >= FEW_ROWS else typical


def _refuse_rival_layouts(top: Top, names: list[str], first: int, is_sample: bool) -> None:
    line = top.grid.first_line
    if len(earlier := [at for at in range(first) if top.is_row(at)]) >= FEW_ROWS:
        raise InputError(
            f"a table starts on line {earlier[0] + line}, and another on line {first + line}. "
            f"For the second, add: --skip {earlier[-1] + line}"
        )
    if is_sample and (not names or top.is_incomplete(names)) and top.could_be_names(first):
        raise InputError(
            f"line {first + line} could hold the columns' names or their first values; pass "
            f"--header {first + line} or --header {first + line - 1 if names else 0}"
            + (f" --skip {first + line - 1}" if first + line > 1 and not names else "")
            + f". If it is neither, add: --skip {first + line}"
            + (f" --header {first + line - 1}" if names else "")
        )
    at = next(at for at in range(first, len(top.rows)) if top.held(top.rows[at])[0])
    is_under_names = names and len(top.rows[at - 1]) == top.width and any(top.rows[at - 1])
    if len(top.numeric) == 1 < top.width and not is_under_names and not top.is_followed(at):
        raise InputError(
            f"line {at + line} could be a row or a note. If it is a note, add: --skip {at + line}\n"
            f"If it is a row, add: --skip {at + line - 1} --header 0"
        )
    last = top.rows[first - 1] if first and not names and top.grid.separator != BLANKS else []
    if 2 * len(last) >= top.width > len(last) == len(top.held(last)[1]) > 1:
        raise InputError(
            f"line {first + line - 1} has {len(last)} names, but the rows have {top.width} cells. "
            f"If it is only a title, add: --skip {first + line - 1}"
        )


def find_header(grid: Grid, layout: Layout) -> Header:
    """Finds the names and the first row of data, and refuses where two layouts fit."""
    top, stated = Top(grid), bool(layout.header)
    typical = top.find_typical(start=int(stated))
    names, units, first = _start_of_named(top, typical, stated)
    if layout.header == 0:
        names, units, first = [], [], 0 if layout.skip else _start_of_unnamed(top, typical)
    elif not stated:
        if top.is_numbering(first) and not names:
            names, first = top.rows[first], first + 1
        _refuse_rival_layouts(top, names, first, layout.totals)
    row_like = [
        at
        for at, row in enumerate(top.rows[: 0 if names else first])
        if 2 * sum(bool(re.match(r"[-+.]*\d", cell)) for cell in row) >= len(top.numeric)
        and not re.match(COMMENT, row[0])
    ]
    width = len(names := names or [""] * top.width)
    units, kinds = (units + [""] * width)[:width], (top.kinds + ["gap"] * width)[:width]
    line = next((at for at in range(first)[::-1] if top.as_names(at) == names), 0) + grid.first_line
    return Header(names, units, kinds, line if any(names) else 0, first, top.rows[:first], row_like)
