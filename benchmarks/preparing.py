"""Preparing polytopes: the verdicts against a linear program, and the processor time.

python preparing.py verdicts [COUNT]   20,000 random degenerate systems, or COUNT
python preparing.py networks           the networks that ship with cobra, with two sizes of bound
python preparing.py times              generated polytopes of several shapes
"""

import sys
import time
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import collocus as co
from collocus import _core
from common import duration, heading, row

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import degenerate


def prepared(polytope):
    """The dimension or the verdict, and the processor time that it took."""
    rows = *polytope._inequalities(), polytope._a_eq, polytope.b_eq
    start = time.process_time()
    try:
        found = _core.Interior(*rows, None).basis.shape[1]
    except co.EmptyRegionError:
        found = "empty"
    except co.UnboundedRegionError:
        found = "unbounded"
    except co.InputError:
        found = "refused"
    return found, time.process_time() - start


def verdicts(count=20_000):
    heading("Entries", "Systems", "Empty", "Unbounded", "One point", "Wrong", "Time for each")
    for k, kind in enumerate(degenerate.KINDS):
        seen, wrong, seconds = Counter(), [], 0
        for seed in range(k, int(count), len(degenerate.KINDS)):
            truth, (found, took) = degenerate.truth(seed), prepared(degenerate.polytope(seed))
            seen[truth] += 1
            seconds += took
            wrong += [seed] * (found != truth)
        faults = f"{len(wrong)}, as seeds {wrong[:3]}" if wrong else 0
        counts = seen.total(), seen["empty"], seen["unbounded"], seen[0]
        row(kind, *counts, faults, duration(seconds / seen.total()))


def networks():
    heading("Network", "Fluxes", "Dimension", "Time", "With bounds of 999,999", "Time")
    for name in ("textbook", "iJO1366", "salmonella"):
        given = co.Polytope.read(files("cobra") / "data" / f"{name}.xml.gz")
        wide = np.where(np.abs(given.bounds) == 1000, 999_999 * np.sign(given.bounds), given.bounds)
        results = (
            prepared(given),
            prepared(co.Polytope(None, None, given.A_eq, given.b_eq, bounds=wide)),
        )
        row(name, len(given.names), *(x for d, took in results for x in (d, duration(took))))


def shapes():
    rng = np.random.default_rng(0)
    sums = sparse.vstack(
        [sparse.kron(np.eye(30), np.ones(30)), sparse.kron(np.ones(30), np.eye(30))]
    )
    yield "Birkhoff, 30 x 30", co.Polytope(A_eq=sums, b_eq=np.ones(60), bounds=(0, None))
    yield "Simplex, 1,000", co.Polytope(np.ones((1, 1000)), [1], bounds=(0, None))
    yield "Box, 1,000", co.Polytope(bounds=[(0, 1)] * 1000)
    for m, d in ((100, 10), (100_000, 50), (2000, 400)):
        a = rng.normal(size=(m, d))
        yield f"Dense, {m:,} x {d}", co.Polytope(a, np.ones(m))
        b = 1 + a @ rng.normal(1000, 100, d)
        yield f"Dense, {m:,} x {d}, far off", co.Polytope(a, b)
        yield f"Dense, {m:,} x {d}, flat", co.Polytope(np.r_[a, -a[:1]], np.r_[b, -b[:1]])
    for m, d in ((30, 60), (300, 600)):
        a = rng.normal(size=(m, d))
        yield (
            f"{m} dense equalities on {d}",
            co.Polytope(A_eq=a, b_eq=a @ rng.random(d), bounds=(0, 1)),
        )


def times():
    heading("Polytope", "Dimension", "Time")
    for name, polytope in shapes():
        found, took = prepared(polytope)
        repeats = [prepared(polytope)[1] for _ in range(min(20, int(0.5 / took)))]
        row(name, found, duration(min([took, *repeats])))


if __name__ == "__main__":
    with threadpool_limits(1):
        {"verdicts": verdicts, "networks": networks, "times": times}[sys.argv[1]](*sys.argv[2:])
