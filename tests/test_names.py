"""Named columns are matched by name, wherever they are given."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co
from collocus import datasets, grids

FRAME = pd.DataFrame(datasets.normal(500, 2, rng=0) * [1, 100], columns=["u", "v"])
POINT = {"v": 50.0, "other": 7.0, "u": 0.25}
FORMS = [
    POINT,
    pd.Series(POINT),
    pd.DataFrame([POINT | {"note": "text"}]),
    co.Draws([list(POINT.values())], tuple(POINT)),
]


@pytest.mark.parametrize("point", FORMS, ids=lambda point: type(point).__name__)
def test_models_and_surrogates_take_any_order(point):
    rule = co.build_rule(FRAME, 20)
    assert_allclose(rule.estimate(rule.nodes[:, 0]).predict(point), 0.25)
    assert_allclose(co.Linear(["u", "v"], [1, 0.1])(point), 5.25)


@pytest.mark.parametrize("form", [dict, pd.Series, lambda point: pd.DataFrame([point])])
def test_a_misspelt_name_is_refused(form):
    with pytest.raises(co.InputError, match=r"no columns \['u'\]"):
        co.Linear(["u", "v"], [1, 0.1])(form({"v": 5.0, "U": 0.2}))


def test_a_grid_is_reweighed_by_name():
    grid = grids.from_marginals(FRAME, 3)
    straight, swapped = grids.reweight(grid, FRAME), grids.reweight(grid, FRAME[["v", "u"]])
    assert_array_equal(straight.nodes, swapped.nodes[:, ::-1])
    assert_allclose(straight.weights, swapped.weights)


def test_a_period_by_position_counts_the_weights_column():
    frame = pd.DataFrame({"w": 1.0, "hs": [1, 2, 1, 2], "dir": [350, 355, 5, 10], "tp": 8.0})
    rule = co.build_rule(frame, 1, method="pca", weights="w", periods={2: 360})
    assert np.cos(np.radians(rule.nodes[0, 1])) > 0.99


def test_a_dict_of_columns_is_a_table():
    rule = co.build_rule(FRAME.to_dict("list"), 5)
    assert rule.names == ("u", "v")
    assert_array_equal(rule.rows, co.build_rule(FRAME, 5).rows)
