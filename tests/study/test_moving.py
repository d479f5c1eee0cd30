"""A study that moves to another table."""

import os
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import collocus as co
from collocus.study import handle
from collocus.study.store import Store

X, Y = (
    pd.DataFrame(np.random.default_rng(seed).normal(seed, size=(400, 2)), columns=["a", "b"])
    for seed in (0, 1)
)


def model(x):
    x = np.asarray(x, dtype=float)
    return np.sin(x[..., 0]) + x[..., 1] ** 2


@pytest.fixture
def study(tmp_path):
    study = co.Study.create(tmp_path / "s", X, 12)
    study.run(model)
    return study


def test_a_study_moves_and_refines_there(study):
    nodes, other = study.rule.nodes, co.Study.open(study.folder)
    assert abs(other.estimate().mean - model(X).mean()) < other.estimate().error
    study.move_to(Y[["b", "a"]])
    before = other.estimate()
    assert abs(before.mean - model(Y).mean()) < before.error
    study.refine(8)
    study.run(model)
    after = other.estimate()
    assert_array_equal(after.rule.nodes[:12], nodes)
    assert_array_equal(after.rule.nodes[12:], Y.iloc[study.rule.to_frame()["source_row"][12:]])
    assert abs(after.mean - model(Y).mean()) < after.error < before.error / 2


def test_a_study_that_has_not_begun_chooses_its_nodes_again():
    study = co.Study.create(None, X, 6)
    study.move_to(Y)
    assert_array_equal(study.rule.nodes, co.build_rule(Y, 6).nodes)
    assert study.status() == co.Status(6, 0, tuple(range(6, 12)), ())


@pytest.mark.parametrize(
    ("owner", "step", "table"),
    [(np, "save", X), (handle, "move", X), (Store, "set_rule", X), (handle, "publish", Y)],
)
def test_a_kill_leaves_the_study_on_one_table_or_the_other(study, owner, step, table):
    def die_after_the_step():
        real = getattr(owner, step)
        setattr(owner, step, lambda *given: (real(*given), os._exit(9)))
        study.move_to(Y)

    child = get_context("fork").Process(target=die_after_the_step)
    child.start()
    child.join()
    assert child.exitcode == 9
    opened = co.Study.open(study.folder)
    assert_array_equal(opened.samples, table)
    assert abs(opened.estimate().mean - model(table).mean()) < opened.estimate().error
    opened.move_to(Y)
    assert_array_equal(co.Study.open(study.folder).samples, Y)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (Y[["a"]].assign(kind="x"), r"\['b'\]|no column 'b'"),
        (Y.assign(kind="x", b=Y["b"] + 273), "b is from .* units"),
        (Y.assign(kind=["x", "new"] * 200), "no run has seen kind = 'new'"),
    ],
)
def test_a_table_that_cannot_serve_is_named_and_changes_nothing(cli, table, message):
    study = co.Study.create("s", X.assign(kind=pd.Categorical(["x", "y"] * 200)), 4)
    table.to_csv("next.csv", index=False)
    before = {path: path.read_bytes() for path in study.folder.glob("*.*[ey]")}
    with pytest.raises(co.InputError, match=message):
        study.move_to(table)
    assert cli("move", "s", "next.csv")[0] == 2
    assert {path: path.read_bytes() for path in study.folder.glob("*.*[ey]")} == before


def test_the_command_reads_the_new_table_as_the_old_one_was_read(cli):
    more = {"mode": ["on", "off"] * 200, "day": range(400)}
    X.assign(kind=["p", "q", "r", "r", "q"] * 80, **more).to_csv("t.csv", index=False)
    Y.assign(kind=["r", "q", "q", "q"] * 100, other=3, **more).to_csv("u.csv", index=False)
    kinds = ["--category", "kind", "--strata", "mode", "--carry", "day"]
    cli("init", "s", "t.csv", "-k", 20, "--command", "echo {{a}}", *kinds)
    cli("run", "s")
    assert cli("move", "s", "u.csv")[0] == cli("refine", "s", "-k", 3, "--no-run")[0] == 0
    runs, table = pd.read_csv("s/pending.csv"), pd.read_csv("u.csv")
    assert_array_equal(
        runs[["kind", "stratum", "day"]], table.loc[runs["source_row"] - 2, ["kind", "mode", "day"]]
    )
    assert cli("run", "s")[0] == cli("report", "s")[0] == 0
    assert co.Study.open("s").estimate().mean == pytest.approx(Y["a"].mean(), rel=1e-3)
    table.drop(columns="day").to_csv("v.csv", index=False)
    assert cli("move", "s", "v.csv")[0] == 0
