"""Categories, whole numbers, carried columns, forced rows and laws, in studies and commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import collocus as co

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "time": pd.date_range("2020-01-01", periods=300, freq="h"),
        "hs": RNG.uniform(1, 3, 300).round(3),
        "soil": pd.Categorical(RNG.choice(["sand", "clay", "rock"], 300, p=[0.6, 0.35, 0.05])),
        "blades": RNG.integers(2, 5, 300),
    }
)
LAWS = """
correlations = [["u", "hs", 0.7]]

[laws]
u = { law = "weibull_min", c = 2, scale = 9 }
hs = { law = "uniform", loc = 1, scale = 2 }
soil = { law = "randint", low = 1, high = 4 }
"""


def test_a_model_gets_labels_and_what_is_carried():
    study, calls = co.Study.create(None, TABLE, 6), []
    runs = study.pending()
    with study.reading() as store:
        assert [type(v) for v in store.unfinished()[0][0].labels.values()] == [str, int, str]
    study.run(lambda x, carried: calls.append([carried["time"], *x]) or x[0])
    assert calls == runs[list(TABLE)].to_numpy().tolist()
    rows = TABLE.iloc[runs["source_row"]]
    assert calls == rows.assign(time=rows["time"].map(str)).to_numpy().tolist()


def test_columns_of_every_kind_from_a_file_to_results(cli):
    TABLE.assign(site="007", depth=30.0).to_csv("t.csv", index=False)
    kinds = ["--category", "soil", "--carry", "time,site", "--include", "max(hs),17"]
    assert "soil (3 categories)" in cli("rule", "t.csv", "-k", 9, "-o", "nodes.csv", *kinds)[1]
    assert cli("init", "s", "t.csv", "-k", 9, *kinds)[0] == 0
    assert co.Study.open("s").rule.source.kinds.whole == ("blades",)
    table = pd.read_csv("t.csv", dtype=str).drop(columns="depth")
    for name in ("nodes.csv", "s/pending.csv"):
        runs = pd.read_csv(name, dtype=str)
        lines = runs["source_row"].astype(int)
        assert lines[:2].tolist() == [TABLE["hs"].argmax() + 2, 17]
        assert_array_equal(runs[list(table)], table.iloc[lines - 2])
    runs.assign(load=1, soil=runs["soil"].map({"sand": "clay"})).to_csv("r.csv", index=False)
    assert "has soil = sand in this study, not clay" in cli("collect", "s", "r.csv")[2]
    runs.assign(load=runs["hs"]).to_csv("r.csv", index=False)
    assert "Took 9 new" in cli("collect", "s", "r.csv")[1]
    assert co.Study.open("s").estimate().output_names == ("load",)
    Path("old.csv").write_text("soil,hs,blades,depth,load\nrock,2.5,3,30,2.5\nmud,2,2,30,2\n")
    assert "soil = 'mud'" in cli("collect", "s", "old.csv")[2]
    Path("old.csv").write_text("soil,hs,blades,depth,load\nrock,2.5,3,30,2.5\n")
    assert "Took 1 new" in cli("collect", "s", "old.csv")[1]
    assert co.Study.open("s").rule.to_frame().iloc[-1][["soil", "time", "source_row"]].tolist() == [
        "rock",
        "",
        -1,
    ]


def test_an_array_of_nodes_has_no_source_row(cli):
    TABLE.to_csv("t.csv", index=False)
    assert cli("rule", "t.csv", "-k", 5, "-o", "nodes.npy")[0] == 0
    assert np.load("nodes.npy").shape == (5, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-c hs,soil", "add: --category soil"),
        ("--category soil --carry soil", "another part"),
        ("--category blades --angle blades", "also given as an angle"),
        ("--include 1", "line 1 is not one of the rows"),
        ("--include top", "max(NAME)"),
        ("--include max(soil)", "has no numbers"),
        ("--include 2,3,4,5", "4 rows are needed"),
        ("--carry time -o nodes.npy", "--carry"),
    ],
)
def test_bad_kinds_are_named(cli, options, message):
    TABLE.to_csv("t.csv", index=False)
    status, _, errors = cli("rule", "t.csv", "-k", 3, *options.split())
    assert (status, message in errors) == (2, True), errors


def test_laws_serve_as_a_table(cli):
    Path("laws.toml").write_text(LAWS)
    options = ["laws.toml", "-k", 10, "--draws", 1024, "--category", "soil"]
    assert cli("rule", *options, "-o", "nodes.csv")[0] == 0
    nodes = pd.read_csv("nodes.csv")
    assert nodes["weight"] @ nodes["u"] == pytest.approx(9 * np.sqrt(np.pi) / 2, rel=2e-3)
    assert cli("init", "s", *options, "--command", "echo {{hs}}")[0] == cli("run", "s")[0] == 0
    found = co.Study.open("s").estimate()
    assert abs(found.mean - 2) < 4 * found.table_error < 2 / np.sqrt(12 * 1024)
    Path("laws.toml").write_text(LAWS.replace("loc = 1", "loc = 1.5"))
    assert cli("move", "s", "laws.toml", "--draws", 1024)[0] == 0
    assert co.Study.open("s").estimate().mean == pytest.approx(2.5, abs=0.01)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weibull_min", "weibul", "no law named 'weibul'"),
        ("c = 2, ", "", "takes c, loc, scale"),
        ("scale = 9", "scale = -9", "u must be"),
        ('"hs", 0.7', '"tz", 0.7', "'tz'"),
        ("0.7]", '0.9], ["u", "soil", 0.9], ["hs", "soil", -0.9]', "semidefinite"),
        ("correlations", "corelations", "'corelations'"),
        ("correlations", "version = 2\ncorrelations", "upgrade"),
        ("[laws]", "[prior]", "no table named laws"),
    ],
)
def test_a_bad_laws_file_is_named(cli, old, new, message):
    Path("laws.toml").write_text(LAWS.replace(old, new))
    status, _, errors = cli("rule", "laws.toml", "-k", 3)
    assert (status, message in errors) == (2, True), errors
