"""Quadrature rules in one dimension. Nodes ascend within [0, 1], and weights sum to 1."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from collocus._types import Floats

Line: TypeAlias = tuple[Floats, Floats]


def _from_recurrence(diagonal: Floats, beside: Floats) -> Line:
    """Golub and Welsch's Gauss rule, from the recurrence of the orthonormal polynomials."""
    from scipy.linalg import eigh_tridiagonal

    nodes, vectors = eigh_tridiagonal(diagonal, beside)
    return nodes.astype(np.float64), vectors[0] ** 2


def gauss_jacobi(count: int, alpha: float, beta: float) -> Line:
    """Gauss's rule for the Beta(alpha, beta) law."""
    # SciPy's roots_jacobi overflows for narrow laws and many points; the recurrence does not.
    n, total = np.arange(1.0, count), alpha + beta
    s = 2 * n + total - 2
    diagonal = np.r_[alpha / total, (1 + (alpha - beta) * (total - 2) / (s * (s + 2))) / 2]
    ratio = np.r_[1, (n[1:] + total - 2) / (s[1:] - 1)][: count - 1]
    beside = np.sqrt(n * (n + alpha - 1) * (n + beta - 1) * ratio / (s + 1)) / s
    return _from_recurrence(diagonal, beside)


def gauss_for_values(count: int, values: Floats, mass: Floats) -> Line:
    """Gauss's rule for weighted values, by Lanczos iteration; shorter if few are distinct."""
    low, span = values.min(), np.ptp(values) or 1.0
    x = (values - low) / span
    basis, diagonal, beside = [np.sqrt(mass / mass.sum())], [], []
    for _ in range(count):
        vector = x * basis[-1]
        diagonal.append(vector @ basis[-1])
        for earlier in 2 * basis:
            vector -= (vector @ earlier) * earlier
        beside.append(np.linalg.norm(vector))
        if beside[-1] < 1e-12:
            break
        basis.append(vector / beside[-1])
    nodes, weights = _from_recurrence(np.array(diagonal), np.array(beside[:-1]))
    return low + span * nodes, weights


def _chebyshev_points(intervals: int) -> Floats:
    return np.asarray((1 + np.sin(np.pi * np.linspace(-0.5, 0.5, intervals + 1))) / 2)


def clenshaw_curtis(count: int) -> Line:
    if count == 1:
        return np.array([0.5]), np.ones(1)
    even = np.arange(0, count, 2)
    moments = np.zeros(count)
    moments[even] = 1 / (1 - even**2)
    weights = np.fft.irfft(moments, 2 * count - 2)[:count]
    weights[1:-1] *= 2
    return _chebyshev_points(count - 1), weights


def fejer(count: int) -> Line:
    """Fejér's second rule: the Clenshaw-Curtis nodes without the two ends."""
    odd = np.arange(1, count + 1, 2)
    series = np.zeros(2 * count + 2)
    series[odd] = 1 / odd
    sines = -np.fft.rfft(series).imag[1 : count + 1]
    weights = 2 * np.sin(np.pi * np.arange(1, count + 1) / (count + 1)) * sines / (count + 1)
    return _chebyshev_points(count + 1)[1:-1], weights
