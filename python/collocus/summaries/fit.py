"""What the surrogate has learned, how well, and how the answers have settled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from collocus._types import Integers, as_count
from collocus.errors import InputError
from collocus.goals import Difference, Goal, Mean
from collocus.rules import Estimate, Rule
from collocus.rules.outputs import Layout
from collocus.summaries.plain import Data, interval, plain

MOST_STAGES = 5
"""Each stage is a new fit, so a longer history is thinned to this many before the last."""
_LEAST_RUNS, _MOST_RUNS = 8, 1_000
"""A stage of fewer runs says nothing, and one of more takes too long to fit again."""


def importances(estimate: Estimate) -> Data:
    """Shapley effects with their intervals, the largest first."""
    found = estimate.importances()
    order = np.argsort(-found.shares, kind="stable")
    return {
        "names": [found.names[j] for j in order],
        "value": plain(found.shares[order]),
        "low": plain(found.low[order]),
        "high": plain(found.high[order]),
        "unexplained": plain(found.unexplained),
    }


def leave_one_out(estimate: Estimate) -> Data:
    """Each run's output beside its prediction from the other runs."""
    return {
        "actual": plain(estimate.outputs[:, 0]),
        "predicted": plain(estimate.left_out()),
        "quality": plain(estimate.quality),
    }


def difference(a: Estimate, b: Estimate) -> Estimate:
    """The estimate of one output less another, fitted as an output of its own."""
    return Estimate.fit(a.rule, a.surrogates.source, a.outputs - b.outputs, Layout(a.shape), None)


def unnamed(goal: Goal) -> Goal:
    """The goal as it is put to its own output's estimate, or to that of its difference."""
    return Mean() if isinstance(goal, Difference) else replace(goal, output=None)  # type: ignore[type-var]


def history(stages: Sequence[Estimate], goal: Goal) -> list[Data]:
    """A goal's answer at each stage."""
    return [{"runs": len(stage.rule), **interval(stage.of(goal))} for stage in stages]


class Stages:
    """A rule's earlier states: its rounds, or else a quarter, half and three quarters of it."""

    def __init__(self, estimate: Estimate, rounds: Sequence[int] = ()) -> None:
        self._rule, self._samples = estimate.rule, estimate.surrogates.source.values
        self.rounds = sorted({as_count(size, "rounds") for size in rounds} - {len(self._rule)})
        if self.rounds and self.rounds[-1] > len(self._rule):
            raise InputError(f"rounds: {self.rounds[-1]} is above the {len(self._rule)} runs")

    def _positions(self) -> list[Integers]:
        k = len(self._rule)
        if sizes := [size for size in self.rounds if size <= _MOST_RUNS]:
            chosen = np.unique(np.linspace(0, len(sizes) - 1, MOST_STAGES).round().astype(int))
            return [np.arange(sizes[i]) for i in chosen]
        strata = np.zeros(k, dtype=int) if self._rule.strata is None else self._rule.strata
        groups = [np.flatnonzero(strata == s) for s in np.unique(strata)]
        parts = [
            np.concatenate([group[: max(2, int(share * len(group)))] for group in groups])
            for share in ((0.25, 0.5, 0.75) if _LEAST_RUNS <= k <= _MOST_RUNS else ())
        ]
        return list({len(part): part for part in parts if len(part) < k}.values())

    @cached_property
    def _rules(self) -> list[tuple[Integers, Rule]]:
        return [
            (kept, self._rule.subset(kept, samples=self._samples)) for kept in self._positions()
        ]

    def of(self, estimate: Estimate) -> list[Estimate]:
        """The estimate as each stage's runs alone give it, and last the estimate itself."""
        return [*(estimate.from_fewer(rule, kept) for kept, rule in self._rules), estimate]
