"""Walks on polytopes against exact laws, and awkward polytopes."""

import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import collocus as co
from laws import by_rejection, has_moments, same_law

N = 20_000
WALKS = [
    "auto",
    "billiard",
    "coordinate",
    "hit-and-run",
    co.Coordinate(rounding="scaling"),
    co.Billiard(rounding="none"),
]


def simplex(d):
    return (
        co.Polytope(np.ones((1, d)), [1], bounds=(0, None)),
        1 / (d + 1),
        d / (d + 1) ** 2 / (d + 2),
    )


def birkhoff(n):
    sums = sparse.vstack([sparse.kron(np.eye(n), np.ones(n)), sparse.kron(np.ones(n), np.eye(n))])
    return co.Polytope(A_eq=sums, b_eq=np.ones(2 * n), bounds=(0, None))


SKEWED = co.Polytope(
    np.random.default_rng(1).normal(size=(14, 3)) @ [[1, 2, 0], [0, 1, 0], [0, 1, 3]],
    np.ones(14),
    bounds=(-2, 2),
)
EXACT = by_rejection(lambda x: (x @ SKEWED.A.T <= 1).all(axis=1), [-2] * 3, [2] * 3, 2_000_000)
LAWS = {
    "box": (co.Polytope(bounds=[(0, 1), (-3, 3), (5, 7)]), [0.5, 0, 6], np.array([1, 36, 4]) / 12),
    "simplex": simplex(8),
    "cross": (co.Polytope(list(itertools.product([-1, 1], repeat=5)), np.ones(32)), 0, 2 / (6 * 7)),
}


def birkhoff_variance():
    """By rejection from the four free entries."""
    x = by_rejection(
        lambda x: (x[:, [0, 2, 0, 1]] + x[:, [1, 3, 2, 3]] <= 1).all(axis=1) & (x.sum(axis=1) >= 1),
        [0] * 4,
        [1] * 4,
        3_000_000,
    )
    return x.var()


LAWS["birkhoff"] = (birkhoff(3), 1 / 3, birkhoff_variance())


@pytest.mark.parametrize("walk", WALKS, ids=str)
@pytest.mark.parametrize("law", LAWS)
def test_moments(law, walk):
    polytope, mean, variance = LAWS[law]
    draws = co.sample(polytope, N, walk, rng=0)
    assert has_moments(draws.points, mean, variance)
    assert polytope.contains(draws.points).all()
    assert draws.ess.min() > N / 3.2


@pytest.mark.parametrize("walk", WALKS, ids=str)
def test_against_rejection(walk):
    assert same_law(co.sample(SKEWED, N, walk, rng=0).points, EXACT)


def biased_walk(polytope, start):
    """Hit-and-run that slightly favours the middle of each chord."""
    (a, b), rng = polytope.inequalities(), np.random.default_rng(0)
    x = np.tile(start, (N, 1))
    for _ in range(40):
        v = rng.normal(size=x.shape)
        urgency = v @ a.T / (b - x @ a.T)
        u = rng.beta(1.15, 1.15, N)
        x = x + v * (u / urgency.max(axis=1) + (1 - u) / urgency.min(axis=1))[:, None]
    return x


def test_the_tests_catch_a_biased_walk():
    assert not same_law(biased_walk(SKEWED, np.zeros(3)), EXACT)
    for polytope, mean, variance in (LAWS["box"], LAWS["cross"]):
        assert not has_moments(
            biased_walk(polytope, np.zeros(len(polytope.names)) + mean), mean, variance
        )


def test_threads_change_no_bit():
    draws = []
    for threads in (1, 2, 3):
        with threadpool_limits(threads):
            draws.append(co.sample(birkhoff(6), 2001, rng=5).points)
    assert_array_equal(draws[0], draws[1])
    assert_array_equal(draws[0], draws[2])


FLAT = {
    "equality": {"A_eq": [[1, 1, 1]], "b_eq": [1]},
    "dependent equalities": {"A_eq": [[1, 1, 1], [0.1, 0.1, 0.1], [0, 0, 0]], "b_eq": [1, 0.1, 0]},
    "two inequalities": {"A": [[1, 1, 1], [-0.3, -0.3, -0.3]], "b": [1, -0.3]},
}


@pytest.mark.parametrize("form", FLAT)
def test_flat_sets(form):
    points = co.sample(co.Polytope(**FLAT[form], bounds=(0, None)), N, rng=0).points
    assert has_moments(points, 1 / 3, 1 / 18)
    assert_allclose(points.sum(axis=1), 1, atol=1e-14)


