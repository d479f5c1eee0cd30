"""Rounds of runs: how large each is, whether the goals are met, and how many more they may need."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from collocus._types import as_number
from collocus.errors import InputError
from collocus.goals import Answer, Difference, Goal, Mean, PowerMean, Std
from collocus.rules import Estimate, Kernel

_MOMENTS = (Mean, Std, PowerMean, Difference)


def workers_of(executor: Executor | None) -> int:
    """How many runs an executor makes at once, as far as it tells."""
    if hasattr(executor, "_client"):  # Dask's.
        return max(sum(executor._client.nthreads().values()), 1)  # type: ignore[union-attr]
    return int(getattr(executor, "_max_workers", 1))


def _whole_waves(runs: int, workers: int) -> int:
    """Rounded up, since a wave with idle workers takes as long as a full one."""
    return -(-runs // workers) * workers


def first_runs(inputs: int, strata: int) -> int:
    """The smallest first design from which a surrogate learns enough to steer by.

    It is a plane's worth of runs and a few to judge the plane by, with three in every stratum.
    """
    return max(10, inputs + 4, 3 * strata)


def opening(method: Kernel) -> Kernel:
    """The method for a first design that later rounds will add to.

    Nothing yet shows that the output is smooth, and steering will visit the tails if they matter.
    So the first nodes spread by probability. On wind farms this lowers the final error of the mean
    by over a third, and on the smooth published models it raises it by under a tenth.
    """
    return replace(method, roughness=method.roughness or 0.15)


def planned_sizes(
    k: int, least: int, goals: Sequence[Goal], rounds: int | None, workers: int
) -> list[int]:
    """The number of nodes after each round, for ``k`` in all and at ``least`` so many at first.

    A mean is served by a broad first design and a few rounds. A tail has to be found before it can
    be resolved, so it starts smaller and takes more.
    """
    is_tail = not all(isinstance(goal, _MOMENTS) for goal in goals)
    rounds = rounds or (8 if is_tail else 4)
    first = (
        k if rounds == 1 else min(k, _whole_waves(max(least, k // (3 if is_tail else 2)), workers))
    )
    sizes = [first]
    for left in range(rounds - 1, 0, -1):
        if sizes[-1] < k:
            sizes.append(min(k, sizes[-1] + _whole_waves(-(-(k - sizes[-1]) // left), workers)))
    return sizes


def smallest_start(k: int, least: int, workers: int) -> int:
    """The first design where a tolerance may stop the runs early, whatever the budget ``k``."""
    return min(k, _whole_waves(least, workers))


def next_batch(k: int, workers: int) -> int:
    """How many runs to add toward a tolerance. Small batches waste few, and large ones few fits."""
    return _whole_waves(max(2, k // 6 if k < 100 else k // 4), workers)


@dataclass(frozen=True)
class Tolerance:
    """The half-width within which every answer must come."""

    limit: float
    relative: bool = True
    """As a share of the answer's value; for a series, of its largest value."""

    def __post_init__(self) -> None:
        if not as_number(self.limit, "tolerance") > 0:
            raise InputError(f"tolerance: must be positive, got {self.limit}")

    def excess(self, answer: Answer) -> float:
        """The half-width over what is allowed."""
        error = float(np.max(answer.error))
        allowed = self.limit * (float(np.max(np.abs(answer.value))) if self.relative else 1)
        return 0 if error == 0 else error / allowed if allowed > 0 else math.inf


def answers_of(estimate: Estimate, goals: Sequence[Goal]) -> dict[str, Answer]:
    """Each goal's answer by its text. With no goals, each output's mean or declared power mean."""
    if goals:
        return {str(goal): estimate.of(goal) for goal in goals}
    return {name: part.headline for name, part in estimate.by_output().items()}


def runs_needed(history: Sequence[tuple[int, float]]) -> float:
    """The runs in all that would bring the last excess down to 1, if it goes on falling as it has.

    ``history`` has the number of nodes and the excess after each round.
    """
    k, excess = history[-1]
    if not 1 < excess < math.inf:
        return k if excess <= 1 else math.inf
    recent = np.log([(n, e) for n, e in history if 0 < e < math.inf and 3 * n >= k])
    # Noise falls as the root of the runs, and other errors seldom faster than their cube. Until
    # three rounds show the rate, the fastest is assumed, lest a budget be called short too soon.
    slope = np.polyfit(recent[:, 0], recent[:, 1], 1)[0] if len(recent) > 2 else -3
    rate = np.clip(-slope, 0.5, 3)
    return float(k * min(excess, 1e100) ** (1 / rate))


@dataclass(frozen=True)
class Round:
    """Where a study stands after a round of runs. ``str`` gives it as one line.

    Attributes:
        nodes: How many have been run.
        answers: Each goal's answer, by its text.
        needed: With a tolerance, roughly how many nodes it will take in all. It is infinite where
            the answers give no sign of that.
        budget: The most nodes that are allowed.
    """

    nodes: int
    answers: dict[str, Answer]
    needed: float | None
    budget: int

    @property
    def outlook(self) -> str:
        """What the tolerance still needs, in words."""
        if self.needed is None:
            return ""
        if self.needed <= self.nodes:
            return "The tolerance is met."
        if self.needed > 1e6:
            return "Nothing yet shows that the tolerance can be met."
        more = float(f"{math.ceil(self.needed - self.nodes):.2g}")
        short = f", which the budget of {self.budget} does not allow" * (self.needed > self.budget)
        return f"About {more:,.0f} more runs may meet the tolerance{short}."

    def __str__(self) -> str:
        answers = "; ".join(
            f"P({name}) = {answer}" if {"<", ">"} & set(name) else f"{name} = {answer}"
            for name, answer in self.answers.items()
        )
        return f"After {self.nodes} runs: {answers}. {self.outlook}".strip()
