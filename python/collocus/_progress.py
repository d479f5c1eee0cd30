"""Progress on standard error, shown only once work has gone on for a while."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from rich.progress import Progress

Report: TypeAlias = Callable[[str, float], None]

_BAR_DELAY = 1.0  # Seconds before a terminal shows a bar.
_LINE_INTERVAL = 5.0  # Seconds between lines in a log or notebook.
_screen = threading.Lock()  # Held by the outermost piece of work, the only one that reports.


class _Display:
    def __init__(self) -> None:
        self.on_terminal = sys.stderr.isatty()
        self.due = time.monotonic() + (_BAR_DELAY if self.on_terminal else _LINE_INTERVAL)
        self.bar: Progress | None = None

    def __call__(self, stage: str, done: float) -> None:
        if time.monotonic() < self.due:
            return
        if not self.on_terminal:
            print(f"collocus: {stage}, {done:.0%}", file=sys.stderr, flush=True)
            self.due = time.monotonic() + _LINE_INTERVAL
            return
        if self.bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self.bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.bar.add_task(stage, total=1.0)
            self.bar.start()
        self.bar.update(self.bar.task_ids[0], description=stage, completed=done)


def _is_silent() -> bool:
    return os.environ.get("COLLOCUS_PROGRESS") == "0" or sys.stderr is None


def remarks() -> tuple[Callable[[object], None], Callable[[], bool]]:
    """A function that prints a line once work has gone on for a while, and one that says so."""
    start = time.monotonic()

    def is_due() -> bool:
        return not _is_silent() and time.monotonic() > start + _LINE_INTERVAL

    def remark(line: object) -> None:
        if is_due():
            print(f"collocus: {line}", file=sys.stderr, flush=True)

    return remark, is_due


@contextmanager
def progress() -> Iterator[Report]:
    """Yields ``report(stage, done)``. Setting ``COLLOCUS_PROGRESS=0`` silences it."""
    if _is_silent() or not _screen.acquire(blocking=False):
        yield lambda stage, done: None
        return
    display = _Display()
    try:
        yield display
    finally:
        _screen.release()
        if display.bar is not None:
            display.bar.stop()