@pytest.mark.parametrize("turned", [False, True])
def test_equalities_implied_by_several_rows_and_fixed_variables(turned):
    # x0 <= x1 <= x2 <= x0; x3 is fixed; x4 + x5 <= 0 with both at least 0.
    rows = [[1, -1, 0, 0, 0, 0], [0, 1, -1, 0, 0, 0], [-1, 0, 1, 0, 0, 0], [0, 0, 0, 0, 1, 1]]
    a, b = co.Polytope(
        rows, np.zeros(4), bounds=[(0, 1)] * 3 + [(7, 7)] + [(0, None)] * 2
    ).inequalities()
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0] if turned else np.eye(6)
    points = co.sample(co.Polytope(a @ turn, b), N, rng=0).points @ turn.T
    assert has_moments(points[:, :3], 0.5, 1 / 12)
    assert_allclose(
        points[:, 1:] - points[:, :1] * [1, 1, 0, 0, 0],
        np.tile([0, 0, 7, 0, 0], (N, 1)),
        atol=1e-11,
    )


def test_a_single_point():
    for polytope in (
        co.Polytope([[1, 1]], [3], bounds=[(1, 9), (2, 9)]),
        co.Polytope(A_eq=np.eye(2), b_eq=[1, 2]),
    ):
        draws = co.sample(polytope, 50)
        assert_allclose(draws.points, np.tile([1, 2], (50, 1)))
        assert_array_equal(draws.rhat, 1)


def test_repeated_idle_and_rescaled_rows():
    polytope, mean, variance = simplex(4)
    a, b = polytope.inequalities()
    scale = np.array([1e-9, 1e9, 1, 1e9, 1e-9])
    nearly = a[1] + np.random.default_rng(0).normal(0, 1e-9, (200, 4))
    a = np.vstack([a * scale[:, None], [a[0]] * 200, nearly, np.zeros((2, 4)), a[:1]])
    b = np.r_[b * scale, np.ones(200), np.zeros(200), 1, 0, np.inf]
    assert has_moments(co.sample(co.Polytope(a, b), N, rng=0).points, mean, variance)


@pytest.mark.parametrize("walk", WALKS[:4])
@pytest.mark.parametrize(
    ("low", "width"),
    [
        ([0, 0, 0], [1e-9, 1, 1e9]),
        ([1e3, -1e9, 1e12], [1e-9, 1, 1e9]),
        ([0], [0.02]),
        ([-1e-30], [1e-30]),
    ],
)
def test_no_absolute_tolerance(low, width, walk):
    low, d = np.array(low, dtype=float), len(low)
    high = low + width
    points = co.sample(
        co.Polytope(np.r_[np.eye(d), -np.eye(d)], np.r_[high, -low]), N, walk, rng=0
    ).points
    assert has_moments((points - low) / (high - low), 0.5, 1 / 12)
    assert ((points >= low) & (points <= high)).all()


@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(0, 3))
def test_any_image_of_a_simplex(seed, d, hidden):
    """Turned, stretched, shifted, rescaled, and set in more dimensions by pairs of inequalities."""
    rng, n = np.random.default_rng(seed), d + hidden
    polytope, mean, variance = simplex(d)
    a, b = polytope.inequalities()
    flat = np.eye(n)[d:]
    a, b = (
        np.vstack([np.pad(a, ((0, 0), (0, hidden))), flat, -flat]),
        np.r_[b, np.zeros(2 * hidden)],
    )
    to_simplex = (
        10 ** rng.uniform(-2, 2, (n, 1))
        * np.linalg.qr(rng.normal(size=(n, n)))[0]
        * 10 ** rng.uniform(-6, 6, n)
    )
    shift, scale = rng.normal(size=n) * 10, 10 ** rng.uniform(-9, 9, len(b))
    draws = co.sample(
        co.Polytope(scale[:, None] * a @ to_simplex, scale * (b + a @ shift)), 4000, rng=seed
    )
    points = draws.points @ to_simplex.T - shift
    assert has_moments(points[:, :d], mean, variance)
    assert_allclose(points[:, d:], 0, atol=1e-7)


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 14))
def test_random_constraints_agree_with_linear_programming(seed, d, m):
    from scipy.optimize import linprog

    rng = np.random.default_rng(seed)
    a, b = rng.integers(-2, 3, (m, d)), rng.integers(-1, 4, m)
    feasible = linprog(np.zeros(d), a, b, bounds=(None, None)).status == 0
    bounded = all(
        linprog(c, a, b, bounds=(None, None)).status == 0 for c in np.r_[np.eye(d), -np.eye(d)]
    )
    if bounded:
        assert (co.sample(co.Polytope(a, b), 200, rng=0).points @ a.T <= b + 1e-12).all()
    else:
        with pytest.raises(co.UnboundedRegionError if feasible else co.EmptyRegionError):
            co.sample(co.Polytope(a, b), 10)


