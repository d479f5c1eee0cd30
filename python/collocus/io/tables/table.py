"""A table as it was read, and what a user can state about its layout."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from collocus._types import Flags, Floats, Integers
from collocus.errors import InputError
from collocus.io.tables.cells import kind_of


@dataclass(frozen=True)
class Layout:
    """What a user can state about a file. Whatever is None is worked out from its body."""

    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None  # The line of names, counted from the top of the file; 0 for none.
    totals: bool = True  # Whether the rows are samples, so that one unlike the rest is not data.
    skip: int = 0  # Lines to pass over at the top. The line of names may be one of them.


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: Floats  # NaN at gaps and text.
    is_text: Flags
    cells: Any = None  # An Arrow array of the cells as text, where the file has text.
    unit: str = ""  # From a row of units.
    named: bool = True
    suffix: str = ""  # A unit that was dropped from every cell.

    @cached_property
    def kind(self) -> Literal["number", "date", "text", "empty"]:
        words, numbers = np.count_nonzero(self.is_text), np.count_nonzero(~np.isnan(self.numbers))
        if words == 0:
            return "number" if numbers else "empty"
        if numbers >= words or (numbers and len(pc.unique(self.cells.filter(self.is_text))) == 1):
            return "number"
        return "date" if kind_of(self.text(int(self.is_text.argmax()))) == "date" else "text"

    @cached_property
    def present(self) -> Floats:
        """The finite numbers."""
        return self.numbers if (finite := np.isfinite(self.numbers)).all() else self.numbers[finite]

    def text(self, row: int) -> str:
        return str(self.numbers[row] if self.cells is None else self.cells[row]).strip()


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    lines: Integers  # Each row's line in the file, from 1.
    notes: list[str] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)  # Notes within the data, or shaped like it.
    passed_over: dict[str, Integers] = field(default_factory=dict)  # Lines, by why each is no row.

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str, option: str) -> Column:
        """The column with this name, or the only one that matches it in any case or in part."""
        text = re.escape(name.strip())
        for wanted in (f"^{text}$", f"(?i)^{text}$", rf"(?i)(?<!\w){text}(?!\w)"):
            found = [column for column in self.columns if re.search(wanted, column.name)]
            if len(found) == 1 and text:
                return found[0]
            if found:
                raise InputError(f"{option}: {name!r} could be any of {[c.name for c in found]}")
        raise InputError(f"{option}: there is no column {name!r} among {self.names}")
