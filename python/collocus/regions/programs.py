"""The linear programs about polytopes: which way one is unbounded, and scaling it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from collocus._progress import progress
from collocus._types import Floats
from collocus.errors import ConvergenceError, InputError, UnboundedRegionError

if TYPE_CHECKING:
    from collocus.regions.polytope import Polytope

_SECONDS = 60.0  # For one linear program.
_MOST_SCALING_ROWS = 20_000


def solve(cost: Floats, **problem: Any) -> Any:
    """HiGHS's optimum, or None if it found none. Variables are free unless ``bounds`` is given."""
    from scipy.optimize import linprog

    problem.setdefault("bounds", (None, None))
    result = linprog(cost, **problem, options={"time_limit": _SECONDS})
    return result if result.status == 0 else None


def _balanced(a: Any) -> Any:
    """Rows and columns scaled to entries near 1, since HiGHS drops those below 1e-9."""
    a = a.tocoo(copy=True)
    for _ in range(8):
        for lines, count in zip((a.row, a.col), a.shape, strict=True):
            least, most = np.full(count, np.inf), np.zeros(count)
            np.minimum.at(least, lines, np.abs(a.data))
            np.maximum.at(most, lines, np.abs(a.data))
            a.data /= np.sqrt(most[lines]) * np.sqrt(least[lines])
    return a


def with_direction(polytope: Polytope, error: UnboundedRegionError) -> UnboundedRegionError:
    """The core's verdict, saying also which way its variable goes if a program finds that."""
    from scipy import sparse

    rows, b, equal = polytope._all_rows()
    a = sparse.csr_array(rows)
    rays = _balanced(sparse.vstack([a[np.flatnonzero(b < 1e300)], -a[np.flatnonzero(equal)]]))
    j, zeros = error.column or 0, np.zeros(rays.shape[0])
    for sign, way in ((1, "grow"), (-1, "grow negative")):
        limits = [(sign, sign) if k == j else (None, None) for k in range(a.shape[1])]
        if solve(np.zeros(a.shape[1]), A_ub=rays, b_ub=zeros, bounds=limits) is not None:
            return UnboundedRegionError(
                f"the region is unbounded: {polytope.names[j]} can {way} without limit"
            )
    return error


def scaling(a: Floats, b: Floats) -> Floats:
    """The scales s that make a y <= b, with x = s y, about equally wide across every facet.

    This is the program of Li, Hegde, Oreluk, Packard and Frenklach, on squares so that a row's sign
    does not matter. It costs a linear program for each row.
    """
    if len(b) > _MOST_SCALING_ROWS:
        raise InputError(f"rounding: scaling is limited to {_MOST_SCALING_ROWS} rows, got {len(b)}")
    widths = b.copy()
    with progress() as report:
        for i, row in enumerate(a):
            report("measuring widths", i / len(b))
            widths[i] -= _needed(solve(row, A_ub=a, b_ub=b)).fun
    return scaling_for_widths(a, widths)


def _needed(result: Any) -> Any:
    if result is None:
        raise ConvergenceError("a linear program failed; use the default method and rounding")
    return result


def scaling_for_widths(a: Floats, widths: Floats) -> Floats:
    squares = (a / widths[:, None]) ** 2
    ones, zeros = np.ones((len(a), 1)), np.zeros((len(a), 1))
    limits = np.block([[-squares, ones, zeros], [squares, zeros, -ones]])
    d = a.shape[1]
    result = solve(
        np.r_[np.zeros(d), -1, 1],
        A_ub=limits,
        b_ub=np.zeros(len(limits)),
        bounds=[(1, None)] * d + [(None, None)] * 2,
    )
    return np.asarray(np.sqrt(_needed(result).x[:d]))


def bounding_box(a: Floats, b: Floats) -> list[tuple[float, float]]:
    """Each variable's range over a x <= b, a little widened for the solver's tolerance."""
    spans = []
    with progress() as report:
        for j, axis in enumerate(np.eye(a.shape[1])):
            report("measuring widths", j / a.shape[1])
            low, high = (_needed(solve(sign * axis, A_ub=a, b_ub=b)).x[j] for sign in (1, -1))
            spans.append((low - 1e-6 * (high - low), high + 1e-6 * (high - low)))
    return spans
