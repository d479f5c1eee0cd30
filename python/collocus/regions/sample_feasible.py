"""Drawing from a feasible set."""

from __future__ import annotations

import copy
import itertools
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from collocus import _core
from collocus._progress import Report, progress
from collocus._types import Floats, as_seed
from collocus.draws import Draws, checked_draws
from collocus.errors import ConvergenceError, InputError
from collocus.regions import programs, reaching
from collocus.regions.enclosures import Enclosure, enclose
from collocus.regions.feasible import FeasibleSet
from collocus.regions.methods import Auto, Population, Rejection, Sampler, Walk
from collocus.regions.slicing import walk_from

_PILOT_WORK = 4e9  # About nanoseconds, before rejection with no success is called hopeless.
_MOST_WORK = 1e12
_QUICK_PROOFS = 15  # Up to this many variables, an outer bound takes milliseconds.
_LEAST_BLACK_BOX_SHARE = 0.002


def _hopeless(accepted: int, tried: int, n: int) -> ConvergenceError:
    seen = f"{accepted / tried:.2g}" if accepted else f"below {1 / tried:.1g}"
    return ConvergenceError(
        f"rejection is hopeless here: {accepted} of {tried:,} candidates passed, an efficiency of "
        f"{seen}, and {n:,} draws are wanted. Use method='auto', which walks where it must"
    )


def enclosure_for(
    region: FeasibleSet, method: Rejection, seed: int, draws: Draws | None = None
) -> Enclosure:
    """``draws`` are exact ones to take the principal axes and sample bounds from."""

    def walk() -> Floats:
        made = draws or _sample_known(
            region, method.pilot, Auto(), as_seed(np.random.SeedSequence(seed))
        )
        return region.problem.cube.from_user(made.points)

    reaching.require_a_point(region)
    return enclose(region.problem, method, walk, seed)


def sieve(
    region: FeasibleSet, enclosure: Enclosure, method: Rejection, n: int, seed: int, report: Report
) -> _core.Rejection:
    native, origin, axes, scales = (
        reaching.native(region),
        enclosure.origin,
        enclosure.axes,
        np.empty(0),
    )
    if enclosure.is_box:
        origin = origin + axes @ (enclosure.low + enclosure.high) / 2
        axes = axes * (enclosure.high - enclosure.low) / 2
        return _core.Rejection(native, origin, axes, None, Auto(), scales, n, seed, report)
    walk = getattr(method, "walk", Auto())
    polytope = enclosure.polytope()
    interior = _core.Interior(polytope.A, polytope.b, polytope.A_eq, polytope.b_eq, report)
    if walk.rounding == "scaling":
        scales = programs.scaling_for_widths(
            enclosure.directions * interior.units, enclosure.high - enclosure.low
        )
    return _core.Rejection(native, origin, axes, interior, walk, scales, n, seed, report)


def _hopeful_efficiency(rejection: _core.Rejection, n: int) -> float:
    tried, accepted, work = rejection.measure(2**60, max(1_000, min(n, 20_000)), _PILOT_WORK)
    if accepted == 0 or work / accepted * n > _MOST_WORK:
        raise _hopeless(accepted, tried, n)
    return accepted / tried


def by_rejection(
    region: FeasibleSet, enclosure: Enclosure, method: Rejection, n: int, seed: int
) -> Draws:
    with progress() as report:
        rejection = sieve(region, enclosure, method, n, seed, report)
        more = {
            "efficiency": _hopeful_efficiency(rejection, n),
            "approximation": enclosure.approximation,
        }
        return _finished(region, rejection.draw() | more)


def _finished(region: FeasibleSet, result: dict[str, Any]) -> Draws:
    if not len(result["points"]):
        raise reaching.not_reached(region)
    return checked_draws(
        result | {"points": region.problem.cube.to_user(result["points"])}, region.names
    )


def _sample_known(region: FeasibleSet, n: int, method: Sampler, seed: int) -> Draws:
    """Draws from the set without its black boxes, except that a population sees them all."""
    if isinstance(method, Rejection):
        if (
            method.bounds == "outer"
            and method.subspace is None
            and len(region.names) > _QUICK_PROOFS
        ):
            # Outer bounds take minutes here, and can only do worse than inner ones.
            inner = enclosure_for(region, replace(method, bounds="inner"), seed)
            with progress() as report:
                _hopeful_efficiency(sieve(region, inner, method, n, seed, report), n)
        return by_rejection(region, enclosure_for(region, method, seed), method, n, seed)
    if isinstance(method, Walk) and method.rounding == "scaling":
        raise InputError(
            "rounding: scaling is for polytopes; give it to PolytopeRejection(walk=...)"
        )
    known = region.problem.known
    if isinstance(method, Population) and known is None:
        reaching.require_a_point(region)
    start = np.empty(0) if known is None else region.problem.cube.from_user(known)
    with progress() as report:
        native = reaching.native(region)
        result = native.sample(method, n, seed, start, reaching.oracle(region), report)
    if known is not None and isinstance(method, Walk) and not len(result["points"]):
        return walk_from(region, known, n, method, seed)
    return _finished(region, result)


def _filtered(region: FeasibleSet, n: int, method: Sampler, seed: int) -> Draws:
    """Keeps those draws from the rest of the set that the black boxes pass."""
    parts: list[list[Floats]] = []
    tried, accepted, batch = 0, 0, max(n, 20_000)
    for own_seed in np.random.SeedSequence(seed).generate_state(10_000, np.uint64).tolist():
        draws = _sample_known(region, batch, method, own_seed)
        passed = (region.excess(draws.points, region.black_boxes) <= 0).all(axis=1)
        parts.append([draws.points[passed & (draws.chain == c)] for c in range(draws.chains)])
        tried, accepted = tried + batch, accepted + int(passed.sum())
        if accepted >= n:
            break
        if isinstance(method, Walk) and accepted < _LEAST_BLACK_BOX_SHARE * tried:
            if isinstance(method, Auto):
                return _sample_known(region, n, Population(**asdict(method)), seed)
            if region.problem.known is not None:
                return walk_from(region, region.problem.known, n, method, seed)
        if (accepted + 3) / tried * 1e9 < n or (tried > 5e6 and not accepted):
            break
        batch = int(
            np.clip(
                1.1 * (n - accepted) * tried / (accepted + 1),
                20_000,
                20_000_000 / len(region.names),
            )
        )
    if accepted < n:
        raise _hopeless(accepted, tried, n)
    # Each chain's batches lie together, and thinning evenly keeps every chain's share.
    runs = itertools.zip_longest(*parts, fillvalue=draws.points[:0])
    points = np.vstack([run for chain in runs for run in chain])[np.arange(n) * accepted // n]
    return replace(
        draws,
        points=points,
        chains=min(draws.chains, n),
        efficiency=draws.efficiency * accepted / tried,
    )


def sample_feasible(
    region: FeasibleSet, n: int, method: Sampler, seed: int, start: Floats | None = None
) -> Draws:
    """``start`` is a point of the set, from which searches and, if they fail, walks begin."""
    if start is not None:
        region = copy.copy(region)
        vars(region)["problem"] = replace(region.problem, known=start)
    if region.black_boxes and not isinstance(method, Population):
        return _filtered(region, n, method, seed)
    return _sample_known(region, n, method, seed)
