"""Densities on polytopes, and volumes: python benchmarks/densities.py [ours | volumes [SEEDS]]

Truncated Gaussians are set against each of hopsy's proposals that takes a density. Times are
processor times on one thread. Ours include all the set-up. hopsy's leave out its start, its warm-up
and the choice of its step, and it is given the problem both as it is and already rounded.
"""

import math
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import collocus as co
from common import duration, effective_draws, heading, row

N = 20_000
TRIAL_SECONDS = 0.04  # For each step size of each of hopsy's proposals.
PEER_SECONDS = 1.5  # For each of the finalists.
FINALISTS = 3
STEPS = {
    "TruncatedGaussianProposal": [None],
    "GaussianCoordinateHitAndRunProposal": [1, 3],
    "UniformCoordinateHitAndRunProposal": [None],
    "GaussianHitAndRunProposal": [1, 3],
    "BilliardMALAProposal": [0.1, 0.3, 1],
    "BilliardWalkProposal": [1, 3, 10],
    "CSmMALAProposal": [0.3, 1],
    "GaussianProposal": [0.05, 0.2],
}


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def gaussians(d):
    """Mild ones are about as wide as the region. Sharp ones are a tenth of that, at its edge."""
    rng = np.random.default_rng(d)
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0] * np.geomspace(0.5, 2, d)
    a = rng.normal(size=(4 * d, d))
    regions = {
        "simplex": co.Polytope(np.ones((1, d)), [1], bounds=(0, None)),
        "random": co.Polytope(a / np.linalg.norm(a, axis=1, keepdims=True), np.ones(4 * d)),
    }
    for name, region in regions.items():
        uniform = co.sample(region, 1000, rng=0).points
        shape = turn @ turn.T * uniform.var(axis=0).mean()
        yield f"{name}, mild", region, co.Gaussian(uniform.mean(axis=0), shape)
        outside = 1.2 * uniform[0] - 0.2 * uniform.mean(axis=0)
        yield f"{name}, sharp", region, co.Gaussian(outside, shape / 100)


def peer(region, gaussian, ours):
    """hopsy's best proposal, and its effective draws a second."""
    import hopsy

    a, b = region.inequalities()
    d, centre, rng = a.shape[1], ours.mean(axis=0), hopsy.RandomNumberGenerator(0)
    frames = {
        "": np.eye(d) * ours.std(axis=0).mean(),
        "rounded ": np.linalg.cholesky(np.cov(ours.T)),
    }
    trials = []
    for kind, axes in frames.items():
        back = np.linalg.inv(axes)
        model = hopsy.Gaussian(back @ (gaussian.mean - centre), back @ gaussian.covariance @ back.T)
        problem = hopsy.Problem(a @ axes, b - a @ centre, model)
        problem.starting_point = back @ (ours[-1] - centre)
        for name, steps in STEPS.items():
            for step in steps:
                chain = hopsy.MarkovChain(problem, getattr(hopsy, name))
                if step:
                    chain.proposal.stepsize = step

                def run(n, thin, chain=chain, axes=axes):
                    seconds, (_, y) = timed(lambda: hopsy.sample(chain, rng, n, thin))
                    return seconds, y[0] @ axes.T

                pace = run(1, 10)[0] / 10
                pace = run(1, thin := max(1, int(0.01 / pace)))[0] / thin
                # Finalists are chosen by how fast they diffuse, in units of the law's own spread.
                seconds, x = run(40, max(1, int(TRIAL_SECONDS / pace / 40)))
                speed = ((np.diff(x, axis=0) / ours.std(axis=0)) ** 2).mean() / seconds
                trials.append((speed, kind + name.removesuffix("Proposal"), pace, run))
    rates = {}
    for _, name, pace, run in sorted(trials, key=lambda trial: -trial[0]):
        if name not in rates and (len(rates) < FINALISTS or "Truncated" in name):
            n = int(min(N, PEER_SECONDS / pace / (1 if "Truncated" in name else 4)))
            seconds, x = run(n, max(1, int(PEER_SECONDS / pace / n)))
            rates[name] = effective_draws(x, 1) / seconds
    return max(rates.items(), key=lambda item: item[1])


def truncated(with_peer):
    heading("region, Gaussian", "d", "our walk", "ours, ESS/s", "hopsy's best", "ratio")
    for d in (20, 50, 100):
        for name, region, gaussian in gaussians(d):
            fresh = co.Polytope(region.A, region.b, bounds=region.bounds)
            seconds, draws = timed(lambda p=fresh, g=gaussian: co.sample(p, N, rng=1, density=g))
            rate = effective_draws(draws.points, draws.chains) / seconds
            cells = [name, d, f"{draws.method}, thin {draws.thin}", f"{rate:,.0f}"]
            if with_peer:
                best, theirs = peer(region, gaussian, draws.points)
                cells += [f"{best}, {theirs:,.0f}", f"{rate / theirs:.1f}"]
            row(*cells)


def birkhoff(n):
    sums = np.r_[np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))]
    return co.Polytope(A_eq=sums, b_eq=np.ones(2 * n), bounds=(0, None))


def volumes(seeds=200):
    """Fewer seeds are run where each takes longer."""
    cases = {"Birkhoff, 4 by 4": (birkhoff(4), math.log(176 / 2835), 1)}
    for d, fewer in ((10, 1), (30, 1), (100, 5), (300, 100)):
        simplex = co.Polytope(np.ones((1, d)), [1], bounds=(0, None))
        cases[f"simplex, d = {d}"] = simplex, -math.lgamma(d + 1), fewer
        cases[f"cube, d = {d}"] = co.Polytope(bounds=[(0, 1)] * d), 0.0, fewer
    heading("polytope", "seeds", "time", "stated error", "true error", "bias", "within 2 errors")
    for name, (region, truth, fewer) in cases.items():
        count = max(2, int(seeds) // fewer)
        runs = [timed(lambda p=region, s=s: p.volume(error=0.05, rng=s)) for s in range(count)]
        misses = np.expm1([volume.log_value - truth for _, volume in runs])
        errors = np.array([volume.relative_error for _, volume in runs])
        row(
            name,
            count,
            duration(np.mean([seconds for seconds, _ in runs])),
            f"{errors.mean():.1%}",
            f"{np.sqrt(np.mean(misses**2)):.1%}",
            f"{misses.mean():+.1%} ± {errors.mean() / np.sqrt(count):.1%}",
            f"{np.mean(abs(np.log1p(misses)) < 2 * errors):.0%}",
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        if sys.argv[1:2] == ["volumes"]:
            volumes(*sys.argv[2:])
        else:
            truncated(with_peer=sys.argv[1:] != ["ours"])
