"""Error bars, the surrogate, and what is worked out from it."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import collocus as co
from collocus import datasets, genz

X = datasets.normal(20_000, 3, rng=4)
RULE = co.build_rule(X, 60)


def load(x):
    return np.exp(2 * x[:, 0]) * (1 + np.sin(3 * x[:, 1]))


def genz_outputs(x):
    parameters = [genz.random_parameters(x.shape[1], rng=seed) for seed in range(3)]
    return np.column_stack([f(x, a, u) for f in genz.FAMILIES.values() for a, u in parameters])


@pytest.mark.parametrize(
    ("method", "k", "noise"),
    [("kernel", 50, 0), ("kernel", 50, 0.1), ("kernel", 8, 0), ("pca", 30, 0), ("random", 20, 0)],
)
def test_the_error_bar_holds_and_is_not_idle(method, k, noise):
    ratios = []
    for p, generate in ((2, datasets.beta), (5, datasets.polynomial), (10, datasets.normal)):
        x = generate(4_000, p, rng=0)
        rule, truth = co.build_rule(x, k, method=method, rng=0), genz_outputs(x)
        y = genz_outputs(rule.nodes)
        est = rule.estimate(
            y + noise * truth.std(axis=0) * np.random.default_rng(p).normal(size=y.shape)
        )
        ratios += list(est.error / np.abs(est.mean - truth.mean(axis=0)))
    assert np.mean(np.array(ratios) >= 1) >= 0.9
    assert np.median(ratios) < (40 if k < 10 else 20)  # Eight runs cannot check ten inputs.


def test_every_run_of_a_large_rule_counts():
    rule = co.build_rule(X, 850, method="pca")
    y = np.sin(30 * rule.nodes[:, 0]) * rule.nodes[:, 1]
    est = rule.estimate(y)
    assert np.isfinite(est.left_out()).all()
    truth = np.mean(np.sin(30 * X[:, 0]) * X[:, 1])
    assert max(abs(est.mean - truth), est.error) < abs(rule.mean(y) - truth) / 10


def test_constant_linear_exact_and_single_runs():
    constant = RULE.estimate(np.full(60, 0.1))
    assert (constant.mean, constant.std, constant.error, constant.table_error) == (
        0.1,
        0,
        np.inf,
        0,
    )
    assert (constant.of("q99").value, constant.predict(X[0])) == (0.1, 0.1)
    assert_array_equal(constant.importance(), 0)
    linear = RULE.estimate(RULE.nodes @ [1, 2, 3])
    assert abs(linear.mean - (X @ [1, 2, 3]).mean()) <= linear.error < 1e-10
    exact = co.build_rule([0, 0, 1], 5).estimate([3, 6])
    assert (exact.error, exact.quantile(0.5), exact.exceedance(4)) == (0, 3, pytest.approx(1 / 3))
    assert co.build_rule(X, 1).estimate([2.0]).error == np.inf


def test_units_of_the_outputs_do_not_matter():
    y = np.abs(RULE.nodes[:, 0] - 0.5) * RULE.nodes[:, 1] - 0.05  # Its error is far above rounding.
    plain, est = RULE.estimate(y), RULE.estimate(np.c_[y * 1e-150, y * 1e150, y + 1e4])
    assert_allclose(est.error / [1e-150, 1e150, 1], plain.error, rtol=0.02)
    assert_allclose(est.importance().T, [plain.importance()] * 3, atol=1e-3)


def test_the_surrogate_and_its_noise():
    est = RULE.estimate(load(RULE.nodes))
    assert np.std(est.predict(X) - load(X)) < 0.01 * load(X).std()
    assert est.quality > 0.999
    noisy = RULE.estimate(load(RULE.nodes) + np.random.default_rng(0).normal(0, 0.2, 60))
    assert noisy.noise == pytest.approx(0.2, rel=0.35)
    assert np.std(noisy.predict(X) - load(X)) < 0.2
    assert RULE.estimate(np.random.default_rng(0).normal(size=60)).quality < 0.2


def test_a_time_series_is_like_its_outputs_one_by_one():
    times = np.linspace(0.1, 3, 100_000)
    est = RULE.estimate(np.sin(np.outer(RULE.nodes[:, 0] + RULE.nodes[:, 1] ** 2, times)))
    assert est.error.shape == times.shape
    assert est.predict(X[:2]).shape == (2, len(times))
    for j in (0, 70_000):
        assert est.error[j] == pytest.approx(est[j].error, rel=0.05)
    truth = np.sin(np.outer(X[:, 0] + X[:, 1] ** 2, times[::1000])).mean(axis=0)
    assert np.mean(np.abs(est.mean[::1000] - truth) < est.error[::1000]) > 0.9
    some = RULE.estimate(est.outputs[:, ::250])
    assert_allclose(some.importance()[:, 280], est[70_000].importance(), atol=1e-6)


def test_threads_and_pickles_change_no_bit():
    y = genz_outputs(RULE.nodes)
    with threadpool_limits(1):
        one = RULE.estimate(y)
    two = pickle.loads(pickle.dumps(one))
    assert_array_equal(one.error, two.error)
    assert_array_equal(one.predict(X), two.predict(X))


def test_power_means():
    truth = np.mean(load(X) ** 4) ** 0.25
    result = RULE.estimate(load(RULE.nodes)).power_mean(4)
    assert abs(result.mean - truth) < result.error < 0.01 * truth
    with pytest.raises(co.InputError, match="0 or more, but node"):
        RULE.estimate(RULE.nodes[:, 0] - 0.5).power_mean(4)


def test_quantiles_and_exceedances_cover_all_rows():
    weights = 1 + X[:, 0] * 9
    rule = co.build_rule(X, 60, weights=weights)
    est = rule.estimate(load(rule.nodes))
    for q in ([0.05, 0.5, 0.99], np.linspace(0.02, 0.98, 30)):
        truth = np.quantile(load(X), q, weights=weights, method="inverted_cdf")
        assert_allclose(est.quantile(q), truth, rtol=3e-3)
    assert est.exceedance(7) == pytest.approx(np.average(load(X) > 7, weights=weights), abs=2e-3)
    assert est.table_error is None


def test_what_the_runs_cannot_support_is_flagged():
    est = RULE.estimate(load(RULE.nodes))
    with pytest.warns(co.UnsupportedWarning, match="quality"):
        est.exceedance(100)
    assert_array_equal(est.exceedance_with_support([5, 100])[1], [True, False])
    with pytest.warns(co.UnsupportedWarning):
        RULE.estimate(np.sin(200 * RULE.nodes[:, 0])).quantile(0.5)


def gaussian_shapley(covariance, slopes):
    """The closed form, by the definition."""
    p, links = len(slopes), covariance @ slopes
    explained = {
        s: links[list(s)] @ np.linalg.solve(covariance[np.ix_(s, s)], links[list(s)]) if s else 0
        for size in range(p + 1)
        for s in itertools.combinations(range(p), size)
    }
    shares = np.zeros(p)
    for order in itertools.permutations(range(p)):
        for turn, j in enumerate(order):
            shares[j] += (
                explained[tuple(sorted(order[: turn + 1]))] - explained[tuple(sorted(order[:turn]))]
            )
    return shares / shares.sum()


@pytest.mark.parametrize("p", [3, 7])
def test_shapley_effects_of_correlated_gaussians(p):
    rng = np.random.default_rng(p)
    x, slopes = rng.normal(size=(50_000, p)) @ rng.normal(size=(p, p)), rng.normal(size=p)
    rule = co.build_rule(x, 40)
    assert_allclose(
        rule.estimate(rule.nodes @ slopes).importance(),
        gaussian_shapley(np.cov(x.T), slopes),
        atol=0.005,
    )


def test_shapley_effects_split_an_interaction_and_ignore_idle_inputs():
    x = np.c_[np.random.default_rng(0).normal(size=(30_000, 3)), np.ones(30_000)]
    rule = co.build_rule(x, 40)
    a, b = rule.nodes.T[:2]
    assert_allclose(rule.estimate(a + a * b).importance(), [0.75, 0.25, 0, 0], atol=0.02)


@pytest.mark.parametrize("memory", [0, 0.9])
def test_table_error_of_an_autoregression(memory):
    n = 200_000
    x = lfilter([1], [1, -memory], np.random.default_rng(1).normal(size=n))
    rule = co.build_rule(x, 12)
    assert rule.estimate(rule.nodes[:, 0]).table_error == pytest.approx(
        1 / (1 - memory) / np.sqrt(n), rel=0.15
    )


def test_table_error_of_the_hindcast(data):
    x = pd.read_csv(data / "metocean/coastDat2_oneyear.csv", sep=";").iloc[:, 2:].to_numpy()
    rule = co.build_rule(x, 50)
    est = rule.estimate(rule.nodes[:, 0] ** 4 / rule.nodes[:, 1])
    months = np.array([part.mean() for part in np.array_split(x[:, 0] ** 4 / x[:, 1], 12)])
    assert 0.5 < est.table_error / (months.std(ddof=1) / np.sqrt(12)) < 2


def test_each_stratum_has_its_own_surrogate():
    parked = X[:, 0] > 0.7
    truth = np.where(parked, 100 - X[:, 1], load(X))
    rule = co.build_rule(X, 80, strata=parked)
    est = rule.estimate(truth[rule.rows])
    assert abs(est.mean - truth.mean()) < est.error < 1e-3
    assert np.std(est.predict(X, strata=parked) - truth) < 0.05
    assert est.exceedance(50) == pytest.approx(parked.mean())
    assert est.importance().argmax() == 3
    with pytest.raises(co.InputError, match="own surrogate"):
        est.predict(X)


def test_bad_outputs_and_levels():
    y = np.ones((60, 2))
    y[17, 1] = np.nan
    with pytest.raises(co.InputError, match=r"node 17, output 1.*replace"):
        RULE.estimate(y)
    with pytest.raises(co.InputError, match=r"60 nodes, got 59.*replace"):
        RULE.estimate(np.ones(59))
    with pytest.raises(co.InputError, match="between 0 and 1"):
        RULE.estimate(np.ones(60)).quantile(95)


@pytest.mark.parametrize(("low", "high"), [(0.55, np.inf), (0.45, 0.6), (-np.inf, 0.4)])
def test_a_clipped_output_keeps_its_plateaus(low, high):
    est, truth = RULE.estimate(np.clip(RULE.nodes[:, 0], low, high)), np.clip(X[:, 0], low, high)
    levels = np.array([truth.min(), truth.mean(), truth.max() - 1e-9, truth.max()])
    found, _ = est.exceedance_with_support(levels)
    assert_allclose(found, (truth[:, None] > levels).mean(axis=0), atol=0.05)


def test_ties_on_a_grid_are_no_plateau():
    grid = co.grids.from_marginals(X, 3)
    top = grid.estimate(grid.nodes[:, 0], samples=X).of("q99.9")
    assert top.value == pytest.approx(np.quantile(X[:, 0], 0.999), rel=1e-3)


def test_whole_number_outputs_keep_their_tail():
    rng = np.random.default_rng(1)
    x = np.c_[rng.binomial(6, 0.3, 5000), rng.poisson(2, 5000), rng.normal(size=5000)]
    for seed in range(8):
        rule = co.build_rule(x, 20, rng=seed)
        top, _ = rule.estimate(rule.nodes[:, 0] ** 2).quantile_with_support(0.999)
        assert top == pytest.approx(np.quantile(x[:, 0] ** 2, 0.999), rel=0.1)


def test_a_plateau_leaves_the_next_level_alone():
    level = np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.8]))
    rule = co.build_rule(X, 40, strata=level)
    y = np.where(level == 0, X[:, 1] / 2, level)
    assert_allclose(rule.estimate(y[rule.rows]).exceedance([0.9, 1.5]), [0.7, 0.2], atol=1e-3)
