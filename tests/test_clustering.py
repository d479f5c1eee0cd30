"""The paper's four rules against a plain reading of the paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import collocus as co
import paper
from collocus import datasets

SETS = [datasets.normal, datasets.beta, datasets.polynomial]


def table(generate, n, p):
    return generate(n, p, rng=p) * np.logspace(0, 3, p) + 7


def assert_same_clusters(rule, labels):
    assert len(set(zip(rule.labels, labels, strict=True))) == len(set(labels)) == len(rule)


@pytest.mark.parametrize("generate", SETS)
@pytest.mark.parametrize(
    ("n", "p", "k"), [(300, 1, 9), (20_000, 3, 40), (2_000, 17, 25), (60, 40, 30)]
)
def test_pca_matches_the_paper(generate, n, p, k):
    x = table(generate, n, p)
    assert_same_clusters(co.build_rule(x, k, method="pca"), paper.pca(x, k))


def test_pca_threshold_stops_early():
    x = table(datasets.polynomial, 3000, 4)
    rule = co.build_rule(x, 500, method=co.PCA(alpha=0.05))
    assert len(rule) < 500
    assert_same_clusters(rule, paper.pca(x, 500, alpha=0.05))


def test_pca_resolves_tight_clusters_far_apart():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 2)) * 1e-7 + np.repeat([[0, 0], [1, 0.3], [0.2, 1]], 300, axis=0)
    assert_same_clusters(co.build_rule(x, 12, method="pca"), paper.pca(x, 12))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("generate", SETS)
def test_rsc_matches_the_paper_step_by_step(generate, seed):
    x = table(generate, 800, 3)
    rule = co.build_rule(x, 12, method=co.RSC(steps=80), rng=seed)
    assert_same_clusters(rule, paper.rsc(x, 12, 80, seed))


def test_rsc_chooses_enough_steps_and_refuses_too_few():
    x = table(datasets.beta, 5000, 2)
    assert len(co.build_rule(x, 400, method="rsc", rng=0)) == 400
    with pytest.raises(co.InputError, match="at least 803"):
        co.build_rule(x, 400, method=co.RSC(steps=500))


@pytest.mark.parametrize("generate", SETS)
def test_kmeans_is_as_good_as_plain_kmeans(generate):
    x = table(generate, 6000, 3)
    rule = co.build_rule(x, 8, method=co.KMeans(restarts=10), rng=0)
    assert rule.sum_of_squares < 1.005 * paper.kmeans_squares(x, 8, 3, np.random.default_rng(0))


@pytest.mark.parametrize(("n", "method"), [(3000, "kmeans"), (30_000, co.KMeans(tolerance=0))])
@pytest.mark.parametrize("k", [15, 200])
def test_kmeans_ends_with_every_row_at_its_nearest_centre(n, method, k):
    x = datasets.normal(n, 2, rng=0)
    rule = co.build_rule(x, k, method=method, rng=0)
    assert_array_equal(rule.labels, paper.nearest(x, rule.nodes))


@pytest.mark.parametrize("method", ["pca", "kmeans", "rsc"])
def test_nodes_and_weights_follow_equations_14_and_15(method):
    x = table(datasets.polynomial, 7000, 4)
    rule = co.build_rule(x, 20, method=method, rng=1)
    assert rule.rows is None
    assert_allclose(rule.weights, np.bincount(rule.labels) / len(x))
    assert_allclose(rule.nodes, [x[rule.labels == c].mean(axis=0) for c in range(20)])
    gaps = (x - rule.nodes[rule.labels]) / np.ptp(x, axis=0)
    assert rule.sum_of_squares == pytest.approx((gaps**2).sum())


def test_nearest_weights_follow_section_3_4():
    x = datasets.normal(4000, 3, rng=0)
    rule = co.build_rule(x, 20, method=co.PCA(nearest_weights=True))
    assert_array_equal(rule.nodes, co.build_rule(x, 20, method="pca").nodes)
    assert_allclose(rule.weights, np.bincount(paper.nearest(x, rule.nodes)) / len(x))


def test_random_rows_are_a_simple_random_sample():
    x = datasets.normal(40, 2, rng=0)
    rules = [co.build_rule(x, 5, method="random", rng=seed) for seed in range(800)]
    assert stats.chisquare(np.bincount(np.concatenate([r.rows for r in rules]))).pvalue > 0.01
    assert_array_equal(rules[0].nodes, x[rules[0].rows])
    assert_allclose(rules[0].weights, 0.2)
    assert_array_equal(rules[0].labels, paper.nearest(x, rules[0].nodes))


def test_random_rows_are_unbiased_under_row_weights():
    x, weights = np.arange(30.0), np.r_[np.linspace(1, 5, 29), 60]
    rules = [co.build_rule(x, 6, method="random", weights=weights, rng=s) for s in range(800)]
    means = [rule.mean(rule.nodes[:, 0]) for rule in rules]
    assert stats.ttest_1samp(means, np.average(x, weights=weights)).pvalue > 0.01


@pytest.mark.parametrize("generate", SETS)
def test_kmeans_with_many_centres_is_as_good_as_plain_kmeans(generate):
    x = table(generate, 9000, 3)
    rule = co.build_rule(x, 130, method=co.KMeans(restarts=3), rng=0)
    assert rule.sum_of_squares < 1.005 * paper.kmeans_squares(x, 130, 1, np.random.default_rng(0))


@pytest.mark.parametrize(("n", "p"), [(400, 150), (90, 300)])
def test_pca_matches_the_paper_on_wide_tables(n, p):
    x = np.random.default_rng(p).random((n, p))
    assert_same_clusters(co.build_rule(x, 12, method="pca"), paper.pca(x, 12))


def test_kmeans_finds_small_remote_groups():
    rng, shares = np.random.default_rng(0), np.arange(1, 101) ** -1.3
    groups, noise = (
        rng.choice(100, 20_000, p=shares / shares.sum()),
        rng.normal(0, 0.3, (20_000, 3)),
    )
    x = rng.normal(0, 20, (100, 3))[groups] + noise
    planted = ((noise / np.ptp(x, axis=0)) ** 2).sum()
    assert co.build_rule(x, 100, method="kmeans", rng=0).sum_of_squares < 1.1 * planted
