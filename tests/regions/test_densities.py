"""Densities on polytopes, against laws that are known exactly."""

import _thread
import threading
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from threadpoolctl import threadpool_limits

import collocus as co
from laws import has_moments, same_law

N = 10_000
WALKS = ["auto", "billiard", "coordinate", "hit-and-run"]
SQUARE = co.Polytope(bounds=[(0, 1)] * 2, names=["u", "v"])
QUADRANT = co.Polytope(bounds=[(0, None)] * 2, names=["u", "v"])
TRIANGLE = co.Polytope(A_eq=[[1, 1, 1]], b_eq=[1], bounds=(0, None))


def follows(points, law):
    """Whether the points pass both shared tests, against independent columns with this law."""
    exact = law.rvs((40_000, points.shape[1]), random_state=0)
    return has_moments(points, law.mean(), law.var()) and same_law(points, exact)


def cut_normal(mean, sd, low=0.0, high=1.0):
    mean, sd = np.asarray(mean, float), np.asarray(sd, float)
    return stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)


def skewed_box(mean, sd, walk="auto", wrong=1.0):
    """Draws in a turned and stretched unit box, mapped back to where they are independent."""
    d = len(mean)
    turn = np.linalg.qr(np.random.default_rng(d).normal(size=(d, d)))[0] * np.geomspace(1, 30, d)
    back = np.linalg.inv(turn)
    box = co.Polytope(np.r_[back, -back], np.r_[np.ones(d), np.zeros(d)])
    density = co.Gaussian(turn @ mean, turn * (wrong * np.asarray(sd)) ** 2 @ turn.T)
    draws = co.sample(box, N, walk, rng=0, density=density)
    assert box.contains(draws).all()
    assert draws.ess.min() > N / 5
    return draws.points @ back.T


GAUSSIANS = {
    "mild": ([0.2, 0.5, 1.5, -1], [1, 0.5, 2, 1]),
    "sharp": ([0.5, 0.01, 1.0, 0.3], [0.001, 0.02, 0.01, 0.05]),
    "outside": ([-1, 3, -0.1, 0.5], [0.1, 0.05, 0.1, 0.3]),
    "mixed, 20 dimensions": (np.linspace(-0.3, 1.3, 20), np.geomspace(0.05, 3, 20)),
}


@pytest.mark.parametrize("walk", WALKS)
@pytest.mark.parametrize("case", GAUSSIANS)
def test_a_gaussian_in_a_skewed_box(case, walk):
    assert follows(skewed_box(*GAUSSIANS[case], walk), cut_normal(*GAUSSIANS[case]))


@pytest.mark.parametrize("walk", WALKS)
def test_a_correlated_gaussian_against_rejection(walk):
    rng = np.random.default_rng(1)
    region = co.Polytope(rng.normal(size=(12, 4)), np.ones(12))
    mean, covariance = [0.5, -0.3, 0, 0.2], 0.3 * (0.2 * np.eye(4) + 0.8)
    exact = rng.multivariate_normal(mean, covariance, 300_000)
    draws = co.sample(region, N, walk, rng=0, density=co.Gaussian(mean, covariance))
    assert same_law(draws.points, exact[region.contains(exact)])


def test_the_shared_tests_catch_biased_samplers():
    sharp = GAUSSIANS["sharp"]
    assert not follows(skewed_box(*sharp, wrong=1.05), cut_normal(*sharp))

    # Drawing again after each refusal, instead of staying, is the classic fault of a sampler.
    law, rng = cut_normal([0.2], [0.3]), np.random.default_rng(0)
    here, proposed = law.rvs(4 * N, random_state=1), rng.uniform(size=4 * N)
    moved = rng.uniform(size=4 * N) < law.pdf(proposed) / law.pdf(here)
    assert follows(np.where(moved, proposed, here)[:N, None], law)
    assert not follows(proposed[moved][:N, None], law)

    clipped = rng.normal(0.2, 0.3, (N, 1)).clip(0, 1)
    assert not same_law(clipped, law.rvs((N, 1), random_state=2))


