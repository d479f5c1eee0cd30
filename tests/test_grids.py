"""Classical grids against exact moments and chaospy."""

import itertools
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial import KDTree

import collocus as co
from collocus import datasets, grids

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import chaospy


def monomial_error(rule, powers, law=(1, 1)):
    exact = np.prod([np.prod([(law[0] + i) / (sum(law) + i) for i in range(e)]) for e in powers])
    return abs(rule.mean(np.prod(rule.nodes ** np.array(powers), axis=1)) / exact - 1)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_degrees_of_exactness(n):
    cases = [
        (grids.gauss_jacobi(n, 2, a, b), 2 * n - 1, (a, b))
        for a, b in ((2, 5), (0.5, 0.5), (0.3, 1.7))
    ]
    cases += [(grids.gauss_legendre(n, 2), 2 * n - 1, (1, 1))]
    cases += [(make(n, 2), n - 1 + n % 2, (1, 1)) for make in (grids.clenshaw_curtis, grids.fejer)]
    for rule, degree, law in cases:
        assert monomial_error(rule, (degree, degree), law) < 1e-13
        assert monomial_error(rule, (0, degree + 1), law) > 1e-7


@pytest.mark.parametrize("family", ["clenshaw-curtis", "fejer", "gauss-legendre", "gauss-jacobi"])
@pytest.mark.parametrize(("level", "p"), [(0, 2), (3, 1), (3, 2), (2, 4)])
def test_sparse_grids_are_exact_to_their_total_degree(family, level, p):
    rule, law = grids.smolyak(level, p, family), (2, 5) if family == "gauss-jacobi" else (1, 1)
    assert len(np.unique(rule.nodes, axis=0)) == len(rule)
    for powers in itertools.product(range(2 * level + 2), repeat=p):
        if sum(powers) <= 2 * level + 1:
            assert monomial_error(rule, powers, law) < 1e-12


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("rule", "order", "settings"),
    [
        (grids.gauss_jacobi(6, 3), 5, {"rule": "gaussian"}),
        (grids.gauss_legendre(6, 3), 5, {"rule": "gaussian"}),
        (grids.clenshaw_curtis(6, 3), 5, {"rule": "clenshaw_curtis"}),
        (grids.smolyak(3, 3), 3, {"rule": "clenshaw_curtis", "sparse": True}),
        (grids.smolyak(3, 3, "gauss-jacobi"), 3, {"rule": "gaussian", "sparse": True}),
    ],
)
def test_nodes_and_weights_match_chaospy(rule, order, settings):
    law = chaospy.Beta(2, 5) if "jacobi" in rule.method else chaospy.Uniform(0, 1)
    nodes, weights = chaospy.generate_quadrature(order, chaospy.Iid(law, 3), **settings)
    distance, match = KDTree(rule.nodes).query(nodes.T)
    assert distance.max() < 1e-9
    assert_allclose(np.bincount(match, weights, len(rule)), rule.weights, atol=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_fejer_nodes_match_chaospy():
    """Its weights differ from the interpolatory ones, so ours are checked by exactness alone."""
    nodes, _ = chaospy.generate_quadrature(6, chaospy.Uniform(0, 1), rule="fejer_2")
    assert_allclose(grids.fejer(7, 1).nodes, nodes.T)


def test_bounds_and_unequal_axes():
    rule = grids.gauss_legendre([2, 3], 2, bounds=[(0, 2), (-1, 1)])
    assert rule.mean(rule.nodes[:, 0] ** 3 * rule.nodes[:, 1] ** 4) == pytest.approx(2 / 5)


def test_the_credulous_grid():
    x, grid = datasets.copula_beta(5000, 2, rho=0.8, rng=0), grids.gauss_jacobi(9, 2)
    counts = np.bincount(
        KDTree(grid.nodes / np.ptp(x, axis=0)).query(x / np.ptp(x, axis=0))[1], minlength=81
    )
    rule = grids.reweight(grid, x)
    assert len(rule) < 81
    assert_allclose(rule.nodes, grid.nodes[counts > 0])
    assert_allclose(rule.weights, counts[counts > 0] / 5000)


def test_gauss_rules_from_marginals():
    x = np.c_[stats.gamma(2).rvs(2000, random_state=0), np.arange(2000) % 2]
    rule = grids.from_marginals(x, 4)
    assert len(rule) == 8
    assert_allclose(rule.moment(rule.nodes, 7), (x**7).mean(axis=0))


def test_a_grid_estimates_and_refines_given_samples():
    x, grid = datasets.copula_beta(5000, 2, rho=0.5, rng=0), grids.smolyak(3, 2, "gauss-jacobi")
    est = grid.estimate(np.exp(grid.nodes.sum(axis=1)), samples=x)
    assert abs(est.mean - np.exp(x.sum(axis=1)).mean()) <= est.error < 1e-6
    finer = grid.refine(10, samples=x)
    assert finer.mean(np.exp(finer.nodes.sum(axis=1))) == pytest.approx(
        np.exp(x.sum(axis=1)).mean(), rel=1e-5
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: grids.gauss_jacobi(10, 16), "10000000000000000 nodes"),
        (lambda: grids.smolyak(10, 50), r"\d{10} nodes"),
        (lambda: grids.fejer([2, 3], 3), "one number or 3"),
        (lambda: grids.gauss_jacobi(3, 2, alpha=0), "positive"),
        (lambda: grids.reweight(grids.fejer(3, 2), np.ones((4, 3))), "expected 2 columns"),
    ],
)
def test_bad_grids_are_refused(make, message):
    with pytest.raises(co.InputError, match=message):
        make()
