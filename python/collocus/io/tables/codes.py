"""Finding missing-value codes (sentinel values) by how they behave.

A code lies alone beyond one end of its column. There it repeats, as no measurement would; or it
is the most that a field can hold; or it is too far out for any tail to explain.
"""

import itertools
import re

import numpy as np

from collocus._types import Floats

_MOST_CODES = 3  # At each end of a column.
_TAIL = 5  # The distinct values at an end, whose spacing shows how the column thins out.
_NEAR = 0.1  # Of the range of the rest: any value nearer than this belongs to them.
_APART = 10  # A gap this many times the tail's length is no part of the tail.
_APART_FROM_LEVELS = 30  # A few levels have no tail, and are often unevenly spaced.
_ABSURD = 1000  # Ranges beyond the rest, at which a single value is no longer a heavy tail.
_SAMPLE = 2000  # Rows that are enough to find where the ends of a long column begin.


def _fills_a_field(value: float) -> bool:
    """Whether a value is all nines, or the limit of an integer of 16 bits or more."""
    limits = {2.0**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)}
    return re.fullmatch(r"99+(\.9+)?", f"{abs(value):.7g}") is not None or abs(value) in limits


def _is_code(value: float, copies: int, rest: list[float], counts: list[int], rows: int) -> bool:
    """Judges a value against the other distinct ones, which start with the nearest."""
    gap, spread = abs(value - rest[0]), abs(rest[-1] - rest[0])
    piled_up = copies >= max(5, rows / 50)
    tail = abs(rest[:_TAIL][-1] - rest[0])
    if _fills_a_field(value):
        return gap > (max(_NEAR * spread, tail) if piled_up else spread)
    inner = rest[:4][-1]
    if len(rest) < 2 or (inner * value > 0 and 1 < value / (rest[0] or value) <= rest[0] / inner):
        return False  # A flag; or the next step of a column that grows by factors.
    if len(rest) < _TAIL:
        return copies > 1 and value != 0 and gap > _APART_FROM_LEVELS * spread
    only_negative = value < 0 <= min(rest[0], rest[-1])
    if copies == 1:
        return value != 0 and gap > (_APART if only_negative else _ABSURD) * spread
    # Real quantities rest at zero, and a chain that sticks repeats a number of many digits.
    if value == 0 or float(f"{value:.5g}") != value:
        far = _ABSURD if value and max(counts[:_TAIL]) > 1 else _APART
        return gap > (_APART * tail if only_negative else far * spread)
    if gap > _APART * tail:
        return only_negative or gap > (0.5 if piled_up else 1) * spread
    return gap > spread and copies >= 2 * max(counts[:_TAIL])


def likely_codes(numbers: Floats) -> list[float]:
    """The values that behave like missing-value codes, among a column's finite numbers."""
    ends, kept = numbers, _MOST_CODES + _TAIL
    if len(numbers) > _SAMPLE:
        sample = np.unique(numbers[:: len(numbers) // _SAMPLE])
        ends = numbers[(numbers <= sample[:kept][-1]) | (numbers >= sample[-kept:][0])]
    distinct = np.unique(ends, return_counts=True)
    values, counts = ([*x[:kept].tolist(), *x[kept:][-kept:].tolist()] for x in distinct)
    if all(map(_fills_a_field, values)):
        return values
    # Codes end at a wide gap, or where the values change sign.
    inner = values[max(0, len(values) - 1 - _MOST_CODES)] - values[: _MOST_CODES + 1][-1]
    cuts = [b - a > _NEAR * inner or a < 0 <= b for a, b in itertools.pairwise(values)]
    lows, highs = (
        [0, *itertools.compress(range(1, _MOST_CODES + 1), side)] for side in (cuts, cuts[::-1])
    )
    found: list[float] = []
    for low, high in itertools.product(lows, highs):
        stop = len(values) - high
        if len(found) < low + high and low < stop:
            rest, tally = values[low:stop], counts[low:stop]
            sides = [(i, 1) for i in range(low)] + [(i, -1) for i in range(stop, len(values))]
            if all(
                _is_code(values[i], counts[i], rest[::way], tally[::way], len(numbers))
                for i, way in sides
            ):
                found = [values[i] for i, _ in sides]
    return found
