"""A study's database. Every change is one transaction, so a kill at any moment leaves it whole.

It uses a rollback journal, because WAL needs shared memory that network file systems lack.
"""

from __future__ import annotations

import io
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from collocus._types import Floats
from collocus.errors import InputError
from collocus.rules import Rule
from collocus.rules.outputs import UNNAMED
from collocus.study import series
from collocus.study.external.anchoring import loaded, stored
from collocus.study.external.program import Program
from collocus.study.runs import NO_LABELS, Outputs, Run

VERSION = 2
DATABASE = "study.sqlite"
CONTROLS = 3
"""How many finished runs take turns as the control, in case one of them is unreliable."""
SETTLING_RUNS = 3
"""After this many results agree on the outputs' names, further names are passed over."""
_APPLICATION = 0x636F6C6C  # "coll".
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE rule (archive BLOB NOT NULL);
CREATE TABLE nodes (id INTEGER PRIMARY KEY, position INTEGER, point TEXT NOT NULL, stratum TEXT);
CREATE TABLE runs (node INTEGER, replicate INTEGER, seed INTEGER NOT NULL, outputs BLOB,
                   PRIMARY KEY (node, replicate));
CREATE TABLE failures (node INTEGER, replicate INTEGER, strikes INTEGER, message TEXT,
                       token TEXT UNIQUE);
