"""An output's distribution over all the rows, and over the rows of each stratum or category."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collocus import goals
from collocus._types import Floats
from collocus.rules import Estimate
from collocus.rules.failing import failing_part
from collocus.rules.importance import STRATUM
from collocus.summaries.plain import Data, curve, interval, plain
from collocus.summaries.rows import Rows, levels_of, mass_of, quantiles

LEVELS = (0.05, 0.5, 0.95, 0.99)
MOST_GROUPS = 12
_THRESHOLDS = 41
_BESIDE = 2e-3
"""A share of the range that is under a pixel wide."""
_NOISE_REACH = 2
"""How many standard deviations of noise the thresholds reach beyond the predictions."""
_SKEWED = 0.1
"""A positive output gets a logarithmic axis if its median lies within this share of its range."""


def headline_goal(estimate: Estimate) -> goals.Goal:
    """The goal behind ``Estimate.mean``."""
    return goals.Mean() if estimate.powers is None else goals.PowerMean(float(estimate.powers[0]))


def _thresholds(rows: Rows) -> tuple[Floats, bool]:
    estimate, seen = rows.estimate, np.r_[rows.values[rows.mass > 0], rows.estimate.outputs[:, 0]]
    low, high = seen.min(), seen.max()
    if low > 0 and quantiles(rows.values, rows.mass, 0.5) - low < _SKEWED * (high - low):
        return np.geomspace(low, high, _THRESHOLDS), bool(high > 10 * low)
    top = rows.values[rows.mass > 0].max() + _NOISE_REACH * float(estimate.noise)
    high = min(max(high, top), estimate.surrogates.limits[estimate.columns[0], 1])
    margin = 0 if estimate.surrogates.varies[estimate.columns[0]] else (abs(high) or 1) / 100
    return np.linspace(low - margin, high + margin, _THRESHOLDS), False


def distribution(rows: Rows) -> Data:
    """Some quantiles, and the probability of exceeding each of a range of thresholds."""
    grid, logarithmic = _thresholds(rows)
    # Many outputs level off at their greatest value, where the curve then has a step.
    top = rows.estimate.outputs.max()
    thresholds = np.union1d(grid, [top - _BESIDE * (top - grid[0]), top])
    asked = [*map(goals.Quantile, LEVELS), *map(goals.Exceedance, thresholds.tolist())]
    found = rows.estimate.of_many(asked)
    # Sampling error can make the curve rise by a hair. Sorting it can only bring it closer to the
    # true one (Chernozhukov, Fernandez-Val and Galichon 2009).
    above = {key: sorted(p, reverse=True) for key, p in curve(found[len(LEVELS) :]).items()}
    return {
        "quantiles": [
            {"level": q, **interval(answer), "supported": bool(answer.supported)}
            for q, answer in zip(LEVELS, found, strict=False)
        ],
        "exceedance": {
            "thresholds": plain(thresholds),
            "logarithmic": logarithmic,
            "bin_edges": plain(grid[::2]),
            "bin_shares": plain(
                -np.diff(np.r_[1, np.interp(grid[2::2], thresholds, above["value"])])
            ),
            "rows": int(np.count_nonzero(rows.mass)),
            **above,
        },
    }


def grouping_columns(estimate: Estimate) -> list[str]:
    """The stratum, if there are strata, and the categorical inputs."""
    source = estimate.source
    return [STRATUM] * (source.strata is not None) + [source.names[j] for j in source.categorical]


def by_group(estimate: Estimate, column: str, asked: Sequence[goals.Goal]) -> Data:
    """Each goal within each of the ``MOST_GROUPS`` largest levels of a grouping column."""
    source, rule, mass = estimate.source, estimate.rule, mass_of(estimate.source)
    levels = levels_of(source, column)
    assert levels is not None
    codes, labels = levels
    shares = np.bincount(codes, mass, len(labels))
    at_runs = levels_of(replace(source, values=rule.nodes, strata=rule.strata), column)
    assert at_runs is not None
    run_labels = [at_runs[1][code] for code in at_runs[0]]
    present = np.flatnonzero(shares > 0)
    shown = np.sort(present[np.argsort(-shares[present], kind="stable")[:MOST_GROUPS]])
    groups = []
    for level in shown:
        rows = replace(source, weights=mass * (codes == level))
        # A part where runs fail may fill one level, and miss another.
        failing = estimate.failing and failing_part(rule, estimate.surrogates.source, rows)
        within = replace(estimate, source=rows, failing=failing)
        groups.append(
            {
                "label": labels[level],
                "share": float(shares[level]),
                "runs": run_labels.count(labels[level]),
                "answers": [interval(answer) for answer in within.of_many(asked)],
            }
        )
    return {
        "column": column,
        "goals": [str(goal) for goal in asked],
        "groups": groups,
        "not_shown": [labels[level] for level in np.setdiff1d(present, shown)],
    }
