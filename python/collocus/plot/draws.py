"""Draws from a region."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from collocus.draws import Draws
from collocus.errors import InputError, listing
from collocus.plot import canvas, charts

Columns = Iterable[str | int] | None
LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)


def _cells(ax: Any, draws: Draws, columns: Columns) -> tuple[Any, Iterator[tuple[Axes, int]]]:
    shown = canvas.chosen(draws.names, columns, most=12)
    result, cells = canvas.cells(ax, len(shown))
    if columns is None:
        canvas.note_omitted(result, draws.names, shown)
    return result, zip(cells, shown, strict=True)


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
    prior: Mapping[str, tuple[float, float]] | None = None,
    ax: Any = None,
) -> Any:
    """Each variable's histogram. ``bounds`` maps names to predictions, whose bounds are marked.

    ``prior`` maps names to ranges, whose uniform densities are drawn too.
    """
    result, cells = _cells(ax, draws, columns)
    for number, (cell, j) in enumerate(cells):
        canvas.histogram(cell, draws.points[:, j])
        cell.set(xlabel=canvas.literal(draws.names[j]), yticks=[])
        if span := (prior or {}).get(draws.names[j]):
            cell.stairs([1 / (span[1] - span[0])], span, color=canvas.ACCENT, linewidth=1.2)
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

    shown = canvas.chosen(draws.names, columns)
    result = canvas.corner(ax, draws.names, shown, pair, single)
    if columns is None:
        canvas.note_omitted(result, draws.names, shown)
    return result


def narrowing(
    draws: Draws, prior: Mapping[str, tuple[float, float]], *, ax: Axes | None = None
) -> Axes:
    """Where the draws lie within the ``prior``, which gives each variable's (low, high).

    Every variable has a row. The thin bar holds 95% of the draws, and the thick one half of them.
    """
    if missing := [name for name in draws.names if name not in prior]:
        raise InputError(f"prior: it has no range for {listing(missing)}")
    spans, ax = np.array([prior[name] for name in draws.names], dtype=float), canvas.axes(ax)
    charts.ranges(
        ax,
        draws.names,
        np.quantile(draws.points, LEVELS, axis=0).T,
        spans,
        "place within the prior range",
    )
    return ax
