"""Where a study stands. Nothing here writes, so it can be asked while a driver is at work."""

from __future__ import annotations

from dataclasses import dataclass

from collocus.errors import InputError, listing
from collocus.study.disk.inbox import INBOX
from collocus.study.lock import is_held
from collocus.study.store import Store


@dataclass(frozen=True)
class Status:
    nodes: int
    finished: int
    """Runs with a result."""
    pending: tuple[int, ...]
    """The ids of the rule's nodes that lack a result."""
    replaced: tuple[int, ...]

    def __str__(self) -> str:
        done = f"{self.nodes - len(self.pending)} of {self.nodes} nodes finished"
        return f"{done}, {len(self.pending)} pending, {len(self.replaced)} replaced after failing"


def status_of(store: Store) -> Status:
    nodes, waiting = store.nodes(), sorted({run.node for run, _ in store.unfinished()})
    active = sum(node.position is not None for node in nodes)
    gone = {node.id for node in nodes if node.position is None} - set(store.withdrawn())
    return Status(active, store.results(), tuple(waiting), tuple(sorted(gone)))


def id_ranges(ids: tuple[int, ...]) -> str:
    """Sorted ids as ``sbatch --array`` takes them, such as ``0-3,7``."""
    known = set(ids)
    starts, ends = ([i for i in ids if i + step not in known] for step in (-1, 1))
    return ",".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))


def _about_program(store: Store) -> list[str]:
    if (program := store.program()) is None:
        return []
    try:
        change = program.reread().change_from(program)
    except InputError as error:
        return [f"It cannot run: {error}"]
    return [f"Since it last read its program, {change}."] if change else []


def circumstances(store: Store) -> list[str]:
    """What bears on the study's next step, a line each."""
    assert store.folder is not None
    waiting, failures = {run[:2] for run, _ in store.unfinished()}, store.failures()
    lines = ["A driver is at work on it."] if is_held(store.folder) else []
    lines += _about_program(store)
    taken, names = (
        set(store.failure_tokens()),
        {f"{node}-{replicate}" for node, replicate in waiting},
    )
    arrived = [
        path
        for path in (store.folder / INBOX).glob("[0-9]*.json")
        if path.name not in taken and path.stem.partition("-failed")[0] in names
    ]
    if arrived:
        lines.append(f"{len(arrived)} file(s) from jobs are waiting for: collocus collect")
    if failures:
        ids = listing([str(node) for node in sorted({node for node, _, _ in failures})])
        node, _, message = failures[-1]
        lines.append(f"{len(failures)} attempt(s) failed, at ids {ids}. Node {node}: {message}")
    return lines
