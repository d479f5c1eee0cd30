"""The volume of a feasible set or a polytope."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from collocus import _core
from collocus._progress import progress
from collocus._types import Seed, as_count, as_number, as_seed
from collocus.errors import InputError
from collocus.regions import reaching
from collocus.regions.methods import Auto

if TYPE_CHECKING:
    from collocus.regions.feasible import FeasibleSet

_PILOT_WORK = 3e8  # About nanoseconds.
_LARGEST_LOG = 700  # Beyond this, the value itself leaves the range of doubles.


@dataclass(frozen=True, repr=False)
class Volume:
    """In the product of the variables' units, over those whose prior is not a single value.

    A flat polytope is measured within its own plane, as a segment is by its length.
    """

    log_value: float
    """The natural logarithm, which stays in range when the value does not."""
    log_share: float
    """The same for the share of the prior box. It is NaN for a polytope, which has none."""
    relative_error: float
    """One standard error."""
    dimension: int | None = None
    """For a polytope, the dimension in which it is measured."""

    @property
    def value(self) -> float:
        return float(np.exp(self.log_value))

    @property
    def error(self) -> float:
        return self.value * self.relative_error

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        if self.dimension is not None:
            size = f"10^{self.log_value / np.log(10):.2f}"
            if abs(self.log_value) < _LARGEST_LOG:
                size = f"{self.value:.4g}"
            return f"Volume({size} +- {self.relative_error:.1%}, of dimension {self.dimension})"
        share = f"10^{self.log_share / np.log(10):.2f} of the prior"
        return f"Volume({self.value:.4g} +- {self.error:.2g}, {share})"


def volume(region: FeasibleSet, points: int | None, rng: Seed) -> Volume:
    """By counting where candidates from the prior pass often enough, and else by a population."""
    d, seed, half = len(region.names), as_seed(rng), region.problem.cube.half
    size = max(16_000, 64 * (d + 1)) if points is None else as_count(points, "points")
    native, tried, accepted = reaching.native(region), 0, 0
    with progress() as report:
        if not region.black_boxes:
            sieve = _core.Rejection(
                native, np.zeros(d), np.eye(d), None, Auto(), np.empty(0), 1, seed, report
            )
            # Each chain stops on work alone: stopping on successes would bias their share.
            tried, accepted, _ = sieve.measure(2_000 * size, 2**60, _PILOT_WORK * size / 16_000)
        if accepted >= size / 16:
            log_share, error = np.log(accepted / tried), np.sqrt(1 / accepted - 1 / tried)
        else:
            reaching.require_a_point(region)
            log_share, error = native.volume(size, seed, reaching.oracle(region), report)
    if not np.isfinite(error):
        raise reaching.not_reached(region)
    return Volume(
        float(log_share + np.log(2 * half[half > 0]).sum()), float(log_share), float(error)
    )


def polytope_volume(interior: _core.Interior, error: float | None, rng: Seed) -> Volume:
    """By annealed importance sampling, from a narrow Gaussian to the uniform law."""
    if error is not None and not as_number(error, "error") > 0:
        raise InputError(f"error: must be positive, got {error}")
    with progress() as report:
        log_value, found, dimension = _core.polytope_volume(
            interior, error or 0.0, as_seed(rng), report
        )
    return Volume(log_value, np.nan, found, dimension)
