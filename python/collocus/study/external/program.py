"""``Program``: the commands and files that define a run."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from collocus._types import PathLike, as_list
from collocus.errors import InputError
from collocus.io.outputs import Place
from collocus.study.external import case
from collocus.study.external.placeholders import fill
from collocus.study.external.stamps import Stamp, stamp_of
from collocus.study.runs import Run

Command: TypeAlias = str | Sequence[PathLike]

INPUTS, STDOUT, STDERR = OWN_FILES = ("inputs.json", "stdout.log", "stderr.log")
GRACE = 10.0
"""Seconds from SIGTERM to SIGKILL: enough for mpirun to end its ranks and free a licence."""
_LONGEST_PATH = 4096


def absolute(path: PathLike) -> str:
    """With no ``..``, and with links kept, since a virtual environment's Python is one."""
    return os.path.abspath(path)  # noqa: PTH100


def path_in(word: str) -> str:
    """The part of an argument that may be a path: all of it, or the value of ``--mesh=/a/b``."""
    _, mark, value = word.partition("=")
    return value if mark and os.path.isabs(value) and not os.path.isabs(word) else word  # noqa: PTH117


def is_file(path: str) -> bool:
    """False, and no error, for an argument that is too long to be a path."""
    return len(path) < _LONGEST_PATH and os.path.isfile(path)  # noqa: PTH113


def _words(command: Command) -> tuple[str, ...]:
    try:
        words = shlex.split(command) if isinstance(command, str) else [str(w) for w in command]
    except ValueError as error:
        raise InputError(f"command: {error}") from None
    if not words or any("\0" in word for word in words):
        raise InputError("a program needs a command, with no null character in it")
    if shell := {"<", ">", ">>", "|", "&&", "||", "2>", "2>&1"} & set(words):
        raise InputError(
            f"command: {min(shell)} needs a shell, and none is used; put it in a script, or give "
            "several commands"
        )
    return tuple(words)


def check_inside(names: Iterable[str], what: str) -> None:
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).parts:
            raise InputError(f"{what}: {name} must be inside the run's folder")


