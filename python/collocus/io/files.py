"""Opening files so that failures have a plain message and damage nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from collocus._types import PathLike
from collocus.errors import InputError


def decode(data: bytes) -> str:
    """Text in UTF-8, in Windows-1252, or in any encoding that has a byte-order mark."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


@contextmanager
def reading(path: PathLike | BinaryIO, kind: str) -> Iterator[BinaryIO]:
    """Opens ``path``. Any failure in the block means that the file is not ``kind``."""
    try:
        file = Path(path).open("rb") if isinstance(path, str | os.PathLike) else path  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with file:
        try:
            yield file
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # Each format's library has its own family of errors.
            raise InputError(f"cannot read {path} as {kind}: {error}") from error


@contextmanager
def replacing(path: PathLike | BinaryIO) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of ``path`` only once it is whole and on disk."""
    if not isinstance(path, str | os.PathLike):
        yield path
        return
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or device is written to.
            with Path(path).open("wb") as file:
                yield file
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def check_output(path: Path, *inputs: Path) -> None:
    """Refuses, before any long work, an output that has no folder or would replace an input."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_file() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"cannot write {path}: it is also an input")
