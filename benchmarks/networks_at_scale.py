"""Sampling metabolic networks, on one thread and in processor time, with set-up counted.

python networks_at_scale.py ours NETWORK...     1,000 draws, more of them, and 1,000 effective draws
python networks_at_scale.py draws NETWORK...    only the 1,000 draws, which any release can make
python networks_at_scale.py large FLUXES        100 effective draws from a generated network
python networks_at_scale.py hopsy|optgp NETWORK [SECONDS]   a peer, stopped after 1,800 s or SECONDS

A network is one that ships with cobra, a file, or a number of fluxes to generate. Effective draws
are ArviZ's bulk estimate for the worst flux that varies.
"""

import copy
import os
import resource
import signal
import sys
import time
from importlib.resources import files
from pathlib import Path

import arviz
import numpy as np
from threadpoolctl import threadpool_limits

import collocus as co
from common import duration, heading, row

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from networks import network

UNSEEN = 2027  # A seed that played no part in tuning.
CHAINS = 4


def path_of(name):
    return name if Path(name).exists() else str(files("cobra") / "data" / f"{name}.xml.gz")


def load(name):
    if name.endswith(".npz"):  # The arguments of Polytope, for a release that reads no SBML.
        return co.Polytope(**np.load(name))
    return network(int(name), UNSEEN) if name.isdigit() else co.Polytope.read(path_of(name))


def timed(work, *arguments, **keywords):
    start = time.process_time()
    result = work(*arguments, **keywords)
    return time.process_time() - start, result


def worth(points, chains=CHAINS):
    x = points[: len(points) // chains * chains, np.ptp(points, axis=0) > 1e-11]
    return float(arviz.ess(arviz.convert_to_dataset(x.reshape(chains, -1, x.shape[1]))).x.min())


def cells(seconds, found):
    return duration(seconds), f"{worth(found.points):.0f}"


def draws(*names):
    heading("Network", "1,000 draws", "Worth")
    for name in names:
        row(name, *cells(*timed(co.sample, load(name), 1000, rng=0)))


def ours(*names):
    titles = "1,000 draws", "Worth", "1,000 more", "Worth", "`ess=1000`", "Worth"
    heading("Network", "Fluxes", "Dimension", *titles)
    for name in names:
        polytope = load(name)
        runs = [timed(co.sample, polytope, 1000, rng=seed) for seed in (0, 1)]
        runs.append(timed(co.sample, copy.copy(polytope), ess=1000, rng=2))
        size = polytope._prepared().basis.shape
        row(Path(name).stem, *size, *(cell for run in runs for cell in cells(*run)))


def large(name):
    heading("Fluxes", "Dimension", "`ess=100`", "Worth", "Peak memory")
    polytope = load(name)
    run = timed(co.sample, polytope, ess=100, rng=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    row(*polytope._prepared().basis.shape, *cells(*run), f"{peak:.1f} GB")


def race(prepare, limit):
    """Draws in batches until they are worth 1,000. ``prepare`` gives the function for one batch."""
    signal.setitimer(signal.ITIMER_PROF, limit)  # Its signal ends the process, even inside C.
    print(f"Process {os.getpid()} will be ended after {limit:.0f} s", flush=True)
    spent, batch = timed(prepare)
    print(f"Set-up took {duration(spent)}", flush=True)
    parts, least = [], 0
    while least < 1000:
        seconds, part = timed(lambda: np.vstack([batch() for _ in range(1 + len(parts))]))
        parts.append(part)
        spent, least = spent + seconds, worth(np.vstack(parts), 1)
        print(f"After {duration(spent)}, the draws are worth {least:.1f}", flush=True)


def hopsy(name, limit=1800):
    import hopsy as peer

    polytope = load(name)

    def prepare():
        problem = peer.Problem(*polytope.inequalities())
        problem = peer.round(peer.add_equality_constraints(problem, polytope.A_eq, polytope.b_eq))
        chain = peer.MarkovChain(problem, peer.UniformCoordinateHitAndRunProposal)
        rng = peer.RandomNumberGenerator(0)
        return lambda: peer.sample(chain, rng, 200, 20 * problem.A.shape[1])[1][0]

    race(prepare, float(limit))


def optgp(name, limit=1800):
    import cobra

    model = cobra.io.read_sbml_model(path_of(name))

    def prepare():
        sampler = cobra.sampling.OptGPSampler(model, thinning=100, processes=1, seed=0)
        return lambda: sampler.sample(200).to_numpy()

    race(prepare, float(limit))


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (ours, draws, large, hopsy, optgp)}
    with threadpool_limits(1):
        modes[sys.argv[1]](*sys.argv[2:])
