"""Moments, saving and loading."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co
from collocus import datasets
from collocus.rules.methods import METHODS

X = datasets.normal(500, 2, rng=0)


def test_moments_of_one_and_many_outputs():
    rule = co.build_rule(X, 9, method="pca")
    y = np.random.default_rng(0).normal(size=(9, 4))
    mean = np.average(y, axis=0, weights=rule.weights)
    assert_allclose(rule.mean(y), mean)
    assert_allclose(rule.std(y + 1e8) ** 2, np.diag(np.cov(y.T, aweights=rule.weights, ddof=0)))
    assert_allclose(rule.moment(y, 3), rule.weights @ y**3)
    assert_allclose(rule.moment(y, 3, central=True), rule.weights @ (y - mean) ** 3)
    assert isinstance(rule.mean(y[:, 0]), float)
    assert rule.mean(y.reshape(9, 2, 2)).shape == (2, 2)
    assert (rule.mean([0.1] * 9), rule.std([0.1] * 9)) == (0.1, 0)


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, 2], "3 nodes, got 2.*replace"), ([1, np.nan, 2], r"node 1.*replace\(\[1\]\)")],
)
def test_bad_outputs_name_the_node(y, message):
    with pytest.raises(co.InputError, match=message):
        co.build_rule(X, 3).mean(y)


@pytest.mark.parametrize("method", [m.name for m in METHODS])
def test_saving_and_pickling_lose_nothing(tmp_path, method):
    frame = pd.DataFrame(
        {"Höhe": X[:, 0], "dir": X[:, 1] * 360, "n": 1 + X[:, 0], "on": X[:, 1] > 0.5}
    )
    rule = co.build_rule(
        frame, 9, method=method, weights="n", strata="on", periods={"dir": 360}, rng=0
    )
    rule.save(tmp_path / "rule")
    assert b"collocus._core" not in pickle.dumps(rule)
    for copy in (co.Rule.load(tmp_path / "rule"), pickle.loads(pickle.dumps(rule))):
        for ours, theirs in ((rule, copy), (rule.source, copy.source)):
            for key in vars(ours).keys() - {"source", "values"}:
                assert_array_equal(getattr(theirs, key), getattr(ours, key), strict=True)


def test_files_that_are_not_rules_are_refused(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps([1]))
    np.savez(tmp_path / "objects.npz", header=np.array([{}], dtype=object))
    np.savez(tmp_path / "newer.npz", header=json.dumps({"format": "collocus rule", "version": 99}))
    for name, message in [
        ("pickled", "as a rule file"),
        ("objects.npz", "as a rule file"),
        ("newer.npz", "upgrade"),
        ("absent", "No such file"),
    ]:
        with pytest.raises(co.InputError, match=message):
            co.Rule.load(tmp_path / name)


def test_inputs_named_like_our_columns_are_kept():
    rule = co.build_rule(pd.DataFrame(X, columns=["weight", "weight_input"]), 3)
    assert list(rule.to_frame())[:4] == ["id", "weight", "weight_input_input", "weight_input"]


def test_a_generator_supplies_the_seed():
    first, same, other = (
        co.build_rule(X, 5, method="random", rng=np.random.default_rng(s)).rows for s in (1, 1, 2)
    )
    assert list(first) == list(same) != list(other)
