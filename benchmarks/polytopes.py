"""Sampling polytopes against hopsy: python benchmarks/polytopes.py DATA_FOLDER [ours] [NAME...]

Effective draws are the least over coordinates and centred squared coordinates, by ArviZ.
With the one argument `large`, it times the largest cases alone, with their memory. With
`rounding`, it sets our rounding beside the slides' parameter scaling.
"""

import copy
import multiprocessing
import resource
import sys
import time
from functools import partial
from pathlib import Path

import hopsy
import numpy as np
from scipy.linalg import null_space
from threadpoolctl import threadpool_limits

import collocus as co
from common import best_time, duration, effective_draws, heading, row

N = 20_000
PEER_SECONDS = 2.0  # Of sampling, for each of hopsy's walks.
PEER_ROUNDING_SECONDS = 30


def tangent_planes(m, d, skew):
    rng = np.random.default_rng(d)
    a = rng.normal(size=(m, d))
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0] * np.geomspace(1, skew, d)
    return co.Polytope(a / np.linalg.norm(a, axis=1, keepdims=True) @ turn.T, np.ones(m))


def cases(folder):
    return {
        "e_coli": co.Polytope.read(folder / "polytope_e_coli.ine"),
        "birkhoff": co.Polytope.read(folder / "birk10.ine"),
        "afiro": co.Polytope.read(folder / "afiro.mat"),
        "simplex": co.Polytope(np.ones((1, 45)), [1], bounds=(0, None)),
        "skewed": tangent_planes(150, 30, 1000),
        "10000x45": tangent_planes(10_000, 45, 1),
        "10000x65": tangent_planes(10_000, 65, 1),
    }


def peer_problem(polytope, inside):
    """hopsy's problem on the flat set, and the map back to the variables."""
    a, b = polytope.inequalities()
    basis = null_space(polytope.A_eq) if len(polytope.b_eq) else np.eye(len(inside))
    problem = hopsy.Problem(a @ basis, b - a @ inside)
    problem.starting_point = np.zeros(basis.shape[1])
    return problem, basis


def timed_rounding(polytope, inside):
    start = time.perf_counter()
    rounded = hopsy.round(peer_problem(polytope, inside)[0])
    return time.perf_counter() - start, rounded


def peer_rate(problem, basis, proposal, step=None):
    chain = hopsy.MarkovChain(problem, proposal)
    if step:
        chain.proposal.stepsize = step
    rng = hopsy.RandomNumberGenerator(0)
    thin = 1 if step else 2 * basis.shape[1]
    trial, _ = best_time(lambda: hopsy.sample(chain, rng, 100, thin), 1)
    steps = PEER_SECONDS / trial * 100 * thin
    n = int(np.clip(steps / thin, 500, N))
    seconds, (_, x) = best_time(lambda: hopsy.sample(chain, rng, n, thin), 1)
    return effective_draws(x[0] @ basis.T, 1) / seconds


def peer(polytope, inside):
    """The best walk and its rate, and the time to 1,000 effective draws with rounding counted."""
    problem, basis = peer_problem(polytope, inside)
    walk = hopsy.UniformCoordinateHitAndRunProposal
    rates = {"coordinate": peer_rate(problem, basis, walk)}
    problems, rounding = {"": problem}, None
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            rounding, rounded = pool.apply_async(timed_rounding, (polytope, inside)).get(
                PEER_ROUNDING_SECONDS
            )
            problems = {"rounded ": rounded}
            rates["rounded coordinate"] = peer_rate(rounded, basis, walk)
        except multiprocessing.TimeoutError:
            pass
    for kind, chosen in problems.items():
        steps = np.sqrt(basis.shape[1]) * np.array([1, 2, 4] if kind else [0.25, 0.5, 1])
        rates[f"{kind}billiard"] = max(
            peer_rate(chosen, basis, hopsy.BilliardWalkProposal, s) for s in steps
        )
    best = max(rates, key=rates.get)
    return best, rates[best], rounding + 1000 / rates[best] if "rounded" in best else None


def afresh(polytope, *arguments, **keywords):
    """Draws from a copy, which has no preparation kept."""
    return co.sample(copy.copy(polytope), *arguments, **keywords)


def rate(polytope, method="auto", n=N):
    seconds, draws = best_time(lambda: afresh(polytope, n, method, rng=1), 3, 1.0)
    return effective_draws(draws.points, draws.chains), seconds, draws


def main(folder, *names):
    heading(
        "polytope",
        "our walk",
        "ESS / n",
        "ours, ESS/s",
        "2 threads",
        "hopsy's best",
        "ratio",
        "to 1,000 ESS",
        "ratio",
    )
    for name, polytope in cases(Path(folder) / "polytopes").items():
        if set(names) - {"ours"} and name not in names:
            continue
        two = rate(polytope)[1]
        with threadpool_limits(1):
            ess, one, draws = rate(polytope)
            cells = [
                name,
                f"{draws.method}, thin {draws.thin}",
                f"{ess / N:.2f}",
                f"{ess / one:,.0f}",
                f"{one / two:.2f}x",
            ]
            if "ours" not in names:
                walk, theirs, total = peer(polytope, draws.points.mean(axis=0))
                cells += [f"{walk}, {theirs:,.0f}", f"{ess / one / theirs:.1f}x"]
                if total:
                    ess, seconds, _ = rate(polytope, n=3000)
                    seconds *= max(1, 1000 / ess)
                    cells += [
                        f"{duration(seconds)} against {duration(total)}",
                        f"{total / seconds:.0f}x",
                    ]
        row(*cells)


def large():
    heading("polytope", "our walk", "2,000 draws", "least ESS", "peak memory")
    simplex = co.Polytope(np.ones((1, 1000)), [1], bounds=(0, None))
    for name, polytope in {
        "10,000 x 65": tangent_planes(10_000, 65, 1),
        "simplex, d = 1,000": simplex,
        "skewed, 3,000 x 1,000": tangent_planes(3000, 1000, 100),
    }.items():
        seconds, draws = best_time(partial(co.sample, polytope, 2000, rng=1), 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        row(name, draws.method, duration(seconds), f"{draws.ess.min():.0f}", f"{peak:.0f} MB")


def rounding():
    roundings, box = ("covariance", "scaling", "none"), tangent_planes(100, 20, 1)
    heading("effective draws a second", *roundings)
    for name, polytope in {
        "stretched along the axes": co.Polytope(box.A * np.geomspace(1, 30, 20), box.b),
        "stretched and turned": tangent_planes(100, 20, 30),
    }.items():
        timed = [
            best_time(partial(afresh, polytope, N, co.Auto(rounding=r), rng=1), 3)
            for r in roundings
        ]
        row(name, *(f"{draws.ess.min() / seconds:,.0f}" for seconds, draws in timed))


if __name__ == "__main__":
    alone = {("large",): large, ("rounding",): rounding}
    alone.get(tuple(sys.argv[1:]), partial(main, *sys.argv[1:]))()
