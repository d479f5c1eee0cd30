"""Outer bounds from the semidefinite relaxation, each proven from its multipliers.

Every constraint is a form z' G z >= 0 on z = [1, u]. For any multipliers y >= 0, and any target T,
the matrix M = T - sum y G gives z' T z >= z' M z >= (d + 1) min(0, least eigenvalue of M) at every
feasible point. So a solver that stops early or fails gives a looser bound, never a false one.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from collocus._types import Floats, Integers
from collocus.errors import ConvergenceError, InputError
from collocus.regions.scaled import Form, Side, spread

MAX_COUPLED = 130
"""Variables that the models tie together. Memory grows as its fourth power: 4 GB a bound here."""
ROUNDS = 3
_CUTS_PER_ROUND = 240
_ALL_PAIRS = 25  # Above this many variables, cuts keep to pairs that share a model.
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True)
class Certificate:
    bound: float
    """Infinite if nothing was proven."""
    sides: Floats
    """Each side's multiplier."""
    faces: Floats
    """The bound's rate of change with each face of the cube: lower faces, then upper."""
    point: Floats
    """The mean of the relaxation's solution, which may be far from feasible."""


def check_certificate(bound: float, attained: float, subject: str) -> None:
    """Raises if a value that a feasible point attains is above the bound proven for all of them."""
    if attained > bound or np.isnan(bound):
        raise ConvergenceError(
            f"a feasible point contradicts the outer bound on {subject}: in scaled units it "
            f"attains {attained:.9g}, above the certificate's {bound:.9g}. No bound is given, "
            "since this is a fault in collocus or in its solver"
        )


def solve(
    cost: Floats, rows: Any, right: Floats, equalities: int, size: int
) -> tuple[Floats, Floats]:
    """Clarabel's primal and dual solutions, whatever its status. If it breaks down, they are zeros,
    which prove only what the prior does, and a ``RuntimeWarning`` gives the cause."""
    import clarabel
    from scipy.sparse import csc_matrix

    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_iter, settings.max_threads = False, 80, 1
    settings.direct_solve_method = "faer"
    settings.iterative_refinement_enable = size < 40  # It doubles the time, for the seventh digit.
    cones = [
        clarabel.ZeroConeT(equalities),
        clarabel.NonnegativeConeT(len(cost) - 1),
        clarabel.PSDTriangleConeT(size),
    ]
    quadratic = csc_matrix((len(cost), len(cost)))
    found, left = [np.zeros(len(cost)), np.zeros(len(right))], threading.Event()
    failures: list[BaseException] = []

    def work() -> None:
        try:
            solver = clarabel.DefaultSolver(quadratic, cost, rows, right, cones, settings)
            solver.set_termination_callback(
                lambda _: left.is_set() or not threading.main_thread().is_alive()
            )
            solution = solver.solve()
            found[:] = np.array(solution.x), np.array(solution.z)
        except BaseException as failure:  # A panic inside the solver is not an Exception.
            failures.append(failure)

    # On a thread of its own, a long solve leaves this one free to hear Ctrl-C.
    worker = threading.Thread(target=work)
    try:
        worker.start()
        worker.join()
    finally:
        left.set()
    for failure in failures:
        if isinstance(failure, MemoryError):
            raise failure
        warnings.warn(
            f"the semidefinite solver failed ({type(failure).__name__}: {failure}), so an outer "
            "bound is looser than it could be",
            RuntimeWarning,
            stacklevel=2,
        )
    return found[0], found[1]


def _check_coupling(dimensions: int, forms: Sequence[Form]) -> None:
    """Estimates the solver's largest block, by eliminating the least coupled variable first."""
    if dimensions <= MAX_COUPLED:
        return
    tied = np.zeros((dimensions, dimensions), dtype=bool)
    for form in forms:
        tied[np.ix_(form.variables, form.variables)] |= (form.top != 0)[1:, 1:] | (form.unit != 0)[
            1:, 1:
        ]
    while len(tied) > MAX_COUPLED:
        least = tied.sum(axis=1).argmin()
        if tied[least].sum() > MAX_COUPLED:
            raise InputError(
                f"the models tie {tied[least].sum()} variables together, and outer bounds are "
                f"limited to {MAX_COUPLED}"
            )
        tied = np.delete(np.delete(tied | np.outer(tied[least], tied[least]), least, 0), least, 1)


