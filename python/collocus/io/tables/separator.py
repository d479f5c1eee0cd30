"""Choosing the separator and the number of columns from the body of a text file."""

import csv
import itertools
import re
from collections import Counter

import numpy as np

from collocus._types import Integers
from collocus.errors import InputError
from collocus.io.tables.cells import COMMENT, kind_of

BLANKS = " "  # Stands for any run of spaces and tabs.
UNSPLIT = "\x1f"  # The separator of a single column, which no line holds.
_PREFERRED = "\t;|, "  # Each is less likely than the next to be part of a cell.
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 48, 1 << 18  # Enough to outvote a few odd lines.
_TOP_CHARACTERS = 1 << 14
_PAIR = r"[^,#%!]*\d,\d+\s*"
_WRAPPED = re.compile(r'(?m)^(?:"([^"\n]*)"[,;]*|([^,\n]*),+|([^;\n]*);+)$')
_LINE = re.compile(r"[\r\n]+([^\r\n]*)")


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    line = re.sub(r"[ \t]+", " ", line.strip()) if separator == BLANKS else line
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip() for cell in line.split(separator)]
    return [c.strip() for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _sample(text: str) -> list[str]:
    """Lines from all over the text, with the last two, and with no comments if there are others."""
    if len(text) > _SAMPLE_CHARACTERS:
        lines: list[str] = []
        for start in range(0, len(text), len(text) // _SAMPLE_LINES):
            if (found := _LINE.search(text, start)) and len("".join(lines)) < _SAMPLE_CHARACTERS:
                lines.append(found[1])
        lines += text[-_SAMPLE_CHARACTERS:].rstrip().splitlines()[1:][-2:]
    else:
        lines = re.split(r"[\r\n]+", text)
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not re.match(COMMENT, line)] or lines
    return lines[: -2 : len(lines) // _SAMPLE_LINES or 1] + lines[-2:]


def count_numbers(row: list[str]) -> int:
    """How many cells are numbers, with or without a unit."""
    return sum(kind_of(cell) in ("number", "quantity") for cell in row)


def _is_debris(cell: str, separator: str) -> bool:
    """Whether a cell is several numbers, which another separator would have parted."""
    if kind_of(cell) == "date" and not re.search(r"[\t;|,]|\d\.\d+ ", cell):
        return False
    if kind_of(cell) == "number" and (separator != "," or " " not in cell):
        return False
    parts = re.split(r"[\t;|, ]+", cell)
    return count_numbers(parts) > max(1, len(parts) // 2)


def body_weights(numbers: list[int]) -> Integers:
    """How much each line says about the layout, given how many numbers each holds.

    Only the later half counts, both of the lines and of their numbers, so a preamble has no say.
    No line outweighs its neighbours, as a lone list of coefficients would.
    """
    weights = np.array(numbers, dtype=int)
    if not (own := weights[weights > 0]).size:
        raise InputError("it holds no rows of numbers")
    if own.size > 1:
        own = np.minimum(own, np.maximum(np.r_[0, own[:-1]], np.r_[own[1:], 0]))
    is_later = (2 * own.cumsum() > own.sum()) & (np.arange(own.size) >= (own.size - 1) // 2)
    weights[weights > 0] = own * is_later
    return weights


def _width(rows: list[list[str]], weights: Integers) -> int:
    """The widest width that recurs, since rows may lack their last cells or gain some later."""
    usual = int(
        np.bincount(list(map(len, rows)), weights * list(map(count_numbers, rows))).argmax()
    )
    least = min(count_numbers(row) for row in rows if len(row) == usual)
    widths = Counter(len(row) for row in rows if count_numbers(row) >= least)
    return max([usual, *(width for width, count in widths.items() if count > 1)])


def unwrapped(text: str) -> str:
    """Undoes the quotes and separators that a spreadsheet adds if it takes a line for one cell."""
    last = [_WRAPPED.fullmatch(line) for line in text[-_TOP_CHARACTERS:].rstrip().splitlines()[-2:]]
    if last and all(found and _is_debris(found.expand(r"\1\2\3"), "") for found in last):
        return _WRAPPED.sub(r"\1\2\3", re.sub(r"\r\n?", "\n", text))
    return text


def _commas_are_decimal(lines: list[str], text: str, decimal: str | None) -> bool:
    """Whether lines such as 12,5 hold one number or two. Where nothing shows it, it is refused."""
    cells = [cell for line in lines for cell in split(line, BLANKS) if "," in cell]
    if (
        decimal == "."
        or not cells
        or not all(re.fullmatch(r"[+-]?\d+,\d+", cell) for cell in cells)
    ):
        return False
    top = re.split(r"\r\n?|\n", text[:_TOP_CHARACTERS])
    above = list(itertools.takewhile(lambda line: not re.fullmatch(_PAIR, line), top))
    words = [line for line in above if not line or re.search(r"[^\W\d_]", line)]
    names, tails = re.sub(COMMENT, "", "".join(words[-1:])), [c.partition(",")[2] for c in cells]
    is_fraction = len(cells) < len(lines) or any(re.match(r"0\d", tail) for tail in tails)
    is_whole = len(set(map(len, tails))) > 1 and any(tail[-1] == "0" for tail in tails)
    if decimal:
        return True
    if "," in names:  # "Hs, m" may be one name.
        if not (is_fraction and ", " in names):
            return False
    elif not is_fraction and (is_whole or len(text.split()) < 3):
        return False
    elif names and (is_fraction or len(names.split()) == len(lines[-1].split())):
        return True
    raise InputError(
        f"{cells[-1]!r} could be two numbers or one; pass --delimiter , or --decimal ,"
    )


def choose_separator(text: str, stated: str | None, decimal: str | None) -> tuple[str, int]:
    """The separator and the number of columns that fit the body of the text."""
    if not (lines := _sample(text)):
        raise InputError("the file is empty")
    tried = stated or [s for s in _PREFERRED if s == BLANKS or any(s in line for line in lines)]
    counts = np.array([[count_numbers(split(line, s)) for line in lines] for s in tried])
    weights = body_weights(counts.max(axis=0).tolist())
    body, weights = [lines[i] for i in np.flatnonzero(weights)], weights[weights > 0]
    rows = {s: [split(line, s) for line in body] for s in tried}

    def fit(s: str) -> tuple[bool, int]:
        """The first separator that leaves whole cells wins; failing that, the most numbers."""
        numbers = list(map(count_numbers, rows[s]))
        debris = [any(_is_debris(cell, s) for cell in row) for row in rows[s]]
        parted = [len(row) > 1 or s == BLANKS for row in rows[s]]
        clean = np.logical_and(numbers, parted) & ~np.array(debris)
        is_clean = 2 * (weights @ clean) > weights.sum() and not all(debris[-2:])
        return (True, 0) if is_clean else (False, sum(numbers))

    best = max(tried, key=fit)
    if best == "\t" and not stated:  # Tabs that vary in number only line the columns up.
        best = (
            BLANKS if len({*map(len, rows[BLANKS])}) == 1 < len({*map(len, rows[best])}) else best
        )
    elif best == "," and not stated:
        commas = _width(rows[best], weights) - 1
        usual = [line for line, row in zip(body, rows[best], strict=True) if len(row) <= commas + 1]
        best = BLANKS if _commas_are_decimal(usual, text, decimal) else best
    stuck = [c for row in rows[best] for c in row if re.fullmatch(r"[-+.\d]*\d[,;|]\D*", c)]
    if best == BLANKS and not stated and 2 * len(stuck) > len(body):
        raise InputError(f"{stuck[0]!r} holds a second separator; use one, or pass --delimiter")
    width = _width(rows[best], weights)
    return UNSPLIT if (best, width) == (BLANKS, 1) else best, width
