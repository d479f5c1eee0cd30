"""Errors against the number of runs, for a comparison of methods."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from collocus.plot import canvas

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-16
_STYLES = {
    "kernel": (canvas.ACCENT, "o"),
    "pca": (canvas.SECOND, "s"),
    "kmeans": ("#2e8b57", "^"),
    "rsc": ("#8a5fb0", "v"),
    "random": ("#777777", "x"),
    "gauss": ("#d99a00", "D"),
    "credulous": ("#7a4a21", "P"),
}


def convergence(
    table: pd.DataFrame, *, x: str = "runs", by: str = "method", ax: Axes | None = None
) -> Axes:
    """``error`` against ``x`` for each group of a table from ``compare``, with its spread."""
    ax = canvas.axes(ax)
    for label, group in table.groupby(by, sort=False):
        rows = group.sort_values(x)
        colour, marker = _STYLES.get(str(label), (None, "o"))
        (line,) = ax.plot(
            rows[x],
            rows["error"].clip(lower=_ROUNDING),
            color=colour,
            marker=marker,
            markersize=4,
            label=canvas.literal(label),
        )
        if "low" in rows:
            low, high = (rows[edge].clip(lower=_ROUNDING) for edge in ("low", "high"))
            ax.fill_between(rows[x], low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.set(xscale="log", yscale="log", xlabel=x, ylabel="relative error")
    if table[x].nunique() <= 7:
        ax.set_xticks(table[x].unique())
    elif table[x].max() < 300 * table[x].min():
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    ax.grid(alpha=0.25)
    ax.legend(fontsize="small")
    return ax
