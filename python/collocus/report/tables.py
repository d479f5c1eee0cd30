"""The tables of a study's page that list rows and runs, as columns of text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from collocus.plot.labels import Labels
from collocus.report.numbers import interval_text, number, rounded
from collocus.summaries.plain import Data

Column: TypeAlias = tuple[str, list[str]]

_BLOCK = 7
"""The columns, beside the first, that fit across a printed page."""
_MOST_CELLS = 25_000
"""About half a megabyte."""
_SHOWN_INPUTS = 4
_MOST_SEEDS = 4


@dataclass(frozen=True)
class Tables:
    figures: Data
    labels: Labels

    def cell(self, name: str, value: float, digits: int = 4) -> str:
        """An input's value, or its category."""
        labels = self.figures["categories"].get(name)
        return str(labels[int(value)]) if labels else number(value, digits)

    def _inputs(self, rows: Sequence[Data], names: Sequence[str], digits: int) -> list[Column]:
        places = {name: j for j, name in enumerate(self.figures["inputs"])}
        return [
            (
                self.labels.axis(name),
                [self.cell(name, row["point"][places[name]], digits) for row in rows],
            )
            for name in names
        ]

    def _origins(self, rows: Sequence[Data]) -> list[Column]:
        """Time stamps and the like, the place in the source, and the stratum."""
        carried = dict.fromkeys(name for row in rows for name in row["carried"])
        columns = [(name, [row["carried"].get(name, "") for row in rows]) for name in carried]
        has_lines = any(row["line"] is not None for row in rows)
        for key, heading in (
            ("line", "line in the file") if has_lines else ("row", "row, from 0"),
            ("stratum", "stratum"),
        ):
            if any(row[key] is not None for row in rows):
                columns.append(
                    (heading, ["" if row[key] is None else str(row[key]) for row in rows])
                )
        return columns

    def worst(self, name: str, details: Data, rows: Sequence[Data]) -> list[Column]:
        """An output's worst rows, with its leading inputs."""
        inputs = self.figures["inputs"]
        leading = [n for n in details["importances"]["names"] if n in inputs][:_SHOWN_INPUTS]
        return [
            *self._origins(rows),
            (
                self.labels.axis(name),
                [number(r["value"]) if r["run"] else rounded(r)[0] for r in rows],
            ),
            ("95% interval", ["was run" if r["run"] else interval_text(r) for r in rows]),
            *self._inputs(rows, leading, 4),
        ]

    def shown_runs(self) -> int:
        """How many runs the page has room for."""
        nodes = self.figures["nodes"]
        width = len(nodes[0]["point"]) + len(nodes[0]["outputs"]) + len(nodes[0]["carried"]) + 4
        return min(len(nodes), max(_MOST_CELLS // width, 1))

    def runs(self) -> list[list[Column]]:
        """Every run's inputs and outputs, in blocks that each start with the id."""
        nodes = sorted(self.figures["nodes"], key=lambda node: node["id"])[: self.shown_runs()]
        seeds = [
            " ".join(map(str, n["seeds"][:_MOST_SEEDS])) + " …" * (len(n["seeds"]) > _MOST_SEEDS)
            for n in nodes
        ]
        columns = [
            *(
                [("state", ["finished" if n["finished"] else "missing" for n in nodes])]
                if self.figures["pending"]
                else []
            ),
            *self._origins(nodes),
            ("weight", [number(node["weight"], 3) for node in nodes]),
            *(
                (self.labels.axis(name), [number(node["outputs"][name], 6) for node in nodes])
                for name in nodes[0]["outputs"]
            ),
            *self._inputs(nodes, self.figures["inputs"], 6),
            ("seed", seeds),
        ]
        ids = ("id", [str(node["id"]) for node in nodes])
        size = -(-len(columns) // -(-len(columns) // (_BLOCK + 1)))
        return [[ids, *columns[first : first + size]] for first in range(0, len(columns), size)]
