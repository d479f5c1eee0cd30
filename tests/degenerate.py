"""Random degenerate systems A x = b, x >= 0, and what a linear program says of them."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import collocus as co

KINDS = ("signs", "integers", "scaled signs", "scaled integers")
LARGEST_EXPONENT = 20


def system(seed):
    """A and b of 9 to 80 variables. b comes from a 0/1 point, so many bounds hold with equality.

    One system in ten has a right side changed, which often empties it, and one in ten lacks the
    row of ones that keeps the others bounded.
    """
    rng = np.random.default_rng(seed)
    n = rng.integers(9, 81)
    shape = rng.integers(n // 3, n), n
    largest = 4 if "integers" in KINDS[seed % 4] else 1
    a = rng.integers(1, largest + 1, shape) * rng.choice([-1, 1], shape, p=[0.35, 0.65])
    a *= rng.random(shape) < (
        rng.uniform(3, 7) / n if rng.random() < 0.6 else rng.uniform(0.1, 0.6)
    )
    if rng.random() < 0.9:
        a = np.vstack([a, np.ones(n, int)])
    b = a @ (rng.random(n) < rng.uniform(0.05, 0.6))
    if rng.random() < 0.1:
        b[rng.integers(len(b))] += rng.choice([-1, 1])
    return a.astype(float), b.astype(float)


def polytope(seed):
    """The system as it is given to collocus: for half of the seeds, scaled by powers of two."""
    a, b = system(seed)
    if "scaled" in KINDS[seed % 4]:
        rng = np.random.default_rng([seed, 1])
        rows, columns = (
            2.0 ** rng.integers(-LARGEST_EXPONENT, LARGEST_EXPONENT + 1, size) for size in a.shape
        )
        a, b = rows[:, None] * a * columns, rows * b
    return co.Polytope(A_eq=a, b_eq=b, bounds=(0, None))


def truth(seed):
    """The dimension, or "empty" or "unbounded", by HiGHS on the system before it is scaled.

    The program of Freund, Roundy and Todd (1985) maximises sum t for A (t + u) = s b, with s >= 1,
    u >= 0 and 0 <= t <= 1. Then t is 1 for each variable that can be positive, and 0 for the rest.
    """
    a, b = system(seed)
    m, n = a.shape
    found = linprog(
        np.r_[-np.ones(n), np.zeros(n + 1)],
        A_eq=sparse.csc_array(np.c_[a, a, -b]),
        b_eq=np.zeros(m),
        bounds=[(0, 1)] * n + [(0, None)] * n + [(1, None)],
    )
    if found.status == 2:
        return "empty"
    if not (a[-1] == 1).all():
        ray = linprog(-np.ones(n), A_eq=a, b_eq=np.zeros(m), bounds=(0, 1))
        if ray.fun < -0.5:
            return "unbounded"
    moving = found.x[:n] > 0.5
    return int(moving.sum() - np.linalg.matrix_rank(a[:, moving])) if moving.any() else 0
