"""Reading text cells as numbers, gaps or text."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from collocus._types import Flags, Floats
from collocus.errors import InputError, listing
from collocus.io.numbers import pattern, rewrites

COMMENT = r"^\s*(#+|%+|!+|//|@\s)\s*"
GAP = "(?i:|--?|[\u2013\u2014.?]|#?n/?a|n\\.a\\.|<na>|-?nan|null|none)"
_NUMBER = {mark: pattern(mark, grouped=True) for mark in ".,"}
_QUANTITY = r"[+-]?\d[\d.,]*(?![eEdD][+-]?\d)\s?(?P<unit>[^\W\d_]\S*|\u00b0\S*)"
_DATE = r".{0,40}?(\d[-/.]\w+[-/.]\d|\d:\d\d).*|\d+ \w+ \d{4}|\w+ \d+, \d{4}|\d{4}-\d\d"
_KINDS = re.compile(
    f"(?P<gap>{GAP})|(?P<number>{'|'.join(_NUMBER.values())})"
    f"|(?P<date>{_DATE})|(?P<quantity>{_QUANTITY})"
)
_NAN = pa.Array.from_buffers(pa.float64(), 1, [None, pa.py_buffer(np.array([np.nan]))])[0]
_SETTLING_ROWS = 1000  # The first rows of a column usually leave no doubt about its decimal mark.
_THREADED_ROWS = 20_000  # Below this, starting threads takes longer than the work.


class Reading(NamedTuple):
    numbers: Floats  # NaN at gaps and text.
    is_text: Flags
    suffix: str = ""


@lru_cache(maxsize=1 << 14)  # Each step looks at the same few lines.
def kind_of(cell: str) -> str:
    """One of gap, number, date, quantity (a number with a unit) and word."""
    return str(found.lastgroup) if (found := _KINDS.fullmatch(cell.strip())) else "word"


def _to_numpy(array: Any) -> Any:
    # Arrow's own conversion imports pandas, which takes longer than reading most files.
    chunks = [np.from_dlpack(chunk) for chunk in getattr(array, "chunks", [array])]
    return np.concatenate(chunks) if chunks else np.empty(0)


def flags(array: Any) -> Flags:
    """An Arrow array of booleans or counts, with no nulls, as NumPy flags."""
    return np.asarray(_to_numpy(array.cast(pa.bool_()).cast(pa.uint8())), dtype=bool)


def floats(array: Any) -> Floats:
    """An Arrow array as float64, with NaN for nulls."""
    array = array.cast(pa.float64(), safe=False)
    return np.asarray(_to_numpy(pc.coalesce(array, _NAN) if array.null_count else array))


def matches(cells: Any, regex: str) -> Flags:
    """Which cells of an Arrow array hold a match."""
    return flags(pc.match_substring_regex(cells, regex))


def _plain(cells: Any) -> Reading | None:
    """The quick way, for a column of empty cells and numbers as C writes them."""
    try:
        if pc.min(lengths := pc.binary_length(cells)).as_py() == 0:
            cells = pc.if_else(pc.cast(lengths, pa.bool_()), cells, pa.nulls(1, pa.string())[0])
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
    if mark == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
        pointed = cells if mark == "." else pc.replace_substring(cells, ",", ".")
        if plain := _plain(pointed) or _plain(pc.ascii_trim_whitespace(pointed)):
            return plain
    cells, suffix = _bare(cells)
    is_number = pc.match_substring_regex(cells, f"^{_NUMBER[mark]}$")
    text = pc.if_else(is_number, cells, pa.nulls(1, pa.string())[0])
    for old, new in rewrites(mark):
        if pc.any(pc.match_substring_regex(text, old)).as_py():
            text = pc.replace_substring_regex(text, old, new)
    numbers = floats(text) / np.where(flags(pc.ends_with(cells, "%")), 100, 1)
    return Reading(numbers, np.isnan(numbers) & ~matches(cells, f"^{GAP}$"), suffix)


def _decimal_marks(columns: list[Any], names: list[str]) -> list[str]:
    """Each column's mark: the one that makes more of it numbers, or else that of the others."""
    marks, doubtful = [], []
    for cells, name in zip(columns, names, strict=True):
        for part in (cells[:_SETTLING_ROWS], cells):
            bare = _bare(part)[0]
            point, comma = (matches(bare, f"^{_NUMBER[mark]}$") for mark in ".,")
            if abs(point.sum() - comma.sum()) > _SETTLING_ROWS // 10:
                break
        marks.append("" if point.sum() == comma.sum() else ".,"[int(comma.sum() > point.sum())])
        if not marks[-1] and (either := point & comma & matches(bare, "[.,]")).any():
            doubtful.append(f"{str(bare[int(either.argmax())])!r} in column {name!r}")
    if len(shared := set(marks) - {""}) != 1 and doubtful:
        raise InputError(
            f"{listing(doubtful, len(doubtful))} could hold a decimal mark or a thousands mark; "
            "pass --decimal , or --decimal ."
        )
    return [mark or max(shared, default=".") for mark in marks]


def read_columns(columns: dict[str, Any], dated: list[bool], decimal: str | None) -> list[Reading]:
    """Reads columns of text by name. Those that are ``dated`` are known to hold no numbers."""
    cells, marks = list(columns.values()), [decimal or "."] * len(columns)

    def quickly(j: int) -> Reading | None:
        if dated[j]:
            return Reading(np.full(len(cells[j]), np.nan), flags(pc.binary_length(cells[j])))
        return None if decimal == "," else _plain(cells[j])

    def fully(j: int) -> Reading:
        return (found[j] if dated[j] or marks[j] == "." else None) or read_column(
            cells[j], marks[j]
        )

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if len(cells[0]) > _THREADED_ROWS else map
        found = list(each(quickly, range(len(cells))))
        others = (column for column, plain in zip(cells, found, strict=True) if not plain)
        if decimal is None and any(matches(column, r"^[^A-Za-z,]*,\d").any() for column in others):
            marks = _decimal_marks(
                [c[:0] if d else c for c, d in zip(cells, dated, strict=True)], [*columns]
            )
        return list(each(fully, range(len(cells))))
