"""Each stated limit, under a cap on memory and time: python benchmarks/limits.py [WORD]

Every case runs in a new process, at its limit and then just past it. A timer signal stands for
Ctrl-C, since Python hears both at the same places.
"""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import collocus as co
from collocus.io.tables import read_table
from common import duration, heading, row

MEMORY, SECONDS = 12 << 30, float(os.environ.get("SECONDS_EACH", "60"))
rng = np.random.default_rng(0)


def rule(n, p, k, method="kernel"):
    x = rng.random((n, p))
    return lambda: co.build_rule(x, k, method=method)


def estimate(n, p, k):
    built = co.build_rule(rng.random((n, p)), k, method="random")
    return lambda: built.estimate(np.sin(built.nodes[:, :3].sum(axis=1))).importance()


def text(columns, size):
    line = ",".join(f"{value:.6f}" for value in rng.random(columns)) + "\n"
    Path("t.csv").write_text(line * (size // len(line)))
    return lambda: read_table("t.csv")


def polytope(m, d):
    a = rng.normal(size=(m, d))
    return lambda: co.sample(co.Polytope(a, np.ones(m)), 1000)


def chained(d):
    """A feasible set in which every variable is tied to the next."""
    names, bowl = [f"x{j}" for j in range(d)], np.diag([0, 1, 1]) + 0.1
    pairs = [co.Quadratic(names[j : j + 2], bowl) for j in range(d - 1)]
    limits = [co.Constraint(name, model, 0, 1) for name, model in zip(names, pairs, strict=False)]
    return co.FeasibleSet(dict.fromkeys(names, (-1, 1)), limits)


def tied(d):
    names = [f"x{j}" for j in range(d)]
    models = [co.Quadratic(names, rng.normal(size=(d + 1, d + 1))) for _ in range(5)]
    limits = [co.Constraint(f"e{e}", model, -3, 3) for e, model in enumerate(models[1:])]
    return lambda: co.FeasibleSet(dict.fromkeys(names, (-1, 1)), limits).predict(models[0], cuts=0)


def fit(d):
    x = rng.random((4000, d))
    return lambda: co.fit_model([f"x{j}" for j in range(d)], x, np.sin(x.sum(axis=1)))


def study(k, replicates):
    x = rng.random((5000, 2))
    return lambda: co.Study.create("s", x, k, method="pca", replicates=replicates).run(sum)


# Each takes 0 at the limit or 1 past it, and gives the call to make.
CASES = {
    "1e9 rows": lambda i: lambda: co.build_rule(np.broadcast_to(1.0, (10**9 + i, 1)), 50),
    "1e8 rows, kernel": lambda i: None if i else rule(10**8, 1, 50),
    "1e7 rows, kmeans": lambda i: None if i else rule(10**7, 8, 50, "kmeans"),
    **{
        f"2,000 columns, {m}": lambda i, m=m: rule(10_000, 2000 + i, 50, m)
        for m in ("kernel", "pca", "kmeans", "rsc")
    },
    "2,000 columns, estimate and importance": lambda i: None if i else estimate(10_000, 2000, 50),
    "5,000 nodes, kernel": lambda i: rule(50_000, 8, 5000 + i),
    "5,000 nodes, estimate and importance": lambda i: None if i else estimate(50_000, 8, 5000),
    **{
        f"100,000 nodes, {m}": lambda i, m=m: rule(300_000, 4, 100_000 + i, m)
        for m in ("pca", "kmeans", "rsc", "random")
    },
    "text of 2 GB": lambda i: text(8, 2 * 10**9 + 100 * i),
    "text of 20,000 columns": lambda i: text(20_000 + i, 10**7),
    "grid of 2e8 values": lambda i: lambda: co.grids.gauss_legendre([100, 100, 100, 50 + i], 4),
    "grid of 4,097 points": lambda i: lambda: co.grids.gauss_jacobi(4097 + i, 1),
    "polytope, simplex of 5,000": lambda i: (
        lambda: co.sample(co.Polytope(np.ones((1, 5000 + i)), [1], bounds=(0, None)), 1000)
    ),
    "polytope, 1e6 x 100": lambda i: polytope(10**6 + i, 100),
    "set of 1,000 variables, sampled": lambda i: lambda: co.sample(chained(1000 + i), 1000),
    "set of 130 tied variables, bounded": lambda i: tied(130 + i),
    "fit of 2,000 terms": lambda i: fit(61 + i),
    "2e9 drawn values": lambda i: lambda: co.sample(co.Polytope(bounds=[(0, 1)]), 2 * 10**9 + i),
    "study of 1e6 runs": lambda i: study(1000, 1000 + i),
}


def attempt(call):
    """What came of the call, its time, and the longest wait for a chance to stop it."""
    heard = [time.perf_counter()]

    def hear(*_):
        heard.append(time.perf_counter())
        if heard[-1] - heard[0] > SECONDS:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, hear)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        call()
        outcome = "done"
    except (KeyboardInterrupt, MemoryError, co.InputError, co.ConvergenceError) as error:
        outcome = "stopped" if isinstance(error, KeyboardInterrupt) else type(error).__name__
    signal.setitimer(signal.ITIMER_REAL, 0)
    heard.append(time.perf_counter())
    return outcome, duration(heard[-1] - heard[0]), duration(np.diff(heard).max())


def case(name):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    past = (call := CASES[name](1)) and attempt(call)
    del call
    found = attempt(CASES[name](0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    row(name, *found, f"{peak:.1f} GB", f"{past[0]} in {past[1]}" if past else "")


def main(word=""):
    heading("limit", "outcome", "time", "longest wait", "peak memory", "past the limit")
    for name in (name for name in CASES if word in name):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, Path(__file__).resolve(), "--case", name],
                cwd=folder,
                env=os.environ | {"COLLOCUS_PROGRESS": "0"},
                timeout=10 * SECONDS,
                check=False,
            )


if __name__ == "__main__":
    case(sys.argv[2]) if sys.argv[1:2] == ["--case"] else main(*sys.argv[1:])
