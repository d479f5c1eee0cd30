"""Reading text cells as numbers, gaps or text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from collocus._types import Flags, Floats

GAPS = (
    "",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "-nan",
    "null",
    "none",
)
_SPACES = "[ '\u00a0\u202f\u2009\u2019]"  # All are used to group thousands.


def _pattern(decimal: str, group: str) -> str:
    digits = rf"(\d+|[1-9]\d{{0,2}}(({group}|{_SPACES})\d{{3}})+)"
    number = rf"{digits}(,\d+)?" if decimal == "," else rf"{digits}(\.\d*)?|\.\d+"
    return rf"^[+\-\x{{2212}}]?({number})([eEdD][+-]?\d+)?%?$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", r"\.")}
_EITHER = re.compile("|".join(_PATTERNS.values()).replace(r"\x{2212}", "\u2212"))
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]*(?![eEdD][+-]?\d)\s?([^\W\d_]\S*|\u00b0\S*)")
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+|\d:\d\d|^\d+ \w+ \d{4}$|^\w+ \d+, \d{4}$|^\d{4}-\d\d$")


def is_number(cell: str) -> bool:
    return _EITHER.match(cell.strip()) is not None


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAPS


def is_date(cell: str) -> bool:
    return _DATE.search(cell) is not None and not is_number(cell)


def _to_numpy(array: Any) -> Any:
    # Arrow's own conversion imports pandas, which takes longer than reading most files.
    chunks = getattr(array, "chunks", [array])
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks]) if chunks else np.empty(0)


def flags(array: Any) -> Flags:
    """An Arrow array of booleans or counts, with no nulls, as NumPy flags."""
    return np.asarray(_to_numpy(pc.cast(pc.cast(array, pa.bool_()), pa.uint8())), dtype=bool)


def floats(array: Any) -> Floats:
    """An Arrow array as float64, with NaN for nulls."""
    array = pc.cast(array, pa.float64(), safe=False)
    return np.asarray(array if array.null_count else _to_numpy(array))


@dataclass(frozen=True)
class Reading:
    """A column of cells, read as numbers with one decimal mark."""

    numbers: Floats
    """NaN at gaps and text."""
    is_text: Flags


def _read(cells: Any, decimal: str, is_filled: Flags) -> Reading:
    matches = pc.match_substring_regex(cells, _PATTERNS[decimal])
    plain = pc.if_else(matches, cells, None)
    for old, new in (("," if decimal == "." else ".", ""), (",", "."), ("\u2212", "-")):
        plain = pc.replace_substring(plain, old, new)
    if pc.any(pc.match_substring_regex(plain, r"[^\d.eE-]")).as_py():
        plain = pc.replace_substring_regex(plain, rf"{_SPACES}|^\+|%", "")
        plain = pc.replace_substring_regex(plain, "[dD]", "e")
    numbers = floats(plain)
    numbers = np.where(flags(pc.ends_with(cells, "%")), numbers / 100, numbers)
    return Reading(numbers, is_filled & ~flags(matches))


def read_plain(cells: Any) -> Reading | None:
    """The reading of a column that holds only numbers as programs write them, and empty cells."""
    try:
        if pc.min(pc.binary_length(cells)).as_py() == 0:
            cells = pc.if_else(pc.equal(cells, ""), None, cells)
        numbers = floats(cells)
    except pa.ArrowInvalid:
        return None
    return Reading(numbers, np.zeros(len(numbers), dtype=bool))


def readings(cells: Any, decimal: str | None) -> dict[str, Reading]:
    """The column's best readings, by decimal mark: two if either could be meant."""
    cells = pc.utf8_trim(cells, ' \t\u00a0"')
    is_filled = ~flags(pc.is_in(pc.utf8_lower(cells), pa.array(GAPS)))
    if is_filled.any() and (unit := _WITH_UNIT.fullmatch(str(cells[int(is_filled.argmax())]))):
        shared = flags(pc.ends_with(cells, unit[1]))
        if shared[is_filled].all():
            cells = pc.if_else(
                shared,
                pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(cells, 0, -len(unit[1]))),
                cells,
            )
    found = {mark: _read(cells, mark, is_filled) for mark in decimal or ".,"}
    fewest = min(reading.is_text.sum() for reading in found.values())
    return {mark: reading for mark, reading in found.items() if reading.is_text.sum() == fewest}
