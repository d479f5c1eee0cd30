"""What an estimate says of its outputs.

Each plot here takes an ``Estimate`` and these keywords:

    output: A name or a position. It is needed only if the estimate has several. But for a
        series, ``goals.Difference(a, b)`` stands for one output less another, row by row.
    units: Units by the name of an input or output, for the axes. A name such as "load (kN)" has
        its own.
    ax: The Matplotlib axes to draw on. By default, new ones.

Each returns the axes, and raises ``InputError`` if ``output`` names none, or several values.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from collocus._types import as_count, as_list
from collocus.errors import InputError
from collocus.goals import Difference, Exceedance, GoalLike, Output, as_goal
from collocus.plot import canvas, charts
from collocus.plot.labels import Labels
from collocus.rules import Estimate
from collocus.rules.importance import STRATUM
from collocus.rules.outputs import UNNAMED
from collocus.summaries import fit, spread
from collocus.summaries import series as along
from collocus.summaries.plain import flat
from collocus.summaries.rows import Rows

Units: TypeAlias = Mapping[str, str] | None


def _named(estimate: Estimate, output: Output) -> tuple[Estimate, str]:
    names = estimate.output_names or (UNNAMED,)
    if output is None and len(names) > 1:
        raise InputError("output: the estimate has several outputs; choose one by name or position")
    if output is None or isinstance(output, str):
        return estimate[output or names[0]], output or names[0]
    part = estimate[output]
    return part, names[output] if len(names) == len(estimate.columns) else f"value {output}"


def _one_value(estimate: Estimate, output: Output | Difference) -> tuple[Estimate, str]:
    if isinstance(output, Difference):
        (a, first), (b, second) = (_one_value(estimate, side) for side in (output.a, output.b))
        return fit.difference(a, b), f"{Labels().name(first)} minus {second}"
    part, name = _named(estimate, output)
    if len(part.columns) > 1:
        raise InputError(
            "output: the estimate has several values; choose one by position, or use plot.series"
        )
    return part[0], name


def _word(estimate: Estimate) -> str:
    return "mean" if estimate.powers is None else "power mean"


def distribution(
    estimate: Estimate,
    *,
    output: Output | Difference = None,
    units: Units = None,
    ax: Axes | None = None,
) -> Axes:
    """An output's distribution function with its 95% band, its histogram, its mean and the runs."""
    (part, name), ax = _one_value(estimate, output), canvas.axes(ax)
    data, label = spread.distribution(Rows(part))["exceedance"], Labels(units or {}).axis(name)
    charts.distribution(ax, data, float(part.mean), part.outputs[:, 0].tolist(), label, _word(part))
    return ax


def exceedance(
    estimate: Estimate,
    *,
    output: Output | Difference | Sequence[str | int] = None,
    units: Units = None,
    ax: Axes | None = None,
) -> Axes:
    """The probability of exceeding each value, on a log scale and with its 95% band.

    Two outputs, as in ``output=["a", "b"]``, are compared in one picture.
    """
    parts, labels = [_one_value(estimate, one) for one in as_list(output)], Labels(units or {})
    if not 1 <= len(parts) <= 2:
        raise InputError(f"output: expected one or two, got {len(parts)}")
    curves = {name: spread.distribution(Rows(part))["exceedance"] for part, name in parts}
    ax = canvas.axes(ax)
    charts.exceedance(ax, curves, " and ".join(map(labels.axis, curves)))
    return ax


