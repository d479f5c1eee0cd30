"""An output that is a series: its axis, and its spread over the rows at each point of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from collocus._types import Floats
from collocus.rules import Estimate
from collocus.rules.outputs import Layout
from collocus.summaries.plain import Data, plain
from collocus.summaries.rows import mass_of, quantiles, strata_at

BANDS = (0.05, 0.25, 0.5, 0.75, 0.95)
_MOST_POINTS = 1_000
"""More than a picture has pixels across."""
_ROWS = 2_000
"""Enough to place a 5% quantile within about half a percent of the rows."""


class Axis(NamedTuple):
    """What a series lies along."""

    name: str
    values: Floats


def _is_axis(estimate: Estimate) -> bool:
    """Whether a series is the same in every run, and only rises or only falls, as time does."""
    steps = np.diff(estimate.outputs[0])
    return (
        len(estimate.shape) == 1
        and not estimate.surrogates.varies[estimate.columns].any()
        and bool((steps > 0).any() != (steps < 0).any())
    )


def axes_of(
    parts: Mapping[str, Estimate], known: Mapping[str, Axis] | None = None
) -> dict[str, Axis]:
    """The axis of each series that has one.

    It is an output that can be one or, with no such output, one that is ``known`` for some series.
    Among those of the same length, it is the nearest before the series, if any is before it.
    """
    places, known = {name: place for place, name in enumerate(parts)}, known or {}
    outputs = {n: Axis(n, part.outputs[0]) for n, part in parts.items() if _is_axis(part)}
    offered = outputs or {n: known[n] for n in parts if n in known}
    found = {}
    for name, part in parts.items():
        fitting = [n for n, axis in offered.items() if axis.values.shape == part.shape]
        if fitting and name not in outputs:
            before = [n for n in fitting if places[n] <= places[name]]
            found[name] = offered[before[-1] if before else fitting[0]]
    return found


def bands(estimate: Estimate, axis: Axis | None) -> Data:
    """The quantiles of the surrogate's series over a sample of the rows, at up to 1,000 points."""
    source, size = estimate.source, len(estimate.columns)
    mass = mass_of(source)
    rows = np.flatnonzero(mass > 0)
    weights = mass[rows]
    if len(rows) > _ROWS:
        rows, weights = np.random.default_rng(0).choice(len(mass), _ROWS, p=mass), np.ones(_ROWS)
    peak = np.argmax(np.abs(np.ravel(estimate.mean)))
    points = np.union1d(np.linspace(0, size - 1, min(size, _MOST_POINTS)).round().astype(int), peak)
    part = replace(estimate, layout=Layout((len(points),)), columns=estimate.columns[points])
    values = part.predict(np.asarray(source.values)[rows], strata=strata_at(source, rows))
    found = estimate.headline
    return {
        "axis": axis and axis.name,
        "points": points.tolist(),
        "at": plain(points if axis is None else axis.values[points]),
        "levels": list(BANDS),
        "quantiles": plain(quantiles(np.asarray(values), weights, BANDS)),
        **{key: plain(np.ravel(getattr(found, key))[points]) for key in ("value", "low", "high")},
    }
