"""Timing and table helpers for the benchmarks."""

import math
import time
import warnings

import numpy as np

from collocus import datasets

DATASETS = {"normal": datasets.normal, "beta": datasets.beta, "polynomial": datasets.polynomial}


def best_time(work, repeats=5, budget=3.0):
    """The least time of up to `repeats` calls, stopping after `budget` seconds, and the result."""
    time.sleep(0.15)  # Lets the previous library's threads stop spinning.
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def effective_draws(points, chains):
    """ArviZ's effective sample size of the worst coordinate or centred squared coordinate."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz

    x = points[:, points.std(axis=0) > 0]
    x = np.hstack([x, (x - x.mean(axis=0)) ** 2])
    return min(float(arviz.ess(column.reshape(chains, -1), method="mean")) for column in x.T)


def recombination(x, k):
    """pyrecombine's nodes and weights, of the highest degree that fits in k runs."""
    import pyrecombine

    degree = max(d for d in range(1, k) if math.comb(x.shape[1] + d, d) <= k)
    rows, weights = pyrecombine.recombine(x, degree=degree)
    return x[rows], weights / weights.sum()


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
