"""Telling rows of data from blank lines, notes, totals and a sampler's warm-up."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from collocus._types import Flags, Floats, Integers
from collocus.errors import InputError
from collocus.io.tables.cells import COMMENT, Reading, kind_of, matches
from collocus.io.tables.grid import TOP_ROWS, Grid
from collocus.io.tables.header import Header
from collocus.io.tables.separator import BLANKS, count_numbers
from collocus.io.tables.table import Layout
from collocus.io.tables.top import FEW_ROWS

_TOTAL = "((grand|sub)[ -]?)?(totals?|sum|summe)"
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    _TOTAL: np.sum,
    "mean|average|avg": np.mean,
    "median": np.median,
    "min(imum)?": np.min,
    "max(imum)?": np.max,
    "count": len,
    "variance": lambda x: np.var(x, ddof=1),
    r"std|sd|st(d|andard)?\W*dev(iation)?": lambda x: np.std(x, ddof=1),
}
_FOOTER_ROWS = 10


class Rows(NamedTuple):
    data: Flags
    aside: Flags  # Notes, comments, repeated names and totals.
    row_like: Flags  # Those asides that could be damaged rows of data.
    warm_up: Flags


def _label(*words: str) -> str:
    return rf"(?i)^\s*({'|'.join(words)})\W*$"


def _agrees(read: list[Reading], row: int, rows: Flags, label: str, slack: float) -> list[bool]:
    """For each number in a row, whether it is the labelled statistic of the rows above it."""
    statistic = next(f for words, f in _STATISTICS.items() if re.match(_label(words), label))
    found = []
    for x in (r.numbers for r in read if np.isfinite(r.numbers[row])):
        above = x[:row][rows[:row] & np.isfinite(x[:row])]
        with np.errstate(all="ignore"):
            found.append(len(above) > 1 and abs(statistic(above) - x[row]) <= slack * abs(x[row]))
    return found


def _labelled_summaries(labels: Any, read: list[Reading], rows: Flags) -> Flags:
    """Subtotals and closing statistics. A label may name a case, so numbers must bear it out."""
    if not (marked := matches(labels, _label(*_STATISTICS))).any():
        return marked
    totals = matches(labels, _label(_TOTAL))
    adds_up = totals.any() and any(_agrees(read, int(totals.argmax()), rows, "sum", 1e-3))
    found = totals & (adds_up or (totals.sum() == 1 and totals[np.flatnonzero(rows)[-1:]].all()))
    statistics = labels.filter(marked & ~totals)
    if len(pc.unique(statistics)) < len(statistics):  # A label that recurs names a case.
        return found
    for row in np.flatnonzero(marked)[-_FOOTER_ROWS:].tolist():
        rest = rows & (np.arange(len(marked)) >= row)
        if rest.sum() <= _FOOTER_ROWS and rest.sum() < 2 * marked[rest].sum():
            agree = _agrees(read, row, rows & ~found, str(labels[row]), 0.05)
            if found[row] or 2 * sum(agree) > len(agree):
                return np.asarray(found | rest)
    return found


def _is_bare_sum(read: list[Reading], rows: Flags) -> bool:
    """Whether the last row, with no label, is the sum of the others and far above each."""
    last = len(rows) - 1 - int(rows[::-1].argmax())
    return rows.sum() > _FOOTER_ROWS and (
        any(abs(x[last]) / 3 > np.fmax.reduce(np.abs(x[:last])) for x, _, _ in read)
        and all(_agrees(read, last, rows, "sum", 1e-3))
    )


@np.errstate(invalid="ignore")
def _is_added_late(widths: Integers, columns: list[Floats]) -> bool:
    """Whether the short rows all come first, and what they lack is the end of the row."""
    count = int((widths < len(columns)).sum())
    if count < 2 or (widths[:count] != widths[0]).any():
        return False
    early = columns[widths[0] - 1][:count]
    own, last = (
        np.fmin.reduce(np.abs(columns[j][count:] - np.median(early)), initial=np.inf)
        for j in (widths[0] - 1, -1)
    )  # Had a column in the middle been added, these values would belong to the last one.
    return not (own > 10 * last and own > np.ptp(early))


def _check_widths(grid: Grid, header: Header, read: list[Reading], data: Flags) -> None:
    """A short row has gaps only where separators and names show which cells it lacks."""
    widths, width = grid.widths()[header.first_data :][data], len(read)
    ragged = widths > width
    if (widths < width).any() and not _is_added_late(widths, [r.numbers[data] for r in read]):
        if grid.separator == BLANKS:
            ragged |= widths < width
        elif any(header.names) and not header.names[-1]:
            width = max(j for j, name in enumerate(header.names) if name) + 1
            ragged |= ~np.isnan(read[-1].numbers[data])
    if ragged.any():
        at = int(ragged.argmax())
        line = np.flatnonzero(data)[at] + header.first_data + grid.first_line
        raise InputError(
            f"line {line} has {widths[at]} cells, but the table has {width} columns"
            + (f". If the data start after it, add: --skip {line}" if at == 0 else "")
        )


def _comments(cells: Any, is_text: Flags, among_numbers: bool) -> Flags:
    """Lines that start with a comment's mark, unless most labels do, or it is a cell's error."""
    if not is_text.any() or not (found := matches(cells, COMMENT)).any():
        return np.zeros_like(is_text)
    found &= ~matches(cells, r"(?i)^\s*#([A-Z/0]+[!?]|n/a)$")
    return found & (among_numbers or 2 * found.sum() < len(found))


def _sort_odd_lines(grid: Grid, header: Header, aside: Flags, wordy: Flags, bare: Flags) -> None:
    """Among lines of another width, a footer may hold numbers, and a row may be pushed aside."""
    last = len(bare) - int((bare | wordy)[::-1].argmin())
    for at in np.flatnonzero(aside | wordy)[-TOP_ROWS:].tolist():
        if row := grid.odd.get(at + header.first_data):
            count = max(2, header.kinds.count("number"))
            is_row = count_numbers(row[-count:]) == count  # As when a label holds the separator.
            aside[at] = not is_row and (aside[at] or at >= last)


def _warm_up(first_cells: Any, aside: Flags) -> Flags:
    """The run of rows above each comment with which Stan ends a chain's warm-up."""
    warm_up, notes = np.zeros_like(aside), np.flatnonzero(aside)
    if notes.size:
        ends = matches(first_cells.filter(aside), "(?i)adaptation terminated")
        for start, end in zip(np.r_[0, notes[:-1]][ends], notes[ends], strict=True):
            warm_up[start:end] = True
    return warm_up


