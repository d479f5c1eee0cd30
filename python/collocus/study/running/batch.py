"""One pass over the pending runs: storing each outcome, and judging whose fault a failure is."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from collocus._progress import progress
from collocus.errors import InputError, RunError
from collocus.study.disk.spool import Spool
from collocus.study.goals import check_first_result
from collocus.study.running.dispatch import Dispatch
from collocus.study.running.outages import Patience, await_solver
from collocus.study.running.unproven import Unproven
from collocus.study.runs import Outcome, Run
from collocus.study.store import SETTLING_RUNS, OddOutputsError, Store

STREAK = 5
"""If this many runs fail in a row, the solver is suspected before the nodes."""


class SetUpError(RunError):
    """No run has ever worked."""


class _Failure(NamedTuple):
    row: int
    """In the store."""
    run: Run


class Batch:
    """A failure counts against its node only once a run that started later has succeeded.

    Where failures come in a row, a control is run to decide.
    """

    def __init__(
        self,
        store: Store,
        dispatch: Dispatch,
        patience: Patience,
        unproven: Unproven,
        spool: Spool | None,
    ) -> None:
        self.store, self.dispatch, self.patience, self.spool = store, dispatch, patience, spool
        self.finished, self.odd = store.finished(), 0
        self.waiting: deque[Run] = deque()
        self.unproven = unproven
        self.doubted: dict[int, _Failure] = {}  # By ticket.
        self.worked = 0  # The highest ticket of a run that succeeded.
        self.control = 0  # The ticket of the control that is in flight.
        self.is_control_due = False
        self.outage = ""  # The message of a control that failed.
        self.interruptions: list[str] = []
        self.first = range(0)  # The tickets of the first runs.

    def _blame(self, before: int) -> None:
        """The solver has been seen to work after the failures with lower tickets."""
        self.worked = max(self.worked, before)
        blamed = [self.doubted.pop(t) for t in list(self.doubted) if t < self.worked]
        if len(blamed) >= STREAK and not self.store.get("retries"):
            # The outage may just have ended, and no retry would come to show that.
            blamed = [failure for failure in blamed if self.store.tries(failure.run) > 1]
        if blamed:
            with self.store.db:
                self.store.blame([failure.row for failure in blamed])

    def _keep(self, run: Run, outcome: Outcome) -> str:
        """Stores a result, or returns what is wrong with it."""
        assert outcome.outputs is not None
        try:
            if outcome.units and not self.finished:
                with self.store.db:
                    self.store.set("output_units", dict(outcome.units))
            if self.spool is not None:
                self.spool.add(run, outcome.outputs)
            else:
                with self.store.db:
                    self.store.add_result(run.node, run.replicate, outcome.outputs)
        except InputError as error:
            self.odd += isinstance(error, OddOutputsError)
            return str(error)
        self.finished += 1
        self.patience.reset()
        self.unproven.prove(by_result=True)
        if self.finished == 1:
            check_first_result(self.store)
        return ""

    def _fail(self, ticket: int, run: Run, message: str) -> None:
        with self.store.db:
            row = self.store.add_failure(run.node, run.replicate, message, strikes=0)
        self.doubted[ticket] = _Failure(row, run)
        if self.odd >= max(SETTLING_RUNS, self.finished + 1):
            with self.store.db:
                self.store.pardon()
            raise RunError(
                "most runs give other outputs than the first, so the study has stopped. Start one "
                f"whose runs all give the same, such as with --outputs. The last was "
                f"node {run.node}: {message}"
            )
        if not self.finished and all(t in self.doubted for t in self.first):
            raise SetUpError(
                f"the first {len(self.first)} run(s) all failed, so the study has stopped, with "
                f"every node still pending. The last was node {run.node}: {message}"
            )
        row_of_failures = (
            all(t in self.doubted for t in range(start, start + STREAK))
            for start in range(ticket - STREAK + 1, ticket + 1)
        )
        self.is_control_due |= bool(self.finished) and any(row_of_failures)

    def _take(self, ticket: int, run: Run, outcome: Outcome) -> None:
        if ticket == self.control:
            self.control, self.is_control_due = 0, False
            if (outcome := self._as_control(outcome)).outputs is None:
                self.outage = f"node {run.node}: {outcome.message}"
                self.waiting.clear()
                self.unproven.undo()
            else:
                self.unproven.prove(by_result=False)
                self._blame(ticket)
        elif outcome.interrupted:
            self.interruptions.append(f"node {run.node}: {outcome.message}")
        else:
            problem = outcome.message if outcome.outputs is None else self._keep(run, outcome)
            if outcome.outputs is None or problem:
                self._fail(ticket, run, problem)
            if not self.outage:
                self._blame(0 if outcome.outputs is None or problem else ticket)

    def _as_control(self, outcome: Outcome) -> Outcome:
        """A control has worked only if it gives the outputs that it gave before."""
        try:
            if outcome.outputs is not None:
                self.store.flattened(outcome.outputs)
        except InputError as error:
            return Outcome(message=str(error))
        return outcome

    def _run_control(self, run: Run) -> Outcome:
        return self._as_control(self.dispatch.run(run))

    def _controls(self) -> list[Run]:
        if self.spool is not None:
            self.spool.commit()
        return self.store.controls()

    def _submit(self) -> None:
        is_over = not self.waiting and not self.dispatch
        if is_over and self.doubted and self.finished and not self.outage:
            if self.unproven.allows(failure.run.node for failure in self.doubted.values()):
                for failure in self.doubted.values():
                    self.unproven.add(failure.row, failure.run.node)
                self._blame(self.dispatch.tickets + 1)
            else:
                self.is_control_due = True
        self.is_control_due &= bool(self.doubted) and not self.outage
        if self.is_control_due and not self.control and self.dispatch.has_room:
            self.control = self.dispatch.submit(self._controls()[0])
        while self.waiting and self.dispatch.has_room:
            self.dispatch.submit(self.waiting.popleft())

    def run(self, runs: Sequence[Run]) -> None:
        """Makes these runs, unless an outage leaves some for the next batch."""
        self.waiting.extend(runs)
        start, taken = self.dispatch.tickets + 1, 0
        self.first = range(start, start + min(STREAK, len(runs)))
        with progress() as report:
            self._submit()
            while self.dispatch:
                self._take(*self.dispatch.take())
                self._submit()
                report("running the simulator", min((taken := taken + 1) / len(runs), 1))
        if self.outage:
            await_solver(self._run_control, self._controls(), self.patience, self.outage)
