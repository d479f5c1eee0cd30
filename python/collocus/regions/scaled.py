"""Models and bounds on the cube [-1, 1]^d, each scaled to vary by about 1, as the solvers want."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collocus import _core
from collocus._types import Floats
from collocus.regions.models import Polynomial, Prior

_EPSILON = np.finfo(float).eps


@dataclass(frozen=True)
class Cube:
    """The prior box, as centre + half u for u in [-1, 1]."""

    names: tuple[str, ...]
    low: Floats
    high: Floats

    @classmethod
    def of(cls, prior: Prior) -> Cube:
        return cls(tuple(prior), *np.array(list(prior.values()), dtype=float).reshape(-1, 2).T)

    @cached_property
    def centre(self) -> Floats:
        return (self.low + self.high) / 2

    @cached_property
    def half(self) -> Floats:
        return (self.high - self.low) / 2

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def to_user(self, u: Floats) -> Floats:
        x = u * self.half
        x += self.centre
        return np.clip(x, self.low, self.high, out=x)

    def from_user(self, x: Floats) -> Floats:
        return (x - self.centre) / np.where(self.half > 0, self.half, 1)


def spread(matrix: Floats) -> float:
    """A bound on how far z' matrix z gets from its value at the centre of the cube."""
    return float(np.abs(matrix).sum() - abs(matrix[0, 0]))


@dataclass(frozen=True)
class Form:
    """A model, as offset + scale z' top z / z' bottom z with z = [1, u[variables]]."""

    variables: NDArray[np.int32]
    top: Floats
    bottom: Floats | None = None
    offset: float = 0.0
    scale: float = 1.0
    noise: float = 0.0
    """A bound on the rounding in the scaled value, from how the user's model is written."""
    least_bottom: float = 1.0
    """A proven lower bound on z' bottom z over the cube."""

    @classmethod
    def of(cls, model: Polynomial, cube: Cube) -> Form:
        at = np.array([cube.positions[name] for name in model.variables], dtype=np.int32)
        change = np.diag(np.r_[1, cube.half[at]]).astype(np.longdouble)
        change[1:, 0] = cube.centre[at].astype(np.longdouble) - model.origin
        reach = np.abs(change).sum(axis=1).astype(float)
        top, size = change.T @ model.matrix @ change, reach @ np.abs(model.matrix) @ reach
        unit: Any = np.zeros_like(top)
        unit[0, 0] = 1
        if model.denominator is not None:
            unit = change.T @ model.denominator @ change
            centre = unit[0, 0] or 1
            size = (
                size + abs(top[0, 0] / centre) * (reach @ np.abs(model.denominator) @ reach)
            ) / abs(centre)
            top, unit = top / centre, unit / centre
        offset = float(top[0, 0])
        top = (top - offset * unit).astype(float)
        scale = spread(top) or abs(offset) or 1.0
        # Rounding a point to the user's units moves it by this much within the cube.
        coarse = np.abs(cube.centre[at]) / np.where(cube.half[at] > 0, cube.half[at], np.inf)
        noise = _EPSILON * (2 * float(size) / scale + 2 * coarse.max(initial=0) + 8)
        bottom = None if model.denominator is None else unit.astype(float)
        return cls(at, top / scale, bottom, offset, scale, noise)

    @property
    def unit(self) -> Floats:
        """The denominator's matrix, also where the denominator is 1."""
        if self.bottom is not None:
            return self.bottom
        unit = np.zeros_like(self.top)
        unit[0, 0] = 1
        return unit

    @property
    def reach(self) -> float:
        """A bound on the scaled value over the cube."""
        return float(np.abs(self.top).sum()) / self.least_bottom

    def negated(self) -> Form:
        return replace(self, top=-self.top, scale=-self.scale)

    def native(self) -> _core.Model:
        return _core.Model(
            self.variables, self.top, np.empty((0, 0)) if self.bottom is None else self.bottom
        )


@dataclass(frozen=True)
class Side:
    """One bound of an experiment: sign (bound - scaled value) >= g width, for a margin g."""

    name: str
    form: Form
    sign: int
    """1 for an upper bound, and -1 for a lower."""
    bound: float
    width: float

    @property
    def label(self) -> str:
        return "upper" if self.sign > 0 else "lower"

    def slacks(self, points: Floats) -> Floats:
        return self.sign * (self.bound - self.form.native().evaluate(points, False)[:, 0])


def sides_of(
    name: str, form: Form, bounds: tuple[float, float], observed: float | None
) -> list[Side]:
    return [
        Side(
            name,
            form,
            sign,
            (bound - form.offset) / form.scale,
            0 if observed is None else abs(bound - observed) / form.scale,
        )
        for sign, bound in zip((-1, 1), bounds, strict=True)
        if abs(bound) < 1e290
    ]


def all_movable(sides: Sequence[Side]) -> list[Side]:
    """The sides with a width for those that have none, so that a margin measures feasibility."""
    return [side if side.width else replace(side, width=1.0) for side in sides]


def native_set(dimensions: int, sides: Sequence[Side]) -> _core.FeasibleSet:
    """The core's set, drawn in by the rounding so that its points pass the user's own test."""
    groups: dict[str, list[Side]] = {}
    for side in sides:
        groups.setdefault(side.name, []).append(side)
    constraints = []
    for group in groups.values():
        form, bounds, widths = group[0].form, [-1e300, 1e300], [0.0, 0.0]
        gap = abs(group[0].bound - group[-1].bound) if len(group) > 1 else np.inf
        for side in group:
            bounds[side.sign > 0] = float(
                np.clip(side.bound - side.sign * min(form.noise, gap / 4), -1e300, 1e300)
            )
            widths[side.sign > 0] = side.width
        constraints.append(
            _core.Constraint(form.native(), bounds[0], bounds[1], widths[0], widths[1])
        )
    return _core.FeasibleSet(dimensions, constraints)
