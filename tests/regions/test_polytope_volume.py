"""Volumes of polytopes, against closed forms and Qhull."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from threadpoolctl import threadpool_limits

import collocus as co


def simplex(d):
    return co.Polytope(np.ones((1, d)), [1], bounds=(0, None)), -math.lgamma(d + 1), d


def flat_simplex(n):
    region = co.Polytope(A_eq=np.ones((1, n)), b_eq=[1], bounds=(0, None))
    return region, math.log(n) / 2 - math.lgamma(n), n - 1


def skewed_cube(d):
    a = np.random.default_rng(d).normal(size=(d, d)) * np.geomspace(1e-3, 1e5, d)
    return co.Polytope(np.r_[a, -a], np.r_[np.ones(d), np.zeros(d)]), -np.linalg.slogdet(a)[1], d


def cross(d):
    signs = list(itertools.product((-1, 1), repeat=d))
    return co.Polytope(signs, np.ones(2**d)), d * math.log(2) - math.lgamma(d + 1), d


def hull(d):
    found = ConvexHull(np.random.default_rng(0).normal(size=(20, d)))
    return co.Polytope(found.equations[:, :-1], -found.equations[:, -1]), math.log(found.volume), d


CASES = {
    "segment": flat_simplex(2),
    "simplex": simplex(10),
    "flat simplex": flat_simplex(6),
    "skewed cube": skewed_cube(8),
    "cross": cross(5),
    "hull": hull(3),
}


def is_calibrated(ratios, errors):
    """Whether estimates over the truth have the mean 1, and the scatter that they claim."""
    scores = (ratios - 1) / errors
    unbiased = abs(ratios.mean() - 1) < 4 * errors.mean() / np.sqrt(len(ratios))
    return unbiased and 0.7 < scores.std() < 1.35


@pytest.mark.parametrize("case", CASES)
def test_no_bias_and_a_true_error_over_many_seeds(case):
    region, truth, dimension = CASES[case]
    found = [region.volume(error=0.04, rng=seed) for seed in range(60)]
    ratios = np.exp([volume.log_value - truth for volume in found])
    errors = np.array([volume.relative_error for volume in found])
    assert {volume.dimension for volume in found} == {dimension}
    assert errors.mean() < 0.05
    assert is_calibrated(ratios, errors)
    assert not is_calibrated(1.04 * ratios, errors)
    assert not is_calibrated(ratios, errors / 2)


def test_thirty_dimensions():
    region, truth, _ = simplex(30)
    found = region.volume(error=0.05, rng=0)
    assert abs(found.log_value - truth) < 4 * found.relative_error < 0.3


def test_a_volume_beyond_the_range_of_doubles():
    found = co.Polytope(bounds=[(0, 1e-100)] * 4).volume(rng=0)
    assert abs(found.log_value + 400 * math.log(10)) < 4 * found.relative_error < 0.06
    assert "10^-" in repr(found)


def test_threads_change_nothing():
    found = set()
    for threads in (1, 3):
        with threadpool_limits(threads):
            found.add(simplex(6)[0].volume(error=0.05, rng=1).log_value)
    assert len(found) == 1


def test_regions_without_an_ordinary_volume():
    point = co.Polytope(A_eq=np.eye(2), b_eq=[1, 2]).volume()
    assert (point.value, point.error, point.dimension) == (1, 0, 0)
    with pytest.raises(co.UnboundedRegionError):
        co.Polytope(bounds=[(0, None)] * 2).volume()
    with pytest.raises(co.EmptyRegionError):
        co.Polytope([[1, 1]], [-1], bounds=(0, 1)).volume()


@pytest.mark.parametrize("error", [0, -1, 1e-9, 2, np.nan, "small"])
def test_a_bad_error(error):
    with pytest.raises(co.InputError, match="error: "):
        simplex(2)[0].volume(error=error)
