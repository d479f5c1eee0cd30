"""Reading text cells as numbers, gaps or text."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from collocus._types import Flags, Floats
from collocus.errors import InputError, listing
from collocus.io.numbers import pattern, rewrites

COMMENT = r"^\s*(#+|%+|!+|//)\s*"
GAP = "(?i:|--?|[\u2013\u2014.?]|#?n/?a|n\\.a\\.|<na>|-?nan|null|none)"
_NUMBER = {mark: pattern(mark, grouped=True) for mark in ".,"}
_QUANTITY = r"[+-]?\d[\d.,]*(?![eEdD][+-]?\d)\s?(?P<unit>[^\W\d_]\S*|\u00b0\S*)"
_DATE = r".{0,40}?(\d[-/.]\w+[-/.]\d|\d:\d\d).*|\d+ \w+ \d{4}|\w+ \d+, \d{4}|\d{4}-\d\d"
_KINDS = re.compile(
    f"(?P<gap>{GAP})|(?P<number>{'|'.join(_NUMBER.values())})"
    f"|(?P<date>{_DATE})|(?P<quantity>{_QUANTITY})"
)
_THREADED_ROWS = 20_000  # Below this, starting threads takes longer than the work.


class Reading(NamedTuple):
    numbers: Floats  # NaN at gaps and text.
    is_text: Flags
    suffix: str = ""


def kind_of(cell: str) -> str:
    """One of gap, number, date, quantity (a number with a unit) and word."""
    return str(found.lastgroup) if (found := _KINDS.fullmatch(cell.strip())) else "word"


def floats(array: Any) -> Floats:
    """An Arrow array of numbers or booleans as float64, with NaN for nulls."""
    array = pc.cast(array, pa.float64(), safe=False)
    if array.null_count:
        array = pc.coalesce(array, pc.divide(*[pc.cast(array.is_valid(), pa.float64())] * 2))
    # Arrow's own conversions import pandas, which takes longer than reading most files.
    return np.concatenate([[], *map(np.from_dlpack, getattr(array, "chunks", [array]))])


def matches(cells: Any, regex: str) -> Flags:
    """Which cells of an Arrow array hold a match."""
    return floats(pc.match_substring_regex(cells, regex)) > 0


def _plain(cells: Any) -> Reading | None:
    """The quick way, for a column of empty cells and numbers as C writes them."""
    try:
        if pc.min(lengths := pc.binary_length(cells)).as_py() == 0:
            cells = pc.if_else(pc.cast(lengths, pa.bool_()), cells, pa.nulls(len(cells)))
        return Reading(floats(cells), np.zeros(len(cells), dtype=bool))
    except pa.ArrowInvalid:
        return None


def _bare(cells: Any) -> tuple[Any, str]:
    """The cells without padding, or a unit that all their numbers share; and that unit."""
    cells = pc.utf8_trim(cells, ' \t\u00a0"')
    numeric = cells.filter(pc.match_substring_regex(cells, r"^[+-]?\d"))
    found = _KINDS.fullmatch(str(numeric[0])) if len(numeric) else None
    if found and found["unit"] and pc.all(pc.ends_with(numeric, found["unit"])).as_py():
        return pc.replace_substring_regex(cells, rf"\s?\Q{found['unit']}\E$", ""), found["unit"]
    return cells, ""


def read_column(cells: Any, mark: str) -> Reading:
    """Reads a column with the given decimal mark."""
    if mark == "." and (plain := _plain(cells) or _plain(pc.ascii_trim_whitespace(cells))):
        return plain
    cells, suffix = _bare(cells)
    is_number = pc.match_substring_regex(cells, f"^{_NUMBER[mark]}$")
    text = pc.if_else(is_number, cells, pa.nulls(len(cells)))
    for old, new in rewrites(mark):
        if pc.any(pc.match_substring_regex(text, old)).as_py():
            text = pc.replace_substring_regex(text, old, new)
    numbers = floats(text) / np.where(floats(pc.ends_with(cells, "%")), 100, 1)
    return Reading(numbers, np.isnan(numbers) & ~matches(cells, f"^{GAP}$"), suffix)


def _decimal_marks(columns: list[Any], names: list[str]) -> list[str]:
    """Each column's mark: the one that makes more of it numbers, or else that of the others."""
    marks, doubtful = [], []
    for cells, name in zip(columns, names, strict=True):
        cells = _bare(cells)[0]
        point, comma = (matches(cells, f"^{_NUMBER[mark]}$") for mark in ".,")
        marks.append("" if point.sum() == comma.sum() else ".,"[int(comma.sum() > point.sum())])
        if not marks[-1] and (either := point & comma & matches(cells, "[.,]")).any():
            doubtful.append(f"{str(cells[int(either.argmax())])!r} in column {name!r}")
    if len(shared := set(marks) - {""}) != 1 and doubtful:
        raise InputError(
            f"{listing(doubtful, len(doubtful))} could hold a decimal mark or a thousands mark; "
            "pass --decimal , or --decimal ."
        )
    return [mark or max(shared, default=".") for mark in marks]


def read_columns(columns: dict[str, Any], dated: list[bool], decimal: str | None) -> list[Reading]:
    """Reads columns of text by name. Those that are ``dated`` are known to hold no numbers."""
    cells = list(columns.values())

    def read(j: int, mark: str) -> Reading:
        if dated[j]:
            return Reading(np.full(len(cells[j]), np.nan), floats(pc.binary_length(cells[j])) > 0)
        return read_column(cells[j], mark)

    def has_commas(column: Any) -> bool:
        sample = pc.match_substring(column, ",")
        return bool(matches(column.filter(sample), r"^[^A-Za-z,]*,\d").any())

    if decimal is None and any(not d and has_commas(c) for c, d in zip(cells, dated, strict=True)):
        marks = _decimal_marks(cells, list(columns))
    else:
        marks = [decimal or "."] * len(cells)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if len(cells[0]) > _THREADED_ROWS else map
        return list(each(read, range(len(cells)), marks))
