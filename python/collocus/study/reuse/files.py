"""Reading a file of results: by id if it has that column, and otherwise by the runs' inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from collocus._types import Floats, PathLike
from collocus.errors import InputError
from collocus.io.tables import Column, Layout, Table, read_table
from collocus.io.tables.inputs import labels_of
from collocus.io.tables.roles import not_inputs
from collocus.rules import Rule
from collocus.rules.outputs import UNNAMED
from collocus.study.reuse.outside import OldRuns, strata_column, take_runs
from collocus.study.store import Store
from collocus.study.tables import collect_table, exported_names, failure_in, is_blank, is_output


@dataclass(frozen=True)
class ResultFile:
    path: PathLike
    skip: int = 0
    """Lines to pass over at the top."""
    outputs: Sequence[str] = ()
    """The columns that are results, if the study does not know yet. By default, all that can be."""
    use_ids: bool = False
    """Whether a column ``id`` holds the study's ids."""


def _input_columns(table: Table, rule: Rule) -> dict[str, Column]:
    """By each input's own name, or by the one that it has in ``pending.csv``."""
    by_name = {column.name.casefold(): column for column in table.columns}
    found = {
        name: by_name.get(exported) or by_name.get(name.casefold())
        for name, exported in zip(rule.names, exported_names(rule)[2:], strict=False)
    }
    found |= {
        c.name: c for c in table.columns if c.name in found and f"{c.name}_input" not in by_name
    }
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"it needs a column named id, or else every input; it lacks {missing} among "
            f"{table.names}"
        )
    return {name: column for name, column in found.items() if column is not None}


def _output_columns(
    table: Table, store: Store, taken: set[str], wanted: Sequence[str]
) -> dict[str, Column]:
    """The study's outputs, or with none known yet, every other column of measurements."""
    program = store.program()
    names = [*store.layout()] or wanted or (program.output_names if program else ())
    by_name = {column.name.casefold(): column for column in table.columns}
    if names and all(name.casefold() in by_name for name in names):
        return {name: by_name[name.casefold()] for name in names}
    taken = taken | {name.casefold() for name in not_inputs(table.columns)}
    others = {c.name: c for key, c in by_name.items() if key not in taken and is_output(c)}
    if not others or (names and (list(names) != [UNNAMED] or len(others) > 1)):
        raise InputError(f"expected a column for each output {names or ''}, among {table.names}")
    return others


def _respelt(labels: list[str], known: Sequence[Any]) -> list[Any]:
    """Each label as the study has it, where that may be a number."""
    spelt = {f"{name:.15g}": name for name in known if isinstance(name, int | float)}
    spelt |= {str(name): name for name in known}
    return [spelt.get(label, label) for label in labels]


def _old_runs(store: Store, rule: Rule, table: Table, wanted: Sequence[str]) -> OldRuns:
    source, inputs, strata = rule.source, _input_columns(table, rule), None
    if table.skipped:
        raise InputError(f"line {table.skipped[0]} is not a run")
    taken = {*exported_names(rule), *(column.name.casefold() for column in inputs.values())}
    if source.strata is not None:
        column = table.find(strata_column(store, table.names), "strata")
        strata = _respelt(labels_of(column)[0], source.stratum_names)
        taken.add(column.name.casefold())
    outputs, results = _output_columns(table, store, taken, wanted), []
    for row, line in enumerate(table.lines):
        try:
            is_empty = all(is_blank(column, row) for column in outputs.values())
            is_done = not is_empty and failure_in(outputs, row) is None
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        results.append({n: c.numbers[row] for n, c in outputs.items()} if is_done else np.nan)
    points = {
        name: labels_of(column)[0] if source.kinds.categories.get(name) else column.numbers
        for name, column in inputs.items()
    }
    return OldRuns.checked(source, points, strata, results, [f"line {n}" for n in table.lines])


def take_file(store: Store, samples: Floats, file: ResultFile, *, is_new: bool = False) -> int:
    """Takes every row or none, and returns how many results were new. See ``take_given``."""
    table = read_table(file.path, Layout(totals=False, skip=file.skip))
    try:
        with store.transaction():
            if units := {column.name: column.unit for column in table.columns if column.unit}:
                store.set("output_units", (store.get("output_units") or {}) | units)
            if file.use_ids and "id" in map(str.casefold, table.names):
                return collect_table(store, table)
            runs = _old_runs(store, store.rule(samples), table, file.outputs)
            return take_runs(store, samples, runs, own=False if is_new else None, fill=not is_new)
    except InputError as error:
        message = f"{file.path}: {error}".removesuffix(".")
        stop = "" if message.endswith("?") else "."
        raise InputError(f"{message}{stop} Nothing was taken from this file") from None
