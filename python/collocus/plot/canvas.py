"""Making, dividing, labelling and saving axes."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from collocus._types import Floats, PathLike
from collocus.errors import InputError, listing
from collocus.io.files import replacing

DATA, ACCENT, SECOND = "#9db4c9", "#c8401e", "#1f5f99"
MOST_PANELS = 6
_MOST_POINTS = 20_000
_LONGEST_NAME = 24


def new_axes() -> Axes:
    """Axes on a figure of their own, which needs no screen and which pyplot does not keep."""
    figure = Figure(layout="constrained")
    figure.set_label("collocus")
    return figure.subplots()


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot as plt

    figure, ax = plt.subplots(layout="constrained")
    figure.set_label("collocus")
    return ax


def histogram(ax: Any, values: Floats, bins: int = 40, **style: Any) -> None:
    """A density. Values that differ only by rounding make one bar."""
    low, high = values.min(), values.max()
    if high - low <= 1e-12 * abs(high):
        bins, low, high = 1, low - (abs(low) or 1) / 100, high + (abs(high) or 1) / 100
    ax.hist(values, bins, range=(low, high), density=True, color=DATA, **style)


def grow(ax: Any, width: float, height: float) -> None:
    """Enlarges a figure that we made, and leaves the user's own alone."""
    if ax.figure.get_label() == "collocus":
        ax.figure.set_size_inches(np.maximum(ax.figure.get_size_inches(), (width, height)))


def panels(ax: Any, rows: int, columns: int, size: tuple[float, float] = (2.2, 2.0)) -> Any:
    """A (rows, columns) array of axes: those given, or a division of the one given."""
    if np.ndim(ax):
        if np.size(ax) != rows * columns:
            raise InputError(f"ax: expected {rows} by {columns} axes, got shape {np.shape(ax)}")
        return np.reshape(ax, (rows, columns))
    ax = axes(ax)
    if rows * columns == 1:
        return np.array([[ax]])
    grow(ax, size[0] * columns, size[1] * rows)
    grid = ax.get_subplotspec().subgridspec(rows, columns).subplots(squeeze=False)
    ax.remove()
    return grid


def literal(text: object, width: int = 28) -> str:
    """A user's text, wrapped, and kept from being read as mathematics."""
    printable = "".join(c if c.isprintable() else " " for c in str(text))
    return textwrap.fill(printable, width, max_lines=3, placeholder="…").replace("$", r"\$")


def short(text: str) -> str:
    """A user's text on one line. A long one loses its middle, as names differ at the end."""
    half = _LONGEST_NAME // 2
    return literal(text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}", 80)


def note_omitted(
    ax: Any, names: Sequence[str], shown: Iterable[int], remedy: str = "choose with columns="
) -> None:
    """Says above a picture which of the names it does not show."""
    kept = set(shown)
    if omitted := [name for j, name in enumerate(names) if j not in kept]:
        note = f"Not shown, {len(omitted)} of {len(names)} ({remedy}): {listing(omitted, 4)}"
        first = np.ravel(ax)[0]
        pad = 18 if first.get_legend() else None  # In points, to clear a legend above the axes.
        first.set_title(literal(note, 100), loc="left", fontsize="small", pad=pad)


def cells(ax: Any, count: int) -> tuple[Any, list[Axes]]:
    """What a plot of ``count`` like panels returns, and those panels."""
    width = min(count, 3 if count != 4 else 2)
    grid = panels(ax, -(-count // width), width, (3.2, 2.2))
    for spare in grid.flat[count:]:
        spare.set_axis_off()
    return (grid[0, 0] if count == 1 else grid), list(grid.flat[:count])


def chosen(
    names: Sequence[str], columns: Iterable[str | int] | None, most: int = MOST_PANELS
) -> list[int]:
    """The positions of ``columns``; by default the first few."""
    if columns is None:
        return list(range(min(len(names), most)))
    try:
        if not (listed := [columns] if isinstance(columns, str) else list(columns)):
            raise ValueError
        return [names.index(c) if isinstance(c, str) else range(len(names))[c] for c in listed]
    except (ValueError, IndexError):
        raise InputError(f"columns: expected some of {list(names)}, got {columns}") from None


def thinning(rows: int) -> slice:
    return slice(None, None, -(-rows // _MOST_POINTS))


def cloud(ax: Axes, x: Floats, y: Floats, color: Any = DATA, alpha: float = 0.5) -> None:
    """Many points, drawn faintly."""
    keep = thinning(len(x))
    size = float(np.clip(3e4 / len(x[keep]), 2, 12))
    ax.scatter(x[keep], y[keep], s=size, linewidths=0, rasterized=True, color=color, alpha=alpha)


def mark_bounds(ax: Axes, prediction: Any, legend: bool = True) -> None:
    for kind, colour, line in (("outer", "black", "-"), ("inner", ACCENT, "--")):
        low, high = getattr(prediction, kind)
        ax.axvline(low, color=colour, linestyle=line, label=f"{kind} bounds")
        ax.axvline(high, color=colour, linestyle=line)
    if legend:
        ax.legend(fontsize="small")


def corner(
    ax: Any,
    names: Sequence[str],
    columns: list[int],
    pair: Callable[[Axes, int, int], None],
    single: Callable[[Axes, int], None],
) -> Any:
    """One panel for one or two columns; above that, each pair below a diagonal of single ones."""
    if len(columns) <= 2:
        ax = panels(ax, 1, 1)[0, 0]
        ax.set_xlabel(literal(names[columns[0]], 60))
        if len(columns) == 1:
            single(ax, columns[0])
        else:
            pair(ax, columns[0], columns[1])
            ax.set_ylabel(literal(names[columns[1]], 45))
        return ax
    grid = panels(ax, len(columns), len(columns))
    for (i, j), cell in np.ndenumerate(grid):
        if j > i:
            cell.set_axis_off()
            continue
        if i > j:
            cell.sharex(grid[j, j])
            pair(cell, columns[j], columns[i])
        else:
            single(cell, columns[j])
        last, first = i == len(columns) - 1, j == 0 and i > 0
        cell.tick_params(labelbottom=last, labelleft=first, left=i > j, labelsize="small")
        cell.set_xlabel(literal(names[columns[j]], 22) if last else "")
        cell.set_ylabel(literal(names[columns[i]], 20) if first else "")
    return grid


def save(ax: Any, path: PathLike) -> None:
    """Writes the figure that holds ``ax``, in the format that the path's ending names."""
    figure = np.ravel(ax)[0].figure
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf", "jpg", "eps"):
        raise InputError(f"cannot write {path}: use .png, .svg, .pdf, .jpg or .eps")
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=110)
