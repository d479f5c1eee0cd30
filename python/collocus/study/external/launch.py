"""Running a program once, in a folder of its own."""

from __future__ import annotations

import os
import shlex
import shutil
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from collocus.errors import InputError, RunError
from collocus.io.outputs import Place, read_run
from collocus.study.external import case
from collocus.study.external.processes import StoppedError, run_command
from collocus.study.external.program import STDERR, STDOUT, Program
from collocus.study.external.stamps import has_changed
from collocus.study.lock import is_held
from collocus.study.runs import AXIS_OF, END_OF, Outcome, Outputs, Run, as_outputs

_LOG_TAIL = 2_000  # Bytes of each log that a failure quotes.
_FULL_DISK = 1 << 16  # With fewer bytes free, a failure is the disk's.
# What a queue or a dying machine sends, as a process or a wrapping script reports it.
_OUTSIDE_STOPS = {status for n in (1, 2, 9, 15, 24) for status in (-n, 128 + n)}
_THIS_PROCESS = os.urandom(8).hex()


def _process() -> tuple[str, int]:
    return _THIS_PROCESS, os.getpid()


def _tail(folder: Path) -> str:
    parts = []
    for name in (STDOUT, STDERR):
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
    origin: tuple[str, int] = field(default_factory=_process)
    """The driver's process, which a worker's is not."""

    def _check_files(self) -> None:
        for path, stamp in self.program.stamps.items():
            if has_changed(path, stamp):
                raise InputError(
                    f"the file {path} has changed while the study was running, so it has stopped. "
                    "If runs write to that file, name it with --unwatched"
                )

    def _watch_on_driver(self) -> Callable[[], bool] | None:
        """A worker knows its driver by the study's lock, where the file system shows it."""
        if self.origin == _process() or not is_held(self.study):
            return None
        return lambda: is_held(self.study)

    def _run_commands(self, commands: list[list[str]], folder: Path) -> tuple[int | None, str]:
        """The first exit status that is not 0, and which command gave it if there are several."""
        timeout, is_wanted = self.program.timeout, self._watch_on_driver()
        deadline = None if timeout is None else time.monotonic() + timeout
        with case.new_file(folder, STDOUT) as out, case.new_file(folder, STDERR) as err:
            for command in commands:
                try:
                    status = run_command(
                        command,
                        folder,
                        (out, err),
                        driver=self.driver,
                        deadline=deadline,
                        grace=self.program.grace,
                        is_wanted=is_wanted,
                    )
                except (FileNotFoundError, PermissionError) as error:
                    raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
                if status != 0:
                    return status, f" from {shlex.join(command)[:200]}" * (len(commands) > 1)
        return 0, ""

    def _read(self, folder: Path) -> Outcome:
        found = read_run(folder, self.program.result or STDOUT, self.program.outputs)
        outputs, marks = as_outputs(found.values), Outputs()
        reductions = {p.name: p.reduction for p in map(Place.parse, self.program.outputs)}
        for name, axis in found.axes.items():
            if reductions.get(name) not in (None, "first"):
                marks[END_OF + name] = np.array(axis[-1])
            elif not reductions.get(name) and not any(axis is mark for mark in marks.values()):
                marks[AXIS_OF + name] = axis
        labels = {AXIS_OF + name: label for name, label in found.axis_labels.items()}
        return Outcome(outputs | marks, units=found.units | labels)

    def _outcome(self, status: int | None, culprit: str, folder: Path) -> Outcome:
        where = f" in {'/'.join(folder.parts[-3:])}"
        if status in _OUTSIDE_STOPS:
            return Outcome(
                message=f"stopped from outside (status {status}){where}", interrupted=True
            )
        self._check_files()
        problem = (
            f"ended at its time limit of {self.program.timeout} s"
            if status is None
            else f"exit status {status}{culprit}"
        )
        if status == 0:
            try:
                return self._read(folder)
            except InputError as error:
                problem = f"its outputs cannot be read ({error})"
        if shutil.disk_usage(folder).free < _FULL_DISK:
            raise RunError(
                f"the disk that holds {self.study} is full; free some space and run again"
            )
        return Outcome(message=problem + where + _tail(folder))

    def run_in(self, folder: Path, run: Run, *, dry: bool = False) -> Outcome:
        """Makes the run in a new folder, and leaves all its files. If ``dry``, only fills it."""
        commands, files = self.program.filled(self.names, run, self.study)
        self._check_files()
        try:
            folder.mkdir(parents=True)
            case.lay_out(folder, files, self.program.plain)
            return (
                Outcome() if dry else self._outcome(*self._run_commands(commands, folder), folder)
            )
        except StoppedError:
            return Outcome(message="its driver has stopped", interrupted=True)
        except OSError as error:
            raise RunError(f"cannot run node {run.node}: {error}") from None

    def __call__(self, run: Run) -> Outcome:
        folder = self.study / f"runs/{run.node}/{run.replicate}-{os.urandom(4).hex()}"
        outcome = self.run_in(folder, run)
        if outcome.outputs is not None and self.program.clear:
            try:
                case.clear(folder, self.program.clear)
            except OSError as error:  # The result is worth more than the space.
                warnings.warn(f"cannot clear {folder}: {error}", stacklevel=2)
        return outcome
