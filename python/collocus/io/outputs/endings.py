"""What a program may print last: JSON, a line of numbers, or a value as MATLAB displays it."""

from __future__ import annotations

import json
import re
from decimal import Decimal
from typing import Any

from collocus.errors import InputError
from collocus.io.numbers import to_float
from collocus.io.outputs.pairs import NUMBER
from collocus.io.outputs.text import BLOCK, Text, quoted

_NUMBER = re.compile(NUMBER)
_FACTOR = re.compile(rf"\s*({NUMBER})\s*\*\s*")
_NAME_ALONE = re.compile(r"\s*([^\W\d]\w*) =\s*")
_DOUBTFUL = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?|[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


def _starts_as_json(start: str) -> bool:
    """Whether nothing is wrong with this start of a long file, but that it is cut short."""
    try:
        json.loads(start)
    except json.JSONDecodeError as error:
        return error.pos > len(start) - 100 or error.msg.startswith("Unterminated")
    return True


def json_in(text: Text) -> Any:
    """The JSON object or list that ends the file, or None. It may follow a log."""
    tail = text.tail.rstrip()
    if not tail.endswith(("}", "]")):
        return None
    candidates = [tail.rpartition("\n")[2], tail[tail.rfind("\n{") + 1 :]]
    if text.is_short:
        candidates.insert(0, tail)
    elif _starts_as_json(text.start(BLOCK)):
        candidates.insert(0, text.whole())
    for candidate in candidates:
        try:
            return json.loads(candidate)
        except ValueError:
            continue
    return None


def at_path(content: Any, path: str) -> Any:
    """The part of JSON at a path such as ``results.loads[0]``, or at a key of that very name."""
    if isinstance(content, dict) and path in content:
        return content[path]
    for key in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        if isinstance(content, dict) and key in content:
            content = content[key]
        elif isinstance(content, list) and re.fullmatch(r"-?\d+", key):
            if not -len(content) <= int(key) < len(content):
                raise InputError(f"there is no output {path!r}: the list has {len(content)} items")
            content = content[int(key)]
        elif isinstance(content, list) and content:
            content = [at_path(item, key) for item in content]
        else:
            among = f" among {list(content)[:20]}" if isinstance(content, dict) else ""
            raise InputError(f"there is no output {path!r}{among}")
    return content


def json_numbers(name: str, value: Any) -> Any:
    """A JSON value as numbers, which may have been written as text."""
    if isinstance(value, list):
        return [json_numbers(name, item) for item in value]
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        return to_float(value.strip())
    if not isinstance(value, int | float):
        raise InputError(f"the value of {name} is {json.dumps(value)[:80]}, not a number")
    return value


def json_outputs(content: dict[str, Any]) -> dict[str, Any]:
    """Every number in an object. A nested one is named by its path, and remarks are passed over."""
    found: dict[str, Any] = {}
    for name, value in content.items():
        first = value[0] if isinstance(value, list) and value else value
        is_remark = isinstance(first, str) and (
            not _NUMBER.fullmatch(first.strip()) or "version" in name.lower()
        )
        if isinstance(value, dict):
            found |= {f"{name}.{key}": inner for key, inner in json_outputs(value).items()}
        elif not (is_remark or value is None or value == [] or isinstance(first, dict)):
            found[name] = json_numbers(name, value)
    return found


def _numbers_on(line: str) -> list[float]:
    """Empty unless the line is nothing but numbers."""
    words = re.split(r"[\s,;]+", line.strip())
    if not all(map(_NUMBER.fullmatch, words)):
        return []
    return [to_float(word) for word in words]


def _scaled(factor: str, numbers: list[float]) -> list[float]:
    return [float(Decimal(repr(to_float(factor))) * Decimal(repr(x))) for x in numbers]


def displayed(lines: list[str]) -> dict[str, Any]:
    """Values that stand below ``name =``, as MATLAB and Octave show them, with any common factor.

    ``lines`` has no blank ones. A name whose last display is not one row of numbers is left out.
    """
    found: dict[str, Any] = {}
    for i, line in enumerate(lines):
        if " =" not in line or not (name := _NAME_ALONE.fullmatch(line)):
            continue
        below = [*lines[i + 1 : i + 4], "", "", ""]
        factor = _FACTOR.fullmatch(below[0])
        row, following = below[1:3] if factor else below[:2]
        found.pop(name[1], None)
        if (numbers := _numbers_on(row)) and "," not in row and not _numbers_on(following):
            numbers = _scaled(factor[1], numbers) if factor else numbers
            found[name[1]] = numbers if len(numbers) > 1 else numbers[0]
    return found


def last_numbers(lines: list[str]) -> list[float]:
    """The numbers on the last of these lines, none of which is blank, unless a name owns them."""
    if not lines or not (numbers := _numbers_on(lines[-1])):
        return []
    above = (line for line in reversed(lines[:-1]) if not _numbers_on(line))
    heading, owner = next(above, ""), next(above, "")
    factor = _FACTOR.fullmatch(heading)
    if _NAME_ALONE.fullmatch(owner if factor else heading):
        return []
    if _DOUBTFUL.fullmatch(lines[-1].strip()) or re.search(r"\d,\d+\s+[+-]?\d+,\d", lines[-1]):
        raise InputError(
            f"{quoted(lines[-1])} could be one number or several; print a decimal point, and a "
            "space between numbers"
        )
    if re.match(r"\s*Columns? \d", heading):
        raise InputError(f"the line {quoted(heading)} shows that the numbers are split over lines")
    return _scaled(factor[1], numbers) if factor else numbers
