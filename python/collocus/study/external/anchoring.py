"""A program as a study stores it: with paths relative to the study, so that both can move."""

from __future__ import annotations

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from collocus.errors import InputError
from collocus.study.external.program import Program, absolute, is_file
from collocus.study.external.stamps import Stamp, stamp_of

_ANCHOR = "{{study}}/"
_MOST_LEVELS = 4  # From a study up to the top of its project, where format 1 has to guess.


def _moved(program: Program, move: Callable[[str], str]) -> Program:
    return replace(
        program.with_words(lambda word: move(word) if word in program.named else word),
        sources={name: move(path) for name, path in program.sources.items()},
        cases=tuple(map(move, program.cases)),
        plain={name: move(path) for name, path in program.plain.items()},
        named=tuple(map(move, program.named)),
        stamps={move(path): stamp for path, stamp in program.stamps.items()},
    )


def _roots(program: Program) -> list[str]:
    return [*program.sources.values(), *program.cases, *program.named]


def _from(folder: Path | str, path: str) -> str:
    return absolute(Path(folder, path.removeprefix(_ANCHOR)))


def at_study(program: Program, folder: Path) -> Program:
    """Also watching the files that a command names by way of ``{{study}}``."""
    paths = {word: _from(folder, word) for word in program.arguments if word.startswith(_ANCHOR)}
    if not (paths := {word: path for word, path in paths.items() if is_file(path)}):
        return program
    found = program.with_words(lambda word: paths.get(word, word)).naming_files()
    named = tuple(path for path in found.named if path in {*program.named, *paths.values()})
    kept = program.with_words(lambda word: paths[word] if paths.get(word) in named else word)
    return replace(kept, named=named).reread()


def stored(program: Program | None, folder: Path | None) -> dict[str, Any] | None:
    """The program as JSON can hold it. A path that shares no folder with the study stays whole."""
    if program is None:
        return None
    home = None if folder is None else absolute(folder)

    def relative(path: str) -> str:
        with suppress(ValueError):  # They are on different drives.
            if home is not None and len(Path(os.path.commonpath([path, home])).parts) > 1:
                return _ANCHOR + Path(os.path.relpath(path, home)).as_posix()
        return path

    return asdict(_moved(program, relative)) | {"home": home}


def _decoded(fields: Mapping[str, Any]) -> Program:
    known: dict[str, Any] = {
        key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()
    }
    known.pop("home", None)
    known["then"] = tuple(map(tuple, fields.get("then", ())))
    known["stamps"] = {path: Stamp(*stamp) for path, stamp in fields.get("stamps", {}).items()}
    program = Program(**known)
    program.check()
    return program


def _project_move(paths: list[str], folder: Path) -> tuple[Path, Path] | None:
    """Where the project was and where it is, if it has moved since these paths were stored.

    Its top is a folder above the study that has one of the files, while the folder that had the
    file is gone or holds a study at the same place, which is then the original of a copy.
    """
    for new in folder.parents[:_MOST_LEVELS]:
        for path in map(Path, paths):
            for old in () if path.is_relative_to(new) else path.parents:
                twin = old / folder.relative_to(new) / "study.sqlite"
                here = new / path.relative_to(old)
                if (twin.is_file() and not twin.parent.samefile(folder)) or (
                    here.is_file() and not path.exists()
                ):
                    return old, new
    return None


def _from_format_1(program: Program, folder: Path) -> tuple[Program, str]:
    """It kept absolute paths and no hashes. Returns the program, and where its study used to be."""
    parts = [program.command, sorted(program.templates.items()), program.result, program.outputs]
    fingerprint = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
    paths = [path for path in program.arguments if Path(path).is_absolute()]
    old, new = _project_move([*program.sources.values(), *paths], folder) or (folder, folder)

    def here(path: str) -> str:
        return str(new / Path(path).relative_to(old)) if Path(path).is_relative_to(old) else path

    # The results were made with the original's files, so a copy's are judged against those.
    found = {path: next(filter(is_file, (path, here(path))), None) for path in paths}
    stamps = {path: stamp_of(file) for path, file in found.items() if file}
    stamps = {path: stamp for path, stamp in stamps.items() if stamp.size}
    # Where a template's file was absent, format 1 ran the stored text.
    sources = {
        name: path for name, path in program.sources.items() if is_file(here(path)) or is_file(path)
    }
    program = replace(program, named=tuple(stamps), stamps=stamps, same_as=(fingerprint,))
    program = replace(program, sources=sources, held=tuple(program.sources.keys() - sources.keys()))
    return program, str(old / folder.relative_to(new))


def _is_as_stored(program: Program, root: str, path: str) -> bool:
    """Whether the file or case folder at ``path`` holds what the program's ``root`` did."""
    with suppress(InputError):
        alone = replace(
            program,
            named=(root,) * (root in program.named),
            sources={name: p for name, p in program.sources.items() if p == root},
            templates={},
            held=(),
            cases=(root,) * (root in program.cases),
        )
        now = _moved(alone, lambda p: path + p.removeprefix(root)).reread()
        if root in program.named:
            return now.stamps[path].digest == program.stamps[root].digest
        files = [key for key in now.parts if key.startswith(("the template ", "the case's "))]
        return all(now.parts[key] == program.parts.get(key) for key in files)
    return False


def loaded(fields: Mapping[str, Any], folder: Path | None, *, warn: bool = False) -> Program:
    """The stored program, for a study that is now in ``folder``.

    If the study has moved without some file, the file is still used where it was, but only as long
    as it is unchanged. ``warn`` tells of that.
    """
    program, home = _decoded(fields), fields.get("home") or ""
    if folder is None:
        return program
    folder = Path(absolute(folder))
    if "home" not in fields:
        program, home = _from_format_1(program, folder)
        program = _decoded(stored(program, Path(home)) or {})
    places = {root: _from(folder, root) for root in _roots(program)}
    for root, path in places.items():
        before = _from(home, root)
        if before != path and not Path(path).exists() and _is_as_stored(program, root, before):
            places[root] = before
            if warn:
                warnings.warn(f"{path} is missing, so the study uses {before}", stacklevel=2)

    def place(path: str) -> str:
        root = path if path in places else next(r for r in program.cases if _is_in(path, r))
        return _from(places[root], os.path.relpath(path, root))

    return _moved(program, place)


def _is_in(path: str, folder: str) -> bool:
    return Path(path).is_relative_to(folder)