@pytest.mark.parametrize(("mean", "sd"), [(0.3, 1e-9), (0.0, 1e-9), (0.5, 1e9)])
def test_extreme_widths(mean, sd):
    points = co.sample(SQUARE, N, rng=0, density=co.Gaussian([mean] * 2, sd**2)).points
    if sd > 1:
        assert follows(points, stats.uniform())
    else:
        assert follows((points - mean) / sd, stats.norm() if mean else stats.halfnorm())


@pytest.mark.parametrize("region", [SQUARE, QUADRANT], ids=["bounded", "unbounded"])
def test_ten_thousand_deviations_into_a_tail(region):
    points = co.sample(region, N, rng=0, density=co.Gaussian([-1e4, -1e4], 1)).points
    assert follows(points * 1e4, stats.expon())


@pytest.mark.parametrize("walk", WALKS)
def test_a_gaussian_on_one_variable_of_a_simplex(walk):
    # The others stay uniform given the first, whose marginal is (1 - x) times the Gaussian.
    rng = np.random.default_rng(0)
    exact = rng.dirichlet(np.ones(3), 400_000)
    exact = exact[rng.uniform(size=len(exact)) < np.exp(-((exact[:, 1] - 0.6) ** 2) / 0.02)]
    density = co.Gaussian(0.6, 0.01, variables=1)
    points = co.sample(TRIANGLE, N, walk, rng=0, density=density).points
    assert same_law(points @ np.diag([1, 2, 3])[:, :2], exact @ np.diag([1, 2, 3])[:, :2])
    assert_allclose(points.sum(axis=1), 1, atol=1e-14)


def test_variables_are_matched_by_name():
    covariance = pd.DataFrame([[0.01, 0.005], [0.005, 0.04]], ["u", "v"], ["u", "v"])
    forms = [
        co.Gaussian([0.7, 0.2], [[0.04, 0.005], [0.005, 0.01]], variables=[1, 0]),
        co.Gaussian({"v": 0.7, "u": 0.2}, covariance),
        co.Gaussian(pd.Series({"u": 0.2, "v": 0.7}), covariance, variables=["v", "u"]),
    ]
    first, *others = (co.sample(SQUARE, 500, rng=0, density=form).points for form in forms)
    assert first[:, 0].mean() < 0.3 < 0.6 < first[:, 1].mean()
    for points in others:
        assert_array_equal(points, first)


def test_a_gaussian_on_unbounded_regions():
    points = co.sample(QUADRANT, N, rng=0, density=co.Gaussian([1, -2], [4, 1])).points
    assert follows(points, cut_normal([1, -2], [2, 1], high=np.inf))

    space = co.Polytope(bounds=[(None, None)] * 3)
    points = co.sample(space, N, rng=0, density=co.Gaussian([5, 0, -5], 9)).points
    assert follows(points, stats.norm([5, 0, -5], 3))

    # The Gaussian holds the second variable through the first.
    line = co.Polytope(A_eq=[[2, -1]], b_eq=[0])
    points = co.sample(line, N, rng=0, density=co.Gaussian(1, 1, variables=0)).points
    assert follows(points[:, 1:], stats.norm([2], 2))


ALPHA = np.array([1.5, 3.0, 6.0])


def dirichlet(x):
    return (ALPHA - 1) @ np.log(x)  # NaN, and so an error, if it is ever called outside.


DIRICHLETS = {
    "no gradient": dirichlet,
    "gradient": co.LogDensity(dirichlet, lambda x: (ALPHA - 1) / x),
    "pair": co.LogDensity(lambda x: (dirichlet(x), (ALPHA - 1) / x), gradient=True),
    "wrong gradient": co.LogDensity(dirichlet, lambda x: (ALPHA - 1) / (x + 0.1)),
}


