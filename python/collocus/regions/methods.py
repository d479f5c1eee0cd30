"""The ways to draw from a region, each with its settings."""

from __future__ import annotations

from dataclasses import dataclass, field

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
    """The most work for one effective draw, in about microseconds. It is counted, not timed. For a
    polytope of over 1,000 dimensions it grows with their square, as the work of a step does."""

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


@dataclass(frozen=True)
class Population(Walk):
    """Points that follow the bounds in from the prior, giving each separate piece its share.

    Each of the ``chains`` is read from populations of its own. They move ``thin`` times before each
    reading, by default once, and along the variables' own axes if ``rounding`` is "none". No more
    populations are added once an effective draw costs the ``budget``, and it is an error if a
    single point does.
    """

    name = "population"


@dataclass(frozen=True, kw_only=True)
class Rejection(Sampler):
    bounds: str = "outer"
    """Where the facets stand. "outer" bounds, or the "prior", give uniform draws. "inner" bounds
    and the "sample" bounds of a pilot walk are more efficient, and may cut the set."""
    subspace: int | None = None
    """Draw only in the slice through the mean that this many principal axes span."""
    pilot: int = 1_000
    """The number of walk draws behind the principal axes and the sample bounds."""
    cuts: int = field(default=0, metadata={"least": 0})
    """Rounds of cuts that tighten each outer bound."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _one_of(self.bounds, "bounds", ("outer", "inner", "sample", "prior"))


@dataclass(frozen=True)
class BoxRejection(Rejection):
    """Independent candidates from a bounding box."""

    name = "box"


@dataclass(frozen=True)
class PolytopeRejection(Rejection):
    """Candidates from a walk in a bounding polytope."""

    name = "polytope"
    facets: int = 1_000
    """Two for each direction: the principal axes, then random ones."""
    walk: Walk = field(default_factory=Auto)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.walk, Walk) or isinstance(self.walk, Population):
            raise InputError(f"walk: expected a walk such as Billiard(), got {self.walk!r}")


SAMPLERS: tuple[type[Sampler], ...] = (
    Auto,
    Billiard,
    Coordinate,
    HitAndRun,
    Population,
    BoxRejection,
    PolytopeRejection,
)
