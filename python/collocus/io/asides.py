"""Telling a table's rows of data from its blank lines, notes, comments and totals."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from collocus._types import Flags, Floats
from collocus.io.cells import Reading, flags
from collocus.io.header import Header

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


class RowKinds(NamedTuple):
    blank: Flags
    aside: Flags
    """Notes, repeated headers, comments and totals."""
    row_like: Flags
    """Lines with no number, but a cell for each column of numbers, and some that start like one."""


def _label(*words: str) -> str:
    return rf"(?i)^\s*({'|'.join(words)})\W*$"


def _agrees(read: list[Reading], row: int, rows: Flags, label: str, slack: float) -> list[bool]:
    """For each number in a row, whether it is the labelled statistic of the rows above it."""
    statistic = next(f for words, f in _STATISTICS.items() if re.match(_label(words), label))
    found = []
    for numbers in (r.numbers for r in read if np.isfinite(r.numbers[row])):
        above = numbers[:row][rows[:row] & np.isfinite(numbers[:row])]
        with np.errstate(all="ignore"):
            found.append(
                len(above) > 1 and abs(statistic(above) - numbers[row]) <= slack * abs(numbers[row])
            )
    return found


def _labelled_summaries(labels: Any, read: list[Reading], has_number: Flags) -> Flags:
    """Subtotals, and the closing rows from the first that is labelled as a summary.

    A label such as "max" or "total" can also name a case, so the row's numbers must bear it out.
    """
    marked = flags(pc.match_substring_regex(labels, _label(*_STATISTICS)))
    if not marked.any():
        return marked
    totals = flags(pc.match_substring_regex(labels, _label(_TOTAL)))
    adds_up = totals.any() and any(_agrees(read, int(totals.argmax()), has_number, "sum", 1e-3))
    last = np.flatnonzero(has_number)[-1:]
    found = totals & (adds_up or (np.count_nonzero(totals) == 1 and totals[last].all()))
    statistics = labels.filter(marked & ~totals)
    if len(pc.unique(statistics)) < len(statistics):  # A label that recurs names a case.
        return found
    for row in np.flatnonzero(marked)[-_FOOTER_ROWS:].tolist():
        rest = has_number & (np.arange(len(marked)) >= row)
        if rest.sum() > _FOOTER_ROWS or rest.sum() >= 2 * marked[rest].sum():
            continue
        agree = _agrees(read, row, has_number & ~found, str(labels[row]), 0.05)
        if found[row] or 2 * sum(agree) > len(agree):
            return np.asarray(found | rest)
    return found


def _is_bare_sum(read: list[Reading], rows: Flags) -> bool:
    """Whether the last row, with no label, is the sum of the others and far above each."""
    if np.count_nonzero(rows) <= _FOOTER_ROWS:
        return False
    last = int(np.flatnonzero(rows)[-1])
    return all(_agrees(read, last, rows, "sum", 1e-3)) and any(
        abs(r.numbers[last]) / 3 > np.fmax.reduce(np.abs(r.numbers[:last][rows[:last]]))
        for r in read
    )


def sort_rows(cells: list[Any], read: list[Reading], header: Header, totals: bool) -> RowKinds:
    has_number = np.logical_or.reduce([~np.isnan(r.numbers) for r in read])
    words = np.sum([r.is_text for r in read], axis=0, dtype=np.int32)
    misplaced = np.sum([r.is_text for r, n in zip(read, header.numeric, strict=True) if n], axis=0)
    aside = ~has_number & ((misplaced > 0) | (words == 1))
    if sum(header.numeric) == 1 and len(read) > 1:  # A lone word among the numbers is no note.
        aside &= (misplaced == 0) | (words == 1) | flags(pc.equal(cells[0], header.names[0]))
    blank, row_like = ~has_number & (words == 0), np.zeros_like(aside)
    if (bare := ~has_number).any():
        rest = [column.filter(bare) for column in cells]
        filled, digits = (
            np.sum([flags(pc.match_substring_regex(column, sign)) for column in rest], axis=0)
            for sign in (r"[^\s=_-]", r"^\s*[-+(]?\.?\d")
        )
        blank[bare] &= filled < min(2, len(cells))  # A row of NA is a row, with gaps.
        row_like[bare] = (filled >= max(2, sum(header.numeric))) & (digits > 1)
    comments = flags(pc.starts_with(cells[0], "#"))
    if comments.any() and 2 * comments.sum() < len(comments):
        aside |= comments & ~flags(pc.match_substring_regex(cells[0], r"^#[A-Z/0]+[!?]$"))
    if totals:
        for column, result in zip(cells, read, strict=True):
            if result.is_text.any():
                aside |= _labelled_summaries(column, read, has_number)
        if _is_bare_sum(read, rows := has_number & ~aside):
            aside[np.flatnonzero(rows)[-1]] = True
    return RowKinds(blank, aside & ~blank, row_like & ~comments)
