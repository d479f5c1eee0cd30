"""Names and their units, as axes and sentences show them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from collocus.rules.importance import STRATUM
from collocus.rules.outputs import UNNAMED

_SYMBOL = (
    r"(?:[pnuµμmcdhkMGT]?(?:m|s|g|t|Pa|W|Wh|VA|N|Nm|J|eV|V|A|Hz|bar|mol|M|L|l|K|T|Ω|rad|cal)"
    r"|°[CFKT]?|deg\w*|%|C|F|sec\w*|min\w*|hr?|hours?|d|days?|yr|years?|rpm|kts?|knots|mph|kph|ft|in"
    r"|psi|ksi|atm|lb[sf]?|pp[mb]|dB\w?|met(?:er|re)s|kelvin|cycles|EUR|USD|GBP|[$€£]|1(?=/))"
    r"(?:\^?-?\d|[²³])?"
)
_UNIT = re.compile(rf"{_SYMBOL}(?:\s?[-/*·. ]\s?{_SYMBOL})*|-")
_BRACKETED = re.compile(r"(.*?\S)(\s*)(?:\(([^()]+)\)|\[([^][]+)\])")
_NO_UNIT = ("-", "1")


def split_unit(name: str) -> tuple[str, str]:
    """A column's name without the unit that ends it, and that unit.

    Round brackets also hold remarks and arguments, so they must hold known symbols. Square ones may
    hold anything but an index.

    >>> split_unit("wind speed (m/s)"), split_unit("load (port)"), split_unit("x[0]")
    (('wind speed', 'm/s'), ('load (port)', ''), ('x[0]', ''))
    """
    if not (found := _BRACKETED.fullmatch(name)):
        return name, ""
    bare, gap, unit = found[1], found[2], (found[3] or found[4]).strip()
    is_argument = not gap and (len(bare) == 1 == len(unit) or unit == "t")  # As in f(s) or load(t).
    is_known = _UNIT.fullmatch(unit) and not is_argument
    return (
        (bare, unit)
        if is_known or (found[4] and gap and not re.fullmatch(r"[\d, ]+", unit))
        else (name, "")
    )


@dataclass(frozen=True)
class Labels:
    """How to call each input and output."""

    units: Mapping[str, str] = field(default_factory=dict)
    """Those that were stated, which take the place of any in a name."""
    whole: frozenset[str] = frozenset()
    """Names that only their units tell apart."""

    def name(self, name: str) -> str:
        if name in self.whole:
            return name
        return {UNNAMED: "simulator output", STRATUM: "stratum"}.get(name) or split_unit(name)[0]

    def prose(self, name: str) -> str:
        """A name within a sentence."""
        return f"the {self.name(name)}" if name in (UNNAMED, STRATUM) else self.name(name)

    def unit(self, name: str) -> str:
        unit = self.units.get(name, split_unit(name)[1])
        return "" if unit in _NO_UNIT else unit

    def axis(self, name: str) -> str:
        unit = self.unit(name)
        bare = split_unit(name)[0] if name in self.whole else self.name(name)
        return f"{bare} ({unit})" if unit else bare

    def along(self, series: str, axis: str | None) -> str:
        """The label of a series' axis, whether or not an output gives that axis."""
        return f"index within {self.name(series)}" if axis is None else self.axis(axis)
