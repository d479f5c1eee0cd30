"""collocus rule and collocus demo."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co
from collocus.io.files import replacing


def nodes():
    return pd.read_csv("nodes.csv", dtype=str).astype(float)


def test_the_hindcast_gives_the_same_rule_as_python(cli, data):
    path = data / "metocean/coastDat2_oneyear.csv"
    status, out, _ = cli("rule", path, "-k", 50, "-o", "nodes.csv", "--save", "rule.npz")
    table = pd.read_csv(path, sep=";").iloc[:, 1:]
    rule = co.build_rule(table, 50, rng=0)
    assert status == 0
    assert "Left out (dates): time(YYYY-MM-DD-HH)" in out
    assert list(nodes()) == ["id", "weight", *table, "source_row"]
    assert_array_equal(nodes().iloc[:, 1:], np.c_[rule.weights, rule.nodes, rule.rows + 2])
    assert_array_equal(co.Rule.load("rule.npz").nodes, rule.nodes)


def test_the_buoy_file_works_with_the_options_it_suggests(cli, data):
    command = ["rule", data / "metocean/46097h201908qc.txt", "-k", 30, "-o", "nodes.csv"]
    status, _, err = cli(*command)
    assert status == 2
    assert "WDIR" not in err
    status, out, _ = cli(*command, *shlex.split(re.search("missing, add: (.*)", err)[1]))
    assert status == 0
    assert "used 744 of 4,464" in out
    assert re.search(r"time stamp.*: YY, MM, DD, hh, mm", out)
    assert "missing): GST, APD, DEWP, VIS, TIDE" in out
    assert re.findall(r"--angle (\w+)", out) == ["WDIR", "MWD"]
    assert nodes()["weight"] @ nodes()["WVHT"] == pytest.approx(1.19, abs=0.01)


def test_directions_across_north(cli, data):
    command = [
        "rule",
        data / "metocean/single_year_hindcast_multiparam.csv",
        "-k",
        40,
        "-o",
        "nodes.csv",
    ]
    hint = re.search("--angle .*", cli(*command)[1])[0]
    assert "compass" not in cli(*command, *shlex.split(hint))[1]
    mean = nodes()["weight"] @ np.exp(1j * np.radians(nodes()["mean_wave_direction_0"]))
    assert np.degrees(np.angle(mean)) % 360 == pytest.approx(351.6, abs=0.5)


def test_a_scatter_table_with_chosen_columns(cli):
    Path("t.csv").write_text("Hs,Tz,=SUM(A1),hours\n1,4,7,30\n2,5,8,10\n3,6,9,0\n")
    status, out, err = cli("rule", "t.csv", "-k", 5, "-c", "=SUM(A1),hs", "--weights", "hours")
    assert status == 0
    assert out == "id,weight,'=SUM(A1),Hs,source_row\n0,0.75,7,1,2\n1,0.25,8,2,3\n"
    assert "exact" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv -k 2", "No such file"),
        ("t.csv -k 0", "-k"),
        ("t.csv -k 2 --method best", "pca, kmeans"),
        ("t.csv -k 2 -c depth", "no column 'depth'"),
        ("t.csv -k 2 --angle a=north", "'north'"),
        ("t.csv -k 2 --weights b", "line 3"),
        ("t.csv -k 2 --save t.csv", "also an input"),
        ("t.csv -k 2 --save nowhere/r.npz", "no folder"),
    ],
)
def test_bad_input_exits_with_2_and_damages_nothing(cli, arguments, message):
    before = {"t.csv": "a,b\n1,2\n3,-4\n5,6\n", "nodes.csv": "old"}
    for name, text in before.items():
        Path(name).write_text(text)
    status, _, err = cli("rule", *arguments.split(), "-o", "nodes.csv")
    assert status == 2
    assert message in err
    assert {path.name: path.read_text() for path in Path().iterdir()} == before


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fill_the_disk():
        with replacing(tmp_path / "nodes.csv") as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    (tmp_path / "nodes.csv").write_text("old")
    with pytest.raises(co.InputError, match="No space left"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_demo_lands_near_the_true_value(cli):
    status, out, _ = cli("demo")
    truth, estimate = (
        float(re.search(rf"{label}.*?(\d+\.\d+)", out)[1]) for label in ("true value", "\nestimate")
    )
    assert status == 0
    assert_allclose(estimate, truth, rtol=0.01)
