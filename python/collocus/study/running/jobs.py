"""One job of an array: a node's runs, made away from any driver."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from collocus.errors import InputError, RunError
from collocus.study.disk import inbox
from collocus.study.external.anchoring import loaded
from collocus.study.external.launch import Launch
from collocus.study.external.processes import children
from collocus.study.running.outages import DEFAULT_WAIT, Patience, await_solver
from collocus.study.runs import Outcome, Run
from collocus.study.store import CONTROLS


class _Job:
    def __init__(self, folder: Path, jobs: dict[str, Any], launch: Launch) -> None:
        self.folder, self.jobs, self.launch = folder, jobs, launch
        self.runs = [Run(*fields) for fields in jobs["runs"]]
        self.patience = Patience(DEFAULT_WAIT if jobs.get("wait") is None else jobs["wait"])

    def is_done(self, run: Run) -> bool:
        return inbox.result_path(self.folder, run.node, run.replicate).exists()

    def _leave(self, run: Run, **content: object) -> None:
        stamp = {"identity": self.jobs["identity"], "program": self.launch.program.fingerprint}
        path = inbox.result_path(self.folder, run.node, run.replicate, failed="failure" in content)
        inbox.write_json(path, stamp | {"node": run.node, "replicate": run.replicate} | content)

    def _try(self, run: Run) -> Outcome:
        if (outcome := self.launch(run)).interrupted:
            raise RunError(f"node {run.node} is still pending: {outcome.message}")
        return outcome

    def _fault(self, run: Run, failure: str) -> str:
        """Whose fault the failure is. If the solver's, this waits until it works again."""
        known = [Run(*fields) for fields in self.jobs.get("controls", ())]
        if not (controls := known or list(filter(self.is_done, self.runs))[:CONTROLS]):
            return inbox.UNKNOWN
        if (control := self.launch(controls[0])).outputs is not None:
            return inbox.NODE
        self._leave(run, failure=failure, fault=inbox.SOLVER)
        message = f"node {controls[0].node}: {control.message}"
        await_solver(self.launch, controls, self.patience, message)
        return inbox.SOLVER

    def make(self, run: Run) -> None:
        tries, fault = 0, inbox.UNKNOWN
        while (outcome := self._try(run)).outputs is None:  # Patience bounds the outages.
            fault = fault if fault == inbox.NODE else self._fault(run, outcome.message)
            is_waiting = fault == inbox.UNKNOWN and self.jobs.get("wait") and self.patience.pause()
            if (tries := tries + (fault != inbox.SOLVER and not is_waiting)) > self.jobs["retries"]:
                self._leave(run, failure=outcome.message, fault=fault)
                raise RunError(f"node {run.node} failed: {outcome.message}")
        outputs = {name: values.tolist() for name, values in outcome.outputs.items()}
        self._leave(run, outputs=outputs, units=dict(outcome.units))


def run_node(folder: Path, node: int) -> str:
    """Makes a node's runs that have no result yet, and says what happened."""
    jobs = inbox.read_json(folder / inbox.JOBS, "a study's list of jobs")
    if jobs["program"] is None:
        raise InputError(f"{folder} has no command; give it one with: collocus run --command")
    if not 0 <= node < jobs["ids"]:
        raise InputError(f"the study has no id {node}; its ids are 0 to {jobs['ids'] - 1}")
    old = loaded(jobs["program"], folder, warn=True)
    if change := (program := old.reread()).change_from(old):
        raise InputError(f"{change} since the study read it; run collocus collect first")
    job = _Job(folder, jobs, Launch(program, tuple(jobs["names"]), folder.absolute()))
    (folder / inbox.INBOX).mkdir(exist_ok=True)
    left = [run for run in job.runs if run.node == node and not job.is_done(run)]
    try:
        for run in left:
            job.make(run)
    finally:
        children.end_all(job.launch.driver)
    return f"Node {node}: " + (
        f"{len(left)} run(s) finished." if left else "nothing was left to run."
    )
