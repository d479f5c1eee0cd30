"""A report's title and units, checked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from collocus.errors import InputError, listing
from collocus.plot.labels import Labels, split_unit


def checked_title(title: object) -> str | None:
    if not isinstance(title, str | None):
        raise InputError(f"title: expected text, got {title!r}")
    return title


def checked_units(units: object, names: Sequence[str], is_complete: bool = True) -> dict[str, str]:
    """Units by full name. They may be given by a name without the unit that ends it.

    Unless the list of names ``is_complete``, as before a study's first result, others are kept too.
    """
    if units is None:
        return {}
    if not isinstance(units, Mapping) or not all(isinstance(u, str) for u in units.values()):
        raise InputError(f"units: expected a dict such as {{'load': 'kN'}}, got {units!r}")
    found = {}
    for given, unit in units.items():
        matches = [given] if given in names else [n for n in names if split_unit(n)[0] == given]
        if len(matches) > 1:
            raise InputError(f"units: {given!r} could be any of {listing(matches)}")
        if not matches and is_complete:
            raise InputError(
                f"units: there is nothing named {given!r} among {listing(list(names), 20)}"
            )
        found[matches[0] if matches else str(given)] = unit.strip()
    return found


def from_unit_row(units: Mapping[str, str]) -> dict[str, str]:
    """Units as a table's row of them has them, without their brackets."""
    return {
        name: unit[1:-1].strip() if unit[0] + unit[-1] in ("()", "[]") else unit
        for name, unit in units.items()
        if unit
    }


def labels_for(names: Sequence[str], units: Mapping[str, str]) -> Labels:
    """Labels that keep any two names apart."""
    counts = Counter(split_unit(name)[0] for name in set(names))
    return Labels(units, frozenset(name for name in names if counts[split_unit(name)[0]] > 1))
