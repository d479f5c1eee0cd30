"""Where a command's runs are made: in this process, in threads, or on Dask's workers."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from collocus.errors import InputError


@contextmanager
def executor_for(jobs: int, scheduler: str | None) -> Iterator[Executor | None]:
    # A queue ends a job with SIGTERM. Leaving by an exception ends the solvers too.
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {stop: signal.getsignal(stop) for stop in stops}
    for stop in stops:
        if before[stop] != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        if scheduler is not None:
            with _dask(scheduler) as executor:
                yield executor
        elif jobs > 1:
            with ThreadPoolExecutor(jobs) as executor:
                yield executor
        else:
            yield None
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


@contextmanager
def _dask(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install collocus with its extra, dask") from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: cannot reach {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
