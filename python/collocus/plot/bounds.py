"""Consistency and predictions of feasible sets."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from collocus._types import Floats
from collocus.draws import Draws
from collocus.errors import InputError
from collocus.plot import canvas, charts
from collocus.plot.draws import LEVELS
from collocus.regions import Consistency, FeasibleSet, Prediction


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


def experiments(region: FeasibleSet, draws: Draws, *, ax: Axes | None = None) -> Axes:
    """Where each experiment's model lies between its bounds, at draws from the ``region``.

    The thin bar holds 95% of the draws, and the thick one half of them. An experiment with only one
    bound, or with a black box, has no row and is named above the picture.
    """
    names, boxes = [c.name for c in region.constraints], region.black_boxes
    shown = {
        j: c
        for j, c in enumerate(region.constraints)
        if np.isfinite(c.bounds).all() and c not in boxes
    }
    if not shown:
        raise InputError("region: no experiment has a fitted model and two bounds")
    levels = np.array([np.quantile(c.model(draws), LEVELS) for c in shown.values()])
    spans, ax = np.array([c.bounds for c in shown.values()]), canvas.axes(ax)
    charts.ranges(
        ax, [names[j] for j in shown], levels, spans, "place within the experiment's bounds"
    )
    canvas.note_omitted(ax, names, shown, "one-sided or black boxes")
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
