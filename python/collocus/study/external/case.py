"""Templates and case folders: reading them, and laying them out in a run's folder."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

from collocus.errors import InputError
from collocus.io.files import reading
from collocus.study.external.placeholders import names_an_input
from collocus.study.lock import LOCK

MAX_FILES = 10_000
LINKED_ABOVE = 1 << 20
"""Bytes. A plain file that is larger, such as a mesh, is linked from each run and not copied."""
_ENDING = re.compile(r"\.(template|tmpl|tpl)$")
_LITTER = re.compile(r"\.(git|hg|svn|DS_Store)|__pycache__|.*~|\..*\.sw[a-p]")


def name_in_run(path: str) -> str:
    """A template's name, less any ending that marks it as one."""
    return _ENDING.sub("", path)


def read_template(path: str) -> str:
    """Its bytes pass through unchanged, whatever their encoding."""
    with reading(path, "a template") as file:
        text = file.read().decode(errors="surrogateescape")
        if "\0" in text:
            raise InputError("a template must be text in UTF-8 or a one-byte encoding")
        return text


def is_template(path: str) -> bool:
    """Whether a case's file has a template's ending, or is small text with a placeholder."""
    if _ENDING.search(path):
        return True
    with reading(path, "a case's file") as file:
        start = file.read(LINKED_ABOVE + 1)
    is_text = len(start) <= LINKED_ABOVE and b"\0" not in start
    return is_text and b"{{" in start and names_an_input(start.decode(errors="replace"))


def _entries(folder: Path) -> Iterator[Path]:
    """Every file and empty folder. A study's own folder may lie within, and is passed over."""
    if not (entries := [e for e in sorted(folder.iterdir()) if not _LITTER.fullmatch(e.name)]):
        yield folder
    for entry in entries:
        if not entry.is_dir():
            yield entry
        elif not (entry / LOCK).exists():
            yield from _entries(entry)


def case_files(folder: str, written: Collection[str]) -> dict[str, str]:
    """The path of each file in a case folder, by its name in a run. A folder's name ends in ``/``.

    Files that match ``written`` are left out, or a result from a trial by hand would be read as
    that of every run.
    """
    found: dict[str, str] = {}
    try:
        for entry in _entries(Path(folder)):
            name = name_in_run(entry.relative_to(folder).as_posix()) + "/" * entry.is_dir()
            # A template sorts after the file that it makes, and so takes its place.
            if name != "./" and not any(fnmatchcase(name, pattern) for pattern in written):
                found[name] = str(entry)
            if len(found) > MAX_FILES:
                raise InputError(f"{folder} has more than the limit of {MAX_FILES:,} files")
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    return found


def new_file(folder: Path, name: str, mode: int = 0o666) -> BinaryIO:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    return os.fdopen(os.open(f"{folder}/{name}", flags, mode), "wb", 8192)


def lay_out(folder: Path, filled: Mapping[str, str], plain: Mapping[str, str]) -> None:
    """Writes the ``filled`` templates, and copies or links the ``plain`` files from their paths."""
    for parent in {name.rpartition("/")[0] for name in (*filled, *plain)} - {""}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name, text in filled.items():
        with new_file(folder, name, 0o777 if text.startswith("#!") else 0o666) as file:
            file.write(text.encode(errors="surrogateescape"))
    for name, source in plain.items():
        if name.endswith("/"):
            continue
        if Path(source).stat().st_size <= LINKED_ABOVE:
            shutil.copy(source, folder / name)
        else:  # A relative link still leads there when the project is moved.
            link = folder.resolve() / name
            link.symlink_to(os.path.relpath(Path(source).resolve(), link.parent))


def clear(folder: Path, patterns: Collection[str]) -> None:
    """Deletes what matches, but nothing that a link leads to."""
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        if path.parent.resolve().is_relative_to(folder.resolve()):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif os.path.lexists(path):
                path.unlink()
