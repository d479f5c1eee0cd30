"""Coverage when a solver fails in one part of the inputs: python benchmarks/failures.py [SEEDS]

Each study has 40 nodes. The truth is over all rows, those where the solver fails included. "Plain"
is the same answer before it is widened.
"""

import sys
from dataclasses import replace

import numpy as np

import collocus as co
from common import heading, row

SEEDS = int(sys.argv[1]) if len(sys.argv) > 1 else 10
PARTS = {
    "the top 10% of an input": lambda x: (x[:, 0], 0.10),
    "the top 3% of an input": lambda x: (x[:, 0], 0.03),
    "a corner, 8%": lambda x: (np.minimum(x[:, 0], -x[:, 1]), 0.08),
    "a ball inside, 10%": lambda x: (-np.hypot(x[:, 0] - 0.5, x[:, 1] - 0.5), 0.10),
}
GOALS = ("mean", "q90")


def table(seed):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(3), 0.6 * np.eye(3) + 0.4, 4000)


def study(x, y, fails, seed):
    results = dict(zip(map(tuple, x), np.where(fails, np.nan, y), strict=True))
    made = co.Study.create(None, x, 40, rng=seed)
    made.run(lambda point: results[tuple(point)])
    return made.estimate(warn=False)


def smooth(x):
    return np.exp(x[:, 0] / 2) + np.sin(x[:, 1]) * x[:, 2]


def holds(estimate, y):
    answers, truths = (
        map(estimate.of, GOALS),
        (y.mean(), np.quantile(y, 0.9, method="inverted_cdf")),
    )
    return [a.low <= truth <= a.high for a, truth in zip(answers, truths, strict=True)]


def counts(x, part, jump, seed):
    score, share = part(x)
    fails = score > np.quantile(score, 1 - share)
    # A solver often fails where the physics changes, so half of the outputs jump there.
    y = smooth(x) + jump * smooth(x).std() * fails
    found = study(x, y, fails, seed)
    is_within = found.failing is not None and found.failing.low <= share <= found.failing.high
    return [
        1,
        found.rule.failed is not None,
        found.failing is not None,
        is_within,
        *holds(replace(found, failing=None), y),
        *holds(found, y),
        found.error / y.std(),
    ]


heading(
    "fails in",
    *("studies", "met a failure", "part found", "its share held"),
    *("plain mean", "plain q90", "mean", "q90", "half-width / sd"),
)
everything = []
for name, part in PARTS.items():
    rows = np.array([counts(table(s), part, jump, s) for s in range(SEEDS) for jump in (0, 2)])
    everything += list(rows)
    row(name, *rows[:, :-1].sum(axis=0).astype(int), f"{np.median(rows[:, -1]):.2f}")
row("all", *np.sum(everything, axis=0)[:-1].astype(int), f"{np.median(everything, axis=0)[-1]:.2f}")

print()
heading("rows that fail at random", "studies", "met a failure", "part found")
for rate in (0.03, 0.15):
    strays = [np.random.default_rng([seed, 1]).random(4000) < rate for seed in range(4 * SEEDS)]
    found = [study(table(s), smooth(table(s)), fails, s) for s, fails in enumerate(strays)]
    met, parts = (
        sum(e.rule.failed is not None for e in found),
        sum(e.failing is not None for e in found),
    )
    row(f"{rate:.0%}", len(found), met, parts)
