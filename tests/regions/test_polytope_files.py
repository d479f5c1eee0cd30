"""Polytope files, and collocus sample."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

import collocus as co
from collocus import plot
from laws import has_moments

INE = (
    "triangle\n* a comment\nH-representation\nlinearity 1 4\nbegin\n 4 4 rational\n0 1 0 0\n0 0 "
    "1 0\n0 0 0 1\n1/2 -1/2 -1/2 -0.5\nend\n"
)
TEXTS = {
    "a.ine": INE,
    "b.INE": INE.upper().replace("\n", "\r\n"),
    "c.csv": "x,y,z,b\n-1,0,0,0\n0,-1,0,0\n0,0,-1,0\n1,1,1,1\n-1,-1,-1,-1\n",
    "d.csv": (
        "name;x;y;z;sense;rhs\np;1;0;0;>=;0\nq;0;1;0;>=;0\nr;0;0;1;>=;0\nsum;0,5;0,5;0,5;=;0,5\n"
    ),
    "e.txt": "-1 0 0 0\n0 -1 0 0\n0 0 -1 0\n1 1 1 1\n-1 -1 -1 -1\n1 0 0 inf\n",
}


@pytest.mark.parametrize("name", [*TEXTS, "f.mat", "g.npz", "h.mat"])
def test_every_format_gives_the_triangle(cli, name):
    for path, text in TEXTS.items():
        Path(path).write_text(text)
    savemat(
        "f.mat",
        {
            "problem": {
                "Aeq": sparse.csc_array(np.ones((1, 3))),
                "beq": 1,
                "lb": np.zeros(3, np.uint8),
                "ub": 1e30,
            }
        },
    )
    np.savez(
        "g.npz", A=-np.eye(3), b=np.zeros(3), A_eq=np.ones((1, 3)), b_eq=[1], names=list("xyz")
    )
    savemat(
        "h.mat",
        {
            "S": np.ones((1, 3)),
            "b": 1,
            "lb": np.zeros(3),
            "rxns": np.array(list("xyz"), dtype=object),
        },
    )
    status, out, _ = cli("sample", name, "-n", 4000, "-o", "draws.parquet")
    assert status == 0
    assert "R-hat 1.00" in out
    assert has_moments(pd.read_parquet("draws.parquet").to_numpy(), 1 / 3, 1 / 18)


def test_outputs_match_python(cli):
    Path("a.ine").write_text(INE)
    draws = co.sample(co.Polytope.read("a.ine"), 500, rng=0)
    for name, read in (
        ("d.npy", np.load),
        ("d.csv", lambda f: np.loadtxt(f, delimiter=",", skiprows=1)),
    ):
        assert cli("sample", "a.ine", "-n", 500, "-o", name, "--plot", "m.png")[0] == 0
        assert_array_equal(read(name), draws.points)
    lines = plot.trace(draws, ax=plot.new_axes())[0, 1].lines
    assert_array_equal(lines[2].get_ydata(), draws.points[draws.chain == 2, 1])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ine", INE.replace("0 0 0 1\n", ""), "declares 4 rows"),
        ("a.ine", INE.replace("H-rep", "V-rep"), "vertices"),
        ("a.ine", INE.replace("1/2 -1/2", "1/0 -1/2"), "'1/0'"),
        ("a.ine", INE.replace("linearity 1 4", "linearity 1 9"), "linearity"),
        ("a.mat", "not a matrix file", "cannot read"),
        ("a.csv", "x,y,b\n1,0,1\n0,,1\n1,1,1\n", "line 3"),
        ("a.csv", "x,y,b\n1,0,1\n0,1,1\n", "unbounded"),
    ],
)
def test_bad_files(cli, name, text, message):
    Path(name).write_text(text)
    status, _, err = cli("sample", name, "-o", "d.csv")
    assert status == 2
    assert message in err
    assert not Path("d.csv").exists()


@pytest.mark.parametrize("at", [0, 2, 4])
@pytest.mark.parametrize("row", ["1/2,1/2,1/4", "1/2,1/2,0.25"])
def test_no_unreadable_row_is_dropped(tmp_path, at, row):
    rows = ["1,0,1", "-1,0,0", "0,1,1", "0,-1,0"]
    (tmp_path / "p.csv").write_text("\n".join(["x,y,b", *rows[:at], row, *rows[at:]]))
    with pytest.raises(co.InputError, match=f"line {at + 2}"):
        co.Polytope.read(tmp_path / "p.csv")
