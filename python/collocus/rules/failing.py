"""The part of the inputs where a simulator fails: whether there is one, and how much it holds.

Failures that fall anywhere are weighed against failures that fill a simple shape, by a Bayes factor
(Kass and Raftery, JASA 90, 1995). A part of any other shape shows as failures that are each other's
nearest neighbours (Cuzick and Edwards, JRSS B 52, 1990).
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from collocus._types import Flags, Floats, Integers
from collocus.rules.samples import SampleSet

if TYPE_CHECKING:
    from collocus.rules.rule import Rule

_ROWS = 4_000  # That stand for the samples, which gives a share of 1% to within a sixth.
_DRAWN = 1_000  # Shapes of each kind but the axes. The five kinds are equally likely.
_NEGLIGIBLE = 1e-4  # A shape with less than this of the best one's support is not measured.
_TIES = np.array([[-1e-9], [1e-9]])  # Rows that tie with a run, as on a category: in, and out.
_RATE_PRIOR = (0.5, 5.0)  # A beta law for the rate of stray failures: mostly small, at times 30%.
_EVIDENCE = 3.0  # The Bayes factor that Kass and Raftery call positive.
_SHUFFLES, _SIGNIFICANCE = 4_000, 0.01
_MOST_UNEXPLAINED = 0.1  # Of the failures. With more outside it, a shape is the wrong one.


@dataclass(frozen=True)
class FailingPart:
    """A part of the inputs where runs fail, so that no run shows its outputs.

    Attributes:
        where: In words, such as "speed is from 21 to 25".
        share: The best estimate of its probability.
        low: The lower end of a 95% interval for that.
        high: Its upper end.
    """

    where: str
    share: float
    low: float
    high: float
    rows: Integers = field(repr=False, compare=False)
    """Those of the samples that the share was measured on."""

    def __str__(self) -> str:
        return (
            f"Failures cluster in one part of the inputs, where {self.where}, which holds about "
            f"{self.share:.1%} of the samples ({self.low:.1%} to {self.high:.1%}). No run covers "
            "it, so each interval is widened to let the output there be off by its whole range."
        )


def _features(
    points: Floats, strata: Integers | None, source: SampleSet
) -> tuple[Floats, Integers]:
    """Standardised columns in which distance means something, and the input of each."""
    columns: list[tuple[int, Floats | Flags]] = []
    for j, (values, period) in enumerate(zip(points.T, source.periods, strict=True)):
        if j in source.categorical:
            columns += [(j, values == level) for level in np.unique(values)]
        elif period:
            columns += [(j, wave(2 * np.pi * values / period)) for wave in (np.cos, np.sin)]
        else:
            columns.append((j, values))
    if strata is not None:
        columns += [(-1, strata == level) for level in np.unique(strata)]
    table = np.column_stack([values for _, values in columns]).astype(float)
    table -= table.mean(axis=0)
    table /= np.where((spread := table.std(axis=0)) > 0, spread, 1)
    return table, np.array([j for j, _ in columns])


class _Shapes:
    """A prior over scores of up to three columns. A part is where one is above some threshold.

    The kinds are one end of an axis, a slanted half-space, a corner, the inside of a ball or band,
    and the outside of one about the centre.
    """

    def __init__(self, rows: Floats) -> None:
        rng, width = np.random.default_rng(0), rows.shape[1]
        counts = [2 * width, *[_DRAWN] * 4]
        self.kinds = np.repeat(np.arange(5), counts)
        self.prior, size = 0.2 / np.repeat(counts, counts), sum(counts)
        self.columns = rng.integers(width, size=(size, 3))
        self.columns[: 2 * width, 0] = np.arange(2 * width) // 2
        # A ball may be in one column, as a band is. A slant or a corner needs two.
        used = np.where(self.kinds == 0, 1, rng.integers(1 + (self.kinds < 3), 4))
        is_used = np.arange(3) < used[:, None]
        self.columns = np.where(is_used, self.columns, self.columns[:, :1])
        slopes = rng.normal(size=(size, 3))
        slopes[: 2 * width, 0] = np.resize([1, -1], 2 * width)
        self.slopes = np.where((self.kinds == 1)[:, None], slopes, np.sign(slopes)) * is_used
        centres = rows[rng.integers(len(rows), size=(size, 1)), self.columns]
        self.centres = centres * np.array([0, 0, 0.5, 1, 0])[self.kinds, None]

    def scores(self, points: Floats, which: Integers) -> Floats:
        """A row for each of these shapes."""
        found = np.empty((len(which), len(points)))
        for kind in range(5):
            at = which[is_kind := self.kinds[which] == kind]
            slopes = self.slopes[at, :, None]
            parts = (points.T[self.columns[at]] - self.centres[at, :, None]) * slopes
            if kind == 2:
                found[is_kind] = np.where(slopes, parts, np.inf).min(axis=1)
            else:
                found[is_kind] = (parts if kind < 2 else parts**2 * (2 * kind - 7)).sum(axis=1)
        return found


@dataclass(frozen=True)
class _Parts:
    """Entry (s, j) is the part of shape s that holds the j + 1 runs with the highest scores."""

    columns: Integers
    """Those that each shape depends on."""
    odds: Floats
    """The logarithm of its prior times its likelihood, over the likelihood of no part at all."""
    least: Floats
    """The share of the rows that it surely holds."""
    most: Floats
    """The share that it holds if it stops just short of the next run."""

    @classmethod
    def of(cls, runs: Floats, failed: Flags, rows: Floats, asked: Floats) -> _Parts:
        """The prior is over the ``rows`` that the runs came from. Shares are of ``asked``."""
        from scipy.special import betaln

        shapes, count, (a, b) = _Shapes(rows), int(failed.sum()), _RATE_PRIOR
        strays = betaln(a + count - np.arange(count + 1), b + len(runs) - count)
        batches = np.array_split(np.arange(len(shapes.prior)), 1 + len(runs) // 100)
        scores = np.vstack([shapes.scores(runs, batch) for batch in batches])
        best_working = scores[:, ~failed].max(axis=1, keepdims=True)
        tops = np.maximum(-np.sort(-scores[:, failed], axis=1), best_working)
        support = np.log(shapes.prior) + strays[(tops > best_working).sum(axis=1)]
        kept = np.flatnonzero(
            (support > support.max() + np.log(_NEGLIGIBLE)) & (tops[:, 0] > best_working[:, 0])
        )
        tops = np.c_[tops, best_working][kept]

        def shares(table: Floats) -> Floats:
            counts = np.empty((2, *tops.shape))
            for i, shape in enumerate(kept):
                ranked = np.sort(shapes.scores(table, np.array([shape]))[0])
                counts[:, i] = len(table) - np.searchsorted(ranked, tops[i] + _TIES)
            return np.asarray((counts + 1) / (len(table) + 1))

        own = shares(rows)
        reached, passed = own if asked is rows else shares(asked)
        # Each order of magnitude of the share is as likely as any other.
        gaps = np.diff(np.log(own[0]), axis=1) / np.log(len(rows) + 1)
        with np.errstate(divide="ignore"):
            odds = np.log(shapes.prior[kept, None] * gaps) + strays[1:] - strays[0]
        return cls(
            shapes.columns[kept], odds, reached[:, :-1], np.maximum(passed[:, 1:], reached[:, :-1])
        )

    @property
    def evidence(self) -> float:
        return float(np.logaddexp.reduce(self.odds.ravel()))

    @property
    def posterior(self) -> Floats:
        return np.asarray(np.exp(self.odds - self.evidence))

    def share(self) -> Floats:
        """The posterior median of the probability, and its 95% interval."""
        steps = np.linspace(0, 1, 21)
        values = self.least[..., None] ** (1 - steps) * self.most[..., None] ** steps
        weights = np.broadcast_to(self.posterior[..., None], values.shape)
        levels = [0.5, 0.025, 0.975]
        found = np.quantile(values.ravel(), levels, weights=weights.ravel(), method="inverted_cdf")
        return np.asarray(found)


def _nearest(points: Floats, queries: Floats, count: int) -> Integers:
    from scipy.spatial import KDTree

    return np.asarray(KDTree(points).query(queries, count)[1])


def _are_neighbours(runs: Floats, failed: Flags) -> bool:
    """Whether more failed runs have a failed one nearest to them than chance would give."""
    if failed.sum() < 3:  # A replacement lies near the node that it replaces, so a pair is nothing.
        return False
    neighbour = _nearest(runs, runs, 2)[:, 1]
    shuffled = np.random.default_rng(0).permuted(np.tile(failed, (_SHUFFLES, 1)), axis=1)
    by_chance = np.count_nonzero(shuffled & shuffled[:, neighbour], axis=1)
    return bool(np.mean(by_chance >= np.count_nonzero(failed & failed[neighbour])) < _SIGNIFICANCE)


def _span(values: Floats) -> str:
    return f"from {values[0]:.4g} to " * (len(values) > 1) + f"{values[-1]:.4g}"


def _described(j: int, rule: Rule, source: SampleSet) -> str:
    """The values of input ``j`` at which runs failed, or for -1, their strata."""
    if j < 0:
        labels = [source.stratum_names[s] for s in np.unique(np.asarray(rule.failed_strata))]
        return f"the stratum is {' or '.join(map(str, labels))}"
    name, values, period = (
        source.names[j],
        np.unique(np.asarray(rule.failed)[:, j]),
        source.periods[j],
    )
    if j in source.categorical:
        return f"{name} is {' or '.join(map(str, source.kinds.decoded(name, values)))}"
    if period:  # The arc starts after the widest gap.
        widest = np.diff(values, append=values[0] + period).argmax()
        return f"{name} is {_span(np.roll(values, -1 - widest))}"
    working = np.bincount(np.searchsorted(values, rule.nodes[:, j]))
    if 0 < (gap := working.argmax()) < len(values) and 2 * working[gap] > len(rule):
        return f"{name} is {_span(values[:gap])} or {_span(values[gap:])}"
    return f"{name} is {_span(values)}"


def _some_rows(source: SampleSet) -> Integers:
    """Rows that count equally, by systematic sampling."""
    assert source.values is not None
    weights = np.ones(len(source.values)) if source.weights is None else source.weights
    if source.weights is None and len(weights) <= _ROWS:
        return np.arange(len(weights))
    places = (np.arange(_ROWS) + np.random.default_rng(0).random(_ROWS)) / _ROWS
    return np.asarray(np.searchsorted(totals := np.cumsum(weights), places * totals[-1]))


def _stacked(rule: Rule, tables: list[SampleSet]) -> tuple[list[Floats], Integers]:
    """The features of the runs, with those that failed last, and of some rows of each table."""
    somes, strata = list(map(_some_rows, tables)), None
    points = [np.vstack([rule.nodes, np.asarray(rule.failed)])]
    points += [np.asarray(t.values)[some] for t, some in zip(tables, somes, strict=True)]
    if rule.strata is not None and rule.failed_strata is not None:
        own = (np.asarray(t.strata)[some] for t, some in zip(tables, somes, strict=True))
        strata = np.concatenate([rule.strata, rule.failed_strata, *own])
    features, inputs = _features(np.vstack(points), strata, tables[0])
    return np.split(features, np.cumsum(list(map(len, points)))[:-1]), inputs


def failing_part(
    rule: Rule, source: SampleSet, other: SampleSet | None = None
) -> FailingPart | None:
    """The part where the rule's nodes have failed, unless they seem to fail anywhere.

    Its share is of ``source``, which the rule was built from, or of any ``other`` table.
    """
    if rule.failed is None or not len(rule.failed):
        return None
    tables = [source] if other is None else [source, other]
    (runs, *rows), inputs = _stacked(rule, tables)
    failed = np.arange(len(runs)) >= len(rule)
    parts = _Parts.of(runs, failed, rows[0], rows[-1])
    is_simple = parts.evidence > np.log(_EVIDENCE)
    if not is_simple and not _are_neighbours(runs, failed):
        return None
    near = failed[_nearest(runs, rows[-1], 2)]
    share, low, high = near[:, 0].mean(), near.all(axis=1).mean(), near.any(axis=1).mean()
    inside = np.arange(1, failed.sum() + 1)
    if is_simple and (parts.posterior * inside).sum() > (1 - _MOST_UNEXPLAINED) * failed.sum():
        weights = parts.posterior.sum(axis=1)
        is_used = (parts.columns[:, :, None] == np.arange(len(inputs))).any(axis=1)
        telling, (share, least, most) = (weights @ is_used) ** 2, parts.share()
        # The prior has few shapes near any one in several columns, so its interval is too narrow.
        is_rough = weights @ (is_used.sum(axis=1) > 1) > 0.5
        low, high = (min(low, least), max(high, most)) if is_rough else (least, most)
    else:  # How far each input's failed values differ from the others', in place or in spread.
        own, rest = runs[failed], runs[~failed]
        telling = np.abs(own.mean(0) - rest.mean(0)) + np.abs(own.std(0) - rest.std(0))
    if other is not None and high * len(rows[-1]) < 1:
        return None
    best = np.argsort(-telling)[:3]
    named = dict.fromkeys(inputs[best[2 * telling[best] >= telling.max()]].tolist())
    where = " and ".join(_described(j, rule, source) for j in named)
    return FailingPart(where, float(share), float(low), float(high), _some_rows(tables[-1]))
