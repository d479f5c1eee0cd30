"""Answers, and what limits them, as sentences."""

from __future__ import annotations

import math
from collections.abc import Sequence

from collocus import goals
from collocus.errors import listing
from collocus.plot.labels import Labels
from collocus.report.numbers import interval_text, number, rough, rounded, with_unit
from collocus.summaries.plain import Data, ends

_WORDS = {
    goals.Mean: "mean",
    goals.Difference: "mean",
    goals.Std: "standard deviation",
    goals.Maximum: "largest value",
    goals.Minimum: "smallest value",
}
_NEGLIGIBLE = 0.25
"""A half-width below this share of another adds only 3% to it, when the two are combined."""
_FAILURES = (
    "Runs fail in one part of the inputs, and most of the interval allows for what may happen "
    "there. Further runs will gain little until the simulator works in that part."
)
_DECLARED_NOISE = "The simulator's noise averages out only slowly."
_FITTED_NOISE = "Similar runs disagree, through noise or through detail too fine to resolve."


def joined(names: Sequence[str], most: int = 3) -> str:
    """Some names as prose: "a, b and c"."""
    if len(names) > most:
        return listing(list(names), most)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def measure(goal: goals.Goal, unit: str = "") -> str:
    """What a goal is, without its output."""
    match goal:
        case goals.Exceedance():
            side = "at or below" if isinstance(goal, goals.Shortfall) else "above"
            limit = number(goal.t, 10) if abs(goal.t) < math.inf else str(goal.t)
            return f"probability {side} {with_unit(limit, unit)}"
        case goals.Quantile():
            return "median" if goal.q == 0.5 else f"{100 * goal.q:.10g}% quantile"
        case goals.PowerMean():
            return f"power mean of order {goal.m:g}"
    return _WORDS[type(goal)]


def question(goal: goals.Goal, subject: str, unit: str) -> str:
    """The start of the sentence that answers a goal."""
    if isinstance(goal, goals.Exceedance):
        return (
            f"The probability that {subject} is {measure(goal, unit).removeprefix('probability ')}"
        )
    if isinstance(goal, goals.PowerMean):
        return f"The power mean of {subject}, of order {goal.m:g},"
    return f"The {measure(goal)} of {subject}"


def scale_and_unit(goal: goals.Goal, unit: str) -> tuple[float, str]:
    """A probability is shown as a percentage."""
    return (100, "%") if isinstance(goal, goals.Exceedance) else (1, unit)


def stated(start: str, answer: Data, scale: float, unit: str) -> Data:
    """The sentence, and its parts."""
    value, low, high = rounded(answer, scale)
    interval, value = interval_text(answer, unit, scale), with_unit(value, unit)
    if low is None and high is None:
        rest = "but the runs cannot bound it on either side"
    elif low is None or high is None:
        rest = f"and the runs show only that it is {interval}"
    else:
        rest = f"which is {interval}" if low == high else f"with a 95% interval of {interval}"
    return {
        "question": start,
        "value_text": value,
        "interval_text": interval,
        "qualifier": rest,
        "sentence": f"{start} is {value}, {rest}.",
    }


def ranking(answer: Data, a: str, b: str, labels: Labels) -> str:
    """Which of two designs is higher, if the interval of their difference shows it."""
    _, low, high = ends(answer)
    if low <= 0 <= high:
        return "The runs do not show which is higher on average."
    if a == b:  # Two places of one series.
        return f"On average, the {'first' if low > 0 else 'second'} is higher."
    higher, lower = (a, b) if low > 0 else (b, a)
    return f"On average, {labels.name(higher)} is higher than {labels.name(lower)}."


def _amount(half_width: float, scale: float, unit: str) -> str:
    text = rough(half_width * scale)
    if scale == 100:
        return f"±{text} percentage point{'' if text == '1' else 's'}"
    return with_unit(f"±{text}", unit)


def _gain(limit: Data, runs: int, scale: float, unit: str) -> str:
    half, data = limit["half_width"], limit["data_half_width"]
    if half is None:
        return (
            "The runs are too few, or too alike, to show how far off it could be. "
            "Add runs, or state limits that the output cannot pass."
        )
    if half == 0:
        return "More runs would gain nothing."
    if data and half < _NEGLIGIBLE * data:
        return "More runs would gain almost nothing."
    now, later = rough(half * scale), _amount(limit["half_width_with_twice_the_runs"], scale, unit)
    return f"Another {runs:,} runs should narrow the interval from ±{now} to about {later} or less."


def outlook(limit: Data, runs: int, scale: float, unit: str, noise_declared: bool) -> str:
    """What limits an answer, and what more runs would gain."""
    gain, data = _gain(limit, runs, scale, unit), limit["data_half_width"]
    long_run = ""
    if data:
        long_run = (
            f"Over the long run it could differ from this table's by {_amount(data, scale, unit)}"
        )
    match limit["limited_by"]:
        case "failures":
            return _FAILURES
        case "data" if data:
            return f"{long_run}, which only more data can narrow. {gain}"
        case "data":
            return f"It holds for these rows, and others could give another answer. {gain}"
        case "noise":
            gain = f"{_DECLARED_NOISE if noise_declared else _FITTED_NOISE} {gain}"
    matters = data and data > _NEGLIGIBLE * (
        math.inf if (half := limit["half_width"]) is None else half
    )
    return f"{gain} {long_run}." if matters else gain
