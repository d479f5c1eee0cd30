"""Building rules against scikit-learn and faiss: python benchmarks/clustering.py [paper|shapes]"""

import sys

import faiss
import numpy as np
from sklearn.cluster import BisectingKMeans, KMeans

import collocus as co
from common import DATASETS, best_time, duration, heading, recombination, row


def faiss_kmeans(x, k):
    model = faiss.Kmeans(
        x.shape[1], k, nredo=5, max_points_per_centroid=len(x), min_points_per_centroid=1, seed=0
    )
    model.train(x.astype(np.float32))


def compare(label, x, k):
    def ours(method):
        return best_time(lambda: co.build_rule(x, k, method=method, rng=0), 9, 0.5)

    def beside(seconds, peer):
        return f"{duration(seconds)}, {peer / seconds:.1f}x"

    five, fitted = best_time(lambda: KMeans(k, n_init=5, random_state=0).fit(x), 2, 1.0)
    five = min(five, best_time(lambda: faiss_kmeans(x, k), 2, 1.0)[0])
    one, _ = best_time(lambda: KMeans(k, n_init=1, random_state=0).fit(x), 3, 1.0)
    bisecting, _ = best_time(lambda: BisectingKMeans(k, random_state=0).fit(x))
    kmeans, rule = ours(co.KMeans(restarts=5))
    excess = f"{rule.sum_of_squares / fitted.inertia_ - 1:+.2%}"
    row(
        label,
        beside(kmeans, five),
        excess,
        beside(ours("pca")[0], bisecting),
        beside(ours("rsc")[0], one),
        beside(kernel := ours("kernel")[0], one),
        f"{best_time(lambda: recombination(x, k), 5, 1.0)[0] / kernel:.1f}x"
        if x.shape[1] < k <= 50
        else "",
    )


def main(part="all"):
    heading(
        "table",
        "k-means, 5 restarts",
        "its sum of squares",
        "PCA",
        "RSC",
        "kernel",
        "to pyrecombine",
    )
    if part != "shapes":
        for name, generate in DATASETS.items():
            for p in (2, 8, 16):
                compare(f"{name}, p = {p}", generate(100_000, p, rng=1), 50)
    if part != "paper":
        for n, p, k in ((1_000, 8, 50), (100_000, 8, 1_000), (100_000, 200, 50)):
            compare(f"normal, n = {n:,}, p = {p}, k = {k:,}", DATASETS["normal"](n, p, rng=1), k)


if __name__ == "__main__":
    main(*sys.argv[1:])
