"""Making a study's runs, here or on an executor: commit each, retry, and replace."""

from __future__ import annotations

import queue
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing
from pathlib import Path

from collocus._progress import progress
from collocus._types import Floats
from collocus.errors import InputError, RunError
from collocus.study import detached
from collocus.study.failures import clustering
from collocus.study.goals import check_first_result
from collocus.study.program import Program
from collocus.study.runs import Outcome, Outputs, Run
from collocus.study.spool import Spool
from collocus.study.store import SETTLING_RUNS, OddOutputsError, Store

FIRST_RUNS = 5
"""If this many fail before any succeeds, the set-up is at fault, not the nodes."""
_MOST_INTERRUPTIONS = 3  # Of whole batches, before the driver gives up for now.

Runner = Callable[[Run], Outcome]


def _settled(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except (RunError, InputError):
        raise
    except (Exception, CancelledError) as error:  # The runner itself catches the model's errors.
        return Outcome(message=f"{type(error).__name__}: {error}", interrupted=True)


def _outcomes(
    runner: Runner, runs: Sequence[Run], executor: Executor | None, stopping: Callable[[], bool]
) -> Generator[tuple[Run, Outcome], None, None]:
    if executor is None:
        yield from ((run, runner(run)) for run in runs if not stopping())
        return
    done: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
    waiting: dict[Future[Outcome], Run] = {}
    try:
        for run in runs:
            try:
                future = executor.submit(runner, run)
            except (BrokenExecutor, RuntimeError) as error:
                yield run, Outcome(message=f"{type(error).__name__}: {error}", interrupted=True)
                break
            waiting[future] = run
            future.add_done_callback(done.put)
            while not done.empty():
                yield waiting.pop(future := done.get()), _settled(future)
        while waiting and not stopping():
            yield waiting.pop(future := done.get()), _settled(future)
    finally:
        for future in waiting:
            future.cancel()


class _Batch:
    """Stores each outcome, and judges whether the set-up is at fault."""

    def __init__(self, store: Store, runs: Sequence[Run], spool: Spool | None) -> None:
        self.store, self.spool = store, spool
        self.finished, self.odd = store.finished(), 0
        self.untried = {run[:2] for run in runs[:FIRST_RUNS]}
        self.first_runs = len(self.untried)
        self.interruptions: list[str] = []
        self.last = ""

    def fault(self) -> str | None:
        if not self.finished and not self.untried:
            return (
                f"the first {self.first_runs} run(s) all failed, so the study has stopped, with "
                "every node still pending"
            )
        if self.odd >= max(SETTLING_RUNS, self.finished + 1):
            return (
                "most runs give other outputs than the first, so the study has stopped. Start "
                "one whose runs all give the same, such as with --outputs"
            )
        return None

    def _keep(self, run: Run, outputs: Outputs) -> str:
        """Returns what is wrong with the outputs, if anything."""
        try:
            if self.spool is not None:
                self.spool.add(run, outputs)
            else:
                with self.store.db:
                    self.store.add_result(run.node, run.replicate, outputs)
        except InputError as error:
            self.odd += isinstance(error, OddOutputsError)
            return str(error)
        self.finished += 1
        return ""

    def take(self, run: Run, outcome: Outcome) -> None:
        message = outcome.message if outcome.outputs is None else self._keep(run, outcome.outputs)
        if outcome.interrupted:
            self.interruptions.append(f"node {run.node}: {message}")
        elif message:
            self.untried.discard(run[:2])
            self.last = f"node {run.node}: {message}"
            with self.store.db:
                self.store.add_failure(run.node, run.replicate, message)
                if self.fault():
                    self.store.pardon()


def run_batch(
    store: Store,
    runner: Runner,
    runs: Sequence[Run],
    executor: Executor | None,
    folder: Path | None,
) -> list[str]:
    """Returns the messages of the runs that were interrupted, which stay pending."""
    # With an executor, other runs go on during a commit, and a result that comes soon may be dear.
    spool = Spool(store, folder) if folder and executor is None else None
    batch = _Batch(store, runs, spool)
    outcomes = _outcomes(runner, runs, executor, lambda: bool(batch.fault()))
    try:
        with progress() as report, closing(outcomes):
            for done, (run, outcome) in enumerate(outcomes, 1):
                is_first = not batch.finished
                batch.take(run, outcome)
                if is_first and batch.finished:
                    check_first_result(store)
                report("running the simulator", done / len(runs))
    finally:
        if spool is not None:
            spool.commit()
    if fault := batch.fault():
        raise RunError(f"{fault}. The last was {batch.last}")
    return batch.interruptions


def adopt_program(store: Store, given: Program | None) -> Program | None:
    """The program to run, refused if it differs from the one behind the stored results."""
    old = store.program()
    new = given or (old and old.reread())
    if new is None or new == old:
        return new
    if old is None and store.finished():
        raise InputError(
            f"{store.finished()} results came from elsewhere, and this command's would be mixed "
            "with them. Start a new study, or collect its results as a table"
        )
    if old is not None and new.fingerprint != old.fingerprint and store.finished():
        changed = "template" if new.templates != old.templates else "command or its outputs"
        raise InputError(
            f"the {changed} has changed since {store.finished()} results were stored, and old "
            "and new would be mixed. Put it back, or start a new study"
        )
    for run, _ in store.unfinished()[:1]:
        new.filled(store.rule().names, run, Path())
    with store.db:
        store.set("program", detached.stored(new))
        if not store.finished():
            store.pardon()
    return new


def replace_failed(store: Store, samples: Floats) -> list[Run]:
    """Replaces the nodes that are out of retries, and returns the runs that are then left."""
    failed = {run.node for run, strikes in store.unfinished() if strikes > store.get("retries")}
    if failed and not store.finished():
        return []  # With no success to compare, the set-up is more likely at fault.
    if failed:
        nodes = store.nodes()
        positions = [n.position for n in nodes if n.id in failed and n.position is not None]
        try:
            rule = store.rule(samples).replace(positions)
        except InputError as error:
            raise RunError(
                f"node {min(failed)} keeps failing, and cannot be replaced ({error}):\n"
                f"{store.last_failure(min(failed))}"
            ) from None
        with store.db:
            store.set_rule(rule, positions)
    return [run for run, _ in store.unfinished()]


def run_all(
    store: Store, samples: Floats, runner: Runner, executor: Executor | None, folder: Path | None
) -> None:
    start, interrupted = len(store.nodes()), 0
    if not store.finished():
        with store.db:
            store.pardon()
    # Nodes are replaced only between batches, so a kill cannot change which are chosen.
    while runs := [r for r, n in store.unfinished() if n <= store.get("retries")] or replace_failed(
        store, samples
    ):
        if len(store.nodes()) - start > max(20, start):
            raise RunError(
                f"{len(store.nodes()) - start} nodes have been replaced, so the study has "
                f"stopped; run again to go on. {clustering(store.rule(samples)) or ''}"
            )
        messages = run_batch(store, runner, runs, executor, folder)
        interrupted += bool(messages)
        if interrupted >= _MOST_INTERRUPTIONS:
            raise RunError(
                "runs keep being interrupted, and are still pending; run again to resume. "
                f"The last was {messages[-1]}"
            )
