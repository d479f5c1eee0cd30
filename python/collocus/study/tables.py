"""Taking results by id from a table."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from collocus._types import Floats
from collocus.errors import InputError
from collocus.io.tables import Column, Table
from collocus.rules.rule import SOURCE_ROW, Rule
from collocus.study.store import Node, Store

_SAME_INPUT = 1e-3  # Of an input's size, which allows for a spreadsheet's rounding.


def is_blank(column: Column, row: int) -> bool:
    return column.text(row) == ""


def is_output(column: Column) -> bool:
    """A column of nothing but NaN is one too, whose runs have all failed."""
    rows = range(len(column.numbers))
    return column.kind == "number" or (
        column.kind == "empty" and not all(is_blank(column, row) for row in rows)
    )


def _whole(column: Column | None, row: int) -> int:
    if column is None:
        return 0
    if not (column.numbers[row] % 1 == 0 and abs(column.numbers[row]) < 2**53):
        raise InputError(f"{column.name} must be a whole number, got {column.text(row)!r}")
    return int(column.numbers[row])


def _output_columns(table: Table, exported: list[str], known: Iterable[str]) -> dict[str, Column]:
    """By the study's name for each output. With none known yet, every other column of numbers."""
    columns = {c.name.casefold(): c for c in table.columns if c.named}
    if "weight" in columns and (np.abs(columns["weight"].numbers - 0.5) > 0.5).any():
        raise InputError("the name weight is kept for the nodes' weights; rename that output")
    if known:
        return {name: columns[name.casefold()] for name in known if name.casefold() in columns}
    return {c.name: c for key, c in columns.items() if key not in exported and is_output(c)}


def failure_in(outputs: dict[str, Column], row: int) -> str | None:
    """What a row says in place of a result, if its run failed. A mistyped number is refused."""
    if blank := [c.name for c in outputs.values() if is_blank(c, row)]:
        raise InputError(f"{blank[0]} is blank; fill it in, or write NaN if the run failed")
    bad = next((c for c in outputs.values() if not np.isfinite(c.numbers[row])), None)
    if bad is None:
        return None
    if any(character.isdigit() for character in bad.text(row).replace("#DIV/0", "")):
        raise InputError(f"{bad.text(row)!r} in column {bad.name!r} is not a number")
    return f"{bad.name} was reported as {bad.text(row)}"


def _take_row(store: Store, run: tuple[int, int], outputs: dict[str, Column], row: int) -> bool:
    if failure := failure_in(outputs, row):
        return store.declare_failed(*run, failure)
    return store.add_result(*run, {n: np.array(c.numbers[row]) for n, c in outputs.items()})


def exported_names(rule: Rule) -> list[str]:
    """The columns of ``pending.csv`` in lower case. The inputs follow the first two."""
    own = ("replicate", "seed")
    return [name.casefold() for name in (*rule.to_columns(own), *own, SOURCE_ROW)]


def _check_inputs(
    rule: Rule, inputs: list[Column | None], slacks: Floats, row: int, node: Node
) -> None:
    """Any inputs that a row repeats must be those of its id."""
    for name, column, value, slack in zip(rule.names, inputs, node.point, slacks, strict=True):
        if column is None or is_blank(column, row):
            continue
        if labels := rule.source.kinds.categories.get(name):
            # A spreadsheet may respell a label, but not as another one.
            ours, typed = labels[int(value)], column.text(row)
            differs = typed != ours and typed in labels
        else:
            ours, differs = f"{value:g}", abs(column.numbers[row] - value) > slack
        if differs:
            raise InputError(
                f"id {node.id} has {column.name} = {ours} in this study, not {column.text(row)}. "
                "If these runs were made elsewhere, take them in as old runs"
            )


def collect_table(store: Store, table: Table) -> int:
    """Takes the rows of a table that has a column ``id``, and returns how many were new.

    A row with blank outputs has not been run yet. One with NaN or a word has failed.
    """
    rule, nodes = store.rule(), {node.id: node for node in store.nodes()}
    by_name = {column.name.casefold(): column for column in table.columns}
    if table.skipped:
        raise InputError(f"line {table.skipped[0]} has no id")
    exported, known = exported_names(rule), list(store.layout())
    outputs = _output_columns(table, exported, known)
    if not outputs or len(outputs) < len(known):
        raise InputError(f"expected a column for each output {known or ''}, among {table.names}")
    if store.get("replicates") > 1 and "replicate" not in by_name:
        raise InputError("the study has replicates, so it needs a column named replicate")
    inputs = [by_name.get(name) for name in exported[2 : 2 + len(rule.names)]]
    allowed, new = _SAME_INPUT * np.abs(rule.nodes).max(axis=0), 0
    for row, line in enumerate(table.lines):
        if all(is_blank(column, row) for column in outputs.values()):
            continue
        try:
            node, replicate = _whole(by_name["id"], row), _whole(by_name.get("replicate"), row)
            if node in nodes:
                _check_inputs(rule, inputs, allowed, row, nodes[node])
            new += _take_row(store, (node, replicate), outputs, row)
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    return new
