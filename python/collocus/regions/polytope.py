"""``Polytope``: a region bounded by linear constraints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from collocus import _core
from collocus._points import as_points, checked_names
from collocus._progress import progress
from collocus._types import Flags, Floats, PathLike, Seed, as_floats, default_names, read_only
from collocus.errors import (
    EmptyRegionError,
    InputError,
    UnboundedRegionError,
    listing,
    naming_columns,
)
from collocus.regions import programs
from collocus.regions.volume import Volume, polytope_volume

_ROUNDING = 1e-12  # Relative to the size of a constraint's terms.
_NEAR_MISS = 1e-7  # Relative to the largest number in sight; rounding explains nothing above it.
_MOST_COEFFICIENTS = 100_000_000


def _matrix(values: Any, name: str) -> Floats:
    if hasattr(values, "toarray"):
        if np.prod(values.shape, dtype=float) > _MOST_COEFFICIENTS:
            raise InputError(
                f"{name}: rows times columns is above the limit of {_MOST_COEFFICIENTS}"
            )
        values = values.toarray()
    matrix = as_floats(values, name)
    if matrix.ndim != 2:
        raise InputError(f"{name}: expected a row for each constraint, got shape {matrix.shape}")
    return matrix


def _vector(values: Any, name: str) -> Floats:
    vector = as_floats(values.toarray() if hasattr(values, "toarray") else values, name)
    if sum(size != 1 for size in vector.shape) > 1 and vector.size:
        raise InputError(
            f"{name}: expected one value for each constraint, got shape {vector.shape}"
        )
    return vector.ravel()


def _limits(bounds: Any, d: int) -> Floats:
    if hasattr(bounds, "lb"):
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    pairs = np.array((None, None) if bounds is None else bounds, dtype=object)
    if pairs.shape not in ((2,), (1, 2), (d, 2)):
        raise InputError(
            f"bounds: expected (low, high), once or {d} times, got shape {pairs.shape}"
        )
    limits = as_floats(np.where(np.equal(pairs, None), [-np.inf, np.inf], pairs), "bounds")  # type: ignore[call-overload]
    if np.isnan(limits).any():
        raise InputError("bounds: NaN is not a bound; use None or infinity for no bound")
    return np.broadcast_to(limits, (d, 2))


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Polytope:
    """The points x with ``A @ x <= b``, ``A_eq @ x == b_eq``, and each variable within ``bounds``.

    Matrices may be sparse, or None. ``bounds`` is one (low, high) for all variables or one for
    each, where None or infinity means no bound.
    """

    A: Floats
    b: Floats
    A_eq: Floats
    b_eq: Floats
    bounds: Floats
    names: tuple[str, ...]

    def __init__(
        self,
        A: object = None,
        b: object = None,
        A_eq: object = None,
        b_eq: object = None,
        *,
        bounds: object = None,
        names: Sequence[str] | None = None,
    ) -> None:
        given = {key: _matrix(m, key) for key, m in (("A", A), ("A_eq", A_eq)) if m is not None}
        if not given and np.ndim(np.array(bounds, dtype=object)) != 2:
            raise InputError("a polytope needs A and b, A_eq and b_eq, or bounds for each variable")
        d = next(iter(given.values())).shape[1] if given else len(np.array(bounds, dtype=object))
        fields = {
            "A": given.get("A", np.empty((0, d))),
            "b": _vector(() if b is None else b, "b"),
            "A_eq": given.get("A_eq", np.empty((0, d))),
            "b_eq": _vector(() if b_eq is None else b_eq, "b_eq"),
            "bounds": _limits(bounds, d),
        }
        for key, array in fields.items():
            object.__setattr__(self, key, read_only(array.copy()))
        object.__setattr__(
            self, "names", default_names(d) if names is None else checked_names(names, d)
        )
        with naming_columns(self.names):
            _core.check_polytope(self.A, self.b, self.A_eq, self.b_eq)

    def __repr__(self) -> str:
        sizes = len(self.names), len(self.b) + self._bounded().sum(), len(self.b_eq)
        return "Polytope({} variables, {} inequalities, {} equalities)".format(*sizes)

    @classmethod
    def read(cls, path: PathLike) -> Polytope:
        """Reads a polytope, or the fluxes that a metabolic network allows.

        Args:
            path: A cdd file (``.ine``), arrays (``.mat``, ``.npz``), a COBRA model (``.mat``,
                ``.json``), SBML (``.xml``, ``.sbml``), or a table whose last column is b.

        Returns:
            The polytope. Whatever in the file could be a constraint is obeyed, or refused by name.
        """
        from collocus.io.regions import read_polytope

        return cls(**read_polytope(path))

    def volume(self, *, error: float | None = None, rng: Seed = None) -> Volume:
        """Estimates the volume, in the polytope's own dimension if equalities make it flat.

        Args:
            error: The relative standard error to aim for, from 0.001 to 1. The work grows as its
                inverse square. By default it is 1%, or up to 5% where that would take long.
            rng: A seed or a NumPy Generator.

        Returns:
            An unbiased estimate, with its standard error and its ``dimension``.

        Raises:
            EmptyRegionError, UnboundedRegionError: naming the constraints or the variable at fault.
        """
        return polytope_volume(self._prepared(), error, rng)

    def _bounded(self) -> Flags:
        return np.asarray(self.bounds * [-1, 1] < np.inf)

    def inequalities(self) -> tuple[Floats, Floats]:
        """A and b, followed by a row for each finite bound."""
        variable, side = np.nonzero(self._bounded())
        if not len(side):
            return self.A, self.b
        rows = np.zeros((len(side), len(self.names)))
        rows[np.arange(len(side)), variable] = 2 * side - 1
        return np.vstack([self.A, rows]), np.r_[
            self.b, self.bounds[variable, side] * (2 * side - 1)
        ]

    def constraint_names(self) -> list[str]:
        """For the rows of ``inequalities``, and then the equalities."""
        bounds = zip(*np.nonzero(self._bounded()), strict=True)
        return [
            *(f"row {i} of A" for i in range(len(self.b))),
            *(f"the {('lower', 'upper')[side]} bound of {self.names[j]}" for j, side in bounds),
            *(f"row {i} of A_eq" for i in range(len(self.b_eq))),
        ]

    def _all_rows(self) -> tuple[Floats, Floats, Flags]:
        """The rows of ``constraint_names``, their right sides, and which are equalities."""
        a, b = self.inequalities()
        equal = np.arange(len(b) + len(self.b_eq)) >= len(b)
        return np.vstack([a, self.A_eq]), np.r_[b, self.b_eq], equal

    def _prepared(self) -> _core.Interior:
        """The polytope prepared for walks: its certified flat set, its centre and its shape.

        Raises:
            EmptyRegionError, UnboundedRegionError: naming the constraints or the variable at fault.
        """
        try:
            with naming_columns(self.names), progress() as report:
                found = _core.Interior(*self.inequalities(), self.A_eq, self.b_eq, report)
        except EmptyRegionError as error:
            names = self.constraint_names()
            culprits = listing([names[i] for i in vars(error)["rows"]])
            raise EmptyRegionError(f"the region is empty: no point satisfies {culprits}") from None
        except UnboundedRegionError as error:
            raise programs.with_direction(self, error) from None
        vars(self)["_extent"] = found.origin, np.abs(found.basis).sum(axis=1)
        return found

    @cached_property
    def _extent(self) -> tuple[Floats, Floats] | None:
        """The centre, and roughly how far each variable goes from it, if there is a centre."""
        try:
            self._prepared()
        except InputError:  # Such a region has no draws, and its points are judged on their own.
            return None
        return cast("tuple[Floats, Floats]", vars(self)["_extent"])

    def _broken(self, x: Floats, a: Floats, b: Floats, equal: Flags) -> Flags:
        def excess_at(points: Floats) -> Floats:
            return np.where(equal, np.abs(excess := points @ a.T - b), excess)

        sizes = np.abs(a.T)
        largest = sizes.max(axis=0, initial=0)
        # Any solver of the equalities spreads rounding over all the variables that they tie.
        tied = np.abs(x[..., self.A_eq.any(axis=0)]).max(axis=-1, keepdims=True, initial=0)
        excess = excess_at(x) - _ROUNDING * (np.abs(x) @ sizes + tied * (equal * largest))
        broken: Flags = ~(excess <= 0)
        if not broken.any():
            return broken
        # A variable near zero may be the difference of large ones, and carry their rounding. How
        # large they get is known only by preparing the polytope, so that is left for near misses.
        limiting = (largest > 0) & np.isfinite(b)
        reach = np.abs(b[limiting] / largest[limiting])
        scale = np.maximum(np.abs(x).max(axis=-1, keepdims=True), reach.max(initial=0))
        near = (excess <= _NEAR_MISS * scale * largest).all(axis=-1, keepdims=True)
        if not (near & broken).any() or self._extent is None:
            return broken
        centre, extent = self._extent
        # Rows that conflict by less than rounding are met no better than the centre meets them.
        leeway = _ROUNDING * ((np.abs(centre) + extent) @ sizes) + 2 * excess_at(centre).clip(0)
        return np.asarray(broken & ~(near & (excess <= leeway)))

    def violations(self, points: object) -> Flags:
        """Which constraints each point breaks by more than rounding.

        Args:
            points: One point, or a row for each, by position or by name.

        Returns:
            For each point, a flag for each of ``constraint_names``.
        """
        return self._broken(as_points(points, self.names), *self._all_rows())

    def contains(self, points: object) -> Flags:
        """Whether each point is in the polytope, up to rounding, as its own draws are.

        Args:
            points: One point, or a row for each, by position or by name.

        Returns:
            A flag for each point.
        """
        x, rows = as_points(points, self.names), self._all_rows()
        if x.ndim == 1:
            return np.asarray(~self._broken(x, *rows).any())
        parts = np.array_split(x, 1 + len(x) * (len(rows[1]) + len(self.names)) // 4_000_000)
        return np.concatenate([~self._broken(part, *rows).any(axis=1) for part in parts])
