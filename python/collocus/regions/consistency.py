"""Consistency: whether any parameters satisfy every experiment, and if not, which are to blame."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from collocus._progress import progress
from collocus._types import Floats
from collocus.errors import EmptyRegionError, listing
from collocus.regions.problem import Problem
from collocus.regions.relaxation import Certificate, Relaxation, check_certificate
from collocus.regions.scaled import Side, all_movable, native_set


class Sensitivity(NamedTuple):
    """How strongly a lower and an upper bound hold the consistency's outer bound down."""

    lower: float
    upper: float


class Relaxed(NamedTuple):
    """A bound that has to move."""

    name: str
    side: str
    bound: float
    relaxed: float


@dataclass(frozen=True, eq=False, repr=False)
class Consistency:
    """Bounds on the largest g by which every experiment's bounds can shrink toward its value.

    g = 0 leaves them as they are and g = 1 closes them, so the data are consistent if g >= 0.
    """

    inner: float
    """Attained at ``point``."""
    outer: float
    point: Floats
    """In the order of the set's names. It is feasible if the verdict is "consistent"."""
    sensitivities: dict[str, Sensitivity]
    """By experiment, most sensitive first: each bound's multiplier times its distance from the
    observed value. Those of the bounds that g moves sum to 1."""
    prior_sensitivities: dict[str, Sensitivity]
    """By variable: the rate at which the outer bound rises as a bound of the prior moves out,
    times half the prior's range. B2BDC takes the whole range, and so gives twice as much."""
    problem: Problem = field(repr=False)

    def __repr__(self) -> str:
        return f"Consistency({self.verdict}: {self.inner:.5f} <= g <= {self.outer:.5f})"

    @property
    def verdict(self) -> Literal["consistent", "inconsistent", "undecided"]:
        return (
            "consistent" if self.inner >= 0 else "inconsistent" if self.outer < 0 else "undecided"
        )

    @cached_property
    def relaxations(self) -> list[Relaxed]:
        """Vector consistency: a small set of bounds to move, and how far, to admit a point."""
        return [] if self.inner >= 0 else _vector_consistency(self.problem, self.point)

    @property
    def b2bdc_sensitivities(self) -> dict[str, Sensitivity]:
        """By experiment, as B2BDC scales them: the rate at which the outer bound rises as a bound
        moves out, times the experiment's whole width. A bound that g does not move has 0."""
        widths = {name: np.zeros(2) for name in self.sensitivities}
        for side in self.problem.sides:
            widths[side.name][int(side.sign > 0)] = side.width
        # Moving a bound also widens the distance that g shrinks, which leaves 1 - g of the move.
        kept = 1 - self.outer if np.isfinite(self.outer) else 0.0
        return _ranked(
            {
                name: kept * own.sum() / np.where(own > 0, own, np.inf) * self.sensitivities[name]
                for name, own in widths.items()
            }
        )

    @property
    def blamed(self) -> list[str]:
        """The experiments that hold the outer bound down."""
        return [name for name, s in self.sensitivities.items() if max(s) > 0.01]

    def error(self) -> EmptyRegionError:
        bounds = [f"the {r.side} bound of {r.name}" for r in self.relaxations]

        return EmptyRegionError(
            f"the feasible set is empty: {listing(self.blamed)} conflict within the prior. "
            f"Relaxing {listing(bounds)} would mend it"
        )


def _vector_consistency(problem: Problem, point: Floats) -> list[Relaxed]:
    """Hegde, Li, Oreluk, Packard and Frenklach (2018): the least sum of relative relaxations."""
    sides = all_movable(problem.sides)
    region = native_set(problem.dimensions, sides)
    trials = []
    for start in (np.clip(problem.cube.from_user(point), -0.99, 0.99), *problem.starts[:4]):
        with progress() as report:
            u = region.least_violation(start[None], report)
        trials.append(np.array([max(-side.slacks(u[None])[0], 0) / side.width for side in sides]))
    needs = min(trials, key=np.sum)
    relaxed = []
    for i in np.argsort(-needs)[: np.count_nonzero(needs > 1e-7 * needs.max())]:
        side = sides[i]
        # A little more than is needed leaves a set with an interior.
        old, new = (
            side.form.offset + side.form.scale * (side.bound + side.sign * side.width * need)
            for need in (0, needs[i] * 1.001)
        )
        relaxed.append(Relaxed(side.name, side.label, float(old), float(new)))
    return relaxed


