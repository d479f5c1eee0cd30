"""Whether failed nodes lie together, in a part of the inputs that the answer then leaves out."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from collocus import grids
from collocus._types import Flags, Floats
from collocus.rules import Rule

_SIGNIFICANCE = 0.01
_SHUFFLES = 4_000


def _neighbours(points: Floats, periods: tuple[float, ...]) -> np.typing.NDArray[np.intp]:
    from scipy.spatial import KDTree

    columns = []
    for values, period in zip(points.T, periods, strict=True):
        turns = 2 * np.pi * values / (period or 1)
        columns += [np.cos(turns), np.sin(turns)] if period else [values / (values.std() or 1)]
    scaled = np.column_stack(columns)
    return np.asarray(KDTree(scaled).query(scaled, 2)[1])[:, 1]


def _chance_of_adjoining(failed: Flags, neighbour: np.typing.NDArray[np.intp]) -> float:
    """How often, by chance, as many failed nodes would have a failed nearest neighbour."""
    shuffled = np.random.default_rng(0).permuted(np.tile(failed, (_SHUFFLES, 1)), axis=1)
    seen = np.count_nonzero(failed & failed[neighbour])
    return float(np.mean(np.count_nonzero(shuffled & shuffled[:, neighbour], axis=1) >= seen))


def clustering(rule: Rule) -> str | None:
    """A warning if the rule's replaced nodes cluster, by a rank test on each input or by
    adjacency."""
    if rule.failed is None or len(rule.failed) < 2:
        return None
    from scipy.stats import mannwhitneyu

    points = np.vstack([rule.nodes, rule.failed])
    failed = np.arange(len(points)) >= len(rule)
    chances = np.nan_to_num([mannwhitneyu(x[failed], x[~failed]).pvalue for x in points.T], nan=1)
    j = int(chances.argmin())
    # A replacement lies near the node that it replaces, so one adjoining pair proves nothing.
    adjoining = (
        len(rule.failed) > 2
        and _chance_of_adjoining(failed, _neighbours(points, rule.source.periods))
        < _SIGNIFICANCE / 2
    )
    if chances[j] * len(chances) > _SIGNIFICANCE and not adjoining:
        return None
    tried = replace(rule, nodes=points, weights=np.full(len(points), 1 / len(points)))
    nearest = grids.reweight(tried, rule.source.values, weights=rule.source.weights)
    lost = set(map(tuple, rule.failed))
    share = sum(w for x, w in zip(nearest.nodes, nearest.weights, strict=True) if tuple(x) in lost)
    return (
        f"Failures cluster in one part of the inputs, where {rule.names[j]} is from "
        f"{rule.failed[:, j].min():.4g} to {rule.failed[:, j].max():.4g}, which holds about "
        f"{share:.1%} of the samples. No run covers that part, so the answer leaves out whatever "
        "happens only there."
    )
