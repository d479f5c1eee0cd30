"""What a report keeps of a table: the columns and lines not used, units, and time stamps."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from collocus._types import Flags, Integers
from collocus.io.tables.roles import time_columns
from collocus.io.tables.table import Table


def _ranges(lines: Integers) -> list[list[int]]:
    """Ascending numbers as the first and last of each unbroken run of them."""
    breaks = np.flatnonzero(np.diff(lines) > 1)
    return list(np.c_[lines[np.r_[0, breaks + 1]], lines[np.r_[breaks, -1]]].tolist())


@dataclass(frozen=True)
class Account:
    """How the inputs were taken from a table. Nothing is worked out until it is asked for."""

    table: Table
    left_out: Mapping[str, str]
    """The reason for each column that is left out."""
    gaps: Mapping[str, Flags]
    """For each column that is used, its rows that have a gap."""

    @property
    def _dropped(self) -> Flags:
        return np.asarray(np.logical_or.reduce(list(self.gaps.values())))

    def facts(self) -> dict[str, Any]:
        """The columns' units, and what was left out and why, as JSON can hold them."""
        alike = defaultdict(list)  # One instrument often gives several columns.
        for name, gap in self.gaps.items():
            alike[np.packbits(gap).tobytes()].append(name)
        lines = dict(self.table.passed_over)
        for names in alike.values():
            why = f"A gap or a missing-value code in {', '.join(names)}"
            lines[why] = self.table.lines[self.gaps[names[0]]]
        return {
            "units": {c.name: unit for c in self.table.columns if (unit := c.unit or c.suffix)},
            # What follows a semicolon is advice on options.
            "columns_left_out": {n: re.sub(";.*", "", why) for n, why in self.left_out.items()},
            "rows_left_out": [
                {"why": why, "count": len(found), "lines": _ranges(found)}
                for why, found in lines.items()
                if len(found)
            ],
            "rows_with_gaps": int(self._dropped.sum()),
        }

    def stamps(self) -> tuple[str, list[str]] | None:
        """The names of the unused columns that tell the time, and each used row's cells there."""
        columns = [c for c in time_columns(self.table.columns) if c.name in self.left_out]
        if not columns:
            return None
        cells = [pa.array(c.numbers) if c.cells is None else c.cells for c in columns]
        parts = [pc.utf8_trim_whitespace(pc.cast(cell, pa.string())) for cell in cells]
        joined = pc.binary_join_element_wise(*parts, " ").filter(~self._dropped)
        # Parquet's times come with a fraction of a second, even where that is zero.
        texts = pc.replace_substring_regex(joined, r"(:\d\d)\.0+\b", r"\1").to_pylist()
        return " ".join(c.name for c in columns), texts
