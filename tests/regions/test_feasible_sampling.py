"""Draws from feasible sets against exact laws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln
from threadpoolctl import threadpool_limits

import collocus as co
from collocus.regions.generated import generated_set, two_pieces
from laws import by_rejection, has_moments, same_law, worst_z

N = 20_000
EXACT_METHODS = [
    "auto",
    "billiard",
    "coordinate",
    "hit-and-run",
    "population",
    "box",
    co.PolytopeRejection(40),
    co.PolytopeRejection(40, walk=co.Coordinate(rounding="scaling")),
]
PRIOR = {"a": (10, 12), "b": (-1e-3, 1e-3), "c": (0, 100)}
ORIGIN, UNITS = [11, 0, 50], np.diag([1, 1, 1e3, 0.02])
BENT = co.FeasibleSet(
    PRIOR,
    [
        co.Constraint(
            "shell", co.Quadratic(list("abc"), UNITS**2 * [0, 1, 1, 0.3], origin=ORIGIN), 0.2, 1.1
        ),
        co.Constraint(
            "ratio",
            co.Rational(
                list("abc"),
                UNITS @ [[0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, -1]] @ UNITS,
                UNITS**2,
                origin=ORIGIN,
            ),
            -0.6,
            0.4,
        ),
    ],
    linear=([[1, 0, 0.01]], [12.2]),
)


def inside_bent(x):
    a, b, c = ((x - ORIGIN) * np.diag(UNITS)[1:]).T
    shell, ratio = a**2 + b**2 + 0.3 * c**2, (a + c + a * b - c**2) / (1 + a**2 + b**2 + c**2)
    return (
        (shell >= 0.2)
        & (shell <= 1.1)
        & (ratio >= -0.6)
        & (ratio <= 0.4)
        & (x @ [1, 0, 0.01] <= 12.2)
    )


EXACT = by_rejection(inside_bent, *np.transpose(list(PRIOR.values())))


def cube(d):
    return {f"x{j}": (-1, 1) for j in range(d)}


@pytest.mark.parametrize("method", EXACT_METHODS, ids=str)
def test_every_exact_method_matches_plain_rejection(method):
    draws = co.sample(BENT, N, method, rng=0)
    assert draws.exact
    assert inside_bent(draws.points).all()
    assert same_law(draws.points, EXACT)


@pytest.mark.parametrize("method", ["box", "polytope", "population"])
def test_polytopes_take_the_same_methods(method):
    triangle = co.Polytope(A_eq=[[1, 1, 1]], b_eq=[1], bounds=(0, None))
    method = co.PolytopeRejection(20) if method == "polytope" else method
    assert has_moments(co.sample(triangle, N, method, rng=0).points, 1 / 3, 1 / 18)


def ball(d, radius):
    return co.FeasibleSet(
        cube(d),
        [co.Constraint("r", co.Quadratic(list(cube(d)), np.diag([0] + [1] * d)), None, radius**2)],
    )


@pytest.mark.parametrize(("d", "radius"), [(3, 0.9), (12, 0.3), (4, 1e-5)])
def test_balls_have_their_moments_and_volume(d, radius):
    assert has_moments(co.sample(ball(d, radius), N, rng=0).points, 0, radius**2 / (d + 2))
    found = ball(d, radius).volume(rng=0)
    assert (
        abs(found.log_value - (d * np.log(np.sqrt(np.pi) * radius) - gammaln(d / 2 + 1)))
        < 4 * found.relative_error
        < 0.4
    )


def test_the_volume_is_unbiased():
    exact = 12 * np.log(np.sqrt(np.pi) * 0.3) - gammaln(7)
    found = [ball(12, 0.3).volume(points=4000, rng=seed) for seed in range(12)]
    misses = [(volume.log_value - exact) / volume.relative_error for volume in found]
    assert abs(np.mean(misses)) < 1


@pytest.mark.parametrize(("d", "thin"), [(2, 0.1), (5, 0.01), (10, 0.1), (10, 0.002)])
def test_separate_pieces_get_their_shares(d, thin):
    region, axis = two_pieces(d, thin)
    assert np.mean(co.sample(region, N, rng=0).points @ axis < 0) == pytest.approx(5 / 6, abs=0.03)


def test_the_gap_in_a_ten_dimensional_box():
    region = co.FeasibleSet(
        cube(10) | {"x0": (-1.5, 0.7)},
        [co.Constraint("gap", co.Quadratic(["x0"], np.diag([0, 1])), 0.25, None)],
    )
    for method in ("auto", "coordinate"):
        assert np.mean(co.sample(region, N, method, rng=0).points[:, 0] < 0) == pytest.approx(
            5 / 6, abs=0.012
        )
    with pytest.raises(co.ConvergenceError):
        co.sample(region, 1000, co.Billiard(budget=50), rng=0)


@pytest.mark.parametrize("method", ["auto", "billiard", "population", "box"])
def test_threads_change_no_bit(method):
    with threadpool_limits(1):
        one = co.sample(BENT, 999, method, rng=3)
    assert_array_equal(one.points, co.sample(BENT, 999, method, rng=3).points)


def test_a_variable_with_a_fixed_prior():
    region = co.FeasibleSet(cube(2) | {"x1": (0.3, 0.3)}, ball(2, 0.5).constraints)
    points = co.sample(region, N, rng=0).points
    assert_array_equal(points[:, 1], 0.3)
    assert has_moments(points[:, :1], 0, 0.8**2 / 12)
    assert region.volume(rng=0).value == pytest.approx(0.8, rel=0.01)


@pytest.mark.parametrize("method", ["auto", "box", "population"])
def test_black_boxes(method):
    region = co.FeasibleSet(
        PRIOR, [BENT.constraints[0], co.Constraint("any", lambda x: ~inside_bent(x), None, 0.5)]
    )
    assert same_law(co.sample(region, N, method, rng=0).points, EXACT)


def test_a_tiny_black_box_set_and_its_faults():
    def region(function):
        return co.FeasibleSet(
            cube(4), [co.Constraint("box", co.BlackBox(list(cube(4)), function), None, 0.02)]
        )

    tiny = region(lambda x: np.abs(x).sum(axis=1))
    assert has_moments(co.sample(tiny, N, rng=0).points, 0, 0.02**2 * 2 / 30)
    assert tiny.volume(rng=0).value == pytest.approx(0.04**4 / 24, rel=0.2)
    with pytest.raises(co.InputError, match=r"'box'.*NaN"):
        co.sample(region(lambda x: np.where(x[:, 0] > 0.9, np.nan, 0)), 100)
    with pytest.raises(co.ConvergenceError, match="undecided"):
        co.sample(region(lambda x: 1 + x[:, 0] ** 2), 100)
    with pytest.raises(co.InputError, match="only for sampling"):
        tiny.consistency()


def test_hopeless_rejection_stops():
    with pytest.raises(co.ConvergenceError, match=r"hopeless.*efficiency of below.*auto"):
        co.sample(ball(40, 0.5), 100, "box")


def test_approximations_say_so_and_are_measured():
    region = generated_set(5, 30)
    exact = co.sample(region, N, "box", rng=0)
    checks = [
        co.check_rejection(region, co.PolytopeRejection(100, bounds=b), rng=0)
        for b in ("outer", "inner", "sample")
    ]
    efficiencies, masses = (
        [c.efficiency(50_000) for c in checks],
        [c.truncated_mass(exact) for c in checks],
    )
    assert efficiencies == sorted(efficiencies)
    assert [c.posterior_density(exact) for c in checks] == sorted(
        c.posterior_density(exact) for c in checks
    )
    assert masses[0] == 0 <= masses[1] < masses[2]
    cut = checks[2].sample(N)
    assert "approximate: sample bounds" in repr(cut)
    assert abs(cut.points[:, 0].mean() - exact.points[:, 0].mean()) < checks[2].bias_bound(
        exact, "x0"
    )
    assert co.compare_draws(checks[0].sample(2000), exact)["p_value"].min() > 0.001
    sliced = co.sample(region, 2000, co.BoxRejection(bounds="inner", subspace=2), rng=0)
    assert "slice" in sliced.approximation
    assert np.linalg.matrix_rank(sliced.points - sliced.points.mean(axis=0), tol=1e-9) == 2
    assert co.compare_draws(sliced, exact)["p_value"].min() < 1e-6


def test_efficiency_density_of_a_disc():
    check = co.check_rejection(ball(2, 0.5), co.BoxRejection(), rng=0)
    s, density = check.efficiency_density()
    assert check.efficiency() == pytest.approx(np.pi / 4, abs=0.003)
    assert_allclose(density, np.sqrt(1 - 4 * s**2), atol=0.03)


def test_leaving_one_out():
    x = co.Linear(["x0"], [1])
    region = co.FeasibleSet(
        cube(1), [co.Constraint("wide", x, 0, 1, 0.01), co.Constraint("narrow", x, 0.2, 0.6)]
    )
    table = co.leave_one_out(region, 8000, rng=0)
    assert_allclose(table[["low", "high"]], [[0.21, 0.59], [0.025, 0.975]], atol=0.01)
    assert list(table["holds"]) == [False, True]


def test_two_walks_agree_on_gri_mech_and_a_rule_serves_it(data):
    folder = data / "gri-mech"
    region = co.FeasibleSet.from_b2bdc(
        folder / "GRIMech_modeldata.mat", folder / "GRIMech_expdata.xls"
    ).without("f5")
    draws, chords = (
        co.sample(region, N, rng=0),
        co.sample(region, 1000, "hit-and-run", rng=0).points,
    )
    assert region.contains(draws).all()
    mean, variance = draws.points.mean(axis=0), draws.points.var(axis=0)
    assert max(worst_z(chords, mean), worst_z((chords - mean) ** 2, variance)) < 5
    y, rule = (
        np.column_stack([c.model(draws) for c in region.constraints]),
        co.build_rule(draws, 200),
    )
    random = 0.6745 / np.sqrt(200)  # The median error of 200 random draws, in standard deviations.
    assert np.median(np.abs(rule.mean(y[rule.rows]) - y.mean(axis=0)) / y.std(axis=0)) < random / 3
    assert np.median(np.abs(rule.std(y[rule.rows]) / y.std(axis=0) - 1)) < 0.1


def test_a_thin_curved_shell_takes_bounded_work():
    shell = co.Constraint("r", co.Quadratic(["x0", "x1"], np.diag([0, 1, 1])), 0.5, 0.5001)
    points = co.sample(co.FeasibleSet(cube(2), [shell]), 2000, "population", rng=0).points
    assert_allclose([points.mean(axis=0), points.var(axis=0)], [[0, 0], [0.25, 0.25]], atol=0.04)


def test_draws_past_a_black_box_come_from_every_chain():
    boxed = co.FeasibleSet(cube(3), [co.Constraint("any", lambda x: x[:, 0], -2, 2)])
    slow = co.HitAndRun(thin=1)
    first, second = (co.sample(boxed, 500, slow, rng=seed).points for seed in (0, 1))
    # Successive points of one chain are correlated by about 0.5.
    assert abs(np.corrcoef(first[1:, 0], first[:-1, 0])[0, 1]) < 0.15
    assert not set(first[:, 0]) & set(second[:, 0])
