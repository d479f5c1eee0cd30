"""Old runs in the forms that Python callers give them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from collocus._points import is_frame
from collocus._types import Floats
from collocus.errors import InputError
from collocus.rules.outputs import UNNAMED, output_columns
from collocus.rules.rule import SOURCE_ROW
from collocus.rules.samples import SampleSet
from collocus.study.reuse.outside import OldRuns, by_name, strata_column, take_runs
from collocus.study.store import Store

_OWN_COLUMNS = ("id", "weight", "replicate", "seed", "stratum", SOURCE_ROW)


def _further_columns(store: Store, source: SampleSet, table: Any) -> dict[str, Any]:
    """The columns of numbers that are not the study's inputs or its own."""
    if not (is_frame(table) or isinstance(table, Mapping)):
        raise InputError("y: give the runs' outputs, or a DataFrame that has them as columns")
    if missing := [name for name in source.names if name not in map(str, table)]:
        raise InputError(f"points: no columns {missing} among {list(map(str, table))}")
    taken = {*source.names, *source.carried, *_OWN_COLUMNS, store.get("strata_column")}
    found = {
        str(name): table[name]
        for name in table
        if str(name) not in taken and np.asarray(table[name]).dtype.kind in "biuf"
    }
    if not found:
        raise InputError("y: the runs have no column of numbers beside the inputs")
    return found


def _old_runs(
    store: Store, source: SampleSet, points: Any, y: Any = None, strata: Any = None
) -> OldRuns:
    is_named = is_frame(points) or isinstance(points, Mapping)
    if is_named and strata is None and source.strata is not None:
        strata = points[strata_column(store, map(str, points))]
    y = _further_columns(store, source, points) if y is None else y
    if not (isinstance(y, list) and y and isinstance(y[0], Mapping)):
        values, layout = output_columns(y)
        y = by_name(values, layout.named or {UNNAMED: layout.shape})
    return OldRuns.checked(source, points, strata, y, [f"run {i}" for i in range(len(y))])


def take_given(
    store: Store,
    samples: Floats,
    given: Any,
    *,
    is_new: bool = False,
    skip: int = 0,
    use_ids: bool = False,
) -> int:
    """Takes a file, a table of inputs and outputs, or a tuple of points, outputs and any strata.

    ``is_new`` says that the study is being made, so that it has no nodes of its own yet.
    ``skip`` and ``use_ids`` are as for ``ResultFile``.
    """
    from collocus.study.reuse.files import ResultFile, take_file

    if isinstance(given, str | os.PathLike):
        given = ResultFile(given, skip, use_ids=use_ids)
    if isinstance(given, ResultFile):
        return take_file(store, samples, given, is_new=is_new)
    if not isinstance(given, tuple):
        given = (given,)
    if not 1 <= len(given) <= 3:
        raise InputError("old_runs: expected a file, a DataFrame, or a pair (points, y)")
    runs = _old_runs(store, store.rule(samples).source, *given)
    return take_runs(store, samples, runs, own=False if is_new else None, fill=not is_new)
