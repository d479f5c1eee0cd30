"""Telling a table's rows of data from its blank lines, notes, comments and totals."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from collocus._types import Flags
from collocus.io.cells import Reading, flags
from collocus.io.header import Header

_TOTAL = r"(?i)^\s*((grand|sub)[ -]?)?(totals?|sum|summe)\W*$"
_STATISTIC = (
    r"(?i)^\s*(mean|average|avg|median|min(imum)?|max(imum)?|count|variance"
    r"|std|sd|st(d|andard)?\W*dev(iation)?)\W*$"
)
_FOOTER_ROWS = 10


class RowKinds(NamedTuple):
    blank: Flags
    aside: Flags
    """Notes, repeated headers, comments and totals."""
    row_like: Flags
    """Lines with no number, but with digits, and a cell for each column of numbers."""


def _sums(read: list[Reading], rows: Flags) -> list[bool]:
    """For each number in the last of the rows, whether it is the sum of the others, and larger."""
    at = np.flatnonzero(rows)
    with np.errstate(all="ignore"):
        return [
            bool(
                abs(np.nansum(x[:-1]) - x[-1]) <= 1e-3 * abs(x[-1])
                and (np.abs(x[:-1]) < abs(x[-1])).any()
            )
            for x in (r.numbers[at] for r in read if len(at) and np.isfinite(r.numbers[at[-1]]))
        ]


def _labelled_summaries(labels: Any, read: list[Reading], has_number: Flags) -> Flags:
    """Subtotals, and the closing rows from the first that is labelled as a summary.

    Higher up, a label such as "max" names a case, and so does "total" unless its row adds up.
    """
    marked = flags(pc.match_substring_regex(labels, f"{_TOTAL}|{_STATISTIC}"))
    if not marked.any():
        return marked
    found = flags(pc.match_substring_regex(labels, _TOTAL))
    found &= any(_sums(read, has_number & (np.arange(len(found)) <= found.argmax())))
    if not (marked & ~found)[:-_FOOTER_ROWS].any():
        for start in np.flatnonzero(marked)[-_FOOTER_ROWS:]:
            rest = marked[start:][has_number[start:]]
            if len(rest) <= _FOOTER_ROWS and 2 * rest.sum() > len(rest):
                found[start:] = True
                break
    return found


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
            for sign in (r"\S", r"\d")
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
        rows = has_number & ~aside
        if np.count_nonzero(rows) > _FOOTER_ROWS and all(_sums(read, rows) or [False]):
            aside[np.flatnonzero(rows)[-1]] = True
    return RowKinds(blank, aside & ~blank, row_like & ~comments)
