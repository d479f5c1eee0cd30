"""Runs made away from the driver. Jobs read one file and write one, and never open the database."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from collocus.errors import InputError, RunError
from collocus.io.files import reading, replacing
from collocus.study.launch import Launch
from collocus.study.program import Program
from collocus.study.runs import Run, as_outputs
from collocus.study.store import Store

VERSION = 1
JOBS, INBOX = "jobs.json", "inbox"


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps({"version": VERSION} | content).encode())


def _read_json(path: Path, kind: str) -> dict[str, Any]:
    with reading(path, kind) as file:
        content = dict(json.load(file))
        if content["version"] > VERSION:
            raise InputError(f"it has format version {content['version']}: upgrade collocus")
        return content


def write_jobs(store: Store, names: tuple[str, ...], folder: Path) -> None:
    content = {key: store.get(key) for key in ("identity", "program", "retries")}
    runs = [run for run, _ in store.unfinished()]
    _write_json(folder / JOBS, content | {"names": names, "ids": len(store.nodes()), "runs": runs})


def run_node(folder: Path, node: int) -> str:
    """Makes a node's runs that have no result yet, and says what happened."""
    jobs = _read_json(folder / JOBS, "a study's list of jobs")
    if jobs["program"] is None:
        raise InputError(f"{folder} has no command; give it one with: collocus run --command")
    if not 0 <= node < jobs["ids"]:
        raise InputError(f"the study has no id {node}; its ids are 0 to {jobs['ids'] - 1}")
    program = Program.from_json(jobs["program"])
    if program.reread().fingerprint != program.fingerprint:
        raise InputError(
            "a template has changed since the study read it; run collocus collect first"
        )
    launch, made = Launch(program, tuple(jobs["names"]), folder.absolute()), 0
    (folder / INBOX).mkdir(exist_ok=True)
    for run in (Run(*fields) for fields in jobs["runs"] if fields[0] == node):
        result = folder / INBOX / f"{node}-{run.replicate}.json"
        stamp = {
            "identity": jobs["identity"],
            "program": program.fingerprint,
            "node": node,
            "replicate": run.replicate,
        }
        if result.exists():
            continue
        for _ in range(jobs["retries"] + 1):
            outcome = launch(run)
            if outcome.outputs is not None or outcome.interrupted:
                break
        if outcome.interrupted:
            raise RunError(f"node {node} is still pending: {outcome.message}")
        if outcome.outputs is None:
            _write_json(
                result.with_stem(f"{result.stem}-failed-{os.urandom(4).hex()}"),
                stamp | {"failure": outcome.message},
            )
            raise RunError(f"node {node} failed: {outcome.message}")
        _write_json(
            result, stamp | {"outputs": {k: v.tolist() for k, v in outcome.outputs.items()}}
        )
        made += 1
    return f"Node {node}: " + (f"{made} run(s) finished." if made else "nothing was left to run.")


def collect_inbox(store: Store, folder: Path) -> int:
    """Takes in the jobs' files, each in its own transaction, and returns how many were new."""
    program, problems, new = store.program(), [], 0
    fingerprint = program and program.fingerprint
    for path in sorted((folder / INBOX).glob("[0-9]*.json")):
        try:
            content = _read_json(path, "a result file")
            with reading(path, "a result file"), store.db:
                run = content["node"], content["replicate"]
                if (content["identity"], content["program"]) != (
                    store.get("identity"),
                    fingerprint,
                ):
                    if "failure" in content:
                        continue
                    raise InputError("it comes from another study, command or template")
                if "failure" in content:
                    new += store.add_failure(
                        *run, content["failure"], store.get("retries") + 1, path.name
                    )
                else:
                    new += store.add_result(*run, as_outputs(content["outputs"]))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError(
            f"{len(problems)} result file(s) were refused, and the rest taken. Move them away "
            f"to go on. The first is {problems[0]}"
        )
    return new


def stored(program: Program | None) -> dict[str, Any] | None:
    return None if program is None else asdict(program)
