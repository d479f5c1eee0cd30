"""Series of unequal length cost no run, and short ones are never averaged with whole ones."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import collocus as co
from collocus import datasets

FILES = Path(__file__).parent / "files/solvers"
SPEEDS = pd.read_csv(FILES / "inputs.csv")["u"]
X = datasets.normal(500, 2, rng=0)


def named_short(text):
    return list(map(int, re.search(r"short: ids? ([\d, ]+)", text)[1].split(",")))


@pytest.fixture
def run(cli):
    def run(word, *options):
        shutil.copytree(FILES, ".", dirs_exist_ok=True)
        command = ["--command", f"sh series.sh {{{{u}}}} {word}", "--result", "case.out"]
        cli("init", "s", "inputs.csv", "-k", 8, *command, *options)
        ids = co.Study.open("s").pending().query("u > 16")["id"].tolist()
        return *cli("run", "s"), ids

    return run


def test_a_table_in_a_log_is_read_by_name(run):
    run("", "--outputs", "Speed,Time")
    study = co.Study.open("s")
    assert_allclose(study.estimate()["Speed"].mean, SPEEDS.mean() * np.arange(11), atol=0.05)
    assert_allclose(study.estimate()["Time"].mean, np.arange(11))
    with study.reading() as store:
        assert store.get("output_units").items() >= {"Speed": "(rpm)", "Time": "(s)"}.items()


@pytest.mark.parametrize("outputs", ["Speed,Time", "Speed"])
def test_short_series_are_named_and_cut_to_a_common_axis(run, outputs):
    status, shown, _, ids = run("cut", "--outputs", outputs)
    assert (status, named_short(shown) == ids) == (0, True)
    study = co.Study.open("s")
    assert_allclose(study.estimate()["Speed"].mean, SPEEDS.mean() * np.arange(3), atol=0.01)
    assert (study.status().replaced, len(list(Path("s/runs").glob("*/*")))) == ((), 8)


def test_the_last_value_of_a_short_run_is_not_averaged(cli, run):
    status, _, errors, ids = run("cut", "--read", "end=last:Speed")
    assert (status, named_short(errors) == ids) == (2, True)
    assert "are short" in cli("status", "s")[1]
    shutil.copytree("s", "kept")
    assert "end: " in cli("collect", "kept", "--accept-short")[1]
    cli("collect", "s", "--failed", ids[0])
    assert co.Study.open("s").status().replaced == (ids[0],)


def test_jobs_leave_series_of_any_length(cli, run):
    run("cut", "--outputs", "Speed")
    cli("refine", "s", "-k", 3, "--no-run")
    assert [cli("run", "s", "--node", node)[0] for node in (8, 9, 10)] == [0, 0, 0]
    assert ["Took 3" in cli("collect", "s")[1], "Took 0" in cli("collect", "s")[1]] == [True, True]
    runs = co.Study.open("s").results()
    assert [len(series) for series in runs["Speed"]] == [3 if u > 16 else 11 for u in runs["u"]]


@pytest.mark.parametrize("replicates", [1, 2])
def test_adaptive_steps_are_interpolated(replicates):
    def model(x):
        time = np.linspace(0, 2, 5 + int(20 * x[0]))
        return {"time": time, "path": np.outer(time, x), "end": x[1]}

    found = co.propagate(model, X, 12, replicates=replicates)
    assert_allclose(found["path"].mean, np.outer(found["time"].mean, X.mean(axis=0)), atol=1e-6)
    assert found["time"].mean[-1] == pytest.approx(2)


def test_a_series_with_no_axis_leaves_the_other_outputs_alone():
    calls = []

    def model(x):
        calls.append(x)
        return {"residuals": np.ones(3 + (x[0] > 0.5)), "load": np.exp(x[1])}

    with pytest.warns(co.UnsupportedWarning, match="residuals is left out.*short: ids"):
        found = co.propagate(model, X, 12, limits={"residuals": (0, None)})
    assert len(calls) == 12
    assert found["load"].mean == co.propagate(lambda x: np.exp(x[1]), X, 12).mean
    with pytest.raises(co.InputError, match="residuals is left out"):
        co.propagate(model, X, 12, goal="max(residuals)")
