"""``collocus demo``: a generated table taken to nodes, runs and an estimate."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from collocus._types import Floats
from collocus.cli import options as shared
from collocus.io.files import check_output
from collocus.rules import build_rule
from collocus.study import Study

ROWS = 100_000
NAMES = ["wind speed (m/s)", "wave height (m)", "wave period (s)"]


def sea_states(rows: int, seed: int) -> Floats:
    """Generated wind speeds (m/s), wave heights (m) and wave periods (s), strongly dependent."""
    rng = np.random.default_rng(seed)
    wind = 10 * rng.weibull(2.2, rows)
    height = (0.5 + 0.012 * wind**2) * rng.lognormal(0, 0.2, rows)
    period = (2.5 + 2.2 * np.sqrt(height)) * rng.lognormal(0, 0.1, rows)
    return np.column_stack([wind, height, period])


def bending_moment(states: Floats) -> Floats:
    """A toy simulator: the moment (MN m) at the foot of an offshore tower."""
    wind, height, period = states.T
    resonance = 1 / np.hypot(1 - (3 / period) ** 2, 0.8 * 3 / period)
    return np.asarray(np.hypot(0.05 * wind**2, 4 * height * resonance))


def demo(
    k: Annotated[int, Option("-k", "--runs", min=1, help="The number of runs.")] = 50,
    output: Annotated[Path, Option("--output", "-o", help="The report.")] = Path(
        "collocus-demo.html"
    ),
    seed: shared.Seed = 0,
) -> None:
    """Estimate a load from a few runs on a generated table, beside the true value."""
    import pandas as pd

    check_output(output)
    table = sea_states(ROWS, seed)
    truth = bending_moment(table)
    print(f"A generated table: {ROWS:,} sea states (wind speed, wave height, wave period).")
    print("A toy simulator: the bending moment of an offshore tower, in MN m.\n")
    print(f"{'':24}{'runs':>8}{'mean':>11}{'std':>11}{'error of the mean':>20}")
    print(f"{'true value (all rows)':24}{ROWS:8}{truth.mean():11.5f}{truth.std():11.5f}")
    study = Study.create(None, pd.DataFrame(table, columns=NAMES), k, rng=seed)
    study.run(lambda state: {"bending moment (MN m)": bending_moment(state)})
    methods = {"clustering (PCA)": "pca", "random rows": "random"}
    rules = {"estimate": study.rule} | {
        label: build_rule(table, k, method=m, rng=seed) for label, m in methods.items()
    }
    for label, rule in rules.items():
        y = bending_moment(rule.nodes)
        error = abs(rule.mean(y) / truth.mean() - 1)
        print(f"{label:24}{len(rule):8}{rule.mean(y):11.5f}{rule.std(y):11.5f}{error:20.4%}")
    print(f"\nFrom the runs alone: {study.estimate()['bending moment (MN m)'].answer}")
    study.report(output)
    print(f"The report is {output}")
