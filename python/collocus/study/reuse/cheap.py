"""A cheap model beside the dear one: a study within the study, and the split of their budget.

The cheap study runs every node of the dear one, so that the two can be compared there, and steers
its other runs toward the same goals. Its surrogate is then an input of the dear one's.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from collocus._types import Floats, Integers, as_count, as_number
from collocus.errors import InputError
from collocus.goals import Mean, PowerMean
from collocus.rules import Estimate, Rule
from collocus.rules.build import rule_through
from collocus.study.goals import CheapOutputsError, check_partner, goals_setting, stored_goals
from collocus.study.handle import Handle
from collocus.study.reuse.outside import point_keys
from collocus.study.rounds import fill_gaps, is_unbegun, least_new_runs, restart, strata_of
from collocus.study.steering import planned_sizes
from collocus.study.store import Store

FOLDER = "cheap"
USUAL_RATIO = 5.0
"""Cheap runs for each dear one, if nothing is said. It suits a model of a tenth of the cost."""
_FIXED_SHARE = 0.35  # Of a budget, for the cheap model, where no results can decide.
_TRIAL_SHARE = 0.1  # The same, until results show what the cheap model is worth.
_INSTALMENT = 0.25  # Of what has been spent, which is what a round of one budget adds.
_CLEAR_GAIN = 2.0  # Leave-one-out variances of a dozen runs differ by this factor by chance.
_LEAST_QUALITY = 0.25  # Of a cheap surrogate. Pure noise can reach nearly this by chance.
_MOST_RUNS = 1_000  # That a budget buys. With more, fitting their surrogate takes minutes.


@dataclass(frozen=True)
class Split:
    """How the runs are shared between the two models."""

    ratio: float
    """Cheap nodes for each dear one."""
    cost: float | None = None
    """A cheap run's cost over a dear one's. With it, one budget pays for both."""

    @classmethod
    def of(cls, nodes: int, runs: int | None, cost: float | None) -> Split:
        """From what the user says of the cheap model, beside a dear study of so many nodes."""
        if runs is not None and cost is not None:
            raise InputError("cheap_runs: give it or the cost, from which it would be chosen")
        if cost is not None:
            if not 0 < as_number(cost, "cheap_cost") < 1:
                raise InputError(
                    f"cheap_cost: expected a share of a dear run's cost, such as 0.1, got {cost}"
                )
            ratio = min(_FIXED_SHARE / (1 - _FIXED_SHARE) / cost, _MOST_RUNS / nodes)
            return cls(max(1, ratio), float(cost))
        if runs is not None and as_count(runs, "cheap_runs") < nodes:
            raise InputError(
                f"cheap_runs: each of the {nodes} dear nodes is also run cheaply, so {runs} are "
                "too few"
            )
        return cls(USUAL_RATIO if runs is None else runs / nodes)

    @classmethod
    def stored(cls, store: Store) -> Split | None:
        return cls(**fields) if (fields := store.get("cheap")) else None

    def cheap_nodes(self, nodes: int) -> int:
        return _whole(self.ratio * nodes)

    def dear_nodes(self, budget: int) -> int:
        """How many a budget pays for, each with its cheap ones."""
        return _whole(budget / (1 + (self.cost or 0) * self.ratio))

    def on_trial(self) -> Split:
        """Few cheap runs, if results are to decide: the dear nodes are enough to judge by."""
        if self.cost is None:
            return self
        return replace(self, ratio=max(1, min(self.ratio, _TRIAL_SHARE / self.cost)))

    def beside(self, old: int, budget: int) -> tuple[int, Split]:
        """The new dear nodes and the split, where the budget also runs ``old`` nodes cheaply."""
        assert self.cost is not None
        trial = self.on_trial()
        new = min(trial.dear_nodes(budget), _whole((budget - self.cost * old) / (1 + self.cost)))
        most = (budget - new) / self.cost / max(old + new, 1)
        return new, replace(self, ratio=min(trial.ratio, most))


def _whole(count: float) -> int:
    """Rounded down, unless only rounding error keeps it below a whole number."""
    return math.floor(count + 1e-9)


def _miss(estimate: Estimate) -> float:
    """The share of the outputs' variance that is not predicted when each run is left out."""
    return float(np.mean(np.clip(1 - np.asarray(estimate.quality), 1e-12, 1)))


def is_informative(cheap: Estimate) -> bool:
    """A surrogate that predicts nothing between its runs can only mislead the dear one."""
    return bool(np.max(cheap.quality) > _LEAST_QUALITY)


def _cheap_gains_more(both: Estimate, cheap: Estimate, cost: float) -> bool:
    """Whether the next runs are better spent on the cheap model, by the results so far.

    Two variances add up: that of the cheap surrogate, if the dear one leans on it, and that of the
    relation between the two. If both fall as one power of their runs, a run gains in proportion to
    its model's variance over what has been spent on that model.
    """
    if _miss(cheap) * len(both.rule) <= _miss(both) * cost * len(cheap.rule):
        return False
    alone = Estimate.fit(both.rule, both.source, both.outputs, both.layout, None)
    return _miss(alone) > _CLEAR_GAIN * _miss(both)


