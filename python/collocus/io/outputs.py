"""Reading what a simulator wrote: JSON, a table, or lines on standard output."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from collocus.errors import InputError
from collocus.io.files import decode, reading
from collocus.io.numbers import pattern, to_float

MAX_BYTES = 200_000_000
_NUMBER = pattern()
_NAMED = re.compile(r"(?m)^[ \t]*([^\W\d][^=:\n]*)[=:](.*)$")
_WITH_UNIT = re.compile(rf"({_NUMBER})(?:[ \t]+[^\s\d.,+-]\S*)?")


def _named_lines(text: str) -> dict[str, float | str]:
    """The last value of each name that has had a number. An earlier one never stands in for it."""
    lines = [(name.strip(), value.strip()) for name, value in _NAMED.findall(text)]
    numeric = {name for name, value in lines if _WITH_UNIT.fullmatch(value)}
    return {
        name: to_float(number[1]) if (number := _WITH_UNIT.fullmatch(value)) else value
        for name, value in dict(lines).items()
        if name in numeric
    }


def _from_last_line(numbers: list[float], text: str, wanted: Sequence[str]) -> Any:
    """What a log gives that ends in these numbers, which may also name the wanted outputs."""
    named = _named_lines(text) if wanted else {}
    if len(wanted) == len(numbers):
        for name, number in zip(wanted, numbers, strict=True):
            if named.get(name, number) != number:
                raise InputError(
                    f"{name} could be {named[name]}, as named, or {number}, on the last line"
                )
        return dict(zip(wanted, numbers, strict=True))
    if wanted and named.keys() >= set(wanted):
        return named
    return numbers if len(numbers) > 1 else numbers[0]


def _from_log(text: str, wanted: Sequence[str]) -> Any:
    """JSON, whole or on the last line; or a last line of numbers; or lines of name = number."""
    last = text.rstrip().rpartition("\n")[2].strip()
    if last.endswith(("}", "]")):
        for start in (len(text.rstrip()) - len(last), text.rfind("\n{") + 1, 0):
            try:
                return json.loads(text[start:])
            except ValueError:
                continue
    if re.fullmatch(r"[+-]?\d+,\d+", last):
        raise InputError(f"{last!r} could be one number or two; print a decimal point, or a space")
    words = re.split(r"[\s,;]+", last)
    if all(re.fullmatch(_NUMBER, word) for word in words):
        return _from_last_line([to_float(word) for word in words], text, wanted)
    if named := _named_lines(text):
        return named
    raise InputError("expected JSON, a last line of numbers, or lines such as: load = 3.5")


def _from_table(path: Path) -> dict[str, Any]:
    from collocus.io.tables import Layout, read_table

    table = read_table(path, Layout(totals=False))
    if table.skipped:
        raise InputError(f"line {table.skipped[0]} holds no numbers")
    columns = [c for c in table.columns if c.kind in ("number", "empty")]
    return {c.name: c.numbers if len(c.numbers) > 1 else c.numbers[0] for c in columns}


def _as_output(name: str, value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(_NUMBER, value):
        raise InputError(f"the last value of {name} is {value[:80]!r}, not a number")
    return to_float(value) if isinstance(value, str) else value


def read_outputs(path: Path, wanted: Sequence[str] = ()) -> Any:
    """A number, a list, or a dict of them with only the ``wanted`` names if any are given."""
    if path.suffix.lower() in (".json", ".log", ".out"):
        with reading(path, "outputs") as file:
            file.seek(max(0, file.seek(0, 2) - MAX_BYTES))
            text = decode(file.read())
            found = json.loads(text) if path.suffix.lower() == ".json" else _from_log(text, wanted)
    else:
        found = _from_table(path)
    if isinstance(found, dict) and not wanted and all(isinstance(v, str) for v in found.values()):
        wanted = list(found)
    if not wanted:
        return found
    if not isinstance(found, dict) and len(wanted) == 1:
        found = {wanted[0]: found}
    if missing := [name for name in wanted if not isinstance(found, dict) or name not in found]:
        raise InputError(f"there is no output {missing[0]!r}")
    return {name: _as_output(name, found[name]) for name in wanted}
