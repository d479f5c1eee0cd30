"""Killing a study's driver again and again: python tests/kills.py FOLDER KILLS"""

import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

import collocus as co
from collocus import datasets

SAMPLES = datasets.normal(2000, 2, rng=0)


def model(x):
    if int(x[0] * 1e6) % 23 == 0:
        raise ValueError("this node always fails")
    return np.exp(x[0] * x[1])


def drive(folder):
    def logged(x, seed):
        with (folder / "calls").open("a") as log:
            log.write(f"{seed}\n")
        time.sleep(0.001)
        return model(x)

    study = co.Study.open(folder / "study")
    print(flush=True)
    study.run(logged)


def kill_repeatedly(folder, kills, k=60):
    """Starts new studies until it has made `kills` kills. Returns the runs that were repeated."""
    calm = co.Study.create(None, SAMPLES, k)
    calm.run(model)
    expected, rng, repeated, made = calm.estimate(warn=False), random.Random(0), 0, 0
    assert calm.status().replaced
    while made < kills:
        here = folder / str(made)
        study, before, finished = co.Study.create(here / "study", SAMPLES, k), made, set()
        while study.status().pending:
            start = len((here / "calls").read_text().split()) if made > before else 0
            (here / "calls").touch()
            with subprocess.Popen(
                [sys.executable, __file__, here], stdout=subprocess.PIPE
            ) as driver:
                driver.stdout.readline()
                time.sleep(rng.uniform(0, 0.06 if made < kills else 2))
                made += driver.poll() is None
                driver.kill()
            calls = list(map(int, (here / "calls").read_text().split()))
            assert not finished & set(calls[start:]), "a finished run was made again"
            with study.reading() as store:
                now = {
                    s for (s,) in store.db.execute("SELECT seed FROM runs WHERE outputs NOT NULL")
                }
            assert finished <= now, "a finished result was lost"
            finished = now
        again = sum(count - 1 for seed, count in Counter(calls).items() if seed in finished)
        assert again <= made - before
        found, repeated = study.estimate(warn=False), repeated + again
        assert (found.mean, found.error) == (expected.mean, expected.error)
    return repeated


if __name__ == "__main__":
    if len(sys.argv) == 2:
        drive(Path(sys.argv[1]))
    else:
        print(
            f"{kill_repeatedly(Path(sys.argv[1]), int(sys.argv[2]))} runs in flight were repeated"
        )
