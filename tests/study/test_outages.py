"""A bad day replaces no node, and a bad node is still replaced."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import collocus as co
from collocus import datasets

X = datasets.normal(300, 2, rng=0)


def licensed(start, length):
    """A model that fails on ``length`` calls in a row."""
    calls = itertools.count()

    def model(x):
        if start <= next(calls) < start + length:
            raise OSError("no licence")
        return x[0]

    return model


@pytest.fixture
def pauses(monkeypatch):
    lengths = []
    monkeypatch.setattr(time, "sleep", lengths.append)
    return lengths


@pytest.mark.parametrize(("workers", "retries"), [(0, 1), (3, 1), (0, 0)])
def test_no_outage_replaces_a_node(pauses, workers, retries):
    # An outage of under five runs on a batch's last node looks just like a bad node.
    outages = [*itertools.product((0, 1, 5), (1, 2, 5, 60)), (10, 9), (11, 6), (11, 8), (11, 60)]
    # With no retries, the user has chosen to replace a node after one stray failure.
    for start, length in outages if retries else [(2, 5), (2, 7)]:
        study = co.Study.create(None, X, 12, retries=retries, method="random")
        model, first = licensed(start, length), study.rule
        with ThreadPoolExecutor(workers) if workers else nullcontext() as pool:
            for _ in range(15):
                with suppress(co.RunError):
                    study.run(model, pool)
        assert study.status() == co.Status(12, 12, (), ()), (start, length)
        assert_array_equal(study.rule.nodes, first.nodes)
        assert_array_equal(study.results()[["x0", "x1"]], first.nodes)


def test_a_long_outage_stops_the_study_within_seconds_and_the_error_has_the_runs(pauses):
    with pytest.raises(co.RunError, match=r"(?s)worked before now fail.*no licence") as error:
        co.propagate(licensed(4, 60), X, 30, rounds=1)
    assert sum(pauses) == pytest.approx(3)
    runs = error.value.study.results()
    assert runs["output"].tolist() == runs["x0"].tolist()
    error.value.study.run(lambda x: x[0])
    assert (len(runs), error.value.study.status()) == (4, co.Status(30, 30, (), ()))


@pytest.mark.parametrize("start", [0, 4])
def test_a_study_waits_for_hours_on_request(pauses, start):
    study = co.Study.create(None, X, 12, wait=6 * 3600)
    study.run(licensed(start, 60))
    assert study.status() == co.Status(12, 12, (), ())
    assert (max(pauses), pauses == sorted(pauses)) == (300, True)


def test_a_solver_that_only_ever_passes_its_control_cannot_loop(pauses):
    study, calls = co.Study.create(None, X, 12), itertools.count()
    with pytest.raises(co.RunError):
        study.run(
            lambda x: x[0] if next(calls) % 7 == 0 and (x == study.rule.nodes[0]).all() else np.nan
        )
    assert next(calls) < 500


@pytest.mark.parametrize(("bad", "controls"), [([11], 0), ([3, 4, 5, 6, 7, 8], 2)])
def test_bad_nodes_are_replaced_with_few_controls(pauses, bad, controls):
    study, calls = co.Study.create(None, X, 12), []
    points = set(map(tuple, study.rule.nodes[bad]))
    study.run(lambda x: calls.append(x) or (np.nan if tuple(x) in points else x[0]))
    assert (study.status().replaced, pauses) == (tuple(bad), [])
    assert len(calls) == 12 + 2 * len(bad) + controls


@pytest.mark.parametrize("first", [[], [0, 1]])
def test_an_outage_during_a_job_array(cli, first):
    np.save("t.npy", X)
    Path("solver.sh").write_text(f'[ -e {Path.cwd()}/down -o "$1" = 6 ] && exit 1; echo "$2"\n')
    cli("init", "s", "t.npy", "-k", 8, "--command", "sh solver.sh {{id}} {{x0}}", "--wait", 0)

    def submit(nodes):
        return [cli("run", "s", "--node", node)[0] for node in nodes]

    submit(first)
    Path("down").touch()
    assert submit(range(2, 8)) == [1] * 6
    Path("down").unlink()
    submit([0, 1])
    assert "2 of 8 nodes finished, 6 pending, 0 replaced" in cli("collect", "s")[1]
    submit(range(8))
    assert "7 of 8 nodes finished, 1 pending, 1 replaced" in cli("collect", "s")[1]


def test_a_model_whose_outputs_have_changed_replaces_no_node(pauses):
    study = co.Study.create(None, X, 12)
    study.run(lambda x: {"load": x[0]})
    study.refine(2)
    with pytest.raises(co.RunError, match=r"worked before.*'stress'"):
        study.run(lambda x: {"stress": x[0]})
    assert study.status() == co.Status(14, 12, (12, 13), ())
