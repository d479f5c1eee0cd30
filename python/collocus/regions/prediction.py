"""Prediction: inner and outer bounds on a model over a feasible set."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from collocus import _core
from collocus._progress import progress
from collocus._types import Floats
from collocus.regions.problem import Problem
from collocus.regions.relaxation import Relaxation, check_certificate
from collocus.regions.scaled import Form, native_set


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """The true range over the set contains ``inner``, and lies within ``outer``."""

    inner: tuple[float, float]
    """NaN if no feasible point was found."""
    outer: tuple[float, float]
    """Widened by the model's error, unless that was turned off."""
    points: Floats
    """Two feasible points, over ``names``, at which the model takes the inner bounds."""
    names: tuple[str, ...]

    def __repr__(self) -> str:
        inner, outer = (f"[{low:.6g}, {high:.6g}]" for low, high in (self.inner, self.outer))
        return f"Prediction(inner {inner}, outer {outer})"


def inner_bounds(problem: Problem, forms: Sequence[Form]) -> tuple[Floats, Floats]:
    """For each form, a feasible point of locally greatest scaled value, and that value."""
    if not len(problem.centres):
        return np.full((len(forms), problem.dimensions), np.nan), np.full(len(forms), np.nan)
    region = native_set(problem.dimensions, problem.sides)
    starts = problem.centres[: max(2, 120 // problem.dimensions)]
    whole = np.empty((0, 0))
    # A model's maximum can lie in any corner, so searches also begin near a few of those.
    directions = np.random.default_rng(0).normal(
        size=(40 // problem.dimensions, problem.dimensions)
    )
    with progress() as report:
        if len(directions):
            edges = region.maximise(
                [linear_form(row).native() for row in directions], starts, whole, report
            )[0]
            nearby = edges + 1e-3 * (starts[0] - edges)
            inside = problem.is_strictly_inside(nearby)
            starts = np.vstack([starts, np.unique(nearby[inside].round(12), axis=0)])
        return region.maximise([form.native() for form in forms], starts, whole, report)


def linear_form(direction: Floats) -> Form:
    """direction . u."""
    variables = np.flatnonzero(direction).astype(np.int32)
    top, scale = np.zeros((len(variables) + 1,) * 2), float(np.abs(direction).sum()) or 1.0
    top[0, 1:] = top[1:, 0] = direction[variables] / (2 * scale)
    return Form(variables, top, scale=scale)


def outer_bounds(problem: Problem, forms: Sequence[Form], inner: Floats, rounds: int) -> Floats:
    """For each form, a proven upper bound on its scaled value.

    ``inner`` holds values that the forms attain, or NaN. A bound below one of those is an error.
    """
    relaxation, centres = Relaxation(problem.dimensions, problem.sides), problem.centres

    def bound(form: Form, attained: float) -> float:
        enough = -np.inf if np.isnan(attained) else attained + 1e-6
        proven = (
            form.reach if form.reach <= enough else relaxation.bound(form, rounds, enough).bound
        )
        outer = float(np.minimum(proven, form.reach)) + form.noise
        seen = form.native().evaluate(centres, False).max() if len(centres) else np.nan
        check_certificate(outer, np.fmax(attained, seen), "a prediction")
        return outer

    pool = ThreadPoolExecutor(_core.thread_count())
    try:
        with progress() as report:
            bounds = []
            for found in pool.map(bound, forms, inner):
                bounds.append(found)
                report("proving outer bounds", len(bounds) / len(forms))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return np.array(bounds)


def predict(
    problem: Problem, forms: Sequence[Form], errors: Sequence[float], rounds: int
) -> list[Prediction]:
    both = [side for form in forms for side in (form.negated(), form)]
    points, inner = inner_bounds(problem, both)
    outer = outer_bounds(problem, both, inner, rounds)
    offsets, scales = np.array([(form.offset, form.scale) for form in both]).T
    inner = (offsets + scales * inner).reshape(-1, 2)
    outer = (offsets + scales * outer).reshape(-1, 2) + np.outer(errors, [-1, 1])
    points = problem.cube.to_user(points).reshape(len(forms), 2, -1)
    return [
        Prediction(tuple(inside), tuple(outside), at, problem.cube.names)
        for inside, outside, at in zip(inner.tolist(), outer.tolist(), points, strict=True)
    ]
