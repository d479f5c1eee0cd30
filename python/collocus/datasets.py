"""The generated data sets of Eggels, Crommelin and Witteveen."""

from __future__ import annotations

import numpy as np

from collocus._types import Floats, Seed, as_count, as_floats, as_seed
from collocus.errors import InputError

MAX_VALUES = 2_000_000_000


def _start(n: int, p: int, rng: Seed) -> tuple[np.random.Generator, tuple[int, int]]:
    n, p = as_count(n, "n"), as_count(p, "p")
    if max(n, p) * p > MAX_VALUES:
        raise InputError(f"{n} rows of {p} columns is above the limit of {MAX_VALUES:,} values")
    return np.random.default_rng(as_seed(rng)), (n, p)


def _to_unit_cube(x: Floats) -> Floats:
    x -= x.min(axis=0)
    span = x.max(axis=0)
    x /= np.where(span > 0, span, 1)
    return x


def _correlated_normal(generator: np.random.Generator, n: int, correlation: Floats) -> Floats:
    # Unlike a Cholesky factor, the symmetric root exists for singular matrices such as rho = 1.
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -1e-10:
        raise InputError(
            "rho: the correlation matrix is not positive semidefinite "
            f"(its least eigenvalue is {values[0]:.3g})"
        )
    root = (vectors * np.sqrt(np.where(values > 1e-14, values, 0))) @ vectors.T
    return np.asarray(generator.standard_normal((n, len(correlation))) @ root)


def normal(n: int, p: int, *, rng: Seed = None) -> Floats:
    """Normal, with correlations 1 / (|i - j| + 1) (equation 21), rescaled to [0, 1]."""
    generator, (n, p) = _start(n, p, rng)
    correlation = 1 / (np.abs(np.subtract.outer(np.arange(p), np.arange(p))) + 1.0)
    return _to_unit_cube(_correlated_normal(generator, n, correlation))


def beta(n: int, p: int, *, rng: Seed = None) -> Floats:
    """Independent Beta(2, 5) columns (equation 22), rescaled to [0, 1]."""
    generator, shape = _start(n, p, rng)
    return _to_unit_cube(generator.beta(2, 5, shape))


def polynomial(n: int, p: int, *, rng: Seed = None) -> Floats:
    """Powers 1 to p of one U(-2, 2) variable, plus noise (equation 23), rescaled to [0, 1]."""
    generator, (n, p) = _start(n, p, rng)
    if p > 1000:
        raise InputError(f"p: powers above 1000 overflow, got {p}")
    powers = np.cumprod(np.broadcast_to(generator.uniform(-2, 2, (n, 1)), (n, p)), axis=1)
    return _to_unit_cube(powers + 0.5 * generator.standard_normal((n, p)))


def copula_beta(
    n: int, p: int, *, rho: object = 0.0, alpha: float = 2, beta: float = 5, rng: Seed = None
) -> Floats:
    """Beta(alpha, beta) columns joined by a Gaussian copula (equation 24), not rescaled.

    ``rho`` is the correlation between every two of the underlying normals, or their (p, p) matrix.
    """
    from scipy.special import betaincinv, ndtr

    generator, (n, p) = _start(n, p, rng)
    if not (0 < alpha < np.inf and 0 < beta < np.inf):
        raise InputError(f"alpha and beta must be positive, got {alpha} and {beta}")
    correlation = as_floats(rho, "rho")
    if not (np.abs(correlation) <= 1 + 1e-12).all():
        raise InputError(f"rho: correlations must be from -1 to 1, got {rho}")
    if correlation.ndim == 0:
        correlation = np.where(np.eye(p, dtype=bool), 1.0, correlation)
    if correlation.shape != (p, p):
        raise InputError(f"rho: expected a number or shape {(p, p)}, got {correlation.shape}")
    if not (np.allclose(correlation, correlation.T) and np.allclose(np.diag(correlation), 1)):
        raise InputError("rho: a correlation matrix is symmetric, with ones on its diagonal")
    return np.asarray(betaincinv(alpha, beta, ndtr(_correlated_normal(generator, n, correlation))))
