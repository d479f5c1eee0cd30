"""Tests of draws against exact laws, shared by every way of sampling."""

import numpy as np
from scipy import stats

SIGMAS = 4.5


def worst_z(values, expected):
    """The largest error of a column's mean, in standard errors from batch means."""
    batches = np.array([part.mean(axis=0) for part in np.array_split(values, 50)])
    return np.max(
        np.abs(values.mean(axis=0) - expected) / (batches.std(axis=0, ddof=1) / np.sqrt(50))
    )


def has_moments(points, mean, variance):
    return max(worst_z(points, mean), worst_z((points - mean) ** 2, variance)) < SIGMAS


def same_law(points, exact):
    """Kolmogorov-Smirnov tests on each axis, the diagonal and the radius, of well-thinned draws."""

    def views(x):
        z = (x - exact.mean(axis=0)) / exact.std(axis=0)
        return np.c_[z, z.sum(axis=1), (z**2).sum(axis=1)]

    return stats.ks_2samp(views(points[::5]), views(exact)).pvalue.min() > 1e-4


def by_rejection(inside, low, high, candidates=400_000):
    x = np.random.default_rng(0).uniform(low, high, (candidates, len(low)))
    return x[inside(x)]
