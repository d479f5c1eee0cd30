"""Handing runs to an executor, or making them here, and taking their outcomes as they come."""

from __future__ import annotations

import os
import queue
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from typing import TypeAlias

from collocus.errors import InputError, RunError
from collocus.study.runs import Outcome, Run

Runner: TypeAlias = Callable[[Run], Outcome]

_LOOK_INTERVAL = 0.5  # Seconds between checks that Dask's scheduler is still there.


def _attempt(runner: Runner, run: Run, token: str) -> Outcome:
    """The ``token`` makes each call differ, or Dask would answer a retry from its cache."""
    return runner(run)


def _interrupted(error: BaseException) -> Outcome:
    return Outcome(message=f"{type(error).__name__}: {error}", interrupted=True)


class Dispatch:
    """Runs in flight. Each has a ticket, and tickets count up in the order that runs start in."""

    def __init__(self, runner: Runner, executor: Executor | None) -> None:
        self.runner, self.executor, self.tickets = runner, executor, 0
        self.flying: dict[Future[Outcome], tuple[int, Run]] = {}
        self.done: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
        self.here: tuple[int, Run] | None = None
        self.is_broken = False
        # A pool gets just enough to stay busy, so that little is wasted when the solver is down.
        # A cluster gets everything, since it may grow to meet its queue.
        self.window = 2 * getattr(executor, "_max_workers", float("inf"))

    def __bool__(self) -> bool:
        return bool(self.flying or self.here)

    @property
    def has_room(self) -> bool:
        if self.executor is None:
            return self.here is None
        return len(self.flying) < self.window and self.done.empty() and not self.is_broken

    def submit(self, run: Run) -> int:
        self.tickets += 1
        if self.executor is None:
            self.here = self.tickets, run
            return self.tickets
        self._check_scheduler()
        try:
            future = self.executor.submit(_attempt, self.runner, run, os.urandom(8).hex())
        except (BrokenExecutor, RuntimeError) as error:
            future, self.is_broken = Future(), True
            future.set_result(_interrupted(error))
        self.flying[future] = self.tickets, run
        future.add_done_callback(self.done.put)
        return self.tickets

    def _check_scheduler(self) -> None:
        client = getattr(self.executor, "_client", None)
        if getattr(client, "status", "running") != "running":
            self.flying.clear()  # Cancelling them would wait for the scheduler.
            raise RunError(
                "the Dask scheduler has gone away, so the study has stopped. Its unfinished runs "
                "are still pending"
            )

    def take(self) -> tuple[int, Run, Outcome]:
        """Waits for the next run to end."""
        if self.here is not None:
            (ticket, run), self.here = self.here, None
            return ticket, run, self.runner(run)
        while True:  # Until a run ends, or the scheduler is lost.
            try:
                future = self.done.get(timeout=_LOOK_INTERVAL)
                break
            except queue.Empty:
                self._check_scheduler()
        ticket, run = self.flying.pop(future)
        try:
            return ticket, run, future.result()
        except (RunError, InputError):
            raise
        except (Exception, CancelledError) as error:  # The runner catches the model's own errors.
            return ticket, run, _interrupted(error)

    def run(self, run: Run) -> Outcome:
        """Makes one run, while no other is in flight."""
        self.submit(run)
        return self.take()[2]

    def close(self) -> None:
        for future in self.flying:
            future.cancel()
