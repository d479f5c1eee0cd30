"""A report's figures for each output, and for two designs side by side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from collocus import goals
from collocus.goals import Answer
from collocus.report import words
from collocus.report.questions import Outputs, Question, Subject
from collocus.rules.importance import STRATUM
from collocus.summaries import fit, series, spread
from collocus.summaries.plain import Data, ends, interval, plain

_MOST_EFFECTS, _LEAST_SHARE = 3, 0.02
"""Effects are drawn for this many inputs, of those with at least this share of the variance."""
_MOST_GROUPINGS = 3


def overview(outputs: Outputs) -> dict[str, Data]:
    """The figures that every output has, however many there are."""
    whole = outputs.estimate
    figures = {
        "mean": whole.mean,
        "error": whole.error,
        "low": whole.headline.low,
        "high": whole.headline.high,
        "std": whole.std,
        "quality": whole.quality,
        "noise": whole.noise,
        "table_error": whole.table_error,
        "least_run": whole.outputs.min(axis=0),
        "greatest_run": whole.outputs.max(axis=0),
    }
    return {
        name: {
            key: None if x is None else plain(outputs.own(name, x)) for key, x in figures.items()
        }
        | {"constant": not whole.surrogates.varies[part.columns].any(), "shape": list(part.shape)}
        | (
            {"mean_range": plain(np.quantile(outputs.own(name, whole.mean), (0, 1)))}
            if part.shape
            else {}
        )
        for name, part in outputs.parts.items()
    }


def _wants_lowest(goal: goals.Goal) -> bool:
    """Whether a goal shows that the worst rows are those of lowest output."""
    is_low_quantile = isinstance(goal, goals.Quantile) and goal.q < 0.5
    return is_low_quantile or isinstance(goal, goals.Minimum | goals.Shortfall)


def _drivers(subject: Subject) -> Data:
    """The inputs' importances, and the effects of the leading ones."""
    found = fit.importances(subject.estimate)
    ranked = list(zip(found["names"], found["value"], strict=True))[:_MOST_EFFECTS]
    leading = [name for name, share in ranked if share >= _LEAST_SHARE] or found["names"][:1]
    return {"importances": found, "effects": [subject.rows.effect(name) for name in leading]}


def _groups(subject: Subject, asked: Sequence[goals.Goal], ranked: list[str], unit: str) -> Data:
    columns = sorted(spread.grouping_columns(subject.estimate), key=ranked.index)
    described = {
        "measures": [words.measure(goal, unit) for goal in asked],
        "is_probability": [isinstance(goal, goals.Exceedance) for goal in asked],
    }
    return {
        "groups": [
            spread.by_group(subject.estimate, column, asked) | described
            for column in columns[:_MOST_GROUPINGS]
        ],
        "groupings_not_shown": columns[_MOST_GROUPINGS:],
    }


def _of_one_value(subject: Subject, mean: Data, asked: Sequence[Question], unit: str) -> Data:
    estimate, own = subject.estimate, {fit.unnamed(q.goal): q.answer for q in asked}
    figures = subject.distribution | _drivers(subject)
    for quantile in figures["quantiles"]:  # A goal has draws of its own, so it is a little surer.
        quantile |= own.get(goals.Quantile(quantile["level"]), {})
    headline, ranked = spread.headline_goal(estimate), figures["importances"]
    shares = dict(zip(ranked["names"], ranked["value"], strict=True))
    return figures | {
        "importance": {name: shares[name] for name in (*estimate.source.names, *shares)},
        "leave_one_out": fit.leave_one_out(estimate),
        "worst": [
            subject.rows.worst(side) for side in sorted({*map(_wants_lowest, own)} or {False})
        ],
        "asked_tails": [
            _tail(goal, answer)
            for goal, answer in own.items()
            if isinstance(goal, goals.Quantile | goals.Exceedance) and answer["value"] is not None
        ],
        **_groups(subject, list(dict.fromkeys([headline, *own])), ranked["names"], unit),
        "convergence": [
            step | {"mean": step["value"], "error": plain(Answer(*ends(step)).error)}
            for step in subject.history(headline, mean)
        ],
    }


def _tail(goal: goals.Goal, answer: Data) -> list[float]:
    """Where a goal lies on the exceedance curve."""
    if isinstance(goal, goals.Quantile):
        return [answer["value"], 1 - goal.q]
    return [
        plain(goal.level),
        1 - answer["value"] if isinstance(goal, goals.Shortfall) else answer["value"],
    ]


def details(outputs: Outputs, name: str, known: Data, questions: Sequence[Question]) -> Data:
    """The rest of an output's figures. A series has them for the one place that stands for it."""
    part, (index, where) = outputs.parts[name], outputs.focus(name, known["mean"])
    asked = [q for q in questions if (q.output, q.index, q.other) == (name, index, None)]
    mean = {
        key: np.ravel(known[own]).tolist()[index]
        for key, own in (("value", "mean"), ("low", "low"), ("high", "high"))
    }
    figures = _of_one_value(outputs.subject(name, index), mean, asked, outputs.labels.unit(name))
    if not part.shape:
        return figures
    return {
        "series": series.bands(part, outputs.axes.get(name)),
        "focus": {"index": index, "where": where, **figures},
    }


def of_a_constant(outputs: Outputs, name: str, known: Data) -> Data:
    """An output that every run agrees on has no section, but readers of the JSON expect these."""
    part = outputs.parts[name]
    values, supported = part.quantile_with_support(spread.LEVELS)
    inputs = [*part.source.names, STRATUM]
    return {
        "quantiles": [
            {"level": level, "value": value, "supported": bool(flag)}
            for level, value, flag in zip(spread.LEVELS, plain(values), supported, strict=True)
        ],
        "importance": dict(zip(inputs, plain(part.importance()), strict=False)),
        "convergence": [{"runs": len(part.rule), "mean": known["mean"], "error": known["error"]}],
    }


def comparison(outputs: Outputs, asked: Question) -> Data:
    """Two designs and their difference, row by row."""
    assert asked.other is not None
    sides = [
        outputs.subject(asked.output, asked.index),
        outputs.subject(*asked.other),
        outputs.subject(asked.output, asked.index, asked.other),
    ]
    columns = [
        {
            "mean": asked.answer if side is sides[2] else interval(side.estimate.of(goals.Mean())),
            **side.distribution,
        }
        for side in sides
    ]
    names = [asked.output, asked.other[0]]
    if names[0] == names[1]:
        names = [f"{asked.output}[{index}]" for index in (asked.index, asked.other[1])]
    return {
        "goal": str(asked.goal),
        "outputs": names,
        "where": asked.where,
        "sides": columns,
        **_drivers(sides[2]),
    }
