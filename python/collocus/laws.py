"""``joint``: correlated inputs from their marginal laws, by a Gaussian copula."""

from __future__ import annotations

import itertools
import warnings
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from collocus._points import is_frame
from collocus._types import Floats, Integers, Seed, as_count, as_floats, as_number, as_seed
from collocus.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

SCRAMBLES = 16
"""Independent scrambles in one table. Their spread gives the table's error to within a fifth."""

_ORIGIN = "collocus row order"  # The key in a DataFrame's attrs for its columns' checksums.
_SCORES = np.linspace(-7.5, 7.5, 6_000)  # Beyond these, a normal law has no mass.
_MASS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_TERMS = 200  # An even number, and many, for the steps of discrete laws.
_QUADRATURE = 1e-6  # The error of a correlation that is summed over those scores.
_ROUNDING = 1e-9  # Of a correlation.
_TAIL = 1e-15  # Beyond this probability, quantile functions lose their digits.


def _quantiles(law: Any, levels: Floats) -> Floats:
    quantile = law.ppf if hasattr(law, "ppf") else law.icdf
    return np.asarray(quantile(np.clip(levels, _TAIL, 1 - _TAIL)), dtype=float)


def _values(law: Any, levels: Floats) -> Floats | Integers:
    """The quantiles, as whole numbers if the law has no others."""
    values = _quantiles(law, levels)
    is_whole = hasattr(law, "pmf") and (values % 1 == 0).all() and (np.abs(values) < 2**53).all()
    return values.astype(np.int64) if is_whole else values


@dataclass(frozen=True, eq=False, repr=False)
class Joint:
    """A sampler: ``joint(n, rng)`` gives a DataFrame of ``n`` rows.

    Attributes:
        laws: Each input's marginal law, by name.
        normal_correlation: The correlations of the copula's normal variables.
    """

    laws: Mapping[str, Any]
    normal_correlation: Floats

    def __repr__(self) -> str:
        return f"Joint({', '.join(self.laws)})"

    def __call__(self, n: int, rng: Seed = None) -> pd.DataFrame:
        """Draws ``n`` rows by scrambled Sobol points (Owen 1995), which err less than random."""
        import pandas as pd
        from scipy.special import ndtr, ndtri
        from scipy.stats import qmc

        n, generator = as_count(n, "n"), np.random.default_rng(as_seed(rng))
        ends = np.linspace(0, n, SCRAMBLES + 1).round().astype(int)
        with warnings.catch_warnings():
            # Any number of points is unbiased, though a power of two is balanced best.
            warnings.filterwarnings("ignore", "The balance properties")
            cube = np.vstack(
                [
                    qmc.Sobol(len(self.laws), bits=52, rng=generator).random(size)
                    for size in np.diff(ends).tolist()
                ]
            )
        # The principal axes come first, where Sobol's coordinates are most even.
        variances, axes = np.linalg.eigh(self.normal_correlation)
        root = (axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1]
        levels = ndtr(ndtri(np.clip(cube, _TAIL, 1 - _TAIL)) @ root.T)
        table = pd.DataFrame(
            {
                name: _values(law, u)
                for (name, law), u in zip(self.laws.items(), levels.T, strict=True)
            }
        )
        table.attrs[_ORIGIN] = _checksums(table)
        return table


def _checksums(table: pd.DataFrame) -> list[int]:
    columns = (values.to_numpy() for _, values in table.items())
    return [zlib.crc32(x.tobytes()) for x in columns if x.dtype.kind in "if"]


def independent_blocks(table: pd.DataFrame) -> int:
    """How many equal and independent parts a table has, or 0 unless ``joint`` drew its rows.

    pandas passes ``attrs`` on to sorted and filtered copies, so a column must also be as it was.
    """
    drawn = table.attrs.get(_ORIGIN)
    return SCRAMBLES if drawn and set(drawn) & set(_checksums(table)) else 0


def _matrix(correlation: Any, names: list[str]) -> Floats:
    """The correlations in any of the forms that ``joint`` takes, as a checked matrix."""
    p = len(names)
    matrix = np.eye(p)
    if isinstance(correlation, Mapping):
        for pair, value in correlation.items():
            if not (
                isinstance(pair, tuple)
                and len(set(pair)) == len(pair) == 2
                and set(pair) <= set(names)
            ):
                raise InputError(f"correlation: {pair!r} is not a pair of the inputs {names}")
            i, j = map(names.index, pair)
            if matrix[i, j] not in (0, value):
                raise InputError(f"correlation: {pair!r} is given twice")
            matrix[i, j] = matrix[j, i] = as_number(value, f"correlation[{pair!r}]")
    elif is_frame(correlation) and set(correlation.columns) == set(correlation.index) >= set(names):
        matrix = as_floats(correlation.loc[names, names].to_numpy(), "correlation")
    elif correlation is not None:
        given = as_floats(correlation, "correlation")
        matrix = np.where(matrix > 0, 1.0, given) if given.ndim == 0 else given
    if matrix.shape != (p, p):
        raise InputError(f"correlation: expected {p} by {p} for {names}, got shape {matrix.shape}")
    for i, j in itertools.combinations_with_replacement(range(p), 2):
        wanted = 1 if i == j else matrix[j, i]
        if not (abs(matrix[i, j]) <= 1 + _ROUNDING and abs(matrix[i, j] - wanted) <= _ROUNDING):
            raise InputError(
                f"correlation: that of {names[i]} and {names[j]} is {matrix[i, j]:g}, but the "
                "matrix must be "
                "symmetric, with 1 on its diagonal and values from -1 to 1"
            )
    return matrix


