"""An output that is a series: its axis, and its spread over the rows at each point of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from collocus.rules import Estimate
from collocus.rules.outputs import Layout
from collocus.summaries.plain import Data, plain
from collocus.summaries.rows import mass_of, quantiles, strata_at

BANDS = (0.05, 0.25, 0.5, 0.75, 0.95)
_MOST_POINTS = 1_000
"""More than a picture has pixels across."""
_ROWS = 2_000
"""Enough to place a 5% quantile within about half a percent of the rows."""


def is_axis(estimate: Estimate) -> bool:
    """Whether a series is the same in every run, and only rises or only falls, as time does."""
    steps = np.diff(estimate.outputs[0])
    return (
        len(estimate.shape) == 1
        and len(steps) > 0
        and not estimate.surrogates.varies[estimate.columns].any()
        and bool((steps > 0).all() or (steps < 0).all())
    )


def axes_of(parts: Mapping[str, Estimate]) -> dict[str, str]:
    """For each series that has one, the output that is its axis: the nearest before it, if any."""
    names, found = list(parts), {}
    axes = [name for name in names if is_axis(parts[name])]
    for place, name in enumerate(names):
        fitting = [axis for axis in axes if parts[axis].shape == parts[name].shape]
        if fitting and name not in axes:
            before = [axis for axis in fitting if names.index(axis) < place]
            found[name] = before[-1] if before else fitting[0]
    return found


def bands(estimate: Estimate, axis: tuple[str, Estimate] | None) -> Data:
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
        "axis": axis and axis[0],
        "points": points.tolist(),
        "at": plain(points if axis is None else axis[1].outputs[0, points]),
        "levels": list(BANDS),
        "quantiles": plain(quantiles(np.asarray(values), weights, BANDS)),
        **{key: plain(np.ravel(getattr(found, key))[points]) for key in ("value", "low", "high")},
    }
