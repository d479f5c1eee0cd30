"""What limits an answer: its runs, its table, the simulator's noise or failures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collocus import _core, goals
from collocus.summaries.plain import Data, half_width, interval, plain
from collocus.summaries.rows import Rows, quantiles

_NORMAL_95 = 1.96
_SLOWEST, _FASTEST = 0.5, 1.5
"""Powers of the runs by which an interval is taken to narrow. Noise sets the first. A smooth
output often beats the second, so the forecast errs on the modest side."""
_SETTLED = 1e-8
"""A half-width below this share of the output's range is rounding, which no run can lower."""
_MOSTLY = 0.5
"""Noise limits an answer once it is this share of the surrogate's squared leave-one-out error."""


def data_half_width(rows: Rows, goal: goals.Goal) -> float | None:
    """The 95% half-width that comes from having a finite table, with its rows in time order.

    It is None, for unknown, for weighted rows and for an extreme. Other goals are means, or are
    close to one, by the delta method; a quantile's is by Woodruff's (1952) method.
    """
    estimate, y = rows.estimate, rows.values
    if estimate.source.weights is not None or len(y) < 2:
        return None

    def error(series: object) -> float:
        return _NORMAL_95 * _core.series_error(np.asarray(series, float), estimate.source.blocks)

    match goal:
        case goals.Mean() | goals.PowerMean():
            order = np.array([getattr(goal, "m", 1.0)])
            found = replace(estimate, powers=order).table_error
            return None if found is None else _NORMAL_95 * float(found)
        case goals.Std():
            return error((y - y.mean()) ** 2 / (2 * y.std())) if y.std() else 0.0
        case goals.Exceedance():
            above = y > goal.t
            # Where no row is on one side, the rule of three stands in.
            return error(above) if 0 < above.sum() < len(y) else min(3 / len(y), 1)
        case goals.Quantile():
            shift = error(y > quantiles(y, rows.mass, goal.q))
            if not shift < min(goal.q, 1 - goal.q):
                return None  # The table does not reach that far into the tail.
            return float(np.ptp(quantiles(y, rows.mass, (goal.q - shift, goal.q + shift))) / 2)
    return None


def _is_noisy(rows: Rows) -> bool:
    estimate = rows.estimate
    missed = np.nanmean((estimate.left_out() - estimate.outputs[:, 0]) ** 2)
    return bool(float(estimate.noise) ** 2 >= _MOSTLY * missed > 0)


def _rate(history: Sequence[Data]) -> float:
    """The power of the runs by which the interval has lately narrowed."""
    k = history[-1]["runs"]
    steps = [(s["runs"], half_width(s)) for s in history if 3 * s["runs"] >= k]
    known = np.log([step for step in steps if 0 < step[1] < math.inf])
    if len(known) < 2:
        return _SLOWEST
    return float(np.clip(-np.polyfit(known[:, 0], known[:, 1], 1)[0], _SLOWEST, _FASTEST))


def limit(rows: Rows, goal: goals.Goal, history: Sequence[Data]) -> Data:
    """What limits the last answer in a ``history``, and its half-width after twice the runs."""
    estimate, half, data = rows.estimate, half_width(history[-1]), data_half_width(rows, goal)
    size = 1 if isinstance(goal, goals.Exceedance) else np.ptp(estimate.outputs)
    own = half = 0 if half < _SETTLED * size else half
    if estimate.failing is not None:  # What it adds to the interval stays, however many runs work.
        own = min(half, half_width(interval(replace(estimate, failing=None).of(goal))))
    lost, noisy = half - own if own < math.inf else 0, _is_noisy(rows)
    if lost > max(own, data or 0):
        cause = "failures"
    elif half == 0 or (data is not None and data > half):
        cause = "data"
    else:
        cause = "noise" if noisy and half < math.inf else "runs"
    rate = _SLOWEST if noisy else _rate(history)
    return {
        "limited_by": cause,
        "half_width": plain(half),
        "data_half_width": data,
        "half_width_with_twice_the_runs": plain(lost + own / 2**rate),
    }