def importance(
    estimate: Estimate,
    *,
    output: Output | Difference = None,
    most: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """The ``most`` largest Shapley effects with 95% intervals, and one bar for the rest."""
    (part, name), labels, ax = _one_value(estimate, output), Labels(), canvas.axes(ax)
    data = fit.importances(part)
    names = [labels.name(n) for n in data["names"]]
    charts.importance(ax, data, names, labels.name(name), as_count(most, "most"))
    return ax


def effects(
    estimate: Estimate,
    *,
    output: Output | Difference = None,
    columns: Iterable[str | int] | None = None,
    units: Units = None,
    ax: Any = None,
) -> Any:
    """The mean output along each input, within the middle 90% of the rows.

    There is a panel for each of ``columns``; by default for the six most important inputs.
    """
    (part, name), labels = _one_value(estimate, output), Labels(units or {})
    names = [*part.source.names, *[STRATUM] * (part.source.strata is not None)]
    if columns is None:
        shown = (-part.importance()).argsort(kind="stable")[: canvas.MOST_PANELS].tolist()
    else:
        shown = canvas.chosen(names, columns)
    (result, cells), rows = canvas.cells(ax, len(shown)), Rows(part)
    for cell, j in zip(cells, shown, strict=True):
        charts.effect(cell, rows.effect(names[j]), labels.axis(names[j]), labels.axis(name))
    if columns is None:
        canvas.note_omitted(result, names, shown)
    return result


def leave_one_out(
    estimate: Estimate,
    *,
    output: Output | Difference = None,
    units: Units = None,
    ax: Axes | None = None,
) -> Axes:
    """Each run's output against its prediction from the other runs."""
    (part, name), ax = _one_value(estimate, output), canvas.axes(ax)
    charts.leave_one_out(ax, fit.leave_one_out(part), Labels(units or {}).axis(name))
    return ax


def rounds(
    estimate: Estimate,
    goal: GoalLike = "mean",
    *,
    sizes: Sequence[int] = (),
    ax: Axes | None = None,
) -> Axes:
    """A goal's answer and its 95% interval, as the first runs alone would have given them.

    ``sizes`` has the number of runs after each round. By default, they are a quarter, a half and
    three quarters of all. The goal names the output.
    """
    asked = estimate.layout.resolved(as_goal(goal))
    part, _ = _one_value(estimate, asked if isinstance(asked, Difference) else asked.output)
    steps = fit.history(fit.Stages(part, sizes).of(part), fit.unnamed(asked))
    ax = canvas.axes(ax)
    charts.rounds(ax, steps, str(asked), isinstance(asked, Exceedance))
    return ax


def groups(
    estimate: Estimate,
    column: str | None = None,
    *,
    output: Output | Difference = None,
    units: Units = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean and its 95% interval in each stratum, or each category of the input ``column``."""
    part, name = _one_value(estimate, output)
    known = spread.grouping_columns(part)
    if not known or (column or known[0]) not in known:
        raise InputError(f"column: expected strata or a categorical input, among {known}")
    data = spread.by_group(part, column or known[0], [spread.headline_goal(part)])
    names, found = zip(*((g["label"], g["answers"][0]) for g in data["groups"]), strict=True)
    ax = canvas.axes(ax)
    charts.answers(ax, names, found, f"{_word(part)} of {Labels(units or {}).axis(name)}")
    canvas.note_omitted(ax, [*names, *data["not_shown"]], range(len(names)), "the smallest")
    return ax


def series(
    estimate: Estimate,
    goal: GoalLike | None = None,
    *,
    output: str | None = None,
    units: Units = None,
    ax: Axes | None = None,
) -> Axes:
    """A series' mean with its 95% interval, and the bands that hold 50% and 90% of the rows.

    Its axis is any other output of the same length that every run shares, such as time. With a
    ``goal``, the picture is of its answer and interval at each point, and it may name the output.
    """
    asked = None if goal is None else estimate.layout.resolved(as_goal(goal))
    part, name = _named(estimate, output if asked is None or asked.output is None else asked.output)
    labels, parts = Labels(units or {}), estimate.by_output()
    if not part.shape:
        raise InputError(f"output: {name} is one number, not a series")
    axis, ax = along.axes_of(parts).get(name), canvas.axes(ax)
    if asked is not None:
        found = part.of(asked) if asked.output is None else estimate.of(asked)
        at = np.arange(len(part.columns)) if axis is None else axis.values
        charts.along(
            ax, at.tolist(), flat(found), labels.along(name, axis and axis.name), str(asked)
        )
        return ax
    data = along.bands(part, axis)
    charts.series(ax, data, labels.along(name, axis and axis.name), labels.axis(name), _word(part))
    return ax
