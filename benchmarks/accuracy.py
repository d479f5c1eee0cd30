"""Error per run against the paper's PCA and pyrecombine, and how often the error bar holds.

python benchmarks/accuracy.py [seed]
"""

import sys

import numpy as np

import collocus as co
import functions
from collocus import genz
from common import DATASETS, heading, recombination, row
from published import geometric

K, DIMENSIONS, DRAWS = 50, (2, 4, 8, 16), 20
FITTED = 3  # Of those draws, the ones that also get a surrogate.
FAMILIES = genz.FAMILIES | functions.OTHERS
SMOOTH = [list(FAMILIES).index(name) for name in functions.SMOOTH]


def measure(x, seed):
    """Median errors by method and family, and error bars over true errors."""
    drawn = [functions.draw(family, x.shape[1], DRAWS, seed) for family in FAMILIES.values()]
    truth, spread = np.transpose(
        [(y.mean(axis=0), y.std(axis=0)) for y in (f(x) for f in drawn)], (1, 0, 2)
    )
    ours, pca = co.build_rule(x, K), co.build_rule(x, K, method="pca")
    finer = ours.refine(K)
    rules = [(r.nodes, r.weights) for r in (ours, finer, pca)] + [recombination(x, K)]
    errors = [
        np.median(np.abs([w @ f(nodes) for f in drawn] / truth - 1), axis=1) for nodes, w in rules
    ]
    y = np.stack([f(ours.nodes)[:, :FITTED] for f in drawn], axis=1)
    truth, spread = truth[:, :FITTED], spread[:, :FITTED]
    noise = 0.1 * spread * np.random.default_rng(seed).normal(size=y.shape)
    clean, noisy = ours.estimate(y), ours.estimate(y + noise)
    rounding = 1e-14 * np.abs(truth)
    summed, *misses = (np.abs(m - truth) + rounding for m in (ours.mean(y), clean.mean, noisy.mean))
    errors += [geometric(summed, axis=1), geometric(misses[0], axis=1)]
    return errors, [(clean.error + rounding) / misses[0], noisy.error / misses[1]]


def main(seed=2027):
    results = [
        [measure(g(100_000, p, rng=seed), seed) for p in DIMENSIONS] for g in DATASETS.values()
    ]
    errors, bars = (np.array([[r[part] for r in rs] for rs in results]) for part in (0, 1))
    rough = ("corner_peak", "continuous", "discontinuous")
    heading("error of", "smooth", *(f"smooth, p = {p}" for p in DIMENSIONS), *rough)
    for name, above, below in (
        ("PCA / kernel", 2, 0),
        ("pyrecombine / kernel", 3, 0),
        ("50 runs / refined to 100", 0, 1),
        ("weighted sum / estimate.mean", 4, 5),
    ):
        ratio = errors[:, :, above] / errors[:, :, below]
        groups = [ratio[..., SMOOTH], *ratio[..., SMOOTH].swapaxes(0, 1)]
        groups += [ratio[..., list(FAMILIES).index(family)] for family in rough]
        row(name, *(f"{geometric(group):.3g}" for group in groups))
    heading("outputs", "bar holds", "in the worst family", "median bar / true error")
    for name, ratio in (
        ("Genz", bars[:, :, 0, :6]),
        ("not Genz", bars[:, :, 0, 6:]),
        ("all, 10% noise", bars[:, :, 1]),
    ):
        holds = (ratio >= 1).mean(axis=(0, 1, 3))
        row(name, f"{holds.mean():.1%}", f"{holds.min():.1%}", f"{np.median(ratio):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
