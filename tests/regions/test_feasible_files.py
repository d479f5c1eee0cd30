"""Feasible-set files, and collocus check, predict and sample."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import collocus as co
from regions.matlab_files import cells, save_v73

TEXT = """version = 1
[prior]
x = [-1, 1]
"y (m/s)" = [0, 2]

[[experiment]]
name = "disc"
variables = ["x", "y (m/s)"]
quadratic = [[0, 0, 0], [0, 1, 0], [0, 0, 1]]
upper = 1

[[experiment]]
name = "sum"
linear = { x = 1, "y (m/s)" = 1 }
lower = 0
upper = 3

[[model]]
name = "twice"
linear = { x = 2 }
"""


def test_a_written_file_through_every_command(cli):
    Path("s.toml").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (
        "The data are consistent" in cli("check", "s.toml", "--plot", "s.svg", "--leave-one-out")[1]
    )
    assert (
        cli(
            "predict",
            "s.toml",
            "-t",
            "twice",
            "-t",
            "y (m/s)",
            "--draws",
            2000,
            "-o",
            "p.csv",
            "--plot",
            "p.png",
        )[0]
        == 0
    )
    table = pd.read_csv("p.csv", index_col="name")
    assert_allclose(table.iloc[:, :4], [[-(2**0.5), -(2**0.5), 2, 2], [0, 0, 1, 1]], atol=1e-3)
    assert cli("sample", "s.toml", "--without", "sum", "-n", 9000, "-o", "d.npy")[0] == 0
    assert_allclose(np.load("d.npy").mean(axis=0), [0, 4 / (3 * np.pi)], atol=0.02)


def test_saving_loses_nothing(tmp_path):
    rng, odd = np.random.default_rng(0), 'a "b" = [[1], [2]]'
    ratio = co.Rational(
        [odd, "c"],
        rng.normal(size=(3, 3)),
        np.eye(3),
        origin=[0.1, 0.2],
        error=0.01,
        prior={"c": (0, 1)},
    )
    constraints = [
        co.Constraint("r", ratio, None, 0.5, 0.1, widen=False),
        co.Constraint("q", co.Quadratic(["c"], np.eye(2)), 1, 2),
    ]
    region = co.FeasibleSet(
        {odd: (-1, 1), "c": (0, 1)}, constraints, linear=([[1, 1 / 3]], [1]), models={"kept": ratio}
    )
    region.save(tmp_path / "s.toml")
    copy = co.FeasibleSet.load(tmp_path / "s.toml")
    assert (copy.prior, list(copy.models)) == (region.prior, ["kept"])
    for ours, theirs in zip(region.constraints, copy.constraints, strict=True):
        assert (type(ours.model), vars(ours) | {"model": 0}) == (
            type(theirs.model),
            vars(theirs) | {"model": 0},
        )
        for key, value in vars(ours.model).items():
            assert_array_equal(getattr(theirs.model, key), value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "upgrade"),
        ("version = 1", "", "version = 1"),
        ("upper = 1", "uper = 1", "'disc': unknown key 'uper'"),
        ("quadratic = ", "origin = ", "'disc': it has no model"),
        ("upper = 3", "upper = -3", "'sum'"),
        ("x = [-1, 1]", "x = [-1, 1", "line"),
        ("x = [-1, 1]", "z = [-1, 1]", "'x', which has no prior"),
    ],
)
def test_faults_in_a_file(cli, old, new, message):
    Path("s.toml").write_text(TEXT.replace(old, new))
    status, _, err = cli("check", "s.toml")
    assert status == 2
    assert message in err


@pytest.mark.parametrize("save", [savemat, save_v73])
@pytest.mark.parametrize("count", [1, 3])
def test_the_toolbox_reads_vectors_four_columns_and_one_sheet(tmp_path, save, count):
    both, one = cells(("a", -1, 1, 0), ("bb", 0, 4, 0)), cells(("a", -1, 1, 0))
    x = np.linspace(-1, 1, 9)[:, None]
    models = [
        ("line", cells(("quadratic", np.array([1.0, 2, 3]))), both),
        ("square", cells(("quadratic", np.diag([0.0, 1]))), one),
        ("runs", cells(("quadratic", x, x**2)), one),
    ][:count]
    save(tmp_path / "m.mat", {"data": cells(*models)})
    rows = [[name, 0, 9, 2, 1987 + i, "shock tube"] for i, (name, _, _) in enumerate(models)]
    with pd.ExcelWriter(tmp_path / "o.xlsx") as book:
        pd.DataFrame(rows).to_excel(book, sheet_name="now", header=False, index=False)
        pd.DataFrame([["old", 1, 2, 1.5]] * 9).to_excel(book, sheet_name="before", index=False)
    region = co.FeasibleSet.from_b2bdc(tmp_path / "m.mat", tmp_path / "o.xlsx")
    assert region.prior == {"a": (-1, 1), "bb": (0, 4)}
    assert [(c.lower, c.upper, c.value) for c in region.constraints] == [(0, 9, 2)] * count
    values = [c.model({"a": 0.5, "bb": 2}) for c in region.constraints]
    assert_allclose(values, [8, 0.25, 0.25][:count], atol=1e-6)


def test_every_form_of_the_toolbox_files(tmp_path):
    top, bottom = np.array([[1, 2, 0], [0, 1, -1], [0, 0, 0.5]]), np.diag([2.0, 1, 0])
    x = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    quadratic, rational = co.Quadratic(["a", "b"], top), co.Rational(["a", "b"], top, bottom)
    variables = cells(("a", np.int16(-1), np.uint8(1), 0), ("b", -1.0, 1.0, 0))
    forms = {
        "q": ("quadratic", top),
        "r": ("rational quadratic", top, bottom),
        "r4": ("rational quadratic", top, bottom, 10.0),
        "q runs": ("quadratic", x, quadratic(x)[:, None]),
        "r runs": ("rational quadratic", x, rational(x)[:, None]),
    }
    savemat(
        tmp_path / "m.mat",
        {"data": cells(*((name, cells(form), variables) for name, form in forms.items()))},
    )
    (tmp_path / "o.csv").write_text("".join(f"{name},0.5,2\n" for name in reversed(forms)))
    region = co.FeasibleSet.from_b2bdc(tmp_path / "m.mat", tmp_path / "o.csv")
    assert [c.name for c in region.constraints] == list(forms)[::-1]
    for c in region.constraints:
        assert_allclose(c.model(-x), (quadratic if c.name[0] == "q" else rational)(-x), atol=1e-5)
    (tmp_path / "o.csv").write_text("q,0,1,0.5\nf9,0,1,0.5\n")
    with pytest.raises(co.InputError, match="'f9' has no model"):
        co.FeasibleSet.from_b2bdc(tmp_path / "m.mat", tmp_path / "o.csv")


def test_check_names_the_cause_in_gri_mech(cli, data):
    files = [data / "gri-mech" / name for name in ("GRIMech_modeldata.mat", "GRIMech_expdata.xls")]
    status, out, _ = cli("check", *files, "--cuts", 0)
    assert status == 0
    assert "are inconsistent" in out
    assert "The cause: f4, f5." in out


def test_the_quick_reproduction(cli):
    assert cli("reproduce", "feasible", "-o", "out", "--quick")[0] == 0
    toy = pd.read_csv("out/toy.csv", index_col="bounds")
    assert toy["efficiency"].is_monotonic_increasing
    assert toy.loc["outer", "truncated_mass"] == 0
