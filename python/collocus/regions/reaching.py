"""What the core needs to reach a feasible set, and what to say when it does not."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from collocus import _core
from collocus._types import Floats
from collocus.errors import ConvergenceError, InputError, listing
from collocus.regions.consistency import consistency
from collocus.regions.problem import Problem
from collocus.regions.relaxation import ROUNDS
from collocus.regions.scaled import all_movable, native_set

_FLAT = 1e-6  # A proven margin below this leaves no room for a walk.

if TYPE_CHECKING:
    from collocus.regions.feasible import FeasibleSet


def refuse_equalities(region: FeasibleSet) -> None:
    for c in region.constraints:
        if c.bounds[0] == c.bounds[1]:
            raise InputError(
                f"experiment {c.name!r}: its bounds are equal, so the set has no volume. Give "
                "them some width, or for linear equalities use Polytope(A_eq=..., b_eq=...)"
            )


def native(region: FeasibleSet) -> _core.FeasibleSet:
    refuse_equalities(region)
    return native_set(len(region.names), all_movable(region.problem.sides))


def oracle(region: FeasibleSet) -> Callable[[Floats], Floats] | None:
    boxes = region.black_boxes
    return (lambda u: region.excess(region.problem.cube.to_user(u), boxes)) if boxes else None


def not_reached(region: FeasibleSet) -> Exception:
    found = consistency(region.problem, ROUNDS)
    if found.verdict == "inconsistent":
        return found.error()
    problem = Problem(region.problem.cube, all_movable(region.problem.sides))
    room = consistency(problem, 0) if not region.black_boxes else found
    if room.outer < _FLAT and (tight := room.blamed):
        return ConvergenceError(
            f"the set is empty or has no interior: the bounds of {listing(tight)} meet. Give them "
            "some width, or for linear equalities use Polytope(A_eq=..., b_eq=...)"
        )
    reason = (
        "black boxes allow no proof"
        if region.black_boxes
        else f"{found.inner:.3g} <= g <= {found.outer:.3g}"
    )
    if found.verdict == "consistent" and not region.black_boxes:
        return ConvergenceError(f"the set is not empty ({reason}), but it is too thin to sample")
    return ConvergenceError(
        f"no feasible point was found, and whether the set is empty is undecided ({reason}). "
        "If a point of it is known, give that to sample as start"
    )


def require_a_point(region: FeasibleSet) -> None:
    if not len(region.problem.centres):
        raise not_reached(region)
