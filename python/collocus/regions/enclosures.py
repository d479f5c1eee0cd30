"""Boxes and polytopes around a feasible set, after Li, Hegde, Oreluk, Packard and Frenklach."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from collocus._progress import progress
from collocus._types import Floats
from collocus.errors import InputError
from collocus.regions.methods import PolytopeRejection, Rejection
from collocus.regions.polytope import Polytope
from collocus.regions.prediction import inner_bounds, linear_form, outer_bounds
from collocus.regions.problem import Problem
from collocus.regions.scaled import native_set

_MOST_PRODUCTS = 20_000_000  # Of draws and directions, held at once.


@dataclass(frozen=True, eq=False)
class Enclosure:
    """The points origin + axes t of the scaled prior, with low <= directions t <= high."""

    origin: Floats
    axes: Floats
    directions: Floats
    low: Floats
    high: Floats
    approximation: str | None

    @property
    def is_box(self) -> bool:
        return len(self.directions) == len(self.axes.T)

    def polytope(self) -> Polytope:
        """In t. The prior's own faces are included, since they cost nothing and never cut the
        set."""
        a = np.vstack([self.directions, -self.directions, self.axes, -self.axes])
        return Polytope(a, np.r_[self.high, -self.low, 1 - self.origin, 1 + self.origin])


def _spans(draws: Floats, directions: Floats) -> tuple[Floats, Floats]:
    parts = np.array_split(draws, 1 + len(draws) * len(directions) // _MOST_PRODUCTS)
    low, high, across = (
        np.inf * np.ones(len(directions)),
        -np.inf * np.ones(len(directions)),
        directions.T.astype(draws.dtype),
    )
    with progress() as report:
        for done, part in enumerate(parts):
            report("finding sample bounds", done / len(parts))
            heights = part @ across
            low, high = np.minimum(low, heights.min(axis=0)), np.maximum(high, heights.max(axis=0))
    return low, high


def _principal_axes(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, then the variances and axes, largest first. The draws are never copied whole."""
    mean = draws.mean(axis=0, dtype=np.float64)
    parts = (part - mean for part in np.array_split(draws, 1 + draws.size // _MOST_PRODUCTS))
    variances, axes = np.linalg.eigh(np.sum([part.T @ part for part in parts], axis=0) / len(draws))
    return mean, variances[::-1], axes[:, ::-1]


def _optimised_spans(
    problem: Problem, directions: Floats, method: Rejection, origin: Floats, axes: Floats
) -> tuple[Floats, Floats]:
    forms = [linear_form(sign * row) for sign in (-1, 1) for row in directions]
    if method.bounds == "outer":
        values = outer_bounds(problem, forms, np.full(len(forms), np.nan), method.cuts)
    elif axes.shape[1] == problem.dimensions:
        values = inner_bounds(problem, forms)[1]
    elif problem.is_strictly_inside(origin[None])[0]:
        region, models = native_set(problem.dimensions, problem.sides), [f.native() for f in forms]
        with progress() as report:
            values = region.maximise(models, origin[None], axes, report)[1]
    else:
        raise InputError("bounds: the set's mean lies outside it, so a slice has no inner bounds")
    low, high = (values * [form.scale for form in forms]).reshape(2, -1)
    return -low, high


def enclose(
    problem: Problem, method: Rejection, walk: Callable[[], Floats], seed: int
) -> Enclosure:
    """``walk`` gives exact draws in the scaled prior, for the principal axes and sample bounds."""
    d, generator = problem.dimensions, np.random.default_rng(seed)
    kept = method.subspace or d
    count = method.facets // 2 if isinstance(method, PolytopeRejection) else kept
    if kept > d or count < kept:
        raise InputError(
            f"expected a subspace of at most {d} dimensions and at least {2 * kept} facets"
        )
    origin, axes, directions = np.zeros(d), np.eye(d), np.eye(kept)
    turned = isinstance(method, PolytopeRejection) or method.subspace is not None
    draws = walk() if turned or method.bounds == "sample" else np.empty((0, d))
    with threadpool_limits(1, "blas"):  # Its threads change the last bits, and so the walk.
        if turned:
            origin, variances, axes = _principal_axes(draws)
            variances, axes = variances[:kept], axes[:, :kept]
            # Random directions are spread evenly over the rounded set, not over the stretched one.
            extra = generator.normal(size=(count - kept, kept)) / np.sqrt(
                np.maximum(variances, 1e-30)
            )
            directions = np.vstack(
                [directions, extra / np.linalg.norm(extra, axis=1, keepdims=True)]
            )
        full = directions @ axes.T
        if method.bounds == "prior":
            high = np.abs(full).sum(axis=1)
            low = -high
        elif method.bounds == "sample":
            low, high = _spans(draws, full)
        else:
            low, high = _optimised_spans(problem, full, method, origin, axes)
        low, high = low - full @ origin, high - full @ origin
    reasons = [f"{method.bounds} bounds may cut the set"] * (method.bounds in ("inner", "sample"))
    reasons += [f"a slice of {kept} of the {d} dimensions, through the mean"] * (kept < d)
    return Enclosure(origin, axes, directions, low, high, "; ".join(reasons) or None)
