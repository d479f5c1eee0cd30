"""Runs steered by a goal, against fixed designs, scikit-learn, k-means and AK-MCS.

python benchmarks/steering.py [published] [tables] [reliability] [worst] [layouts] [stops] [speed]

The published models are the half that nothing was tuned on, unless --tuning is given.
"""

import os
import sys
import warnings

import numpy as np
from scipy import stats

import collocus as co
from collocus import goals
from common import best_time, duration, heading, row
from published import (
    FLOOR,
    GOALS,
    Case,
    geometric,
    holds,
    model,
    names,
    peer_errors,
    peer_process,
    published,
    simulated,
    standardised,
    truths,
)
from sites import further_tables
from surrogate import gains

RARE = 0.003


def steered(case, k, seed, goal=None, tolerance=None):
    return co.propagate(case, case.x, k, goal, tolerance, rng=seed, **case.options)


def tables(seeds=8):
    """The mean at 60 runs against the better of the two peers, and the bar at 240 runs."""
    heading("table", "error", "scikit-learn", "k-means", "gain", "bar at 240 / bar at 60")
    given = [simulated(name) for name in ("wind", "solar", "ignition")]
    for label, cases in (("given", given), ("further", further_tables())):
        ratios = []
        for case in cases:
            found = [steered(case, 60, seed) for seed in range(seeds)]
            misses = np.abs([estimate.mean - case.y.mean() for estimate in found]) / case.y.std()
            ours = geometric(np.maximum(misses, FLOOR))
            peers = geometric([peer_errors(case, 60, seed)[[0, 3]] for seed in range(seeds)], 0)
            ratios.append(peers.min() / ours)
            fall = geometric([steered(case, 240, s).error / found[s].error for s in range(2)])
            row(case.name, *(f"{e:.2g}" for e in (ours, *peers, ratios[-1], fall)))
        row(f"all {label}", "", "", "", f"{geometric(ratios):.2g}", "")


def reliability_names():
    import uqtestfuns

    return sorted(uqtestfuns.list_functions(tag="reliability", tabulate=False))


def failing(name, seed, rows=100_000):
    """A reliability model on its own independent inputs, shifted so that RARE of them fail."""
    case = published(name, seed, rows, correlation=0)
    return Case(name, case.x, np.quantile(case.y, RARE) - case.y)


def ak_mcs(case, seed, budget=150):
    """Echard, Gayton and Lemaire (2011): run the row whose sign is least sure, until none is.

    It returns the runs and the probability.
    """
    z = standardised(case)
    rows = list(np.random.default_rng(seed).choice(len(z), 12, replace=False))
    while True:
        process = peer_process(z[rows], case.y[rows], seed)
        with warnings.catch_warnings(action="ignore"):  # Rounding takes some variances below 0.
            mean, deviation = process.predict(z, return_std=True)
        sureness = np.abs(mean) / np.maximum(deviation, 1e-300)
        sureness[rows] = np.inf
        if sureness.min() >= 2 or len(rows) >= budget:
            return len(rows), np.mean(mean > 0)
        rows.append(sureness.argmin())


def reliability(seeds=3):
    heading("model", "inputs", "runs", "worst error", "AK-MCS: runs", "worst error")
    for name in reliability_names():
        ours, peer, goal = [], [], goals.Exceedance(0)
        for seed in range(seeds):
            case = failing(name, seed)
            estimate = steered(case, 200, seed, goal, 0.05)
            ours.append((len(estimate.rule), estimate.of(goal).value))
            peer.append(ak_mcs(case, seed))
        cells = []
        for runs, found in map(np.transpose, (ours, peer)):
            cells += [f"{np.median(runs):.0f}", f"{np.abs(found / RARE - 1).max():.1%}"]
        row(name, model(name).input_dimension, *cells)


def worst(half, seeds=3):
    found = []
    for name in names(half):
        for seed in range(seeds):
            case = published(name, seed, 10_000)
            estimate = steered(case, 60, seed, goals.Maximum())
            found.append(estimate.outputs.max() >= np.sort(case.y)[-3])
    print(f"\nOne of the three worst rows was run in {sum(found)} of {len(found)} studies.")


def layouts(k=120, seeds=20):
    a, b = simulated("wind", 0), simulated("wind", 1)
    gap, goal = b.y - a.y, goals.Difference("b", "a")
    found = [
        co.propagate(lambda x: {"a": a(x), "b": b(x)}, a.x, k, goal, rng=s, **a.options).of(goal)
        for s in range(seeds)
    ]
    heading("layouts", "excludes zero", "holds", "median width", "that of random rows")
    row(
        f"{k} runs, {seeds} seeds",
        sum(answer.low > 0 for answer in found),
        sum(holds(answer, gap.mean()) for answer in found),
        f"{np.median([answer.high - answer.low for answer in found]):.2f}",
        f"{2 * stats.t.ppf(0.975, k - 1) * gap.std() / np.sqrt(k):.2f}",
    )


def stops(half):
    """How often each goal's interval holds after steering for it and stopping at a tolerance."""
    heading("goal", "studies", "met", "held", "held where met", "median runs")
    cases = [*(published(name, 0) for name in names(half)), *further_tables()]
    everything = []
    for g, label in enumerate(GOALS):
        found = []
        for seed, case in enumerate(cases):
            goal, truth = list(truths(case).items())[g]
            tolerance = 0.005 if label == "exceedance" else 0.02 * case.y.std()
            study = co.Study.create(None, case.x, case.x.shape[1] + 8, rng=seed, **case.options)
            met = study.refine_until(tolerance, 80, case, goal=goal, relative=False)
            found.append((met, holds(study.estimate().of(goal), truth), len(study.rule)))
        stop_row(label, found)
        everything += found
    stop_row("all", everything)


def stop_row(label, found):
    met, held, runs = np.transpose(found)
    shares = met.mean(), held.mean(), held[met > 0].mean()
    row(label, len(found), *(f"{share:.0%}" for share in shares), f"{np.median(runs):.0f}")


def speed():
    heading("runs so far", "rows", "goal", "choosing 10 more")
    for k, rows in ((50, 100_000), (1_000, 100_000), (50, 10_000_000)):
        case = published("RobotArm" if rows < 1e6 else "FourBranch", 0, rows)
        rule = co.build_rule(case.x, k)
        estimate = rule.estimate(case.y[rule.rows])
        for goal in (goals.Mean(), goals.Exceedance(np.quantile(case.y, 1 - 100 / rows))):
            seconds, _ = best_time(lambda: estimate.refine(10, goal))  # noqa: B023
            row(f"{k:,}", f"{rows:,}", type(goal).__name__, duration(seconds))


if __name__ == "__main__":
    os.environ["COLLOCUS_PROGRESS"] = "0"
    half = "tuning" if "--tuning" in sys.argv else "unseen"
    parts = {
        "published": lambda: gains(half, steered),
        "tables": tables,
        "reliability": reliability,
        "worst": lambda: worst(half),
        "layouts": layouts,
        "stops": lambda: stops(half),
        "speed": speed,
    }
    for part in [name for name in parts if name in sys.argv] or parts:
        parts[part]()
