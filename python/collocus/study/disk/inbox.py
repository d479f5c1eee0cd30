"""The files through which jobs work. They read one and write one, and never open the database."""

from __future__ import annotations

import json
import os
import warnings
from pathlib import Path
from typing import Any

from collocus.errors import InputError
from collocus.io.files import reading, replacing
from collocus.study.runs import as_outputs
from collocus.study.store import Store

VERSION = 2
JOBS, INBOX = "jobs.json", "inbox"
NODE, SOLVER, UNKNOWN = "node", "solver", "unknown"
"""Whose fault a failure is: a control worked after it, or failed, or there was none to run."""
_MOST_UNKNOWN = 2  # More failures than this with no control may be an outage.


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps({"version": VERSION} | content).encode())


def read_json(path: Path, kind: str) -> dict[str, Any]:
    with reading(path, kind) as file:
        content = dict(json.load(file))
        if content["version"] > VERSION:
            raise InputError(f"it has format version {content['version']}: upgrade collocus")
        return content


def result_path(folder: Path, node: int, replicate: int, *, failed: bool = False) -> Path:
    """A run has one result, and may have many failures."""
    ending = f"-failed-{os.urandom(4).hex()}" if failed else ""
    return folder / INBOX / f"{node}-{replicate}{ending}.json"


def write_jobs(store: Store, names: tuple[str, ...], folder: Path) -> None:
    content = {key: store.get(key) for key in ("identity", "program", "retries", "wait")}
    content |= {"names": names, "ids": len(store.nodes()), "controls": store.controls()}
    write_json(folder / JOBS, content | {"runs": [run for run, _ in store.unfinished()]})


def _blame_if_few(store: Store, rows: list[int]) -> None:
    if len(rows) <= _MOST_UNKNOWN:
        with store.db:
            store.blame(rows, store.get("retries") + 1)
    elif store.finished():
        warnings.warn(
            f"{len(rows)} jobs failed before any was known to work, so the fault may be the "
            "solver's. They are still pending: submit them again",
            stacklevel=2,
        )


def collect_inbox(store: Store, folder: Path) -> int:
    """Takes in the jobs' files, each in its own transaction, and returns how many were new."""
    paths, problems, unknown, new = sorted((folder / INBOX).glob("[0-9]*.json")), [], [], 0
    program = store.program() if paths else None
    accepted = () if program is None else (program.fingerprint, *program.same_as)
    for path in paths:
        try:
            content = read_json(path, "a result file")
            with reading(path, "a result file"), store.db:
                run, fault = (content["node"], content["replicate"]), content.get("fault", UNKNOWN)
                if (
                    content["identity"] != store.get("identity")
                    or content["program"] not in accepted
                ):
                    if "failure" in content:
                        continue
                    raise InputError("it comes from another study, command or template")
                if "failure" not in content:
                    if content.get("units") and not store.finished():
                        store.set("output_units", content["units"])
                    new += store.add_result(*run, as_outputs(content["outputs"]))
                    continue
                strikes = (store.get("retries") + 1) * (fault == NODE)
                if row := store.add_failure(*run, content["failure"], strikes, path.name):
                    new += 1
                    unknown += [row] * (fault == UNKNOWN)
        except InputError as error:
            problems.append(str(error))
    if unknown:
        _blame_if_few(store, unknown)
    if problems:
        raise InputError(
            f"{len(problems)} result file(s) were refused, and the rest taken. Move them away "
            f"to go on. The first is {problems[0]}"
        )
    return new