def _require_semidefinite(matrix: Floats, names: list[str], fault: str) -> None:
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] < -_ROUNDING:
        involved = [
            name for name, part in zip(names, np.abs(axes[:, 0]), strict=True) if part > 0.1
        ]
        raise InputError(f"correlation: {fault}; those among {', '.join(involved)} conflict")


def _standardised(name: str, law: Any, by_rank: bool) -> Floats:
    """The input or its rank at each of ``_SCORES``, with mean 0 and variance 1."""
    from scipy.special import ndtr

    x = _quantiles(law, ndtr(_SCORES))
    if by_rank:
        level = np.unique(x, return_inverse=True)[1]
        shares = np.bincount(level, _MASS)
        x = (np.cumsum(shares) - shares / 2)[level]
    elif not np.isfinite(law.var() if hasattr(law, "var") else law.variance()):
        raise InputError(
            f"correlation: {name} has no finite variance, so it has no linear correlation; use "
            "rank correlations"
        )
    if np.ptp(x) == 0:
        raise InputError(f"correlation: {name} is constant, so it has none")
    x = x - _MASS @ x
    return np.asarray(x / np.sqrt(_MASS @ x**2))


def _hermite_series(x: Floats) -> Floats:
    """A function of ``_SCORES`` in the orthonormal Hermite polynomials of degree 1 and up."""
    series, before, current = [], np.ones_like(_SCORES), _SCORES
    for degree in range(1, _TERMS + 1):
        series.append(_MASS @ (x * current))
        following = (_SCORES * current - np.sqrt(degree) * before) / np.sqrt(degree + 1)
        before, current = current, following
    return np.array(series)


def _normal_correlations(laws: dict[str, Any], wanted: Floats, kind: str) -> Floats:
    """Nataf's transformation (Liu and Der Kiureghian 1986), by Mehler's series for each pair."""
    from scipy.optimize import brentq

    names, result = list(laws), np.eye(len(laws))
    paired = np.flatnonzero(np.count_nonzero(wanted, axis=0) > 1)
    values = {i: _standardised(names[i], laws[names[i]], kind == "rank") for i in paired}
    series = {i: _hermite_series(x) for i, x in values.items()}
    for i, j in zip(*np.nonzero(np.triu(wanted, 1)), strict=True):
        # The extremes come from inputs that move as one, or against each other (Hoeffding 1940).
        least, most = _MASS @ (values[i] * values[j][::-1]), _MASS @ (values[i] * values[j])
        if not least - _QUADRATURE <= wanted[i, j] <= most + _QUADRATURE:
            raise InputError(
                f"correlation: the laws of {names[i]} and {names[j]} allow {kind} correlations "
                f"from {least:.3g} to {most:.3g} only, not {wanted[i, j]:g}"
            )
        # Two more terms, odd and even, stand for the rest of the series and make its ends exact.
        start = np.polynomial.Polynomial(np.r_[0, series[i] * series[j]])
        below, above = least - start(-1), most - start(1)
        reached = np.polynomial.Polynomial([*start.coef, (above - below) / 2, (above + below) / 2])
        end = np.sign(wanted[i, j])
        is_extreme = abs(wanted[i, j]) > abs(reached(end)) - _ROUNDING
        result[i, j] = result[j, i] = end if is_extreme else brentq(reached - wanted[i, j], -1, 1)
    return result


def joint(
    laws: Mapping[str, Any], correlation: Any = None, *, kind: Literal["rank", "linear"] = "rank"
) -> Joint:
    """Joins marginal laws into a sampler of correlated inputs, which serves as samples.

    Args:
        laws: A SciPy law for each input, by name, such as ``{"u": stats.weibull_min(2, scale=9)}``.
        correlation: A matrix in the order of ``laws``; a DataFrame with their names; a dict such as
            ``{("u", "hs"): 0.8}``, where other pairs have none; or one number for every pair.
        kind: "rank" for Spearman's correlations, or "linear" for Pearson's.

    Returns:
        A sampler of DataFrames, to be called as ``sampler(n, rng)``.

    Raises:
        InputError: The matrix is not positive semidefinite, or these laws cannot reach it.

    >>> from scipy import stats
    >>> table = joint({"a": stats.norm(), "b": stats.expon()}, 0.6)(4096, 0)
    >>> print(round(table.corr("spearman").loc["a", "b"], 2))
    0.6
    """
    if kind not in ("rank", "linear"):
        raise InputError(f"kind: expected 'rank' or 'linear', got {kind!r}")
    if not isinstance(laws, Mapping) or not laws:
        raise InputError(
            f"laws: expected a dict from each input's name to its SciPy law, got {laws!r}"
        )
    named = {str(name): law for name, law in laws.items()}
    for name, law in named.items():
        try:
            median = _quantiles(law, np.array(0.5))
        except (AttributeError, TypeError):
            raise InputError(
                f"laws: {name} needs a SciPy law with all its parameters, got {law!r}"
            ) from None
        if median.ndim or not np.isfinite(median):
            raise InputError(f"laws: {name} must be the law of one number, with valid parameters")
    wanted = _matrix(correlation, list(named))
    _require_semidefinite(wanted, list(named), "the matrix is not positive semidefinite")
    normal = _normal_correlations(named, wanted, kind)
    _require_semidefinite(normal, list(named), "a Gaussian copula cannot reach it with these laws")
    return Joint(named, normal)
