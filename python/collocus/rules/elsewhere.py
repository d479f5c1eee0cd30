"""Checks of runs that were made elsewhere, and of another table for the same runs."""

from __future__ import annotations

from typing import Any

import numpy as np

from collocus._types import Floats, Integers, as_count
from collocus.errors import InputError
from collocus.rules.samplers import as_table
from collocus.rules.samples import SampleSet, labels_from, with_rows_of

_SINGLE_PRECISION = 1e-6  # Of a value. A spreadsheet's digits are within this too.


def check_units(source: SampleSet, values: Floats, what: str, whose: str) -> None:
    """Points may lie outside the table, but not most of them by more than the table's own width."""
    table = np.asarray(source.values)
    for j, name in enumerate(source.names):
        if name in source.kinds.categories or source.periods[j]:
            continue
        own, low, high = values[:, j], table[:, j].min(), table[:, j].max()
        slack = high - low + _SINGLE_PRECISION * abs(high)
        outside = (own < low - slack) | (own > high + slack)
        if outside.mean() > (0.5 if high > low else 0):
            raise InputError(
                f"{what}: {name} is from {np.nanmin(own):g} to {np.nanmax(own):g} in the {whose}, "
                "far outside the "
                f"table's {low:g} to {high:g}. Are its units the same?"
            )


def checked_points(source: SampleSet, points: Any, strata: object) -> tuple[Floats, Integers]:
    """Points of runs as the core reads them, with the numbers of their strata."""
    values = source.table_from(points, "points")
    if len(values) == 0:
        raise InputError("points: there are none")
    for j in source.categorical:
        name, own = source.names[j], values[:, j]
        if len(foreign := np.setdiff1d(own[np.isfinite(own)], np.asarray(source.values)[:, j])):
            label = source.kinds.decoded(name, foreign)[0]
            raise InputError(f"points: {name} = {label} is no category of the table")
    check_units(source, values, "points", "runs")
    if (strata is None) != (source.strata is None):
        raise InputError("strata: the runs need them if and only if the samples have them")
    labels = [] if strata is None else labels_from(points, strata, len(values))
    return values, source.stratum_numbers(labels)


def check_strata_covered(source: SampleSet, strata: Integers) -> None:
    """Each stratum has a surrogate of its own, so each that has any weight needs a run."""
    if source.strata is None:
        return
    present = source.strata if source.weights is None else source.strata[source.weights > 0]
    if len(missed := np.setdiff1d(present, strata)):
        raise InputError(
            f"points: no run is in the stratum {source.stratum_names[missed[0]]!r}. A study takes "
            "such runs, and adds its own there"
        )


def check_repeats(nodes: Floats, strata: Integers | None, y: Floats) -> None:
    """Without declared noise, runs at one point must agree."""
    points = nodes if strata is None else np.c_[nodes, strata]
    _, firsts, group = np.unique(points + 0.0, axis=0, return_index=True, return_inverse=True)
    if len(firsts) == len(nodes) or len(y) != len(nodes):
        return
    twins = firsts[group.ravel()]
    differs = ~np.isclose(y, y[twins], rtol=1e-13, atol=0, equal_nan=True).all(axis=1)
    if differs.any():
        later = int(differs.argmax())
        raise InputError(
            f"y: runs {twins[later]} and {later} are at the same point, but have different "
            "results. "
            "Keep one, or declare the simulator's noise"
        )


def other_table(
    source: SampleSet, samples: object, weights: object, strata: object, seed: int, draws: int
) -> SampleSet:
    """Another table of the same inputs, with the same kinds of columns and the same strata."""
    table = as_table(samples, as_count(draws, "draws"), seed)
    other = with_rows_of(source, table, weights, strata)
    old, new = np.asarray(source.values), np.asarray(other.values)
    # No run can show how the outputs respond to an input that never varied.
    for s in [None] if source.strata is None or other.strata is None else np.unique(other.strata):
        before, after = (
            (old, new) if s is None else (old[source.strata == s], new[other.strata == s])
        )
        for j, name in enumerate(source.names):
            is_fixed = before[:, j].min() == before[:, j].max()
            if not (is_fixed or name in source.kinds.categories):
                continue
            if len(unseen := np.setdiff1d(after[np.isfinite(after[:, j]), j], before[:, j])):
                value, only = source.kinds.decoded(name, np.r_[unseen[0], before[0, j]])
                where = "" if s is None else f" in the stratum {source.stratum_names[s]!r}"
                why = f", as it was always {only}" if is_fixed else ""
                raise InputError(f"samples: no run has seen {name} = {value}{where}{why}")
    return other
