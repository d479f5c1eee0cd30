"""Error against runs for several methods, on a function cheap enough to run on every row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from collocus._progress import progress
from collocus._types import Floats, as_count, as_floats, as_list
from collocus.errors import InputError
from collocus.rules import Rule, build_rule

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_METHODS = ("kernel", "pca", "kmeans", "rsc", "random", "gauss", "credulous")
_GRIDS = ("gauss", "credulous")


def _outputs(function: Callable[[Floats], object], points: Floats) -> Floats:
    y = as_floats(function(points), "the function's outputs")
    if y.shape[:1] != points.shape[:1]:
        raise InputError(
            f"function: expected an output a row, but {len(points)} rows gave shape {y.shape}"
        )
    return y


def _rules(method: Any, base: Rule, k: int, seeds: int, options: dict[str, Any]) -> Iterator[Rule]:
    from collocus import grids

    table, weights = base.source.values, base.source.weights
    if callable(method):
        yield method(k)
    elif method in _GRIDS:
        grid = grids.from_marginals(table, int(k ** (1 / len(base.names)) + 1e-9), weights=weights)
        yield grid if method == "gauss" else grids.reweight(grid, table, weights=weights)
    else:
        for seed in range(1 if getattr(method, "name", method) == "pca" else seeds):
            yield build_rule(table, k, method=method, rng=seed, **options)


def compare(
    samples: object,
    function: Callable[[Floats], object],
    budgets: Iterable[int] = (10, 20, 50, 100),
    *,
    methods: Iterable[object] | Mapping[str, object] = DEFAULT_METHODS,
    seeds: int = 9,
    **options: Any,
) -> pd.DataFrame:
    """A table of each method's error at each budget, for ``collocus.plot.convergence``.

    Args:
        samples: As for ``build_rule``, whose ``weights``, ``periods`` and ``strata`` also apply.
        function: Takes (n, p) points, and gives (n,) or (n, outputs).
        budgets: Numbers of runs. A grid takes the largest size that fits.
        methods: Names or options objects of ``build_rule``; "gauss", the tensor grid of each
            column's own Gauss rule; "credulous", that grid reweighted; or functions from a budget
            to a ``Rule``. A dict gives each a label.
        seeds: How many times each random method is built.

    Returns:
        Columns ``method``, ``budget``, ``runs``, and the median, least and greatest over seeds as
        ``error``, ``low`` and ``high``. Errors are those of the mean over all rows, relative to
        the mean of the output's magnitude; with several outputs, the median of them.
    """
    import pandas as pd

    base = build_rule(samples, 2**60, method="pca", **options)
    source = base.source
    options = {"weights": source.weights, "strata": source.strata}
    options["periods"] = {j: period for j, period in enumerate(source.periods) if period}
    y = _outputs(function, base.nodes)
    truth, size = base.mean(y), np.maximum(base.mean(np.abs(y)), 1e-300)
    if not isinstance(methods, Mapping):
        methods = {getattr(m, "__name__", str(m)): m for m in as_list(methods)}
    sizes = [as_count(k, "budgets") for k in as_list(budgets)]
    cases = [(label, method, k) for label, method in methods.items() for k in sizes]
    rows = []
    with progress() as report:
        for done, (label, method, k) in enumerate(cases):
            report(f"comparing {label}", done / len(cases))
            rules = list(_rules(method, base, k, as_count(seeds, "seeds"), options))
            errors = [
                np.median(np.abs(r.mean(_outputs(function, r.nodes)) - truth) / size) for r in rules
            ]
            rows.append(
                (label, k, max(map(len, rules)), np.median(errors), min(errors), max(errors))
            )
    return pd.DataFrame(rows, columns=["method", "budget", "runs", "error", "low", "high"])
