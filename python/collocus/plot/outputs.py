"""Errors, distributions and importances of outputs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from collocus.errors import InputError
from collocus.plot import canvas
from collocus.rules import Estimate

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


def _one_output(estimate: Estimate, output: str | int | None) -> tuple[Estimate, str]:
    if output is None and estimate.outputs.shape[1] > 1:
        raise InputError("output: the estimate has several outputs; choose one by name or position")
    names = estimate.output_names
    name = (
        output
        if isinstance(output, str)
        else names[output or 0]
        if names and len(names) == estimate.outputs.shape[1]
        else "output"
    )
    return (estimate[output or 0] if estimate.shape else estimate), canvas.literal(name, 60)


def distribution(
    estimate: Estimate, *, output: str | int | None = None, ax: Axes | None = None
) -> Axes:
    """An output's distribution over all rows by the surrogate, with its mean and the runs."""
    estimate, name = _one_output(estimate, output)
    values, _ = estimate.quantile_with_support((np.arange(4000) + 0.5) / 4000)
    ax = canvas.axes(ax)
    canvas.histogram(
        ax,
        np.asarray(values),
        50,
        label=f"surrogate (quality {estimate.quality:.2f})",
    )
    mean, error = float(estimate.mean), float(estimate.error)
    ax.axvline(
        mean,
        color=canvas.ACCENT,
        label=f"{'mean' if estimate.powers is None else 'power mean'} and its error bar",
    )
    if np.isfinite(error):
        ax.axvspan(mean - error, mean + error, color=canvas.ACCENT, alpha=0.2)
    ax.plot(
        estimate.outputs[:, 0],
        np.zeros(len(estimate.rule)),
        "|",
        color="black",
        markersize=14,
        label="runs",
    )
    ax.set(xlabel=name, ylabel="density")
    ax.legend(fontsize="small")
    return ax


def importance(
    estimate: Estimate, *, output: str | int | None = None, most: int = 15, ax: Axes | None = None
) -> Axes:
    """The ``most`` largest Shapley effects."""
    estimate, name = _one_output(estimate, output)
    shares = estimate.importance()
    names = [*estimate.source.names, "stratum"]
    order = np.argsort(shares)[-most:]
    ax = canvas.axes(ax)
    bars = ax.barh(range(len(order)), shares[order], color=canvas.SECOND)
    ax.set_yticks(range(len(order)), [canvas.literal(names[j]) for j in order])
    ax.bar_label(bars, fmt="{:.0%}", padding=2)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.locator_params(axis="x", nbins=5)
    ax.margins(x=0.15)
    ax.set_xlabel(f"share of the variance of {name}")
    return ax
