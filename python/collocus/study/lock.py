"""A study's one writer lock, which the system frees if its holder dies."""

from __future__ import annotations

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from collocus.errors import InputError

LOCK = "driver.lock"
_own: set[tuple[int, str]] = set()


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Holds the lock, or raises InputError if another process does."""
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(closing(sqlite3.connect(folder / LOCK, timeout=0.2)))
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise InputError(f"cannot write to {folder}: {error}") from None
            raise InputError(
                f"another driver is working on {folder}; wait for it, or stop it"
            ) from None
        _own.add(key := (os.getpid(), os.path.realpath(folder)))
        stack.callback(_own.discard, key)
        yield


def is_held(folder: Path) -> bool:
    """Whether a driver is at work, as far as this system's file locks can show."""
    if (os.getpid(), os.path.realpath(folder)) in _own:
        return True  # Closing the file in the holder's own process would drop the lock.
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        with (folder / LOCK).open("rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
