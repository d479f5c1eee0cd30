"""``build_rule``: from samples to a rule."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from collocus import _core
from collocus._options import choose
from collocus._progress import progress
from collocus._types import Seed, as_count, as_list, as_seed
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
        include: The positions of rows that must be nodes, such as the extremes. They count in ``k``.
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
    if np.size(include):  # type: ignore[arg-type]
        return _including(source, k, options, seed, include)
    build = getattr(_core, f"{options.name}_rule")
    with naming_columns(source.names), progress() as report:
        built = build(source, options, k, seed, report)
    return Rule.built(built, options.name, source, getattr(options, "noise", 0.0))


def _including(source: SampleSet, k: int, options: Method, seed: int, include: Any) -> Rule:
    """The given rows and one for each stratum that they miss, refined to ``k`` nodes."""
    table = np.asarray(source.values)
    rows = [as_count(row, "include", least=0) for row in np.ravel(include).tolist()]
    if max(rows) >= len(table):
        raise InputError(f"include: there is no row {max(rows)} among {len(table)}")
    if not isinstance(options, Kernel):
        raise InputError("include: only the kernel rule can be given rows")
    if source.strata is not None and len(
        missed := np.setdiff1d(source.strata, source.strata[rows])
    ):
        central = rule_for(source, len(source.stratum_names), options, seed)
        rows += np.asarray(central.rows)[np.isin(np.asarray(central.strata), missed)].tolist()
    strata = np.zeros(len(rows), dtype=np.int32) if source.strata is None else source.strata[rows]
    kept = np.sort(np.unique(np.c_[table[rows], strata], axis=0, return_index=True)[1])
    if len(kept) > k:
        raise InputError(f"include: {len(kept)} rows are needed, but k is {k}")
    given = Rule.weighed(
        source,
        None,
        table[rows][kept],
        strata[kept if source.strata is not None else []],
        options.noise,
    )
    return given.refine(k - len(kept))


def preview(
    samples: object, budgets: Iterable[int] = (10, 20, 50, 100, 200), **options: Any
) -> pd.DataFrame:
    """How well rules of each size keep the samples' means, covariances and tails.

    The columns are the fields of ``Preview``. It takes every option of ``build_rule``.
    """
    import pandas as pd

    previews = [build_rule(samples, k, **options).preview() for k in as_list(budgets)]
    return pd.DataFrame([asdict(row) for row in previews])
