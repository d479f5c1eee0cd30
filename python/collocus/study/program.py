"""``Program``: an external command with its templates, and how a run fills them in."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import reading
from collocus.study.runs import Run

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}\n]+?)\s*\}\}")
_OWN_FILES = ("inputs.json", "stdout.log", "stderr.log")


def _fill(text: str, values: Mapping[str, Any], where: str) -> str:
    def value(match: re.Match[str]) -> str:
        name, style = (match[1], "") if match[1] in values else match[1].rpartition(":")[::2]
        if name not in values:
            raise InputError(
                f"{where} names {match[0]}, but there is no such input among {list(values)}"
            )
        try:
            if style.endswith("d") and values[name] == int(values[name]):
                return format(int(values[name]), style)
            return format(values[name], style)
        except (ValueError, TypeError):
            raise InputError(f"{where}: {values[name]!r} cannot be written as {match[0]}") from None

    return _PLACEHOLDER.sub(value, text)


def _located(word: str, sources: Mapping[str, str], result: str | None) -> str:
    """An argument as it must read from inside a run's folder."""
    if len(word) >= 255 or os.path.normpath(word) in {*sources, *_OWN_FILES, result}:
        return word
    for name, source in sources.items():
        if Path(word).resolve() in (Path(source).resolve(), Path(source).with_name(name).resolve()):
            return f"./{name}"
    return str(Path(word).absolute()) if Path(word).is_file() else word


@dataclass(frozen=True)
class Program:
    """A command, with ``{{name}}`` or ``{{name:.3f}}`` standing for inputs in it and its
    templates."""

    command: tuple[str, ...]
    templates: dict[str, str] = field(default_factory=dict)
    """Each file's text, by its name in the run's folder."""
    result: str | None = None
    """The JSON file or table that holds the outputs. With None, they are on standard output."""
    outputs: tuple[str, ...] = ()
    """The outputs to keep; by default all."""
    timeout: float | None = None
    """Seconds, after which a run and its children are ended and the run has failed."""
    sources: dict[str, str] = field(default_factory=dict)
    """Where each template was read from, so that an edit there is noticed."""

    @classmethod
    def of(
        cls,
        command: str | Sequence[PathLike],
        templates: Sequence[PathLike] = (),
        *,
        result: str | None = None,
        outputs: Sequence[str] = (),
        timeout: float | None = None,
        own: Mapping[str, str] | None = None,
    ) -> Program:
        """Reads the templates, and makes arguments that name files in this folder absolute.

        A template keeps its name in the run's folder, less any ending .template, .tmpl or .tpl.
        An argument that names a template's source, with or without that ending, means the run's
        copy. ``own`` gives the sources of other templates, by name.
        """
        try:
            words = shlex.split(command) if isinstance(command, str) else [str(w) for w in command]
        except ValueError as error:
            raise InputError(f"command: {error}") from None
        if any("\0" in word for word in words):
            raise InputError("command: it holds a null character")
        if not words or (timeout is not None and not 0 < timeout < 1e9):
            raise InputError("a program needs a command, and a positive time limit if it has one")
        if shell := {"<", ">", ">>", "|", "&&", "||", "2>", "2>&1"} & set(words):
            raise InputError(
                f"command: {min(shell)} needs a shell, and none is used; put it in a script"
            )
        sources = {
            re.sub(r"\.(template|tmpl|tpl)$", "", Path(t).name): str(Path(t).absolute())
            for t in templates
        }
        if len(sources) < len(templates) or sources.keys() & {*_OWN_FILES, result}:
            raise InputError(
                "templates: their names must differ from each other, from the result's, and "
                f"from {_OWN_FILES}"
            )
        if result is not None and (Path(result).is_absolute() or ".." in Path(result).parts):
            raise InputError(
                f"result: {result} must be inside the run's folder, or runs would share it"
            )
        words = [_located(word, {**(own or {}), **sources}, result) for word in words]
        return cls(tuple(words), {}, result, tuple(outputs), timeout, sources).reread(
            missing_ok=False
        )

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Program:
        program = cls(
            **{**fields, "command": tuple(fields["command"]), "outputs": tuple(fields["outputs"])}
        )
        if any(Path(name).name != name for name in program.templates):
            raise InputError("a stored template's name leads outside the run's folder")
        return program

    def reread(self, missing_ok: bool = True) -> Program:
        """With each template as it is now. On another machine, the stored text stands."""
        templates = dict(self.templates)
        for name, source in self.sources.items():
            if not missing_ok or Path(source).is_file():
                with reading(source, "a template") as file:
                    templates[name] = file.read().decode(errors="surrogateescape")
                    if "\0" in templates[name]:
                        raise InputError("a template must be text in UTF-8 or a one-byte encoding")
        return replace(self, templates=templates)

    @property
    def fingerprint(self) -> str:
        """Of all that decides a run's outputs."""
        parts = [self.command, sorted(self.templates.items()), self.result, self.outputs]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    def filled(
        self, names: Sequence[str], run: Run, study: Path
    ) -> tuple[list[str], dict[str, str]]:
        """The command and the input files of a run."""
        values: dict[str, Any] = {"id": run.node, "replicate": run.replicate, "seed": run.seed}
        values |= {} if run.stratum is None else {"stratum": run.stratum}
        values |= dict(zip(names, run.point, strict=True))
        files = {"inputs.json": json.dumps(values)}
        values = {"study": str(study)} | values
        files |= {
            name: _fill(text, values, f"the template {name}")
            for name, text in self.templates.items()
        }
        return [_fill(word, values, "the command") for word in self.command], files
