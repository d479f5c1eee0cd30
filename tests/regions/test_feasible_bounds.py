"""Models, consistency and prediction, against dense searches and published values."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import collocus as co
from collocus.regions import relaxation
from collocus.regions.problem import scaled_form

SQUARE = {"x": (-1, 1), "y": (-1, 1)}
RADIUS = co.Quadratic(["x", "y"], np.diag([0, 1, 1]))
X = co.Linear(["x"], [1])
DISC = co.FeasibleSet(SQUARE, [co.Constraint("disc", RADIUS, None, 0.25)])


def form(matrix, x):
    z = np.c_[np.ones(len(x)), x]
    return np.einsum("ni,ij,nj->n", z, matrix, z)


def test_values_and_gradients():
    rng = np.random.default_rng(0)
    top, bottom, x = rng.normal(size=(4, 4)), np.eye(4) + 0.1, rng.normal(size=(9, 3))
    cases = [
        (co.Quadratic(list("abc"), top), form(top, x)),
        (
            co.Rational(list("abc"), top, bottom, origin=[1, 2, 3]),
            form(top, x - [1, 2, 3]) / form(bottom, x - [1, 2, 3]),
        ),
        (co.Linear(list("abc"), [1, 2, 3], 4), x @ [1, 2, 3] + 4),
    ]
    for model, expected in cases:
        assert_allclose(model(x), expected)
        steps = [(model(x + h) - model(x - h)) / 2e-6 for h in np.eye(3) * 1e-6]
        assert_allclose(model.gradient(x), np.transpose(steps), atol=1e-6)
        assert model({"c": x[0, 2], "b": x[0, 1], "a": x[0, 0]}) == pytest.approx(expected[0])


def random_problem(seed, rational):
    """A non-convex set in awkward units, a model to predict, and a dense cloud in the prior."""
    rng = np.random.default_rng(seed)
    d = rng.integers(2, 5)
    half = 10 ** rng.uniform(-3, 3, d) / 2
    centre, names = rng.choice([-1, 1], d) * half * 10 ** rng.uniform(1, 3.5, d), list("abcd"[:d])
    to_cube = np.diag(np.r_[1, 1 / half])
    to_cube[1:, 0] = -centre / half

    def model():
        top = to_cube.T @ rng.normal(size=(d + 1, d + 1)) @ to_cube * 10 ** rng.uniform(-3, 3)
        if rational and rng.random() < 0.6:
            return co.Rational(
                names, top, to_cube.T @ (np.eye(d + 1) + 0.3) @ to_cube * rng.choice([-1, 1])
            )
        return co.Quadratic(names, top)

    cloud = centre + half * np.clip(rng.uniform(-1.15, 1.15, (60_000, d)), -1, 1)
    constraints = []
    for e in range(rng.integers(1, 5)):
        m = model()
        low, value, high = np.quantile(m(cloud), np.sort(rng.uniform(0.02, 0.98, 3)))
        constraints.append(co.Constraint(f"e{e}", m, low, high, value))
    prior = dict(zip(names, zip(centre - half, centre + half, strict=True), strict=True))
    return co.FeasibleSet(prior, constraints), model(), cloud


def margins(region, x):
    return np.min(
        [
            np.minimum(
                (c.model(x) - c.lower) / (c.value - c.lower),
                (c.upper - c.model(x)) / (c.upper - c.value),
            )
            for c in region.constraints
        ],
        axis=0,
    )


def escapes_from_raw_certificates(seed, rational):
    """Whether a dense search beats a certificate, with no inner bound to guide or to check it."""
    region, model, cloud = random_problem(seed, rational)
    problem, dense = region.problem, margins(region, cloud)
    prover = relaxation.Relaxation(problem.dimensions, problem.sides)
    escapes = []
    if not any(side.form.bottom is not None for side in problem.sides):
        escapes.append(dense.max() > prover.bound(None).bound)
    if dense.max() > 0:
        form = scaled_form(model, problem.cube, "the target")
        for side in (form, form.negated()):
            scaled = (model(cloud[dense >= 0]) - side.offset) / side.scale
            escapes.append(scaled.max() > prover.bound(side).bound + side.noise)
    return escapes


def lower_certificates(monkeypatch, amount):
    prove = relaxation.Relaxation._prove

    def lowered(*arguments):
        certificate, cuts = prove(*arguments)
        return replace(certificate, bound=certificate.bound - amount), cuts

    monkeypatch.setattr(relaxation.Relaxation, "_prove", lowered)


def test_no_feasible_point_escapes_a_raw_certificate():
    escapes = [e for seed in range(30) for e in escapes_from_raw_certificates(seed, seed % 2)]
    assert len(escapes) > 30
    assert not any(escapes)


@pytest.mark.parametrize(("amount", "share"), [(1000, 1), (0.05, 0.5)])
def test_the_escape_test_catches_lowered_certificates(monkeypatch, amount, share):
    lower_certificates(monkeypatch, amount)
    escapes = [e for seed in range(20) for e in escapes_from_raw_certificates(seed, False)]
    assert np.mean(escapes) >= share


def test_a_contradicted_certificate_is_an_error(monkeypatch):
    ratio = co.Rational(["x"], [[0, 1], [0, 0]], np.diag([2, 1]))
    asks = [
        co.FeasibleSet(SQUARE, [co.Constraint("e", model, 0.1, 0.9)]).consistency
        for model in (RADIUS, ratio)
    ]
    asks += [lambda: DISC.predict("x"), lambda: co.sample(DISC, 10, "box")]
    asks += [lambda: DISC.predict(co.Rational(["x"], np.eye(2), np.eye(2)))]
    lower_certificates(monkeypatch, 1000)
    for ask in asks:
        with pytest.raises(co.ConvergenceError, match="contradicts"):
            ask()


def test_a_solver_that_breaks_down_is_reported(monkeypatch):
    class Panic(BaseException):
        pass

    def broken(*_):
        raise Panic("no eigenvalues")

    monkeypatch.setattr("clarabel.DefaultSolver", broken)
    with pytest.warns(RuntimeWarning, match="Panic: no eigenvalues"):
        assert_allclose(DISC.predict("x").outer, [-1, 1])


def test_b2bdc_sensitivities_are_rates_times_whole_widths():
    def region(step):
        low, high = (
            co.Constraint("low", X, 0, 0.2 + step, 0.05),
            co.Constraint("high", X, 0.5, 0.9, 0.8),
        )
        return co.FeasibleSet(SQUARE, [low, high])

    found = region(0).consistency()
    rate = (region(1e-4).consistency().outer - region(-1e-4).consistency().outer) / 2e-4
    assert found.b2bdc_sensitivities["low"] == pytest.approx((0, 0.2 * rate), abs=1e-3)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.booleans())
def test_no_feasible_point_lies_outside_an_outer_bound(seed, rational):
    region, model, cloud = random_problem(seed, rational)
    found, dense = region.consistency(), margins(region, cloud)
    assert dense.max() <= found.outer
    assert margins(region, found.point[None])[0] == pytest.approx(found.inner, abs=1e-4, rel=1e-4)
    assert found.inner >= dense.max() - 0.02 * (1 + abs(dense.max()))
    if dense.max() > 0:
        for target in (model, region.model("a")):
            values, bounds = (
                target(region_columns(region, cloud[dense >= 0])),
                region.predict(target),
            )
            assert bounds.outer[0] <= values.min()
            assert values.max() <= bounds.outer[1]
            assert region.contains(bounds.points).all()
            assert_allclose(
                target(region_columns(region, bounds.points)),
                bounds.inner,
                atol=1e-5 * np.ptp(bounds.outer),
            )


def region_columns(region, points):
    return dict(zip(region.names, points.T, strict=True))


@pytest.mark.parametrize("damage", ["noise", "nan", "zero"])
def test_a_failing_solver_never_gives_a_false_bound(monkeypatch, damage):
    solve, rng = relaxation.solve, np.random.default_rng(0)

    def failing(*problem):
        y, dual = solve(*problem)
        factor = {"noise": rng.uniform(0, 1.2, len(y)), "nan": np.nan, "zero": 0}[damage]
        return y * factor, dual * np.mean(factor)

    monkeypatch.setattr(relaxation, "solve", failing)
    monkeypatch.setattr(
        co.regions.prediction,
        "inner_bounds",
        lambda p, f: (np.zeros((len(f), 2)), np.full(len(f), np.nan)),
    )
    low, high = DISC.predict("x").outer
    assert -1.001 <= low <= -0.5
    assert 0.5 <= high <= 1.001


def test_known_bounds_on_a_disc():
    for target, reach in (("x", 0.5), ([3, 4], 2.5), ({"y": -2}, 1)):
        found = DISC.predict(target)
        assert_allclose([found.inner, found.outer], [[-reach, reach]] * 2, atol=1e-5)
    own = co.Quadratic(
        ["x", "load"], [[0, 0, 0], [0, 0, 1], [0, 0, 0]], prior={"load": (2, 6)}, error=0.1
    )
    found = DISC.predict(own)
    assert found.names == ("x", "y", "load")
    assert_allclose([found.inner, found.outer], [[-3, 3], [-3.1, 3.1]], atol=1e-4)
    cut = co.FeasibleSet(SQUARE, DISC.constraints, linear=([[1, 0]], [-0.3]))
    assert_allclose(cut.predict("y").outer, [-0.4, 0.4], atol=1e-5)


def test_a_conflict_by_hand():
    # x <= 0.2 + g (0.1 - 0.2) and x >= 0.5 + g (0.8 - 0.5) meet at g = -0.75.
    region = co.FeasibleSet(
        SQUARE,
        [
            co.Constraint("low", X, 0, 0.2),
            co.Constraint("high", X, 0.5, 0.9, 0.8),
            co.Constraint("idle", RADIUS, -5, 5),
        ],
    )
    found = region.consistency()
    assert found.verdict == "inconsistent"
    assert_allclose([found.inner, found.outer], -0.75, atol=1e-6)
    assert_allclose(
        [found.sensitivities["low"], found.sensitivities["high"]], [[0, 0.25], [0.75, 0]], atol=1e-5
    )
    assert found.relaxations == [
        ("high", "lower", pytest.approx(0.5), pytest.approx(0.2, abs=1e-3))
    ]
    for ask in (lambda: region.predict("y"), lambda: co.sample(region, 10), region.volume):
        with pytest.raises(co.EmptyRegionError, match="high, low conflict"):
            ask()
    assert region.without("high").consistency().verdict == "consistent"


def test_one_sided_bounds_without_a_value_do_not_move():
    two_sided = co.Constraint("e", X, 0, 1)
    found = co.FeasibleSet(SQUARE, [two_sided, co.Constraint("cap", X, None, 0.1)]).consistency()
    assert_allclose([found.inner, found.outer], 0.2, atol=1e-6)
    assert DISC.consistency().inner == np.inf
    assert (
        co.FeasibleSet(SQUARE, [two_sided, co.Constraint("cap", X, 2, None)]).consistency().outer
        == -np.inf
    )


def test_gri_mech(data):
    folder = data / "gri-mech"
    region = co.FeasibleSet.from_b2bdc(
        folder / "GRIMech_modeldata.mat", folder / "GRIMech_expdata.xls"
    )
    found = region.consistency()
    assert -0.37249 <= found.inner <= found.outer <= -0.319
    assert [(r.name, r.side) for r in found.relaxations] == [("f4", "upper"), ("f5", "lower")]
    rest = region.without("f4", "f5")
    found = rest.consistency()
    assert 0.12641 <= found.inner <= found.outer <= 0.221
    assert rest.contains(found.point)


PRIOR = {"T": (1500, 1501), "p": (1e-3, 3e-3)}


def wavy(x):
    return np.exp(x[:, 0] - 1500) / (1 + (x[:, 1] / 2e-3) ** 2)


@pytest.mark.parametrize("loss", ["squares", "minimax"])
def test_fits_report_an_honest_error(loss):
    x = np.random.default_rng(0).uniform(*np.transpose(list(PRIOR.values())), (5000, 2))
    errors = []
    for kind in ("linear", "quadratic", "rational"):
        model = co.fit_function(wavy, PRIOR, kind=kind, loss=loss)
        errors.append(model.error)
        assert 0.4 * model.error < np.abs(model(x) - wavy(x)).max() < 1.2 * model.error
    assert errors[0] > 3 * errors[1] > 9 * errors[2]


def test_minimax_equioscillates_and_errors_widen_bounds():
    x = np.linspace(-1, 1, 201)[:, None]
    model = co.fit_model(["x"], x, x[:, 0] ** 3, loss="minimax")
    assert_allclose(model(x), 0.75 * x[:, 0], atol=1e-6)
    for widen, reach in ((True, model.error / 0.75), (False, 0)):
        region = co.FeasibleSet(SQUARE, [co.Constraint("e", model, -1, 0, widen=widen)])
        assert region.predict("x").outer[1] == pytest.approx(reach, abs=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: co.FeasibleSet({"x": (0, 1)}, DISC.constraints), "'disc'.*'y'"),
        (lambda: co.FeasibleSet(SQUARE, DISC.constraints * 2), "'disc' is repeated"),
        (lambda: co.FeasibleSet({"x": (1, 0)}), "'x'"),
        (lambda: co.FeasibleSet({"x": (0, np.nan)}), "'x'"),
        (lambda: co.Quadratic(["x", "x"], np.eye(3)), "'x' is repeated"),
        (lambda: co.Quadratic(["x"], np.eye(3)), r"\(2, 2\)"),
        (lambda: co.Quadratic(["x"], [[0, np.nan], [0, 0]]), "NaN"),
        (lambda: co.Constraint("e", None, 0, 1), "'e' has no model"),
        (lambda: co.Constraint("e", X, 1, 0), "'e'.*above"),
        (lambda: co.Constraint("e", X, np.nan, 0), "'e'.*NaN"),
        (
            lambda: co.FeasibleSet(
                SQUARE,
                [co.Constraint("e", co.Rational(["x"], np.eye(2), [[0.2, 0], [0, -1]]), 0, 1)],
            ),
            "'e'.*zero",
        ),
        (lambda: co.fit_model(["x", "y"], np.eye(6, 2), np.ones(6)), "too few runs.*needs 7"),
        (lambda: co.fit_model(["x"], [[0], [1]] * 5, np.ones(10)), "too few distinct"),
        (lambda: DISC.without("f9"), "'f9'"),
        (lambda: DISC.predict("z"), "'z'"),
    ],
)
def test_bad_input_names_the_culprit(make, message):
    with pytest.raises(co.InputError, match=message):
        make()


def test_targets_keep_their_own_ranges():
    wide, narrow = (co.Linear(["x", "T"], [1, 1], prior={"T": (0, top)}) for top in (100, 1))
    found = DISC.predict_many([wide, "x", narrow])
    assert_allclose([p.outer for p in found], [(-0.5, 100.5), (-0.5, 0.5), (-0.5, 1.5)], atol=1e-4)


def test_a_fit_is_not_used_far_outside_its_range():
    model = co.fit_function(lambda x: np.exp(3 * x[:, 0]), {"x": (0, 0.3)})
    with pytest.raises(co.InputError, match=r"fitted for x from 0 to 0\.3"):
        co.FeasibleSet({"x": (0, 1)}, [co.Constraint("e", model, 15, 20)])
    with pytest.raises(co.InputError, match="fitted for x"):
        DISC.predict(model)


def test_a_one_sided_bound_does_not_hide_a_feasible_point():
    region = co.FeasibleSet(
        {"x": (-1, 1)},
        [
            co.Constraint("cap", X, None, 0.8),
            co.Constraint("a", co.Quadratic(["x"], np.diag([0, 1])), 0, 0.3),
            co.Constraint("b", co.Quadratic(["x"], np.diag([0, 1]), origin=[-0.3]), 0.4, 0.9),
        ],
    )
    found = region.consistency()
    assert found.verdict == "consistent"
    assert 0.4**0.5 - 0.3 <= found.point[0] <= 0.3**0.5


def test_equalities_are_named_as_the_cause():
    with pytest.raises(co.InputError, match=r"'e': its bounds are equal.*A_eq"):
        co.FeasibleSet(SQUARE, [co.Constraint("e", X, 0.5, 0.5)]).consistency()
    with pytest.raises(co.ConvergenceError, match=r"no interior.*linear 0.*A_eq"):
        co.sample(co.FeasibleSet(SQUARE, linear=([[1, 1], [-1, -1]], [1, -1])), 10)


def test_the_fit_error_is_the_worst_of_plain_refits():
    rng = np.random.default_rng(0)
    x, y = rng.random((9, 2)), rng.random(9)
    z = np.c_[np.ones(9), x]
    misses = [
        z[i] @ np.linalg.lstsq(np.delete(z, i, 0), np.delete(y, i), rcond=None)[0] - y[i]
        for i in range(9)
    ]
    assert co.fit_model(["a", "b"], x, y, kind="linear").error == pytest.approx(
        np.abs(misses).max()
    )


def test_a_run_that_alone_fixes_a_term_is_no_proof_of_a_good_fit():
    x = np.r_[np.zeros((2, 3)), np.eye(3)]
    assert co.fit_model(list("abc"), x, np.exp(2 * x[:, 1]), kind="linear").error > 1
