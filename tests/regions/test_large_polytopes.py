"""Sparse preparation, rounding without a warm-up, kept preparation, and effective sample sizes."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog
from threadpoolctl import threadpool_limits

import collocus as co
from laws import has_moments, same_law
from networks import network


def dimension_by_programs(polytope):
    """One program finds every bound that can be left (Freund, Roundy and Todd 1985)."""
    a, b = map(np.asarray, polytope.inequalities())
    (m, n), e = a.shape, polytope.A_eq
    found = linprog(
        np.r_[np.zeros(n + 1), -np.ones(m)],
        sparse.hstack([sparse.csr_array(np.c_[a, -b]), sparse.eye_array(m)]),
        np.zeros(m),
        sparse.csr_array(np.c_[e, -polytope.b_eq, np.zeros((len(e), m))]),
        np.zeros(len(e)),
        [(None, None)] * n + [(1, None)] + [(0, 1)] * m,
    )
    return n - np.linalg.matrix_rank(np.r_[e, a[found.x[n + 1 :] < 0.5]])


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_generated_network_has_the_dimension_that_a_linear_program_finds(seed):
    polytope = network(300, seed)
    truth = dimension_by_programs(polytope)
    assert truth < len(polytope.names) - np.linalg.matrix_rank(polytope.A_eq)
    assert polytope._prepared().basis.shape[1] == truth
    assert polytope.contains(co.sample(polytope, 100, rng=0).points).all()


def simplices(count, size, scales=1.0):
    sums = sparse.kron(sparse.eye_array(count), np.ones((1, size))).tocsr() / scales
    return {"A_eq": sparse.csr_array(sums), "b_eq": np.ones(count), "bounds": (0, None)}


def test_sparse_simplices_of_very_different_sizes_have_their_exact_law():
    scales = np.random.default_rng(0).permutation(np.geomspace(1e-6, 1e6, 200))
    points = co.sample(co.Polytope(**simplices(40, 5, scales)), 10_000, "billiard", rng=0).points
    assert has_moments(points / scales, 1 / 5, 4 / 25 / 6)
    exact = np.random.default_rng(1).dirichlet(np.ones(5), 50_000)
    assert same_law((points / scales)[:, :4], exact[:, :4])


def test_facets_that_paths_ignore_still_cut_the_law():
    """Each corner of a long simplex is cut at 11 deviations, which about one draw in 500 passes."""
    d, limit = 150, 0.075
    points = co.sample(
        co.Polytope(np.ones((1, d)), [1], bounds=(0, limit)), 6000, "billiard", rng=0
    ).points
    exact = np.random.default_rng(0).dirichlet(np.ones(d + 1), 50_000)[:, :d]
    assert (exact > limit).any(axis=1).mean() > 1e-3
    exact = exact[(exact <= limit).all(axis=1)]
    assert points.max() <= limit
    assert has_moments(points, exact.mean(), exact.var())


def test_a_dense_skewed_box_has_its_exact_law():
    rng, d = np.random.default_rng(0), 100
    to_box = np.geomspace(1, 1e4, d)[:, None] * np.linalg.qr(rng.normal(size=(d, d)))[0]
    draws = co.sample(co.Polytope(np.r_[to_box, -to_box], np.ones(2 * d)), 10_000, rng=0)
    assert has_moments(draws.points @ to_box.T, 0, 1 / 3)


def test_sparse_inequalities_and_variables_with_no_bounds():
    """Sorted values from 0 to 1 are the order statistics of uniform ones."""
    d = 200
    steps = sparse.eye_array(d + 1, d, k=-1) - sparse.eye_array(d + 1, d)
    points = co.sample(co.Polytope(steps, np.r_[np.zeros(d), 1]), 4000, rng=0).points
    mean = np.arange(1, d + 1) / (d + 1)
    assert has_moments(points, mean, mean * (1 - mean) / (d + 2))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"b_eq": np.r_[np.ones(49), -1]}, co.EmptyRegionError, "x245.*row 49 of A_eq"),
        ({"bounds": [(0, None)] * 248 + [(None, None)] * 2}, co.UnboundedRegionError, "x24[5-9]"),
        ({"bounds": [(0, 1)] * 249 + [(1, 0)]}, co.EmptyRegionError, "upper bound of x249"),
        (
            {"A": sparse.csr_array(([np.nan], ([1], [7])), (2, 250)), "b": [1, 1]},
            co.InputError,
            "A: NaN in row 1",
        ),
        ({"A": sparse.eye_array(251), "b": np.ones(251)}, co.InputError, "expected 251 columns"),
    ],
)
def test_faults_in_a_sparse_polytope_are_named(change, error, message):
    with pytest.raises(error, match=message):
        co.sample(co.Polytope(**simplices(50, 5) | change), 10)


def test_variables_beyond_the_dense_limit():
    """Equalities tie 5,100 variables together in 170 chains."""
    links = sparse.eye_array(29, 30) - sparse.eye_array(29, 30, k=1)
    chains = sparse.kron(sparse.eye_array(170), links)
    pairs = np.tile(np.c_[np.linspace(-1, 0, 30), np.linspace(1, 2, 30)], (170, 1))
    polytope = co.Polytope(A_eq=chains, b_eq=np.zeros(170 * 29), bounds=pairs)
    points = co.sample(polytope, 500, rng=0).points
    assert_array_equal(points[:, ::30], points[:, 29::30])
    assert has_moments(points[:, ::30].reshape(-1, 1), 0.5, 1 / 12)


def test_too_many_dimensions_are_refused():
    with pytest.raises(co.InputError, match="5001 dimensions, above the limit of 5000"):
        co.sample(co.Polytope(bounds=[(0, 1)] * 5001), 10)


def test_a_sparse_polytope_shows_dense_rows_and_owns_them():
    given = simplices(50, 5)
    polytope, rows = co.Polytope(**given), given["A_eq"].toarray()
    given["A_eq"].data[:] = 7
    assert_array_equal(polytope.A_eq, rows)
    assert_array_equal(polytope.inequalities()[0], -np.eye(250))
    assert polytope.contains([np.full(250, 0.2), np.full(250, 0.21)]).tolist() == [True, False]


def test_threads_change_no_bit_of_a_large_polytope():
    draws = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            draws.append(co.sample(network(600, 0), 100, rng=5).points)
    assert_array_equal(*draws)


def test_preparation_is_kept_and_changes_no_draw(monkeypatch):
    polytope = network(300, 0)
    first = co.sample(polytope, 100, rng=1).points
    others = [copy.copy(polytope), pickle.loads(pickle.dumps(polytope))]
    fresh = [co.sample(other, 200, rng=2).points for other in others]
    monkeypatch.setattr(co._core, "Interior", None)
    monkeypatch.setattr(co._core, "PolytopeSampler", None)
    for points in fresh:
        assert_array_equal(co.sample(polytope, 200, rng=2).points, points)
    assert_array_equal(co.sample(polytope, 100, rng=1).points, first)
    assert co.sample(polytope, 10, co.Auto(thin=2)).thin == 2


def test_single_draws_with_different_seeds_are_independent():
    simplex = co.Polytope(np.ones((1, 8)), [1], bounds=(0, None))
    for method in ("auto", co.Billiard(thin=1)):
        points = np.vstack([co.sample(simplex, 1, method, rng=s).points for s in range(2000)])
        assert has_moments(points, 1 / 9, 8 / 81 / 10)


@pytest.mark.parametrize("method", ["auto", co.Billiard(thin=1, rounding="none"), "box"], ids=str)
def test_an_effective_sample_size_is_reached(method):
    draws = co.sample(
        co.Polytope([[1, 3, 2]], [1], bounds=(0, None)), ess=2000, method=method, rng=0
    )
    assert 2000 <= draws.ess.min() < 8000


@pytest.mark.parametrize("size", [{}, {"n": 5, "ess": 5}, {"ess": 0}, {"ess": 1.5}])
def test_one_size_must_be_asked_for(size):
    with pytest.raises(co.InputError, match="ess"):
        co.sample(co.Polytope(bounds=[(0, 1)]), **size)


@pytest.fixture
def model():
    """A metabolite that comes in by one reaction, and leaves by two."""
    cobra = pytest.importorskip("cobra")
    made, food = cobra.Model(), cobra.Metabolite("food")
    made.add_reactions([cobra.Reaction(name, upper_bound=1) for name in ("supply", "p", "q")])
    for reaction, amount in zip(made.reactions, (1, -1, -1), strict=True):
        reaction.add_metabolites({food: amount})
    return made


def test_a_cobra_model_is_taken_as_it_stands(model, monkeypatch):
    draws = co.sample(model, 10_000, rng=0)
    assert draws.names == ("supply", "p", "q")
    assert has_moments(draws.points, [2 / 3, 1 / 3, 1 / 3], 1 / 18)
    with monkeypatch.context() as patch:
        patch.setattr(co._core, "Interior", None)
        assert_array_equal(co.sample(model, 10_000, rng=0).points, draws.points)
    model.reactions.supply.upper_bound = 2
    assert has_moments(co.sample(model, 10_000, rng=0).points[:, 1:], 0.5, 1 / 12)
    gap = model.reactions.p.flux_expression - model.reactions.q.flux_expression
    model.add_cons_vars(model.problem.Constraint(gap, lb=0))
    assert has_moments(co.sample(model, 10_000, rng=0).points[:, 1:], [2 / 3, 1 / 3], 1 / 18)
    model.metabolites.food.constraint.ub = 0.5
    model.metabolites.food.constraint.lb = 0.5
    assert_allclose(co.sample(model, 10, rng=0).points @ [1, -1, -1], 0.5)


def test_what_is_not_about_fluxes_is_refused(model):
    with model:
        model.add_cons_vars(
            model.problem.Constraint(model.reactions.p.forward_variable, ub=1, name="half")
        )
        with pytest.raises(co.InputError, match=r"'half'.*flux_expression"):
            co.sample(model, 10)
    model.add_cons_vars(model.problem.Variable("enzyme"))
    with pytest.raises(co.InputError, match="also has enzyme"):
        co.sample(model, 10)


def test_the_command_takes_an_effective_sample_size(cli, tmp_path):
    np.savez(tmp_path / "triangle.npz", A=[[1, 1], [-1, 0], [0, -1]], b=[1, 0, 0])
    assert cli("sample", "triangle.npz", "--ess", 500, "-n", 5)[0]
    assert not cli("sample", "triangle.npz", "--ess", 500, "-o", "draws.csv")[0]
    points = np.loadtxt(tmp_path / "draws.csv", delimiter=",", skiprows=1)
    assert 500 <= co.Draws(points, ("x", "y"), chains=4).ess.min() < 2000
