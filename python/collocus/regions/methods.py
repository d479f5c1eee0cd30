"""The ways to draw from a region, each with its settings."""

from __future__ import annotations

from dataclasses import dataclass

from collocus._options import Options
from collocus.errors import InputError


@dataclass(frozen=True)
class Sampler(Options):
    """A way to draw from a region."""


def _one_of(value: str, name: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise InputError(f"{name}: expected one of {', '.join(allowed)}, got {value!r}")


@dataclass(frozen=True, kw_only=True)
class Walk(Sampler):
    chains: int = 4
    """Chains run in parallel, so use at least as many as there are cores."""
    thin: int | None = None
    """Steps between draws. By default, enough for an effective sample size of n / 3 or more."""
    rounding: str = "covariance"
    """"covariance" from a warm-up; "scaling" by the linear program of Li et al.; or "none"."""
    budget: float = 200_000.0
    """The most work for one effective draw, in about microseconds. It is counted, not timed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _one_of(self.rounding, "rounding", ("covariance", "scaling", "none"))


@dataclass(frozen=True)
class Auto(Walk):
    """Tries the methods in a pilot run, and keeps the one with the least work an effective draw."""

    name = "auto"


@dataclass(frozen=True)
class Billiard(Walk):
    """Straight paths that reflect at the boundary."""

    name = "billiard"


@dataclass(frozen=True)
class Coordinate(Walk):
    """Moves along one axis at a time. A step is a sweep over all of them."""

    name = "coordinate"


@dataclass(frozen=True)
class HitAndRun(Walk):
    """Moves along chords in random directions. A step is as many moves as there are dimensions."""

    name = "hit-and-run"


SAMPLERS: tuple[type[Sampler], ...] = (Auto, Billiard, Coordinate, HitAndRun)
