"""Fitting a model to runs, or to a function over a prior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from collocus._points import as_points, checked_names
from collocus._progress import progress
from collocus._types import Flags, Floats, Seed, as_count, as_floats, as_list, as_seed
from collocus.errors import ConvergenceError, InputError
from collocus.regions import programs
from collocus.regions.models import (
    BlackBox,
    Linear,
    Polynomial,
    Prior,
    Quadratic,
    Rational,
    checked_prior,
)
from collocus.regions.relaxation import with_proven_denominator
from collocus.regions.scaled import Cube, Form

MAX_TERMS = 2_000
_FOLDS = 10
_LIMITS = (
    30,
    3,
    1,
    0.3,
    0.1,
    0.03,
    0.0,
)  # On the denominator's coefficients, until it is positive.


def _term_count(k: int, kind: str) -> int:
    quadratic = (k + 1) * (k + 2) // 2
    counts = {"linear": k + 1, "quadratic": quadratic, "rational": 2 * quadratic - 1}
    if kind not in counts:
        raise InputError(f"kind: expected one of {', '.join(counts)}, got {kind!r}")
    if counts[kind] > MAX_TERMS:
        raise InputError(f"a {kind} model of {k} variables is above the limit of {MAX_TERMS} terms")
    return counts[kind]


@dataclass(frozen=True)
class _Fitter:
    """Coefficients of the numerator, then of the denominator without its constant, which is 1."""

    terms: Floats
    y: Floats
    minimax: bool

    def _solve(self, design: Floats, y: Floats, limits: Floats) -> Floats:
        if self.minimax:
            ones = np.ones((len(y), 1))
            found = programs.solve(
                np.eye(1, len(limits) + 1)[0],
                A_ub=np.block([[-ones, design], [-ones, -design]]),
                b_ub=np.r_[y, -y],
                bounds=[(0, None), *zip(-limits, limits, strict=True)],
            )
            if found is None:
                raise ConvergenceError("the minimax fit failed; use loss='squares'")
            return np.asarray(found.x[1:])
        if np.isinf(limits).all():
            return np.asarray(np.linalg.lstsq(design, y, rcond=None)[0])
        from scipy.optimize import lsq_linear

        return np.asarray(lsq_linear(design, y, (-limits, limits), method="bvls").x)

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        q, r = np.linalg.qr(self.terms)
        return q, r

    @property
    def rank(self) -> int:
        sizes = np.linalg.svd(self._factors[1], compute_uv=False)
        return int(np.count_nonzero(sizes > sizes[0] * len(self.y) * np.finfo(float).eps))

    @cached_property
    def _least_squares(self) -> tuple[Floats, Floats]:
        """The coefficients from all the runs, and the residuals."""
        q, r = self._factors
        shares = self.y @ q
        return np.asarray(np.linalg.solve(r, shares), dtype=float), self.y - q @ shares

    def fit_all(self, limit: float) -> tuple[Floats, Floats]:
        if limit or self.minimax:
            return self.fit(slice(None), limit)
        return self._least_squares[0], np.eye(1, self.terms.shape[1])[0]

    def held_out_misses(self, rows: Flags, limit: float) -> Floats:
        if not (limit or self.minimax):
            q, residuals = self._factors[0][rows], self._least_squares[1][rows]
            rest = np.eye(q.shape[1]) - q.T @ q
            # Least squares need a refit only if these runs alone fix some term.
            if np.linalg.eigvalsh(rest)[0] >= 1e-8:
                return np.asarray(np.abs(residuals + q @ np.linalg.solve(rest, residuals @ q)))
        return self.misses(self.fit(~rows, limit), rows)

    def fit(self, rows: object, limit: float) -> tuple[Floats, Floats]:
        terms, y, count = self.terms[rows], self.y[rows], self.terms.shape[1]  # type: ignore[call-overload]
        below, free = np.eye(1, count)[0], np.full(count, np.inf)
        if limit == 0:
            return self._solve(terms, y, free), below
        # Sanathanan and Koerner: linear fits of N - y D, each weighted by the last denominator.
        design, limits = (
            np.c_[terms, -y[:, None] * terms[:, 1:]],
            np.r_[free, np.full(count - 1, limit)],
        )
        for _ in range(4):
            weights = 1 / np.maximum(terms @ below, 0.01)
            found = self._solve(design * weights[:, None], y * weights, limits)
            below = np.r_[1, found[count:]]
        return found[:count], below

    def misses(self, fitted: tuple[Floats, Floats], rows: object) -> Floats:
        terms = self.terms[rows]  # type: ignore[call-overload]
        return np.asarray(np.abs(terms @ fitted[0] / (terms @ fitted[1]) - self.y[rows]))  # type: ignore[call-overload]


def fit_model(
    variables: Sequence[str] | Prior,
    x: object,
    y: object,
    *,
    kind: str = "quadratic",
    loss: str = "squares",
) -> Polynomial:
    """Fits a model to runs. Its ``error`` is the largest on any run, fitted or held out.

    Args:
        variables: Their names, or their prior. With names, the prior is the range of the runs.
        x, y: The runs' inputs (n, len(variables)) and outputs (n,).
        kind: "linear", "quadratic" or "rational".
        loss: "squares" for least squares, or "minimax" for the least maximum error.
    """
    names = checked_names(listed := as_list(variables), len(listed), "variables")
    points, values = np.atleast_2d(as_points(x, names)), as_floats(y, "y").ravel()
    n, k, count = len(points), len(names), _term_count(len(names), kind)
    if loss not in ("squares", "minimax"):
        raise InputError(f"loss: expected squares or minimax, got {loss!r}")
    if len(values) != n:
        raise InputError(f"y: expected a value for each of {n} runs, got {len(values)}")
    if (bad := ~np.isfinite(np.c_[points, values]).all(axis=1)).any():
        raise InputError(f"run {bad.argmax()} holds NaN or infinity")
    if n <= count:
        raise InputError(
            f"too few runs: a {kind} model of {list(names)} needs {count + 1} to fit and "
            f"check, got {n}"
        )
    ranges = dict(zip(names, zip(points.min(axis=0), points.max(axis=0), strict=True), strict=True))
    prior = checked_prior(variables if hasattr(variables, "keys") else ranges)
    if fixed := [name for name, (low, high) in prior.items() if low == high]:
        raise InputError(f"{fixed[0]!r} does not vary, so leave it out of the model")
    cube = Cube.of(prior)
    z = np.vstack([np.ones(n), cube.from_user(points).T])
    i, j = (index[: min(count, len(index))] for index in np.triu_indices(k + 1))
    middle, size = values.mean(), np.ptp(values) or 1.0
    fitter = _Fitter((z[i] * z[j]).T, (values - middle) / size, loss == "minimax")
    if fitter.rank < len(i):
        raise InputError(
            f"too few distinct runs: they do not vary {list(names)} enough to fix a {kind} model"
        )

    def matrix(coefficients: Floats) -> Floats:
        square = np.zeros((k + 1, k + 1))
        square[i, j] = coefficients
        return (square + square.T) / 2

    for limit in _LIMITS if kind == "rational" else (0.0,):
        fitted = fitter.fit_all(limit)
        if limit == 0 or with_proven_denominator(
            Form(np.arange(k, dtype=np.int32), matrix(fitted[0]), matrix(fitted[1]))
        ):
            break
    folds = min(n, max(_FOLDS, -(-n // (n - count))))
    fold_of, error = (
        np.random.default_rng(0).permutation(n) % folds,
        fitter.misses(fitted, slice(None)).max(),
    )
    with progress() as report:
        for fold in range(folds):
            report("checking the fit", fold / folds)
            error = max(error, fitter.held_out_misses(fold_of == fold, limit).max())
    scale = 1 / np.r_[1, cube.half]
    top, bottom = (
        matrix(c) * np.outer(scale, scale)
        for c in (size * fitted[0] + middle * fitted[1], fitted[1])
    )
    origin, error = cube.centre, float(error * size)
    if kind == "rational":
        return Rational(names, top, bottom, origin=origin, error=error, prior=prior)
    if kind == "linear":
        return Linear(names, 2 * top[0, 1:], top[0, 0], origin=origin, error=error, prior=prior)
    return Quadratic(names, top, origin=origin, error=error, prior=prior)


def fit_function(
    function: Callable[[Floats], object],
    prior: Prior,
    *,
    runs: int | None = None,
    kind: str = "quadratic",
    loss: str = "squares",
    rng: Seed = 0,
) -> Polynomial:
    """Fits a model to a function from points (n, len(prior)) to values (n,), over the prior box.

    The runs, by default 20 for each term, include corners, where a fit tends to miss most.
    """
    from scipy.stats import qmc

    cube = Cube.of(checked_prior(prior))
    d, generator = len(cube.names), np.random.default_rng(as_seed(rng))
    n = 20 * _term_count(d, kind) if runs is None else as_count(runs, "runs")
    u = np.cos(np.pi * qmc.Halton(d, rng=generator).random(n))
    corners = np.unique(np.sign(u), axis=0)
    corners = generator.permutation(corners)[: n // 4]
    u[: len(corners)] = corners
    points = cube.to_user(u)
    return fit_model(prior, points, BlackBox(cube.names, function)(points), kind=kind, loss=loss)