"""


class OddOutputsError(InputError):
    """A run's outputs differ in name or shape from the study's."""


class Node(NamedTuple):
    id: int
    position: int | None
    """In the rule; None once it has been replaced."""
    point: tuple[float, ...]


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path | None = None) -> None:
        self.db, self.folder = connection, folder
        self._marks: Outputs = {}
        self._layout: dict[str, tuple[int, ...]] = {}
        self._in_transaction = False

    @classmethod
    def new(cls, path: Path | str) -> Store:
        store = cls(sqlite3.connect(path, check_same_thread=False))
        store.db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        return store

    @classmethod
    @contextmanager
    def opened(cls, folder: Path) -> Iterator[Store]:
        if not (folder / DATABASE).is_file():
            raise InputError(f"{folder} is not a study: it has no {DATABASE}")
        try:
            with closing(sqlite3.connect(folder / DATABASE, timeout=60)) as db:
                # Keeping the journal's file saves creating and deleting it for every result.
                db.executescript(
                    "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; PRAGMA "
                    "trusted_schema = OFF"
                )
                if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                    raise InputError(f"{folder / DATABASE} is not a collocus study")
                if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                    raise InputError(
                        f"{folder} has format version {version}, and this collocus reads up "
                        f"to {VERSION}: upgrade collocus"
                    )
                yield cls(db, folder)
        except sqlite3.Error as error:
            raise InputError(
                f"cannot use the study {folder}: {error}. What was committed is kept"
            ) from None

    def upgrade(self) -> None:
        """Brings an older format up to date, before anything is written.

        Version 2 adds settings, whose absence means what version 1 meant, and keeps a program's
        paths relative and its files' hashes. It is one transaction, so a kill leaves either.
        """
        if self.db.execute("PRAGMA user_version").fetchone()[0] < VERSION:
            with self.transaction():
                self.set("program", stored(self.program(), self.folder))
                self.db.execute(f"PRAGMA user_version = {VERSION}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block takes effect or none, and it sees one state. It may be nested."""
        if self._in_transaction:
            yield
            return
        self._in_transaction = True
        try:
            self.db.execute("BEGIN")
            with self.db:
                yield
        finally:
            self._in_transaction, self._layout, self._marks = False, {}, {}

    def copy(self) -> Store:
        """A copy in memory, for the caller to close."""
        copy = Store(sqlite3.connect(":memory:"), self.folder)
        self.db.backup(copy.db)
        copy.db.execute("PRAGMA trusted_schema = OFF")
        return copy

    def get(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def set(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    def program(self, *, warn: bool = False) -> Program | None:
        """As it was last read, with its paths leading from where the study is now."""
        return loaded(fields, self.folder, warn=warn) if (fields := self.get("program")) else None

    def power(self, output: str) -> float | None:
        """The order of an output's power mean. One declared with no name holds for all."""
        return self._powers.get(output, self._powers.get(UNNAMED))

    @cached_property
    def _powers(self) -> dict[str, float]:
        return dict(self.get("powers"))

    def rule(self, samples: Floats | None = None) -> Rule:
        rule = Rule.load(io.BytesIO(self.db.execute("SELECT archive FROM rule").fetchone()[0]))
        return replace(rule, source=replace(rule.source, values=samples))

    def place(self, node: int) -> tuple[list[float], Any]:
        """A node's point and the label of its stratum."""
        row = self.db.execute("SELECT point, stratum FROM nodes WHERE id = ?", (node,)).fetchone()
        return json.loads(row[0]), json.loads(row[1])

    def nodes(self) -> list[Node]:
        rows = self.db.execute("SELECT id, position, point FROM nodes ORDER BY id")
        return [
            Node(number, position, tuple(json.loads(point))) for number, position, point in rows
        ]

    def set_rule(self, rule: Rule, new: Sequence[int]) -> None:
        """Stores a rule whose nodes at the ``new`` positions need runs. They get new ids."""
        archive = io.BytesIO()
        rule.save(archive)
        self.db.execute("DELETE FROM rule")
        self.db.execute("INSERT INTO rule VALUES (?)", (archive.getvalue(),))
        first = self.db.execute("SELECT count(*) FROM nodes").fetchone()[0]
        self.db.execute(
            "UPDATE nodes SET position = NULL WHERE position IN (SELECT value FROM json_each(?))",
            (json.dumps(list(new)),),
        )
        replicates, used = (
            self.get("replicates"),
            {s for (s,) in self.db.execute("SELECT seed FROM runs")},
        )
        # Seeds are distinct, and fit the 32-bit integers that solvers tend to take.
        generator = np.random.default_rng([self.get("seed"), first])
        drawn = generator.choice(2**31 - 2, len(new) * replicates + len(used), replace=False) + 1
        seeds = (seed for seed in drawn.tolist() if seed not in used)
        if any(labels := rule.labels_at(new)):
            self.set("labels", (self.get("labels") or {}) | dict(enumerate(labels, first)))
        for node, position in enumerate(new, first):
            stratum = None if rule.strata is None else rule.stratum_names[rule.strata[position]]
            self.db.execute(
                "INSERT INTO nodes VALUES (?, ?, ?, ?)",
                (node, position, json.dumps(rule.nodes[position].tolist()), json.dumps(stratum)),
            )
            self.db.executemany(
                "INSERT INTO runs VALUES (?, ?, ?, NULL)",
                [(node, r, next(seeds)) for r in range(replicates)],
            )

    def restore(self, rule: Rule, places: dict[int, int]) -> None:
        """Goes back to a rule, given its nodes' positions by id. Later nodes are withdrawn."""
        self.set_rule(rule, ())
        later = [node.id for node in self.nodes()[max(places) + 1 :]]
        self.set("withdrawn", [*self.withdrawn(), *later])
        self.db.executemany(
            "UPDATE nodes SET position = ? WHERE id = ?",
            [(places.get(node), node) for node in (*places, *later)],
        )

    def given(self) -> int:
        """How many of the rule's first nodes the user gave, as forced rows or as old runs."""
        return int(self.get("given") or 0)

    def withdraw(self) -> None:
        """Takes all but the given nodes out of the rule, though none has failed."""
        rows = self.db.execute("SELECT id FROM nodes WHERE position >= ?", (self.given(),))
        self.set("withdrawn", [*self.withdrawn(), *(node for (node,) in rows)])
        self.set("rounds", None)
        self.db.execute("UPDATE nodes SET position = NULL WHERE position >= ?", (self.given(),))

    def withdrawn(self) -> list[int]:
        """The ids of the nodes that were taken out because others serve the study better."""
        return list(self.get("withdrawn") or ())

    def forget_withdrawn(self) -> None:
        """Numbers the nodes by their places in the rule. Nobody may have seen the old ids yet."""
        ids = {node.id: node.position for node in self.nodes() if node.position is not None}
        labels = self.get("labels") or {}
        self.set("labels", {new: labels[str(old)] for old, new in ids.items() if labels})
        self.set("withdrawn", None)
        for statement in (  # By way of negative numbers, so that no two are ever the same.
            "DELETE FROM runs WHERE node IN (SELECT id FROM nodes WHERE position IS NULL)",
            "DELETE FROM nodes WHERE position IS NULL",
            "UPDATE runs SET node = (SELECT -1 - position FROM nodes WHERE id = node)",
            "UPDATE runs SET node = -1 - node",
            "UPDATE nodes SET id = -1 - position",
            "UPDATE nodes SET id = position",
        ):
            self.db.execute(statement)

    def moves(self) -> int:
        """How often the study has moved to another table."""
        return int(self.get("moves") or 0)

    def slots(self) -> list[tuple[int, int, int | None, Floats | None]]:
        """Every run's id, replicate, place in the rule, and flattened outputs if it has any."""
        rows = self.db.execute(
            "SELECT node, replicate, position, outputs FROM runs JOIN nodes ON id = node "
            "ORDER BY node, replicate"
        )
        return [(n, r, at, blob and np.frombuffer(blob, "<f8")) for n, r, at, blob in rows]

    def unfinished(self) -> list[tuple[Run, int]]:
        """The rule's runs that have no result, those tried least first, each with its strikes."""
        rows = self.db.execute(
            """SELECT node, replicate, seed, point, stratum, coalesce(struck, 0)
               FROM runs JOIN nodes ON id = node
               LEFT JOIN (SELECT node, replicate, sum(strikes) AS struck, count(*) AS tries
                          FROM failures GROUP BY node, replicate) USING (node, replicate)
               WHERE outputs IS NULL AND position IS NOT NULL ORDER BY tries, node, replicate"""
        )
        return self._runs(rows)

    def _runs(self, rows: Iterable[Any]) -> list[tuple[Run, int]]:
        parsed = cache(lambda x, s: (tuple(json.loads(x)), json.loads(s)))  # Replicates share them.
        labels = self.get("labels") or {}
        return [
            (Run(node, replicate, seed, *parsed(x, s), labels.get(str(node), NO_LABELS)), strikes)
            for node, replicate, seed, x, s, strikes in rows
        ]

    def controls(self, limit: int = CONTROLS) -> list[Run]:
        """Runs that have worked. The first are those that never failed, and are the study's own."""
        rows = self.db.execute(
            """SELECT node, replicate, seed, point, stratum, 0 FROM runs JOIN nodes ON id = node
               WHERE outputs NOT NULL AND position NOT NULL
               ORDER BY position < ?, node IN (SELECT node FROM failures), node LIMIT ?""",
            (self.given(), limit),
        )
        return [run for run, _ in self._runs(rows)]

    def layout(self) -> dict[str, tuple[int, ...]]:
        """Each output's shape, which the first result fixes. Empty until then."""
        self._layout = self._layout or {
            name: tuple(shape) for name, shape in self.get("layout") or ()
        }
        return self._layout

    def marks(self) -> Outputs:
        """The axes and ends of the first result's series, which most runs share."""
        self._marks = self._marks or {n: np.array(v) for n, v in self.get("marks") or ()}
        return self._marks

    def _conformed(self, outputs: Outputs, is_table: bool) -> Outputs:
        """The study's outputs in its order, if the run has them all."""
        known = self.layout()
        is_renamed = len(outputs) == len(known) == 1 and (UNNAMED in outputs) != (UNNAMED in known)
        # A table of runs made elsewhere has to name an output that a model need not.
        if is_renamed and self.get("tabled"):
            outputs = dict(zip(known, outputs.values(), strict=True))
        shapes = {name: value.shape for name, value in outputs.items()}
        if not known or shapes == known:
            return {name: outputs[name] for name in known or outputs}
        has_all = all(n in shapes and series.fits(shapes[n], known[n], is_table) for n in known)
        # A log's bare last line is its output, whatever names come before it.
        has_more = len(shapes) > len(known) and list(known) != [UNNAMED]
        if not has_all or (has_more and self.results() < SETTLING_RUNS):
            raise OddOutputsError(
                f"its outputs have the shapes {shapes}, but the study's have {known}"
            )
        return {name: outputs[name] for name in known}

    def flattened(self, outputs: Outputs) -> Floats:
        """A run as it is stored, after checks. The first fixes the outputs' names and order."""
        marks = {name: value for name, value in outputs.items() if series.is_mark(name)}
        outputs = self._conformed({n: v for n, v in outputs.items() if n not in marks}, bool(marks))
        for name in self._powers.keys() - {UNNAMED, *outputs}:
            raise InputError(
                f"{name!r} is declared a power mean, but the outputs are {list(outputs)}"
            )
        for name, value in outputs.items():
            if (m := self.power(name)) and value.min() < 0:
                raise InputError(f"{name} is negative, so it has no power mean of order {m:g}")
        shapes = {name: value.shape for name, value in outputs.items()}
        if not self._layout:
            self.set("layout", list(shapes.items()))
            self.set("marks", [(name, value.tolist()) for name, value in marks.items()])
            return np.concatenate([value.ravel() for value in outputs.values()])
        usual = self.marks() if marks or shapes != self._layout else {}
        own = [marks.get(name, value) for name, value in usual.items()]
        if shapes == self._layout and all(map(np.array_equal, own, usual.values())):
            return np.concatenate([value.ravel() for value in outputs.values()])
        return series.packed([*outputs.values(), *own])

    def unflattened(self, values: Floats) -> Outputs:
        return series.unpacked(values, self.layout(), self.marks())

    def _stored(self, node: int, replicate: int) -> bytes | None:
        row = self.db.execute(
            "SELECT outputs FROM runs WHERE node = ? AND replicate = ?", (node, replicate)
        ).fetchone()
        if row is None:
            raise InputError(
                f"the study has no id {node}"
                + (f" with replicate {replicate}" if replicate else "")
            )
        return None if row[0] is None else bytes(row[0])

    def add_values(self, node: int, replicate: int, values: Floats) -> None:
        """Stores flattened outputs, unless the run already has some."""
        self.db.execute(
            "UPDATE runs SET outputs = ? WHERE node = ? AND replicate = ? AND outputs IS NULL",
            (values.astype("<f8").tobytes(), node, replicate),
        )

    def add_result(self, node: int, replicate: int, outputs: Outputs) -> bool:
        """True if the result is new. The same one again is harmless; a different one is refused."""
        old, values = self._stored(node, replicate), self.flattened(outputs)
        if old is None:
            self.add_values(node, replicate, values)
        elif not series.is_same(np.frombuffer(old, "<f8"), values):
            raise InputError(f"id {node} already has a different result")
        return old is None

    def add_failure(
        self, node: int, replicate: int, message: str, strikes: int = 1, token: str | None = None
    ) -> int:
        """Its row, or 0 if the ``token`` shows that it has been taken before."""
        self._stored(node, replicate)
        added = self.db.execute(
            "INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?, ?)",
            (node, replicate, strikes, message.encode(errors="replace").decode(), token),
        )
        return (added.lastrowid or 0) if added.rowcount else 0

    def blame(self, rows: Iterable[int], strikes: int = 1) -> None:
        """These failures now count toward replacing their nodes."""
        self.db.executemany(
            "UPDATE failures SET strikes = ? WHERE rowid = ?", [(strikes, row) for row in rows]
        )

    def tries(self, run: Run) -> int:
        """How often the run has failed, through any fault."""
        query = "SELECT count(*) FROM failures WHERE node = ? AND replicate = ?"
        return int(self.db.execute(query, run[:2]).fetchone()[0])

    def discard(self, node: int) -> None:
        """Forgets a node's results."""
        self.db.execute("UPDATE runs SET outputs = NULL WHERE node = ?", (node,))

    def declare_failed(self, node: int, replicate: int, message: str) -> bool:
        """Takes the user's word that a run cannot be made. True if that is news."""
        if self._stored(node, replicate) is not None:
            return False
        token = f"table {node} {replicate}"
        self.db.execute("DELETE FROM failures WHERE token = ? AND strikes = 0", (token,))
        return bool(self.add_failure(node, replicate, message, self.get("retries") + 1, token))

    def pardon(self) -> None:
        """Failures so far no longer count toward replacing their nodes."""
        self.db.execute("UPDATE failures SET strikes = 0")

    def failures(self) -> list[tuple[int, int, str]]:
        return self.db.execute(
            "SELECT node, replicate, message FROM failures ORDER BY node, rowid"
        ).fetchall()

    def failure_tokens(self) -> list[str]:
        return [token for (token,) in self.db.execute("SELECT token FROM failures")]

    def last_failure(self, node: int) -> str:
        return [message for number, _, message in self.failures() if number == node][-1]

    def runs(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM runs").fetchone()[0])

    def results(self) -> int:
        """How many results there are. A withdrawn node's counts only where it was copied to."""
        found = self.db.execute(
            "SELECT count(outputs) FROM runs WHERE node NOT IN (SELECT value FROM json_each(?))",
            (json.dumps(self.withdrawn()),),
        )
        return int(found.fetchone()[0])

    def outside(self) -> int:
        """How many results came from runs that were made elsewhere."""
        return int(self.get("outside") or 0)

    def finished(self) -> int:
        """How many of the study's own runs have a result. Only those show that its set-up works."""
        return self.results() - self.outside()

    def aligned(self) -> series.Aligned:
        """The results of the rule's runs, in its order, with any uneven series lined up."""
        rows = self.db.execute(
            "SELECT node, outputs FROM runs JOIN nodes ON id = node "
            "WHERE position NOT NULL AND outputs NOT NULL ORDER BY position, replicate"
        ).fetchall()
        flat = [np.frombuffer(blob, "<f8") for _, blob in rows]
        return series.aligned(
            flat, [node for node, _ in rows], self.layout(), self.marks(), self.get("accept_short")
        )

    def outputs(self) -> Floats:
        """(nodes, replicates, values), in the rule's order. Every run must have its result."""
        return self.aligned().by_node(self.get("replicates"))
