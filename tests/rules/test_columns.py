"""Columns of every kind in a rule, its estimate and its file."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co

RNG = np.random.default_rng(0)
SCALES = {"sand": 1.0, "clay": 1.6, "peat": 4.0}
TABLE = pd.DataFrame(
    {
        "time": pd.date_range("2020-01-01", periods=600, freq="h"),
        "hs": RNG.lognormal(0, 0.4, 600),
        "soil": pd.Categorical(RNG.choice(list(SCALES), 600, p=[0.58, 0.4, 0.02])),
        "blades": RNG.integers(2, 5, 600),
        "dir": RNG.normal(0, 30, 600) % 360,
        "site": RNG.choice(["Ærø", "=1+1"], 600),
    }
)
OPTIONS = {"periods": {"dir": 360}, "carry": "site"}


def load(rows):
    scale = np.array([SCALES[soil] for soil in rows["soil"]])
    return scale * np.asarray(rows["hs"] ** 1.5 + 0.2 * np.cos(np.radians(rows["dir"])))


@pytest.fixture(scope="module")
def found():
    rule = co.build_rule(TABLE, 40, **OPTIONS)
    return rule.estimate(load(rule.to_frame()))


def test_the_node_table_repeats_its_source_rows_also_from_a_file(found, tmp_path):
    found.rule.save(tmp_path / "rule.npz")
    loaded = co.Rule.load(tmp_path / "rule.npz")
    for rule in (found.rule, loaded, loaded.refine(3, samples=TABLE)):
        nodes = rule.to_frame()
        rows = TABLE.iloc[nodes["source_row"]]
        assert rule.names == ("hs", "soil", "blades", "dir")
        assert nodes["blades"].dtype == np.int64
        assert_array_equal(nodes[list(TABLE)], rows.assign(time=rows["time"].map(str)))


def test_carried_columns_play_no_part_in_the_choice(found):
    bare = co.build_rule(TABLE.drop(columns=["time", "site"]), 40, periods={"dir": 360})
    assert_array_equal(bare.rows, found.rule.rows)


def test_a_rare_category_that_scales_the_output(found):
    y = load(TABLE)
    assert abs(found.mean - y.mean()) < min(found.error, 0.005 * y.std())
    assert found.predict(TABLE.iloc[3]) == pytest.approx(y[3], rel=0.02)
    shares = dict(zip(found.importances().names, found.importance(), strict=True))
    assert shares["soil"] > 0.2 > 0.02 > shares["blades"]
    shares = found.rule.to_frame().groupby("soil")["weight"].sum()
    assert_allclose(shares, TABLE["soil"].value_counts(normalize=True)[shares.index], atol=1e-6)


def test_a_category_has_no_order_and_no_size():
    def rows_for(codes):
        soil = pd.Categorical(TABLE["soil"].map(codes).astype(int))
        return co.build_rule(TABLE[["hs"]].assign(soil=soil), 15).rows

    plain = rows_for({"sand": 1, "clay": 2, "peat": 3})
    assert set(rows_for({"sand": 500, "clay": -7, "peat": 499})) == set(plain)


def test_another_table_may_list_its_categories_otherwise(found):
    rows = TABLE[TABLE["soil"] != "clay"].assign(soil=lambda t: t["soil"].astype(str))
    assert found.on(rows).mean == pytest.approx(load(rows).mean(), rel=0.01)


def test_a_label_matches_however_its_accents_are_saved():
    table = pd.DataFrame({"soil": pd.Categorical(["L\u00f6ss", "sand"])})
    rule = co.Rule.from_runs({"soil": ["sand", "Lo\u0308ss"]}, table)
    assert rule.rows.tolist() == [1, 0]


def test_a_level_that_no_run_has_seen_is_named(found):
    for ask in (found.on, found.predict):
        with pytest.raises(co.InputError, match="no run has seen soil = 'mud'"):
            ask(TABLE.assign(soil="mud"))
    points = TABLE[TABLE["soil"] != "peat"][:20]
    with pytest.warns(co.UnsupportedWarning, match="No run has soil = peat"):
        partial = co.Rule.from_runs(points, TABLE, **OPTIONS).estimate(load(points))
    assert "peat" in partial.refine(3).to_frame()["soil"].tolist()


def test_a_numbered_level_that_no_run_has_seen_is_named():
    rule = co.build_rule(TABLE[["hs", "blades"]].astype({"blades": "category"}), 12)
    estimate = rule.estimate(rule.nodes.prod(axis=1))
    for ask in (estimate.on, estimate.predict):
        with pytest.raises(
            co.InputError, match=r"no run has seen blades = 7|'blades'.* no run has seen"
        ):
            ask(TABLE.assign(blades=7))


@pytest.mark.parametrize("strata", [None, "site"])
def test_forced_rows_come_first_and_the_means_are_kept(strata):
    extremes = [TABLE["hs"].argmax(), TABLE["hs"].argmin()]
    table = TABLE[["hs", "blades", *filter(None, [strata])]]
    rule = co.build_rule(table, 14, include=extremes * 2, strata=strata)
    assert (len(rule), rule.rows[:2].tolist()) == (14, extremes)
    assert_allclose(rule.mean(rule.nodes), table[["hs", "blades"]].mean())
    flagged = co.build_rule(table, 14, include=table["hs"] > 2.7, strata=strata)
    assert set(np.flatnonzero(table["hs"] > 2.7)) < set(flagged.rows)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {}, "'site'.*category"),
        (TABLE, {"carry": "sight"}, "no column named 'sight'"),
        (TABLE, OPTIONS | {"include": 600}, "no row 600"),
        (TABLE, OPTIONS | {"include": [0.5]}, "include: expected a whole number"),
        (TABLE, OPTIONS | {"include": range(9)}, "9 rows are needed"),
        (TABLE, OPTIONS | {"include": 1, "method": "pca"}, "only the kernel rule"),
        (TABLE, {"carry": "site", "periods": {"soil": 3}}, "soil"),
        (TABLE.assign(soil=TABLE["soil"].where(TABLE.index != 7)), OPTIONS, "row 7.*'soil'"),
    ],
)
def test_bad_columns_are_named(table, options, message):
    with pytest.raises(co.InputError, match=message):
        co.build_rule(table, 8, **options)


@pytest.mark.parametrize("method", ["pca", "kmeans", "rsc", "random"])
def test_no_method_puts_a_node_between_categories(method):
    rule = co.build_rule(TABLE, 8, method=method, rng=0, **OPTIONS)
    assert set(rule.nodes[:, 1]) <= {0, 1, 2}
