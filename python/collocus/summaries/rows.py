"""The output at each row of the table: its worst rows, and how it follows each input."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from collocus._types import Flags, Floats, Integers
from collocus.rules import Estimate
from collocus.rules.importance import STRATUM
from collocus.rules.samples import SampleSet
from collocus.summaries.plain import Data, plain

WORST_ROWS = 8
_MOST_BINS, _LEAST_IN_BIN = 24, 10
"""An effect is averaged over bins of rows. Fewer in one, or under 1%, make its curve ragged."""


def quantiles(values: Floats, mass: Floats, levels: Any) -> Floats:
    """Along the first axis, as ``goals.Quantile`` defines them."""
    return np.asarray(np.quantile(values, levels, axis=0, weights=mass, method="inverted_cdf"))


def mass_of(source: SampleSet) -> Floats:
    """Each row's probability."""
    weights = np.ones(len(np.asarray(source.values))) if source.weights is None else source.weights
    return np.asarray(weights / weights.sum())


def strata_at(source: SampleSet, rows: Any) -> list[Any] | None:
    """The labels of some rows' strata, if there are strata."""
    return None if source.strata is None else [source.stratum_names[s] for s in source.strata[rows]]


def levels_of(source: SampleSet, name: str) -> tuple[Integers, list[str]] | None:
    """For the stratum or a categorical input, each row's level and the levels' labels."""
    if name == STRATUM and source.strata is not None:
        return source.strata, [str(label) for label in source.stratum_names]
    if name not in source.kinds.categories:
        return None
    column = np.asarray(source.values)[:, source.names.index(name)]
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, [str(label) for label in source.kinds.decoded(name, distinct)]


def carried_at(source: SampleSet, row: int) -> Data:
    """A row's time stamp, and whatever else was carried along with it, as text."""
    values = {name: column[row].item() for name, column in source.carried.items()}
    return {name: v.decode() if isinstance(v, bytes) else str(v) for name, v in values.items()}


@dataclass(frozen=True)
class Rows:
    """One output over the rows of its table."""

    estimate: Estimate

    @cached_property
    def mass(self) -> Floats:
        return mass_of(self.estimate.source)

    @cached_property
    def _known(self) -> tuple[Integers, Floats]:
        """The rows that were run, and their outputs. A noisy run is not its row's value."""
        rule = self.estimate.rule
        rows = rule.some_rows if rule.rows is None else rule.rows
        if (
            rows is None
            or rule.noise
            or self.estimate.source is not self.estimate.surrogates.source
        ):
            return np.empty(0, dtype=int), np.empty(0)
        return rows[rows >= 0], self.estimate.outputs[rows >= 0, 0]

    @cached_property
    def values(self) -> Floats:
        """The run's output at rows that were run, and the surrogate's at the others."""
        source = self.estimate.source
        values = np.array(
            self.estimate.predict(source.values, strata=strata_at(source, slice(None)))
        )
        values[self._known[0]] = self._known[1]
        return values

    def worst(self, lowest: bool = False) -> Data:
        """The rows of highest output, or of ``lowest``. A prediction has its 95% interval."""
        source, rows = self.estimate.source, np.flatnonzero(self.mass > 0)
        rows = rows[
            np.argsort(self.values[rows] * (1 if lowest else -1), kind="stable")[:WORST_ROWS]
        ]
        points, strata = np.asarray(source.values)[rows], strata_at(source, rows)
        low, high = self.estimate.predict_range(points, strata=strata)
        was_run = np.isin(rows, self._known[0])
        low, high = (np.where(was_run, self.values[rows], end) for end in (low, high))
        return {
            "side": "lowest" if lowest else "highest",
            "share_at_extreme": float(self.mass[self.values == self.values[rows[0]]].sum()),
            "rows": [
                {
                    "row": row,
                    "line": None if source.lines is None else int(source.lines[row]),
                    "carried": carried_at(source, row),
                    "stratum": strata and strata[i],
                    "point": points[i].tolist(),
                    "run": bool(was_run[i]),
                    "value": plain(self.values[row]),
                    "low": plain(low[i]),
                    "high": plain(high[i]),
                }
                for i, row in enumerate(rows.tolist())
            ],
        }

    def _within(self, members: Flags) -> list[float]:
        """The mean of some rows, and the range of their middle 90%."""
        values, mass = self.values[members], self.mass[members]
        return [np.average(values, weights=mass), *quantiles(values, mass, (0.05, 0.95))]

    def effect(self, name: str) -> Data:
        """The output's mean given one input, E[y | x], and the range of the rows about it.

        Only rows that occur are used, so the curve includes the effect of inputs that move with
        this one. It is the M-plot of Apley and Zhu (2020).
        """
        source, used = self.estimate.source, self.mass > 0
        if levels := levels_of(source, name):
            bins, labels = levels
            present = np.unique(bins[used])
            place: Data = {"levels": [labels[b] for b in present]}
        else:
            j = source.names.index(name)
            x = np.asarray(source.values)[:, j]
            x = x % source.periods[j] if source.periods[j] else x
            bins = _bins(x, used)
            present = np.unique(bins[used])
            centres = [np.average(x[bins == b], weights=self.mass[bins == b]) for b in present]
            place = {"at": plain(centres)}
        mean, low, high = np.transpose([self._within(used & (bins == b)) for b in present])
        return {
            "input": name,
            **place,
            "value": plain(mean),
            "low": plain(low),
            "high": plain(high),
        }


def _bins(x: Floats, used: Flags) -> Integers:
    """Bins that are narrow where rows are dense, yet still follow a sparse tail."""
    ordered = np.sort(x[used])
    count = min(_MOST_BINS, len(ordered))
    by_rank = np.arange(len(ordered)) / len(ordered)
    by_value = (ordered - ordered[0]) / (np.ptp(ordered) or 1)
    least = min(max(_LEAST_IN_BIN, len(ordered) // 100), len(ordered) // count)
    cuts = [0]
    for cut in np.searchsorted((by_rank + by_value) / 2, np.arange(1, count) / count):
        if cut - cuts[-1] >= least and len(ordered) - cut >= least:
            cuts.append(cut)
    return np.searchsorted(ordered[cuts[1:]], x, side="right")
