"""Rules over their samples."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from collocus._types import Floats
from collocus.errors import InputError
from collocus.plot import canvas, charts
from collocus.rules import Rule
from collocus.summaries.rows import mass_of, quantiles


def _marks(ax: Axes, x: Floats, y: Floats, weights: Floats, colour: str, area: float) -> None:
    """Areas follow the weights, above a floor that keeps all visible. Negative is hollow."""
    size = 5 + area * np.abs(weights) / np.abs(weights).max() / max(1, len(weights) / 50)
    faces = np.where(weights < 0, "none", colour)
    edges = np.where(weights < 0, colour, "white").tolist()
    ax.scatter(
        x, y, s=size, facecolors=faces, edgecolors=edges, linewidths=0.6, zorder=3, clip_on=False
    )


def nodes(
    rule: Rule,
    samples: object = None,
    *,
    columns: Iterable[str | int] | None = None,
    ax: Any = None,
) -> Any:
    """The nodes, sized by weight, over the samples, and crosses where runs failed.

    Above two ``columns`` it is a corner plot. By default it shows six, and names the others.
    """
    source = rule.source if samples is None else rule.source.with_values(samples)
    table, mass = source.values, source.weights
    if table is not None and mass is not None:
        table, mass = table[mass > 0], mass[mass > 0]
    shown = canvas.chosen(rule.names, columns)
    area = 110 if len(shown) <= 2 else 45

    def pair(ax: Axes, a: int, b: int) -> None:
        if table is not None:
            canvas.cloud(ax, table[:, a], table[:, b])
        _marks(ax, rule.nodes[:, a], rule.nodes[:, b], rule.weights, canvas.ACCENT, area)
        if rule.failed is not None:
            ax.plot(rule.failed[:, a], rule.failed[:, b], "x", color="black", zorder=4)

    def single(ax: Axes, a: int) -> None:
        if table is not None:
            canvas.histogram(ax, table[:, a], weights=mass)
        _marks(ax, rule.nodes[:, a], np.zeros(len(rule)), rule.weights, canvas.ACCENT, area)

    result = canvas.corner(ax, rule.names, shown, pair, single)
    if columns is None:
        canvas.note_omitted(result, rule.names, shown)
    return result


def coverage(
    rule: Rule,
    samples: object = None,
    *,
    columns: Iterable[str | int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The nodes along the range of every input, and crosses where runs failed.

    The darker bar holds 90% of the rows. ``columns`` chooses among the inputs.
    """
    source = rule.source.with_values(samples)
    shown, mass = canvas.chosen(rule.names, columns, most=len(rule.names)), mass_of(source)
    used = np.flatnonzero(mass > 0)
    table = np.asarray(source.values)[:, shown][used]
    failed = np.empty((0, len(shown))) if rule.failed is None else rule.failed[:, shown]
    low, high = (
        edge([edge(table, 0), *rule.nodes[:, shown], *failed], 0) for edge in (np.min, np.max)
    )

    def placed(points: Floats) -> Floats:
        return np.asarray((points - low) / np.where(high > low, high - low, 1))

    ax, rows, thin = canvas.axes(ax), np.arange(len(shown)), canvas.thinning(len(used))
    ax.hlines(rows, 0, 1, color="#e9edf1", linewidth=9)
    ax.hlines(
        rows,
        *placed(quantiles(table[thin], mass[used][thin], (0.05, 0.95))),
        color=canvas.DATA,
        linewidth=9,
    )
    for points, mark, colour in (
        (rule.nodes[:, shown], "|", canvas.ACCENT),
        (failed, "x", "black"),
    ):
        ax.plot(
            placed(points).ravel(),
            np.tile(rows, len(points)),
            mark,
            color=colour,
            markersize=6,
            markeredgewidth=0.9,
            rasterized=points.size > charts.MOST_MARKS,
        )
    charts.rows_named(ax, [rule.names[j] for j in shown])
    ax.set_xticks([0, 1], ["least", "greatest"])
    return ax


def partition(
    rule: Rule,
    samples: object = None,
    *,
    columns: Iterable[str | int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows coloured by cluster, under the nodes, in two columns."""
    if rule.labels is None:
        raise InputError(f"a {rule.method} rule has no clusters; draw it with plot.nodes")
    table = rule.source.with_values(samples).values
    assert table is not None
    table, labels = table[rule.labels >= 0], rule.labels[rule.labels >= 0]
    colours = colormaps["tab20"](labels[canvas.thinning(len(labels))] % 20)

    def pair(ax: Axes, a: int, b: int) -> None:
        canvas.cloud(ax, table[:, a], table[:, b], color=colours, alpha=0.9)
        _marks(ax, rule.nodes[:, a], rule.nodes[:, b], rule.weights, "black", 50)

    def single(ax: Axes, a: int) -> None:
        canvas.cloud(ax, table[:, a], rule.nodes[labels, a], color=colours)
        ax.set_ylabel("its node")

    ax = canvas.axes(ax)
    shown = canvas.chosen(rule.names, columns)
    canvas.corner(ax, rule.names, shown[:2], pair, single)
    if columns is None or len(shown) > 2:
        canvas.note_omitted(ax, rule.names, shown[:2], "choose two with columns=")
    return ax
