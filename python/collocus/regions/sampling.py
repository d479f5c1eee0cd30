"""``sample``: uniform draws from a region."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from collocus._options import choose
from collocus._points import as_points
from collocus._progress import progress
from collocus._types import Floats, Seed, as_count, as_floats, as_seed
from collocus.draws import Draws, checked_draws
from collocus.errors import ConvergenceError, InputError, listing
from collocus.regions import programs
from collocus.regions.densities import sample_density
from collocus.regions.feasible import FeasibleSet
from collocus.regions.methods import SAMPLERS, Population, Sampler, Walk
from collocus.regions.polytope import Polytope
from collocus.regions.sample_feasible import sample_feasible

_DRAWS_FOR_ONE_EFFECTIVE = 2.5  # Walks are thinned so that a draw is worth about a half.
_LEAST_FOR_A_CHAIN = 100  # A shorter chain says little of its effective sample size.
_MARGIN = 1.3  # For the noise in that estimate.
_MOST_GROWTH = 10  # A tiny estimate is too rough to scale by.
_MOST_ATTEMPTS = 4

# Each cobra.Model's polytope, whose preparation serves for as long as the model is unchanged.
_NETWORKS: WeakKeyDictionary[Any, Polytope] = WeakKeyDictionary()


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
    sampler = polytope._sampler(method, n)
    with progress() as report:
        return checked_draws(sampler.draw(method, n, seed, report), polytope.names)


def _as_region(region: object) -> Polytope | FeasibleSet:
    if isinstance(region, Polytope | FeasibleSet):
        return region
    from collocus.io.regions.cobra_model import is_model

    if not is_model(region):
        raise InputError(
            "region: expected a Polytope or a FeasibleSet, or a cobra.Model, got "
            f"{type(region).__name__}"
        )
    polytope, kept = Polytope.from_cobra(region), _NETWORKS.get(region)
    if kept is None or not kept._same_as(polytope):
        kept = _NETWORKS[region] = polytope
    return kept


def _until_effective(draw: Callable[[int], Draws], ess: int, chains: int) -> Draws:
    """Draws afresh, and more each time, until every variable has this effective sample size."""
    n = max(math.ceil(_DRAWS_FOR_ONE_EFFECTIVE * ess), _LEAST_FOR_A_CHAIN * chains)
    for _ in range(_MOST_ATTEMPTS):
        draws = draw(n)
        least = float(draws.ess.min())
        if least >= ess:
            return draws
        n = math.ceil(n * min(_MARGIN * ess / least, _MOST_GROWTH))
    raise ConvergenceError(
        f"ess: {len(draws)} draws are worth only {least:.0f}, not {ess}; leave thin to its default",
        draws,
    )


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
    region: Polytope | FeasibleSet | Any,
    n: int | None = None,
    method: str | Sampler = "auto",
    rng: Seed = None,
    *,
    ess: int | None = None,
    start: object = None,
    density: object = None,
) -> Draws:
    """Draws ``n`` points from a region, uniformly or by a density.

    Args:
        region: A ``Polytope``, a ``FeasibleSet`` or a ``cobra.Model``. A polytope or an unchanged
            model is prepared only once, so further calls cost only the walk.
        n: The number of draws.
        method: "auto", "billiard", "coordinate", "hit-and-run", "population", "box" or "polytope",
            or an options object. Of the walks, only "auto" weighs separate pieces of a set.
        rng: A seed or a NumPy Generator. One seed gives the same draws on any number of threads.
        ess: Instead of ``n``, the effective sample size that every variable must reach.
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
    options, seed, where = choose(method, SAMPLERS), as_seed(rng), _as_region(region)
    if (n is None) == (ess is None):
        raise InputError("give either n, the number of draws, or ess, their effective number")
    count = as_count(n, "n") if ess is None else as_count(ess, "ess")
    known = None if start is None else _checked_start(where, start)

    def draw(n: int) -> Draws:
        if density is not None:
            if not isinstance(where, Polytope):
                raise InputError("density: only a Polytope takes one")
            return sample_density(where, density, n, options, seed, known)
        if isinstance(where, Polytope):
            return _sample_polytope(where, n, options, seed)
        return sample_feasible(where, n, options, seed, known)

    if ess is None:
        return draw(count)
    return _until_effective(draw, count, options.chains if isinstance(options, Walk) else 1)
