"""Named values in a log of any length. A name's last line counts, and no other stands in for it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

import numpy as np

from collocus._types import Floats
from collocus.errors import InputError
from collocus.io.numbers import to_float
from collocus.io.outputs.pairs import GOES_ON, NUMBER, Pair, is_misspelt, pairs_in, value_of
from collocus.io.outputs.text import Text, as_text, quoted

MAX_NAMES = 2_000
"""Past this, a log's names are chatter, and the user has to say which are outputs."""
_MOST_LINES = 100_000  # That differ in more than their numbers.
_MOST_SHAPES = 50_000  # Of lines to remember, which bounds the memory.
_VARYING = b"0123456789+-"
_LINE_ENDS = bytes.maketrans(b"\r", b"\n")
_WORD = re.compile(rb"[^\s.,;eE]|(?<!\S)[eE]")  # Which a row of numbers lacks.
_NAME_FIRST = re.compile(rf"\s*([^\W\d]\w*)\s+({NUMBER});?\s*")
_WHOLE_NUMBER = re.compile(NUMBER)
_NUMBER_BEGUN = re.compile(r"(?:\d|(?<![\w.])\.|\d[.,'_]|(?<![\w-])[\u2212-] ?|\d[eEdD][+-]?)$")


def _needle(name: str) -> bytes:
    """Bytes that any line with this name holds, in any encoding, also once its digits are gone."""
    return str(max(re.split("[^!-*,./:-~]", name), key=len)).encode()


def _distinct_lines(text: Text, wanted: Collection[str]) -> Iterator[str]:
    """The log's lines, last first, less those that a later line of the same shape supersedes.

    A line's shape is its text without digits and signs. A long log repeats a few shapes, and
    finding the new ones in a block takes a hundredth of the time that parsing its lines would.
    """
    needles = [_needle(name) for name in wanted] or [b""]
    settled: set[bytes] = set()
    for block in text.blocks():
        if all(block.rfind(needle) < 0 for needle in needles):
            continue
        shapes = block.translate(_LINE_ENDS, _VARYING).split(b"\n")
        if settled.issuperset(shapes):
            continue
        if len(settled) > _MOST_SHAPES:
            settled.clear()
        lines = block.translate(_LINE_ENDS).split(b"\n")
        for shape, raw in zip(reversed(shapes), reversed(lines), strict=True):
            if shape in settled:
                continue
            if any(needle in shape for needle in needles) and _WORD.search(shape):
                yield (line := as_text(raw))
                if _has_numbered_name(line, wanted):
                    continue
            settled.add(shape)


def _has_numbered_name(line: str, wanted: Collection[str]) -> bool:
    """Lines such as ``x1 = 3`` and ``x2 = 4`` share a shape, but not a name."""
    if wanted:
        shape = line.encode().translate(None, _VARYING)
        bare = ((name.encode(), name.encode().translate(None, _VARYING)) for name in wanted)
        return any(part != name and part in shape for name, part in bare)
    return any(re.search(r"[\d+-]", p.name) and _is_numeric(p) for p in pairs_in(line))


def _is_numeric(pair: Pair) -> bool:
    if pair.value is not None:
        return bool(pair.mark)
    return pair.mark == "=" and (not pair.text or is_misspelt(pair.text))


def number_in(pair: Pair) -> float:
    """The pair's value, which must be a number."""
    if pair.value is None:
        raise InputError(
            f"the last value of {pair.name} is {pair.text[:80]!r}, not a number, on the line "
            f"{quoted(pair.line)}"
        )
    return pair.value


def _last_pairs(lines: Iterable[str], wanted: Collection[str]) -> dict[str, Pair]:
    """Each name's first pair among lines that run backward. No later line may contradict it."""
    found: dict[str, Pair] = {}
    doubtful: dict[str, Pair] = {}
    for pair in (pair for line in lines for pair in reversed(pairs_in(line, wanted))):
        if pair.name not in wanted or pair.name in found:
            continue
        if not pair.mark:
            if re.search(r"\d", pair.text):
                doubtful.setdefault(pair.name, pair)
            continue
        if (later := doubtful.get(pair.name, pair)).value != pair.value:
            raise InputError(
                f"{pair.name} could be on the line {quoted(pair.line)}, or on the later line "
                f"{quoted(later.line)}; state its pattern with --read"
            )
        found[pair.name] = pair
        if len(found) == len(wanted):
            break
    return found


def last_of(text: Text, wanted: Collection[str]) -> dict[str, Pair]:
    """The last pair of each wanted name that has one. It reads back no further than it must."""
    return _last_pairs(_distinct_lines(text, wanted), wanted)


