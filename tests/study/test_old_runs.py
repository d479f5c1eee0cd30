"""Runs made elsewhere, taken into a study."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import collocus as co

X = pd.DataFrame(np.random.default_rng(0).uniform(size=(400, 2)), columns=["a", "b"])


def model(x):
    x = np.asarray(x, dtype=float)
    return np.sin(3 * x[..., 0]) + x[..., 1] ** 2


def runs_at(points):
    return pd.DataFrame(points, columns=["a", "b"]).assign(load=model(points))


OLD = runs_at(np.random.default_rng(1).uniform(size=(12, 2)) * [0.5, 1])
TRUTH = model(X).mean()


def state(study):
    with study.reading() as store:
        return list(store.db.iterdump())


def test_new_runs_fill_the_gaps_that_old_ones_leave(tmp_path):
    study, calls = co.Study.create(tmp_path / "s", X, 6, old_runs=OLD), []
    assert study.status() == co.Status(18, 12, tuple(range(12, 18)), ())
    study.run(lambda x: calls.append(x) or model(x))
    assert_array_equal(study.rule.nodes, [*OLD[["a", "b"]].to_numpy(), *calls])
    assert sum(a > 0.5 for a, _ in calls) >= 5
    found = study.estimate()["load"]
    assert abs(found.mean - TRUTH) < found.error < 0.01


def test_propagate_counts_only_new_runs():
    calls, points = [], OLD[["a", "b"]].to_numpy()
    found = co.propagate(
        lambda x: calls.append(x) or model(x), X, 4, old_runs=(points, model(points)), rounds=2
    )
    assert (len(calls), len(found.rule)) == (4, 16)


def test_a_table_with_no_ids_is_collected_once_and_a_program_goes_on(cli):
    X.to_csv("t.csv", index=False)
    old = OLD.assign(load=OLD["a"], run=range(12), who="me").rename(columns={"a": "A"})
    Path("old.csv").write_text("1;2;3;4;5\n" * 3 + old.to_csv(index=False, sep=";"))
    cli("init", "s", "t.csv", "-k", 4)
    out = cli("collect", "s", "old.csv", "--skip", 3)[1]
    assert "Took 12 new" in out
    assert "with the outputs load\n" in out
    assert "chosen again" in out
    assert "Took 0 new" in cli("collect", "s", "old.csv", "--skip", 3)[1]
    assert (
        "16 of 16 nodes finished, 0 pending, 0 replaced"
        in cli("run", "s", "--command", "echo {{a}}")[1]
    )
    assert co.Study.open("s").estimate().mean == pytest.approx(X["a"].mean())


def test_old_runs_alone_make_a_study_though_they_have_ids_of_their_own(cli):
    X.to_csv("t.csv", index=False)
    OLD.assign(id=range(100, 112), seconds=OLD["a"] + 5).to_csv("old.csv", index=False)
    out = cli("init", "s", "t.csv", "-k", 0, "--old-runs", "old.csv", "--outputs", "load")[1]
    assert "12 of 12 nodes finished" in out
    assert co.Study.open("s").estimate().output_names == ("load",)
    assert cli("report", "s")[0] == 0


def test_a_withdrawn_node_that_was_run_all_the_same_counts():
    study = co.Study.create(None, X, 4)
    asked = study.pending()
    study.add_runs(OLD)
    results = dict(zip(asked["id"], model(asked[["a", "b"]]), strict=True))
    assert [study.collect(results) for _ in range(2)] == [4, 0]
    assert study.status().finished == 16
    assert {*map(tuple, asked[["a", "b"]].to_numpy())} <= {*map(tuple, study.rule.nodes)}


def test_pending_runs_may_come_back_without_their_ids():
    study = co.Study.create(None, X, 5)
    assert study.collect(runs_at(study.rule.nodes[[3, 1]] * (1 + 1e-15))) == 2
    assert study.status() == co.Status(5, 2, (0, 2, 4), ())
    assert study.add_runs(OLD) == 12  # The study has begun, so its pending nodes stay.
    assert study.status() == co.Status(17, 14, (0, 2, 4), ())


def test_a_goal_steers_the_new_runs_and_keeps_the_old_and_the_forced():
    study, rounds = co.Study.create(None, X, 5, old_runs=OLD, include=[7]), []
    study.run(model, goal="max(load)", watch=rounds.append)
    assert (len(rounds) > 2, study.status().nodes) == (True, 17)
    assert_array_equal(study.rule.nodes[:13], [X.iloc[7], *OLD[["a", "b"]].to_numpy()])


def test_replicates_strata_and_failures_among_old_runs():
    table = X.assign(mode=np.where(X["b"] > 0.5, "on", "off"))
    old = OLD.iloc[[0, 0, 1, 2]].assign(mode="on", load=[1, 2, 3, np.nan])
    with pytest.warns(UserWarning, match="1 old run.*left out: run 3"):
        study = co.Study.create(None, table, 3, strata="mode", replicates=2, old_runs=old)
    assert study.pending()["id"].tolist() == [1, 2, 2, 3, 3, 4, 4]
    assert "off" in study.pending()["stratum"].tolist()
    study.run(lambda x: 5.0)
    assert_array_equal(study.estimate().outputs[:3, 0], [1.5, 4, 5])


def test_with_noise_one_point_may_have_two_results():
    twice = OLD.iloc[[0, 0]].assign(load=[1, 2])
    study = co.Study.create(None, X, 2, method=co.Kernel(noise=0.1), old_runs=twice)
    assert (study.status().finished, study.add_runs(twice)) == (2, 0)


@pytest.mark.parametrize(
    ("old", "message"),
    [
        (OLD.drop(columns="b"), r"\['b'\]"),
        (OLD.drop(columns="load"), "no column of numbers|a column for each output"),
        (OLD.assign(a=OLD["a"] * 1000), "a is from .* units"),
        (
            OLD.iloc[[0, 1, 0]].assign(load=[1, 2, 1.5]),
            "(run 0 and run 2|line 2 and line 4) are at",
        ),
        (OLD.assign(b=OLD["b"].where(OLD.index != 4)), "(run 4|line 6): b is not a finite"),
        (OLD.assign(load=-1.0), "outside its limits"),
    ],
)
def test_bad_old_runs_are_named_and_change_nothing(tmp_path, old, message):
    old.to_csv(tmp_path / "old.csv", index=False)
    for folder, given in ((None, old), (tmp_path / "s", tmp_path / "old.csv")):
        with pytest.raises(co.InputError, match=message):
            co.Study.create(folder, X, 3, limits=(0, None), old_runs=given)
        study = co.Study.create(folder, X, 3, limits=(0, None))
        before = state(study)
        with pytest.raises(co.InputError, match=message):
            study.collect(given)
        assert state(study) == before
        assert study.collect({0: {"other": 1.0}}) == 1


def test_an_old_run_may_not_contradict_a_stored_one():
    study = co.Study.create(None, X, 3)
    study.run(model)
    with pytest.raises(co.InputError, match="id 1 and run 0 are at the same point"):
        study.add_runs(study.rule.nodes[1:2], [9.0])
