"""Judging the top rows of a grid, each by comparison with a sample of the body."""

import re
from collections import Counter

import numpy as np

from collocus.errors import InputError
from collocus.io.numbers import to_float
from collocus.io.tables.cells import COMMENT, kind_of
from collocus.io.tables.grid import TOP_ROWS, Grid
from collocus.io.tables.separator import BLANKS, body_weights, count_numbers

_UNIT = re.compile(
    r"[\[(].*[\])]|\D.*[/%\u00b0^].*|[%\u00b0].*|-|1|1/\D+|\d+[sdn]|deg.*|(kilo|centi|milli)?met(re|er)s"
    r"|[kmchMG]?(m|s|g|Pa|W|N|Nm|J|V|Hz|bar)|sec|min|mn|h|hr|yr|mo|dy|K|C|F|rad|rpm|kts?|knots|nmi|ft"
    r"|psi|utc|UTC|pp[mb]|cfs|gpm|[mk]ph|k[Ww]h|lb[sf]?|seconds|kelvin|TS|RN|Avg|Smp|Max|Min|Std|Tot"
    r"|text|date"
)
_NAME_GAPS = (r"\s\s+|\t", r"[\s,;]+(?![\s(\[])")  # For names with spaces, and with (units).
_BODY_ROWS, _BODY_CELLS = 40, 40_000  # The sample that says what each column holds.
FEW_ROWS = 5  # Fewer rows of numbers than this can be a preamble; more are a table.


def is_units(row: list[str]) -> bool:
    """Whether most of a row's cells are units, or a logger's marks such as Avg."""
    filled = [cell for cell in row if cell]
    return 3 * sum(_UNIT.fullmatch(cell) is not None for cell in filled) >= 2 * len(filled) > 0


def _values(cells: list[str]) -> list[float]:
    return [
        to_float(c, "." if "." in c else ",") for c in cells if re.fullmatch(r"-?\d*[.,]?\d+", c)
    ]


def _rises(cells: list[str]) -> bool:
    return len(values := _values(cells)) > 1 and values == sorted(set(values))


