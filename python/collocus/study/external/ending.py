"""Ending programs with all that they started: SIGTERM, a grace period, and then SIGKILL.

It also runs as a script, after a driver has died, and so imports nothing from collocus.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

_POLL = 0.02  # Seconds.


def _family(leaders: set[int], known: set[Any]) -> set[Any]:
    """The living processes among the ``known`` ones, their descendants, and the leaders' groups."""
    import psutil

    family, children = set(known), dict[int, list[Any]]()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            children.setdefault(process.ppid(), []).append(process)
            if getattr(os, "getpgid", int)(process.pid) in leaders:
                family.add(process)
    queue = [process for process in family if _is_alive(process)]
    for process in queue:
        queue += [child for child in children.pop(process.pid, []) if child not in family]
    return {process for process in queue if _is_alive(process)}


def _is_alive(process: Any) -> bool:
    import psutil

    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def end(leaders: Iterable[int], grace: float) -> None:
    """Ends the process groups of these leaders, and whatever has left them, as by ``setsid``."""
    import psutil

    leaders, deadline = set(leaders), time.monotonic() + grace
    if not leaders:
        return
    family = _family(leaders, set())
    try:
        for process in family:
            with suppress(psutil.Error):
                process.terminate()
        while time.monotonic() < deadline and any(map(_is_alive, family)):
            time.sleep(_POLL)
    finally:  # A second Ctrl-C cuts the grace period short.
        for process in _family(leaders, family):
            with suppress(psutil.Error):
                process.kill()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    end(map(int, sys.argv[2:]), float(sys.argv[1]))
