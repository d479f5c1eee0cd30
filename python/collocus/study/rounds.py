"""Running a study in rounds, each chosen from the results before it.

A round's nodes are stored in one transaction before any is run, and they follow from the stored
results alone. So a study that is killed resumes to the same nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from collocus._progress import remarks
from collocus._types import Floats
from collocus.rules import Estimate, Kernel, Rule
from collocus.rules.build import rule_for
from collocus.study.goals import stored_goals
from collocus.study.steering import (
    Round,
    Tolerance,
    answers_of,
    first_runs,
    next_batch,
    planned_sizes,
    runs_needed,
)
from collocus.study.store import Store

Watch: TypeAlias = Callable[[Round], object] | None


def add_round(store: Store, rule: Rule) -> int:
    """Stores a rule that extends the study's, and returns how many nodes it adds."""
    k = len(store.rule())
    if len(rule) > k:
        with store.db:
            store.set("rounds", [*(store.get("rounds") or [k]), len(rule)])
            store.set_rule(rule, range(k, len(rule)))
    return len(rule) - k


def plan_rounds(store: Store, samples: Floats, workers: int) -> None:
    """If nothing has been run, swaps the default rule for a smaller one and a plan to steer the rest.

    The old nodes keep their ids, so a result for one can never land on a new node.
    """
    rule = store.rule(samples)
    if (
        store.finished()
        or store.get("plan")
        or rule.method != Kernel.name
        or rule.exact
        or rule.failed is not None
    ):
        return
    least = first_runs(len(rule.names), len(rule.stratum_names))
    sizes = planned_sizes(len(rule), least, stored_goals(store), None, workers)
    if len(sizes) > 1:
        first = rule_for(rule.source, sizes[0], Kernel(rule.noise), store.get("seed"))
        with store.db:
            store.withdraw()
            store.set("plan", sizes)
            store.set_rule(first, range(len(first)))


@dataclass(frozen=True)
class Rounds:
    store: Store
    run: Callable[[], None]
    """Makes every pending run."""
    estimate: Callable[[], Estimate]
    workers: int

    def follow_plan(self, watch: Watch) -> None:
        """Makes the pending runs, and then any rounds that were planned."""
        if (sizes := self.store.get("plan")) and len(self.store.rule()) <= sizes[-1]:
            self.advance(sizes, None, sizes[-1], watch)
        else:
            self.run()

    def advance(
        self, sizes: Sequence[int], tolerance: Tolerance | None, budget: int, watch: Watch
    ) -> bool:
        """See ``Study.advance``."""
        history: list[tuple[int, float]] = []
        remark, is_due = remarks()
        while True:  # Each pass adds a node, up to the budget.
            self.run()
            estimate, goals = self.estimate(), stored_goals(self.store)
            k = len(estimate.rule)
            # Answers take time, so they are worked out only for a tolerance or for a reader.
            if tolerance is not None or watch is not None or is_due():
                answers, needed = answers_of(estimate, goals), None
                if tolerance is not None:
                    history.append((k, max(map(tolerance.excess, answers.values()))))
                    needed = runs_needed(history)
                (watch or remark)(Round(k, answers, needed, budget))
                if history and history[-1][1] <= 1:
                    return True
            size = next((n for n in sizes if n > k), min(budget, k + next_batch(k, self.workers)))
            if size <= k or not add_round(self.store, estimate.refine(size - k, goals)):
                return False
