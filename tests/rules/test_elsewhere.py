"""Rules from runs made elsewhere, estimates for another table, and a cheap model's help."""

import doctest
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co


def table(seed, n=500):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 2)), columns=["a", "b"])


def model(x):
    x = np.asarray(x, dtype=float)
    return np.sin(1.5 * x[..., 0]) + np.sqrt(1 + x[..., 1] ** 2)


def miss(estimate, rows):
    return np.sqrt(np.mean((estimate.predict(rows) - model(rows)) ** 2))


X = table(0)


@pytest.fixture(scope="module")
def found():
    rule = co.build_rule(X, 20)
    return rule.estimate(model(rule.nodes))


@pytest.mark.parametrize("seed", range(1, 5))
def test_any_points_make_a_rule_and_every_one_informs_the_surrogate(seed):
    points = pd.concat([table(seed, 20), X[5:7], pd.DataFrame({"a": [7.0], "b": [-7.0]})])
    rule = co.Rule.from_runs(points[["b", "a"]], X)
    assert_array_equal(rule.nodes, points)
    assert (rule.weights.min() >= 0, rule.weights.sum()) == (True, pytest.approx(1))
    assert_allclose(rule.mean(rule.nodes), X.mean(), atol=1e-9)
    assert rule.to_frame()["source_row"].tolist() == [-1] * 20 + [5, 6, -1]
    estimate = rule.estimate(model(points))
    assert estimate.predict([7, -7]) == pytest.approx(model([7, -7]), abs=0.02)
    assert abs(estimate.mean - model(X).mean()) < 0.02


def test_the_docstring_example_runs():
    tried = doctest.testmod(co.rules.rule)
    assert tried.attempted > tried.failed == 0


def test_new_rows_go_where_the_old_runs_are_not(tmp_path):
    points = table(1, 24).assign(a=lambda t: -t["a"].abs())
    co.Rule.from_runs(points, X).save(tmp_path / "rule.npz")
    old = co.Rule.load(tmp_path / "rule.npz")
    before = old.estimate(model(points), samples=X)
    for rule in (old.refine(10, samples=X), before.refine(10)):
        assert_array_equal(rule.nodes[:24], points)
        assert np.count_nonzero(rule.nodes[24:, 0] > 0) > 5
        assert miss(rule.estimate(model(rule.nodes)), X) < miss(before, X) / 3


def test_old_runs_take_their_strata_from_a_column():
    rows, points = (t.assign(mode=np.where(t["a"] > 1, "off", "on")) for t in (X, table(1, 40)))
    rule = co.Rule.from_runs(points, rows, strata="mode")
    assert rule.mean(points["mode"] == "off") == pytest.approx(np.mean(X["a"] > 1))
    with pytest.raises(co.InputError, match="no run is in the stratum 'off'"):
        co.Rule.from_runs(points[points["mode"] == "on"], rows, strata="mode")


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (X[["a"]], r"no columns \['b'\]"),
        (np.zeros((4, 3)), "expected 2 columns, got 3"),
        (X[:0], "there are none"),
        (X[:9].assign(b=273.0), "b is from 27.* units"),
        (X[:9] * [1000, 1], "a is from .* units"),
        (X[:9].assign(b=np.nan), "points.*row 0.*'b'"),
    ],
)
def test_bad_points_are_named(points, message):
    with pytest.raises(co.InputError, match=message):
        co.Rule.from_runs(points, X)


def test_two_results_for_one_point_need_noise():
    points, y = X.iloc[[0, 1, 2, 3, 1]], [0, 1, 2, 3, 1.5]
    with pytest.raises(co.InputError, match="runs 1 and 4 are at the same point"):
        co.Rule.from_runs(points, X).estimate(y)
    assert len(co.Rule.from_runs(points, X).estimate([0, 1, 2, 3, 1]).rule) == 5
    assert co.Rule.from_runs(points, X, noise=0.2).estimate(y).noise > 0


def test_another_table_has_its_own_answers_and_a_wider_interval_beyond_the_runs(found):
    errors = []
    for shift in (0, 1, 2.5):
        rows = table(1) + shift
        other = found.on(rows[["b", "a"]])
        assert other.mean == pytest.approx(found.predict(rows).mean(), abs=other.error / 4)
        assert abs(other.mean - model(rows).mean()) < 1.5 * other.error
        top = other.of("q90")
        assert abs(top.value - np.quantile(model(rows), 0.9)) < 1.5 * top.error
        errors.append(other.error)
    assert errors[0] < errors[1] / 2 < errors[2] / 4
    assert found.on(X).mean == pytest.approx(found.mean, abs=found.error / 4)


def test_refining_for_another_table_takes_its_rows(found):
    rows = table(1) + 2.5
    other = pickle.loads(pickle.dumps(found.on(rows)))
    rule = other.refine(10)
    assert_array_equal(rule.nodes[20:], rows.iloc[rule.to_frame()["source_row"][20:]])
    assert rule.estimate(model(rule.nodes)).error < other.error / 3


def test_weights_of_another_table_are_as_repeated_rows(found):
    rows = table(1, 60).assign(hours=np.arange(60) % 3)
    repeated = found.on(rows.loc[rows.index.repeat(rows["hours"])])
    assert found.on(rows, weights="hours").mean == pytest.approx(repeated.mean)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X[["a"]], {}, r"no columns \['b'\]"),
        (X.assign(b=np.nan), {}, "'b'"),
        (X, {"strata": "a"}, "strata"),
        (X, {"weights": [1, 2]}, "weights"),
    ],
)
def test_a_bad_table_is_named(found, rows, options, message):
    with pytest.raises(co.InputError, match=message):
        found.on(rows, **options)


def test_an_input_that_never_varied_cannot_change():
    rule = co.build_rule(X.assign(depth=30), 8)
    with pytest.raises(co.InputError, match="no run has seen depth = 40, as it was always 30"):
        rule.estimate(rule.nodes[:, 0]).on(X.assign(depth=40))


def test_a_cheap_estimate_helps_if_it_has_the_same_outputs_and_samples():
    many = (few := co.build_rule(X, 9)).refine(40)
    cheap = many.estimate({"other": many.nodes[:, 0], "load": (model(many.nodes) - 1) / 2})
    y = {"load": model(few.nodes)}
    both = pickle.loads(pickle.dumps(few.estimate(y, cheap=cheap)))["load"]
    assert miss(both, X) < miss(few.estimate(y)["load"], X) / 5
    with pytest.raises(co.InputError, match=r"cheap: its outputs are .*'peak'"):
        few.estimate({"peak": y["load"]}, cheap=cheap)
    with pytest.raises(co.InputError, match="other samples"):
        co.build_rule(table(1), 9).estimate(y, cheap=cheap)
