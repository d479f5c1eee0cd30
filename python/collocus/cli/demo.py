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
GOALS = ["mean(moment)", "q99(moment)"]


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


def _top(y: Floats, weights: Floats) -> float:
    return float(np.quantile(y, 0.99, weights=weights, method="inverted_cdf"))


def demo(
    k: Annotated[int, Option("-k", "--runs", min=1, help="The number of runs.")] = 50,
    output: Annotated[Path, Option("--output", "-o", help="The report.")] = Path(
        "collocus-demo.html"
    ),
    seed: shared.Seed = 0,
) -> None:
    """Estimate a load from a few steered runs on a generated table, beside the true value."""
    import pandas as pd

    check_output(output)
    table = sea_states(ROWS, seed)
    truth = bending_moment(table)
    print(f"A generated table: {ROWS:,} sea states (wind speed, wave height, wave period).")
    print("A toy simulator: the bending moment of an offshore tower, in MN m.")
    print("Two goals: its mean and its 99% quantile. Each round of runs learns from the last.\n")
    study = Study.create(None, pd.DataFrame(table, columns=NAMES), k, rng=seed)
    study.run(lambda state: {"moment": bending_moment(state)}, goal=GOALS, watch=print)
    estimate, true_values = study.estimate(), (truth.mean(), _top(truth, np.ones(ROWS)))

    def show(label: str, runs: int, mean: float, top: float) -> None:
        misses = (abs(x / true - 1) for x, true in zip((mean, top), true_values, strict=True))
        print(f"{label:24}{runs:8}{mean:11.5f}{top:11.4f}", *(f"{miss:14.4%}" for miss in misses))

    print(f"\n{'':24}{'runs':>8}{'mean':>11}{'q99':>11}{'error: mean':>15}{'error: q99':>15}")
    show("true value (all rows)", ROWS, *true_values)
    show("estimate", len(estimate.rule), *(float(estimate.of(goal).value) for goal in GOALS))
    for label, method in {"clustering (PCA)": "pca", "random rows": "random"}.items():
        rule = build_rule(table, k, method=method, rng=seed)
        y = bending_moment(rule.nodes)
        show(label, len(rule), float(rule.mean(y)), _top(y, rule.weights))
    study.report(output, title="The bending moment of an offshore tower", units={"moment": "MN m"})
    print(f"\nThe report is {output}")
