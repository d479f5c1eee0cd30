"""Killing a study's driver again and again: python tests/kills.py FOLDER KILLS

Studies take turns: a plain one, one that steers toward a goal, and one from collocus 0.1.0, which
is migrated. Each must end just as it does when it is left alone.
"""

import itertools
import os
import random
import shutil
import time
from collections import Counter
from multiprocessing import get_context
from pathlib import Path
from sys import argv

import numpy as np
from numpy.testing import assert_array_equal

import collocus as co
from collocus import datasets

SAMPLES = datasets.normal(2000, 2, rng=0)
VERSION_1 = Path(__file__).parent / "study/files/version1.zip"


def model(x):
    if int(x[0] * 1e6) % 23 == 0:
        raise ValueError("this node always fails")
    return {"load": np.exp(x[0] / 2), "series": [x[0], 2 * x[0]]}


def new_study(kind, folder):
    if kind != "migrating":
        return co.Study.create(folder / "study", SAMPLES, 60 if kind == "plain" else 24)
    shutil.unpack_archive(VERSION_1, folder)
    return co.Study.open((folder / "killed").rename(folder / "study"))


def drive(kind, folder):
    def logged(x, seed):
        with (folder / "calls").open("a") as log:
            log.write(f"{seed}\n")
        time.sleep(0.001)
        return model(x)

    co.Study.open(folder / "study").run(logged, goal="q90(load)" if kind == "steering" else None)
    os._exit(0)


def is_killed(kind, folder, seconds):
    driver = get_context("fork").Process(target=drive, args=(kind, folder))
    driver.start()
    driver.join(seconds)
    driver.kill()
    driver.join()
    assert driver.exitcode <= 0, "the driver failed"
    return driver.exitcode < 0


def finished_seeds(study):
    with study.reading() as store:
        return {s for (s,) in store.db.execute("SELECT seed FROM runs WHERE outputs NOT NULL")}


def where(study):
    """What the driver was at when it died, as far as the study shows."""
    with study.reading() as store:
        is_old = store.db.execute("PRAGMA user_version").fetchone()[0] == 1
        if is_old or not (study.folder / "../calls").stat().st_size:
            return "before any run, in a study of 0.1.0" if is_old else "before any run"
        return "during runs" if store.unfinished() else "between rounds, or at the end"


def kill_one(kind, folder, calm, seconds, kills, rng):
    """Kills a new study's driver up to `kills` times. Returns when, and the runs made twice."""
    study, moments = new_study(kind, folder), []
    (log := folder / "calls").touch()
    finished = finished_seeds(study)
    while True:
        start = len(log.read_text().split())
        limit = seconds * rng.random() ** 2 if len(moments) < kills else 600
        was_killed = is_killed(kind, folder, limit)
        calls = list(map(int, log.read_text().split()))
        assert not finished & set(calls[start:]), "a finished run was made again"
        before, finished = finished, finished_seeds(study)
        assert before <= finished, "a finished result was lost"
        if not was_killed:
            break
        moments.append(where(study))
    again = sum(count - 1 for seed, count in Counter(calls).items() if seed in finished)
    assert again <= len(moments)
    assert_array_equal(study.rule.nodes, calm.rule.nodes)
    assert study.results().drop(columns="series").equals(calm.results().drop(columns="series"))
    return moments, again


def kill_repeatedly(folder, kills):
    """Returns how many kills came at each moment, and how many runs in flight were repeated."""
    calm, seconds, rng = {}, {}, random.Random(0)
    for kind in ("plain", "steering", "migrating"):
        calm[kind], start = new_study(kind, folder / kind), time.monotonic()
        is_killed(kind, folder / kind, 600)
        seconds[kind] = (time.monotonic() - start) / 2
    assert calm["plain"].status().replaced
    moments, repeated = Counter(), 0
    for number, kind in enumerate(itertools.cycle(calm)):
        if (left := min(kills - moments.total(), 1 + kills // 3, 10)) <= 0:
            break
        own, again = kill_one(kind, folder / str(number), calm[kind], seconds[kind], left, rng)
        moments.update((kind, moment) for moment in own)
        repeated += again
    return moments, repeated


if __name__ == "__main__":
    moments, repeated = kill_repeatedly(Path(argv[1]), int(argv[2]))
    for (kind, moment), count in sorted(moments.items()):
        print(f"{count:4} kills: {kind}, {moment}")
    print(f"Nothing was lost, and {repeated} runs in flight were repeated.")
