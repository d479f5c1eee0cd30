"""The kernel rule, and refining, repairing and previewing rules."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co
from collocus import datasets, genz

X = datasets.normal(20_000, 4, rng=3)


def smooth(x):
    parameters = [genz.random_parameters(x.shape[1], rng=seed) for seed in range(5)]
    families = (genz.oscillatory, genz.gaussian_peak, genz.product_peak)
    return np.column_stack([f(x, a, u) for f in families for a, u in parameters])


def error(rule, x):
    return np.median(np.abs(rule.mean(smooth(rule.nodes)) / smooth(x).mean(axis=0) - 1))


@pytest.mark.parametrize("generate", [datasets.normal, datasets.beta, datasets.polynomial])
@pytest.mark.parametrize(
    ("p", "k"), [(1, 2), (1, 60), (2, 3), (2, 50), (2, 300), (8, 9), (16, 17), (16, 50), (60, 70)]
)
def test_k_real_rows_with_positive_weights_and_exact_means(generate, p, k):
    x = generate(10_000, p, rng=1)
    rule = co.build_rule(x, k)
    assert len(set(rule.rows)) == k
    assert_array_equal(rule.nodes, x[rule.rows])
    assert rule.weights.min() > 0
    assert rule.weights.sum() == pytest.approx(1, abs=1e-13)
    # A combination of columns that varies by less than 1e-7 of the whole counts as a constant.
    _, spreads, axes = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), full_matrices=False)
    miss = axes @ ((rule.mean(rule.nodes) - x.mean(axis=0)) / x.std(axis=0))
    varies = spreads > 2e-7 * np.linalg.norm(spreads)
    assert_allclose(miss[varies], 0, atol=1e-12 if varies.all() else 1e-10)
    assert_allclose(miss, 0, atol=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(2, 120), st.integers(1, 60))
def test_discrete_heavy_tailed_and_weighted_tables(seed, p, n, k):
    rng = np.random.default_rng(seed)
    kinds = [
        rng.integers(0, 3, n),
        rng.standard_cauchy(n),
        rng.random(n) < 0.05,
        rng.lognormal(0, 2, n),
    ]
    x = np.column_stack([kinds[j] for j in rng.integers(0, 4, p)]).astype(float)
    weights = rng.lognormal(0, 2, n)
    rule = co.build_rule(x, k, weights=weights)
    assert len(rule) == min(k, len(np.unique(x, axis=0)))
    assert rule.weights.min() > 0
    if k > p:
        assert_allclose(
            rule.mean(rule.nodes),
            np.average(x, axis=0, weights=weights),
            atol=1e-11 * np.abs(x).max(),
        )


def test_a_rare_category_gets_its_probability():
    rare = np.arange(len(X)) == 777
    rule = co.build_rule(np.c_[X, rare], 20)
    assert rule.weights[rule.rows == 777] == pytest.approx([1 / len(X)])


def test_it_beats_clustering_and_keeps_improving():
    errors = [error(co.build_rule(X, k), X) for k in (5, 20, 50, 150, 400)]
    assert errors[2] < error(co.build_rule(X, 50, method="pca"), X) / 50
    assert (np.diff(np.log(errors)) < -1).all()


def test_fewer_runs_than_inputs_still_beat_random_rows():
    x = datasets.normal(10_000, 16, rng=0)
    random = np.median([error(co.build_rule(x, 8, method="random", rng=s), x) for s in range(9)])
    assert error(co.build_rule(x, 8), x) < random


def test_fatigue_moments_of_the_hindcast(data):
    x = pd.read_csv(data / "metocean/coastDat2_oneyear.csv", sep=";").iloc[:, 2:].to_numpy()
    rule = co.build_rule(x, 50)
    for power, tolerance in ((4, 5e-4), (10, 0.02)):
        load = x[:, 0] ** power / x[:, 1]
        assert rule.mean(load[rule.rows]) == pytest.approx(load.mean(), rel=tolerance)


@pytest.mark.parametrize("p", [2, 4])
def test_the_noise_option_evens_the_weights(p):
    plain, noisy = (co.build_rule(X[:, :p], 50, method=co.Kernel(noise)) for noise in (0, 0.3))
    assert 1 / 50 < noisy.weights @ noisy.weights < 1.2 / 50 < plain.weights @ plain.weights
    assert noisy.refine(10).noise == 0.3


@pytest.mark.parametrize("method", ["kernel", "pca", "random"])
def test_refining_keeps_every_run_and_lowers_the_error(method):
    rule = co.build_rule(X, 30, method=method, rng=0)
    finer = rule.refine(50)
    assert len(np.unique(finer.nodes, axis=0)) == 80
    assert_array_equal(finer.nodes[:30], rule.nodes)
    assert finer.weights.min() >= 0
    assert finer.weights[30:].min() > 0
    assert_allclose(finer.mean(finer.nodes), X.mean(axis=0), atol=1e-13)
    assert error(finer, X) < error(rule, X) / 4
    assert_array_equal(rule.refine(0).weights, rule.weights)


def test_refining_stops_at_the_exact_rule():
    rule = co.build_rule([0, 0, 1, 2, 3], 2).refine(10)
    assert rule.exact
    assert dict(zip(rule.nodes[:, 0], rule.weights, strict=True)) == {
        0: 0.4,
        1: 0.2,
        2: 0.2,
        3: 0.2,
    }


def test_replacing_keeps_the_rest_and_never_returns_to_a_failed_row():
    first = rule = co.build_rule(np.repeat(X[:300], 2, axis=0), 30)
    failed = set()
    for _ in range(5):
        failed |= set(map(tuple, rule.nodes[[3, 7]]))
        rule = rule.replace([7, 3])
        assert not failed & set(map(tuple, rule.nodes))
    assert_array_equal(
        np.delete(rule.nodes, [3, 7], axis=0), np.delete(first.nodes, [3, 7], axis=0)
    )
    assert_allclose(rule.mean(rule.nodes), X[:300].mean(axis=0), atol=1e-13)
    assert not failed & set(map(tuple, rule.refine(100).nodes))
    assert_array_equal(first.replace(np.arange(30) == 3).nodes, first.replace(3).nodes)


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 40))
def test_any_node_can_be_replaced_and_any_rule_refined(seed, p, k):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=(300, p))
    rule = co.build_rule(x, k).refine(1).replace(rng.integers(k + 1, size=2)).refine(3)
    assert len(set(rule.rows)) == k + 4
    assert_array_equal(rule.nodes, x[rule.rows])
    assert rule.weights.min() >= 0
    assert rule.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("failed", "message"), [([9], "no node 9"), ([-1], "at least 0"), ([0], "no other row")]
)
def test_impossible_replacements(failed, message):
    with pytest.raises(co.InputError, match=message):
        co.build_rule([1, 2, 3], 3).replace(failed)


def test_a_loaded_rule_revises_alike_and_refuses_other_samples(tmp_path):
    frame = pd.DataFrame(X[:2000], columns=list("abcd")).assign(on=X[:2000, 0] > 0.6)
    rule = co.build_rule(frame, 30, strata="on", weights="d", periods={"c": 1.0}).replace([0])
    rule.save(tmp_path / "r.npz")
    loaded = co.Rule.load(tmp_path / "r.npz")
    finer = loaded.refine(10, samples=frame)
    assert_array_equal(finer.weights, rule.refine(10).weights)
    assert_array_equal(loaded.replace([2], samples=frame).nodes, rule.replace([2]).nodes)
    on = np.array(finer.stratum_names)[finer.strata]
    assert_array_equal(frame["on"][finer.rows], on)
    assert finer.weights[on].sum() == pytest.approx(np.average(frame["on"], weights=frame["d"]))
    with pytest.raises(co.InputError, match="pass samples="):
        loaded.refine(1)
    for other in (frame[::-1], frame.assign(a=frame["a"] + (frame.index == 5) * 1e-9)):
        with pytest.raises(co.InputError, match="not the samples"):
            loaded.refine(1, samples=other)


def test_samples_changed_in_place_are_noticed():
    x = X.copy()
    rule = co.build_rule(x, 10)
    x[5, 0] += 1
    with pytest.raises(co.InputError, match="changed"):
        rule.estimate(np.arange(10))


def test_the_preview_matches_numpy():
    rule = co.build_rule(X, 12, method="random", rng=0)
    z, nodes = ((points - X.mean(axis=0)) / X.std(axis=0) for points in (X, rule.nodes))
    found = rule.preview()
    assert found.mean == pytest.approx(np.abs(nodes.mean(axis=0)).max())
    assert found.covariance == pytest.approx(np.abs(nodes.T @ nodes / 12 - np.corrcoef(X.T)).max())
    assert found.fourth_moment == pytest.approx(
        np.abs((nodes**4).mean(axis=0) / (z**4).mean(axis=0) - 1).max()
    )
    assert found.beyond == pytest.approx(
        ((z < nodes.min(axis=0)) | (z > nodes.max(axis=0))).mean(axis=0).max()
    )
    assert co.preview(X, [10, 30, 90])["covariance"].is_monotonic_decreasing


def test_a_rule_that_cannot_keep_the_means_says_so():
    x = np.r_[np.linspace(0, 1, 9), 100]  # Without the last row, no weights reach the mean.
    rule = co.build_rule(x, 4)
    with pytest.warns(co.UnsupportedWarning, match="not exact for linear outputs"):
        mended = rule.replace(np.flatnonzero(rule.nodes[:, 0] == 100))
    assert mended.mean(mended.nodes[:, 0]) <= 1 < x.mean()
