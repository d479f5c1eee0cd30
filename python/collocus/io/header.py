"""Finding the names, the units and the first row of data in the top rows of a grid."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from collocus.errors import InputError
from collocus.io.cells import is_date, is_gap, is_number

_UNIT = re.compile(
    r"#?([\[(].*[\])]|.*[/%\u00b0^].*|-|1|deg.*|[kmchMG]?(m|s|g|Pa|W|N|Nm|J|V|Hz|bar)"
    r"|sec|min|mn|h|hr|yr|mo|dy|K|C|F|rad|rpm|kts?|knots|nmi|ft|psi|utc|UTC"
    r"|ppm|ppb|cfs|gpm|mph|kph|k[Ww]h|lbs?|lbf|(kilo|centi|milli)?met(re|er)s|seconds|kelvin"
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


def _looks_like_names(rows: list[list[str]], at: int, numeric: list[bool]) -> bool:
    """Whether a row is rising whole numbers, such as heights or years, unlike the data below."""
    columns = [j for j, cell in enumerate(rows[at]) if numeric[j] and is_number(cell)]
    if len(columns) < 2 or not all(rows[at][j].isdecimal() for j in columns):
        return False
    values = [int(rows[at][j]) for j in columns]
    below = [
        float(cell.replace(",", "."))
        for row in rows[at + 1 :]
        if re.fullmatch(r"-?\d+([.,]\d+)?", cell := row[columns[-1]])
    ]
    rising = values == sorted(set(values))
    return (
        rising
        and len(below) >= 10
        and values[-1] > 2 * max(below) - min(below)
        and any(v % 1 for v in below)
    )


@dataclass(frozen=True)
class _Top:
    """The top rows of a grid."""

    rows: list[list[str]]
    widths: list[int]
    numeric: list[bool]
    dated: list[bool]

    def _in(self, at: int, wanted: list[bool]) -> list[str]:
        return list(itertools.compress(self.rows[at], wanted))

    def is_data(self, at: int) -> bool:
        cells = self._in(at, self.numeric)
        words = sum(not is_number(cell) and not is_gap(cell) for cell in cells)
        stamped = all(is_date(cell) or is_gap(cell) for cell in self._in(at, self.dated))
        return stamped and sum(map(is_number, cells)) > words

    def is_flawed_data(self, at: int) -> bool:
        """Whether a row below the names is data with codes or gaps for most of its numbers."""
        cells, dates = self._in(at, self.numeric), self._in(at, self.dated)
        if any(re.fullmatch(r"[+-]?\d+/\d+", cell) for cell in cells):
            return True
        if dates or _is_units(self.rows[at]):
            return any(map(is_date, dates))
        codes = {cell for cell in cells if not is_number(cell) and not is_gap(cell)}
        numbers = sum(map(is_number, cells))
        return numbers >= len(codes) and (numbers > 0 or all(cell.strip("-") for cell in cells))

    def is_all_words(self, at: int) -> bool:
        return not any(is_number(cell) or is_gap(cell) for cell in self.rows[at])

    def first_data(self, start: int) -> int:
        return next(filter(self.is_data, range(start, len(self.rows))), len(self.rows))

    def may_name(self, at: int) -> bool:
        row, cells = self.rows[at], self._in(at, self.numeric)
        filled = 2 * sum(map(bool, cells)) > len(cells) - (len(cells) == 2 and not row[0])
        is_rule = all(set(cell) <= set("-=_: ") for cell in row)
        fits = self.widths[at] <= len(row)
        return fits and filled and not is_rule and not all(map(is_gap, row[1:] or row))

    def names_at(self) -> int | None:
        """The row that holds the names, if one does."""
        first, width = self.first_data(0), len(self.rows[0])
        titled = first > 0 and self.is_all_words(first - 1)
        if first < len(self.rows) and not titled and _is_numbering(self.rows, first):
            return first
        # Lines such as "latitude, 54.0" can pass for data, so look a little past them for names.
        for at in range(first + 1, min(len(self.rows) - 1, 30)):
            if self.is_all_words(at) and all(
                self.widths[i] < width or "" in self.rows[i] or not self.is_data(i)
                for i in range(at)
            ):
                first = self.first_data(at)
        top = first
        while top > 0 and self.is_flawed_data(top - 1):
            top -= 1
        if top > 0 and self.is_all_words(top - 1):
            first = top
        above = list(filter(self.may_name, range(first)))
        while len(above) > 1 and above[-2] == above[-1] - 1 and _is_units(self.rows[above[-1]]):
            above.pop()
        if (
            not above
            and first < len(self.rows)
            and _looks_like_names(self.rows, first, self.numeric)
        ):
            raise InputError(
                f"line {first + 1} could hold the columns' names or their first values; pass "
                f"--header {first + 1} or --header 0"
            )
        return above[-1] if above else None


def find_header(rows: list[list[str]], widths: list[int], line: int | None) -> Header:
    """``line`` is the header's line number if the user gave it, or 0 if there is none."""
    top = _Top(rows, widths, _columns_of(rows, is_number), _columns_of(rows, is_date))
    blank = [""] * len(rows[0])
    if line is not None and line > len(rows):
        raise InputError(f"--header: line {line} is past the top {len(rows)} lines of the file")
    if line == 0:
        return Header(blank, blank, 0, top.numeric)
    at = top.names_at() if line is None else line - 1
    if at is None:
        return Header(blank, blank, top.first_data(0), top.numeric)
    first = top.first_data(at + 1)
    first = next(filter(top.is_flawed_data, range(at + 1, first)), first)
    names = rows[at]
    if widths[at] == len(blank) - 1 and first < len(rows) and rows[first][-1]:
        names = ["", *names[:-1]]  # R and some others write no name above the row labels.
    units = rows[at + 1] if at + 1 < first and _is_units(rows[at + 1]) else blank
    return Header([names[0].lstrip("#% "), *names[1:]], units, first, top.numeric)
