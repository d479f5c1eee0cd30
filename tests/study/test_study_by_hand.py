"""Studies whose results people type in, and what solvers print."""

from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import collocus as co
from collocus import datasets
from collocus.io.outputs import read_outputs
from collocus.study.runs import as_outputs

X = pd.DataFrame(datasets.normal(500, 2, rng=0), columns=["a", "b"])


@pytest.fixture
def study(cli):
    X.to_csv("t.csv", index=False)
    assert cli("init", "s", "t.csv", "-k", 6)[0] == 0
    return co.Study.open("s")


def type_in(loads):
    runs = pd.read_csv("s/pending.csv")
    runs.assign(load=loads, note="mine").to_csv("s/pending.csv", index=False)
    return Path("s/pending.csv").read_text()


def test_results_typed_into_the_pending_file_are_taken_and_kept(cli, study):
    typed = type_in([1, 2, "3..3", 4, "", ""])
    assert "has been edited" in cli("collect", "s")[1]
    status, _, errors = cli("collect", "s", "s/pending.csv")
    assert (status, Path("s/pending.csv").read_text()) == (2, typed)
    assert "'3..3'" in errors
    typed = type_in([1, 2, 3.3, 4, "", ""])
    assert "Took 4 new" in cli("collect", "s", "s/pending.csv")[1]
    assert Path("s/pending-edited-1.csv").read_text() == typed
    assert pd.read_csv("s/pending.csv")["id"].tolist() == [4, 5]
    typed = type_in([5, 6])
    assert "kept as" in cli("refine", "s", "-k", 1)[2]
    assert Path("s/pending-edited-2.csv").read_text() == typed


def test_only_real_outputs_are_collected(cli, study):
    pd.DataFrame({"id": [0, 1], "weight": [1200, 1300], "cost": 3}).to_csv("r.csv")
    assert "rename" in cli("collect", "s", "r.csv")[2]
    pd.DataFrame({"id": range(6), "load": ["failed", 1, 2, 3, 4, 5]}).to_csv("r.csv")
    cli("collect", "s", "r.csv")
    Path("r.csv").write_text("id,load\n6,7\n")
    cli("collect", "s", "r.csv")
    assert study.status().replaced == (0,)
    assert study.estimate().output_names == ("load",)


def test_a_node_can_be_declared_failed_again_after_a_pardon(cli, study):
    first = study.rule.nodes[0]

    def stopped_at_the_first(x):
        if (x == first).all():
            raise KeyboardInterrupt
        return x[0]

    cli("collect", "s", "--failed", 0)
    with pytest.raises(KeyboardInterrupt):
        study.run(stopped_at_the_first)
    cli("collect", "s", "--failed", 0)
    assert study.status().replaced == (0,)
    assert "not pending" in cli("collect", "s", "--failed", 1)[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "s", "--command", "echo 1"], "would be mixed"),
        (["refine", "s", "--tolerance", "1%", "--budget", 9, "--no-run"], "--no-run"),
        (["init", "n", "t.csv", "-k", 3, "--without", "a"], "--exclude"),
        (["init", "n", "set.toml", "-k", 3, "--columns", "a"], "applies to a table"),
    ],
)
def test_options_that_cannot_apply_are_refused(cli, study, arguments, message):
    study.collect({0: 1.0})
    Path("set.toml").write_text("[prior]\na = [0, 1]\n")
    status, _, errors = cli(*arguments)
    assert status == 2
    assert message in errors


def test_an_executable_template_in_a_subfolder_is_the_one_that_runs(cli):
    X.to_csv("t.csv", index=False)
    Path("in").mkdir()
    Path("in/run.sh").write_text("#!/bin/sh\necho 1.5\n")
    Path("in/run.sh.template").write_text("#!/bin/sh\necho {{a}}\n")
    cli("init", "s", "t.csv", "-k", 6, "--command", "in/run.sh", "--template", "in/run.sh.template")
    assert cli("run", "s")[0] == 0
    assert co.Study.open("s").estimate().mean == pytest.approx(X["a"].mean())


@pytest.mark.parametrize("last", ["********", "-nan(ind)", "100.0 (not converged)"])
@pytest.mark.parametrize("wanted", [(), ("load",)])
def test_an_earlier_value_never_stands_in_for_the_last(tmp_path, last, wanted):
    (tmp_path / "out.log").write_text(f"load = 1.5\nload = {last}\n")
    with pytest.raises(co.InputError, match="the last value of load"):
        read_outputs(tmp_path / "out.log", wanted)


def test_a_named_value_comes_before_a_bare_last_line(tmp_path):
    (tmp_path / "out.log").write_text("load = 1.58\n0\n")
    assert read_outputs(tmp_path / "out.log", ["load"]) == {"load": 1.58}


@pytest.mark.parametrize(
    ("name", "text", "load"),
    [
        ("out.log", "INFO: 4 threads\nload = 3.5\nINFO: finished\n", 3.5),
        ("out.json", '{"load": 3.5, "version": "2.1"}', 3.5),
        ("out.csv", "stat,load\nminimum,1\nmaximum,4.5\n", [1, 4.5]),
        ("out.csv", "load\n" + "0\n" * 12 + "2\n2\n", [0] * 12 + [2, 2]),
        ("out.txt", "load\n----\n1.5\n", 1.5),
    ],
)
def test_only_the_outputs_are_read(tmp_path, name, text, load):
    (tmp_path / name).write_text(text)
    found = as_outputs(read_outputs(tmp_path / name))
    assert {key: value.tolist() for key, value in found.items()} == {"load": load}


def test_a_table_may_begin_with_a_run_that_is_not_done(study):
    Path("r.csv").write_text("id,load\n0,\n1,2.5\n2,3.5\n")
    assert study.collect("r.csv") == 2


def test_a_null_is_pending_and_a_spreadsheets_error_has_failed(study):
    pq.write_table(pa.table({"id": [0, 1, 2], "load": [1.0, None, float("nan")]}), "r.parquet")
    study.collect("r.parquet")
    assert study.status() == co.Status(6, 1, (1, 3, 4, 5, 6), (2,))
    book = openpyxl.Workbook()
    for row in (["id", "load"], [1, 2.0], [3, "#DIV/0!"], [4, None]):
        book.active.append(row)
    book.save("r.xlsx")
    study.collect("r.xlsx")
    assert study.status() == co.Status(6, 2, (4, 5, 6, 7), (2, 3))
