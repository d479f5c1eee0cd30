"""A feasible set in the solvers' terms, with the work that its questions share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from collocus._progress import progress
from collocus._types import Flags, Floats
from collocus.errors import InputError
from collocus.regions.models import Polynomial
from collocus.regions.relaxation import with_proven_denominator
from collocus.regions.scaled import Cube, Form, Side, all_movable, native_set

_INSIDE = 1 - 1e-12  # A search cannot begin on a face of the prior.
_REACH = 0.25  # How far past its range a fit may be used, as a share of that range.


def _check_range(model: Polynomial, cube: Cube, form: Form, owner: str) -> None:
    """A fit's error is known only where it was fitted. Runs stop a little short of that box."""
    if model.error <= 1e-9 * form.scale:
        return
    for name in model.prior.keys() & set(model.variables):
        (low, high), j = model.prior[name], cube.positions[name]
        if max(low - cube.low[j], cube.high[j] - high) > _REACH * (high - low):
            raise InputError(
                f"{owner}: its model was fitted for {name} from {low:g} to {high:g}, but the prior "
                f"is from {cube.low[j]:g} to {cube.high[j]:g}. Narrow the prior, or fit over it"
            )


def scaled_form(model: Polynomial, cube: Cube, owner: str) -> Form:
    if unknown := [name for name in model.variables if name not in cube.positions]:
        raise InputError(f"{owner}: its model uses {unknown[0]!r}, which has no prior")
    form = with_proven_denominator(Form.of(model, cube))
    if form is None:
        raise InputError(f"{owner}: its denominator can reach zero in the prior")
    _check_range(model, cube, form, owner)
    return form


@dataclass(frozen=True, eq=False)
class Problem:
    cube: Cube
    sides: list[Side]
    known: Floats | None = None
    """A point of the set that the user gave, in the user's units."""

    @property
    def dimensions(self) -> int:
        return len(self.cube.names)

    @cached_property
    def starts(self) -> Floats:
        """The centre, any known point, then fixed random points: more where searches are cheap."""
        count = int(np.clip(600 // self.dimensions, 6, 48))
        starts = np.random.default_rng(0).uniform(-0.95, 0.95, (count, self.dimensions))
        starts[0] = 0
        if self.known is not None:
            starts[1] = np.clip(self.cube.from_user(self.known), -_INSIDE, _INSIDE)
        return starts

    def search(self, sides: Sequence[Side], starts: Floats, settle: bool) -> tuple[Floats, Floats]:
        """Points of locally greatest margin, best first, and their margins."""
        with progress() as report:
            points, margins = native_set(self.dimensions, sides).maximise_margin(
                starts, settle, report
            )
        order = np.argsort(-margins, kind="stable")
        return points[order], margins[order]

    def is_strictly_inside(self, points: Floats) -> Flags:
        inside = (np.abs(points) < 1).all(axis=1)
        for side in self.sides:
            inside &= side.slacks(points) > side.form.noise
        return np.asarray(inside)

    @cached_property
    def centres(self) -> Floats:
        """Distinct points well inside the set: none if no search found one."""
        points, margins = self.search(all_movable(self.sides), self.starts, settle=True)
        kept: list[Floats] = []
        for point in points[margins > 0]:
            if all(np.abs(point - other).max() > 0.05 for other in kept):
                kept.append(point)
        return np.reshape(kept, (-1, self.dimensions))