@pytest.mark.parametrize(
    ("form", "walk", "name"),
    [
        ("no gradient", "billiard", "Metropolis billiard"),
        ("no gradient", "coordinate", "coordinate slice"),
        ("no gradient", "hit-and-run", "hit-and-run slice"),
        ("gradient", "billiard", "Hamiltonian"),
        ("wrong gradient", "billiard", "Hamiltonian"),
        ("pair", "auto", None),
    ],
)
def test_a_dirichlet_law(form, walk, name):
    draws = co.sample(TRIANGLE, 5_000, walk, rng=0, density=DIRICHLETS[form])
    law = stats.dirichlet(ALPHA)
    assert draws.method == (name or draws.method)
    assert has_moments(draws.points, law.mean(), law.var())
    assert same_law(draws.points[:, :2], law.rvs(40_000, random_state=0)[:, :2])
    assert not has_moments(draws.points, stats.dirichlet(ALPHA + 0.5).mean(), law.var())


def test_a_narrow_log_density_is_found():
    def density(x):
        return -(((x[0] - 0.3) / 1e-7) ** 2 + ((x[1] - x[0]) / 1e-3) ** 2) / 2

    u, v = co.sample(SQUARE, 4_000, rng=0, density=density).points.T
    assert follows(np.c_[(u - 0.3) / 1e-7, (v - u) / 1e-3], stats.norm())


def test_two_modes_get_their_shares():
    def density(x):
        return np.logaddexp(-((x[0] - 0.2) ** 2) / 0.002, np.log(3) - (x[0] - 0.8) ** 2 / 0.002)

    upper = co.sample(SQUARE, 4_000, rng=0, density=density).points[:, :1] > 0.5
    assert has_moments(upper, 0.75, 0.75 * 0.25)


def test_a_density_that_is_zero_in_most_of_the_region():
    def within(width):
        return lambda x: 0.0 if abs(x - 0.3).max() < width else -np.inf

    points = co.sample(SQUARE, 4_000, rng=0, density=within(0.05)).points
    assert follows(points, stats.uniform(0.25, 0.1))
    with pytest.raises(co.InputError, match=r"zero at every point.*start"):
        co.sample(SQUARE, 10, rng=0, density=within(1e-5))
    points = co.sample(SQUARE, 4_000, rng=0, density=within(1e-5), start=[0.3, 0.3]).points
    assert follows((points - 0.3) / 1e-5, stats.uniform(-1, 2))
    with pytest.raises(co.InputError, match="start: the density is zero"):
        co.sample(SQUARE, 10, density=within(1e-5), start=[1, 1])


def test_log_densities_on_an_unbounded_region():
    points = co.sample(QUADRANT, 4_000, rng=0, density=lambda x: -x[0] - x[1] / 1e4).points
    assert follows(points, stats.expon(scale=[1, 1e4]))

    line = co.Polytope(bounds=[(None, None)])
    points = co.sample(line, 10_000, rng=0, density=lambda x: -np.log1p(x[0] ** 2)).points
    assert follows(stats.cauchy.cdf(points), stats.uniform())


def test_a_scipy_law_is_taken_as_it_is():
    law = stats.multivariate_normal([0.2, 0.9], 0.04)
    points = co.sample(SQUARE, 1_000, "billiard", rng=0, density=law).points
    assert follows(points, cut_normal([0.2, 0.9], [0.2, 0.2]))


@pytest.mark.parametrize(
    "density",
    [
        co.Gaussian({"u": 0}, 1),
        lambda x: -x[0],
        lambda x: -x[0] - np.log1p(x[1]),
        lambda x: x[1] - x[0],
    ],
    ids=["Gaussian on the other", "flat", "one over x", "rising"],
)
def test_a_density_that_cannot_be_normalised(density):
    with pytest.raises(co.InputError, match=r"cannot be normalised.*'v'"):
        co.sample(QUADRANT, 10, rng=0, density=density)


