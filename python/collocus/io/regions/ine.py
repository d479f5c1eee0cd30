"""The H-representation of cdd and lrs: rows [b, -A] between ``begin`` and ``end``."""

from __future__ import annotations

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from collocus._types import Flags, Floats, PathLike
from collocus.errors import InputError
from collocus.io.files import decode, reading
from collocus.io.regions.senses import AT_MOST, EQUAL, Rows, as_arguments

# lrs writes stars for the number of rows, which is no comment.
_COMMENT = r"(?m)^[ \t]*(?!\*+[ \t]+\d+[ \t]+(?:rational|integer|real)\b)[*#].*"
_BEGIN = r"\bbegin\s+(\d+|\*+)\s+(\d+)\s+(?:[a-z]+\s)?"
_LINEARITY = r"\b(?:linearity\b|partial_enum\b|equality(?=\s+\d))([\d\s,]*)"


def _number(word: str) -> float:
    try:
        return float(Fraction(word)) if "/" in word else float(word)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{word!r} is not a number") from None


def _rows(body: str, declared: str, width: int) -> Floats:
    values = np.array([_number(word) for word in body.split()])
    count = int(declared) if declared.isdigit() else len(values) // max(width, 1)
    if len(values) != count * width or width < 2:
        raise InputError(f"it declares {count} rows of {width} numbers, but holds {len(values)}")
    return values.reshape(count, width)


def _equalities(options: str, count: int) -> Flags:
    """The rows that any linearity option lists, wherever it stands."""
    equal = np.zeros(count, dtype=bool)
    for listed in re.findall(_LINEARITY, options):
        numbers = [int(word) for word in listed.replace(",", " ").split()]
        if numbers[:1] != [len(numbers) - 1] or not all(1 <= i <= count for i in numbers[1:]):
            raise InputError(
                f"the linearity line must give a count, then that many rows from 1 to {count}"
            )
        equal[[i - 1 for i in numbers[1:]]] = True
    return equal


def _parse(text: str, lists_vertices: bool) -> dict[str, Any]:
    text = re.sub(_COMMENT, "", text.lower())
    begin = re.search(_BEGIN, text)
    body, ended, after = text[begin.end() :].partition("end") if begin else ("", "", "")
    if begin is None or not ended:
        raise InputError(
            "expected a line 'begin', the numbers of rows and columns, the rows, and 'end'"
        )
    options = f"{text[: begin.start()]};\n{after}"
    if (
        "v-representation" in options
        or re.search(r"(?m)^\s*hull\s*;?$", options)
        or re.search(r"\bhull\b", after)
        or (lists_vertices and "h-representation" not in options)
    ):
        raise InputError("it lists vertices; only an H-representation can be sampled")
    if re.search(_BEGIN, after):
        raise InputError("it has a second 'begin'; save one polytope in each file")
    if changed := re.search(r"\b(project|eliminate)\s+\d", options):
        raise InputError(f"the option {changed[1]!r} is not supported; remove it")
    rows = _rows(body, begin[1], int(begin[2]))
    senses = np.where(_equalities(options, len(rows)), EQUAL, AT_MOST)
    nonnegative = re.search(r"(?m)(^|representation)\s*nonnegative\b", options)
    return as_arguments([Rows(-rows[:, 1:], rows[:, 0], senses)]) | {
        "bounds": (0, None) if nonnegative else None
    }


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of ``Polytope``. The ending ``.ext`` is that of a list of vertices."""
    with reading(path, "a cdd polytope") as file:
        return _parse(decode(file.read()).replace("\r", "\n"), Path(path).suffix.lower() == ".ext")
