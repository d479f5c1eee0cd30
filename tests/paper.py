"""The paper's clustering methods in plain NumPy, written from its text and sharing no code."""

import itertools

import numpy as np
from scipy.optimize import brentq


def scaled(x):
    return (x - x.min(axis=0)) / np.ptp(x, axis=0)


def uniforms(seed):
    """The core's random stream 0: SplitMix64."""

    def scramble(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    step = 0x9E3779B97F4A7C15
    state = scramble(scramble((seed + step) % 2**64))
    while True:
        state = (state + step) % 2**64
        yield ((scramble(state) >> 12) + 0.5) / 2**52


def nearest(z, centres):
    return ((z[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def labels_of(clusters):
    labels = np.empty(sum(map(len, clusters)), dtype=int)
    for number, rows in enumerate(clusters):
        labels[rows] = number
    return labels


def split_widest(z, clusters):
    rows = clusters.pop(np.argmax([z[c].var(axis=0).sum() for c in clusters]))
    centred = z[rows] - z[rows].mean(axis=0)
    side = centred @ np.linalg.svd(centred, full_matrices=False)[2][0] > 0
    clusters += [rows[side], rows[~side]]


def pca(x, k, alpha=0):
    z, clusters = scaled(x), [np.arange(len(x))]
    threshold = alpha * z.var(axis=0).sum()
    while len(clusters) < k and max(z[c].var(axis=0).sum() for c in clusters) > threshold:
        split_widest(z, clusters)
    return labels_of(clusters)


def rsc(x, k, steps, seed):
    z, clusters = scaled(x), [np.arange(len(x))]
    rate = brentq(lambda r: (np.exp(-3 * r) - np.exp(-r * steps / 2)) / r - (k - 2), 1e-9, 5)

    def merge_cost(pair):
        centre = z[np.concatenate([clusters[c] for c in pair])].mean(axis=0)
        return max(np.linalg.norm(z[clusters[c]].mean(axis=0) - centre) for c in pair)

    for t, u in zip(range(2, steps + 1), uniforms(seed), strict=False):
        chance = (
            1 if len(clusters) == 1 else 0 if len(clusters) == k else (1 + np.exp(-rate * t)) / 2
        )
        if u < chance:
            split_widest(z, clusters)
        else:
            a, b = min(itertools.combinations(range(len(clusters)), 2), key=merge_cost)
            clusters[a] = np.concatenate([clusters[a], clusters.pop(b)])
    while len(clusters) < k:
        split_widest(z, clusters)
    return nearest(z, np.array([z[c].mean(axis=0) for c in clusters]))


def kmeans_squares(x, k, restarts, rng):
    """The least sum of squares that k-means++ finds."""
    z, best = scaled(x), np.inf
    for _ in range(restarts):
        centres = z[[rng.integers(len(z))]]
        while len(centres) < k:
            chance = ((z - centres[nearest(z, centres)]) ** 2).sum(axis=1)
            centres = np.vstack([centres, z[rng.choice(len(z), p=chance / chance.sum())]])
        labels = None
        while not np.array_equal(labels, labels := nearest(z, centres)):
            centres = np.array([z[labels == c].mean(axis=0) for c in range(k)])
        best = min(best, ((z - centres[labels]) ** 2).sum())
    return best