def test_starts():
    polytope, mean, variance = simplex(6)
    assert has_moments(co.sample(polytope, N, rng=0, start=np.eye(6)[0]).points, mean, variance)
    with pytest.raises(co.InputError, match=r"outside.*row 0 of A"):
        co.sample(polytope, 10, start=np.ones(6))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            {"A": [[1, 0], [0, 1], [-1, -1]], "b": [9, 1, -3], "bounds": (0, 1)},
            co.EmptyRegionError,
            "row 2 of A.*upper bound of x0",
        ),
        ({"A": [[0, 0], [1, 0]], "b": [-1, 1]}, co.EmptyRegionError, "satisfies row 0 of A$"),
        ({"A": [[1]], "b": [-np.inf]}, co.EmptyRegionError, "row 0"),
        (
            {"bounds": [(0, 1), (2e-9, 1e-9)]},
            co.EmptyRegionError,
            "lower bound of x1, the upper bound of x1",
        ),
        ({"A_eq": [[1, 1], [2, 2]], "b_eq": [1, 3]}, co.EmptyRegionError, "row 0 of A_eq"),
        (
            {"bounds": [(0, 1), (0, None)], "names": ["a", "b"]},
            co.UnboundedRegionError,
            "b can grow",
        ),
        ({"A": [[0.3, 0.7], [-0.3, -0.7]], "b": [1, 1]}, co.UnboundedRegionError, "can grow"),
        ({"A": [[1, np.nan]], "b": [1]}, co.InputError, "NaN in row 0, column 1"),
        ({"A": [[1, 1]], "b": [np.nan]}, co.InputError, "b: NaN"),
        ({"A": [[1, 1]], "b": [1, 2]}, co.InputError, "1 rows of A, got 2"),
        ({"A": [[1, 1]], "b": [1], "A_eq": [[1]], "b_eq": [1]}, co.InputError, "A_eq: expected 2"),
        ({"A": [[1, 1]], "b": [1], "b_eq": [1]}, co.InputError, "b_eq"),
    ],
)
def test_faults_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        co.sample(co.Polytope(**arguments), 10)


def test_chains_that_do_not_mix_are_an_error():
    needle = co.Polytope([[1, -1], [-1, 1]], [1e-6, 1e-6], bounds=(0, 1))
    with pytest.raises(co.ConvergenceError, match="did not mix") as caught:
        co.sample(needle, 1000, co.Coordinate(rounding="none", budget=100), rng=0)
    assert caught.value.draws.rhat.max() > 1.5
    assert has_moments(co.sample(needle, N, rng=0).points, 0.5, 1 / 12)


def test_the_real_files(data):
    def draw(name):
        polytope = co.Polytope.read(data / "polytopes" / name)
        draws = co.sample(polytope, 8000, rng=0)
        assert polytope.contains(draws.points).all()
        assert draws.rhat.max() < 1.01
        return draws.points

    assert_allclose(draw("birk10.ine").mean(axis=0), 0.1, atol=0.007)
    assert np.linalg.matrix_rank(np.diff(draw("afiro.mat"), axis=0), tol=1e-6) == 24
    assert draw("polytope_e_coli.ine").shape == (8000, 24)
    with pytest.raises(co.UnboundedRegionError, match=r"x\d+ can grow"):
        draw("blend.mat")


@pytest.mark.parametrize("memory", [-0.3, 0, 0.7, 0.98])
def test_diagnostics_match_arviz(memory):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz

    chains = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(4, 1501, 3)), axis=1)
    chains[..., 1] = np.round(np.exp(chains[..., 1]))
    chains[0, :, 2] *= 2
    draws = co.Draws(chains.reshape(-1, 3), ("a", "b", "c"), chains=4)
    assert_allclose(draws.ess, [arviz.ess(chains[..., j]) for j in range(3)], rtol=0.02)
    assert_allclose(draws.rhat, [arviz.rhat(chains[..., j]) for j in range(3)], rtol=1e-9)


@pytest.mark.parametrize("n", [1, 3, 10])
def test_few_draws(n):
    draws = co.sample(simplex(3)[0], n, rng=0)
    assert draws.points.shape == (n, 3)
    assert_array_equal(draws.chain, np.sort(np.arange(n) % 4))


def test_draws_feed_a_rule():
    draws = co.sample(co.Polytope(bounds=[(0, 1), (0, 2)], names=["a", "b"]), 4000, rng=0)
    rule = co.build_rule(draws, 8)
    assert rule.names == ("a", "b")
    assert_allclose(rule.mean(rule.nodes), draws.to_frame().mean())


def test_an_unrelated_large_variable_does_not_loosen_an_equality():
    flat = co.Polytope(A_eq=[[0, 1, 1]], b_eq=[1e-6], bounds=[(0, 1e9), (0, 1e-6), (0, 1e-6)])
    assert flat.contains([[1e9, 0, 0], [1e9, 1e-6, 0]]).tolist() == [False, True]


def test_an_equality_whose_solution_overflows_is_refused():
    with pytest.raises(co.InputError, match="beyond 1e300"):
        co.sample(co.Polytope([[-1], [1]], [1, 1], [[5e-324]], [0.1]), 5)
