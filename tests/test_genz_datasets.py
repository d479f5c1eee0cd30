"""The test functions, the data sets, and samplers in place of tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import collocus as co
from collocus import datasets, genz


def test_values_at_a_point_by_the_table():
    expected = [np.cos(0.6), np.exp(-0.1), np.exp(-0.4), 1 / (1.09 * 1.01), 1.6**-3, np.exp(0.6)]
    assert_allclose([f([0.2, 0.4]) for f in genz.FAMILIES.values()], expected)
    assert_array_equal(
        genz.discontinuous([[0.6, 0, 0], [0, 0.6, 0], [0, 0, 0.6]]), [0, 0, np.exp(0.6)]
    )


@pytest.mark.parametrize("p", [1, 2, 5])
@pytest.mark.parametrize("family", genz.FAMILIES.values())
def test_exact_integrals_against_sobol_points(family, p):
    a, u = genz.random_parameters(p, rng=p)
    values = family(stats.qmc.Sobol(p, rng=0).random(2**17), a, u)
    assert genz.integral(family, p, a, u) == pytest.approx(values.mean(), abs=1e-3 * values.std())


@pytest.mark.parametrize("p", [1, 3, 40])
def test_the_corner_peak_integral_keeps_its_digits(p):
    assert genz.integral("corner_peak", p) * np.prod(np.arange(1.0, p + 2)) == pytest.approx(
        1, rel=1e-10
    )


def test_the_three_data_sets():
    normal, beta, curve = (
        g(100_000, 3, rng=0) for g in (datasets.normal, datasets.beta, datasets.polynomial)
    )
    for x in (normal, beta, curve):
        assert_array_equal([x.min(axis=0), x.max(axis=0)], [[0] * 3, [1] * 3])
    assert_allclose(np.corrcoef(normal.T)[0], [1, 1 / 2, 1 / 3], atol=0.01)
    assert_allclose(stats.skew(beta), stats.beta(2, 5).stats("s"), atol=0.03)
    # E U^4 / sqrt((E U^2 + 1/4) (E U^6 + 1/4)) for U uniform on [-2, 2].
    assert_allclose(
        np.corrcoef(curve.T)[0, 1:], [0, 3.2 / np.sqrt(19 / 12 * (64 / 7 + 0.25))], atol=0.01
    )


@pytest.mark.parametrize("rho", [-1, 0, 0.8, 1])
def test_the_copula(rho):
    x = datasets.copula_beta(20_000, 2, rho=rho, rng=0)
    assert stats.kstest(x[:, 1], stats.beta(2, 5).cdf).pvalue > 0.01
    assert stats.spearmanr(x).statistic == pytest.approx(6 / np.pi * np.arcsin(rho / 2), abs=0.02)
    assert len(co.build_rule(x, 20)) == 20
    assert datasets.copula_beta(5, 1, rho=rho).shape == (5, 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: datasets.copula_beta(9, 3, rho=-0.9), "not positive semidefinite"),
        (lambda: datasets.copula_beta(9, 3, rho=np.eye(2)), "shape"),
        (lambda: genz.continuous(np.ones((4, 3)), a=[1, 2]), "a: expected a number or 3"),
        (lambda: co.build_rule(lambda n: np.ones((2, n)), 3), "sampler"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(co.InputError, match=message):
        make()


@pytest.mark.parametrize(
    "source",
    [
        stats.multivariate_normal([1, 2]),
        [stats.norm(1), stats.Normal(mu=2, sigma=1)],
        {"a": stats.norm(1), "b": stats.poisson(2)},
        stats.gaussian_kde([[0, 1, 2, 1], [2, 1, 2, 3]]),
        lambda n, generator: generator.normal([1, 2], size=(n, 2)),
    ],
)
def test_rules_from_distributions_and_samplers(source):
    rule = co.build_rule(source, 10, rng=1, draws=20_000)
    assert_allclose(rule.mean(rule.nodes), [1, 2], atol=0.04)
    assert_array_equal(rule.nodes, co.build_rule(source, 10, rng=1, draws=20_000).nodes)
