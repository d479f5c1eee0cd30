"""A new study's database: its settings, any runs that it is given, and its first nodes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import collocus
from collocus._options import choose
from collocus._types import as_count, as_number, as_seed
from collocus.errors import InputError
from collocus.regions import FeasibleSet, Polytope, sample
from collocus.rules import Kernel, Rule
from collocus.rules.build import included_rows, rule_for
from collocus.rules.methods import METHODS
from collocus.rules.outputs import UNNAMED, Limits
from collocus.rules.samplers import source_of
from collocus.study.external.anchoring import stored
from collocus.study.external.program import Program
from collocus.study.goals import limits_setting
from collocus.study.reuse.cheap import Split
from collocus.study.reuse.given import take_given
from collocus.study.rounds import choose_again, least_new_runs
from collocus.study.steering import opening, planned_sizes
from collocus.study.store import Store

MAX_RUNS = 1_000_000

Planner: TypeAlias = Callable[[int, int], Sequence[int]]
"""From the number of nodes to choose and the fewest to steer from, those chosen by each round."""


def _checked_powers(powers: Mapping[str, float] | float | None) -> dict[str, float]:
    named = powers if isinstance(powers, Mapping) else {} if powers is None else {UNNAMED: powers}
    if not all(0 < as_number(m, "powers") < np.inf for m in named.values()):
        raise InputError(f"powers: each must be positive, got {powers}")
    return {str(name): float(m) for name, m in named.items()}


def checked_wait(wait: float) -> float:
    if not 0 <= as_number(wait, "wait") < np.inf:
        raise InputError(f"wait: expected a number of seconds, got {wait}")
    return float(wait)


def settings_for(
    program: Program | None,
    replicates: int = 1,
    retries: int = 1,
    powers: Mapping[str, float] | float | None = None,
    limits: Limits = None,
    wait: float | None = None,
) -> dict[str, Any]:
    return {
        "replicates": as_count(replicates, "replicates"),
        "retries": as_count(retries, "retries", least=0),
        "powers": _checked_powers(powers),
        "limits": limits_setting(limits),
        "wait": None if wait is None else checked_wait(wait),
        "program": stored(program, None),
        "identity": os.urandom(8).hex(),
        "made_by": collocus.__version__,
    }


def store_with(settings: Mapping[str, Any], rule: Rule) -> Store:
    """A database in memory, for the caller to close."""
    if (runs := len(rule) * settings["replicates"]) > MAX_RUNS:
        raise InputError(f"{runs} runs is above the limit of {MAX_RUNS}")
    with ExitStack() as cleanup:
        store = Store.new(":memory:")
        cleanup.callback(store.db.close)
        with store.db:
            for key, value in settings.items():
                store.set(key, value)
            store.set_rule(rule, range(len(rule)))
        if (program := store.program()) is not None:
            program.filled(rule.names, store.unfinished()[0][0], Path())
        cleanup.pop_all()
    return store


def drawn(samples: object, draws: int, seed: int) -> object:
    """Draws if the samples are a region, and otherwise the samples themselves."""
    return (
        sample(samples, draws, rng=seed) if isinstance(samples, FeasibleSet | Polytope) else samples
    )


def new_store(
    samples: object,
    k: int,
    settings: dict[str, Any],
    *,
    old_runs: object,
    split: Callable[[int], Split | None],
    plan: Planner | None,
    **options: Any,
) -> tuple[Store, Rule]:
    """The database in memory and its rule, from the arguments of ``Study.create``."""
    method, rng = choose(options.pop("method", "kernel"), METHODS), options.pop("rng", None)
    seed, k = 0 if rng is None else as_seed(rng), as_count(k, "k", least=int(old_runs is None))
    samples, include = (
        drawn(samples, options.get("draws", 20_000), seed),
        options.pop("include", ()),
    )
    source = source_of(samples, seed, **options)
    forced = included_rows(source, include)
    column = options.get("strata")
    settings = settings | {
        "seed": seed,
        "given": len(forced),
        "approximation": getattr(samples, "approximation", None),
        "strata_column": column
        if isinstance(column, str)
        else getattr(samples, "strata_column", None),
    }
    if old_runs is not None and not isinstance(method, Kernel):
        raise InputError("old runs: only the kernel rule can be fitted around them")
    if len(forced) > k:
        raise InputError(f"include: {len(forced)} rows are needed, but k is {k}")

    def sizes_after(old: int) -> tuple[list[int], Split | None]:
        """The number of nodes after each round, and the share of any cheap model."""
        shares, given, planner = split(old + k), old + len(forced), plan
        new = k - len(forced)
        if shares is not None and shares.cost is not None:
            paid, shares = shares.beside(old, k)
            if (new := paid - len(forced)) < (0 if given else 1):
                raise InputError(f"k: a budget of {k} is too small for both models")
            planner = plan or (lambda count, least: planned_sizes(count, least, (), None, 1))
        sizes = planner(new, least_new_runs(source, given)) if planner and new else [new]
        return [given + size for size in sizes], shares

    if old_runs is None:
        sizes, shares = sizes_after(0)
        if isinstance(method, Kernel) and sizes[0] < k:
            method = opening(method)
        store = store_with(settings, rule_for(source, sizes[0], method, seed, forced))
    else:  # The old runs need a rule to join, and then take the place of its nodes.
        least = len(forced) + max(1, len(source.stratum_names))
        store = store_with(settings, rule_for(source, least, method, seed, forced))
    with ExitStack() as cleanup, store.transaction():
        cleanup.callback(store.db.close)
        if old_runs is not None:
            take_given(store, np.asarray(source.values), old_runs, is_new=True)
            sizes, shares = sizes_after(store.given() - len(forced))
            choose_again(store, source, sizes[0])
            store.forget_withdrawn()
        budget = store.given() - len(forced) + k
        store.set("cheap", shares and asdict(shares))
        store.set("budget", budget)
        if plan is not None:
            store.set("plan", sizes)
        elif shares is not None and shares.cost is not None:
            store.set("plan", [*sizes, budget])
        rule = store.rule(source.values)
        cleanup.pop_all()
    return store, rule