def _rational_bound(problem: Problem, sides: list[Side], inner: float, rounds: int) -> Certificate:
    """With a denominator the margin enters cubically, so each g is tested for feasibility."""
    from scipy.optimize import brentq

    tested: dict[float, Certificate] = {}

    def room(g: float) -> float:
        if g not in tested:
            shrunk = [replace(s, bound=s.bound - s.sign * g * s.width) for s in sides]
            tested[g] = Relaxation(problem.dimensions, shrunk).bound(None, rounds)
        return float(np.clip(tested[g].bound, -1e6, 1e6))

    low = inner if np.isfinite(inner) else 0.0
    for step in 1e-4 * (1 + abs(low)) * 8.0 ** np.arange(10):
        if room(low + step) < 0:
            if step > 2e-4 * (1 + abs(low)):
                root = brentq(room, low + step / 8, low + step, xtol=1e-5, maxiter=20, disp=False)
                room(root + 2e-5)
            break
    proven = [g for g, certificate in tested.items() if certificate.bound < 0]
    if np.isfinite(inner) and len(proven) == len(tested):
        # Every test so far lay above the inner bound, where no known point could contradict it.
        check_certificate(room(inner - 1e-6 * (1 + abs(inner))), 0, "the consistency")
    return replace(tested[min(proven or tested)], bound=min(proven, default=np.inf))


def _bracket(
    problem: Problem, sides: list[Side], starts: Floats, rounds: int
) -> tuple[float, Floats, Certificate]:
    points, margins = problem.search(sides, starts, settle=False)
    inner = margins[0] if margins[0] > -1e299 else -np.inf
    with progress() as report:
        report("proving the outer bound", 0)
        if any(side.form.bottom is not None for side in sides):
            return inner, points[0], _rational_bound(problem, sides, inner, rounds)
        certificate = Relaxation(problem.dimensions, sides).bound(None, rounds, enough=inner + 1e-6)
    more, gains = problem.search(sides, np.clip(certificate.point, -0.99, 0.99)[None], settle=False)
    if gains[0] > margins[0]:
        inner, points = gains[0], more
    check_certificate(certificate.bound, inner, "the consistency")
    return inner, points[0], certificate


def _ranked(pairs: dict[str, Floats]) -> dict[str, Sensitivity]:
    order = sorted(pairs, key=lambda name: -pairs[name].max())
    return {name: Sensitivity(*pairs[name].tolist()) for name in order}


def _result(
    problem: Problem, sides: list[Side], inner: float, u: Floats, certificate: Certificate
) -> Consistency:
    shares = {side.name: np.zeros(2) for side in problem.sides}
    for side, multiplier in zip(all_movable(sides), certificate.sides, strict=True):
        shares[side.name][int(side.sign > 0)] = multiplier * side.width
    faces = dict(zip(problem.cube.names, certificate.faces.reshape(2, -1).T, strict=True))
    return Consistency(
        float(inner),
        float(certificate.bound),
        problem.cube.to_user(u),
        _ranked(shares),
        _ranked(faces),
        problem,
    )


def consistency(problem: Problem, rounds: int) -> Consistency:
    sides, starts = problem.sides, problem.starts
    nothing = Certificate(np.inf, np.zeros(len(sides)), np.zeros(2 * problem.dimensions), starts[0])
    # Bounds that g does not move must hold whatever g is, so they are settled first.
    if fixed := all_movable([side for side in sides if not side.width]):
        points, margins = problem.search(fixed, starts, settle=True)
        # Settled points tend to gather in one place, so keep the variety of the rest.
        free = np.logical_and.reduce([side.slacks(starts) > 0 for side in fixed])
        starts = np.vstack([points[margins > 0], starts[free], problem.centres])
        if not len(starts):
            inner, u, certificate = _bracket(problem, fixed, problem.starts, rounds)
            if certificate.bound < 0:
                return _result(problem, fixed, -np.inf, u, replace(certificate, bound=-np.inf))
            starts = u[None]
    if len(fixed) == len(sides):
        return _result(
            problem, sides, np.inf if not fixed or margins[0] > 0 else -np.inf, starts[0], nothing
        )
    inner, u, certificate = _bracket(problem, sides, starts, rounds)
    if len({side.name for side in sides if side.width}) < sum(side.width > 0 for side in sides):
        certificate = replace(
            certificate, bound=min(certificate.bound, 1.0)
        )  # Two bounds meet at 1.
    return _result(problem, sides, inner, u, certificate)
