"""A polytope as a table: a column for each variable, one for b, and perhaps one of senses."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from collocus._types import Integers, PathLike
from collocus.errors import InputError
from collocus.io.regions.senses import AT_MOST, EXPECTED, Rows, as_arguments, sense_of
from collocus.io.tables import Column, Layout, Table, is_counter, read_table

_SENSE_TITLE = r"[cd]?senses?|relation|operator|(in)?equality|comparison"
_LOWER_TITLE = r"(row|b)?[ _]?(lhs|lb|lo|low|lower|min)([ _]?bound)?"
_UPPER_TITLE = r"(row|b)?[ _]?(rhs|ub|hi|high|upper|max)([ _]?bound)?"


def _titled(column: Column, pattern: str) -> bool:
    return re.fullmatch(pattern, column.name.lower()) is not None


def _words(column: Column) -> list[str]:
    return [column.text(i) for i in range(len(column.numbers))]


def _holds_senses(column: Column, is_before_b: bool) -> bool:
    """Whether a column is meant as senses, even if some are misspelt. Labels may include an E."""
    if _titled(column, _SENSE_TITLE):
        return column.kind != "empty"
    if column.kind != "text":
        return False
    words = _words(column)
    known = [word for word in words if sense_of(word) is not None]
    return is_before_b or 2 * len(known) > len(words) or not all(w.isalpha() for w in known)


def _senses(column: Column, lines: Integers) -> Integers:
    senses = [sense_of(word) for word in _words(column)]
    if None in senses:
        row = senses.index(None)
        raise InputError(
            f"line {lines[row]}: expected {EXPECTED} in column {column.name!r}, got "
            f"{column.text(row)!r}. If it holds remarks, make it the first or the last column"
        )
    return np.array(senses)


def _is_label(table: Table, j: int) -> bool:
    column = table.columns[j]
    if column.kind == "text" and np.isnan(column.numbers).all():
        return True
    return j == 0 and any(c.named for c in table.columns) and is_counter(column, True)


def _right_side(columns: list[Column], after_senses: list[Column]) -> Column:
    named = [c for c in columns[:1] if _titled(c, "b")] + [c for c in columns if _titled(c, "rhs")]
    right = (named or columns)[-1]
    if not named and 1 < len(after_senses) < len(columns):
        raise InputError(
            f"any of {[c.name for c in after_senses]} could be the right side; name that one rhs"
        )
    lower = [c for c in columns if _titled(c, _LOWER_TITLE)]
    if lower and (_titled(right, _UPPER_TITLE) or (lower[-1] is right and not after_senses)):
        raise InputError(
            f"column {lower[-1].name!r} could hold lower limits on the rows. Give each limit a "
            "row of its own, with a column of <= and >=; or if it is a variable, rename it"
        )
    return right


def _parse(table: Table) -> dict[str, Any]:
    if table.skipped:
        raise InputError(f"line {table.skipped[0]} is not a row of numbers")
    numeric = [j for j in range(len(table.columns)) if not _is_label(table, j)]
    between = range(numeric[-2] + 1, numeric[-1]) if len(numeric) > 1 else ()
    marked = [j for j, c in enumerate(table.columns) if _holds_senses(c, False)] or [
        j for j in between if _holds_senses(table.columns[j], True)
    ]
    if len(marked) > 1:
        names = [table.columns[j].name for j in marked]
        raise InputError(f"the columns {names} all hold senses; give each limit a row of its own")
    senses = np.full(len(table.lines), AT_MOST)
    if marked:
        senses = _senses(table.columns[marked[0]], table.lines)
    columns = [table.columns[j] for j in numeric if j not in marked]
    if len(columns) < 2:
        raise InputError("expected a column for each variable, and a last one for b")
    for column in columns:
        if (gaps := np.isnan(column.numbers)).any():
            row = int(gaps.argmax())
            raise InputError(
                f"line {table.lines[row]}: expected a number in column {column.name!r}, got "
                f"{column.text(row)!r}"
            )
    right = _right_side(columns, [table.columns[j] for j in numeric if marked and j > marked[0]])
    left = [column for column in columns if column is not right]
    rows = Rows(np.column_stack([column.numbers for column in left]), right.numbers, senses)
    return as_arguments([rows]) | {"names": [column.name for column in left]}


def read(path: PathLike, **layout: Any) -> dict[str, Any]:
    """The arguments of ``Polytope``. ``layout`` holds settings of the table's ``Layout``."""
    table = read_table(path, Layout(**layout, totals=False))
    try:
        return _parse(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
