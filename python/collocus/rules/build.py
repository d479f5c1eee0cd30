"""``build_rule``: from samples to a rule."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from collocus import _core
from collocus._options import choose
from collocus._progress import progress
from collocus._types import Seed, as_count, as_list, as_seed
from collocus.errors import naming_columns
from collocus.rules.methods import METHODS, Kernel, Method
from collocus.rules.rule import Rule
from collocus.rules.samplers import as_table
from collocus.rules.samples import Periods, SampleSet, sample_set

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
    rng: Seed = None,
    draws: int = 100_000,
) -> Rule:
    """Chooses ``k`` weighted runs that stand for the rows of ``samples``.

    Args:
        samples: An (n, p) array, a 1-D array, a DataFrame or ``Draws``, which is never changed.
            Or what to draw a table from: a SciPy distribution, a list or dict of independent
            ones, or a function ``sampler(n, rng)``.
        k: The number of runs. With fewer distinct rows than that, the rule is exact and shorter.
        method: "kernel", "pca", "kmeans", "rsc" or "random", or an options object.
        weights: How often each row occurs, or the name of a DataFrame column that says so.
        periods: The period of each angle, by column name or index, such as ``{"dir": 360.0}``.
        strata: A regime label for each row, or the name of a DataFrame column of them.
        rng: A seed or a NumPy Generator. With none, the kernel rule uses seed 0.
        draws: The number of rows to draw from a distribution or sampler.

    >>> build_rule([[0], [0], [1]], 5).weights.round(3)
    array([0.667, 0.333])
    """
    options = choose(method, METHODS)
    k = as_count(k, "k")
    seed = 0 if rng is None and isinstance(options, Kernel) else as_seed(rng)
    return rule_for(source_of(samples, seed, weights, periods, strata, draws), k, options, seed)


def source_of(
    samples: object,
    seed: int,
    weights: object = None,
    periods: Periods = None,
    strata: object = None,
    draws: int = 100_000,
) -> SampleSet:
    """The samples as the core reads them, from the arguments of ``build_rule``."""
    return sample_set(as_table(samples, as_count(draws, "draws"), seed), weights, periods, strata)


def rule_for(source: SampleSet, k: int, options: Method, seed: int) -> Rule:
    build = getattr(_core, f"{options.name}_rule")
    with naming_columns(source.names), progress() as report:
        built = build(source, options, k, seed, report)
    return Rule.built(built, options.name, source, getattr(options, "noise", 0.0))


def preview(
    samples: object, budgets: Iterable[int] = (10, 20, 50, 100, 200), **options: Any
) -> pd.DataFrame:
    """How well rules of each size keep the samples' means, covariances and tails.

    The columns are the fields of ``Preview``. It takes every option of ``build_rule``.
    """
    import pandas as pd

    previews = [build_rule(samples, k, **options).preview() for k in as_list(budgets)]
    return pd.DataFrame([asdict(row) for row in previews])
