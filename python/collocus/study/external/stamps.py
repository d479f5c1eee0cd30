"""Knowing a file by the hash of its content, without reading a large one again and again."""

from __future__ import annotations

import hashlib
import os
from functools import lru_cache
from io import BufferedReader
from typing import NamedTuple, cast

from collocus.errors import InputError
from collocus.io.files import reading

_ALWAYS_READ = 1 << 20  # Bytes. Up to this size, hashing takes about a millisecond.


class Stamp(NamedTuple):
    digest: str
    """SHA-256."""
    size: int
    modified: int
    """In nanoseconds. While it and the size stay, the content is taken to stay."""


def _digest(path: str) -> str:
    with reading(path, "a file") as file:
        return hashlib.file_digest(cast("BufferedReader", file), "sha256").hexdigest()


@lru_cache(maxsize=1 << 14)
def _stamp_at(path: str, size: int, modified: int) -> Stamp:
    return Stamp(_digest(path), size, modified)


def _state(path: str) -> tuple[int, int]:
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return found.st_size, found.st_mtime_ns


def stamp_of(path: str, known: Stamp | None = None) -> Stamp:
    """The file's stamp. A large file is read only if it has been touched since ``known``."""
    state = _state(path)
    if state[0] <= _ALWAYS_READ:
        return Stamp(_digest(path), *state)
    return known if known is not None and known[1:] == state else _stamp_at(path, *state)


def has_changed(path: str, known: Stamp) -> bool:
    """Quick enough to ask around every run."""
    state = _state(path)
    return known[1:] != state and _stamp_at(path, *state).digest != known.digest
