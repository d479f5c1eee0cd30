"""``build_rule``: from samples to a rule."""

from __future__ import annotations

from collocus import _core
from collocus._options import choose
from collocus._progress import progress
from collocus._types import Seed, as_count, as_seed
from collocus.errors import naming_columns
from collocus.rules.methods import METHODS, Method
from collocus.rules.rule import Rule
from collocus.rules.samples import Periods, sample_set


def build_rule(
    samples: object,
    k: int,
    *,
    method: str | Method = "pca",
    weights: object = None,
    periods: Periods = None,
    strata: object = None,
    rng: Seed = None,
) -> Rule:
    """Chooses ``k`` weighted runs that stand for the rows of ``samples``.

    Args:
        samples: An (n, p) array, a 1-D array or a DataFrame. It is never changed.
        k: The number of runs. With fewer distinct rows than that, the rule is exact and shorter.
        method: "pca", "kmeans", "rsc" or "random", or an options object.
        weights: How often each row occurs, or the name of a DataFrame column that says so.
        periods: The period of each angle, by column name or index, such as ``{"dir": 360.0}``.
        strata: A regime label for each row, or the name of a DataFrame column of them.
        rng: A seed or a NumPy Generator.

    >>> build_rule([[0], [0], [1]], 5).weights.round(3)
    array([0.667, 0.333])
    """
    options = choose(method, METHODS)
    k = as_count(k, "k")
    seed = as_seed(rng)
    source = sample_set(samples, weights, periods, strata)
    build = getattr(_core, f"{options.name}_rule")
    with naming_columns(source.names), progress() as report:
        return Rule(**build(source, options, k, seed, report), method=options.name, source=source)
