"""Walking out from a known point of a set that can only be tested, by slice sampling (Neal 2003).

Many walkers move in step, so that a black box sees whole batches of points. A move shrinks a
bracket toward the walker until it meets the set, so the set may be far smaller than the prior.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from collocus._progress import Report, progress
from collocus._types import Floats
from collocus.draws import Draws, checked_draws

if TYPE_CHECKING:
    from collocus.regions.feasible import FeasibleSet
    from collocus.regions.methods import Walk

_BRACKET = 8.0  # In standard deviations, which covers most chords.
_MOST_SHRINKS = 100  # They narrow a bracket about 1e20 times, past all the digits of a double.
_WALKERS_PER_VARIABLE = 40  # Enough to fix every variance to within a third.
_LEAST_WALKERS = 400
_MOST_ROUNDS = 60
_MILD = 2.0  # A change of variance that leaves the frame as good as it was.
_MOST_MEMORY = 0.3  # A correlation between draws that leaves half of them effective.
_MOVE_WORK = 20.0  # About microseconds, for one walker's move.


class _Walkers:
    def __init__(self, region: FeasibleSet, start: Floats, seed: int, report: Report) -> None:
        half = region.problem.cube.half
        self.region, self.report, self.generator = region, report, np.random.default_rng(seed)
        self.moving = np.flatnonzero(half > 0)
        self.frame = np.diag(half[self.moving])
        """Its rows are the axes, each one standard deviation long."""
        count = max(_LEAST_WALKERS, _WALKERS_PER_VARIABLE * len(self.moving))
        self.points = np.tile(start, (count, 1))

    def _move(self, directions: Floats) -> None:
        steps = np.zeros_like(self.points)
        steps[:, self.moving] = directions
        left = np.arange(len(self.points))
        low = -_BRACKET * self.generator.random(len(left))
        high = low + _BRACKET
        for _ in range(_MOST_SHRINKS):
            t = self.generator.uniform(low, high)
            tried = self.points[left] + t[:, None] * steps[left]
            inside = self.region.contains(tried)
            self.points[left[inside]] = tried[inside]
            low, high = np.where(t < 0, t, low)[~inside], np.where(t < 0, high, t)[~inside]
            if not len(left := left[~inside]):
                return

    def sweep(self, times: int, stage: str, done: float, turned: bool = False) -> None:
        """Moves along each axis in turn. Random directions instead find the way out of a corner."""
        shape = len(self.points), len(self.frame)
        for _ in range(times):
            for axis in self.frame:
                self.report(stage, done)
                self._move(self.generator.normal(size=shape) @ self.frame if turned else axis)

    def leave(self, start: Floats) -> bool:
        """Puts the walkers that are still at the start with others. False if none has left it."""
        gone = (self.points != start).any(axis=1)
        if gone.any():
            self.points[~gone] = self.generator.choice(self.points[gone], (~gone).sum())
        return bool(gone.any())

    def in_frame(self, points: Floats) -> Floats:
        centred = (points - points.mean(axis=0))[:, self.moving]
        return np.asarray(np.linalg.solve(self.frame.T, centred.T).T)

    def reshape(self, rounded: bool) -> bool:
        """Fits the frame to the walkers. Returns whether it fitted them already."""
        least = 1e-8  # Walkers that are stuck along an axis must not make the frame singular.
        z = self.in_frame(self.points)
        covariance = z.T @ z / len(z) + least * np.eye(len(self.moving))
        if not rounded:
            covariance = np.diag(covariance.diagonal())
        self.frame = np.linalg.cholesky(covariance).T @ self.frame
        return bool(np.abs(np.log(np.linalg.eigvalsh(covariance))).max() < np.log(_MILD))

    def memory(self, before: Floats) -> float:
        """The greatest correlation of a coordinate, or of its square, with its earlier value."""
        old, new = (np.hstack([z, z**2]) for z in map(self.in_frame, (before, self.points)))
        old, new = old - old.mean(axis=0), new - new.mean(axis=0)
        sizes = np.linalg.norm(old, axis=0) * np.linalg.norm(new, axis=0)
        return float(((old * new).sum(axis=0) / sizes).max()) if sizes.all() else 1.0

    def warm_up(self, start: Floats, method: Walk) -> tuple[int, bool]:
        """The sweeps in which walkers forget their place, and whether the budget allowed that."""
        sweeps, rounded = 1, method.rounding != "none"
        for turn in range(_MOST_ROUNDS):
            before = self.points.copy()
            turned = turn % 2 == 1
            self.sweep(sweeps, "walking out from the start", turn / (turn + 5), turned)
            if not self.leave(start) or not self.reshape(rounded) or turned:
                continue
            if self.memory(before) < _MOST_MEMORY:
                return sweeps, True
            if 2 * sweeps * len(self.moving) * _MOVE_WORK > method.budget:
                break
            sweeps *= 2
        return 1, False


def walk_from(region: FeasibleSet, start: Floats, n: int, method: Walk, seed: int) -> Draws:
    """Uniform draws from the part of the set that walks reach from ``start``, which is in it."""
    with progress() as report, threadpool_limits(1, "blas"):  # Its threads change the last bits.
        walkers = _Walkers(region, start, seed, report)
        sweeps, mixed = walkers.warm_up(start, method)
        if mixed:  # The walkers began at one point, so they are given time to lose all trace of it.
            walkers.sweep(4 * sweeps, "walking out from the start", 1)
        thin, each = method.thin or sweeps, -(-n // len(walkers.points))
        points = np.empty((len(walkers.points), each, len(start)))
        for i in range(each):
            walkers.sweep(thin if mixed else 0, "drawing", i / each)
            points[:, i] = walkers.points
    result = {
        "points": points.reshape(-1, len(start))[:n],
        "chains": min(method.chains, n),
        "method": "slice",
        "thin": thin,
        "efficiency": (1 - _MOST_MEMORY) / (1 + _MOST_MEMORY) / sweeps,
        "approximation": "only the start led to the set, so separate pieces may be missing",
        "converged": mixed,
    }
    return checked_draws(result, region.names)