def last_of_all(text: Text) -> dict[str, Pair]:
    """The last pair of each name that has ever had a number, in the order of those pairs."""
    lines, names = list[str](), set[str]()
    for line in _distinct_lines(text, ()):
        names.update(pair.name for pair in pairs_in(line) if _is_numeric(pair))
        lines.append(line)
        if len(names) > MAX_NAMES or len(lines) > _MOST_LINES:
            raise InputError(
                "it names too many values to tell the outputs; name them with --outputs"
            )
    # Each name is sought alone, so that "final load" is weighed against "load".
    found = []
    for name in names:
        pair = _last_pairs((line for line in lines if name in line), [name]).get(name)
        # After a colon, words are chatter, as in "INFO: 4 threads" and then "INFO: finished".
        if pair is not None and (
            pair.mark == "=" or re.search(r"(?i)[\d*]|nan|^\W?inf", pair.text)
        ):
            found.append(pair)
    place = {line: -i for i, line in reversed(list(enumerate(lines)))}
    return {p.name: p for p in sorted(found, key=lambda p: (place[p.line], p.line.find(p.name)))}


def every_value(text: Text, name: str) -> Floats:
    """Each value that the log gives a name, in order."""
    needle, values = _needle(name), list[float]()
    for block in text.blocks():
        lines = [line for line in block.splitlines() if needle in line]
        pairs = [pair for line in lines for pair in pairs_in(as_text(line), [name])]
        values += [number_in(pair) for pair in reversed(pairs) if pair.name == name and pair.mark]
    return np.array(values[::-1])


def _matched(found: re.Match[str]) -> float:
    """The number in a match's group, or after a match that has none."""
    text, (start, end) = found.string, found.span(1) if found.re.groups else (found.end(),) * 2
    start = max(start, 0)
    before = text[text.rfind("\n", 0, start) + 1 : start]
    rest = text[start:].partition("\n")[0]
    number = _WHOLE_NUMBER.search(rest)
    if number and not rest[: number.start()].strip(" \t=:"):
        is_whole = not found.re.groups or text[start:end].strip() == number[0]
        is_cut = _NUMBER_BEGUN.search(before + rest[: number.start()])
        after = rest[number.end() :]
        is_grouped = re.fullmatch(r"\W?\d{1,3}", number[0]) and re.match(r" \d{3}(?!\d)", after)
        if is_whole and not (is_cut or is_grouped or GOES_ON.match(after)):
            return to_float(number[0])
    raise _no_number(found.re.pattern, text, start)


def _no_number(pattern: str, text: str, at: int) -> InputError:
    line = text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0]
    return InputError(
        f"the pattern {pattern!r} does not give all of a number on the line {quoted(line)}"
    )


def _lead_of(pattern: str) -> re.Pattern[str] | None:
    """For a pattern that ends in its group, the words before the group with any number after them.

    A group such as ``([\\d.]+)`` misses a negative number, and an earlier line must not stand in.
    """
    found = re.fullmatch(r"([^(|]*(?<!\\)[A-Za-z][^(|]*)(?<!\\)\([^()]*\)", pattern)
    with suppress(re.error):
        return re.compile(rf"{found[1]}(?={NUMBER}|\*)", re.MULTILINE) if found else None
    return None


def matches_of(text: Text, pattern: str, only_last: bool) -> Floats:
    """The numbers that a regular expression finds within the log's lines, in order."""
    compiled, lead, values = re.compile(pattern, re.MULTILINE), _lead_of(pattern), list[float]()
    for block in map(as_text, text.blocks()):
        found = list(compiled.finditer(block))
        start = found[-1].end() if found and only_last else 0
        for later in lead.finditer(block, start) if lead else ():
            if not compiled.match(block, later.start()):
                raise _no_number(pattern, block, later.end())
        if found and only_last:
            return np.array([_matched(found[-1])])
        values += map(_matched, reversed(found))
    return np.array(values[::-1])


def names_first(lines: list[str]) -> dict[str, float]:
    """From a file of nothing but lines such as ``speed 4.5;``, as in an OpenFOAM dictionary."""
    found = [_NAME_FIRST.fullmatch(line) for line in lines]
    return {entry[1]: to_float(entry[2]) for entry in found if entry} if all(found) else {}


def values_first(tail: str, wanted: Collection[str]) -> dict[str, float]:
    """From lines such as ``1.25e+00 mass``, which Dakota's drivers write.

    Chatter such as ``12 iterations`` has that form too, so unless names are wanted, the file must
    hold nothing else.
    """
    lines = [
        line.split() for line in tail.splitlines() if line.strip(" \t#")[:1] == line.strip()[:1]
    ]
    found = [(w[1], value_of(w[0])) for w in lines if len(w) == 2 and value_of(w[1]) is None]
    values = {name: value for name, value in found if value is not None}
    if wanted:
        return {n: v for n, v in dict(found).items() if n in wanted and v is not None}
    return values if len(values) == sum(map(bool, lines)) else {}
