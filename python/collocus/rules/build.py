"""``build_rule``: from samples to a rule."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from collocus import _core
from collocus._options import choose
from collocus._progress import progress
from collocus._types import Floats, Integers, Seed, as_count, as_list, as_seed
from collocus.errors import InputError, naming_columns
from collocus.rules.methods import METHODS, Kernel, Method
from collocus.rules.rule import Rule
from collocus.rules.samplers import source_of
from collocus.rules.samples import Periods, SampleSet

if TYPE_CHECKING:
    import pandas as pd


def build_rule(
    samples: object,
    k: int,
    *,
    method: str | Method = "kernel",
    weights: object = None,
    periods: Periods = None,
    strata: object = None,
    carry: object = (),
    include: object = (),
    rng: Seed = None,
    draws: int = 100_000,
) -> Rule:
    """Chooses ``k`` weighted runs that stand for the rows of ``samples``.

    Args:
        samples: An (n, p) array, a 1-D array, a DataFrame or ``Draws``, which is never changed.
            Or what to draw a table from: a SciPy distribution, a list or dict of independent
            ones, or a function ``sampler(n, rng)``. A column of dtype category is categorical.
        k: The number of runs. With fewer distinct rows than that, the rule is exact and shorter.
        method: "kernel", "pca", "kmeans", "rsc" or "random", or an options object.
        weights: How often each row occurs, or the name of a DataFrame column that says so.
        periods: The period of each angle, by column name or index, such as ``{"dir": 360.0}``.
        strata: A regime label for each row, or the name of a DataFrame column of them.
        carry: Names of DataFrame columns that go along with each node, and play no part in
            choosing it. Dates and times always do.
        include: Rows that must be nodes, such as the extremes, as positions or as a mask. They
            come first, and count in ``k``.
        rng: A seed or a NumPy Generator. With none, the kernel rule uses seed 0.
        draws: The number of rows to draw from a distribution or sampler.

    Returns:
        The rule, which refers to the samples without copying them.

    >>> build_rule([[0], [0], [1]], 5).weights.round(3)
    array([0.667, 0.333])
    """
    options = choose(method, METHODS)
    k = as_count(k, "k")
    seed = 0 if rng is None and isinstance(options, Kernel) else as_seed(rng)
    return rule_for(
        source_of(samples, seed, weights, periods, strata, draws, carry), k, options, seed, include
    )


def rule_for(source: SampleSet, k: int, options: Method, seed: int, include: object = ()) -> Rule:
    """``build_rule``, on samples that have been gathered."""
    if len(rows := included_rows(source, include)):
        return _including(source, k, options, seed, rows)
    build, noise = getattr(_core, f"{options.name}_rule"), getattr(options, "noise", 0.0)
    with naming_columns(source.names), progress() as report:
        built = build(source, options, k, seed, report)
    return Rule.built(built, options.name, source, noise)


def rule_through(
    source: SampleSet, points: Floats, strata: Integers, noise: float, seed: int
) -> Rule:
    """A rule of these points in their order, and then a central row of each stratum they miss."""
    if source.strata is not None and len(missed := np.setdiff1d(source.strata, strata)):
        central = rule_for(source, len(source.stratum_names), Kernel(noise), seed)
        wanted = np.isin(np.asarray(central.strata), missed)
        points = np.vstack([points, central.nodes[wanted]])
        strata = np.r_[strata, np.asarray(central.strata)[wanted]]
    return Rule.weighed(source, None, points, strata.astype(np.int32), noise)


def included_rows(source: SampleSet, include: Any) -> Integers:
    """The rows that ``include`` lists or flags, without those that repeat an earlier one."""
    table = np.asarray(source.values)
    given = np.ravel(include)
    if given.dtype == bool and len(given) == len(table):
        given = np.flatnonzero(given)
    rows = np.array([as_count(row, "include", least=0) for row in given.tolist()], dtype=int)
    if len(rows) == 0:
        return rows
    if rows.max() >= len(table):
        raise InputError(f"include: there is no row {rows.max()} among {len(table)}")
    points = table[rows] if source.strata is None else np.c_[table[rows], source.strata[rows]]
    return rows[np.sort(np.unique(points, axis=0, return_index=True)[1])]


def _including(source: SampleSet, k: int, options: Method, seed: int, rows: Integers) -> Rule:
    if not isinstance(options, Kernel):
        raise InputError("include: only the kernel rule can be given rows")
    strata = rows[:0] if source.strata is None else source.strata[rows]
    given = rule_through(source, np.asarray(source.values)[rows], strata, options.noise, seed)
    if len(given) > k:
        raise InputError(f"include: {len(given)} rows are needed, but k is {k}")
    if given.rows is not None:  # Among equal rows, the user's own is the source.
        given = replace(given, rows=np.r_[rows, given.rows[len(rows) :]].astype(np.int32))
    return given.refine(k - len(given))


def preview(
    samples: object, budgets: Iterable[int] = (10, 20, 50, 100, 200), **options: Any
) -> pd.DataFrame:
    """How well rules of each size keep the samples' means, covariances and tails.

    The columns are the fields of ``Preview``. It takes every option of ``build_rule``.
    """
    import pandas as pd

    previews = [build_rule(samples, k, **options).preview() for k in as_list(budgets)]
    return pd.DataFrame([asdict(row) for row in previews])
