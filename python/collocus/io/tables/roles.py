"""Columns of numbers that are not inputs: labels, time stamps, diagnostics, weights; and angles."""

import re
from functools import lru_cache

import numpy as np

from collocus._types import Floats
from collocus.io.tables.table import Column

_STAMP = {  # The parts of a time stamp from the greatest down, with their names and limits.
    "year": ("y|yy|yyyy|yr|year|jahr", 0, 2200),
    "month": ("m|mm|mo|mon|month|monat", 1, 12),
    "day": ("d|dd|dy|day|tag|doy|jday|day of year", 0, 366),
    "hour": ("h|hh|hr|hour|stunde", 0, 24),
    "minute": ("mm|mi|mn|min|minute", 0, 60),
    "second": ("ss|sec|second", 0, 60),
}
_CALENDAR = [(1900, 2100), (1, 12), (1, 31), (0, 24), (0, 60), (0, 60)]
_CLOCK = r"(time|date|datetime|date time|(time ?)?stamp|epoch)(\W.*)?"
_LABEL = r"(.+ )?(id|idx)|index|(row|record)( .+)?|unnamed.*|level \d"
_COUNTER = (
    r"((no|nr|num|number|index|run|case|sample|trial|eval|iter|iteration|draw|step|obs|observation"
    r"|point|reali[sz]ation|member|sim|simulation|scenario|experiment|test|seed"
    r"|time|std|order|i|#)( |$))+"
)
_LONGEST_SWEEP = 400  # Whole degrees and days of a year take fewer steps than this.
_DIAGNOSTIC = (
    r"(minus|neg)? ?(log|ln) ?(prob(ability)?|post(erior)?|prior|lik(e|elihood)?)( .+)?"
    r"|sample stats .+|deviance"
)
_BESIDE_DRAWS = (
    r"chain|draw|iter(ation)?|walker|step|lp|logp|chi2( .+)?|diverg\w+|(max )?energy( error)?"
    r"|tree ?depth|(n|num) (steps|leapfrog)|step ?size( bar)?|accept\w*( rate| stat| prob)?"
)
_WEIGHT = r"((sample|row|case|importance|posterior) ?)?(weights?|wt|wgt)"
_CHANCE = r"prob(ability|abilities)?( of occurrence)?( pct| percent)?"
_TALLY = r"counts?|freq(uency)?|occurrences?|multiplicity"
_COMPASS = r"dir(?!t|ect(?!ion))|heading|bearing|azimuth|\b(m?wd|degt|degm)\b"
_SPREAD = r"std|\bsd|dev\b|deviation|sigma|spr(ead|\b)|\bvar(iance|\b)|\berr"


