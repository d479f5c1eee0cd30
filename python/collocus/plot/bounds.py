"""Consistency and predictions of feasible sets."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from collocus._types import Floats
from collocus.plot import canvas
from collocus.regions import Consistency, Prediction


def sensitivities(consistency: Consistency, *, most: int = 12, ax: Axes | None = None) -> Axes:
    """The experiments whose bounds hold the consistency down most."""
    names = list(consistency.sensitivities)[:most][::-1]
    values = np.reshape([consistency.sensitivities[name] for name in names], (-1, 2))
    ax = canvas.axes(ax)
    ax.barh(range(len(names)), values[:, 0], color=canvas.SECOND, label="lower bound")
    ax.barh(
        range(len(names)), values[:, 1], left=values[:, 0], color=canvas.ACCENT, label="upper bound"
    )
    ax.set_yticks(range(len(names)), [canvas.short(name) for name in names])
    ax.set(xlabel="sensitivity of the consistency", title=consistency.verdict)
    ax.legend(loc="lower right")
    if omitted := len(consistency.sensitivities) - len(names):
        ax.set_xlabel(f"{ax.get_xlabel()}\n({omitted} less sensitive experiments are not shown)")
    return ax


def intervals(
    priors: Mapping[str, tuple[float, float]],
    predictions: Mapping[str, Prediction],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each prediction's bounds, as shares of its range under the prior alone."""
    names = list(predictions)[::-1]
    ax = canvas.axes(ax)
    canvas.grow(ax, 7, 1.2 + 0.22 * len(names))
    start, end = np.array([priors[name] for name in names]).T
    span = np.where(end > start, end - start, 1)
    ax.barh(range(len(names)), 1, color="#e6e6e6", label="prior")
    for kind, colour, height in (("outer", canvas.DATA, 0.8), ("inner", canvas.SECOND, 0.4)):
        low, high = (
            np.array([getattr(predictions[name], kind) for name in names]).T - start
        ) / span
        ax.barh(range(len(names)), high - low, height, left=low, color=colour, label=kind)
    ax.set_yticks(range(len(names)), [canvas.literal(name, 40) for name in names], fontsize="small")
    ax.set(xlabel="share of the prior range", ylim=(-0.6, len(names) - 0.4))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax


def prediction(
    bounds: Prediction, values: Floats, *, name: str = "prediction", ax: Axes | None = None
) -> Axes:
    """A model's values at uniform draws, inside its bounds."""
    ax = canvas.axes(ax)
    canvas.histogram(ax, values, label="share of the volume")
    canvas.mark_bounds(ax, bounds)
    ax.set(xlabel=canvas.literal(name, 60), yticks=[])
    return ax
