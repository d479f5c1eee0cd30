"""Awkward samples, for every method."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import collocus as co
from collocus import datasets
from collocus.rules.methods import METHODS

X = datasets.polynomial(3000, 3, rng=0)


@pytest.fixture(params=[method.name for method in METHODS])
def build(request):
    return lambda x, k, **more: co.build_rule(x, k, method=request.param, rng=0, **more)


def assert_same(a, b):
    assert_array_equal(a.nodes, b.nodes)
    assert_array_equal(a.weights, b.weights)


def test_few_distinct_rows_give_the_exact_rule(build):
    rule = build([[0], [-0.0], [1]], 5)
    assert_array_equal(rule.nodes, [[0], [1]])
    assert_allclose(rule.weights, [2 / 3, 1 / 3])
    assert "exact" in repr(rule)
    assert not build(X, 5).exact


@pytest.mark.parametrize(
    ("x", "k", "shape"), [(X[:, 0], 4, (4, 1)), (X[:1], 3, (1, 3)), (X, 1, (1, 3))]
)
def test_smallest_shapes(build, x, k, shape):
    rule = build(x, k)
    assert rule.nodes.shape == shape
    assert rule.weights.sum() == pytest.approx(1)


def test_constant_and_computed_columns(build):
    rule = build(np.column_stack([X[:, :2], np.full(len(X), 0.1), X[:, 0] - 2 * X[:, 1]]), 12)
    assert_array_equal(rule.nodes[:, 2], np.full(12, 0.1))
    assert_allclose(rule.nodes[:, 3], rule.nodes[:, 0] - 2 * rule.nodes[:, 1], atol=1e-12)


@pytest.mark.parametrize(("scale", "shift"), [([1e-200, 1, 1e200], 0), ([1, 1, 1], [1e9, 0, -1e9])])
def test_units_and_origin_do_not_matter(build, scale, shift):
    plain, moved = build(X, 12), build(X * scale + shift, 12)
    assert_allclose((moved.nodes - shift) / scale, plain.nodes, atol=1e-6)
    assert_allclose(moved.weights, plain.weights, atol=1e-5)


def test_any_layout_or_type_gives_the_same_rule(build):
    whole = np.round(X * 1000)
    frozen = whole.copy()
    frozen.flags.writeable = False
    packed = np.zeros(len(X), dtype=[("pad", "u1"), ("x", "f8", 3)])
    packed["x"] = whole
    forms = [whole.astype(t) for t in (np.int32, np.float32, ">f8")]
    forms += [
        np.asfortranarray(whole),
        np.repeat(whole, 2, axis=1)[:, ::2],
        whole[::-1].copy()[::-1],
    ]
    for form in (*forms, frozen, packed["x"], pd.DataFrame(whole), whole.tolist()):
        assert_same(build(form, 10), build(whole, 10))
        assert_array_equal(form, frozen)


def test_weights_are_repeated_rows(build):
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    x = np.where(counts[:, None] > 0, X, 1e6)
    rule = build(x, 15, weights=counts)
    assert_same(rule, build(np.repeat(x, counts, axis=0), 15))
    assert rule.nodes.max() <= 1


@pytest.mark.parametrize("method", [m.name for m in METHODS if m.name != "random"])
def test_each_of_two_million_rows_counts(method):
    x = np.random.default_rng(0).random((2_000_000, 2))
    x[1_234_567] = 500
    rule = co.build_rule(x, 10, method=method, rng=0)
    assert_allclose(rule.mean(rule.nodes), x.mean(axis=0), rtol=1e-11)


def test_threads_change_no_bit(build):
    x = datasets.normal(50_000, 5, rng=0)
    rules = []
    for threads in (1, 2, 3):
        with threadpool_limits(threads):
            rules.append(build(x, 30))
    assert_same(rules[0], rules[1])
    assert_same(rules[0], rules[2])


@pytest.mark.parametrize("k", [1, 2, 3])
def test_angles_stay_near_north(build, k):
    nodes = build([350, 355, 5, 10], k, periods={0: 360}).nodes
    assert ((nodes >= 350) & (nodes < 360) | (nodes >= 0) & (nodes <= 10)).all()


def test_where_north_lies_does_not_matter(build):
    frame = pd.DataFrame({"speed": X[:, 1], "dir": (X[:, 0] * 200 + 270) % 360})
    rule = build(frame, 10, periods={"dir": 360})
    turned = build(frame.assign(dir=(frame["dir"] + 100) % 360), 10, periods={"dir": 360})
    assert_allclose((rule.nodes[:, 1] + 100) % 360, turned.nodes[:, 1])


def test_each_stratum_gets_its_probability_and_its_own_nodes(build):
    regime = np.where(X[:, 0] > 0.85, "parked", "running")
    rule = build(X, 20, strata=regime)
    parked = np.array(rule.to_frame()["stratum"] == "parked")
    assert len(rule) == 20
    assert rule.weights[parked].sum() == pytest.approx(np.mean(regime == "parked"), rel=1e-13)
    assert_array_equal(rule.nodes[:, 0] > 0.85, parked)


@pytest.mark.parametrize(
    ("x", "k", "more", "message"),
    [
        ([[0, 1], [2, np.nan]], 1, {}, "NaN in row 1, column 1"),
        (
            pd.DataFrame({"a": [0, 1], "b": [np.inf, 1]}),
            1,
            {},
            r"infinity in row 0, column 1 \('b'\)",
        ),
        (np.ma.masked_equal([1.0, 99.0], 99), 1, {}, "row 1"),
        (pd.DataFrame({"a": [0, 1], "site": ["x", "y"]}), 1, {}, "site"),
        ([1j, 2], 1, {}, "real numbers"),
        ([[1, 2], [3]], 1, {}, "samples"),
        (np.empty((0, 2)), 1, {}, "at least one row"),
        (np.zeros((2, 2, 2)), 1, {}, "dimensions"),
        (np.zeros((2, 3000)), 1, {}, "limit of 2000"),
        (X, 0, {}, "k: must be at least 1"),
        (X, 2.5, {}, "k: expected a whole number"),
        ([1, 2], 1, {"weights": [1, -1]}, "weights: row 1"),
        ([1, 2], 1, {"weights": [0, 0]}, "all are zero"),
        ([1, 2], 1, {"weights": []}, "each of 2 rows, got 0"),
        ([1, 2], 1, {"periods": {"dir": 360}}, "no column 'dir'"),
        ([1, 2], 1, {"periods": {0: 0}}, "positive"),
        ([1, 2], 1, {"strata": ["a", "b"]}, "2 strata"),
        ([1, 2], 2, {"strata": ["a", None]}, "row 1 has no label"),
    ],
)
def test_bad_input_is_named(build, x, k, more, message):
    with pytest.raises(co.InputError, match=message):
        build(x, k, **more)


@pytest.mark.parametrize("method", [m.name for m in METHODS])
@given(
    x=arrays(
        float,
        st.tuples(st.integers(1, 40), st.integers(1, 4)),
        elements=st.integers(-3, 3) | st.floats(-1e6, 1e6),
    ),
    k=st.integers(1, 12),
)
def test_any_table_gives_a_valid_rule(method, x, k):
    rule = co.build_rule(x, k, method=method, rng=0)
    slack = 1e-9 * (1 + np.abs(x).max())
    assert 1 <= len(rule) <= k
    assert rule.weights.min() > 0
    assert rule.weights.sum() == pytest.approx(1)
    assert (rule.nodes >= x.min(axis=0) - slack).all()
    assert (rule.nodes <= x.max(axis=0) + slack).all()
    if method != "random" and (method != "kernel" or k > x.shape[1]):
        assert_allclose(rule.mean(rule.nodes), x.mean(axis=0), atol=slack)


def first_weight(_):
    return co.build_rule(datasets.beta(50_000, 3, rng=0), 10, rng=0).weights[0]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_hang():
    expected = first_weight(None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(first_weight, [None]).get(timeout=60) == expected


def test_ctrl_c_stops_a_long_call():
    script = (
        "import collocus as co, numpy as np; x = np.random.default_rng(0).random((300_000, 20));"
        "print(flush=True); co.build_rule(x, 3000, method=co.KMeans(restarts=5000))"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdout=pipe, stderr=pipe) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            child.kill()


def test_the_baseline_build_agrees():
    script = (
        "import collocus as co; from collocus import datasets; print(co._core.__name__,"
        "co.build_rule(datasets.beta(5000, 3, rng=0), 20, method='pca').sum_of_squares)"
    )
    environment = os.environ | {"COLLOCUS_ISA": "baseline"}
    name, squares = subprocess.check_output([sys.executable, "-c", script], env=environment).split()
    assert name == b"collocus._core_baseline"
    here = co.build_rule(datasets.beta(5000, 3, rng=0), 20, method="pca")
    assert float(squares) == pytest.approx(here.sum_of_squares)


@pytest.mark.parametrize(("setting", "spins"), [({}, 1000), ({"GOMP_SPINCOUNT": "7"}, 7)])
def test_idle_threads_spin_briefly_and_the_environment_is_left_alone(setting, spins):
    script = "import os, collocus._core; print(os.environ.get('GOMP_SPINCOUNT'))"
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "GOMP_"))}
    environment = plain | setting | {"OMP_DISPLAY_ENV": "verbose"}
    child = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert child.stdout.strip() == str(setting.get("GOMP_SPINCOUNT"))
    if "GOMP_SPINCOUNT" not in child.stderr:
        pytest.skip("not built with libgomp")
    assert f"GOMP_SPINCOUNT = '{spins}'" in child.stderr


@pytest.mark.parametrize("method", ["kernel", "pca", "kmeans", "rsc"])
def test_weights_may_span_more_than_the_range_of_a_float(method):
    weights = np.where(np.arange(60) % 6 == 0, 1e200, 1e-300)
    rule = co.build_rule(X[:60], 14, method=method, weights=weights, rng=0)
    assert_allclose(rule.mean(rule.nodes), X[:60:6].mean(axis=0))
