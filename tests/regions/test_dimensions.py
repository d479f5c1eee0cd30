"""Dimensions and verdicts of degenerate polytopes, against linear programs and known figures."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import collocus as co
import degenerate
from laws import has_moments


def verdict(polytope):
    try:
        return polytope._prepared().basis.shape[1]
    except co.EmptyRegionError:
        return "empty"
    except co.UnboundedRegionError:
        return "unbounded"


def test_random_systems_agree_with_a_linear_program():
    truths = [degenerate.truth(seed) for seed in range(400)]
    assert {"empty", "unbounded", 0, 1, 10} <= set(truths)
    assert [verdict(degenerate.polytope(seed)) for seed in range(400)] == truths


def disguises(seed):
    """The same set, in forms whose data are rounded."""
    (a, b), rng = degenerate.system(seed), np.random.default_rng(seed)
    n = a.shape[1]
    rows, columns = (10 ** rng.uniform(-6, 6, size) for size in a.shape)
    yield co.Polytope(A_eq=rows[:, None] * a * columns, b_eq=rows * b, bounds=(0, None))
    yield co.Polytope(np.r_[a, -0.3 * a], np.r_[b, -0.3 * b], bounds=(0, None))
    shift = 10 * rng.normal(size=n)
    yield co.Polytope(A_eq=a, b_eq=b + a @ shift, bounds=np.c_[shift, np.full(n, np.inf)])
    turn = np.linalg.qr(rng.normal(size=(n, n)))[0]
    yield co.Polytope(-turn, np.zeros(n), a @ turn, b)


def test_rounded_data_keep_their_dimension_and_contain_their_draws():
    for seed in range(1000, 1040):
        truth = degenerate.truth(seed)
        for polytope in (degenerate.polytope(seed), *disguises(seed)):
            assert verdict(polytope) == truth
            if isinstance(truth, int):
                assert polytope.contains(co.sample(polytope, 100, rng=0).points).all()


def test_the_named_rows_conflict_on_their_own():
    seeds = [seed for seed in range(1500) if verdict(degenerate.polytope(seed)) == "empty"]
    assert len(seeds) > 50
    for seed in seeds:
        (a, b), polytope = degenerate.system(seed), degenerate.polytope(seed)
        with pytest.raises(co.EmptyRegionError) as caught:
            co._core.Interior(*polytope.inequalities(), polytope.A_eq, polytope.b_eq, None)
        rows, n = np.array(caught.value.rows), a.shape[1]
        bounds = [(0 if j in rows else None, None) for j in range(n)]
        named = rows[rows >= n] - n
        assert degenerate.linprog(np.zeros(n), None, None, a[named], b[named], bounds).status == 2


@pytest.mark.parametrize("bound", [1e3, 999_999, 1e12])
def test_a_narrow_flux_beside_wide_loops(bound):
    """The uptake is the difference of a loop's two fluxes, and a dead end blocks the last."""
    balances = [[1, -1, 1, 0, 0], [0, 1, -1, -1, -1], [0, 0, 0, 0, 1]]
    bounds = [(0, 1e-4), (-bound, bound), (-bound, bound), (0, bound), (0, bound)]
    polytope = co.Polytope(A_eq=balances, b_eq=np.zeros(3), bounds=bounds)
    points = co.sample(polytope, 10_000, rng=0).points
    assert has_moments(
        points[:, [0, 1, 3]] / [1e-4, bound, 1e-4], [0.5, 0, 0.5], [1 / 12, 1 / 3, 1 / 12]
    )
    assert not points[:, 4].any()
    assert polytope.contains(points).all()


def test_huge_coefficients_in_one_column_leave_a_thin_variable_free():
    rows = [[0.98, 1e30], [0.12, -1e200], [1, 0.95], [-1, 1.2], [0.4, -0.8]]
    points = co.sample(co.Polytope(rows, [1.5, 0.5, 1, 1, 3.5]), 10_000, rng=0).points
    assert points[:, 1].min() >= -1e-199
    assert points[:, 1].max() == pytest.approx(2.48e-30, rel=0.03, abs=0)


def test_a_strip_too_far_off_to_see_is_flat_and_never_empty():
    rows = [[1, -1], [-1, 1], [2, 1], [-1, 0]]
    assert verdict(co.Polytope(rows, [1.4, 1.8, 2, 1e30])) == 1


def test_contains_allows_for_cancelling_and_no_more():
    # The last two rows tie y to x, and both are tiny differences where z is near 1.
    arguments = [[-0.3, 1, 0], [0.3, -1, 0]], [0, 0], [[1, 0, 1]], [1]
    polytope = co.Polytope(*arguments, bounds=(0, None))
    points = co.sample(polytope, 200_000, rng=0).points
    for judge in (
        polytope,
        pickle.loads(pickle.dumps(polytope)),
        co.Polytope(*arguments, bounds=(0, None)),
    ):
        assert judge.contains(points).all()
        assert not judge.contains(points[:100] + np.array([0, 1e-10, 0])).any()


def test_contains_takes_a_solvers_rounding_in_a_blocked_variable():
    polytope = co.Polytope(A_eq=[[1, 1, 1], [0, 0, 1]], b_eq=[1, 0], bounds=(-1, 1))
    assert polytope.contains([[0.5, 0.5, 1e-16], [0.5, 0.5, 1e-9]]).tolist() == [True, False]


def test_equalities_printed_to_twelve_digits_still_agree():
    polytope = co.Polytope(A_eq=[[1, 1], [3, 3]], b_eq=[0.333333333334, 1], bounds=(0, 1))
    points = co.sample(polytope, 100, rng=0).points
    assert_allclose(points.sum(axis=1), 1 / 3)
    assert polytope.contains(points).all()


def test_the_unbounded_variable_is_the_one_named():
    polytope = co.Polytope(
        [[1e-9, 0, 0], [0, 1, 1]], [1e9, 1], bounds=[(0, None), (0, 1), (None, 0)]
    )
    with pytest.raises(co.UnboundedRegionError, match="x2 can grow negative"):
        co.sample(polytope, 10)


def test_a_genome_scale_network_has_all_its_dimensions(data):
    network = co.Polytope.read(data / "polytopes" / "Ec_iAF1260_flux1.mat")
    found, (low, high) = network._prepared(), network.bounds.T
    assert found.basis.shape == (2382, 524)
    assert ((found.origin > low) & (found.origin < high)).sum() == 1765
    assert network.contains(found.origin)
