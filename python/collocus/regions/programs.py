"""The linear programs about polytopes: naming what is wrong with one, and scaling it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from collocus._progress import progress
from collocus._types import Floats
from collocus.errors import (
    ConvergenceError,
    EmptyRegionError,
    InputError,
    UnboundedRegionError,
    listing,
)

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


def _balanced(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Rows and columns scaled to entries near 1, since HiGHS drops those below 1e-9."""
    both = np.column_stack([a, b])
    for _ in range(8):
        for axis in (1, 0):
            sizes = np.abs(both)
            least = np.where(sizes > 0, sizes, np.inf).min(axis=axis, keepdims=True, initial=np.inf)
            most = sizes.max(axis=axis, keepdims=True, initial=0)
            both /= np.where(most > 0, np.sqrt(most) * np.sqrt(np.minimum(least, most)), 1)
    return both[:, :-1], both[:, -1]


def explained(polytope: Polytope, error: InputError) -> InputError:
    """The error that the core raised, with the constraints or the variable that cause it."""
    a, b = polytope.inequalities()
    names = polytope.constraint_names()
    if np.isneginf(b).any():
        return EmptyRegionError(f"the region is empty: no point satisfies {names[int(b.argmin())]}")
    a, b = np.vstack([a, polytope.A_eq, -polytope.A_eq]), np.r_[b, polytope.b_eq, -polytope.b_eq]
    names += names[len(names) - len(polytope.b_eq) :]
    rows = np.flatnonzero(b < 1e300)
    a, b = _balanced(a[rows], b[rows])
    # Farkas's lemma: y >= 0 with y A = 0 and y b < 0. A vertex has the fewest rows that conflict.
    proof = (
        solve(
            np.ones(len(b)),
            A_eq=np.vstack([a.T, b]),
            b_eq=np.r_[np.zeros(a.shape[1]), -1],
            bounds=(0, None),
        )
        if len(b)
        else None
    )
    if proof is not None:
        culprits = dict.fromkeys(names[i] for i in rows[proof.x > 1e-9 * proof.x.max()])
        return EmptyRegionError(
            f"the region is empty: no point satisfies {listing(list(culprits))}"
        )
    if isinstance(error, UnboundedRegionError):
        for sign in (1, -1):
            cost = sign * np.random.default_rng(0).uniform(1, 2, size=len(polytope.names))
            ray = solve(cost, A_ub=a, b_ub=np.zeros(len(a)), bounds=(-1, 1))
            if ray is not None and ray.fun < -1e-6:
                j = int(np.abs(ray.x).argmax())
                way = "grow" if ray.x[j] > 0 else "grow negative"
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
