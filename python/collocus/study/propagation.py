"""``propagate``: from a model and samples to an estimate, in one call."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from collocus._types import as_count
from collocus.errors import InputError
from collocus.goals import Goals, as_goals
from collocus.rules import Estimate
from collocus.study.reuse.cheap import Split
from collocus.study.rounds import Watch
from collocus.study.steering import Tolerance, planned_sizes, smallest_start, workers_of
from collocus.study.study import Study


def propagate(
    model: Callable[..., object],
    samples: object,
    k: int,
    goal: Goals = None,
    tolerance: float | None = None,
    rounds: int | None = None,
    cheap: Callable[..., object] | None = None,
    cheap_runs: int | None = None,
    *,
    cheap_cost: float | None = None,
    executor: Executor | None = None,
    watch: Watch = None,
    **options: Any,
) -> Estimate:
    """Runs ``model`` at up to ``k`` rows of ``samples``, each round chosen from the results so far.

    Nothing is stored. A run that fails is retried and then replaced, which is not counted in ``k``.

    Args:
        model: A function of one point (p,) that returns a number, an array or a dict.
        samples: As for ``build_rule``, or a region to draw from.
        k: The most nodes to run.
        goal: What the runs are for: one from ``collocus.goals``, its text, or a list of them. By
            default, the mean and the whole distribution of every output.
        tolerance: Stop once every goal's half-width is within this share of its value.
        rounds: How many rounds to run in. 1 chooses every node before any is run, as the paper's
            methods always do. By default there are 4, or 8 for a tail, or as many as a
            ``tolerance`` needs.
        cheap: A cheaper function with the same outputs, whose runs help the surrogate.
        cheap_runs: How many runs it gets, ``k`` or more. By default, five times ``k``.
        cheap_cost: Instead, the cost of a cheap run as a share of a dear one's. Then ``k`` is one
            budget for both, in dear runs, and the results decide how it is split.
        executor: Any ``concurrent.futures.Executor``. Each round fills all its workers.
        watch: Is given a ``Round`` after each. By default, long work prints them.
        **options: Those of ``Study.create``, such as ``old_runs``, and so of ``build_rule``.

    Returns:
        The estimate. Its ``notes`` say if the tolerance was not met.

    Raises:
        InputError: An argument is at fault, or a goal names no output of the model.
        RunError: The model fails wherever it is run. The error's ``study`` has the finished runs.

    >>> import numpy as np
    >>> table = np.random.default_rng(0).normal(size=(2000, 2))
    >>> estimate = propagate(lambda x: np.exp(x[0]) + x[1], table, 30, goal="max")
    >>> bool(estimate.of("max").value == (np.exp(table[:, 0]) + table[:, 1]).max())
    True
    """
    k, goals, workers = as_count(k, "k"), as_goals(goal), workers_of(executor)
    rounds = None if rounds is None else as_count(rounds, "rounds")
    target = None if tolerance is None else Tolerance(tolerance)
    method = options.get("method", "kernel")
    if str(getattr(method, "name", method)).lower() != "kernel":
        if rounds not in (None, 1):
            raise InputError(
                "rounds: the paper's methods choose every node at once; use the kernel rule"
            )
        rounds = 1
    if rounds is not None and cheap_cost is not None:  # No round is left in which to shift it.
        split = Split.of(k, cheap_runs, cheap_cost)
        k, cheap_cost = split.dear_nodes(k), None
        cheap_runs = split.cheap_nodes(k)
    if cheap is None and (cheap_runs is not None or cheap_cost is not None):
        raise InputError("cheap: its runs or its cost were given, but no cheap model")

    def plan(count: int, least: int) -> list[int]:
        if target is None or rounds is not None:
            return planned_sizes(count, least, goals, rounds, workers)
        return [smallest_start(count, least, workers)]

    study = Study.create(
        None,
        samples,
        k,
        plan=plan,
        cheap=cheap,
        cheap_runs=cheap_runs,
        cheap_cost=cheap_cost,
        **options,
    )
    with study.reading() as store:
        sizes, budget = store.get("plan"), store.get("budget")
    met = study.advance(model, executor, goals, sizes, target, budget, watch)
    estimate = study.estimate()
    if target is None or met:
        return estimate
    note = f"The tolerance of {tolerance:g} was not met within {len(estimate.rule)} runs."
    return replace(estimate, notes=(*estimate.notes, note))