@dataclass(frozen=True)
class Program:
    """Commands and their input files, in which ``{{name}}`` or ``{{name:.3f}}`` is an input.

    Make one with ``of``, which describes the options. Paths are absolute here, and a study stores
    them relative to its folder.
    """

    command: tuple[str, ...]
    templates: dict[str, str] = field(default_factory=dict)
    """Each file's text, by its name in the run's folder."""
    result: str | None = None
    outputs: tuple[str, ...] = ()
    timeout: float | None = None
    sources: dict[str, str] = field(default_factory=dict)
    """The path of each template that was given singly."""
    held: tuple[str, ...] = ()
    """The templates that have no file, and whose text above stands."""
    cases: tuple[str, ...] = ()
    plain: dict[str, str] = field(default_factory=dict)
    """The path of each of the cases' other files, by its name in the run's folder."""
    named: tuple[str, ...] = ()
    """The files that the commands name, and that must not change."""
    stamps: dict[str, Stamp] = field(default_factory=dict)
    """Of the named and plain files, by path."""
    then: tuple[tuple[str, ...], ...] = ()
    aliases: dict[str, str] = field(default_factory=dict)
    clear: tuple[str, ...] = ()
    grace: float = GRACE
    same_as: tuple[str, ...] = ()
    """The fingerprints of earlier programs that are known to give the same results."""

    @classmethod
    def of(
        cls,
        command: Command,
        templates: Sequence[PathLike] = (),
        *,
        result: str | None = None,
        outputs: Sequence[str] = (),
        timeout: float | None = None,
        then: Sequence[Command] = (),
        aliases: Mapping[str, str] | None = None,
        clear: Sequence[str] = (),
        grace: float = GRACE,
        unwatched: Sequence[PathLike] = (),
    ) -> Program:
        """Reads the templates, and finds the files that the commands name.

        Args:
            command: The program and its arguments, as text or a list. No shell is involved. An
                argument that names a template, with or without its ending, means the run's copy.
            templates: Input files, and case folders whose whole tree goes into each run's folder.
                A file loses any ending ``.template``, ``.tmpl`` or ``.tpl``.
            result: The file that holds the outputs. By default, the standard output.
            outputs: The outputs to keep, each a name or ``NAME=[REDUCTION:][KIND:]WHERE[@FILE]``.
                By default, all.
            timeout: Seconds for all the commands of a run, after which it has failed.
            then: Further commands, which run in turn in the same folder.
            aliases: Short names for placeholders, as in ``{"hs": "wave height (m)"}``.
            clear: Patterns, such as ``"**/*.vtk"``, of what to delete from a run that succeeded.
            grace: Seconds from SIGTERM to SIGKILL, when a run has to be ended.
            unwatched: Files that the commands name, but whose content may change, such as a log.

        Returns:
            The program, to give to ``Study.create`` or ``Study.run``.

        Raises:
            InputError: A template is missing, or an option is at fault.
        """
        return cls(()).with_options(
            commands=[command, *as_list(then)],
            templates=templates,
            result=result,
            outputs=tuple(outputs),
            timeout=timeout,
            aliases=dict(aliases or {}),
            clear=tuple(as_list(clear)),
            grace=grace,
            unwatched=unwatched,
        )

    def with_options(
        self,
        commands: Sequence[Command] = (),
        templates: Sequence[PathLike] = (),
        unwatched: Sequence[PathLike] = (),
        **fields: Any,
    ) -> Program:
        """This program with whatever is given in place of its own, and its files read again."""
        new = replace(self, **fields)
        if paths := [absolute(path) for path in as_list(templates)]:
            files = [path for path in paths if not Path(path).is_dir()]
            sources = {case.name_in_run(Path(path).name): path for path in files}
            if len(sources) < len(files):
                raise InputError("templates: their names must differ from each other")
            cases = tuple(path for path in paths if path not in files)
            new = replace(new, templates={}, held=(), sources=sources, cases=cases)
        if commands:
            first, *then = map(_words, commands)
            new = replace(new, command=first, then=tuple(then), named=())
        new.check()
        new = new._located() if commands else new
        for path in {absolute(path) for path in as_list(unwatched)}:
            if path not in new.arguments:
                raise InputError(f"unwatched: no command names the file {path}")
            new = replace(new, named=tuple(other for other in new.named if other != path))
        return new.reread()

    def check(self) -> None:
        """Refuses options that make no sense, and names that lead out of a run's folder."""
        if self.timeout is not None and not 0 < self.timeout < 1e9:
            raise InputError(f"timeout: a time limit must be positive, got {self.timeout}")
        if not 0 <= self.grace < 1e6:
            raise InputError(f"grace: expected a number of seconds, got {self.grace}")
        check_inside(self._written, "result")
        check_inside(self.clear, "clear")
        check_inside([*self.templates, *self.sources, *self.plain], "template")
        if clash := self.sources.keys() & self._written:
            raise InputError(f"templates: {min(clash)} is the name of a file that a run writes")
        if len(set(self.output_names)) < len(self.outputs):
            raise InputError(f"outputs: two have the same name, among {self.output_names}")

    @property
    def commands(self) -> tuple[tuple[str, ...], ...]:
        return self.command, *self.then

    @property
    def arguments(self) -> list[str]:
        """Whatever in the commands may be a path."""
        return [path_in(word) for words in self.commands for word in words]

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(Place.parse(text).name for text in self.outputs)

    @property
    def _written(self) -> set[str]:
        files = [self.result, *(Place.parse(text).file for text in self.outputs)]
        return {*OWN_FILES, *(os.path.normpath(file) for file in files if file)}

    def _inputs(self) -> dict[str, str]:
        """The path of every file that goes into a run's folder, by its name there."""
        found = dict(self.sources)
        for folder in self.cases:
            files = case.case_files(folder, self._written)
            if both := files.keys() & found.keys():
                raise InputError(f"templates: two would both be {min(both)} in a run's folder")
            found |= files
        return found

    def with_words(self, change: Callable[[str], str]) -> Program:
        """With ``change`` applied to each of the ``arguments``."""
        first, *then = (
            tuple(word.removesuffix(path_in(word)) + change(path_in(word)) for word in words)
            for words in self.commands
        )
        return replace(self, command=first, then=tuple(then))

    def _located(self) -> Program:
        """With each argument as it must read from inside a run's folder."""
        inputs = self._inputs()
        copies = {
            os.path.realpath(path): f"./{name}"
            for name, source in inputs.items()
            for path in (source, case.name_in_run(source))
            if not name.endswith("/")
        }

        def located(word: str) -> str:
            if os.path.normpath(word) in {*inputs, *self._written}:
                return word
            return copies.get(os.path.realpath(word)) or (absolute(word) if is_file(word) else word)

        return self.with_words(located).naming_files()

    def naming_files(self) -> Program:
        """Watching each file that has its full path in a command. An empty one is for writing."""
        paths = [path for path in self.arguments if Path(path).is_absolute() and is_file(path)]
        return replace(self, named=tuple(dict.fromkeys(p for p in paths if Path(p).stat().st_size)))

    def reread(self) -> Program:
        """With every file as it is now. One that is missing raises InputError."""
        held = self.held if self.sources or self.cases else self.templates
        templates, plain = {name: self.templates[name] for name in held}, {}
        for name, path in self._inputs().items():
            if name in self.sources or (not name.endswith("/") and case.is_template(path)):
                templates[name] = case.read_template(path)
            else:
                plain[name] = path
        watched = [*self.named, *(path for name, path in plain.items() if not name.endswith("/"))]
        stamps = {path: stamp_of(path, self.stamps.get(path)) for path in watched}
        return replace(self, templates=templates, plain=plain, stamps=stamps)

    @cached_property
    def parts(self) -> dict[str, object]:
        """All that decides a run's outputs, by the words for it, with no path that could move."""
        digests = {path: stamp.digest for path, stamp in self.stamps.items()}
        numbers = {path: f"file {i}" for i, path in enumerate(self.named)}
        return {
            "the command": self.with_words(lambda word: numbers.get(word, word)).commands,
            "the choice of outputs": [self.result, self.outputs],
            "the aliases": sorted(self.aliases.items()),
            **{f"the template {name}": text for name, text in self.templates.items()},
            **{f"the case's file {n}": digests.get(path, "") for n, path in self.plain.items()},
            **{number: digests.get(path, "") for path, number in numbers.items()},
        }

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.parts, sort_keys=True).encode()).hexdigest()[:16]

    def change_from(self, old: Program) -> str | None:
        """The first thing that differs and that may change results, in words."""
        keys = (key for key in self.parts | old.parts if self.parts.get(key) != old.parts.get(key))
        if (key := next(keys, None)) is None:
            return None
        if key.startswith("file "):
            return f"the file {self.named[int(key.split()[1])]} has changed"
        if key.startswith("the template "):
            return f"a template has changed ({key.removeprefix('the template ')})"
        return f"{key} {'have' if key == 'the aliases' else 'has'} changed"

    def filled(
        self, names: Sequence[str], run: Run, study: Path
    ) -> tuple[list[list[str]], dict[str, str]]:
        """The commands of a run, and the text of its templates by name."""
        own: dict[str, Any] = {"id": run.node, "replicate": run.replicate, "seed": run.seed}
        own |= {} if run.stratum is None else {"stratum": run.stratum}
        inputs = {n: run.labels.get(n, x) for n, x in zip(names, run.point, strict=True)}
        values = own | {n: v for n, v in run.labels.items() if n not in own} | inputs
        files = {INPUTS: json.dumps(values)}
        for short, name in self.aliases.items():
            if name not in values or (short in values and short != name):
                raise InputError(
                    f"alias {short}={name}: expected a new name for one of {list(values)}"
                )
        values = {"study": str(study)} | values | {s: values[n] for s, n in self.aliases.items()}
        files |= {
            name: fill(text, values, f"the template {name}")
            for name, text in self.templates.items()
        }
        return [[fill(word, values, "the command") for word in c] for c in self.commands], files
