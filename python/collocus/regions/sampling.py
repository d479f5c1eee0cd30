"""``sample``: uniform draws from a region."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from collocus._options import choose
from collocus._points import as_points
from collocus._progress import progress
from collocus._types import Floats, Seed, as_count, as_floats, as_seed
from collocus.draws import Draws, checked_draws
from collocus.errors import InputError, listing
from collocus.regions import programs
from collocus.regions.densities import sample_density
from collocus.regions.feasible import FeasibleSet
from collocus.regions.methods import SAMPLERS, Population, Sampler, Walk
from collocus.regions.polytope import Polytope
from collocus.regions.sample_feasible import sample_feasible


def _sample_polytope(polytope: Polytope, n: int, method: Sampler, seed: int) -> Draws:
    interior = polytope._prepared()
    if not interior.a.size and not isinstance(method, Walk):
        return sample(polytope, n)
    if isinstance(method, Population) or not isinstance(method, Walk):
        box = {str(j): span for j, span in enumerate(programs.bounding_box(interior.a, interior.b))}
        draws = sample_feasible(FeasibleSet(box, linear=(interior.a, interior.b)), n, method, seed)
        return replace(
            draws, points=interior.origin + draws.points @ interior.basis.T, names=polytope.names
        )
    scales = np.empty(0)
    if method.rounding == "scaling" and interior.a.size:
        scales = programs.scaling(interior.a, interior.b)
    with progress() as report:
        return checked_draws(interior.sample(method, scales, n, seed, report), polytope.names)


def _checked_start(region: Polytope | FeasibleSet, start: object) -> Floats:
    named = hasattr(start, "keys")
    point = as_points(start if named else as_floats(start, "start").ravel(), region.names).ravel()
    if region.contains(point):
        return point
    if isinstance(region, Polytope):
        names = [region.constraint_names()[i] for i in np.flatnonzero(region.violations(point))]
        raise InputError(f"start: it is outside the region, breaking {listing(names)}")
    raise InputError("start: it is outside the feasible set")


def sample(
    region: Polytope | FeasibleSet,
    n: int,
    method: str | Sampler = "auto",
    rng: Seed = None,
    *,
    start: object = None,
    density: object = None,
) -> Draws:
    """Draws ``n`` points from a region, uniformly or by a density.

    Args:
        region: A ``Polytope`` or a ``FeasibleSet``.
        n: The number of draws.
        method: "auto", "billiard", "coordinate", "hit-and-run", "population", "box" or "polytope",
            or an options object. Of the walks, only "auto" weighs separate pieces of a set.
        rng: A seed or a NumPy Generator. One seed gives the same draws on any number of threads.
        start: A point that is known to be in the region. It is checked. A polytope needs none. In
            a feasible set a search begins there, and if no method reaches the set from the prior,
            as with a small black box, the draws walk out from it and say so in ``approximation``.
            With a log-density, every chain begins there.
        density: For a polytope, which then need not be bounded: a ``Gaussian``, a ``LogDensity``,
            a function that gives the logarithm of a density at a point, or a law with ``logpdf``.

    Returns:
        The draws, with their diagnostics.

    Raises:
        EmptyRegionError, UnboundedRegionError: naming the constraints or the variable at fault.
        InputError: if the density is NaN in the region, or cannot be normalised on it.
        ConvergenceError: if the chains do not mix within the budget, when it carries the draws;
            if rejection is hopeless; or if it is undecided whether the set is empty.
    """
    options, n, seed = choose(method, SAMPLERS), as_count(n, "n"), as_seed(rng)
    if not isinstance(region, Polytope | FeasibleSet):
        raise InputError(
            f"region: expected a Polytope or a FeasibleSet, got {type(region).__name__}"
        )
    known = None if start is None else _checked_start(region, start)
    if density is not None:
        if not isinstance(region, Polytope):
            raise InputError("density: only a Polytope takes one")
        return sample_density(region, density, n, options, seed, known)
    if isinstance(region, Polytope):
        return _sample_polytope(region, n, options, seed)
    return sample_feasible(region, n, options, seed, known)
