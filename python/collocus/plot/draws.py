"""Draws from a region."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from matplotlib.axes import Axes

from collocus.draws import Draws
from collocus.plot import canvas

Columns = Iterable[str | int] | None


def _cells(ax: Any, draws: Draws, columns: Columns) -> tuple[Any, Iterator[tuple[Axes, int]]]:
    shown = canvas.chosen(draws.names, columns, most=12)
    width = min(len(shown), 3 if len(shown) != 4 else 2)
    grid = canvas.panels(ax, -(-len(shown) // width), width, (3.2, 2.2))
    for spare in grid.flat[len(shown) :]:
        spare.set_axis_off()
    return (grid[0, 0] if len(shown) == 1 else grid), zip(grid.flat, shown, strict=False)


def trace(draws: Draws, *, columns: Columns = None, ax: Any = None) -> Any:
    """Each variable along each chain. Chains that have mixed look alike, and like noise."""
    result, cells = _cells(ax, draws, columns)
    for cell, j in cells:
        for chain in range(draws.chains):
            values = draws.points[draws.chain == chain, j]
            step = -(-len(values) // 500)
            cell.plot(range(0, len(values), step), values[::step], linewidth=0.5, alpha=0.7)
        cell.set(xlabel="draw", ylabel=canvas.literal(draws.names[j], 20))
    return result


def marginals(
    draws: Draws,
    *,
    columns: Columns = None,
    bounds: Mapping[str, Any] | None = None,
    ax: Any = None,
) -> Any:
    """Each variable's histogram. ``bounds`` maps names to predictions, whose bounds are marked."""
    result, cells = _cells(ax, draws, columns)
    for number, (cell, j) in enumerate(cells):
        canvas.histogram(cell, draws.points[:, j])
        cell.set(xlabel=canvas.literal(draws.names[j]), yticks=[])
        if prediction := (bounds or {}).get(draws.names[j]):
            canvas.mark_bounds(cell, prediction, legend=number == 0)
    return result


def projections(draws: Draws, *, columns: Columns = None, ax: Any = None) -> Any:
    """The draws in each pair of variables."""
    points = draws.points

    def pair(cell: Axes, a: int, b: int) -> None:
        canvas.cloud(cell, points[:, a], points[:, b], color=canvas.SECOND, alpha=0.25)

    def single(cell: Axes, a: int) -> None:
        canvas.histogram(cell, points[:, a])

    return canvas.corner(ax, draws.names, canvas.chosen(draws.names, columns), pair, single)
