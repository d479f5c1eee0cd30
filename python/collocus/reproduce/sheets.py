"""Figures of several panels, each written with its numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from matplotlib.figure import Figure

from collocus import plot
from collocus.errors import InputError
from collocus.io.write import write_table

Sheet: TypeAlias = tuple[Any, pd.DataFrame]
"""A figure's axes, or None for a plain table, and its numbers."""


def sheet(
    title: str, rows: int, columns: int, size: tuple[float, float] = (3.4, 2.9), **shared: Any
) -> Any:
    figure = Figure((size[0] * columns, size[1] * rows + 0.4), layout="constrained")
    figure.suptitle(title)
    return figure.subplots(rows, columns, squeeze=False, **shared)


def one_legend(grid: Any) -> None:
    """Moves the panels' legends to one line under the figure."""
    entries: dict[str, Any] = {}
    for ax in grid.flat:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if ax.get_legend():
            ax.get_legend().remove()
    grid[0, 0].figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=len(entries)
    )


def write_all(makers: Mapping[str, Callable[[], Sheet]], folder: Path) -> dict[str, pd.DataFrame]:
    """Writes NAME.png and NAME.csv for each maker, saying so as it goes."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    tables = {}
    for done, (name, make) in enumerate(makers.items()):
        grid, table = make()
        columns = {
            c: v.to_numpy() if v.dtype.kind in "fiu" else v.tolist() for c, v in table.items()
        }
        write_table({str(c): v for c, v in columns.items()}, folder / f"{name}.csv")
        if grid is not None:
            plot.save(grid, folder / f"{name}.png")
        tables[name] = table
        print(f"[{done + 1}/{len(makers)}] {folder / name}", flush=True)
    return tables
