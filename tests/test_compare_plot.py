"""The comparison, the plots, and the paper's figures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co
from collocus import datasets, genz, plot

X = datasets.polynomial(3000, 3, rng=0)


def test_the_comparison_and_its_plot():
    table = co.compare(X, genz.gaussian_peak, [8, 30], seeds=3).set_index(["method", "budget"])
    pca = co.build_rule(X, 30, method="pca")
    expected = abs(pca.mean(genz.gaussian_peak(pca.nodes)) / genz.gaussian_peak(X).mean() - 1)
    assert table.loc[("pca", 30), "error"] == pytest.approx(expected)
    assert table.loc[("gauss", 30), "runs"] == 27
    assert table.loc[("random", 30), "low"] < table.loc[("random", 30), "high"]
    assert table["error"].idxmin() == ("kernel", 30)
    ax = plot.new_axes()
    assert plot.convergence(table.reset_index(), ax=ax) is ax
    assert_allclose(ax.lines[0].get_ydata(), table.loc["kernel", "error"])


def test_nodes_are_drawn_where_they_are_and_sized_by_weight():
    rule = co.build_rule(X, 12, method="pca")
    marks = plot.nodes(rule, ax=plot.new_axes())[2, 1].collections[-1]
    assert_array_equal(marks.get_offsets(), rule.nodes[:, 1:])
    assert_array_equal(np.argsort(marks.get_sizes()), np.argsort(rule.weights))
    colours = plot.partition(rule, ax=plot.new_axes()).collections[0].get_facecolors()
    assert len(np.unique(colours, axis=0)) == 12


def test_output_plots_keep_names_as_text(tmp_path):
    rule = co.build_rule(pd.DataFrame(X, columns=["$\\bad{$", "b", "c"]), 30)
    est = rule.estimate(pd.DataFrame({"cost $ in $": rule.nodes[:, 0], "flat": 1.0}))
    ax = plot.importance(est, output=0, ax=plot.new_axes())
    shares = np.sort(est.importances().shares[:, 0])[::-1]
    assert_allclose([bar.get_width() for bar in ax.patches], shares, atol=1e-6)
    plot.save(ax, tmp_path / "a.png")
    for name in est.output_names:
        ax = plot.distribution(est, output=name, ax=plot.new_axes())
        assert ax.lines[0].get_xdata()[0] == est[name].mean


def test_the_rule_command_draws_and_previews(cli):
    np.save("x.npy", X)
    status, out, _ = cli("rule", "x.npy", "-k", 12, "-o", "n.csv", "--plot", "n.png", "--preview")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines() if "%" in line] == [
        "3",
        "6",
        "12",
        "24",
        "48",
    ]
    assert imread("n.png").std() > 0.02


def test_the_quick_reproduction(cli):
    assert cli("reproduce", "collocation", "-o", "out", "--quick")[0] == 0
    assert [len(list(Path("out").glob(f"figure*.{kind}"))) for kind in ("png", "csv")] == [10, 10]
    errors = pd.read_csv("out/figure10.csv").query("function == 'gaussian_peak' and k == 81")
    errors = errors.set_index(["reference", "rho", "method"])["error"]
    assert errors.notna().all()
    assert errors["exact", 0, "gauss"] < 1e-10
    assert errors["table", 0.8, "kernel"] < errors["table", 0.8, "credulous"] / 100


def test_values_that_differ_only_by_rounding_can_be_reported(tmp_path):
    x = np.c_[np.linspace(0, 1, 200), np.tile([0.3, 0.1 + 0.2], 100)]
    study = co.Study.create(None, x, 10)
    study.run(lambda point: (point[0] + 0.3) - point[0])
    study.report(tmp_path / "report.html")
    assert "<html" in (tmp_path / "report.html").read_text()
