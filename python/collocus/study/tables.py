"""Taking results by id from a table."""

from __future__ import annotations

import numpy as np

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.tables import Column, Layout, read_table
from collocus.study.store import Store

_SAME_INPUT = 1e-3  # Of an input's size, which allows for a spreadsheet's rounding.


def _is_blank(column: Column, row: int) -> bool:
    return column.text(row) == ""


def _is_output(column: Column) -> bool:
    """A column of nothing but NaN is one too, whose runs have all failed."""
    rows = range(len(column.numbers))
    return column.kind == "number" or (
        column.kind == "empty" and not all(_is_blank(column, row) for row in rows)
    )


def _whole(column: Column | None, row: int) -> int:
    if column is None:
        return 0
    if not (column.numbers[row] % 1 == 0 and abs(column.numbers[row]) < 2**53):
        raise InputError(f"{column.name} must be a whole number, got {column.text(row)!r}")
    return int(column.numbers[row])


def collect_table(store: Store, path: PathLike) -> int:
    """Takes every row or none, and returns how many were new.

    A row with blank outputs has not been run yet. One with NaN or a word has failed.
    """
    table, rule, points = (
        read_table(path, Layout(totals=False)),
        store.rule(),
        {n.id: n.point for n in store.nodes()},
    )
    if table.skipped:
        raise InputError(f"{path}: line {table.skipped[0]} has no id")
    by_name = {column.name.casefold(): column for column in table.columns}
    if "id" not in by_name:
        raise InputError(f"{path}: it needs a column named id; it has {table.names}")
    exported = [name.casefold() for name in rule.to_columns(("replicate", "seed"))]
    inputs = [by_name.get(name) for name in exported[2 : 2 + len(rule.names)]]
    known = {name.casefold(): name for name in store.layout()}
    columns = [
        c
        for key, c in by_name.items()
        if key not in {*exported, "replicate", "seed"}
        and (key in known if known else _is_output(c))
    ]
    if not columns or len(columns) < len(known):
        raise InputError(
            f"{path}: expected a column for each output {list(known.values()) or ''}, among "
            f"{table.names}"
        )
    if store.get("replicates") > 1 and "replicate" not in by_name:
        raise InputError(f"{path}: the study has replicates, so it needs a column named replicate")
    allowed, new = _SAME_INPUT * np.abs(rule.nodes).max(axis=0), 0
    with store.db:
        for row, line in enumerate(table.lines):
            if all(_is_blank(column, row) for column in columns):
                continue
            try:
                node, replicate = _whole(by_name["id"], row), _whole(by_name.get("replicate"), row)
                for column, value, slack in zip(
                    inputs, points.get(node, ()), allowed, strict=False
                ):
                    if column is not None and abs(column.numbers[row] - value) > slack:
                        raise InputError(
                            f"id {node} has {column.name} = {value:g} in this study, not "
                            f"{column.text(row)}"
                        )
                if blank := [c.name for c in columns if _is_blank(c, row)]:
                    raise InputError(
                        f"{blank[0]} is blank; fill it in, or write NaN if the run failed"
                    )
                if bad := [c for c in columns if not np.isfinite(c.numbers[row])]:
                    if any(
                        character.isdigit() for character in bad[0].text(row).replace("#DIV/0", "")
                    ):
                        raise InputError(
                            f"{bad[0].text(row)!r} in column {bad[0].name!r} is not a number"
                        )
                    message = f"{bad[0].name} was reported as {bad[0].text(row)}"
                    new += store.add_failure(
                        node,
                        replicate,
                        message,
                        store.get("retries") + 1,
                        f"table {node} {replicate}",
                    )
                else:
                    new += store.add_result(
                        node,
                        replicate,
                        {
                            known.get(c.name.casefold(), c.name): np.array(c.numbers[row])
                            for c in columns
                        },
                    )
            except InputError as error:
                raise InputError(
                    f"{path}: line {line}: {error}. Nothing was taken from this file"
                ) from None
    return new
