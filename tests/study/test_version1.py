"""What collocus 0.1.0 stored opens whole. files/write_version1.py says how it was made."""

import itertools
import json
import os
import shutil
import sqlite3
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "files/version1.zip", tmp_path)
    return tmp_path


def model(x):
    return {"load": np.exp(x[0] / 2), "series": [x[0], 2 * x[0]]}


def check_rule(rule, old, name):
    known = json.loads((old / "known.json").read_text())[name]
    assert_array_equal(rule.nodes, known["nodes"])
    assert_array_equal(rule.weights, known["weights"])
    return known


def version(folder):
    with closing(sqlite3.connect(folder / "study.sqlite")) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_a_rule_file(old):
    rule, table = co.Rule.load(old / "rule.npz"), pd.read_csv(old / "table.csv")
    check_rule(rule, old, "rule")
    assert (rule.stratum_names, rule.source.periods, len(rule.failed)) == (
        ("on", "off"),
        (0, 360),
        1,
    )
    found = rule.estimate(rule.nodes[:, 0], samples=table)
    assert found.mean == pytest.approx(np.average(table["a"], weights=table["w"]))
    rule.save(old / "again.npz")
    check_rule(co.Rule.load(old / "again.npz"), old, "rule")


def test_a_finished_study_is_read_without_a_change_and_then_refined(old):
    before = (old / "finished/study.sqlite").read_bytes()
    study = co.Study.open(old / "finished")
    known = check_rule(study.rule, old, "finished")
    assert study.status() == co.Status(12, 24, (), (5,))
    assert_array_equal(study.estimate().outputs, known["outputs"])
    assert (old / "finished/study.sqlite").read_bytes() == before
    study.refine(2, goal="max(load)")
    study.run(model)
    table, found = pd.read_csv(old / "table.csv"), study.estimate()["load"]
    truth = np.average(np.exp(2 * table["a"]), weights=table["w"]) ** 0.25
    assert (version(study.folder), found.mean) == (2, pytest.approx(truth, rel=0.01))


def test_a_study_with_a_program_and_uncollected_jobs(old, cli):
    assert "Took 2 new" in cli("collect", "program")[1]
    assert cli("run", "program", "--node", 5)[0] == cli("run", "program")[0] == 0
    study = co.Study.open("program")
    check_rule(study.rule, old, "program")
    assert sorted(path.name for path in Path("program/runs").iterdir()) == ["5", "6", "7"]
    assert_allclose(study.estimate().outputs[:, 0], study.rule.nodes[:, 0])
    assert not list(Path("program").glob("pending-edited*"))


def test_results_typed_into_its_pending_file_are_taken(old, cli):
    runs = pd.read_csv("program/pending.csv")
    runs.assign(load=runs["a"]).to_csv("program/pending.csv", index=False)
    assert "8 of 8 nodes finished" in cli("collect", "program", "program/pending.csv")[1]


def die_at(folder, count):
    """Migrates a study, but ends the process at its count-th statement that writes."""
    connect, seen = sqlite3.connect, itertools.count()

    def trace(statement):
        is_write = statement.startswith(("UPDATE", "REPLACE", "COMMIT", "PRAGMA user_version ="))
        if is_write and next(seen) == count:
            os._exit(9)

    def traced(*given, **options):
        db = connect(*given, **options)
        db.set_trace_callback(trace if str(given[0]).endswith(".sqlite") else None)
        return db

    sqlite3.connect = traced
    co.Study.open(folder).describe(title="migrated")


def test_a_study_killed_with_results_in_its_spool_survives_kills_while_it_migrates(old):
    versions = set()
    for count in range(30):
        folder = shutil.copytree(old / "killed", old / f"copy{count}")
        child = get_context("fork").Process(target=die_at, args=(folder, count))
        child.start()
        child.join()
        study = co.Study.open(folder)
        assert study.status() == co.Status(12, 6, tuple(range(6, 12)), ())
        versions.add(version(folder))
        calls = []
        study.run(lambda x, calls=calls: calls.append(x) or model(x))
        assert_array_equal(calls, study.rule.nodes[6:])
        with study.reading() as store:
            assert_allclose(store.outputs()[:, 0, 0], np.exp(study.rule.nodes[:, 0] / 2))
        if child.exitcode == 0:
            break
    assert (child.exitcode, versions) == (0, {1, 2})
    assert count > 6
    check_rule(study.rule, old, "killed")
