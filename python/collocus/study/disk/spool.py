"""Results of quick runs, on their way to the database.

A commit waits for the disk several times, which can take longer than a quick run. Such results are
appended to a plain file, which outlives a killed process, and are committed together. So a kill
loses no result, and a power cut at most ``COMMIT_INTERVAL`` seconds of work.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from collocus.errors import RunError
from collocus.study.runs import Outputs, Run
from collocus.study.series import is_mark
from collocus.study.store import Store

SPOOL = "results.spool"
COMMIT_INTERVAL = 0.25


def _lines(folder: Path) -> list[bytes]:
    try:
        return (folder / SPOOL).read_bytes().splitlines()
    except FileNotFoundError:
        return []


def _add(store: Store, lines: list[bytes]) -> None:
    with store.db:
        for line in lines:
            with suppress(ValueError):  # A kill or a full disk can cut the last line short.
                node, replicate, digits = json.loads(line)
                store.add_values(node, replicate, np.frombuffer(bytes.fromhex(digits), "<f8"))


def commit(store: Store, folder: Path) -> None:
    """Moves spooled results into the database. The caller holds the writer's lock."""
    _add(store, _lines(folder))
    (folder / SPOOL).unlink(missing_ok=True)


@contextmanager
def viewing(folder: Path) -> Iterator[Store]:
    """The study's store with any spooled results in it, leaving its files as they are."""
    lines = _lines(folder)  # First, so that a commit in between hides nothing.
    with Store.opened(folder) as store:
        if not lines:
            yield store
            return
        view = store.copy()
    with closing(view.db):
        _add(view, lines)
        yield view


class Spool:
    """Takes the results of runs that are made one after another."""

    def __init__(self, store: Store, folder: Path) -> None:
        self.store, self.folder, self.due = store, folder, 0.0
        self.file: BinaryIO | None = None

    def add(self, run: Run, outputs: Outputs) -> None:
        names = {name for name in outputs if not is_mark(name)}
        if time.monotonic() >= self.due or names != self.store.layout().keys():
            self.commit()
            with self.store.db:
                self.store.add_result(run.node, run.replicate, outputs)
            self.due = time.monotonic() + COMMIT_INTERVAL
            return
        digits = self.store.flattened(outputs).astype("<f8").tobytes().hex()
        try:
            self.file = self.file or (self.folder / SPOOL).open("ab")
            self.file.write(f'[{run.node}, {run.replicate}, "{digits}"]\n'.encode())
            self.file.flush()
        except OSError as error:
            raise RunError(
                f"cannot write {self.folder / SPOOL}: {error.strerror}. What was committed is kept"
            ) from None

    def commit(self) -> None:
        if self.file is not None:
            with suppress(OSError):  # Only a write that has already been reported can be left.
                self.file.close()
            self.file = None
            commit(self.store, self.folder)
