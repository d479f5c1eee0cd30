"""Rules over their samples."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from collocus._types import Floats
from collocus.errors import InputError
from collocus.plot import canvas
from collocus.rules import Rule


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
    """The nodes, sized by weight, over the samples. Above two columns it is a corner plot."""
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

    def single(ax: Axes, a: int) -> None:
        if table is not None:
            canvas.histogram(ax, table[:, a], weights=mass)
        _marks(ax, rule.nodes[:, a], np.zeros(len(rule)), rule.weights, canvas.ACCENT, area)

    return canvas.corner(ax, rule.names, shown, pair, single)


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
    canvas.corner(ax, rule.names, canvas.chosen(rule.names, columns)[:2], pair, single)
    return ax
