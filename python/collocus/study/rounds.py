"""Running a study in rounds, each chosen from the results before it.

A round's nodes are stored in one transaction before any is run, and they follow from the stored
results alone. So a study that is killed resumes to the same nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from collocus._progress import remarks
from collocus._types import Floats, Integers
from collocus.rules import Estimate, Kernel, Rule
from collocus.rules.build import rule_for, rule_through
from collocus.rules.samples import SampleSet
from collocus.study.goals import stored_goals
from collocus.study.results import estimate_from
from collocus.study.steering import (
    Round,
    Tolerance,
    answers_of,
    first_runs,
    next_batch,
    opening,
    planned_sizes,
    runs_needed,
)
from collocus.study.store import Store

Watch: TypeAlias = Callable[[Round], object] | None


def add_round(store: Store, rule: Rule) -> int:
    """Stores a rule that extends the study's, and returns how many nodes it adds."""
    k = len(store.rule())
    if len(rule) > k:
        with store.transaction():
            store.set("rounds", [*(store.get("rounds") or [k]), len(rule)])
            store.set_rule(rule, range(k, len(rule)))
    return len(rule) - k


def least_new_runs(source: SampleSet, given: int) -> int:
    """How many runs must be chosen at once, beside those given, before any can be steered."""
    return max(1, first_runs(len(source.names), len(source.stratum_names)) - given)


def is_unbegun(store: Store, rule: Rule) -> bool:
    """Whether the nodes that the study chose can still be swapped for others, at no loss."""
    return not store.finished() and rule.method == Kernel.name and rule.failed is None


def strata_of(rule: Rule) -> Integers:
    return np.zeros(0, dtype=np.int32) if rule.strata is None else rule.strata


def restart(store: Store, source: SampleSet, points: Floats, strata: Integers) -> None:
    """Withdraws the nodes that the study chose, and puts ``points`` after those that were given.

    The old nodes keep their ids, so a result for one can never land on a new node.
    """
    old, given = store.rule(), store.given()
    points, strata = np.vstack([old.nodes[:given], points]), np.r_[strata_of(old)[:given], strata]
    rule = rule_through(source, points, strata, old.noise, store.get("seed"))
    store.withdraw()
    store.set_rule(rule, range(given, len(rule)))


def fill_gaps(store: Store, samples: Floats, size: int) -> None:
    """Adds nodes, up to ``size``, where the others leave gaps. Enough results steer the choice."""
    rule = store.rule(samples)
    if (extra := size - len(rule)) <= 0:
        return
    if store.unfinished() or len(rule) < least_new_runs(rule.source, 0):
        grown = rule.refine(extra, warn=False)  # A study's answers come from its surrogate.
    else:
        grown = estimate_from(store, samples).refine(extra, stored_goals(store))
    store.set_rule(grown, range(len(rule), len(grown)))


def choose_again(store: Store, source: SampleSet, size: int) -> None:
    """Swaps the nodes that the study chose for others, to make ``size`` with the given ones."""
    old = store.rule()
    if store.given():
        restart(store, source, old.nodes[:0], strata_of(old)[:0])
        fill_gaps(store, np.asarray(source.values), size)
        return
    is_opening = size < (store.get("plan") or [size])[-1]
    method = opening(Kernel(old.noise)) if is_opening else Kernel(old.noise)
    rule = rule_for(source, size, method, store.get("seed"))
    store.withdraw()
    store.set_rule(rule, range(len(rule)))


def plan_rounds(store: Store, samples: Floats, workers: int) -> None:
    """If nothing has been run, swaps the rule for a smaller one and a plan to steer the rest."""
    rule, given = store.rule(samples), store.given()
    if not is_unbegun(store, rule) or store.get("plan") or rule.exact or len(rule) == given:
        return
    least = least_new_runs(rule.source, given)
    sizes = planned_sizes(len(rule) - given, least, stored_goals(store), None, workers)
    if len(sizes) > 1:
        with store.transaction():
            store.set("plan", [given + size for size in sizes])
            choose_again(store, rule.source, given + sizes[0])


@dataclass(frozen=True)
class Rounds:
    store: Store
    run: Callable[[], None]
    """Makes every pending run."""
    estimate: Callable[[], Estimate]
    workers: int
    afford: Callable[[Estimate, int], int]
    """The most nodes that a budget allows, where a cheap model's runs are paid from it too."""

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
        (remark, is_due), is_own = remarks(), not self.store.get("is_cheap")
        while True:  # Each pass adds a node, up to the budget.
            self.run()
            estimate, goals = self.estimate(), stored_goals(self.store)
            k = len(estimate.rule)
            # Answers take time, so they are worked out only for a tolerance or for a reader.
            if tolerance is not None or watch is not None or (is_due() and is_own):
                answers, needed = answers_of(estimate, goals), None
                if tolerance is not None:
                    history.append((k, max(map(tolerance.excess, answers.values()))))
                    needed = runs_needed(history)
                (watch or remark)(Round(k, answers, needed, budget))
                if history and history[-1][1] <= 1:
                    return True
            size = next((n for n in sizes if n > k), k + next_batch(k, self.workers))
            size = min(size, self.afford(estimate, budget))
            if size <= k or not add_round(self.store, estimate.refine(size - k, goals)):
                return False
