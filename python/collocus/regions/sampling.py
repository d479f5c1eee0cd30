"""``sample``: uniform draws from a region."""

from __future__ import annotations

from typing import Any

import numpy as np

from collocus import _core
from collocus._options import choose
from collocus._progress import progress
from collocus._types import Seed, as_count, as_floats, as_seed
from collocus.draws import Draws
from collocus.errors import (
    ConvergenceError,
    EmptyRegionError,
    InputError,
    UnboundedRegionError,
    naming_columns,
)
from collocus.regions import programs
from collocus.regions.methods import SAMPLERS, Sampler, Walk
from collocus.regions.polytope import Polytope


def checked_draws(result: dict[str, Any], names: tuple[str, ...]) -> Draws:
    converged = result.pop("converged")
    draws = Draws(**result, names=names)
    if not converged:
        raise ConvergenceError(
            f"the {draws.method} walk froze or did not mix within its budget (worst R-hat "
            f"{draws.rhat.max():.3g}, least effective sample size {draws.ess.min():.3g}). Use the "
            "default method and rounding, or raise the budget",
            draws,
        )
    return draws


def _interior(polytope: Polytope) -> _core.Interior:
    try:
        with naming_columns(polytope.names), progress() as report:
            return _core.Interior(*polytope.inequalities(), polytope.A_eq, polytope.b_eq, report)
    except (EmptyRegionError, UnboundedRegionError) as error:
        raise programs.explained(polytope, error) from None


def _sample_polytope(polytope: Polytope, n: int, method: Walk, seed: int) -> Draws:
    interior = _interior(polytope)
    scales = np.empty(0)
    if method.rounding == "scaling" and interior.a.size:
        scales = programs.scaling(interior.a, interior.b)
    with progress() as report:
        return checked_draws(interior.sample(method, scales, n, seed, report), polytope.names)


def sample(
    region: Polytope,
    n: int,
    method: str | Sampler = "auto",
    rng: Seed = None,
    *,
    start: object = None,
) -> Draws:
    """Draws ``n`` points uniformly from a region.

    Args:
        region: A ``Polytope``.
        n: The number of draws.
        method: "auto", "billiard", "coordinate" or "hit-and-run", or an options object.
        rng: A seed or a NumPy Generator. One seed gives the same draws on any number of threads.
        start: A point that is known to be in the region. It is checked, and never needed.

    Raises:
        EmptyRegionError, UnboundedRegionError: naming the constraints or the variable at fault.
        ConvergenceError: if the chains do not mix within the budget. It carries the draws.
    """
    options, n, seed = choose(method, SAMPLERS), as_count(n, "n"), as_seed(rng)
    if not isinstance(region, Polytope):
        raise InputError(f"region: expected a Polytope, got {type(region).__name__}")
    if start is not None and (broken := region.violations(as_floats(start, "start").ravel())).any():
        names = [region.constraint_names()[i] for i in np.flatnonzero(broken)]
        raise InputError(f"start: it is outside the region, breaking {programs.listing(names)}")
    assert isinstance(options, Walk)
    return _sample_polytope(region, n, options, seed)
