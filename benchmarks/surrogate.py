"""The surrogate on a fixed design: its accuracy against scikit-learn, its intervals and its speed.

python benchmarks/surrogate.py [accuracy] [coverage] [speed] [--tuning]

The published models are the half that nothing was tuned on, unless --tuning is given.
"""

import os
import sys
import time

import numpy as np

import collocus as co
from common import best_time, duration, heading, row
from published import (
    CAP,
    GOALS,
    TABLES,
    errors,
    geometric,
    held,
    names,
    peer_errors,
    published,
    simulated,
)

SEEDS = range(3)


def fixed_design(case, k, seed):
    rule = co.build_rule(case.x, k, rng=seed, **case.options)
    return rule.estimate(case.at(rule.nodes))


def own_errors(case, estimate):
    return errors(case, estimate.mean, estimate.predict(case.x), estimate.of("q99").value)


def gains(half, make, k=50):
    """Prints the peer's error over that of the estimate that `make` gives, model by model."""
    heading("model", "inputs", "mean", "surrogate", "99% quantile")
    table, worst = [], []
    for name in names(half):
        cases = [published(name, seed) for seed in SEEDS]
        ours = np.array([own_errors(case, make(case, k, s)) for s, case in enumerate(cases)])
        peer = np.array([peer_errors(case, k, s)[:3] for s, case in enumerate(cases)])
        table.append(np.minimum(geometric(peer / ours, axis=0), CAP))
        worst.append(geometric(np.maximum(peer[:, 1], 1e-3) / np.maximum(ours[:, 1], 1e-3)))
        row(name, cases[0].x.shape[1], *(f"{gain:.2f}" for gain in table[-1]))
    row(f"all {len(table)}", "", *(f"{gain:.2f}" for gain in geometric(table, axis=0)))
    print(f"\nThe worst surrogate, with errors floored at 1e-3, gains {min(worst):.2f}.")


def coverage_row(label, pairs):
    """`pairs` gives cases with their estimates."""
    holds, ratios = [], []
    for case, estimate in pairs:
        holds.append(held(case, estimate))
        miss = abs(estimate.mean - case.y.mean())
        if miss > 1e-9 * case.y.std():  # Beyond rounding.
            ratios.append(estimate.error / miss)
    shares = np.mean(holds, axis=0)
    row(
        label,
        len(holds),
        *(f"{s:.0%}" for s in (*shares, shares.mean())),
        f"{np.median(ratios):.1f}",
    )


def coverage(half):
    heading("cases", "studies", *GOALS, "all", "the mean's half-width over its error")
    for k in (10, 20, 50, 200):
        seeds = range(2 if k == 200 else 4)
        cases = ((published(name, seed), seed) for name in names(half) for seed in seeds)
        coverage_row(f"published, k = {k}", ((c, fixed_design(c, k, s)) for c, s in cases))
    for name in TABLES:
        designs = [(k, seed) for k in (20, 50, 120) for seed in range(8)]
        cases = ((simulated(name, seed % 2 * (name != "ignition")), k, seed) for k, seed in designs)
        coverage_row(name, ((c, fixed_design(c, k, s)) for c, k, s in cases))


def speed():
    import egobox

    heading("50 runs of 8 inputs, then 100,000 predictions", "collocus", "egobox", "ratio")
    for name in ("Borehole", "RobotArm"):
        case = published(name, 0, rows=100_000)
        rule = co.build_rule(case.x[:5_000], 50)
        y, centre, scale = case.at(rule.nodes), case.x.mean(axis=0), case.x.std(axis=0)
        ours, _ = best_time(lambda: rule.estimate(y).predict(case.x))  # noqa: B023
        nodes, rows = (rule.nodes - centre) / scale, (case.x - centre) / scale
        peer, _ = best_time(lambda: egobox.Gpx.builder().fit(nodes, y).predict(rows))  # noqa: B023
        row(name, duration(ours), duration(peer), f"{peer / ours:.1f}")
    heading("runs", "inputs", "outputs", "fit and every mean")
    for k, p, values, is_series in (
        (50, 8, 1, False),
        (1_000, 8, 1, False),
        (200, 100, 1, False),
        (50, 8, 1_000, False),
        (50, 8, 100_000, True),
    ):
        rng = np.random.default_rng(0)
        rule = co.build_rule(rng.normal(size=(20_000, p)) + rng.normal(size=(20_000, 1)), k)
        x = rule.nodes
        if is_series:
            t = np.linspace(0, 10, values)
            y = np.exp(-t * np.exp(x[:, :1] / 5) / 5) * np.cos(t * (2 + x[:, 1:2] / 10))
        else:
            sums = x @ rng.normal(size=(p, values)) / p + np.sin(x[:, :1]) * x[:, 1:2] / 4
            y = {f"y{j}": column for j, column in enumerate(np.exp(sums).T)}
        start = time.perf_counter()
        _ = rule.estimate(y).mean
        label = f"a series of {values:,}" if is_series else f"{values:,}"
        row(f"{k:,}", p, label, duration(time.perf_counter() - start))


if __name__ == "__main__":
    os.environ["COLLOCUS_PROGRESS"] = "0"
    half = "tuning" if "--tuning" in sys.argv else "unseen"
    parts = {
        "accuracy": lambda: gains(half, fixed_design),
        "coverage": lambda: coverage(half),
        "speed": speed,
    }
    for part in [name for name in parts if name in sys.argv] or parts:
        parts[part]()
