"""Making a study's runs in batches, until each node has its result or has been replaced."""

from __future__ import annotations

from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace

from collocus._types import Floats
from collocus.errors import InputError, RunError
from collocus.rules.failing import failing_part
from collocus.study.disk.spool import Spool
from collocus.study.running.batch import Batch, SetUpError
from collocus.study.running.dispatch import Dispatch, Runner
from collocus.study.running.outages import DEFAULT_WAIT, Patience
from collocus.study.running.unproven import Unproven
from collocus.study.runs import Run
from collocus.study.store import Store

_MOST_INTERRUPTIONS = 3  # Of whole batches, before the driver gives up for now.
_MOST_REPLACED = 20  # By one driver, or as many as the study is to have nodes if that is more.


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


def _due(store: Store, samples: Floats, unproven: Unproven) -> list[Run]:
    """Nodes are replaced only between batches, so a kill cannot change which are chosen."""
    retries = store.get("retries")
    if runs := [run for run, strikes in store.unfinished() if strikes <= retries]:
        return runs
    unproven.note_rule()
    return replace_failed(store, samples)


def _run_batch(
    store: Store,
    runs: list[Run],
    runner: Runner,
    executor: Executor | None,
    patience: Patience,
    unproven: Unproven,
) -> list[str]:
    """Returns the messages of the runs that were interrupted, which stay pending."""
    # With an executor, other runs go on during a commit, and a result that comes soon may be dear.
    spool = Spool(store, store.folder) if store.folder and executor is None else None
    with closing(Dispatch(runner, executor)) as dispatch:
        batch = Batch(store, dispatch, patience, unproven, spool)
        try:
            batch.run(runs)
        except SetUpError:
            # With no run known to work, the set-up is the likelier fault: wait only on request.
            if not (store.get("wait") and patience.pause()):
                raise
        finally:
            if spool is not None:
                spool.commit()
    return batch.interruptions


def _failing_so_far(store: Store, samples: Floats) -> str:
    """Where runs fail, judged without the nodes that are still to be run."""
    rule, waiting = store.rule(samples), {run.node for run, _ in store.unfinished()}
    done = [n.position for n in store.nodes() if n.position is not None and n.id not in waiting]
    strata = None if rule.strata is None else rule.strata[done]
    rule = replace(rule, nodes=rule.nodes[done], weights=rule.weights[done], strata=strata)
    part = failing_part(rule, rule.source) if done else None
    return "" if part is None else f"Runs fail where {part.where}."


def run_all(store: Store, samples: Floats, runner: Runner, executor: Executor | None) -> None:
    start, interrupted, wait = len(store.nodes()), 0, store.get("wait")
    patience, unproven = Patience(DEFAULT_WAIT if wait is None else wait), Unproven(store)
    most = max(_MOST_REPLACED, start, store.get("budget") or 0)
    if not store.finished():
        with store.db:
            store.pardon()
    while runs := _due(store, samples, unproven):
        if (replaced := len(store.nodes()) - start) > most:
            raise RunError(
                f"{replaced} nodes have been replaced, so the study has stopped; run again to go "
                f"on. {_failing_so_far(store, samples)}"
            )
        messages = _run_batch(store, runs, runner, executor, patience, unproven)
        interrupted += bool(messages)
        if interrupted >= _MOST_INTERRUPTIONS:
            raise RunError(
                "runs keep being interrupted, and are still pending; run again to resume. "
                f"The last was {messages[-1]}"
            )
