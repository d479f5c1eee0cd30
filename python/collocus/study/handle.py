"""The way to a study's store and samples, in a folder or in memory."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from collocus._types import Floats
from collocus.rules import Estimate, Rule
from collocus.rules.samples import SampleSet
from collocus.study.disk import spool
from collocus.study.disk.folder import publish, read_samples, write_folder, write_samples
from collocus.study.external.program import Program
from collocus.study.lock import exclusive
from collocus.study.results import estimate_from
from collocus.study.reuse.moving import move
from collocus.study.store import Store

_QUICK_LIST = 50_000  # Runs that can be listed within a second.


class Handle:
    def __init__(
        self, folder: Path | None, memory: Store | None = None, samples: Floats | None = None
    ) -> None:
        self.folder, self._memory = folder, memory
        self._fitted: tuple[object, Estimate] | None = None
        self._table: tuple[object, Floats] | None = None
        if memory is not None and samples is not None:
            self._table = (memory.get("identity"), 0), samples
            weakref.finalize(self, memory.db.close)

    @classmethod
    def _kept(
        cls, folder: Path | None, memory: Store, rule: Rule, first: Callable[[], object] = tuple
    ) -> Self:
        if folder is None:
            return cls(None, memory, rule.source.values)
        with closing(memory.db):
            write_folder(folder, memory, rule, first)
        return cls(folder)

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """The store, for looking at."""
        if self._memory is not None:
            yield self._memory
            return
        assert self.folder is not None
        with spool.viewing(self.folder) as store:
            yield store

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """The store, for the one writer. The lists of pending runs are rewritten afterwards."""
        if self.folder is None:
            with self.reading() as store:
                yield store
            return
        with Store.opened(self.folder) as store, exclusive(self.folder):
            store.upgrade()
            spool.commit(store, self.folder)
            try:
                yield store
            finally:
                # Ctrl-C must not wait for a long list to be written; the next command writes it.
                if not isinstance(sys.exception(), KeyboardInterrupt) or store.runs() < _QUICK_LIST:
                    publish(store, self.folder)

    @property
    def rule(self) -> Rule:
        """The rule as it stands, after any replacing and refining."""
        with self.reading() as store:
            return store.rule(self.samples_of(store))

    @property
    def program(self) -> Program | None:
        with self.reading() as store:
            return store.program()

    @property
    def samples(self) -> Floats:
        """The rows that the answers are for."""
        with self.reading() as store:
            return self.samples_of(store)

    def samples_of(self, store: Store) -> Floats:
        state = store.get("identity"), store.moves()
        if self._table is None or self._table[0] != state:
            assert self.folder is not None
            self._table = state, read_samples(self.folder, store.moves())
        return self._table[1]

    def adopt_table(self, store: Store, other: SampleSet, approximation: str | None) -> None:
        """The new table gets its own file first, so a kill leaves the study on one or other."""
        assert other.values is not None
        if self.folder is not None:
            write_samples(self.folder, store.moves() + 1, other.values)
        with store.transaction():
            move(store, other)
            store.set("approximation", approximation)
        if self.folder is None:
            self._table = (store.get("identity"), store.moves()), other.values

    def fitted(self, store: Store, cheap: Estimate | None = None) -> Estimate:
        """Results are only ever added, so their number tells whether the last fit still holds."""
        settings = [store.get(key) for key in ("identity", "limits", "moves", "accept_short")]
        state = (settings, store.runs(), store.results(), cheap)
        if self._fitted is None or self._fitted[0] != state:
            self._fitted = state, estimate_from(store, self.samples_of(store), cheap)
        return self._fitted[1]
