"""Series whose length differs from run to run: storing them, and lining them up."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from collocus._types import Flags, Floats
from collocus.errors import listing
from collocus.io.outputs import is_axis_name, is_rising
from collocus.study.runs import AXIS_OF, END_OF, Outputs

Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

_SET_END = 0.25
"""If this share of the runs reach the latest end, it was set for all, and the rest fell short."""
_SAME_END = (1e-6, 0.02)  # Of the latest end: rounding, and failing that the length of a last step.


def is_mark(name: str) -> bool:
    """Whether it names no output, but the axis or the end of one that was read from a table."""
    return name.startswith((AXIS_OF, END_OF))


def fits(shape: tuple[int, ...], usual: tuple[int, ...], is_table: bool) -> bool:
    """A series may have any length. Only in a table can one row make it look like a number."""
    return shape[1:] == usual[1:] and (len(shape) == len(usual) or is_table)


def packed(parts: Sequence[Floats]) -> Floats:
    """NaN, which no output can be, then each part's size, and then all their values."""
    return np.concatenate([[np.nan], [part.size for part in parts], *map(np.ravel, parts)])


def unpacked(values: Floats, shapes: Shapes, marks: Outputs) -> Outputs:
    """A stored run by name. One that is not packed has the usual ``shapes`` and ``marks``."""
    if is_packed := np.isnan(values[0]):
        shapes = {**shapes, **{name: mark.shape for name, mark in marks.items()}}
        sizes, values = values[1 : 1 + len(shapes)].astype(int), values[1 + len(shapes) :]
    else:
        sizes = np.array([math.prod(shape) for shape in shapes.values()])
    found = {
        name: part.reshape(shape if part.size == math.prod(shape) else (-1, *shape[1:]))
        for (name, shape), part in zip(
            shapes.items(), np.split(values, sizes.cumsum()[:-1]), strict=True
        )
    }
    return found if is_packed else found | marks


def is_same(a: Floats, b: Floats) -> bool:
    """Whether two stored results differ by no more than text can lose."""
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-13, atol=0, equal_nan=True)


@dataclass
class Aligned:
    """Every run's outputs, in shapes that all share."""

    columns: dict[str, Floats] = field(default_factory=dict)
    """By output, with a row for each run."""
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    short: set[int] = field(default_factory=set)
    """The ids of the nodes whose series end early."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: values.shape[1:] for name, values in self.columns.items()}

    def by_node(self, replicates: int) -> Floats:
        """(nodes, replicates, values)."""
        values = np.hstack([part.reshape(len(part), -1) for part in self.columns.values()])
        return values.reshape(-1, replicates, values.shape[1])

    def name_short(self, ids: Sequence[int], is_short: Flags) -> str:
        own = sorted({ids[i] for i in np.flatnonzero(is_short).tolist()})
        self.short.update(own)
        return f"id{'s' * (len(own) > 1)} {listing(list(map(str, own)), 20)}"


def _early(ends: Floats) -> Flags:
    """The runs that stop before an end that was set for all. None do if the ends simply vary."""
    for slack in _SAME_END:
        is_early = ends < ends.max() - slack * abs(ends.max())
        if np.count_nonzero(~is_early) >= max(2, _SET_END * len(ends)):
            return np.asarray(is_early)
    return np.zeros(len(ends), dtype=bool)


def _axis_of(name: str, runs: Sequence[Outputs]) -> str | None:
    """The mark or output that rises in every run, and is always as long as the series."""
    lengths = [len(np.atleast_1d(run[name])) for run in runs]
    own = [AXIS_OF + name] * (AXIS_OF + name in runs[0])
    for key in (*own, *(k for k in runs[0] if k.startswith(AXIS_OF) or is_axis_name(k))):
        axes = [np.atleast_1d(run[key]) for run in runs]
        if all(a.shape == (n,) and is_rising(a) for a, n in zip(axes, lengths, strict=True)):
            return key
    return None


def _on_common_axis(series: Sequence[Floats], axes: Sequence[Floats]) -> Floats | None:
    """Interpolated linearly over the span that all cover, at the points of the finest run."""
    low, high = max(axis[0] for axis in axes), min(axis[-1] for axis in axes)
    grid = max((axis[(low <= axis) & (axis <= high)] for axis in axes), key=len)
    if not len(grid):
        return None
    return np.array(
        [
            np.apply_along_axis(lambda y, axis=axis: np.interp(grid, axis, y), 0, values)
            for values, axis in zip(series, axes, strict=True)
        ]
    )


def _add_uneven(found: Aligned, name: str, runs: Sequence[Outputs], ids: Sequence[int]) -> None:
    series, key = [np.atleast_1d(run[name]) for run in runs], _axis_of(name, runs)
    axes = [np.atleast_1d(run[key]) for run in runs] if key else []
    if axes and (common := _on_common_axis(series, axes)) is not None:
        found.columns[name], ends = common, np.array([axis[-1] for axis in axes])
        note = "Series differ in length, so they are given on a common axis"
        if np.ptp(ends):
            early = _early(ends) if _early(ends).any() else ends == ends.min()
            note += (
                f", which ends at {ends.min():g} of {ends.max():g} because some runs are short: "
                f"{found.name_short(ids, early)}"
            )
        found.notes.append(note + ".")
        return
    lengths = np.array([len(values) for values in series])
    short = found.name_short(ids, lengths < lengths.max())
    found.left_out.append(name)
    found.notes.append(
        f"{name} is left out: it has from {lengths.min()} to {lengths.max()} values, and no common "
        f"axis such as time. These runs are short: {short}."
    )


def aligned(
    flat: Sequence[Floats], ids: Sequence[int], shapes: Shapes, marks: Outputs, accept_short: bool
) -> Aligned:
    """Lines up the stored runs of these nodes. No short one is averaged with whole ones unasked."""
    if not any(np.isnan(values[0]) for values in flat):
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        parts = (
            zip(shapes, np.split(np.array(flat), ends[:-1], axis=1), strict=True) if flat else ()
        )
        return Aligned({name: part.reshape(len(flat), *shapes[name]) for name, part in parts})
    found, runs = Aligned(), [unpacked(values, shapes, marks) for values in flat]
    for name in (name for name in runs[0] if not is_mark(name)):
        if len({run[name].shape for run in runs}) > 1:
            _add_uneven(found, name, runs, ids)
            continue
        ends = np.array([run.get(END_OF + name, 0.0) for run in runs])
        if _early(ends).any() and not accept_short:
            found.left_out.append(name)
            found.notes.append(
                f"{name} is left out: its series should reach {ends.max():g}, but these runs are "
                f"short: {found.name_short(ids, _early(ends))}. Declare them with collect "
                "--failed, or keep them with collect --accept-short."
            )
            continue
        found.columns[name] = np.array([run[name] for run in runs])
        if np.ptp(ends) > _SAME_END[1] * np.abs(ends).max():
            found.notes.append(
                f"{name} comes from series that end anywhere from {ends.min():g} to {ends.max():g}."
            )
    for key in (key for key in runs[0] if key.startswith(AXIS_OF)):
        axes = [run[key] for run in runs]
        is_even = len({axis.shape for axis in axes}) == 1 and axes[0].size > 1
        if is_even and not np.allclose(axes, axes[0], rtol=_SAME_END[0], atol=0):
            found.notes.append("Series are matched by position, though their axes differ.")
    found.notes = list(dict.fromkeys(found.notes))
    return found
