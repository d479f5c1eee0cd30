"""The measurements that bear on each claim of the collocation paper."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from collocus.reproduce.collocation_runs import Experiments


def _typical(values: Any) -> float:
    """The geometric mean, with exact results counted as rounding."""
    return float(np.exp(np.log(np.maximum(values, 1e-16)).mean()))


def claims(run: Experiments) -> pd.DataFrame:
    rows: list[tuple[str, str, float]] = []

    def add(claim: str, table: pd.DataFrame, by: list[str], column: str = "error") -> None:
        for keys, group in table.groupby(by):
            case = ", ".join(f"{name} {key}" for name, key in zip(by, keys, strict=True))
            rows.append((claim, case, _typical(group[column])))

    at_50 = run.sweep.query("k == 50")
    smooth = "function in ('oscillatory', 'gaussian_peak')"
    add("correlation lowers the error", at_50.query(f"p > 1 and {smooth}"), ["method", "data"])
    add("PCA is the best of the three", at_50.query("p > 1"), ["method"])
    add("time grows tenfold", at_50.query("p in (1, 16)"), ["method", "p"], "seconds")
    copula = run.against_grids.query(smooth)
    add(
        "Gauss grids win, then level off",
        copula.query("rho == 0 and method != 'random'"),
        ["reference", "method", "k"],
    )
    on_table = copula.query("reference == 'table'")
    add("the credulous grid worsens with rho", on_table.query("k == 81"), ["method", "rho"])
    add(
        "Gaussian peak, 81 runs",
        on_table.query("k == 81 and function == 'gaussian_peak'"),
        ["method", "rho"],
    )
    for method in ("pca", "random"):
        errors = on_table[on_table["method"] == method].groupby("k")["error"].agg(_typical)
        k, log_error = errors.index.to_numpy(dtype=float), np.log(errors.to_numpy(dtype=float))
        for name, part in (("all k", k > 0), ("k up to 289", k <= 289)):
            slope = np.polyfit(np.log(k[part]), log_error[part], 1)[0]
            rows.append(("rate of convergence", f"{method}, {name}: power of k", slope))
            for law, x in (("power law", np.log(k)), ("exponential", k)):
                fit = np.corrcoef(x[part], log_error[part])[0, 1] ** 2
                rows.append(("rate of convergence", f"{method}, {name}: R squared of {law}", fit))
    return pd.DataFrame(rows, columns=["claim", "case", "value"])