def afford(store: Store, budget: int, both: Estimate, cheap: Estimate | None) -> int:
    """How many dear nodes there may be after the next round. The cheap model's ratio is stored.

    With a cost, the budget is spent in instalments, each mostly on the model that gains more.
    """
    if cheap is None or (split := Split.stored(store)) is None or (cost := split.cost) is None:
        return budget
    dears, cheaps = len(both.rule), len(cheap.rule)
    spent, pair = dears + cost * cheaps, 1 + cost  # Each dear node is also run cheaply.
    if _whole((left := budget - spent) / pair) < 1:
        return dears
    instalment = max(_INSTALMENT * spent, pair)
    instalment = left if left < instalment + pair else instalment
    more = further = _whole(instalment / pair)
    if cheaps < _MOST_RUNS and _cheap_gains_more(both, cheap, cost):
        more = max(1, more // 3)
        further = max(more, min(_whole((instalment - more) / cost), _MOST_RUNS - cheaps))
    elif instalment == left:  # What cannot buy a dear run buys cheap ones.
        further = max(more, min(_whole((left - more) / cost), _MOST_RUNS - cheaps, cheaps))
    with store.transaction():
        store.set(
            "cheap", asdict(replace(split, ratio=max(1, (cheaps + further) / (dears + more))))
        )
    return dears + more


def set_aside(folder: Path) -> None:
    """Renames the folder of a cheap study that is no longer in use."""
    if folder.exists():
        names = (folder.with_name(f"{FOLDER}-unused-{number}") for number in itertools.count(1))
        folder.rename(next(name for name in names if not name.exists()))


def drop(store: Store) -> None:
    with store.transaction():
        store.set("cheap", None)
        store.set("partner", None)


@contextmanager
def dropped_if_unlike(store: Store) -> Iterator[None]:
    """A cheap model with other outputs is taken out of the study, which goes on without it."""
    try:
        yield
    except CheapOutputsError as error:
        if store.get("is_cheap"):
            raise
        drop(store)
        raise InputError(f"{error}. The study keeps its results, and has no cheap model") from None


def _distinct(samples: Floats, rule: Rule, known: set[bytes]) -> tuple[Floats, Integers]:
    """The points and strata of a rule's nodes, less those that are known or that repeat."""
    firsts: dict[bytes, int] = {}
    for position, key in enumerate(point_keys(samples, rule.nodes, strata_of(rule))):
        firsts.setdefault(key, position)
    at = [position for key, position in firsts.items() if key not in known]
    return rule.nodes[at], strata_of(rule)[[] if rule.strata is None else at]


def first_rule(dear: Rule, seed: int) -> Rule:
    """The dear nodes, each once."""
    points, strata = _distinct(np.asarray(dear.source.values), dear, set())
    return rule_through(dear.source, points, strata, 0.0, seed)


def _nest(store: Store, samples: Floats, dear: Rule, target: int) -> None:
    """Gives the cheap study every dear node, but for those where it has failed."""
    rule = store.rule(samples)
    known = set(point_keys(samples, rule.nodes, strata_of(rule)))
    if rule.failed is not None:
        strata = strata_of(rule) if rule.strata is None else np.asarray(rule.failed_strata)
        known |= set(point_keys(samples, rule.failed, strata))
    points, strata = _distinct(samples, dear, known)
    if is_unbegun(store, rule) and (len(points) or len(rule) > target):
        restart(store, rule.source, *_distinct(samples, dear, set()))
    elif len(points):
        grown = Rule.weighed(rule.source, rule, points, strata, 0.0)
        store.set_rule(grown, range(len(rule), len(grown)))


def keep_up(dear: Store, samples: Floats, cheap: Handle, workers: int = 1) -> bool:
    """Gives the cheap study the dear one's table, nodes and goals, and a plan for its other runs.

    Returns:
        Whether it has runs to make.
    """
    split, leader = Split.stored(dear), dear.rule(samples)
    assert split is not None
    # A cheap output may be negative where the dear one is not, and then it has no power mean.
    goals = [Mean(g.output) if isinstance(g, PowerMean) else g for g in stored_goals(dear)]
    target = split.cheap_nodes(len(leader))
    least = max(len(leader), least_new_runs(leader.source, 0))
    sizes = planned_sizes(target, least, goals, None, workers)
    with cheap.writing() as store:
        if store.rule().fingerprint != leader.fingerprint:
            cheap.adopt_table(store, leader.source, dear.get("approximation"))
        with store.transaction():
            store.set("goals", goals_setting(goals))
            store.set("partner", dear.get("layout"))
            store.set("plan", sizes)
            _nest(store, samples, leader, target)
            if not store.finished():
                fill_gaps(store, samples, sizes[0])
        rule = store.rule()
        return bool(store.unfinished()) or (len(rule) < target and not rule.exact)


def compare_outputs(dear: Store, cheap: Handle) -> None:
    """Tells the dear study the cheap model's outputs, which must be like its own."""
    with cheap.reading() as store, dear.transaction():
        dear.set("partner", store.get("layout"))
    check_partner(dear)


def estimate_for(dear: Store, cheap: Handle) -> Estimate | None:
    """The cheap study's estimate, or None while it lags behind the dear one."""
    with cheap.reading() as store:
        if store.unfinished() or store.rule().fingerprint != dear.rule().fingerprint:
            return None
        return cheap.fitted(store)
