"""Solvers are asked to end, then made to, and never outlive their driver."""

import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pytest

import collocus as co
from collocus import datasets

X = datasets.normal(200, 2, rng=0)
CLUSTER = {
    "n_workers": 1,
    "threads_per_worker": 2,
    "processes": False,
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": None,
    "worker_dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stubborn(folder, **options):
    """A study whose solver notes SIGTERM and runs on, with a child that has left its group."""
    (folder / "solver.sh").write_text(
        f"trap 'touch {folder}/asked' TERM\nsetsid sleep 60 &\necho $$ $! > {folder}/next\n"
        f"mv {folder}/next {folder}/pids\nfor i in $(seq 1200); do sleep 0.05; done\n"
    )
    program = co.Program.of(["sh", folder / "solver.sh"], grace=0.3, **options)
    return co.Study.create(folder / "s", X, 1, program=program)


def ends_properly(folder):
    pids = list(map(int, (folder / "pids").read_text().split()))
    return soon(lambda: all(map(is_gone, pids))) and (folder / "asked").exists()


def test_a_time_limit_asks_first_and_then_kills(tmp_path):
    study, start = stubborn(tmp_path, timeout=0.3), time.monotonic()
    with pytest.raises(co.RunError, match="time limit"):
        study.run()
    assert ends_properly(tmp_path)
    assert time.monotonic() - start > 0.6


def drive(study, in_a_pool):
    if not in_a_pool:
        study.run()
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        study.run(executor=pool)


@pytest.mark.parametrize("in_a_pool", [False, True])
def test_solvers_end_when_their_driver_is_killed(tmp_path, in_a_pool):
    study = stubborn(tmp_path)
    driver = get_context("fork").Process(target=drive, args=(study, in_a_pool))
    driver.start()
    assert soon((tmp_path / "pids").exists)
    workers = psutil.Process(driver.pid).children() * in_a_pool
    driver.kill()
    try:
        assert ends_properly(tmp_path)
    finally:
        for worker in workers:
            worker.kill()
        driver.join()
    assert study.status() == co.Status(1, 0, (0,), ())


def test_a_solver_that_exits_with_0_when_stopped_is_not_believed(tmp_path):
    script = f"trap 'echo 1; exit 0' TERM; touch {tmp_path}/started; sleep 60 & wait"
    study = co.Study.create(tmp_path / "s", X, 2, program=co.Program.of(["sh", "-c", script]))
    with subprocess.Popen(
        [sys.executable, "-m", "collocus", "run", study.folder, "-j", "2"]
    ) as driver:
        assert soon((tmp_path / "started").exists)
        driver.send_signal(signal.SIGTERM)
    assert (driver.returncode, study.status().finished) == (128 + signal.SIGTERM, 0)


CALLS = Counter()


def fails_once(x):
    CALLS[tuple(x)] += 1
    return np.nan if len(CALLS) > 1 and CALLS[tuple(x)] == 1 else x[0]


@pytest.mark.filterwarnings("ignore")
def test_dask_retries_are_real_runs_and_a_lost_scheduler_stops_the_driver(tmp_path):
    from distributed import Client, LocalCluster

    study, cached = stubborn(tmp_path), co.Study.create(None, X, 4)
    with LocalCluster(**CLUSTER) as cluster:
        with Client(cluster) as client:
            cached.run(fails_once, client.get_executor())
        assert cached.status() == co.Status(4, 4, (), ())
        command = ["run", study.folder, "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(
            [sys.executable, "-m", "collocus", *command], stderr=subprocess.PIPE, text=True
        ) as driver:
            assert soon((tmp_path / "pids").exists)
            cluster.sync(cluster.scheduler.close)
            try:
                assert "scheduler has gone away" in driver.communicate(timeout=20)[1]
            finally:
                driver.kill()
        assert ends_properly(tmp_path)
        cluster.scheduler_comm = None  # Or closing would try for half a minute to reach it.
    assert (driver.returncode, study.status().pending) == (1, (0,))
