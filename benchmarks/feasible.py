"""Feasible sets against CVXPY and emcee: python benchmarks/feasible.py DATA_FOLDER [PART...]

The parts are bounds, relaxation, sampling, pieces and draws.
"""

import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import collocus as co
from collocus.regions.generated import generated_set, two_pieces
from common import best_time, duration, effective_draws, heading, row


def bounds(gri):
    heading("task", "time", "result")
    rest, generated = gri.without("f4", "f5"), generated_set(55, 244)

    def gaps(region, cuts, count=None):
        found = region.predict_many(region.names[:count], cuts=cuts)
        return (
            f"mean gap {np.mean([np.ptp(p.outer) - np.ptp(p.inner) for p in found]) / 2:.1%} of "
            "the prior"
        )

    for name, work in {
        "GRI-Mech consistency": gri.consistency,
        "without f4 and f5": rest.consistency,
        "its 102 variables, cuts=0": lambda: gaps(rest, 0),
        "its first 8 variables": lambda: gaps(rest, 3, 8),
        "generated 55 x 244, consistency": generated.consistency,
        "its first 4 variables, cuts=0": lambda: gaps(generated, 0, 4),
    }.items():
        seconds, result = best_time(work, 1)
        row(name, duration(seconds), result)


def relaxation(gri):
    import cvxpy as cp

    def peer():
        z, g = cp.Variable((len(gri.names) + 1,) * 2, PSD=True), cp.Variable()
        rules = [z[0, 0] == 1, cp.diag(z) <= 1]
        for c in gri.constraints:
            at = [0, *(1 + gri.names.index(v) for v in c.model.variables)]
            value = cp.sum(cp.multiply(c.model.matrix, z[at][:, at]))
            rules += [
                value >= c.lower + g * (c.value - c.lower),
                value <= c.upper - g * (c.upper - c.value),
            ]
        return cp.Problem(cp.Maximize(g), rules).solve(solver=cp.SCS)

    (ours, found), (theirs, value) = best_time(lambda: gri.consistency(cuts=0)), best_time(peer, 1)
    heading("plain relaxation", "CVXPY with SCS", "ratio")
    row(
        f"{found.outer:.4f} in {duration(ours)}",
        f"{value:.4f} in {duration(theirs)}",
        f"{theirs / ours:.0f}x",
    )


def emcee_rate(region, starts, move, steps=1500):
    import emcee

    parts = [([region.names.index(v) for v in c.model.variables], c) for c in region.constraints]

    def log_density(x):
        inside = (np.abs(x) <= 1).all(axis=1)
        for at, c in parts:
            z = np.c_[np.ones(inside.sum()), x[inside][:, at]]
            value = ((z @ c.model.matrix) * z).sum(axis=1)
            inside[inside] = (value >= c.lower) & (value <= c.upper)
        return np.where(inside, 0, -np.inf)

    np.random.seed(0)  # noqa: NPY002
    sampler = emcee.EnsembleSampler(*starts.shape, log_density, moves=move, vectorize=True)
    start = time.perf_counter()
    sampler.run_mcmc(starts, steps // 10, thin_by=10)
    seconds, chain = time.perf_counter() - start, sampler.get_chain()
    # Walkers that barely move still count as one draw each, but emcee was handed those.
    moved = np.min(((chain[-1] - starts) ** 2).mean(axis=0) / (2 * starts.var(axis=0)))
    return effective_draws(
        chain.swapaxes(0, 1).reshape(-1, starts.shape[1]), len(starts)
    ) / seconds, len(starts) * moved / seconds


def sampling(gri):
    from emcee import moves

    region = gri.without("f5")
    two, _ = best_time(lambda: co.sample(region, 20_000, rng=1), 3, 6)
    with threadpool_limits(1):
        one, draws = best_time(lambda: co.sample(region, 20_000, rng=1), 2, 6)
        tried = (moves.StretchMove(1.1), moves.DEMove(gamma0=0.01), moves.DEMove(gamma0=0.02))
        rates = np.array(
            [emcee_rate(region, draws.points[::78][:256], move, 6000) for move in tried]
        )
    ours, (theirs, net) = effective_draws(draws.points, draws.chains) / one, rates.max(axis=0)
    heading("ours, ESS/s", "emcee, ESS/s", "ratio", "emcee's renewed walkers/s", "2 threads")
    row(f"{ours:,.0f}", f"{theirs:.1f}", f"{ours / theirs:.0f}x", f"{net:.1f}", f"{one / two:.2f}x")


def pieces(_):
    heading("dimensions", "half-width", "method", "share, exactly 0.833", "time")
    for d, thin in ((2, 1e-4), (5, 0.01), (10, 0.002), (20, 0.1), (20, 0.01)):
        region, axis = two_pieces(d, thin)
        seconds, draws = best_time(lambda region=region: co.sample(region, 20_000, rng=1), 1)
        row(d, thin, draws.method, f"{np.mean(draws.points @ axis < 0):.3f}", duration(seconds))


def draws(gri):
    region = gri.without("f5")
    points = co.sample(region, 20_000, rng=1)
    y, rule = (
        np.column_stack([c.model(points) for c in region.constraints]),
        co.build_rule(points, 200),
    )
    chosen = np.random.default_rng(0).integers(len(y), size=(200, 200))
    random = np.median(np.abs(y[chosen].mean(axis=1) - y.mean(axis=0)), axis=0)
    ratio = np.median(np.abs(rule.mean(y[rule.rows]) - y.mean(axis=0)) / random)
    spread = np.median(np.abs(rule.std(y[rule.rows]) / y.std(axis=0) - 1))
    holds = co.leave_one_out(region, rng=1)["holds"]
    heading("200 nodes: error over random draws'", "error of the deviation", "left out and missed")
    row(f"{ratio:.2f}", f"{spread:.1%}", f"{(~holds).sum()} of {len(holds)}")


if __name__ == "__main__":
    folder = Path(sys.argv[1]) / "gri-mech"
    whole = co.FeasibleSet.from_b2bdc(
        folder / "GRIMech_modeldata.mat", folder / "GRIMech_expdata.xls"
    )
    for part in (bounds, relaxation, sampling, pieces, draws):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(whole)
