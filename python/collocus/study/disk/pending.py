"""``pending.csv``: the runs that are left. Results that people type into it are kept."""

from __future__ import annotations

import hashlib
import io
import itertools
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from collocus.io.files import reading, replacing
from collocus.io.write import write_text
from collocus.rules import Rule
from collocus.study.store import Store

PENDING = "pending.csv"


def table(store: Store, rule: Rule) -> dict[str, Any]:
    """The node table's rows for the runs that have no result, with their ids and seeds."""
    runs = sorted(run for run, _ in store.unfinished())
    position = {node.id: node.position or 0 for node in store.nodes()}
    at = [position[run.node] for run in runs]
    columns = {
        name: [values[i] for i in at] if isinstance(values, list) else values[at]
        for name, values in rule.to_columns(("replicate", "seed")).items()
    }
    return columns | {
        "id": np.array([r.node for r in runs], dtype=int),
        "replicate": np.array([r.replicate for r in runs], dtype=int),
        "seed": np.array([r.seed for r in runs], dtype=int),
    }


def _digest_on_disk(folder: Path) -> str | None:
    if not (folder / PENDING).exists():
        return None
    with reading(folder / PENDING, "a table") as file:
        return hashlib.sha256(file.read()).hexdigest()


def is_edited(store: Store, folder: Path) -> bool:
    return _digest_on_disk(folder) not in (None, *(store.get("pending") or ()))


def write(store: Store, rule: Rule, folder: Path) -> None:
    """Rewrites the file if the runs have changed. One that was edited is kept under a new name."""
    text = io.BytesIO()
    write_text(table(store, rule), text)
    ours, found = store.get("pending") or [], _digest_on_disk(folder)
    path, digest = folder / PENDING, hashlib.sha256(text.getvalue()).hexdigest()
    edited = found not in (None, *ours, digest)
    if ours[:1] == [digest] and (edited or found == digest):
        return
    if edited:
        names = (folder / f"pending-edited-{number}.csv" for number in itertools.count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        warnings.warn(f"{path} had been edited, and is kept as {kept}", stacklevel=2)
    with store.db:  # Both versions count as ours, since a kill may leave either.
        store.set("pending", [digest, *([found] if found in ours else [])])
    with replacing(path) as file:
        file.write(text.getvalue())
