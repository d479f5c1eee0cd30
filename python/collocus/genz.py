"""Genz's six families of test functions on the unit cube, in any dimension.

Each takes points ``x`` of shape (n, p), or one point of shape (p,). ``a`` sets the difficulty and
``u`` the position; either may be a number or have length p. The defaults are those of Eggels,
Crommelin and Witteveen: a = 1, and u = 1/2 except in ``oscillatory``, where it is 0.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from collocus._types import Floats, Seed, Value, as_count, as_floats, as_seed
from collocus.errors import InputError

Family: TypeAlias = Callable[..., Value]


def _parameter(value: object, p: int, name: str) -> Floats:
    array = as_floats(value, name)
    if array.shape not in ((), (p,)):
        raise InputError(f"{name}: expected a number or {p} values, got shape {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name}: must be finite, got {value}")
    return np.broadcast_to(array, (p,))


def _arguments(x: object, a: object, u: object) -> tuple[Floats, Floats, Floats]:
    points = as_floats(x, "x")
    if points.ndim == 0 or points.shape[-1] == 0:
        raise InputError(f"x: expected shape (n, p) or (p,), got {points.shape}")
    return points, _parameter(a, points.shape[-1], "a"), _parameter(u, points.shape[-1], "u")


def _value(result: object) -> Value:
    array = np.asarray(result, dtype=np.float64)
    return array if array.ndim else float(array)


def oscillatory(x: object, a: object = 1.0, u: object = 0.0) -> Value:
    """cos(2 pi u_1 + sum a x)."""
    x, a, u = _arguments(x, a, u)
    return _value(np.cos(2 * np.pi * u[0] + x @ a))


def gaussian_peak(x: object, a: object = 1.0, u: object = 0.5) -> Value:
    """exp(-sum a^2 (x - u)^2)."""
    x, a, u = _arguments(x, a, u)
    return _value(np.exp(-((x - u) ** 2) @ a**2))


def continuous(x: object, a: object = 1.0, u: object = 0.5) -> Value:
    """exp(-sum a |x - u|)."""
    x, a, u = _arguments(x, a, u)
    return _value(np.exp(-np.abs(x - u) @ a))


def product_peak(x: object, a: object = 1.0, u: object = 0.5) -> Value:
    """prod 1 / (a^-2 + (x - u)^2)."""
    x, a, u = _arguments(x, a, u)
    return _value(np.prod(a**2 / (1 + (a * (x - u)) ** 2), axis=-1))


def corner_peak(x: object, a: object = 1.0, u: object = 0.5) -> Value:
    """(1 + sum a x)^-(p + 1). It ignores ``u``."""
    x, a, u = _arguments(x, a, u)
    return _value((1 + x @ a) ** -(len(a) + 1))


def discontinuous(x: object, a: object = 1.0, u: object = 0.5) -> Value:
    """exp(sum a x), but 0 where x_1 > u_1 or x_2 > u_2."""
    x, a, u = _arguments(x, a, u)
    return _value(np.where((x[..., :2] > u[:2]).any(axis=-1), 0, np.exp(x @ a)))


FAMILIES: dict[str, Family] = {
    family.__name__: family
    for family in (oscillatory, gaussian_peak, continuous, product_peak, corner_peak, discontinuous)
}
"""In the order of the paper's Table 1."""


def random_parameters(p: int, *, rng: Seed = None) -> tuple[Floats, Floats]:
    """``a`` uniform on [0.3, 1] x 4 / sqrt(p), as hard at any p, and ``u`` on [0.2, 0.8]."""
    p = as_count(p, "p")
    generator = np.random.default_rng(as_seed(rng))
    return generator.uniform(0.3, 1, p) * 4 / np.sqrt(p), generator.uniform(0.2, 0.8, p)


def _corner_peak_integral(a: Floats) -> float:
    """The sum over 2^p corners cancels badly, so this uses s^-(p+1) = int t^p e^-st dt / p!."""
    from scipy.integrate import quad
    from scipy.special import exprel, gammaln

    def log_integrand(log_t: Floats) -> Floats:
        t = np.exp(log_t)
        factors = np.log(exprel(-np.multiply.outer(t, a))).sum(axis=-1)
        return np.asarray((len(a) + 1) * log_t - t - gammaln(len(a) + 1) + factors)

    grid = np.linspace(-40 - np.log1p(a.max()), np.log(200 + 4 * len(a)), 2000)
    heights = log_integrand(grid)
    low, high = grid[heights > heights.max() - 40][[0, -1]]
    area = quad(
        lambda s: float(np.exp(log_integrand(np.asarray(s)))),
        low - 0.1,
        high + 0.1,
        epsabs=0,
        epsrel=1e-12,
        limit=200,
    )
    return float(area[0])


def integral(family: str | Family, p: int, a: object = 1.0, u: object = None) -> float:
    """The exact integral of a family over [0, 1]^p, for a > 0 and 0 <= u <= 1."""
    from scipy.special import erf, exprel

    name = getattr(family, "__name__", family)
    if name not in FAMILIES:
        raise InputError(f"family: expected one of {', '.join(FAMILIES)}, got {name!r}")
    p = as_count(p, "p")
    a = _parameter(a, p, "a")
    u = _parameter((0.0 if name == "oscillatory" else 0.5) if u is None else u, p, "u")
    if a.min() <= 0 or u.min() < 0 or u.max() > 1:
        raise InputError("the exact integral needs a > 0 and 0 <= u <= 1")
    if name == "corner_peak":
        return _corner_peak_integral(a)
    if name == "oscillatory":
        return float(np.cos(2 * np.pi * u[0] + a.sum() / 2) * np.prod(np.sinc(a / (2 * np.pi))))
    if name == "discontinuous":
        ends = np.where(np.arange(p) < 2, u, 1)
        return float(np.prod(ends * exprel(a * ends)))
    sides = np.array([a * u, a * (1 - u)])
    if name == "gaussian_peak":
        return float(np.prod(erf(sides).sum(axis=0) * np.sqrt(np.pi) / (2 * a)))
    if name == "continuous":
        return float(np.prod(-np.expm1(-sides).sum(axis=0) / a))
    return float(np.prod(a * np.arctan(sides).sum(axis=0)))
