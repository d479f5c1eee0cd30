"""Making a study's folder, and reading the samples in it."""

from __future__ import annotations

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from collocus._types import Floats, read_only
from collocus.errors import InputError
from collocus.io.files import reading, replacing
from collocus.rules import Rule
from collocus.study.disk import inbox, pending
from collocus.study.external.anchoring import at_study, stored
from collocus.study.lock import LOCK, exclusive
from collocus.study.store import DATABASE, Store


def check_empty(folder: Path) -> None:
    if (folder / DATABASE).exists():
        raise InputError(f"{folder} is already a study, and is never overwritten")
    # A lock with no database is what a killed start leaves.
    if (
        folder.exists()
        and not (folder / LOCK).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise InputError(f"{folder} is in use; a study needs a new or empty folder")


def publish(store: Store, folder: Path) -> None:
    """Rewrites the files that say what is left to run."""
    rule = store.rule()
    inbox.write_jobs(store, rule.names, folder)
    pending.write(store, rule, folder)


def write_folder(folder: Path, memory: Store, rule: Rule, first: Callable[[], object]) -> None:
    """``first`` writes whatever else must be in the folder before it is a study."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    with exclusive(folder):
        check_empty(folder)
        write_samples(folder, 0, rule.source.values)
        first()
        if (program := memory.program()) is not None:
            with memory.db:
                memory.set("program", stored(at_study(program, folder), folder))
        publish(memory, folder)
        _write_database(folder, memory)  # Last, so a study is whole or absent.


def _write_database(folder: Path, memory: Store) -> None:
    """By a backup, since the SQLite of RHEL 8 and 9 cannot ``serialize``."""
    with tempfile.TemporaryDirectory() as scratch, replacing(folder / DATABASE) as file:
        try:
            with closing(sqlite3.connect(Path(scratch, DATABASE))) as copy:
                copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                memory.db.backup(copy)
        except sqlite3.Error as error:
            raise InputError(f"cannot write to {scratch}: {error}") from None
        file.write(Path(scratch, DATABASE).read_bytes())


def samples_file(moves: int) -> str:
    """The name of the study's table, after it has moved to another so many times."""
    return f"samples-{moves + 1}.npy" if moves else "samples.npy"


def write_samples(folder: Path, moves: int, samples: Floats | None) -> None:
    with replacing(folder / samples_file(moves)) as file:
        np.save(file, np.asarray(samples))


def read_samples(folder: Path, moves: int) -> Floats:
    with reading(folder / samples_file(moves), "a study's samples") as file:
        return read_only(np.lib.format.read_array(file, allow_pickle=False))
