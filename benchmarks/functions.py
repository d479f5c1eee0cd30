"""Random test functions on the unit cube: Genz's six families, and six that are not his."""

from functools import partial

import numpy as np

from collocus import genz

SMOOTH = ("oscillatory", "gaussian_peak", "product_peak")


def softplus_ridge(x, a, u):
    return np.logaddexp(0, 3 * (x - u) @ (a * np.cos(9 * u)))


def fatigue(x, a, u):
    return (0.2 + x[:, 0]) ** (2 + 3 * u[0]) / (0.5 + x[:, -1])


def ishigami(x, a, u):
    t = 2 * np.pi * (x[:, [0, 1, -1]] - u[[0, 1, -1]])
    return np.sin(t[:, 0]) + 2 * np.sin(t[:, 1]) ** 2 + 0.1 * t[:, 2] ** 4 * np.sin(t[:, 0])


def worst_case(x, a, u):
    return (a * (x - u / 2)).max(axis=1)


def arrhenius(x, a, u):
    return np.exp(-2 / (0.5 + x @ (a / a.sum()))) * (1 + x[:, 0] * u[0])


def saturation(x, a, u):
    return np.tanh(6 * (x[:, 0] * x[:, -1] - 0.2 * u[0])) + 0.3 * np.sqrt(np.abs(x @ a))


OTHERS = {
    f.__name__: f for f in (softplus_ridge, fatigue, ishigami, worst_case, arrhenius, saturation)
}


def draw(family, p, count, seed):
    """One function of points that gives `count` outputs, each with its own random parameters."""
    rng = np.random.default_rng([seed, p])
    members = [
        partial(family, a=a, u=u)
        for a, u in (genz.random_parameters(p, rng=rng) for _ in range(count))
    ]
    return lambda x: np.column_stack([member(x) for member in members])
