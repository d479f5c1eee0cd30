"""Figures 1 to 10 of Eggels, Crommelin and Witteveen, with the kernel rule beside theirs."""

from __future__ import annotations

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from collocus import genz, grids, plot
from collocus.plot.canvas import SECOND, cloud
from collocus.reproduce.collocation_claims import claims
from collocus.reproduce.collocation_runs import DATASETS, METHODS, RHOS, Experiments
from collocus.reproduce.sheets import Sheet, one_legend, sheet, write_all

_SHOWN_ROWS = 1000  # In Figures 3 and 4.
_SMOOTH = tuple(genz.FAMILIES)[:2]


def _title(function: str) -> str:
    return f"f{list(genz.FAMILIES).index(function) + 1}, {function.replace('_', ' ')}"


def quadrature_points(_: Experiments) -> Sheet:
    rules = {
        "Gauss, full": grids.gauss_legendre(9, 2),
        "Gauss, sparse": grids.smolyak(3, 2, "gauss-legendre", doubling=True),
        "Clenshaw-Curtis, full": grids.clenshaw_curtis(9, 2),
        "Clenshaw-Curtis, sparse": grids.smolyak(3, 2),
    }
    grid = sheet(
        "Figure 1. Quadrature points (hollow: negative weight)",
        2,
        2,
        (3.4, 3.4),
        sharex=True,
        sharey=True,
    )
    for ax, (name, rule) in zip(grid.flat, rules.items(), strict=True):
        plot.nodes(rule, ax=ax).set_title(f"{name} ({len(rule)})")
    return grid, pd.concat([rule.to_frame().assign(grid=name) for name, rule in rules.items()])


def functions(_: Experiments) -> Sheet:
    x0, x1 = np.meshgrid(*[np.linspace(0, 1, 81)] * 2)
    values = {name: np.asarray(f(np.stack([x0, x1], axis=-1))) for name, f in genz.FAMILIES.items()}
    grid = sheet("Figure 2. Genz's test functions", 2, 3, (3.8, 3.1))
    for ax, (name, z) in zip(grid.flat, values.items(), strict=True):
        ax.figure.colorbar(ax.pcolormesh(x0, x1, z, rasterized=True), ax=ax)
        ax.set(title=_title(name), xlabel="x0", ylabel="x1")
    return grid, pd.DataFrame({k: v.ravel() for k, v in {"x0": x0, "x1": x1, **values}.items()})


def data_sets(run: Experiments) -> Sheet:
    grid, tables = sheet("Figure 3. The three data sets", 1, 3, (3.4, 3.3)), []
    for ax, (name, generate) in zip(grid.flat, DATASETS.items(), strict=True):
        x = generate(_SHOWN_ROWS, 2, rng=run.seed)
        cloud(ax, x[:, 0], x[:, 1], color=SECOND)
        ax.set(title=name, xlabel="x0", ylabel="x1")
        tables.append(pd.DataFrame(x, columns=["x0", "x1"]).assign(data=name))
    return grid, pd.concat(tables)


def partitions(run: Experiments) -> Sheet:
    grid, tables = sheet("Figure 4. Partitions and nodes", 6, 5, (2.5, 2.2)), []
    for ax, (k, name, method) in zip(grid.flat, product((20, 100), DATASETS, METHODS), strict=True):
        rule = run.rule(DATASETS[name](_SHOWN_ROWS, 2, rng=run.seed), k, method)
        (plot.nodes if rule.labels is None else plot.partition)(rule, ax=ax)
        ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
        ax.set_title(f"{method}, {name}, k = {k}", fontsize="medium")
        tables.append(rule.to_frame().assign(data=name, method=method, k=k))
    return grid, pd.concat(tables)


def error_by_dimension(run: Experiments) -> Sheet:
    table = run.sweep[run.sweep["k"] == 50].drop(columns="seconds")
    grid = sheet("Figure 5. Error against dimension, k = 50", 2, 5, (2.8, 2.9), sharex=True)
    for ax, (function, method) in zip(grid.flat, product(_SMOOTH, METHODS), strict=True):
        rows = table[(table["function"] == function) & (table["method"] == method)]
        plot.convergence(rows, x="p", by="data", ax=ax)
        ax.set_title(f"{method}: {_title(function)}", fontsize="medium")
        ax.set_ylim(5e-17 if method == "kernel" else 1e-6, 10)
    one_legend(grid)
    return grid, table


