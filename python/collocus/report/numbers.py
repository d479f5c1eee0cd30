"""Numbers as a reader wants them: rounded to what their intervals support."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

from collocus.summaries.plain import Data, ends

_MOST_DIGITS = 6
"""Past this many, an interval is narrower than anything that a simulator means."""
_UNBOUNDED_DIGITS = 3
_ROUNDING = 1e-12
_WRITTEN_OUT = range(-4, 9)
"""The powers of ten that are written without an exponent."""


def _written(x: Decimal) -> str:
    if x == 0:
        return "0"
    text = f"{x:,f}" if x.adjusted() in _WRITTEN_OUT else f"{x:e}".replace("e+", "e")
    return text.replace("-", "\N{MINUS SIGN}")


def _at_place(x: float, place: int, way: str) -> Decimal:
    """Rounded to a multiple of 10^place, once the errors of binary arithmetic are taken off."""
    return Decimal(f"{x:.14g}").quantize(Decimal(1).scaleb(place), way)


def number(value: float | None, digits: int = 4) -> str:
    """To so many significant digits, but with every whole digit that is written."""
    if value is None:
        return "unknown"
    exact = Decimal(repr(float(value)))
    digits = max(digits, exact.adjusted() + 1) if exact.adjusted() in _WRITTEN_OUT else digits
    return rough(value, digits)


def rough(value: float, digits: int = 2) -> str:
    """To so many significant digits."""
    return _written(Decimal(f"{value:.{digits}g}").normalize())


def percent(share: float) -> str:
    return f"{100 * share:.0f}%" if share >= 0.0995 else f"{rough(100 * share)}%"


def skill(quality: float) -> str:
    """The share of the variance that is explained, never rounded up to all of it."""
    if quality <= 0:
        return "none"
    return "over 99.9%" if quality > 0.999 else f"{100 * quality:.{int(quality > 0.9)}f}%"


def with_unit(text: str, unit: str) -> str:
    return text + unit if unit in ("", "%", "°") else f"{text}\N{NO-BREAK SPACE}{unit}"


def rounded(answer: Data, scale: float = 1) -> tuple[str, str | None, str | None]:
    """An answer's value and ends, times ``scale``. An infinite end is None.

    The half-width spans from 3 to 30 steps of the last digit, and the ends are rounded outward. A
    number that is small beside a lopsided interval keeps its first digit.

    >>> rounded({"value": 1523.4, "low": 1410.2, "high": 1671.9})
    ('1,520', '1,410', '1,680')
    """
    value, low, high = (float(x) * scale for x in ends(answer))
    if math.isnan(value):
        return "unknown", None, None
    half, size = high / 2 - low / 2, Decimal(repr(value)).adjusted() if value else 0
    if half == math.inf:
        place = size - _UNBOUNDED_DIGITS + 1
    elif half <= abs(value) * 10.0**-_MOST_DIGITS / 2:
        return (rough(value, _MOST_DIGITS),) * 3
    else:
        place = Decimal(half / 3).adjusted()

    def at_place(x: float, way: str) -> str:
        own = min(place, Decimal(f"{x:.14g}").adjusted()) if x and not low < 0 < high else place
        return _written(_at_place(x, own, way))

    return (
        at_place(value, ROUND_HALF_EVEN),
        at_place(low, ROUND_FLOOR) if low > -math.inf else None,
        at_place(high, ROUND_CEILING) if high < math.inf else None,
    )


def settled(answer: Data, size: float) -> Data:
    """An answer with 0 for any figure that is mere rounding beside its output's ``size``."""
    figures = {key: answer[key] for key in ("value", "low", "high")}
    return {key: 0.0 if x and abs(x) < _ROUNDING * size else x for key, x in figures.items()}


def interval_text(answer: Data, unit: str = "", scale: float = 1) -> str:
    """The interval alone, in words where it is infinite."""
    _, low, high = rounded(answer, scale)
    if low is None or high is None:
        if low is not None:
            return f"at least {with_unit(low, unit)}, with no upper bound"
        return (
            "unbounded" if high is None else f"at most {with_unit(high, unit)}, with no lower bound"
        )
    if low == high:
        return "exact up to rounding" if low == "0" else "sure to six digits"
    return f"{with_unit(low, unit if unit == '%' else '')} to {with_unit(high, unit)}"


def span(pair: Sequence[float | None], outward: bool = False, unit: str = "") -> str:
    """A range whose ends are None if infinite. Bounds that are proven are rounded ``outward``."""
    low, high = pair
    if low is None or high is None:
        if low is None and high is None:
            return "any value"
        end = with_unit(number(high if low is None else low, 6), unit)
        return f"at most {end}" if low is None else f"at least {end}"
    place = Decimal((high - low) or abs(high) / 1000).adjusted() - 2
    ways = (ROUND_FLOOR, ROUND_CEILING) if outward else (ROUND_HALF_EVEN,) * 2
    first, last = (
        _written(_at_place(x, place, way).normalize())
        for x, way in zip((low, high), ways, strict=True)
    )
    return with_unit(first if first == last else f"{first} to {last}", unit)