@lru_cache
def _words(name: str) -> str:
    """A name as lower-case words, however they were joined."""
    return " ".join(re.findall(r"#|[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _is_named(column: Column, names: str) -> bool:
    return column.named and re.fullmatch(names, _words(column.name)) is not None


def _is_whole(values: Floats, low: float = 0, high: float = np.inf) -> bool:
    return bool(((values >= low) & (values <= high) & (values == np.round(values))).all())


def _time_stamp(columns: list[Column]) -> list[Column]:
    """The columns that spell a date. A stamp has a year or a day, and runs in order."""
    dated = 0  # How many columns, from the first, could be a full date and time.
    for column, limits in zip(columns, _CALENDAR, strict=False):
        if column.named or not _is_whole(column.present, *limits):
            break
        dated += 1
    if dated >= 3:
        return columns[:dated]
    parts: dict[str, Column] = {}
    short = [c for c in columns if len(c.name) < 16]
    for part, (names, low, high) in _STAMP.items():
        # MM is the month where mm is the minute, and a minute needs its hour.
        for column in sorted(short, key=lambda c: c.name == "mm"):
            free = column not in parts.values() and (part != "minute" or "hour" in parts)
            if (
                free
                and _is_named(column, rf"({names})( \d)?")
                and _is_whole(column.present, low, high)
            ):
                parts.setdefault(part, column)
    # Single letters, such as d and h, are more often a diameter and a height.
    if len(parts) < 2 or not any(len(parts[p].name) > 1 for p in parts.keys() & {"year", "day"}):
        return []
    time = sum(c.numbers * 400.0**-rank for rank, c in enumerate(parts.values()))
    steps = np.diff(time)
    # Joined files and typical years step back now and then. A full date counts in any order.
    in_order = 4 * min((steps < 0).sum(), (steps > 0).sum()) <= np.count_nonzero(steps) / 2
    full = parts.keys() >= {"year", "month", "day"} and parts["year"].present.min() >= 1900
    return list(parts.values()) if in_order or full else []


def _is_packed_date(values: Floats) -> bool:
    """Whether numbers are dates such as 20200131, with or without a time of day, in order."""
    if not re.fullmatch(r"(19|20)\d{6}(\d\d){0,3}", first := f"{values[0]:.15g}"):
        return False
    days, steps = values // 10 ** (len(first) - 8), np.diff(values)
    is_date = _is_whole(days // 100 % 100, 1, 12) and _is_whole(days % 100, 1, 31)
    return is_date and _is_whole(days, 19e6, 21e6) and (steps > 0).sum() > 8 * (steps < 0).sum()


def is_counter(column: Column, is_first: bool) -> bool:
    """Whether a column is a row number or a clock, by its name and its values."""
    values = column.present
    if _is_named(column, _LABEL):
        return _is_whole(values) and len(np.unique(values)) == len(values)
    if re.fullmatch(_CLOCK, column.name.casefold()):
        return bool((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())
    if len(values) < 3 or values[0] % 1:
        return False
    if _is_named(column, _COUNTER):  # Rows may have been filtered out, or sorted since.
        steps = np.diff(np.sort(values))
        return _is_whole(steps, 1) and 2 * (steps == 1).sum() > len(steps)
    is_long = not column.named or len(values) > _LONGEST_SWEEP
    return is_first and is_long and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def time_columns(columns: list[Column]) -> list[Column]:
    """The columns that tell when each row was taken, in the table's order."""
    numeric = [c for c in columns if c.kind == "number" and c.present.size]
    found = [c for c in numeric if _is_packed_date(c.present)] + _time_stamp(numeric)
    is_clock = [c for c in columns if c.kind != "empty" and re.fullmatch(_CLOCK, c.name.casefold())]
    return [c for c in columns if c.kind == "date" or c in found or c in is_clock]


def not_inputs(columns: list[Column]) -> dict[str, str]:
    """Why each column of numbers that is no input is left out, by its name."""
    numeric = [c for c in columns if c.kind == "number"]
    labels = [c for c in numeric if is_counter(c, c is columns[0])]
    first_named = next((j for j, c in enumerate(columns) if c.named), None)
    for j, c in enumerate(columns if first_named is not None else []):
        if not c.named and c.kind == "number" and _is_whole(c.present):
            labels += [c] if j < (first_named or 0) or _is_whole(np.diff(c.present), 1) else []
    labels += [c for c in numeric if c.name.startswith("__index_level_")]
    sampler = [c for c in numeric if c.name.endswith("__") or _is_named(c, _DIAGNOSTIC)]
    sampler = [c for c in sampler if c not in labels]
    if sampler or sum(_is_named(c, "chain|walker|draw|iter(ation)?") for c in numeric) > 1:
        sampler += [c for c in numeric if _is_named(c, _BESIDE_DRAWS)]
    found = {
        "row numbers or a clock": labels if len(numeric) > 1 else [],
        "a sampler's diagnostics": sampler,
        "a time stamp": _time_stamp(numeric)
        + [c for c in numeric if c.present.size and _is_packed_date(c.present)],
    }
    return {
        c.name: f"{why}; list them in --columns to use them" for why in found for c in found[why]
    }


def is_log_weights(column: Column) -> bool:
    """Whether a column is named as importance and nested samplers name their weights' logs."""
    return _is_named(column, f"(log|ln) ?(w|{_WEIGHT})")


def looks_like_weights(column: Column) -> bool:
    """Whether a column may say how often each row occurs, by its sum or by its name and spread."""
    x = column.present
    if not 0 <= x.min() < x.max() < 1e100:
        return False
    miss = min(abs(x.sum() - 1), abs(x.sum() - 100))
    if len(x) > 2 and miss < 0.01 * x.sum():
        decimals = next((d for d in range(7) if np.allclose(x, x.round(d), 1e-7, 0)), 7)
        rounding = 10.0**-decimals * np.sqrt(len(x))  # Over three deviations of the sum's.
        if miss <= rounding if decimals else miss == 0 and len(np.unique(x)) > 2:
            return True
    if _is_named(column, _TALLY):
        return _is_whole(x) and bool(x.min() <= 1 or x.std() > x.mean() / 2)
    # Weights of rows reach down to 1 or vary widely; the weights of bodies have units, or do not.
    if _is_named(column, _WEIGHT) and not (column.unit.strip("-[]()") or column.suffix):
        return bool(x.min() <= 1 or x.std() > x.mean() / 3)
    return _is_named(column, _CHANCE)


def looks_like_compass(column: Column) -> bool:
    """Whether a column may be a direction in degrees, and not the spread of one."""
    low, high, words = column.present.min(), column.present.max(), _words(column.name)
    if low < -180 or high > 360 or re.search(_SPREAD, words):
        return False
    if re.search(_COMPASS, f"{words} {column.unit.casefold()}"):
        return bool(high - low > 2 * np.pi)
    return bool(0 <= low < 5 and high > 355)