def error_by_budget(run: Experiments) -> Sheet:
    table = run.sweep[run.sweep["p"] == 4].drop(columns="seconds")
    grid = sheet("Figure 6. Error against k, p = 4", 3, 6, (2.6, 2.6), sharex=True, sharey="col")
    for ax, (name, function) in zip(grid.flat, product(DATASETS, genz.FAMILIES), strict=True):
        plot.convergence(
            table[(table["function"] == function) & (table["data"] == name)], x="k", ax=ax
        )
        ax.set_title(f"{name}: {_title(function)}", fontsize="small")
    one_legend(grid)
    return grid, table


def build_times(run: Experiments) -> Sheet:
    table = run.sweep.query("k == 50")[["data", "p", "method", "seconds"]].drop_duplicates()
    grid = sheet("Figure 7. Time to build 50 nodes", 1, 2, (4.6, 3.4), sharey=True)
    for ax, p in zip(grid.flat, (1, 16), strict=True):
        for offset, name in enumerate(DATASETS):
            seconds = table[(table["p"] == p) & (table["data"] == name)]["seconds"]
            ax.bar(np.arange(len(METHODS)) + (offset - 1) / 4, seconds, 0.25, label=name)
        ax.set_xticks(range(len(METHODS)), METHODS)
        ax.set(title=f"p = {p}", yscale="log", ylabel="seconds")
    one_legend(grid)
    return grid, table


def copula_nodes(run: Experiments) -> Sheet:
    grid, tables = (
        sheet("Figure 8. Data and nodes, k = 81", 2, 3, (3.4, 3.3), sharex=True, sharey=True),
        [],
    )
    for row, rho in zip(grid, (0.0, 0.8), strict=True):
        x = run.copula(rho)
        for ax, method in zip(row, ("pca", "credulous" if rho else "grid", "kernel"), strict=True):
            rule = run.rule(x, 81, method)
            plot.nodes(rule, x, ax=ax).set_title(f"{method}, rho = {rho} ({len(rule)})")
            tables.append(rule.to_frame().assign(rho=rho, method=method))
    return grid, pd.concat(tables)


def error_by_correlation(run: Experiments) -> Sheet:
    table = run.against_grids.query("k == 81 and reference == 'table'")
    grid = sheet("Figure 9. Error on each test function, k = 81", 1, 3, (3.6, 3.6), sharey=True)
    numbered = table.assign(
        number=table["function"].map(lambda f: list(genz.FAMILIES).index(f) + 1)
    )
    for ax, rho in zip(grid.flat, RHOS, strict=True):
        plot.convergence(
            numbered[numbered["rho"] == rho].drop(columns=["low", "high"]), x="number", ax=ax
        )
        for line in ax.lines:
            line.set(linestyle="none", markersize=7)
        ax.set(
            title=f"rho = {rho}",
            xscale="linear",
            xlabel="test function",
            xticks=range(1, 7),
            xlim=(0.5, 6.5),
        )
    one_legend(grid)
    return grid, table


def error_by_level(run: Experiments) -> Sheet:
    table = run.against_grids[run.against_grids["function"].isin(_SMOOTH)]
    grid = sheet(
        "Figure 10. Convergence, against the table's mean and the exact integral",
        4,
        3,
        (4.0, 2.8),
        sharex=True,
        sharey="row",
    )
    for ax, (reference, function, rho) in zip(
        grid.flat, product(("table", "exact"), _SMOOTH, RHOS), strict=True
    ):
        rows = table[
            (table["reference"] == reference)
            & (table["function"] == function)
            & (table["rho"] == rho)
        ]
        plot.convergence(rows, x="k", ax=ax)
        ax.set_title(f"{_title(function)}, rho = {rho}, {reference}", fontsize="medium")
    one_legend(grid)
    return grid, table


FIGURES = (
    quadrature_points,
    functions,
    data_sets,
    partitions,
    error_by_dimension,
    error_by_budget,
    build_times,
    copula_nodes,
    error_by_correlation,
    error_by_level,
)


def reproduce(folder: Path, run: Experiments) -> None:
    makers = {f"figure{number:02}": partial(make, run) for number, make in enumerate(FIGURES, 1)}
    write_all({**makers, "claims": lambda: (None, claims(run))}, folder)
