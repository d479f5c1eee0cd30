"""The names and values on one line of a log, such as ``[info] step 2: cd = 0.3 cl=1.2``."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from collocus.io.numbers import pattern, to_float

NUMBER = pattern()
# A word that would change the number before it: an exponent, a factor, or an imaginary unit.
_GOES_ON = r"(?:[eEdD][+\u2212-]?\s?\d|[eE][+-]?(?!\S)|[x\u00d7*\u00b7]\s*\d|[\^*]|[ij](?!\S))"
_VALUE = re.compile(
    rf"[\"']?({NUMBER})[\"']?(?:[ \t]+(?!{_GOES_ON})[^\s\d.,+\u2212\u00b1-]\S*)?\s*[.,;|)\]}}]?"
)
_BEFORE_NAME = re.compile(
    rf"\s*({NUMBER})(?:\s*[,;|]\s*|\s+(?!{_GOES_ON}))"
    r"(?:(?:[kMGmcnu\u00b5]?(?:N|Nm|Pa|m|s|g|W|J|V|A|K|Hz)|kg|deg|rad|rpm|bar|psi|%|\u00b0\w*"
    r"|[(\[]\S*[)\]]|\w+[/^]\S+)[,;]?\s+)?(?=[^\W\d]|[\"'])(.*)"
)
_LONG_MARK = re.compile(r"(?<![=:])(?::=|==|=>)(?![=>])")
_LEVELS = "info|debug|trace|notice|note|warn|warning|error"
_COUNTERS = "step|iter|iteration|time|cycle|increment|epoch"
# What comes before a name: tags, stamps, other clauses, a level of logging, or a count of steps.
_PREFIX = re.compile(
    r"(?:.*(?:[\]>|](?=\s*[^\W\d])|[,;]\s|\s-+\s))?"
    rf"(?:[^\w(]|\(\S*\)|\d\S*\s|(?:{_LEVELS.upper()})\s+(?=\w)|(?i:{_COUNTERS})\s*\d\S*\s+(?=\w))*"
)
_UNIT = r"\s*[(\[][^()\[\]]*[)\]]"
_UNIT_AFTER_NAME = re.compile(rf"{_UNIT}$")
# "max load" is another output than "load", but "final load" may be the same one.
_SAME_THING = re.compile(
    r"(?i:(?:final|last|converged|updated|corrected|computed|calculated|resulting|new|the)\s+)+"
)
GOES_ON = re.compile(r"[.,'_]\d|\s?[eEdD]\s?[+\u2212-]?\s?\d|[eEdD]\b|\s*[x\u00d7*\u00b7]\s*10|\^")
"""After what would be a number, this shows that the number is spelt in some other way."""
MAX_LINE = 10_000
"""Characters. A longer line is data, and holds no names."""


class Pair(NamedTuple):
    name: str
    text: str
    """The value as it is written."""
    value: float | None
    """None if the text is not a number, with perhaps a unit."""
    line: str
    mark: str
    """``=`` or ``:``; or empty if the line may or may not be giving this name's value."""


def value_of(text: str) -> float | None:
    """The number in text that is one, with perhaps a unit after it."""
    return to_float(found[1]) if (found := _VALUE.fullmatch(text.strip())) else None


def is_misspelt(text: str) -> bool:
    """Whether text that is no number is surely meant as one, as are ``*****`` and ``2,235.91``."""
    if number := re.match(NUMBER, text):
        rest = text[number.end() :]
        is_version = re.match(r"\.\d", rest)
        return not is_version and bool(GOES_ON.match(rest) or re.match(r" \d{3}\b|#", rest))
    return text.startswith("**")


def _name(text: str) -> str:
    prefix = _PREFIX.match(text)
    name = text[prefix.end() if prefix else 0 :].strip().rstrip("\"'. ")
    return name if re.match(r"[^\W\d]", name) else ""


def _divided(text: str, before: str, after: str) -> tuple[str, str]:
    """Text between two marks, as the value of the first and the name before the second."""
    if found := _BEFORE_NAME.fullmatch(text):
        return found[1], found[2]
    if (before, after) == (":", "="):
        return text, text
    return text, re.split(r"\s+(?=[^\W\d])", text.strip())[-1]


def _stated(line: str) -> Iterator[Pair]:
    parts = re.split("([=:])", _LONG_MARK.sub("=", line))
    name = parts[0]
    for i in range(2, len(parts), 2):
        text, following = parts[i], ""
        if i + 1 < len(parts):
            text, following = _divided(text, parts[i - 1], parts[i + 1])
        # Digits that run up to another mark are part of a clock time or a ratio.
        value = None if text is parts[i] and i + 1 < len(parts) else value_of(text)
        if name := _name(name):
            yield Pair(name, text.strip(), value, line, parts[i - 1])
        name = following


@lru_cache(maxsize=1 << 14)
def _mention(name: str) -> re.Pattern[str]:
    """The name with a number after it, and no other word in between."""
    between = rf"(?:{_UNIT})?(?:\s+is\b)?(?:[ \t=:]|-*>|\.\.+)+"
    return re.compile(rf"(?<![\w.]){re.escape(name)}{between}((?:[+\u2212-]\s?)?\.?\d.*)")


def mentions(text: str, name: str) -> bool:
    """Whether some line of the text seems to give the name a value, in any form."""
    return bool(_mention(name).search(text))


def _as_wanted(pair: Pair, wanted: Collection[str]) -> Pair:
    """Under a wanted name, if the pair's own differs from one only by a unit or by "final"."""
    if pair.name in wanted:
        return pair
    if (name := _UNIT_AFTER_NAME.sub("", pair.name)) in wanted:
        return pair._replace(name=name)
    if (words := _SAME_THING.match(name)) and name[words.end() :] in wanted:
        return pair._replace(name=name[words.end() :], mark="")
    return pair


def pairs_in(line: str, wanted: Collection[str] = ()) -> list[Pair]:
    """The pairs on a line, in order.

    A ``wanted`` name is also found with a unit after it. Where the line only seems to give its
    value, as do ``load -> 3``, ``final load = 3`` and a comment, the pair has no mark.
    """
    if len(line) > MAX_LINE:
        return []
    pairs = [_as_wanted(pair, wanted) for pair in _stated(line)]
    if line.lstrip().startswith("#"):
        pairs = [pair._replace(mark="") for pair in pairs]
    for name in wanted:
        if name in line and (found := _mention(name).search(line)):
            longer = re.compile(rf"(?:^|[^\W\d][ /-]){re.escape(name)}(?:{_UNIT})?$")
            own = (p for p in pairs if longer.search(p.name))
            if not any(p.name in wanted or _is_plain(p.name.removesuffix(name)) for p in own):
                pairs.append(Pair(name, found[1], value_of(found[1]), line, ""))
    return pairs


def _is_plain(words: str) -> bool:
    """Whether the words before a name make it another name, with no stamp or tag among them."""
    return not re.search(r"\d", words) and not _SAME_THING.search(words)
