"""The experiments of Eggels, Crommelin and Witteveen, as tables."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtr, roots_hermitenorm

from collocus import datasets, genz, grids
from collocus._progress import progress
from collocus._types import Floats
from collocus.rules import RSC, KMeans, Rule, build_rule

DATASETS = {"normal": datasets.normal, "beta": datasets.beta, "polynomial": datasets.polynomial}
METHODS = ("random", "pca", "rsc", "kmeans", "kernel")
DIMENSIONS = (1, 2, 4, 8, 16)
BUDGETS = (10, 20, 50, 100)
RHOS = (0.0, 0.5, 0.8)


def all_functions(x: Floats) -> Floats:
    return np.column_stack([family(x) for family in genz.FAMILIES.values()])


def copula_means(rho: float) -> Floats:
    """The two smooth functions' exact means under the beta copula, by Gauss-Hermite quadrature."""
    z, w = roots_hermitenorm(200)
    first, other = (axis.ravel() for axis in np.meshgrid(z, z))
    normals = np.column_stack([first, rho * first + np.sqrt(1 - rho**2) * other])
    values = all_functions(betaincinv(2, 5, ndtr(np.clip(normals, -8, 8))))[:, :2]
    return np.asarray(np.outer(w, w).ravel() @ values / w.sum() ** 2)


@dataclass(frozen=True)
class Experiments:
    """The defaults are the paper's settings."""

    rows: int = 100_000
    restarts: int = 25
    repeats: int = 25
    levels: int = 7
    most_kernel_nodes: int = 1089
    seed: int = 0

    def rule(self, x: Floats, k: int, method: str, repeat: int = 0) -> Rule:
        if method == "grid":
            return grids.gauss_jacobi(round(k**0.5), 2)
        if method == "credulous":
            return grids.reweight(self.rule(x, k, "grid"), x)
        settings = {"kmeans": KMeans(restarts=self.restarts), "rsc": RSC(steps=500)}
        return build_rule(x, k, method=settings.get(method, method), rng=self.seed + repeat)

    def copula(self, rho: float) -> Floats:
        return datasets.copula_beta(self.rows, 2, rho=rho, rng=self.seed)

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """Section 4.3: every method over p at k = 50, and over k at p = 4."""
        records = []
        with progress() as report:
            for done, (name, p) in enumerate(product(DATASETS, DIMENSIONS)):
                report("sweeping dimensions", done / (len(DATASETS) * len(DIMENSIONS)))
                x = DATASETS[name](self.rows, p, rng=self.seed)
                truth = all_functions(x).mean(axis=0)
                for method, k in product(METHODS, BUDGETS if p == 4 else (50,)):
                    start = time.perf_counter()
                    rule = self.rule(x, k, method)
                    seconds = time.perf_counter() - start
                    errors = np.abs(rule.mean(all_functions(rule.nodes)) / truth - 1)
                    records += [
                        (name, p, method, k, seconds, *pair)
                        for pair in zip(genz.FAMILIES, errors, strict=True)
                    ]
        return pd.DataFrame(
            records, columns=["data", "p", "method", "k", "seconds", "function", "error"]
        )

    @cached_property
    def against_grids(self) -> pd.DataFrame:
        """Section 5: errors on the beta copula, against the table's mean and the exact one."""
        records = []
        budgets = [(2**level + 1) ** 2 for level in range(1, self.levels + 1)]
        with progress() as report:
            for done, rho in enumerate(RHOS):
                x = self.copula(rho)
                truths = {"table": all_functions(x).mean(axis=0), "exact": copula_means(rho)}
                for k, method in product(
                    budgets, ("credulous" if rho else "grid", "pca", "random", "kernel")
                ):
                    report(f"rho = {rho}, k = {k}", done / len(RHOS))
                    if method == "kernel" and k > self.most_kernel_nodes:
                        continue
                    rules = [
                        self.rule(x, k, method, r)
                        for r in range(self.repeats if method == "random" else 1)
                    ]
                    means = np.array([rule.mean(all_functions(rule.nodes)) for rule in rules])
                    label = "gauss" if method == "grid" else method
                    for reference, truth in truths.items():
                        errors = np.abs(means[:, : len(truth)] / truth - 1).T
                        records += [
                            (
                                rho,
                                label,
                                k,
                                len(rules[0]),
                                reference,
                                name,
                                e.mean(),
                                e.min(),
                                e.max(),
                            )
                            for name, e in zip(genz.FAMILIES, errors, strict=False)
                        ]
        columns = ["rho", "method", "k", "runs", "reference", "function", "error", "low", "high"]
        return pd.DataFrame(records, columns=columns)


QUICK = Experiments(rows=5_000, restarts=3, repeats=5, levels=4, most_kernel_nodes=81)
