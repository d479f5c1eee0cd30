"""A feasible set's page, against the geometry of a triangle."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import collocus as co


def test_draws_and_predictions(triangle):
    found = triangle.figures
    assert found["verdict"] == "consistent"
    levels = np.array(found["levels"])
    assert_allclose(found["variables"]["a"]["quantiles"], 1 - np.sqrt(1 - levels), atol=0.025)
    assert_allclose(found["experiments"]["total"]["quantiles"], np.sqrt(levels), atol=0.025)
    assert list(found["variables"].values())[2]["width_kept"] == pytest.approx(1, abs=0.02)
    double = found["predictions"]["double"]
    assert_allclose(
        [double["prior"], double["outer"], double["inner"]], [[0, 4], [0, 2], [0, 2]], atol=1e-3
    )
    assert "confine double to" in triangle.text
    assert "<script" not in triangle.text


def test_a_conflict_is_named(triangle, cli):
    clash = co.Constraint("high", co.Linear(["a", "b"], [1, 1]), 1.5, 1.9)
    co.FeasibleSet(triangle.region.prior, [*triangle.region.constraints, clash]).save("set.toml")
    status, out, _ = cli("report", "set.toml", "--title", "Clash", "-t", "a")
    found = json.loads(Path("set-report.json").read_text())
    assert (status, found["verdict"], found["draws"]) == (0, "inconsistent", None)
    assert "inconsistent" in out
    assert set(found["blamed"]) == {"total", "high"}
    (moved,) = found["relaxations"]
    assert abs(moved["relaxed"] - moved["bound"]) == pytest.approx(0.5, abs=0.01)
    assert f"Moving the bounds of {moved['name']}" in Path("set-report.html").read_text("utf-8")
    assert found["source"]["commands"][0] == "collocus report set.toml --title Clash --target a"
    assert "--target" in cli("report", "set.toml", "--goal", "mean")[2]
    assert "no variable or model named 'z'" in cli("report", "set.toml", "-t", "z")[2]


def test_a_black_box_has_draws_but_proves_nothing(tmp_path):
    region = co.FeasibleSet({"a": (0, 1)}, [co.Constraint("box", lambda x: x[:, 0] ** 2, 0, 0.25)])
    found = co.report.feasible_set(region, tmp_path / "r.html", targets=["a"], draws=500)
    assert found["predictions"]["a"]["outer"] is None
    assert found["predictions"]["a"]["quantiles"][2] == pytest.approx(0.25, abs=0.04)
    assert "nothing here is proven" in (tmp_path / "r.html").read_text("utf-8")
