"""Widening answers for a share of the rows whose outputs are unknown.

These are worst-case bounds for missing data (Manski, Partial Identification of Probability
Distributions, 2003). Ranks need no assumption. For a moment, each unknown output may differ from
its prediction by the output's whole range.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from collocus import goals
from collocus._types import Floats, Integers


def _quantiles(
    rows: Floats, share: float, limits: Floats, answers: Callable[[Floats], Floats]
) -> Floats:
    ends = limits.copy()
    for side, sign in enumerate((-1, 1)):
        shifted = rows.copy()
        shifted[:, 1] += sign * share
        inside = (shifted[:, 1] > 0) & (shifted[:, 1] < 1)
        ends[inside, side] = answers(shifted[inside])[:, 1 + side]
    return ends


def _power_means(ends: Floats, orders: Floats, share: float, top: Floats, span: Floats) -> Floats:
    scale = top + span + np.finfo(float).tiny  # Keeps high powers finite.
    least, most = (ends.T / scale) ** orders
    known = (top / scale) ** orders
    bounds = np.array([np.maximum(least - share * known, 0), most + share * (1 - known)])
    return np.asarray((scale * bounds ** (1 / orders)).T)


def widened(
    found: Floats,
    rows: Floats,
    share: float,
    columns: Integers,
    runs: Floats,
    predicted: Floats,
    limits: Floats,
    answers: Callable[[Floats], Floats],
) -> Floats:
    """The answers ``found`` for the goals in ``rows``, if up to ``share`` of the rows are unknown.

    ``runs`` and ``predicted`` hold the sorted ``columns`` that the goals use, and ``limits`` all of
    them. ``answers`` gives answers that are not widened.
    """
    kind, level, is_single = rows[:, 0], rows[:, 1], rows[:, 3] < 0
    column, other = np.searchsorted(columns, rows[:, 2:].T)
    seen = np.vstack([runs, predicted])
    span = np.ptp(seen[:, column] - np.where(is_single, 0, seen[:, other]), axis=0)
    is_own = is_single & ~np.isin(kind, [goals.Std.kind, goals.Exceedance.kind])
    allowed = np.where(is_own[:, None], limits[columns[column]], [-np.inf, np.inf])
    ends, signs = found[:, 1:3].copy(), np.array([-1, 1])
    at = kind == goals.Mean.kind
    ends[at] += share * span[at, None] * signs
    at = kind == goals.Std.kind  # A deviation moves by no more than the root mean square change.
    ends[at] = np.maximum(ends[at] + np.sqrt(share) * span[at, None] * signs, 0)
    at = kind == goals.PowerMean.kind
    ends[at] = _power_means(ends[at], level[at], share, seen[:, column[at]].max(axis=0), span[at])
    at = kind == goals.Quantile.kind
    ends[at] = _quantiles(rows[at], share, allowed[at], answers)
    at = kind == goals.Exceedance.kind
    ends[at] = np.clip(ends[at] + share * signs, 0, 1)
    at = kind == goals.Maximum.kind
    ends[at] = np.c_[np.minimum(ends[at, 0], runs[:, column[at]].max(axis=0)), allowed[at, 1]]
    at = kind == goals.Minimum.kind
    ends[at] = np.c_[allowed[at, 0], np.maximum(ends[at, 1], runs[:, column[at]].min(axis=0))]
    ends = np.clip(ends, allowed[:, :1], allowed[:, 1:])
    return np.column_stack([found[:, 0], ends, np.zeros(len(found))])
