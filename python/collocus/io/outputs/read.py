"""From a run's files to its outputs. A file's content decides how it is read."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from collocus._types import Floats, as_floats
from collocus.errors import InputError, listing
from collocus.io.files import reading
from collocus.io.outputs import columns, endings, named
from collocus.io.outputs.pairs import mentions
from collocus.io.outputs.places import Place
from collocus.io.outputs.reductions import is_axis_name, is_rising, reduced
from collocus.io.outputs.text import Text, quoted, text_of

if TYPE_CHECKING:
    from collocus.io.tables import Table

_NOT_TEXT = re.compile(r"\.(xls[xmb]?|ods|parquet|pq|npy|gz|bz2|zst)")
_LOGS = {".log", ".out", ".json"}
"""Where content cannot tell a line of chatter from a line of names, these hold chatter."""
_UNNAMED = "output"


class Reading(NamedTuple):
    """What a run's files hold."""

    values: Any
    """A number, a list, or a dict of them by name."""
    units: dict[str, str]
    """For the outputs that come from a table with a row of units."""
    axes: dict[str, Floats]
    """For those from a table with an axis, such as a column of times, that column."""
    axis_labels: Mapping[str, str] = MappingProxyType({})
    """For the same outputs, that column's name and unit."""


class _InTable(NamedTuple):
    value: Any
    unit: str
    axis: Floats | None
    axis_label: str


def _reduced(place: Place, values: Any, times: Any = None) -> Any:
    if place.reduction is None:
        return values
    series = np.atleast_1d(as_floats(values, place.name))
    if series.ndim != 1 or not series.size:
        raise InputError(f"{place.name} is not a series of numbers, so it has no {place.reduction}")
    return reduced(series, place.reduction, times)


def _from_table(table: Table, places: Sequence[Place]) -> dict[str, Any]:
    numeric = [c for c in table.columns if c.kind in ("number", "empty")]
    rising = [c for c in numeric if len(numeric) > 1 and is_rising(c.numbers)]
    named_axis = next((c.numbers for c in rising if is_axis_name(c.name)), None)
    # A first column that rises will do to line up series, but may be no measure to average over.
    is_first = bool(rising) and rising[0] is numeric[0] and len(table.lines) > 1
    axis = rising[0].numbers if named_axis is None and is_first else named_axis
    name, unit = next(((c.name, c.unit) for c in rising if c.numbers is axis), ("", ""))
    label = f"{name} [{unit.strip('()[]')}]" if unit else name
    found = {}
    for place in places or [Place(c.name, c.name) for c in numeric]:
        column = columns.numbers_of(table, place.where)
        values = column.numbers if len(column.numbers) > 1 else column.numbers[0]
        found[place.name] = _InTable(_reduced(place, values, named_axis), column.unit, axis, label)
    return found


def _from_json(content: Any, places: Sequence[Place]) -> Any:
    if not places:
        if isinstance(content, dict):
            return endings.json_outputs(content)
        return endings.json_numbers(_UNNAMED, content)
    if isinstance(content, list) and len(places) == 1 and places[0].kind is None:
        content = (
            content if any(isinstance(x, dict) for x in content) else {places[0].where: content}
        )
    return {
        p.name: _reduced(p, endings.json_numbers(p.name, endings.at_path(content, p.where)))
        for p in places
    }


def _may_stand_for(numbers: list[float], names: list[str], tail: str) -> bool:
    """Bare numbers are not a name's if a line gives it another, or if they end a table of it."""
    if len(names) == 1 < len(numbers) and re.search(rf"(?<!\w){re.escape(names[0])}\s", tail):
        return False
    return not any(mentions(tail, name) for name in names)


def _from_log(text: Text, wanted: Sequence[str]) -> Any:
    """Named values come first. A last line of bare numbers stands for names that have none."""
    lines = [line for line in text.tail.split("\n") if line.strip()]
    pairs = named.last_of(text, set(wanted)) if wanted else named.last_of_all(text)
    shown = endings.displayed(lines)
    found: dict[str, Any] = {
        name: shown[name] if name in shown and not pair.text else named.number_in(pair)
        for name, pair in pairs.items()
        if wanted or pair.text or name in shown
    }
    if wanted and len(found) == len(wanted):
        return found
    if text.is_short or wanted:
        found = named.values_first(text.tail, wanted) | found
    if text.is_short and not found:
        found = dict(named.names_first(lines))
    numbers = endings.last_numbers(lines)
    if not numbers and wanted and not found and len(shown) == 1 and "ans" in shown:
        numbers = np.ravel(shown["ans"]).tolist()
    if not _may_stand_for(numbers, [name for name in wanted if name not in found], text.tail):
        numbers = []
    bare = numbers[0] if len(numbers) == 1 else numbers
    if numbers and not wanted:
        return found | {_UNNAMED: bare} if found else bare
    if numbers and len(wanted) == 1 and not found:
        return {wanted[0]: bare}
    if numbers and len(wanted) == len(numbers):
        by_position = dict(zip(wanted, numbers, strict=True))
        if by_position.items() >= found.items():
            return by_position
    last = f"Its last line is {quoted(lines[-1])}" if lines else "It is empty"
    if missing := [name for name in wanted if name not in found]:
        raise InputError(f"there is no output {missing[0]!r}. {last}")
    if not found:
        raise InputError(
            f"expected JSON, a table, a last line of numbers, or lines such as load = 3.5. {last}"
        )
    return found


