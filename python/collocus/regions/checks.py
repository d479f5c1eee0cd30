"""Judging the box or polytope that a rejection method draws its candidates from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from collocus._progress import progress
from collocus._types import Flags, Floats, Seed, as_count, as_seed
from collocus.draws import Draws
from collocus.errors import InputError
from collocus.regions.enclosures import Enclosure
from collocus.regions.feasible import FeasibleSet
from collocus.regions.methods import Rejection
from collocus.regions.sample_feasible import by_rejection, enclosure_for, sieve
from collocus.regions.sampling import sample


@dataclass(frozen=True, eq=False)
class RejectionCheck:
    """The box or polytope that a rejection method would use, and how well it serves."""

    region: FeasibleSet
    method: Rejection
    enclosure: Enclosure
    seed: int

    def _heights(self, points: Floats) -> Floats:
        u = self.region.problem.cube.from_user(points) - self.enclosure.origin
        return u @ self.enclosure.axes @ self.enclosure.directions.T

    def _between(self, draws: Draws) -> Flags:
        heights = self._heights(draws.points)
        return (heights >= self.enclosure.low) & (heights <= self.enclosure.high)

    def sample(self, n: int) -> Draws:
        """Draws by rejection from this enclosure."""
        return by_rejection(self.region, self.enclosure, self.method, as_count(n, "n"), self.seed)

    def efficiency(self, candidates: int = 1_000_000) -> float:
        """The share of candidates that lie in the set."""
        with progress() as report:
            rejection = sieve(self.region, self.enclosure, self.method, 1, self.seed, report)
            tried, accepted, _ = rejection.measure(as_count(candidates, "candidates"), 2**60, 1e300)
        return accepted / tried

    def efficiency_density(
        self, direction: int = 0, candidates: int = 200_000, bins: int = 30
    ) -> tuple[Floats, Floats]:
        """s and E(s): the share of each cross-section along a facet's direction that is
        feasible."""
        box, cube = self.enclosure, self.region.problem.cube
        if box.is_box:
            t = np.random.default_rng(self.seed).uniform(
                box.low, box.high, (candidates, len(box.low))
            )
        else:
            t = sample(box.polytope(), candidates, rng=self.seed).points
        u, s = box.origin + t @ box.axes.T, t @ box.directions[direction]
        inside = self.region.contains(cube.to_user(u)) & (np.abs(u) <= 1).all(axis=1)
        edges = np.linspace(box.low[direction], box.high[direction], bins + 1)
        counts = np.histogram(s, edges)[0]
        return (edges[1:] + edges[:-1]) / 2, np.histogram(s[inside], edges)[0] / np.maximum(
            counts, 1
        )

    def posterior_density(self, exact: Draws) -> float:
        """The mean of p(s) between the two facets of a direction, averaged over the directions.

        If narrower bounds on the same directions raise it, they are expected to raise efficiency.
        """
        return float(
            np.mean(self._between(exact).mean(axis=0) / (self.enclosure.high - self.enclosure.low))
        )

    def truncated_mass(self, exact: Draws) -> float:
        """The share of the set that the enclosure cuts off. A slice misses all of it."""
        if self.enclosure.axes.shape[1] < len(self.region.names):
            return 1.0
        return float(1 - self._between(exact).all(axis=1).mean())

    def bias_bound(self, exact: Draws, model: Any) -> float:
        """How far truncation can move a model's mean: its range times the truncated mass."""
        low, high = self.region.predict(model, widen=False).outer
        return (high - low) * self.truncated_mass(exact)


def check_rejection(
    region: FeasibleSet, method: Rejection, *, draws: Draws | None = None, rng: Seed = None
) -> RejectionCheck:
    """``draws`` are exact ones for the principal axes and sample bounds; by default, new ones."""
    if (
        not isinstance(method, Rejection)
        or not isinstance(region, FeasibleSet)
        or region.black_boxes
    ):
        raise InputError(
            "expected BoxRejection or PolytopeRejection, and a FeasibleSet with no black box"
        )
    seed = as_seed(rng)
    return RejectionCheck(region, method, enclosure_for(region, method, seed, draws), seed)
