"""Running an external program once, in a folder of its own. No shell is involved."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from collocus._types import PathLike
from collocus.errors import InputError, RunError
from collocus.io.files import reading
from collocus.io.outputs import read_outputs
from collocus.study.runs import Outcome, Run, as_outputs

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}\n]+?)\s*\}\}")
_LOG_TAIL = 2_000
_OWN_FILES = ("inputs.json", "stdout.log", "stderr.log")
# What a queue or a dying machine sends, as a process or a wrapping script reports it.
_OUTSIDE_STOPS = {status for n in (1, 2, 9, 15, 24) for status in (-n, 128 + n)}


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


def _as_bytes(text: str) -> bytes:
    """A template's bytes pass through unchanged, whatever their encoding."""
    return text.encode(errors="surrogateescape")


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
        own: Iterable[str] = (),
    ) -> Program:
        """Reads the templates, and makes arguments that name files in this folder absolute.

        A template keeps its name in the run's folder, less any ending .template, .tmpl or .tpl.
        ``own`` names other files of the run's folder, which also stay as they are.
        """
        try:
            words = shlex.split(command) if isinstance(command, str) else [str(w) for w in command]
        except ValueError as error:
            raise InputError(f"command: {error}") from None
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
        local = {*sources, *_OWN_FILES, *own, result}
        words = [
            str(Path(w).absolute())
            if len(w) < 255 and Path(w).is_file() and os.path.normpath(w) not in local
            else w
            for w in words
        ]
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


class _Children:
    """The programs that this process has running, so that all can be ended when it stops."""

    def __init__(self) -> None:
        self.running: dict[subprocess.Popen[bytes], str] = {}
        self.stopped: set[str] = set()

    @staticmethod
    def end(child: subprocess.Popen[bytes]) -> None:
        """Ends a program and all that it started, also what has left its process group."""
        import psutil

        family = []
        with suppress(psutil.Error):
            family = psutil.Process(child.pid).children(recursive=True)
        with suppress(OSError, AttributeError):
            os.killpg(child.pid, signal.SIGKILL)
        for member in (child, *family):
            with suppress(psutil.Error, OSError):
                member.kill()

    def add(self, child: subprocess.Popen[bytes], driver: str) -> None:
        self.running[child] = driver
        if driver in self.stopped:  # Its thread was starting it while the driver stopped.
            self.end(child)

    def end_all(self, driver: str) -> None:
        self.stopped.add(driver)
        for child, owner in list(self.running.items()):
            if owner == driver:
                self.end(child)


children = _Children()


def _tail(folder: Path) -> str:
    parts = []
    for name in ("stdout.log", "stderr.log"):
        with (folder / name).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL))
            if text := file.read().decode(errors="replace").strip():
                parts.append(f"\n--- {name}\n{text}")
    return "".join(parts)


@dataclass(frozen=True)
class Launch:
    """Runs a program for a study. Each attempt has a new folder, so old files cannot be misread."""

    program: Program
    names: tuple[str, ...]
    study: Path
    driver: str = field(default_factory=lambda: os.urandom(8).hex())

    def _wait(self, command: list[str], folder: Path) -> int | None:
        """The exit status, or None if the time ran out."""
        with (folder / "stdout.log").open("wb") as out, (folder / "stderr.log").open("wb") as err:
            child = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        children.add(child, self.driver)
        late = threading.Event()

        def expire() -> None:
            late.set()
            children.end(child)

        # Popen's own timeout polls, which would add milliseconds to every run.
        timer = threading.Timer(self.program.timeout or 0, expire)
        try:
            if self.program.timeout:
                timer.start()
            status = child.wait()
        except BaseException:
            children.end(child)
            child.wait()
            raise
        finally:
            timer.cancel()
            del children.running[child]
        return None if late.is_set() else status

    def _outcome(self, status: int | None, folder: Path) -> Outcome:
        where = f" in {folder.relative_to(self.study)}"
        if status in _OUTSIDE_STOPS:
            return Outcome(
                message=f"stopped from outside (status {status}){where}", interrupted=True
            )
        problem = (
            f"ended at its time limit of {self.program.timeout} s"
            if status is None
            else f"exit status {status}"
        )
        if status == 0:
            try:
                found = read_outputs(
                    folder / (self.program.result or "stdout.log"), self.program.outputs
                )
                return Outcome(as_outputs(found))
            except InputError as error:
                problem = f"its outputs cannot be read ({error})"
        if shutil.disk_usage(folder).free < 1 << 16:
            raise RunError(
                f"the disk that holds {self.study} is full; free some space and run again"
            )
        return Outcome(message=problem + where + _tail(folder))

    def __call__(self, run: Run) -> Outcome:
        command, files = self.program.filled(self.names, run, self.study)
        try:
            parent = self.study / "runs" / str(run.node)
            parent.mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix=f"{run.replicate}-", dir=parent))
            folder.chmod(parent.stat().st_mode)
            for name, text in files.items():
                (folder / name).write_bytes(_as_bytes(text))
            return self._outcome(self._wait(command, folder), folder)
        except OSError as error:
            raise RunError(f"cannot run node {run.node}: {error}") from None