def _from_series_in_log(text: Text, place: Place) -> Any:
    if place.kind == "pattern":
        values = named.matches_of(text, place.where, place.reduction in (None, "last"))
    else:
        values = named.every_value(text, place.where)
    if not values.size:
        raise InputError(f"no line matches {place.where!r}, for {place.name}")
    return reduced(values, place.reduction or "last")


def _from_text(path: Path, text: Text, places: Sequence[Place]) -> Any:
    kinds, is_log = {place.kind for place in places}, path.suffix.lower() in _LOGS
    if "column" not in kinds and (content := endings.json_in(text)) is not None:
        return _from_json(content, places)
    is_object = text.start(100).lstrip().startswith("{")
    if "json" in kinds or (is_object and path.suffix.lower() == ".json"):
        raise InputError(f"it is not whole JSON; it ends in {quoted(text.tail[-100:])}")
    wanted = list(dict.fromkeys(place.where for place in places))
    table = columns.find_table(text)
    if table and ("column" in kinds or columns.is_the_result(table, wanted, is_log)):
        part = table.text if is_log else None
        return _table_and_log(text, columns.parse_columns(part or text.whole()), places)
    if not is_log and not _names_values(text, wanted, table):
        return _from_table(columns.parse_columns(text.whole()), places)
    if table and table.is_clear and wanted and not named.last_of(text, set(wanted)):
        rows = (table.text or table.names).split("\n")
        if len(rows[-1].split()) > 1 and not any(line.strip() for line in table.after):
            raise InputError(f"there is no column {wanted[0]!r} on the line {quoted(table.names)}")
    return _places_in_log(text, places)


def _names_values(text: Text, wanted: Sequence[str], table: columns.Found | None) -> bool:
    """Whether a file that is named like a table holds named values instead."""
    is_table = table is not None and (table.rows > 1 or table.names)
    if table and is_table and not wanted and not any("=" in line for line in table.after):
        return False
    is_one_row = table is not None and not table.names and table.rows == 1
    if is_one_row and not all(re.fullmatch(r"x\d+", name) for name in wanted):
        return True  # Only names such as x0 are those of columns that have no header.
    pairs = named.last_of(text, set(wanted)) if wanted else named.last_of_all(text)
    is_value_first = any(re.search(rf"\d\s+{re.escape(n)}\s*$", text.tail) for n in wanted)
    is_stated = is_value_first or any(mentions(text.tail, name) for name in wanted)
    return bool(pairs or is_stated or named.values_first(text.tail, wanted))


def _places_in_log(text: Text, places: Sequence[Place]) -> Any:
    if not places:
        return _from_log(text, ())
    final = [place for place in places if place.reduction in (None, "last")]
    found = _from_log(text, list(dict.fromkeys(p.where for p in final))) if final else {}
    return {
        p.name: _reduced(p, found[p.where]) if p in final else _from_series_in_log(text, p)
        for p in places
    }


def _table_and_log(text: Text, table: Table, places: Sequence[Place]) -> Any:
    """The table's columns. A name that is none of them may be on a line above or below it."""
    others = {p.where for p in places if p.kind is None and not columns.column_of(table, p.where)}
    in_log = named.last_of(text, others) if others else {}
    logged = [p for p in places if p.kind is None and p.where in in_log]
    found = _places_in_log(text, logged) if logged else {}
    rest = [place for place in places if place not in logged]
    return found | (_from_table(table, rest) if rest or not places else {})


def _read(path: Path, places: Sequence[Place]) -> Any:
    if _NOT_TEXT.fullmatch(path.suffix.lower()):
        return _from_table(columns.read_columns(path), places)
    with reading(path, "outputs") as file, text_of(file) as text:
        if not places:
            return _from_text(path, text, ())
        found = {p.name: _from_series_in_log(text, p) for p in places if p.kind == "pattern"}
        for kind in (None, "column", "json"):
            if group := [place for place in places if place.kind == kind]:
                found |= _from_text(path, text, group)
        return found


def read_run(folder: Path, result: str, wanted: Sequence[str] = ()) -> Reading:
    """Reads the outputs of a run.

    Args:
        folder: The run's folder.
        result: The file in it that holds the outputs, but for those that name their own.
        wanted: Each output, as the text of a ``Place``. By default, all that the file holds.

    Returns:
        The outputs, in the order of ``wanted``.

    Raises:
        InputError: An output is missing or cannot be read exactly. The message quotes the line.
    """
    places = [Place.parse(text) for text in wanted]
    found = {} if places else _read(_only_match(folder, result), ())
    if not isinstance(found, dict):
        return Reading(found, {}, {})
    for file in dict.fromkeys(place.file or result for place in places):
        found |= _read(_only_match(folder, file), [p for p in places if (p.file or result) == file])
    found = {place.name: found[place.name] for place in places} or found
    tabled = {name: part for name, part in found.items() if isinstance(part, _InTable)}
    return Reading(
        found | {name: part.value for name, part in tabled.items()},
        {name: part.unit for name, part in tabled.items() if part.unit},
        {name: part.axis for name, part in tabled.items() if part.axis is not None},
        {name: part.axis_label for name, part in tabled.items() if part.axis is not None},
    )


def _only_match(folder: Path, file: str) -> Path:
    """A ``*`` stands for a part of the path that varies, such as OpenFOAM's last time."""
    if "*" not in file:
        return folder / file
    if len(matches := sorted(folder.glob(file))) != 1:
        names = listing([str(match.relative_to(folder)) for match in matches]) or "none"
        raise InputError(f"{file} must match one file, but matches {names}")
    return matches[0]


def read_outputs(path: Path, wanted: Sequence[str] = ()) -> Any:
    """The values in one file, as ``read_run`` reads them."""
    return read_run(path.parent, path.name, wanted).values
