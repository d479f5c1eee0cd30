"""The two files of the Bound-to-Bound Data Collaboration toolbox."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from collocus._types import Floats, PathLike, as_floats
from collocus.errors import InputError
from collocus.io.files import read_mat, reading


class Record(NamedTuple):
    kind: str
    arrays: list[Floats]
    prior: dict[str, tuple[float, float]]


def _text(cell: Any) -> str:
    return str(np.ravel(cell)[0]).strip()


def _record(name: str, model: Any, variables: Any) -> Record:
    kind, *arrays = np.ravel(model)
    if _text(kind).lower() not in ("quadratic", "rational quadratic") or not arrays:
        raise InputError(
            f"model {name!r}: expected 'quadratic' or 'rational quadratic' and its arrays, "
            f"got {_text(kind)!r}"
        )
    prior = {_text(row[0]): (float(row[1].item()), float(row[2].item())) for row in variables}
    if len(prior) < len(variables):
        raise InputError(f"model {name!r}: a variable is repeated")
    dense = [a.toarray() if hasattr(a, "toarray") else a for a in arrays[:2]]
    return Record(_text(kind).lower(), [as_floats(a, f"model {name!r}") for a in dense], prior)


def read_models(path: PathLike) -> dict[str, Record]:
    """One cell array, with a row {name, model, variables} for each experiment."""
    with reading(path, "a B2BDC model file") as file:
        cells = [
            a for a in read_mat(file).values() if isinstance(a, np.ndarray) and a.dtype == object
        ]
        if len(cells) != 1 or cells[0].shape[1:] != (3,):
            raise InputError("expected one cell array with rows {name, model, variables}")
        records: dict[str, Record] = {}
        for name, model, variables in cells[0]:
            if _text(name) in records:
                raise InputError(f"the model name {_text(name)!r} is repeated")
            records[_text(name)] = _record(_text(name), model, variables)
        return records


def read_observations(path: PathLike) -> list[tuple[str, float, float, float | None]]:
    """Rows of name, lower bound, upper bound and, if it is known, the observed value."""
    from collocus.io.tables import Layout, read_table

    table = read_table(path, Layout(totals=False))
    columns = [column for column in table.columns if column.kind != "empty"]
    if len(columns) not in (3, 4):
        raise InputError(
            f"{path}: expected the columns name, lower, upper and value, got {len(columns)}"
        )
    if table.skipped:
        raise InputError(f"{path}: line {table.skipped[0]} is not an experiment with bounds")
    titled = [
        [c for c in columns if word in c.name.lower()]
        for word in ("name", "lower", "upper", "value")
    ]
    if all(len(found) == 1 for found in titled[: len(columns)]):
        columns = [found[0] for found in titled[: len(columns)]]
    rows = []
    for i, line in enumerate(table.lines):
        name, numbers = columns[0].text(i), [float(column.numbers[i]) for column in columns[1:]]
        for j, column in enumerate(columns[1:]):
            if column.is_text[i] or (j < 2 and np.isnan(numbers[j])):
                raise InputError(
                    f"{path}: line {line}: experiment {name!r} has {column.text(i)!r} for a "
                    "number; write inf or -inf for no bound"
                )
        value = numbers[2] if len(numbers) > 2 and not np.isnan(numbers[2]) else None
        rows.append((name, numbers[0], numbers[1], value))
    return rows
