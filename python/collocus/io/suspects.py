"""Numbers that are not what they seem: time stamps, row counters, missing-value codes, angles."""

from __future__ import annotations

import re

import numpy as np

from collocus._types import Floats
from collocus.io.tables import Column

_DATE_PARTS = {
    r"y|yy|yyyy|yr|year|jahr": (0, 2200),
    r"mm|mo|mon|month|monat": (1, 12),
    r"d|dd|dy|day|tag": (1, 31),
    r"doy|jday|day.?of.?year": (0, 366),
}
_TIME_PARTS = {r"h|hh|hr|hour|stunde": (0, 24), r"mm|mi|mn|min|minute|ss|sec|second": (0, 60)}
_COUNTER = (
    r"(time|date|datetime|time.?stamp|epoch|index|idx|id|row|record|no|nr|unnamed: \d+)(\W.*)?"
)
_COMPASS = r"dir|heading|bearing|azimuth|\b(m?wd|degt|degm)\b"
_CODES = np.array(
    [
        99,
        99.9,
        99.99,
        999,
        999.9,
        999.25,
        999.99,
        9999,
        9999.9,
        99999,
        999999,
        32767,
        32768,
        9.96921e36,
    ]
)
_CODES = np.concatenate([_CODES, -_CODES])


def _present(numbers: Floats) -> Floats:
    gaps = np.isnan(numbers)
    return numbers[~gaps] if gaps.any() else numbers


def _whole_within(column: Column, low: float, high: float) -> bool:
    values = _present(column.numbers)
    return bool(((values >= low) & (values <= high) & (values == np.round(values))).all())


def _is_part(column: Column, parts: dict[str, tuple[int, int]]) -> bool:
    name = re.sub(r"_\d$", "", column.name).casefold()
    return any(re.fullmatch(key, name) and _whole_within(column, *parts[key]) for key in parts)


def time_stamp_columns(columns: list[Column]) -> list[Column]:
    """The columns that together spell a date, such as ``YY MM DD hh mm``."""
    calendar = [(1900, 2100), (1, 12), (1, 31), (0, 24), (0, 59), (0, 60)]
    leading: list[Column] = []
    for column, limits in zip(columns, calendar, strict=False):
        if column.named or not _whole_within(column, *limits):
            break
        leading.append(column)
    if len(leading) >= 3:
        return leading
    parts = [c for c in columns if _is_part(c, _DATE_PARTS | _TIME_PARTS)]
    # Single letters, such as d and h, are more often a diameter and a height.
    dated = any(len(c.name) > 1 and _is_part(c, _DATE_PARTS) for c in parts)
    return parts if dated and len(parts) > 1 else []


def is_counter(column: Column, is_first: bool) -> bool:
    """Whether a column is a row number or a clock, by its name and its values."""
    values = _present(column.numbers)
    if not column.named:
        return (
            is_first
            and len(values) > 2
            and values[0] in (0, 1)
            and bool((np.diff(values) == 1).all())
        )
    if not re.fullmatch(_COUNTER, column.name.casefold()):
        return False
    steps = np.diff(values)
    if re.fullmatch(r"index|idx|id|row|record|unnamed: \d+", column.name.casefold()):
        return _whole_within(column, 0, np.inf) and len(np.unique(values)) == len(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def likely_codes(numbers: Floats) -> list[float]:
    """The usual missing-value codes that occur in a column far from its other values."""
    values = _present(numbers)
    if values.size == 0 or max(-values.min(), values.max()) < _CODES[0]:
        return []
    suspects = values[np.abs(values) >= _CODES[0]]
    # A code stored in single precision is off in its eighth digit.
    seen = np.unique(suspects[np.isin(suspects.astype(np.float32), _CODES.astype(np.float32))])
    others = values[~np.isin(values, seen)]
    if others.size == 0:
        return [float(code) for code in seen]
    low, high = others.min(), others.max()
    codes = []
    for code in seen:
        copies = np.count_nonzero(values == code)
        piled_up = copies >= max(5, 0.02 * len(values))
        if max(low - code, code - high) > (0.1 if piled_up else 1.0) * (high - low):
            codes.append(float(code))
    return codes


def looks_like_compass(column: Column, values: Floats) -> bool:
    low, high = values.min(), values.max()
    if low < -180 or high > 360:
        return False
    if re.search(_COMPASS, f"{column.name} {column.unit}".casefold()):
        return bool(high - low > 2 * np.pi)
    return bool(0 <= low < 5 and high > 355)
