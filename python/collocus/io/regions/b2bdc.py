"""The two files of the Bound-to-Bound Data Collaboration toolbox."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from collocus._types import Floats, PathLike, as_floats
from collocus.errors import InputError
from collocus.io.files import reading
from collocus.io.regions import matlab

if TYPE_CHECKING:
    from collocus.io.tables import Column


class Record(NamedTuple):
    kind: str
    arrays: list[Floats]
    prior: dict[str, tuple[float, float]]


def _rows(cells: list[Any]) -> list[list[Any]]:
    """The rows of a cell array that has names in its first column.

    One with a single row comes as a flat list, and so does any in format 7.3, column after column.
    """
    if isinstance(cells[0], list):
        return cells
    count = next((i for i, cell in enumerate(cells) if not isinstance(cell, str)), len(cells))
    return [cells[i::count] for i in range(count)]


def _record(name: str, model: Any, variables: Any) -> Record:
    kind, *arrays = model if isinstance(model, list) else [model]
    kind = str(kind).strip().lower()
    if kind not in ("quadratic", "rational quadratic") or not arrays:
        raise InputError(
            f"model {name!r}: expected 'quadratic' or 'rational quadratic' and its arrays, "
            f"got {kind!r}"
        )
    rows = _rows(variables)
    prior = {str(row[0]).strip(): (float(row[1]), float(row[2])) for row in rows}
    if len(prior) < len(rows):
        raise InputError(f"model {name!r}: a variable is repeated")
    dense = [a.toarray() if hasattr(a, "toarray") else a for a in arrays[:2]]
    return Record(kind, [as_floats(a, f"model {name!r}") for a in dense], prior)


def read_models(path: PathLike) -> dict[str, Record]:
    """One cell array, with a row {name, model, variables} for each experiment."""
    with reading(path, "a B2BDC model file"):
        cells = [_rows(v) for v in matlab.load(path).values() if isinstance(v, list) and v]
        if len(cells) != 1 or {len(row) for row in cells[0]} != {3}:
            raise InputError("expected one cell array with rows {name, model, variables}")
        records: dict[str, Record] = {}
        for title, model, variables in cells[0]:
            if (name := str(title).strip()) in records:
                raise InputError(f"the model name {name!r} is repeated")
            records[name] = _record(name, model, variables)
        return records


def _first_sheet(path: PathLike) -> str:
    from python_calamine import CalamineWorkbook

    with reading(path, "a workbook") as file:
        return CalamineWorkbook.from_filelike(file).sheet_names[0]


def _chosen(columns: list[Column]) -> list[Column]:
    """Name, lower, upper and any value: by their titles, or else by position, as the toolbox has
    them. Further columns are remarks."""
    titled = [
        [c for c in columns if word in c.name.lower()]
        for word in ("name", "lower", "upper", "value")
    ]
    if any(len(found) != 1 for found in titled[:3]) or len(titled[3]) > 1:
        chosen = columns[:4]
    else:
        chosen = [found[0] for found in titled if found]
        chosen += [c for c in columns[3:4] if not any(c is other for other in chosen)]
    return chosen[:3] + [c for c in chosen[3:4] if not np.isnan(c.numbers).all()]


def read_observations(path: PathLike) -> list[tuple[str, float, float, float | None]]:
    """Rows of name, lower bound, upper bound and, if it is known, the observed value.

    Of a workbook it reads the first sheet, as the toolbox does.
    """
    from collocus.io.tables import WORKBOOKS, Layout, read_table

    sheet = _first_sheet(path) if Path(path).suffix.lower() in WORKBOOKS else None
    table = read_table(path, Layout(sheet=sheet, totals=False))
    columns = _chosen([c for j, c in enumerate(table.columns) if c.kind != "empty" or j == 3])
    if len(columns) < 3:
        raise InputError(
            f"{path}: expected the columns name, lower, upper and value, got {len(columns)}"
        )
    if table.skipped:
        raise InputError(f"{path}: line {table.skipped[0]} is not an experiment with bounds")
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
