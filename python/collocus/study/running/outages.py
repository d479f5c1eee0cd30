"""Telling a bad node from a bad day, by a control: a run that has worked before."""

from __future__ import annotations

import time
from collections.abc import Sequence

from collocus._progress import remarks
from collocus.errors import RunError
from collocus.study.running.dispatch import Runner
from collocus.study.runs import Run

DEFAULT_WAIT = 3.0
"""Seconds. It outlasts a dropped connection, and nobody at a terminal takes it for a hang."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 300.0  # Seconds. Each pause is twice the one before.


class Patience:
    """Exponential back-off, up to ``seconds`` of pauses in all."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.spent = seconds, 0.0
        self.remark = remarks()[0]

    def reset(self) -> None:
        self.spent = 0.0

    def pause(self) -> bool:
        """Sleeps, unless the time is spent."""
        length = min(self.spent + _FIRST_PAUSE, _LONGEST_PAUSE, self.seconds - self.spent)
        if length <= 0:
            return False
        self.remark(f"the solver is not working; trying again in {length:.0f} s")
        time.sleep(length)
        self.spent = min(self.spent + length, self.seconds)
        return True


def await_solver(runner: Runner, controls: Sequence[Run], patience: Patience, failure: str) -> None:
    """After a control has failed with the message ``failure``, waits until one works again.

    Raises:
        RunError: None did in time.
    """
    tries = 0
    while patience.pause():
        control = controls[(tries := tries + 1) % len(controls)]
        if (outcome := runner(control)).outputs is not None:
            return
        failure = f"node {control.node}: {outcome.message}"
    raise RunError(
        "runs that worked before now fail too, so the fault is not in their inputs. The study has "
        f"stopped after waiting {patience.seconds:g} s, and has replaced no node for it. Run again "
        f"once the solver works, or give it longer with --wait. The last was {failure}"
    )
