"""Correlated inputs from their marginal laws."""

import doctest

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import collocus as co

LAWS = {"u": stats.weibull_min(2, scale=9), "hs": stats.lognorm(0.6), "n": stats.poisson(3)}
NORMALS = {name: stats.norm() for name in "abc"}


@pytest.mark.parametrize(("kind", "measure"), [("rank", "spearman"), ("linear", "pearson")])
@pytest.mark.parametrize("seed", range(3))
def test_draws_have_the_marginals_and_the_correlations(kind, measure, seed):
    wanted = np.corrcoef(np.random.default_rng(seed).normal(size=(3, 12)))
    table = co.joint(LAWS, wanted, kind=kind)(16_384, seed)
    assert_allclose(table.corr(measure), wanted, atol=0.008)
    for name, law in LAWS.items():
        ends = law.ppf([0.1, 0.5, 0.9])
        assert_allclose([np.mean(table[name] <= end) for end in ends], law.cdf(ends), atol=0.005)
    assert table["n"].dtype == np.int64


def test_the_copula_matches_the_closed_forms():
    laws = {"a": stats.lognorm(0.5), "b": stats.lognorm(1.2)}
    linear = np.log1p(0.6 * np.sqrt(np.expm1(0.25) * np.expm1(1.44))) / 0.6
    for kind, exact in (("rank", 2 * np.sin(np.pi * 0.6 / 6)), ("linear", linear)):
        assert co.joint(laws, 0.6, kind=kind).normal_correlation[0, 1] == pytest.approx(exact, 1e-5)


@pytest.mark.parametrize("wanted", [0.3, 0.9, 1])
def test_two_coins_follow_the_arcsine_law(wanted):
    coins = co.joint(dict.fromkeys("ab", stats.bernoulli(0.5)), wanted)
    assert coins.normal_correlation[0, 1] == pytest.approx(np.sin(np.pi * wanted / 2), abs=1e-3)


def test_every_form_of_correlation_gives_the_same_draws():
    matrix = np.array([[1, 0.5, 0], [0.5, 1, -0.2], [0, -0.2, 1]])
    frame = pd.DataFrame(matrix, list("abc"), list("abc")).iloc[::-1, ::-1]
    forms = (matrix, frame, {("b", "a"): 0.5, ("b", "c"): -0.2})
    first, *others = (co.joint(NORMALS, form)(5, 1) for form in forms)
    assert all(first.equals(other) for other in others)
    assert not first.equals(co.joint(NORMALS, matrix)(5, 2))


def test_a_correlation_of_one_ties_two_inputs():
    table = co.joint({"a": stats.norm(), "b": stats.lognorm(1)}, 1)(100, 0)
    assert_allclose(np.exp(table["a"]), table["b"], rtol=1e-6)


def test_the_error_of_the_table_is_small_and_is_reported():
    sampler, misses, reported = co.joint({"a": stats.norm(), "b": stats.expon()}, 0.5), [], []
    for seed in range(24):
        rule = co.build_rule(sampler, 6, draws=1_000, rng=seed)
        estimate = rule.estimate(rule.nodes.sum(axis=1))
        misses.append(estimate.mean - 1)
        reported.append(estimate.table_error)
    true = np.sqrt(np.mean(np.square(misses)))
    assert 1 / 1.5 < np.mean(reported) / true < 1.5
    assert true < np.sqrt(3 / 1_000) / 3


def test_rows_in_another_order_are_no_longer_taken_as_independent_parts():
    table = co.joint({"a": stats.norm(), "b": stats.expon()}, 0.5)(1_000, 0)
    assert co.build_rule(table.assign(b=2 * table["b"]), 6).source.blocks == 16
    for changed in (
        table[:500],
        table.sort_values("a", ignore_index=True),
        table.sample(frac=1, random_state=0),
    ):
        assert co.build_rule(changed, 6).source.blocks == 0


@pytest.mark.parametrize(
    ("laws", "correlation", "kind", "message"),
    [
        (NORMALS, -0.6, "rank", "not positive semidefinite; those among a, b, c"),
        (NORMALS, -0.495, "rank", "copula cannot reach"),
        ({"a": stats.lognorm(2), "b": stats.expon()}, -0.5, "linear", "a and b allow .* not -0.5"),
        ({"a": stats.bernoulli(0.1), "b": stats.norm()}, 0.8, "rank", r"from -0\.5(2|19) to 0\.5"),
        ({"a": stats.cauchy(), "b": stats.norm()}, 0.1, "linear", "a has no finite variance"),
        (NORMALS, np.triu(np.ones((3, 3))), "rank", "a and b is 1.*symmetric"),
        (NORMALS, np.nan, "rank", "a and b is nan"),
        (NORMALS, np.eye(2), "rank", "expected 3 by 3"),
        (NORMALS, {("a", "d"): 0.1}, "rank", "not a pair"),
        (NORMALS, {("a", "b"): 0.1, ("b", "a"): 0.2}, "rank", "twice"),
        (NORMALS, 0.1, "kendall", "kind"),
        ({"a": stats.gamma}, None, "rank", "a needs a SciPy law"),
        ({"a": stats.norm(0, -1)}, None, "rank", "valid parameters"),
        ({}, None, "rank", "expected a dict"),
    ],
)
def test_bad_laws_and_correlations_are_named(laws, correlation, kind, message):
    with pytest.raises(co.InputError, match=message):
        co.joint(laws, correlation, kind=kind)


def test_the_docstring_example_runs():
    found = doctest.testmod(co.laws)
    assert found.attempted > found.failed == 0
