"""``Polytope``: a region bounded by linear constraints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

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
from collocus.regions.methods import Walk
from collocus.regions.volume import Volume, polytope_volume

_ROUNDING = 1e-12  # Relative to the size of a constraint's terms.
_NEAR_MISS = 1e-7  # Relative to the largest number in sight; rounding explains nothing above it.
_MOST_COEFFICIENTS = 100_000_000
_LEAST_SPARSE_VARIABLES = 200  # With fewer, dense rows are as quick, and SciPy need not be loaded.


def _matrix(values: Any, name: str) -> Any:
    if hasattr(values, "tocsr") and values.ndim == 2 and values.dtype.kind in "biuf":
        return values.tocsr().astype(float)
    if hasattr(values, "toarray"):
        values = values.toarray()
    matrix = as_floats(values, name)
    if matrix.ndim != 2:
        raise InputError(f"{name}: expected a row for each constraint, got shape {matrix.shape}")
    return matrix


def _stored(matrices: list[Any]) -> list[Any]:
    """Copies of the matrices: all sparse if they and the bounds are mostly zeros, or all dense."""
    d, rows = matrices[0].shape[1], sum(matrix.shape[0] for matrix in matrices)
    nonzeros = sum(m.nnz if hasattr(m, "nnz") else np.count_nonzero(m) for m in matrices)
    if d >= _LEAST_SPARSE_VARIABLES and 8 * nonzeros <= (rows + d) * d:
        from scipy import sparse

        copies = [sparse.csr_array(matrix, copy=True) for matrix in matrices]
        for copy in copies:
            copy.sum_duplicates()
            copy.eliminate_zeros()
        return copies
    if rows * d > _MOST_COEFFICIENTS:
        raise InputError(f"A: rows times columns is above the limit of {_MOST_COEFFICIENTS}")
    return [read_only(m.toarray() if hasattr(m, "toarray") else m.copy()) for m in matrices]


def _dense(matrix: Any) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else read_only(matrix.toarray())


def _stacked(top: Any, bottom: Any) -> Any:
    if isinstance(top, np.ndarray):
        return np.vstack([top, bottom])
    from scipy import sparse

    return sparse.vstack([top, bottom], format="csr")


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

    A polytope keeps what was worked out for its first draws, so later ones cost only the walk.
    """

    _a: Any
    b: Floats
    _a_eq: Any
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
        arrays = {
            "b": _vector(() if b is None else b, "b"),
            "b_eq": _vector(() if b_eq is None else b_eq, "b_eq"),
            "bounds": _limits(bounds, d),
        }
        for key, array in arrays.items():
            object.__setattr__(self, key, read_only(array.copy()))
        matrices = _stored([given.get(key, np.empty((0, d))) for key in ("A", "A_eq")])
        vars(self).update(zip(("_a", "_a_eq"), matrices, strict=True))
        object.__setattr__(
            self, "names", default_names(d) if names is None else checked_names(names, d)
        )
        with naming_columns(self.names):
            _core.check_polytope(self._a, self.b, self._a_eq, self.b_eq)

    @cached_property
    def A(self) -> Floats:
        """The rows of the inequalities, as a dense array."""
        return _dense(self._a)

    @cached_property
    def A_eq(self) -> Floats:
        """The rows of the equalities, as a dense array."""
        return _dense(self._a_eq)

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles leave the preparation behind."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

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

    @classmethod
    def from_cobra(cls, model: object) -> Polytope:
        """The fluxes that a ``cobra.Model`` allows, as it now stands.

        Args:
            model: The model. Linear constraints that were added on its fluxes are obeyed.

        Returns:
            The polytope, with a variable for each reaction.

        Raises:
            InputError: naming a variable that is no flux, or a constraint that is not on fluxes.
        """
        from collocus.io.regions import cobra_model

        return cls(**cobra_model.read(model))

    def _same_as(self, other: Polytope) -> bool:
        pairs = zip(self._all_rows(), other._all_rows(), strict=True)
        return self.names == other.names and all(
            type(x) is type(y) and x.shape == y.shape and not (x != y).sum() for x, y in pairs
        )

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
        a, b = self._inequalities()
        return _dense(a), b

    def _inequalities(self) -> tuple[Any, Floats]:
        """The same, sparse if the polytope is."""
        variable, side = np.nonzero(self._bounded())
        if not len(side):
            return self._a, self.b
        signs, cells = 2.0 * side - 1, (np.arange(len(side)), variable)
        rows: Any
        if isinstance(self._a, np.ndarray):
            rows = np.zeros((len(side), len(self.names)))
            rows[cells] = signs
        else:
            rows = type(self._a)((signs, cells), shape=(len(side), len(self.names)))
        return _stacked(self._a, rows), np.r_[self.b, self.bounds[variable, side] * signs]

    def constraint_names(self) -> list[str]:
        """For the rows of ``inequalities``, and then the equalities."""
        bounds = zip(*np.nonzero(self._bounded()), strict=True)
        return [
            *(f"row {i} of A" for i in range(len(self.b))),
            *(f"the {('lower', 'upper')[side]} bound of {self.names[j]}" for j, side in bounds),
            *(f"row {i} of A_eq" for i in range(len(self.b_eq))),
        ]

    def _all_rows(self) -> tuple[Any, Floats, Flags]:
        """The rows of ``constraint_names``, their right sides, and which are equalities."""
        a, b = self._inequalities()
        equal = np.arange(len(b) + len(self.b_eq)) >= len(b)
        return _stacked(a, self._a_eq), np.r_[b, self.b_eq], equal

    def _prepared(self) -> _core.Interior:
        """The polytope prepared for walks: its certified flat set, its centre and its shape.

        Raises:
            EmptyRegionError, UnboundedRegionError: naming the constraints or the variable at fault.
        """
        return self._interior

    @cached_property
    def _interior(self) -> _core.Interior:
        try:
            with naming_columns(self.names), progress() as report:
                return _core.Interior(*self._inequalities(), self._a_eq, self.b_eq, report)
        except EmptyRegionError as error:
            names = self.constraint_names()
            culprits = listing([names[i] for i in vars(error)["rows"]])
            raise EmptyRegionError(f"the region is empty: no point satisfies {culprits}") from None
        except UnboundedRegionError as error:
            raise programs.with_direction(self, error) from None

    def _sampler(self, method: Walk, n: int) -> _core.PolytopeSampler:
        """The polytope rounded for this walk. The last one is kept, as each may be large."""
        key = replace(method, thin=None)
        kept: tuple[Walk, _core.PolytopeSampler] | None = vars(self).get("_kept")
        if kept is None or kept[0] != key:
            interior, scales = self._prepared(), np.empty(0)
            if method.rounding == "scaling" and interior.a.size:
                scales = programs.scaling(interior.a, interior.b)
            with progress() as report:
                kept = key, _core.PolytopeSampler(interior, method, scales, n, report)
            vars(self)["_kept"] = kept
        return kept[1]

    @cached_property
    def _extent(self) -> tuple[Floats, Floats] | None:
        """The centre, and roughly how far each variable goes from it, if there is a centre."""
        try:
            found = self._prepared()
        except InputError:  # Such a region has no draws, and its points are judged on their own.
            return None
        return found.origin, np.abs(found.basis).sum(axis=1)

    def _broken(self, x: Floats, a: Any, b: Floats, equal: Flags) -> Flags:
        def excess_at(points: Floats) -> Floats:
            return np.asarray(np.where(equal, np.abs(excess := points @ a.T - b), excess))

        sizes = abs(a.T)
        largest = _dense(sizes.max(axis=0)).ravel() if len(b) else np.zeros(0)
        # Any solver of the equalities spreads rounding over all the variables that they tie.
        tied = np.abs(x[..., abs(self._a_eq).sum(axis=0) > 0]).max(
            axis=-1, keepdims=True, initial=0
        )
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