class Relaxation:
    """The set-up that all bounds over one set share. Its methods may run on several threads."""

    def __init__(self, dimensions: int, sides: Sequence[Side]) -> None:
        _check_coupling(dimensions, [side.form for side in sides])
        self.size, self.sides = dimensions + 1, list(sides)
        self.lower = np.tril_indices(self.size)
        self.weights = np.where(self.lower[0] == self.lower[1], 1, np.sqrt(2))
        matrices = [self._loosened(side) for side in sides]
        self.columns = [
            self._column(s.form.variables, m) for s, m in zip(sides, matrices, strict=True)
        ]
        # Products of two affine functions that are both nonnegative are constraints too.
        faces = [
            np.eye(self.size)[0] + sign * row for sign in (1, -1) for row in np.eye(self.size)[1:]
        ]
        for side, matrix in zip(sides, matrices, strict=True):
            if side.form.bottom is None and not matrix[1:, 1:].any() and not side.width:
                faces.append(np.zeros(self.size))
                faces[-1][np.r_[0, side.form.variables + 1]] = np.r_[
                    matrix[0, 0], 2 * matrix[0, 1:]
                ]
        self.factors = np.array(faces)
        self.squares = [(j, j + dimensions) for j in range(dimensions)]
        self.square_columns = [self._product(pair) for pair in self.squares]

    @staticmethod
    def _loosened(side: Side) -> Floats:
        bound = side.bound + side.sign * (side.form.noise + _ROUNDING * abs(side.bound))
        return side.sign * (bound * side.form.unit - side.form.top)

    def _column(self, variables: Integers, matrix: Floats) -> tuple[Integers, Floats]:
        """A symmetric matrix on [1, u[variables]], as entries of the solver's triangle."""
        at = np.r_[0, variables + 1]
        i, j = np.nonzero((matrix != 0) & (at[:, None] >= at))
        entries = at[i] * (at[i] + 1) // 2 + at[j]
        return entries, matrix[i, j] * self.weights[entries]

    def _product(self, pair: tuple[int, int]) -> tuple[Integers, Floats]:
        a, b = self.factors[list(pair)]
        variables = np.flatnonzero(np.abs(a[1:]) + np.abs(b[1:]))
        outer = np.outer(a[np.r_[0, variables + 1]], b[np.r_[0, variables + 1]])
        return self._column(variables, (outer + outer.T) / 2)

    def _matrix(self, triangle: Floats) -> Floats:
        matrix = np.zeros((self.size, self.size))
        matrix[self.lower] = matrix.T[self.lower] = triangle / self.weights
        return matrix

    def _violated(
        self, moments: Floats, used: Integers, known: set[tuple[int, int]]
    ) -> list[tuple[int, int]]:
        values = np.triu(self.factors @ moments @ self.factors.T, 1)
        if self.size > _ALL_PAIRS:
            pattern = self._matrix(np.bincount(used, minlength=len(self.weights)).astype(float))
            touches = self.factors[:, 1:] != 0
            values[(touches @ (pattern[1:, 1:] == 0) @ touches.T)] = 0
        order = np.argsort(values, axis=None)[: _CUTS_PER_ROUND + len(known)]
        pairs = [divmod(int(at), len(values)) for at in order if values.flat[at] < -1e-6]
        return [pair for pair in pairs if pair not in known][:_CUTS_PER_ROUND]

    def _prove(
        self, target: Form | None, cuts: list[tuple[int, int]]
    ) -> tuple[Certificate, list[tuple[int, int]]]:
        """Minimises r such that r unit - top - sum y G is positive semidefinite."""
        from scipy.sparse import csc_matrix

        form = target or Form(np.empty(0, np.int32), np.zeros((1, 1)))
        if len(form.variables) > MAX_COUPLED:
            _check_coupling(self.size - 1, [form])
        columns = [
            self._column(form.variables, -form.unit),
            *self.columns,
            *self.square_columns,
            *map(self._product, cuts),
        ]
        used, values = (np.concatenate(part) for part in zip(*columns, strict=True))
        count, owners = (
            len(columns),
            np.repeat(np.arange(len(columns)), [len(c[0]) for c in columns]),
        )
        triangle = np.zeros(len(self.weights))
        entries, top = self._column(form.variables, form.top)
        triangle[entries] = top
        # With no target, the bound is on the margin, and the widths' multipliers sum to 1.
        widths = np.array([side.width for side in self.sides] if target is None else [])
        fixed, free = int(target is None), np.arange(1, count)
        cells = (
            np.r_[np.zeros(len(widths), int), free - 1 + fixed, used + count - 1 + fixed],
            np.r_[free[: len(widths)], free, owners],
        )
        rows = csc_matrix(
            (np.r_[widths, -np.ones(count - 1), values], cells),
            (count - 1 + fixed + len(triangle), count),
        )
        right = np.r_[np.ones(fixed), np.zeros(count - 1), -triangle]
        y, dual = (
            np.nan_to_num(part, posinf=0, neginf=0)
            for part in solve(np.eye(1, count)[0], rows, right, fixed, self.size)
        )

        y[1:] = np.maximum(y[1:], 0)
        terms = values * y[owners]
        least = np.linalg.eigvalsh(
            self._matrix(-triangle - np.bincount(used, terms, len(triangle)))
        )[0]
        slack = self.size * max(0, _ROUNDING * (np.abs(terms).sum() + np.abs(top).sum()) - least)
        bound = y[0] + slack / form.least_bottom
        if target is None:
            total = widths @ y[1 : 1 + len(widths)]
            bound = bound / total if total > 0 else -np.inf if bound < 0 else np.inf
        moments = self._matrix(dual[-len(triangle) :])
        moments /= moments[0, 0] if moments[0, 0] > 1e-12 else np.inf
        pairs, faces = np.array([*self.squares, *cuts]), np.zeros(len(self.factors))
        np.add.at(
            faces,
            pairs,
            y[1 + len(self.sides) :, None]
            * np.maximum(self.factors @ moments[0], 0)[pairs[:, ::-1]],
        )
        certificate = Certificate(
            float(bound), y[1 : 1 + len(self.sides)], faces[: 2 * self.size - 2], moments[0, 1:]
        )
        return certificate, self._violated(moments, np.r_[used, entries], set(cuts))

    def bound(
        self, target: Form | None, rounds: int = ROUNDS, enough: float = -np.inf
    ) -> Certificate:
        """Bounds the target from above, or with none the margin, which takes denominators as 1.

        Each round adds the most violated products, unless the bound has come down to ``enough``.
        """
        cuts: list[tuple[int, int]] = []
        found: list[Certificate] = []
        for _ in range(rounds + 1):
            certificate, more = self._prove(target, cuts)
            gain = found[-1].bound - certificate.bound if found else np.inf
            found.append(certificate)
            if not more or certificate.bound <= enough or abs(gain) < 1e-5:
                break
            cuts += more
        return min(found, key=lambda certificate: certificate.bound)


def with_proven_denominator(form: Form) -> Form | None:
    """The form with a positive bound on its denominator over the cube, or None if there is none."""
    if form.bottom is None:
        return form
    least = form.bottom[0, 0] - spread(form.bottom)
    if least < 0.1 and form.bottom[0, 0] > 0:
        alone = Form(np.arange(len(form.variables), dtype=np.int32), -form.bottom)
        proven = Relaxation(len(form.variables), []).bound(alone, enough=-0.1).bound
        check_certificate(proven, -form.bottom[0, 0], "a denominator")
        least = max(least, -proven)
    if least <= 1e-9 * np.abs(form.bottom).sum():
        return None
    return replace(form, least_bottom=least, noise=form.noise / least**2)
