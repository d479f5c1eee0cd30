"""A start, and the options of a population, do what they say."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import collocus as co
from laws import has_moments

PRIOR = {"a": (0, 10), "b": (-1, 1), "fixed": (3, 3), "c": (0, 1e6)}
CENTRE = np.array([7, 0.3, 3, 2e5])
TO_BALL = np.array([[1e3, 0, 0], [3e4, 1e4, 0], [0, 0, 0], [0, 1, 0.01]])


def tiny_ball(x):
    """Passes or fails, and so gives no hint of where the set lies."""
    return (((x - CENTRE) @ TO_BALL) ** 2).sum(axis=1) > 1


BALL = co.FeasibleSet(PRIOR, [co.Constraint("fails", lambda x: 1.0 * tiny_ball(x), None, 0.5)])


@pytest.mark.parametrize("method", ["auto", "billiard", "population"])
def test_a_start_leads_to_a_small_black_box_set(method):
    start = CENTRE + np.array([0.999e-3, 0, 0, 0])
    draws = co.sample(BALL, 8000, method, rng=0, start=start)
    assert has_moments((draws.points - CENTRE) @ TO_BALL, 0, 1 / 5)
    assert BALL.contains(draws.points).all()
    assert draws.ess[[0, 1, 3]].min() > 8000 / 3
    assert "start" in draws.approximation


def test_without_a_start_the_error_asks_for_one():
    with pytest.raises(co.ConvergenceError, match="as start"):
        co.sample(BALL, 100, rng=0)


def test_a_start_in_a_corner_and_by_name():
    def corner(x):
        return 1.0 * ((x[:, 1] > x[:, 0]) | (x[:, 1] < x[:, 0] / 2) | (x[:, 0] > 1e-6))

    region = co.FeasibleSet({"x": (0, 1), "y": (0, 1)}, [co.Constraint("fails", corner, None, 0.5)])
    points = co.sample(region, 8000, rng=0, start={"y": 0, "x": 0}).points * 1e6
    assert has_moments(points, [2 / 3, 1 / 2], [1 / 18, 1 / 24])


def test_a_black_box_set_with_no_volume_is_an_error():
    flat = co.Constraint("fails", lambda x: 1.0 * (x[:, 0] != 0), None, 0.5)
    with pytest.raises(co.ConvergenceError, match="did not mix"):
        co.sample(co.FeasibleSet({"x": (-1, 1)}, [flat]), 100, start=[0])


RING = co.FeasibleSet(
    {"x": (-1, 1), "y": (-1, 1)},
    [co.Constraint("ring", co.Quadratic(["x", "y"], np.diag([0, 1, 4])), 0.25, 0.81)],
)


def test_a_start_changes_nothing_where_the_set_is_found():
    draws = co.sample(RING, 100, rng=0, start=[0.7, 0])
    assert draws.exact
    assert_array_equal(draws.points, co.sample(RING, 100, rng=0).points)


def test_each_option_of_a_population_is_used():
    seen = []
    for options in ({}, {"chains": 3}, {"chains": 11}, {"thin": 2}, {"rounding": "none"}):
        draws = co.sample(RING, 5000, co.Population(**options), rng=0)
        assert (draws.chains, draws.thin) == (options.get("chains", 4), options.get("thin", 1))
        assert has_moments(draws.points, 0, [0.265, 0.265 / 4])
        assert not any(np.array_equal(draws.points, other) for other in seen)
        seen.append(draws.points)
    with pytest.raises(co.ConvergenceError, match="budget"):
        co.sample(RING, 100, co.Population(budget=1e-3), rng=0)
