"""Starting a command and waiting for it, such that it never outlives its driver."""

from __future__ import annotations

import atexit
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from collocus.study.external import ending

_LOOK_INTERVAL = 1.0  # Seconds between checks that a driver in another process is still there.
# The pipe closes when this process dies, in any way. Its last line lists what was running.
_GUARD = 'left=$(tail -n 1); [ -z "$left" ] || exec "$0" -P "$1" $left'


class StoppedError(Exception):
    """The run was ended because its driver has stopped."""


class _Children:
    """The programs that this process has running, by driver, and the guard that knows them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.running: dict[int, tuple[str, float]] = {}
        self.stopped: set[str] = set()
        self.guard: subprocess.Popen[bytes] | None = None

    def _tell_guard(self) -> None:
        if self.guard is not None and self.guard.stdin is not None:
            grace = [max(grace for _, grace in self.running.values())] if self.running else []
            self.guard.stdin.write(" ".join(map(str, [*grace, *self.running])).encode() + b"\n")

    def _keep_guard(self) -> None:
        if os.name != "posix" or (self.guard is not None and self.guard.poll() is None):
            return
        self.dismiss_guard()
        self.guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, sys.executable, ending.__file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=os.environ | {"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
            start_new_session=True,
        )

    def dismiss_guard(self) -> None:
        if self.guard is not None:
            guard, self.guard = self.guard, None
            guard.communicate()

    def start(
        self, launch: Callable[[], subprocess.Popen[bytes]], driver: str, grace: float
    ) -> subprocess.Popen[bytes]:
        with self.lock:
            if driver in self.stopped:
                raise StoppedError
            self._keep_guard()
            child = launch()
            self.running[child.pid] = driver, grace
            self._tell_guard()
            return child

    def forget(self, pid: int) -> None:
        with self.lock:
            del self.running[pid]
            with suppress(BrokenPipeError):  # The next start brings a new guard.
                self._tell_guard()

    def end_all(self, driver: str) -> None:
        """Ends a driver's programs, and lets it start no more."""
        with self.lock:
            self.stopped.add(driver)
            own = {pid: grace for pid, (owner, grace) in self.running.items() if owner == driver}
        ending.end(own, max(own.values(), default=0))
        with self.lock:
            if not self.running:
                self.dismiss_guard()

    def after_fork(self) -> None:
        """A forked worker must not hold its parent's pipe open, and needs a guard of its own."""
        if self.guard is not None and self.guard.stdin is not None:
            self.guard.stdin.close()
            self.guard.returncode = 0  # It is no child of this process.
        self.lock, self.running, self.guard = threading.Lock(), {}, None


children = _Children()
atexit.register(children.dismiss_guard)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=children.after_fork)


def _ends_within(child: subprocess.Popen[bytes], seconds: float | None) -> bool:
    if seconds is not None:
        deadline = time.monotonic() + seconds
        # Popen's own timeout polls, which adds milliseconds to a run. Linux can tell us of the end.
        with suppress(AttributeError, OSError), os.fdopen(os.pidfd_open(child.pid), "rb", 0) as fd:
            ended = select.poll()
            ended.register(fd)
            ended.poll(min(max(1e3 * seconds, 0), 2**31 - 1))
        seconds = deadline - time.monotonic()
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


def _wait(
    child: subprocess.Popen[bytes], deadline: float | None, is_wanted: Callable[[], bool] | None
) -> None:
    while True:  # Until the program ends, its time is up, or it is no longer wanted.
        left = None if deadline is None else deadline - time.monotonic()
        is_last = is_wanted is None or (left is not None and left <= _LOOK_INTERVAL)
        if _ends_within(child, left if is_last else _LOOK_INTERVAL) or is_last:
            return
        if is_wanted is not None and not is_wanted():
            raise StoppedError


def run_command(
    command: Sequence[str],
    folder: Path,
    logs: tuple[BinaryIO, BinaryIO],
    *,
    driver: str,
    deadline: float | None,
    grace: float,
    is_wanted: Callable[[], bool] | None = None,
) -> int | None:
    """Runs a command with no shell, and returns its exit status, or None if its time ran out.

    Raises:
        StoppedError: Its driver has stopped. A program that then exits with 0 is not believed.
    """

    def launch() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=logs[0],
            stderr=logs[1],
            start_new_session=True,
        )

    child = children.start(launch, driver, grace)
    try:
        _wait(child, deadline, is_wanted)
        if driver in children.stopped:
            raise StoppedError
        return child.returncode
    finally:
        try:
            if child.returncode is None:
                ending.end([child.pid], grace)
        finally:
            child.wait()
            children.forget(child.pid)
