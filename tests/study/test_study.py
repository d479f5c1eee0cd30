"""Studies with a Python model."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co
from collocus import datasets
from kills import kill_repeatedly

X = datasets.normal(5000, 3, rng=0)


def model(x):
    return np.exp(x[..., 0] + x[..., 1] * x[..., 2])


TRUTH = model(X).mean()


@pytest.fixture
def study(tmp_path):
    return co.Study.create(tmp_path / "study", X, 30)


def test_a_study_resumes_moves_and_matches_propagate(study, tmp_path):
    calls = []

    def interrupted(x):
        calls.append(tuple(x))
        if len(calls) == 12:
            raise KeyboardInterrupt
        return model(x)

    with pytest.raises(KeyboardInterrupt):
        study.run(interrupted)
    with pytest.raises(co.InputError, match=r"19 node\(s\) have no result"):
        study.estimate()
    moved = co.Study.open(shutil.move(study.folder, tmp_path / "elsewhere"))
    moved.run(interrupted)
    moved.run(interrupted)
    assert (len(calls), len(set(calls))) == (31, 30)
    found, direct = moved.estimate(), co.build_rule(X, 30)
    assert (
        found.mean
        == co.propagate(model, X, 30, rounds=1).mean
        == direct.estimate(model(direct.nodes)).mean
    )
    assert abs(found.mean - TRUTH) < found.error


def test_named_outputs_series_and_power_means():
    est = co.propagate(
        lambda x: {"load": model(x), "note": "ok", "series": np.outer(x, [1, 2])},
        X,
        40,
        powers={"load": 4},
    )
    assert est.output_names == ("load", "series")
    assert (
        abs(est["load"].mean - np.mean(model(X) ** 4) ** 0.25)
        < est["load"].error
        < 0.01 * est["load"].mean
    )
    assert est.mean[0] == pytest.approx(est["load"].mean)
    assert_allclose(est["series"].mean, np.outer(X.mean(axis=0), [1, 2]))
    plain = np.std(model(X) ** 4) / np.sqrt(len(X)) / (4 * est["load"].mean ** 3)
    assert est["load"].table_error == pytest.approx(plain, rel=0.2)


def test_replicates_get_their_own_seeds_and_strata():
    seeds = []

    def noisy(x, seed, stratum):
        seeds.append(seed)
        return np.random.default_rng(seed).exponential(1 + stratum)

    est = co.propagate(
        noisy, X, 20, replicates=50, strata=X[:, 0] > 0.6, powers=2, method=co.Kernel(noise=1)
    )
    assert len(set(seeds)) == 1000
    assert est.mean == pytest.approx(np.sqrt(2 + 6 * np.mean(X[:, 0] > 0.6)), rel=0.1)


@pytest.mark.parametrize("failure", [np.nan, np.inf, "text", None, [1, 2], ZeroDivisionError])
def test_a_failing_node_is_retried_and_then_replaced(study, failure):
    before, calls = study.rule.nodes, Counter()

    def faulty(x):
        calls[tuple(x)] += 1
        if (x == before[7]).all() or ((x == before[9]).all() and calls[tuple(x)] == 1):
            return 1 / 0 if failure is ZeroDivisionError else failure
        return model(x)

    study.run(faulty)
    assert sorted(calls.values()) == [1] * 29 + [2, 2]
    assert_array_equal(np.flatnonzero((study.rule.nodes != before).any(axis=1)), [7])
    assert study.estimate().notes == ("1 node failed and was replaced.",)
    assert study.estimate().mean == pytest.approx(TRUTH, rel=1e-3)


def test_clustered_failures_are_named():
    with pytest.warns(co.UnsupportedWarning, match=r"cluster.*where x1 is from 0\.[78]"):
        est = co.propagate(lambda x: np.nan if x[1] > 0.7 else model(x), X, 40)
    assert len(est.rule) == 40
    assert est.rule.nodes[:, 1].max() <= 0.7


def test_a_broken_model_stops_early_and_loses_nothing(study):
    calls = []
    with pytest.raises(co.RunError, match=r"(?s)first 5.*NameError"):
        study.run(lambda x: calls.append(x) or undefined)  # noqa: F821
    assert len(calls) == 5
    study.run(model)
    assert study.status() == co.Status(30, 30, (), ())


def test_refining_until_a_tolerance(study):
    def wavy(x):  # The surrogate would learn the usual model exactly.
        return model(x) + np.sin(6 * x[..., 0] * x[..., 1])

    assert not study.refine_until(1e-9, 36, wavy)
    assert study.refine_until(1e-4, 300, wavy)
    truth = wavy(X).mean()
    assert abs(study.estimate().mean - truth) < study.estimate().error <= 1e-4 * truth
    assert study.status().finished == study.status().nodes < 300


def test_collecting_by_id(study):
    rows = study.pending().set_index("id")[["x0", "x1", "x2"]]
    results = dict(zip(rows.index, model(rows.to_numpy()), strict=True))
    assert study.collect({i: results[i] for i in range(29, 9, -1)}) == 20
    for wrong, message in (
        ({0: results[0], 15: 1.0}, "id 15 already"),
        ({0: results[0], 99: 1.0}, "no id 99"),
    ):
        with pytest.raises(co.InputError, match=message):
            study.collect(wrong)
    assert [study.collect(results | {3: np.nan}) for _ in range(2)] == [10, 0]
    assert study.status() == co.Status(30, 29, (30,), (3,))


def test_a_study_from_a_region():
    est = co.propagate(lambda x: x[0] ** 2, co.FeasibleSet({"a": (0, 3)}), 8)
    assert abs(est.mean - 3) < est.error + 4 * est.table_error


def test_a_second_driver_is_refused(study):
    entered, release = threading.Event(), threading.Event()

    def slow(x):
        entered.set()
        release.wait(30)
        return model(x)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(study.run, slow)
        entered.wait(30)
        try:
            with pytest.raises(co.InputError, match="another driver"):
                co.Study.open(study.folder).run(model)
            other = subprocess.run(
                [sys.executable, "-m", "collocus", "collect", study.folder],
                capture_output=True,
                check=False,
            )
            assert (other.returncode, b"another driver" in other.stderr) == (2, True)
        finally:
            release.set()
        first.result()
    assert study.status().finished == 30


def test_studies_that_cannot_be_made_or_opened(study, tmp_path):
    with pytest.raises(co.InputError, match="never overwritten"):
        co.Study.create(study.folder, X, 5)
    with pytest.raises(co.InputError, match="new or empty"):
        co.Study.create(tmp_path, X, 5)
    with closing(sqlite3.connect(study.folder / "study.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(co.InputError, match="upgrade"):
        co.Study.open(study.folder)
    (study.folder / "study.sqlite").write_bytes(b"damaged" * 999)
    with pytest.raises(co.InputError, match="not a database"):
        co.Study.open(study.folder)


def test_a_full_disk_keeps_the_store_whole(study):
    script = (
        "import resource, signal, sys, numpy, collocus as co; signal.signal(signal.SIGXFSZ, "
        "signal.SIG_IGN);"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000));"
        "co.Study.open(sys.argv[1]).run(lambda x: x[0] * numpy.ones(3000))"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script, study.folder], capture_output=True, text=True, check=False
    )
    assert "What was committed is kept" in ended.stderr
    assert 0 < study.status().finished < 30
    study.run(lambda x: x[0] * np.ones(3000))
    assert_allclose(study.estimate().mean, X[:, 0].mean())


def test_kills_lose_and_change_nothing(tmp_path):
    moments, repeated = kill_repeatedly(tmp_path, 9)
    assert repeated <= moments.total() == 9


def dying(marker, x):
    if x[0] > 0.7 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.01)
    return model(x)


def test_a_dead_worker_leaves_its_node_pending(study, tmp_path):
    with (
        ProcessPoolExecutor(2, get_context("spawn")) as pool,
        pytest.raises(co.RunError, match="still pending"),
    ):
        study.run(partial(dying, tmp_path / "died"), pool)
    with ThreadPoolExecutor(3) as pool:
        study.run(model, pool)
    assert study.status() == co.Status(30, 30, (), ())


@pytest.mark.filterwarnings("ignore")
def test_dask_on_two_workers_of_which_one_is_killed(study, tmp_path, cli):
    from distributed import LocalCluster

    killer = tmp_path / "solver.sh"
    killer.write_text(
        f'#!/bin/sh\nif [ "$1" = 5 ] && mkdir {tmp_path}/died; then kill -9 $PPID; fi\nsleep '
        '0.02; echo "$2"\n'
    )
    killer.chmod(0o755)
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        status, out, _ = cli(
            "run",
            study.folder,
            "--scheduler",
            cluster.scheduler_address,
            "--command",
            f"{killer} {{{{id}}}} {{{{x0}}}}",
        )
    assert (status, Path(tmp_path, "died").is_dir()) == (0, True)
    assert "30 of 30 nodes finished, 0 pending, 0 replaced" in out
    assert study.estimate().mean == pytest.approx(X[:, 0].mean())


def test_quick_results_outlive_a_kill_before_their_commit(study):
    def die_at_the_twelfth():
        calls = iter(range(11))
        study.run(lambda x: model(x) if next(calls, None) is not None else os._exit(9))

    child = get_context("fork").Process(target=die_at_the_twelfth)
    child.start()
    child.join()
    with (study.folder / "results.spool").open("ab") as spool:
        spool.write(b'[11, 0, "00')
    assert study.status().finished == 11
    calls = []
    study.run(lambda x: calls.append(x) or model(x))
    assert len(calls) == 19
    assert study.estimate().mean == co.propagate(model, X, 30, rounds=1).mean
    assert not (study.folder / "results.spool").exists()


def test_a_slow_result_is_in_the_database_before_the_next_run(tmp_path):
    study, seen = co.Study.create(tmp_path / "s", X, 3), []

    def slow(x):
        with closing(sqlite3.connect(study.folder / "study.sqlite")) as db:
            seen.extend(db.execute("SELECT count(outputs) FROM runs").fetchone())
        time.sleep(0.26)
        return model(x)

    study.run(slow)
    assert seen == [0, 1, 2]


def test_an_odd_first_result_stops_the_study_early(study):
    calls = []

    def odd(x):
        calls.append(x)
        return {"seconds": 3} | ({"load": model(x)} if len(calls) > 1 else {})

    with pytest.raises(co.RunError, match=r"other outputs than the first.*'load'"):
        study.run(odd)
    assert (len(calls), study.status().replaced) == (4, ())


def test_an_occasional_extra_output_costs_no_run(study):
    calls = []

    def chatty(x):
        calls.append(x)
        return {"load": model(x)} | ({"restarts": 2} if len(calls) % 9 == 5 else {})

    study.run(chatty)
    assert len(calls) == 30
    assert study.estimate().output_names == ("load",)


def test_nan_written_as_text_is_a_failure(study):
    first = study.rule.nodes[0]
    study.run(lambda x: {"load": "NaN" if (x == first).all() else model(x), "seconds": 3})
    assert study.status().replaced == (0,)
    assert study.estimate()["load"].mean == pytest.approx(TRUTH, rel=1e-3)