@pytest.mark.parametrize(
    ("mean", "covariance", "message"),
    [
        ([0, 0], [[1, 2], [2, 1]], "not positive definite"),
        ([0, 0], [[0.1, 0.3], [0.3, 0.9]], "not positive definite"),
        ([0, 0], [1, 0], "not positive definite, since variance 1 is 0"),
        ([0, 0], [[1, 0.5], [0, 1]], "not symmetric"),
        ([0, 0], [1, np.nan], "covariance: every value must be finite"),
        ([0, np.inf], 1, "mean: every value must be finite"),
        ([0, 0], np.eye(3), r"2 by 2 matrix, got shape \(3, 3\)"),
        ([0, 0, 0], 1, "each of 2 variables, got 3"),
        ({"w": 0}, 1, "no 'w', only u, v"),
        ({"u": 0}, {"v": 1}, "no entry for u"),
        ([0.3, 0.3], 1e-40, "too narrow"),
    ],
)
def test_bad_gaussians(mean, covariance, message):
    with pytest.raises(co.InputError, match=message):
        co.sample(SQUARE, 10, density=co.Gaussian(mean, covariance))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"density": lambda x: np.nan if x[0] > 0.9 else 0.0}, r"NaN at \(0\.9"),
        ({"density": lambda x: np.inf}, "is infinity at"),
        ({"density": lambda x: x}, "expected one number"),
        ({"density": lambda x: None}, "expected one number"),
        ({"density": co.LogDensity(np.sum, lambda x: x * np.nan)}, "gradient is NaN"),
        ({"density": co.LogDensity(np.sum, lambda x: [1])}, "gradient of 2 values, got 1"),
        ({"density": co.LogDensity(np.sum, True)}, "a value and a gradient"),
        ({"density": "normal"}, "expected a Gaussian"),
        ({"density": co.Gaussian([0, 0], 1, variables=["u", 0])}, "repeated"),
        ({"density": np.sum, "method": "box"}, "only uniformly"),
        ({"density": np.sum, "method": co.Auto(rounding="none")}, "always rounded"),
    ],
)
def test_bad_densities(options, message):
    with pytest.raises(co.InputError, match=message):
        co.sample(SQUARE, 100, rng=0, **options)


def test_empty_regions_and_single_points():
    empty = co.Polytope([[1, 0], [-1, 0]], [0, -1])
    point = co.Polytope(A_eq=np.eye(2), b_eq=[1, 2])
    for density in (co.Gaussian([0, 0], 1), np.sum):
        with pytest.raises(co.EmptyRegionError):
            co.sample(empty, 10, density=density)
        assert_array_equal(co.sample(point, 2, density=density).points, [[1, 2]] * 2)


def test_threads_change_nothing_and_a_function_stays_on_ours():
    callers = set()

    def density(x):
        callers.add(threading.get_ident())
        return -x[0]

    for law in (co.Gaussian([0.5, 0, 0], 0.1), density):
        draws = []
        for threads in (1, 3):
            with threadpool_limits(threads):
                draws.append(co.sample(TRIANGLE, 501, rng=5, density=law).points)
        assert_array_equal(*draws)
    assert callers == {threading.get_ident()}


def test_what_the_function_raises_passes_through():
    with pytest.raises(ZeroDivisionError):
        co.sample(SQUARE, 10, density=lambda x: 1 // 0)


CUBE, STANDARD = co.Polytope(bounds=[(0, 1)] * 40), co.Gaussian(np.zeros(40), 1)
LONG_WORK = {
    "Hamiltonian": lambda: co.sample(CUBE, 100, co.Billiard(thin=10**7), density=STANDARD),
    "Gibbs": lambda: co.sample(CUBE, 100, co.Coordinate(thin=10**7), density=STANDARD),
    "volume": lambda: CUBE.volume(error=0.001),
}


@pytest.mark.parametrize("work", LONG_WORK)
def test_ctrl_c_is_heard(work):
    begun = time.process_time()
    threading.Timer(0.3, _thread.interrupt_main).start()
    with threadpool_limits(1), pytest.raises(KeyboardInterrupt):
        LONG_WORK[work]()
    assert time.process_time() - begun < 1.3
