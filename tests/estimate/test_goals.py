"""Goals: their text, and their answers against the same figures over every row."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import collocus as co
from collocus import goals

X = np.random.default_rng(0).normal(size=(3_000, 3)) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]]
RULE = co.build_rule(X, 40)


def outputs(x):
    a = np.exp(x[:, 0] / 2) * (2 + np.tanh(x[:, 1]))
    return {"a": a, "b": a + 0.1 * np.sin(x[:, 2]) + 0.05}


A, B = outputs(X).values()
ESTIMATE = RULE.estimate(outputs(RULE.nodes))
TRUTHS = {
    "mean(a)": A.mean(),
    "std(a)": A.std(),
    "power4(a)": np.mean(A**4) ** 0.25,
    "q99(a)": np.quantile(A, 0.99, method="inverted_cdf"),
    "median(b)": np.quantile(B, 0.5, method="inverted_cdf"),
    "a>6": np.mean(A > 6),
    "a<1": np.mean(A <= 1),
    "max(a)": A.max(),
    "min(a)": A.min(),
    "mean(b-a)": np.mean(B - A),
}


@pytest.mark.parametrize("goal", TRUTHS)
def test_each_goal_is_answered_within_a_useful_interval(goal):
    found = ESTIMATE.of(goal)
    assert found.low <= TRUTHS[goal] <= found.high
    assert found.low <= found.value <= found.high
    assert found.error < 0.5 * TRUTHS[goal]


def test_an_exact_rule_has_no_doubt():
    rule = co.build_rule(X[:30], 30)
    estimate, y = rule.estimate(rule.nodes[:, 0]), X[:30, 0]
    for goal, truth in {"max": y.max(), ">0": np.mean(y > 0), "std": y.std()}.items():
        found = estimate.of(goal)
        assert_allclose([found.low, found.value, found.high], truth, rtol=1e-12)


def test_parts_and_pickles_answer_from_the_same_fit():
    again = pickle.loads(pickle.dumps(ESTIMATE))
    assert ESTIMATE["b"].surrogates is ESTIMATE.surrogates
    assert ESTIMATE["b"].of("q99") == again.of("q99(b)") == ESTIMATE.of(goals.Quantile(0.99, 1))


def test_threads_change_no_bit():
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            estimate = RULE.estimate(outputs(RULE.nodes))
            answers = [estimate.of(goal) for goal in ("mean(a)", "q99(a)", "max(b)")]
            found.append((answers, estimate.refine(6, "a>6").nodes, estimate.importances().low))
    assert found[0][0] == found[1][0]
    assert_array_equal(found[0][1], found[1][1])
    assert_array_equal(found[0][2], found[1][2])


def test_only_stated_limits_cut_off_an_interval():
    rule = co.build_rule(X, 8)
    margin = 4.5 - X[:, 0] - 0.2 * np.sin(3 * X[:, 1])
    assert margin[rule.rows].min() > 0
    assert rule.estimate(margin[rule.rows]).of("<0").high > 0
    limited = rule.estimate(margin[rule.rows], limits=(0, None))
    assert limited.of("min").low >= 0
    assert limited.of("<-1").high == 0


def test_importances_have_intervals_groups_and_a_remainder():
    x = np.random.default_rng(1).normal(size=(5_000, 3))
    rule = co.build_rule(x, 60)
    noise = np.random.default_rng(2).normal(size=60)
    estimate = rule.estimate(rule.nodes @ [2, 1, 0] + noise)
    found = estimate.importances()
    assert np.all((found.low - 0.01 <= [0.8, 0.2, 0]) & (found.high + 0.01 >= [0.8, 0.2, 0]))
    assert 0.01 < found.high[0] - found.low[0] < 0.5
    assert found.unexplained == pytest.approx(1 / 6, abs=0.08)
    grouped = estimate.importances({"both": [0, 1]})
    assert (grouped.names[0], grouped.shares[0]) == ("both", pytest.approx(1, abs=0.03))


def test_ranges_and_left_out_runs():
    low, high = ESTIMATE["a"].predict_range(X[:500])
    assert np.mean((low <= A[:500]) & (A[:500] <= high)) >= 0.9
    assert np.median(high - low) < 0.1 * A.std()
    misses = ESTIMATE["a"].left_out() - A[RULE.rows]
    assert 1e-6 < np.std(misses) < 0.02 * A.std()


names = st.none() | st.from_regex(r"[a-z][a-z_ ]{0,6}[a-z]", fullmatch=True)
numbers = st.floats(-1e12, 1e12)


@given(
    st.builds(goals.Quantile, st.floats(1e-6, 1 - 1e-6), names)
    | st.builds(goals.Exceedance, numbers, names)
    | st.builds(goals.Shortfall, numbers, names)
    | st.builds(goals.PowerMean, st.floats(0.1, 50), names)
    | st.builds(goals.Minimum, names)
)
def test_a_goal_is_read_back_from_its_text(goal):
    assert goals.parse(str(goal)) == goal


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: goals.Quantile(99), "between 0 and 1"),
        (lambda: ESTIMATE.of("average of a"), r"like mean\(load\)"),
        (lambda: ESTIMATE.of("mean(c)"), "'c'"),
        (lambda: ESTIMATE.of(goals.Mean(7)), "7"),
        (lambda: RULE.estimate(RULE.nodes[:, 0], limits=(0, 9)), "outside its limits"),
        (lambda: RULE.estimate(outputs(RULE.nodes), limits={"c": (0, 1)}), "'c'"),
    ],
)
def test_bad_goals_and_limits(ask, message):
    with pytest.raises(co.InputError, match=message):
        ask()
