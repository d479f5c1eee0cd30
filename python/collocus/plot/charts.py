"""Draws the data of ``collocus.summaries``. The public plots and the report both call these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from collocus._types import Floats
from collocus.plot import canvas
from collocus.plot.canvas import ACCENT, DATA, SECOND, literal
from collocus.summaries.plain import Data, ends

_AXIS_WIDTH, _SIDE_WIDTH = 52, 34
"""Characters in a line of a label below a picture, and beside it."""
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:.10g}%")
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")
_REACH = 3
"""In widths of a typical interval."""
MOST_MARKS = 500
"""More marks than this are drawn as pixels, which keeps a vector file small."""


def name_axes(ax: Axes, x: str, y: str = "") -> None:
    ax.set(xlabel=literal(x, _AXIS_WIDTH), ylabel=literal(y, _SIDE_WIDTH))


def _legend(ax: Any, *entries: Any) -> None:
    """In one row above the axes, where it hides nothing."""
    spacing = {"borderpad": 0, "borderaxespad": 0.3, "columnspacing": 1, "handlelength": 1.2}
    place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 4, "handletextpad": 0.4}
    ax.legend(*entries, fontsize="small", frameon=False, **spacing, **place)


def _logarithmic(ax: Axes, which: str, span: float, formatter: Any = _PLAIN) -> None:
    ax.set(**{f"{which}scale": "log"})
    getattr(ax, f"{which}axis").set(
        major_locator=LogLocator(subs=(1, 3) if span < 300 else (1,)),
        major_formatter=formatter,
        minor_locator=NullLocator(),
    )


def _thresholds(ax: Axes, data: Data) -> Floats:
    t = np.array(data["thresholds"])
    if data["logarithmic"]:
        _logarithmic(ax, "x", t[-1] / t[0])
    return t


def _to_edges(
    value: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats, tuple[float, float]]:
    """Ends with their infinities moved past the edges of a view, and that view."""
    known = np.r_[value, low, high]
    known = known[np.isfinite(known)] if np.isfinite(known).any() else np.zeros(1)
    span = np.ptp(known) or abs(known[0]) / 100 or 1
    far = known.min() - span, known.max() + span
    return np.clip(low, *far), np.clip(high, *far), (known.min() - span / 8, known.max() + span / 8)


def rows_named(ax: Axes, names: Sequence[str]) -> None:
    """Labels rows from the top down."""
    canvas.grow(ax, 0, 0.8 + 0.2 * len(names))
    ax.set_yticks(range(len(names)), [canvas.short(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)


def distribution(
    ax: Axes, data: Data, mean: float, runs: Sequence[float], label: str, word: str = "mean"
) -> None:
    """The distribution function and its band, over a histogram."""
    t, (above, low, high) = _thresholds(ax, data), ends(data)
    shares = np.array(data["bin_shares"])
    ax.stairs(
        0.9 * shares / (shares.max() or 1),
        data["bin_edges"],
        fill=True,
        color="#dbe3ea",
        label="histogram",
    )
    ax.axvline(mean, color=ACCENT, linewidth=1.2, label=word)
    ax.fill_between(t, 1 - high, 1 - low, color=SECOND, alpha=0.25, linewidth=0)
    ax.plot(t, 1 - above, color=SECOND, label="cumulative")
    ax.plot(
        runs,
        np.zeros(len(runs)),
        "|",
        color="black",
        markersize=9,
        label="runs" if runs else None,
        rasterized=len(runs) > MOST_MARKS,
    )
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(_PERCENT)
    name_axes(ax, label, "share of rows at or below")
    _legend(ax)


def exceedance(
    ax: Axes, curves: Mapping[str, Data], label: str, marks: Sequence[tuple[float, float]] = ()
) -> None:
    """One or two exceedance curves with their bands. Each mark is a threshold and a probability."""
    rarest = min(
        [0.5 / max(data["rows"] for data in curves.values()), *(p / 2 for _, p in marks if p > 0)]
    )
    lines, seen = [], 1.0
    for data, colour in zip(curves.values(), (SECOND, ACCENT), strict=False):
        t, (above, low, high) = np.array(data["thresholds"]), ends(data)
        ax.fill_between(t, low, high, color=colour, alpha=0.25, linewidth=0)
        lines += ax.plot(t, above, color=colour)
        seen = min([seen, *above[above > 0], *(p for _, p in marks if p > 0)])
    if all(data["logarithmic"] for data in curves.values()):
        _thresholds(ax, data)
    bottom = max(rarest, seen / 10) if seen > rarest else rarest
    ax.set_ylim(bottom, 1.3)
    _logarithmic(ax, "y", 1 / bottom, _PERCENT)
    lines, names = (lines, [canvas.short(name) for name in curves]) if len(lines) > 1 else ([], [])
    if shown := [mark for mark in marks if mark[1] > 0]:
        lines += ax.plot(*np.transpose(shown), "o", color=ACCENT, markersize=5)
        names.append("the goal")
    if lines:
        _legend(ax, lines, names)
    ax.grid(alpha=0.25)
    name_axes(ax, label, "probability of exceeding")


def importance(ax: Axes, data: Data, names: Sequence[str], label: str, most: int) -> None:
    """The largest shares with their intervals. One last bar holds all the others."""
    shares, low, high = ends(data)
    count = len(shares) if len(shares) <= most + 1 else most
    bars, names = list(shares[:count]), list(names[:count])
    if count < len(shares):
        bars.append(shares[count:].sum())
        names.append(f"{len(shares) - count} others")
    ax.barh(range(len(bars)), bars, 0.7, color=[DATA] * count + ["#cccccc"] * (len(bars) - count))
    ax.hlines(range(count), low[:count], high[:count], color="black", linewidth=1.2)
    reach = np.maximum(bars, np.r_[high[:count], bars[count:]])
    for row, share in enumerate(bars):
        ax.annotate(
            f"{share:.0%}", (reach[row], row), (4, 0), textcoords="offset points", va="center"
        )
    rows_named(ax, names)
    ax.set_xlim(0, 1.18 * (reach.max() or 1))
    ax.xaxis.set(major_formatter=_PERCENT, major_locator=MaxNLocator(4, steps=(1, 2, 2.5, 5, 10)))
    name_axes(ax, f"share of the variance of {label}")


def effect(ax: Axes, data: Data, along: str, label: str) -> None:
    """The mean output along an input, within the middle 90% of the rows."""
    mean, low, high = ends(data)
    if "levels" in data:
        ax.barh(range(len(mean)), high - low, 0.6, low, color=DATA, alpha=0.6, label="90% of rows")
        ax.plot(mean, range(len(mean)), "o", color=SECOND, label="mean")
        rows_named(ax, data["levels"])
        name_axes(ax, label, along)
    else:
        ax.fill_between(
            data["at"], low, high, color=DATA, alpha=0.5, linewidth=0, label="90% of rows"
        )
        ax.plot(data["at"], mean, color=SECOND, marker="o" if len(mean) < 8 else "", label="mean")
        name_axes(ax, along, label)
    _legend(ax)


def leave_one_out(ax: Axes, data: Data, label: str, logarithmic: bool = False) -> None:
    actual, predicted = (np.array(data[key], dtype=float) for key in ("actual", "predicted"))
    both = np.r_[actual, predicted[np.isfinite(predicted)]]
    ax.plot([both.min(), both.max()], [both.min(), both.max()], color="#999999", linewidth=1)
    ax.plot(
        actual,
        predicted,
        "o",
        color=SECOND,
        markersize=3.5,
        alpha=0.7,
        rasterized=len(actual) > MOST_MARKS,
    )
    for which in "xy" if logarithmic and both.min() > 0 else "":
        _logarithmic(ax, which, both.max() / both.min())
    name_axes(ax, f"{label}, as run", "predicted from the other runs")


def rounds(ax: Axes, steps: Sequence[Data], label: str, percent: bool = False) -> None:
    """An answer and its interval against the runs. A very wide interval leaves the picture."""
    runs = [step["runs"] for step in steps]
    value, low, high = ends({key: [s[key] for s in steps] for key in ("value", "low", "high")})
    # The first interval can be so wide that it would flatten all the others.
    reach = max(_REACH * float(np.median(high - low)), float(np.ptp(value)))
    low, high = (
        np.where(value - low > reach, -np.inf, low),
        np.where(high - value > reach, np.inf, high),
    )
    low, high, view = _to_edges(value, low, high)
    ax.vlines(runs, low, high, color=DATA, linewidth=6)
    ax.plot(runs, value, "o-", color=SECOND, markersize=4, linewidth=1)
    ax.set(xticks=runs, ylim=view)
    if percent:
        ax.set_ylim(max(view[0], 0), min(view[1], 1))
        ax.yaxis.set_major_formatter(_PERCENT)
    name_axes(ax, "runs", label)


def answers(ax: Axes, names: Sequence[str], found: Sequence[Data], label: str) -> None:
    """Some answers with their intervals, one to a row."""
    value, low, high = ends({key: [a[key] for a in found] for key in ("value", "low", "high")})
    low, high, view = _to_edges(value, low, high)
    ax.hlines(range(len(names)), low, high, color=DATA, linewidth=6)
    ax.plot(value, range(len(names)), "o", color=SECOND, markersize=4)
    ax.set_xlim(view)
    rows_named(ax, names)
    name_axes(ax, label)


def along(
    ax: Axes, at: Sequence[float], data: Data, axis: str, label: str, word: str | None = None
) -> None:
    """An answer at each point of a series, with its interval."""
    value, low, high = ends(data)
    low, high, view = _to_edges(value, low, high)
    if not ax.has_data():
        ax.set_ylim(view)
    ax.fill_between(at, low, high, color=ACCENT, alpha=0.3, linewidth=0)
    ax.plot(at, value, color=ACCENT, linewidth=1.2, marker="o" if len(at) < 8 else "", label=word)
    if all(float(x).is_integer() for x in at):
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    name_axes(ax, axis, label)


def series(ax: Axes, data: Data, axis: str, label: str, word: str = "mean") -> None:
    """A series' mean and its interval, within the bands that hold 50% and 90% of the rows."""
    lowest, lower, median, upper, highest = np.array(data["quantiles"], dtype=float)
    ax.fill_between(
        data["at"], lowest, highest, color=DATA, alpha=0.4, linewidth=0, label="90% of rows"
    )
    ax.fill_between(
        data["at"], lower, upper, color=DATA, alpha=0.9, linewidth=0, label="50% of rows"
    )
    ax.plot(data["at"], median, color=SECOND, linewidth=1, label="median")
    along(ax, data["at"], data, axis, label, word)
    _legend(ax)


def ranges(ax: Axes, names: Sequence[str], quantiles: Floats, spans: Floats, label: str) -> None:
    """For each name, five quantiles within its span: a thin bar, a thick one, and the median."""
    low, width = spans[:, :1], np.diff(spans)
    levels = (quantiles - low) / np.where(width > 0, width, 1)
    rows = range(len(names))
    ax.barh(rows, 1, 0.7, color="#e9edf1")
    ax.hlines(rows, levels[:, 0], levels[:, 4], color=SECOND, linewidth=1.2)
    ax.hlines(rows, levels[:, 1], levels[:, 3], color=SECOND, linewidth=5)
    ax.plot(levels[:, 2], rows, "|", color="white", markersize=5)
    rows_named(ax, names)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(_PERCENT)
    name_axes(ax, label)