def _repeated_names(grid: Grid, header: Header, wordy: Flags, may_name: Flags) -> Flags:
    """Which of the wordy rows repeat the heading. Other names start a second table."""
    repeated, named = np.zeros_like(wordy), list(filter(None, header.names))
    for at in np.flatnonzero(wordy)[:TOP_ROWS].tolist():
        row = grid.rows(range(index := header.first_data + at, index + 1))[0]
        repeated[at] = row in header.above or (bool(named) and named == row[: len(named)])
        words = {cell for cell in row if kind_of(cell) == "word" and not cell[0].isdigit()}
        is_full, is_plain = (
            len(words) == len(row) == len(header.names) > 1,
            not re.match(COMMENT, row[0]),
        )
        # Near the top, the rows so far may be the end of a preamble.
        is_rival = (is_full or (is_plain and not named)) if at < FEW_ROWS else is_full and is_plain
        if is_rival and may_name[at] and not repeated[at]:
            line = index + grid.first_line
            raise InputError(
                f"line {line} has words where numbers were. If the table starts there, add: "
                f"--skip {line - 1}\nIf it is only a note, add: --header {header.line}"
            )
    return repeated


def _refuse_table_below(grid: Grid, start: int, header: Header, rows: int) -> None:
    """A footer with about as many lines of numbers as the table has may be the real table."""
    lines = [row for row in grid.rows(range(start, len(grid.columns[0]))) if any(row)]
    lines = [row for row in lines if not re.match(COMMENT, row[0])]
    if sum(bool(re.search(r"\d\W*$", " ".join(row))) for row in lines) > max(1, rows // 2):
        last = start + grid.first_line - 1
        raise InputError(
            f"a second table may follow line {last}. To read that one, add: --skip {last}\n"
            f"If it is only a footer, add: --header {header.line}"
        )


def sort_rows(
    grid: Grid, header: Header, cells: list[Any], read: list[Reading], layout: Layout
) -> Rows:
    """Sorts the rows from the first of data on, and refuses any that do not fit the table."""
    numeric = [kind in ("number", "quantity") for kind in header.kinds]
    numbers, words, misplaced = np.zeros((3, len(cells[0])), dtype=np.int16)
    for result, is_numeric in zip(read, numeric, strict=True):
        numbers += ~np.isnan(result.numbers)
        words += result.is_text
        misplaced += result.is_text & is_numeric
    bare, comments = numbers == 0, _comments(cells[0], read[0].is_text, numeric[0])
    # With one column of numbers, a word in it beside a label is a faulty value, and no note.
    aside = bare & ((words == 1) | ((misplaced > 0) & (sum(numeric) > 1)))
    _sort_odd_lines(grid, header, aside, (misplaced >= numbers) & read[0].is_text, bare)
    aside |= comments
    blank, row_like = bare & (words == 0), np.zeros_like(bare)
    if bare.any():
        rest = [column.filter(bare) for column in cells]
        filled = np.sum([matches(column, r"[^\s=_-]") for column in rest], axis=0)
        digits = np.sum([matches(column, r"^\s*[-+(]?\.?\d") for column in rest], axis=0)
        blank[bare] &= filled < min(2, len(cells))  # A row of NA is a row, with gaps.
        blank[bare] |= filled == 0
        row_like[bare] = (filled >= max(2, sum(numeric))) & (digits > 1)
    may_name = bare & aside & (layout.header is None)
    end = len(bare) - int((bare | aside)[::-1].argmin())
    may_name[: bare.argmin()] = may_name[end:] = False  # Only between rows of numbers.
    if layout.header is None and aside[end:].any():
        _refuse_table_below(grid, header.first_data + end, header, int((~bare).sum()))
    wordy = (misplaced > 0) & (bare | (read[0].is_text & numeric[0])) | may_name
    for row in header.above[-2:]:  # Names that are numbers differ from data only in their label.
        if row[0] and count_numbers(row):
            wordy |= matches(cells[0], rf"^\Q{row[0]}\E$")
    aside |= _repeated_names(grid, header, wordy, may_name)
    warm_up = _warm_up(cells[0], aside)
    if layout.totals:
        for column, result in zip(cells, read, strict=True):
            if result.is_text.any():
                aside |= _labelled_summaries(column, read, ~bare & ~comments)
        if _is_bare_sum(read, rows := ~bare & ~aside):
            aside[np.flatnonzero(rows)[-1]] = True
    _check_widths(grid, header, read, data := ~(blank | aside | warm_up))
    return Rows(data, aside & ~blank, row_like & ~comments, warm_up & ~blank & ~aside)
