"""Making a batch of runs, here or on an executor, and committing each outcome as it arrives."""

from __future__ import annotations

import queue
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing

from collocus._progress import progress
from collocus.errors import InputError, RunError
from collocus.study.runs import Outcome, Run
from collocus.study.store import Store

FIRST_RUNS = 5
"""If this many fail before any succeeds, the set-up is at fault, not the nodes."""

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


def run_batch(
    store: Store, runner: Runner, runs: Sequence[Run], executor: Executor | None
) -> list[str]:
    """Returns the messages of the runs that were interrupted, which stay pending."""
    trial = set() if store.finished() else {run[:2] for run in runs[:FIRST_RUNS]}
    failed, interruptions, last = set(), [], ""

    def doomed() -> bool:
        return bool(trial) and trial <= failed

    with progress() as report, closing(_outcomes(runner, runs, executor, doomed)) as outcomes:
        for done, (run, outcome) in enumerate(outcomes, 1):
            with store.db:
                message = outcome.message
                try:
                    if outcome.outputs is not None:
                        store.add_result(run.node, run.replicate, outcome.outputs)
                        trial = set()
                except InputError as error:
                    message = str(error)
                if outcome.interrupted:
                    interruptions.append(f"node {run.node}: {message}")
                elif message:
                    store.add_failure(run.node, run.replicate, message)
                    failed.add(run[:2])
                    last = f"node {run.node}: {message}"
                if doomed():
                    store.pardon()
            report("running the simulator", done / len(runs))
    if doomed():
        raise RunError(
            f"the first {len(trial)} run(s) all failed, so the study has stopped, with every node still pending. The last was {last}"
        )
    return interruptions
