"""Running a program once, in a folder of its own. No shell is involved."""

from __future__ import annotations

import os
import select
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from collocus.errors import InputError, RunError
from collocus.io.outputs import read_outputs
from collocus.study.program import Program
from collocus.study.runs import Outcome, Run, as_outputs

_LOG_TAIL = 2_000
# What a queue or a dying machine sends, as a process or a wrapping script reports it.
_OUTSIDE_STOPS = {status for n in (1, 2, 9, 15, 24) for status in (-n, 128 + n)}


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


def _status_within(child: subprocess.Popen[bytes], timeout: float | None) -> int:
    if timeout is None:
        return child.wait()
    deadline = time.monotonic() + timeout
    # Popen's own timeout polls, which adds milliseconds to a run. Linux can tell us of the end.
    with suppress(AttributeError, OSError), os.fdopen(os.pidfd_open(child.pid), "rb", 0) as handle:
        ended = select.poll()
        ended.register(handle)
        ended.poll(min(1e3 * timeout, 2**31 - 1))
    return child.wait(deadline - time.monotonic())


def _new_file(folder: Path, name: str, mode: int = 0o666) -> BinaryIO:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    return os.fdopen(os.open(f"{folder}/{name}", flags, mode), "wb", 8192)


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
        with _new_file(folder, "stdout.log") as out, _new_file(folder, "stderr.log") as err:
            child = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        try:
            children.add(child, self.driver)
            return _status_within(child, self.program.timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if child.returncode is None:
                children.end(child)
                child.wait()
            children.running.pop(child, None)

    def _outcome(self, status: int | None, folder: Path) -> Outcome:
        where = f" in {'/'.join(folder.parts[-3:])}"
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
            parent = self.study / f"runs/{run.node}"
            parent.mkdir(parents=True, exist_ok=True)
            folder = parent / f"{run.replicate}-{os.urandom(4).hex()}"
            folder.mkdir()
            for name, text in files.items():
                with _new_file(folder, name, 0o777 if text.startswith("#!") else 0o666) as file:
                    # A template's bytes pass through unchanged, whatever their encoding.
                    file.write(text.encode(errors="surrogateescape"))
            return self._outcome(self._wait(command, folder), folder)
        except OSError as error:
            raise RunError(f"cannot run node {run.node}: {error}") from None