class Top:
    """The top rows of a grid, beside a sample of its body."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.width, count = grid, len(grid.columns), len(grid.columns[0])
        size = min(_BODY_ROWS, _BODY_CELLS // self.width)
        rows = grid.rows(range(count - 1, -1, -max(1, count // size))[::-1])
        rows = [row for row in rows if not any(row[self.width :])]
        rows = [row for row in rows if not re.match(COMMENT, row[0])] or rows
        later = np.flatnonzero(body_weights(list(map(count_numbers, rows))))
        self.body = [(rows[i] + [""] * self.width)[: self.width] for i in later]
        tallies = [Counter(map(kind_of, column)) for column in zip(*self.body, strict=True)]
        self.kinds = [max(t, key=lambda k: (k != "gap", t[k], k == "number")) for t in tallies]
        self.numeric = [j for j, kind in enumerate(self.kinds) if kind in ("number", "quantity")]
        self.dated = [j for j, kind in enumerate(self.kinds) if kind == "date"]
        self.sure = [j for j in self.numeric + self.dated if tallies[j]["gap"] * 4 < len(later)]
        self.rows: list[list[str]] = []

    def held(self, row: list[str]) -> tuple[list[str], list[str]]:
        """A row's numbers and words, among the columns of numbers."""
        cells = [(row[j], kind_of(row[j]), self.kinds[j]) for j in self.numeric if j < len(row)]
        numbers = [cell for cell, kind, usual in cells if kind == usual]
        return numbers, [cell for cell, kind, usual in cells if kind not in (usual, "gap")]

    def find_typical(self, start: int) -> int:
        """The first row that is as like the body as any. All that comes later is data."""
        scores, count = [-1] * start, min(TOP_ROWS, len(self.grid.columns[0]))
        for at in range(start, count):
            if at + 4 >= len(self.rows):
                self.rows = self.grid.rows(range(min(count, 8 * at + 8)))
            row = self.rows[at]
            alike = sum(j < len(row) and kind_of(row[j]) == self.kinds[j] for j in self.sure)
            numbers, words = self.held(row)
            is_comment = re.match(COMMENT, row[0]) and not re.match(COMMENT, self.body[-1][0])
            is_other = is_comment or any(row[self.width :]) or not numbers
            scores.append(-1 if is_other else max(0, alike - len(words)))
            if scores[-1] == len(self.sure):
                break
        if max(scores) < 0:
            raise InputError(f"no row of numbers is in its first {count} lines; pass --skip LINES")
        return scores.index(max(scores))

    def is_row(self, at: int) -> bool:
        """Whether a row has numbers in most of the columns that should, and no words after them."""
        numbers, words = self.held(row := self.rows[at])
        is_whole = len(row) >= self.width and row[self.numeric[-1]] in numbers
        fits = not any(row[self.width :]) and (is_whole or not words)
        return fits and 2 * len(numbers) > len(self.numeric) and not re.match(COMMENT, row[0])

    def is_prose(self, at: int) -> bool:
        """Whether a line holds numbers, but has neither the width nor the start of a row."""
        row = self.rows[at]
        is_odd = len(row) != self.width and self.kinds[0] != "word" and row[0][:1].isalpha()
        return is_odd and count_numbers(row) > 0 and kind_of(row[0]) == "word"

    def is_followed(self, at: int) -> bool:
        """Whether more rows come right after a row, or after each blank line that parts them."""
        spacing = [self.is_row(i) for i in range(at, min(at + 4, len(self.rows)))]
        return all(spacing[:2]) or spacing == [True, False, True, False]

    def as_names(self, at: int, loosely: bool = False) -> list[str]:
        """A line as one name for each column, or nothing if it cannot be made to fit."""
        row = [re.sub(COMMENT, "", self.rows[at][0]), *self.rows[at][1:]]
        if blanks := self.grid.separator == BLANKS:
            row = row if row[0] else row[1:]
        line = re.sub(COMMENT, "", "".join(self.grid.top_lines[at : at + 1]).strip())
        if (blanks or loosely) and re.search(r":\s|\s=\s", line):  # A key and its value.
            return []
        if len(row) == self.width:
            return row
        for gaps in _NAME_GAPS if (blanks or loosely) and '"' not in line else ():
            if len(cells := re.split(gaps, line)) == self.width:
                return cells
        if len(row) > self.width:  # Rows may leave their last cells out.
            return [] if blanks or self.held(row)[0] else row
        padded, below = row + [""] * (self.width - len(row)), self.rows[at + 1]
        if len(row) == len(below) or set(self.kinds[len(row) :]) == {"gap"}:
            return padded
        first = [cells[0] for cells in self.body]
        is_count = all(map(str.isdecimal, first)) and (_rises(first) or '"' in line)
        labels = is_count or 0 not in self.numeric
        if len(row) == self.width - 1 <= len(below) and labels and any(below):
            return ["", *row]  # R and others write no name above the row labels.
        return padded if len(row) > self.numeric[-1] else []

    def is_heading(self, at: int, row: list[str], above: list[str]) -> bool:
        """Whether a fitted row holds names or units, given the last row that did."""
        numbers, words = self.held(row)
        stamps = [kind_of(row[j]) for j in self.dated if row]
        gaps = {cell for cell in row if cell and kind_of(cell) == "gap"}
        if above and gaps and not numbers + words:
            return gaps == {"-"}  # The unit of a pure number.
        if 2 * len(numbers + words) < len(self.numeric) or "date" in stamps:
            return False
        lettered = {word for word in words if re.search(r"[^\W\d_]|[%\u00b0]", word)}
        if not numbers or is_units(row):
            return bool(lettered) and not (above and gaps - {"-", "none"})
        if not above and not all(row[j] for j in self.sure if j):
            return False
        if "word" in stamps or len(lettered) > (2 if above else 1):
            return True
        cornered = kind_of(row[0]) != self.kinds[0] and set(words) <= {row[0]}
        if above:
            return cornered and self.is_incomplete(above)
        return cornered and _rises(row[1:]) and self.is_row(at + 1)

    def is_incomplete(self, names: list[str]) -> bool:
        """Whether names fail to tell the columns of numbers apart."""
        return len({names[j] for j in self.numeric if j} - {""}) < sum(map(bool, self.numeric))

    def headings(self, stop: int, loosely: bool = False) -> dict[int, list[str]]:
        """The rows of names and units; failing any, those that use another separator."""
        found: dict[int, list[str]] = {}
        above: list[str] = []
        for at in range(stop):
            if self.is_heading(at, row := self.as_names(at, loosely), above):
                found[at], above = row, above if is_units(row) and above else row
            elif self.is_prose(at):  # Names are not parted from their data by more preamble.
                found, above = {}, []
        return found if found or loosely else self.headings(stop, loosely=True)

    def is_numbering(self, at: int) -> bool:
        """Whether a row is 0, 1, 2, ... above fractions, as pandas calls unnamed columns."""
        cells = [cell for cell in self.rows[at] if cell]
        below = [cell for row in self.body for cell in row[-len(cells) :]]
        is_whole = any(cell.lstrip("-").isdecimal() for cell in below)
        return cells == [*map(str, range(len(cells) or 1))] and not is_whole

    def could_be_names(self, at: int) -> bool:
        """Whether a row of numbers is unlike those below, as heights or frequencies would be."""
        below = self.grid.rows(range(at + 1, min(at + _BODY_ROWS, len(self.grid.columns[0]))))
        below = [row for row in below + self.body if len(row) == self.width]
        cells, far, respelt = self.held(self.rows[at])[0], 0, 0
        if len(set(cells)) < max(2, len(self.numeric)) or len(below) < 3 * FEW_ROWS:
            return False
        for j in self.numeric:
            column = [row[j] for row in [self.rows[at], *below]]
            if len(values := _values(column)) > 1 and _values(column[:1]):
                far += abs(values[0] - np.median(values)) > 2 * np.ptp(values[1:])
                decimals = [len(re.sub(r"^[^.,]*", "", cell)) for cell in column]
                respelt += decimals[0] not in decimals[1:]
        if _rises(cells) and not all(_rises(self.held(row)[0]) for row in below[:3]):
            return far > 0 or respelt == len(cells) or len(cells) > 8  # Chance: 1 in 9 factorial.
        return 2 * far > len(cells) or (_rises(cells) and far > 0 and respelt > far)
