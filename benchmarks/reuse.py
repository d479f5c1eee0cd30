"""What old runs, another table, a cheap model, laws and categories are worth.

python benchmarks/reuse.py [old] [tables] [cheap] [noise] [fatigue] [categories] [laws] [speed]

The published models are the half that nothing was tuned on, unless --tuning is given.
"""

import os
import sys
import tempfile
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import collocus as co
from common import duration, heading, row
from published import CAP, FLOOR, Case, geometric, held, model, names, published, simulated

HALF = "tuning" if "--tuning" in sys.argv else "unseen"


def miss(case, estimate):
    """The errors of the mean and of the surrogate, in standard deviations."""
    misses = (
        estimate.mean - case.y.mean(),
        np.sqrt(np.mean((estimate.predict(case.x) - case.y) ** 2)),
    )
    return np.maximum(np.abs(misses) / case.y.std(), FLOOR)


def overall(gains):
    """The geometric mean over models, none of which counts for more than CAP."""
    return geometric(np.minimum(gains, CAP), axis=0)


def old(seeds=2):
    """30 old runs at random points off the table and 20 new ones, against 20 new ones alone."""
    heading("model", "alone", "with old runs", "gain", "gain of 50 new runs")
    gains = []
    for name in names(HALF):
        errors = []
        for seed in range(seeds):
            case, before = published(name, seed), published(name, 100 + seed, rows=30)
            runs = (
                co.propagate(case, case.x, 20, rng=seed),
                co.propagate(case, case.x, 20, rng=seed, old_runs=(before.x, before.y)),
                co.propagate(case, case.x, 50, rng=seed),
            )
            errors.append([miss(case, estimate)[1] for estimate in runs])
        alone, helped, ideal = geometric(errors, axis=0)
        gains.append([alone / helped, alone / ideal])
        row(name, f"{alone:.2g}", f"{helped:.2g}", *(f"{gain:.2f}" for gain in gains[-1]))
    row("all", "", "", *(f"{gain:.2f}" for gain in overall(gains)))


def other_tables(name, case):
    """By label. A shift that leads where the model has no value is left out."""
    function = model(name)
    function._verify_input = lambda x: None  # It would refuse points beyond its marginals.
    laws, scores = (
        function.prob_input.marginals,
        stats.norm.ppf((stats.rankdata(case.x, axis=0) - 0.5) / len(case.x)),
    )
    moved = np.column_stack(
        [law.icdf(u) for law, u in zip(laws, stats.norm.cdf(scores + 1).T, strict=True)]
    )
    shifted = {
        "every normal score shifted": moved,
        "the first input shifted": case.x + case.x.std(axis=0) * (np.arange(len(laws)) == 0),
        "every input shifted": case.x + case.x.std(axis=0),
    }
    for label, x in shifted.items():
        with np.errstate(all="ignore"):
            y = np.ravel(function(x))
        if np.isfinite(y).all():
            yield label, Case(name, x, y)
    for label, key in (
        ("the first input's upper fifth", case.x[:, 0]),
        ("the output's upper fifth", case.y),
    ):
        top = key >= np.quantile(key, 0.8)
        yield label, Case(name, case.x[top], case.y[top])


def tables(seeds=2, k=50):
    """How often the intervals hold on another table, with no new run."""
    found = {}
    for name in names(HALF):
        for seed in range(seeds):
            case = published(name, seed)
            estimate = co.propagate(case, case.x, k, rng=seed)
            for label, other in (("the same table", case), *other_tables(name, case)):
                moved = estimate.on(other.x)
                found.setdefault(label, []).append(
                    [*held(other, moved), max(moved.error, 1e-300) / max(estimate.error, 1e-300)]
                )
    heading("table", "cases", "the mean holds", "all seven goals hold", "median widening")
    for label, cases in found.items():
        holds, widening = np.array(cases)[:, :-1], np.array(cases)[:, -1]
        row(
            label,
            len(cases),
            f"{holds[:, 0].mean():.0%}",
            f"{holds.mean():.0%}",
            f"{np.median(widening):.2g}",
        )


def pairs(seed, rows=5_000, correlation=0.5):
    """mf2's dear and cheap models on their boxes, joined by a Gaussian copula."""
    import mf2

    for pair in mf2.bi_fidelity_functions:
        rng = np.random.default_rng(seed)
        common, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, pair.ndim))
        levels = stats.norm.cdf(np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)
        x = pair.l_bound + levels * (pair.u_bound - pair.l_bound)
        yield Case(pair.name, x, np.ravel(pair.high(x))), Case(pair.name, x, np.ravel(pair.low(x)))


def pure_noise(point):
    return np.random.default_rng(zlib.crc32(point.tobytes())).normal()


def compared(labels, runs, seeds):
    """Errors of the mean on mf2's pairs, and the gain of each later estimate over the first."""
    errors, holds = {}, []
    for seed in range(seeds):
        for dear, low in pairs(seed):
            estimates = runs(dear, low, seed)
            errors.setdefault(dear.name, []).append([miss(dear, e)[0] for e in estimates])
            holds.append([held(dear, e)[0] for e in estimates])
    heading("pair", labels[0], *(f"gain of {label}" for label in labels[1:]))
    means = {name: geometric(found, axis=0) for name, found in errors.items()}
    for name, found in means.items():
        row(name, f"{found[0]:.2g}", *(f"{gain:.2f}" for gain in found[0] / found[1:]))
    gains = np.array([found[0] / found[1:] for found in means.values()])
    row("all", "", *(f"{gain:.2f}" for gain in overall(gains)))
    inexact = [found[0] > 2 * FLOOR for found in means.values()]
    row("those not already exact", "", *(f"{gain:.2f}" for gain in overall(gains[inexact])))
    row("intervals hold", *(f"{share:.0%}" for share in np.mean(holds, axis=0)))


def cheap(seeds=6):
    """A cheap model at a tenth of the cost, for the price of 20 dear runs."""

    def runs(dear, low, seed):
        return (
            co.propagate(dear, dear.x, 20, rng=seed),
            co.propagate(dear, dear.x, 13, cheap=low, cheap_runs=70, rng=seed),
            co.propagate(dear, dear.x, 20, cheap=low, cheap_cost=0.1, rng=seed),
        )

    compared(("20 dear runs", "13 dear and 70 cheap", "one budget of 20"), runs, seeds)


def noise(seeds=3):
    """A cheap model that is pure noise, beside the same dear runs, and out of one budget."""

    def runs(dear, _, seed):
        return (
            co.propagate(dear, dear.x, 13, rng=seed),
            co.propagate(dear, dear.x, 13, cheap=pure_noise, cheap_runs=70, rng=seed),
            co.propagate(dear, dear.x, 13, cheap=pure_noise, cheap_cost=0.1, rng=seed),
        )

    compared(("13 dear runs", "70 runs of noise too", "one budget of 13"), runs, seeds)


def fatigue(seeds=24):
    """The noisy fatigue load, with the spectral one as its cheap model."""
    low, errors = simulated("fatigue", -1), []
    for seed in range(seeds):
        dear = simulated("fatigue", seed % 4)
        runs = (
            co.propagate(dear, dear.x, 20, rng=seed),
            co.propagate(dear, dear.x, 13, cheap=low, cheap_runs=70, rng=seed),
            co.propagate(dear, dear.x, 20, cheap=low, cheap_cost=0.1, rng=seed),
        )
        errors.append([[*miss(dear, e), held(dear, e)[0]] for e in runs])
    heading("fatigue table", "error of the mean", "of the surrogate", "intervals hold")
    labels = ("20 dear runs", "13 dear and 70 cheap", "one budget of 20")
    for label, found in zip(labels, np.swapaxes(errors, 0, 1), strict=True):
        row(
            label,
            *(f"{e:.2g}" for e in geometric(found[:, :2], axis=0)),
            f"{found[:, 2].mean():.0%}",
        )


def with_soil(rows, seed, inputs=3):
    """A table with a category that scales the output, one level in fifty rows, and that output."""
    rng = np.random.default_rng(seed)
    x = np.sqrt(0.5) * (rng.normal(size=(rows, 1)) + rng.normal(size=(rows, inputs)))
    soil = rng.choice(["sand", "clay", "peat"], rows, p=[0.58, 0.4, 0.02])
    table = pd.DataFrame(x, columns=[f"x{j}" for j in range(inputs)])
    return table.assign(soil=pd.Categorical(soil))


SCALES = {"sand": 1.0, "clay": 1.6, "peat": 4.0}
SHAPES = {
    "positive": lambda x: np.exp(0.4 * x[0]) + 0.3 * x[1] ** 2 + 0.2 * np.sin(x[2]) + 0.5,
    "of either sign": lambda x: np.sin(x[0]) + 0.5 * x[1] * x[2],
}


def categories(seeds=20, k=60):
    heading("output", "median error of the mean", "worst", "within 0.5%", "intervals hold")
    for label, shape in SHAPES.items():
        errors, holds = [], []
        for seed in range(seeds):
            table = with_soil(5_000, seed)
            y = table["soil"].map(SCALES).to_numpy(float) * shape(table.iloc[:, :3].to_numpy().T)
            found = co.propagate(lambda x, shape=shape: SCALES[x[3]] * shape(x), table, k, rng=seed)
            errors.append(abs(found.mean - y.mean()) / y.std())
            holds.append(abs(found.mean - y.mean()) <= found.error)
        within = np.mean(np.array(errors) < 0.005)
        row(
            label,
            f"{np.median(errors):.3%}",
            f"{max(errors):.3%}",
            f"{within:.0%}",
            f"{np.mean(holds):.0%}",
        )


def laws(seeds=40):
    """The table's own error, for exp(a / 2 + b / 2) of normal inputs, whose mean is known."""
    sampler = co.joint({"a": stats.norm(), "b": stats.norm()}, 0.5, kind="linear")
    heading("draws", "true error", "reported", "of random draws")
    for draws in (2_000, 20_000):
        found = [
            co.propagate(
                lambda x: np.exp(x.sum() / 2), sampler, 16, rounds=1, draws=draws, rng=seed
            )
            for seed in range(seeds)
        ]
        true = np.sqrt(np.mean([(e.mean - np.exp(0.375)) ** 2 for e in found]))
        reported = np.sqrt(np.mean([e.table_error**2 for e in found]))
        row(
            f"{draws:,}",
            f"{true:.2g}",
            f"{reported:.2g}",
            f"{np.sqrt((np.exp(1.5) - np.exp(0.75)) / draws):.2g}",
        )


def timed(work):
    start = time.process_time()
    work()
    return duration(time.process_time() - start)


def times(scale, folder):
    """Each feature's CPU time, with `scale` times the usual runs and rows."""
    case, other = (published("Borehole", seed, rows=10_000 * scale) for seed in (0, 1))
    before = published("Borehole", 2, rows=30 * scale)
    runs = pd.DataFrame(before.x, columns=[f"x{j}" for j in range(8)]).assign(flow=before.y)
    runs.to_csv(folder / "old.csv", index=False)
    study = co.Study.create(folder / f"study{scale}", case.x, 20 * scale)
    yield (
        "`collect` 30 old runs, and choose 20 new ones",
        timed(lambda: study.collect(folder / "old.csv")),
    )
    study.run(case)
    estimate = study.estimate()
    yield "`on` another table, from 50 runs", timed(lambda: estimate.on(other.x).mean)
    yield (
        "`move_to` it, and estimate",
        timed(lambda: (study.move_to(other.x), study.estimate().mean)),
    )
    dear, low = list(pairs(0, 10_000 * scale))[-1]
    yield (
        "13 dear and 70 cheap runs, in rounds",
        timed(
            lambda: co.propagate(dear, dear.x, 13 * scale, cheap=low, cheap_runs=70 * scale).mean
        ),
    )
    marginals = {f"x{j}": stats.weibull_min(1 + j % 3) for j in range(5 * scale)}
    yield (
        "5 correlated laws, 20,000 draws",
        timed(lambda: co.joint(marginals, 0.3)(20_000 * scale, 0)),
    )
    table = with_soil(10_000 * scale, 0).assign(
        time=pd.date_range("2000", periods=10_000 * scale, freq="h")
    )
    yield (
        "a category and a time stamp, 60 runs in rounds",
        timed(
            lambda: (
                co.propagate(lambda x: SCALES[x[3]] * SHAPES["positive"](x), table, 60 * scale).mean
            )
        ),
    )


def speed():
    heading("with 10,000 rows", "usual size", "ten times the runs, rows and laws")
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (dict(times(scale, Path(folder))) for scale in (1, 10))
    for label in usual:
        row(label, usual[label], large[label])


if __name__ == "__main__":
    os.environ["COLLOCUS_PROGRESS"] = "0"
    warnings.simplefilter("ignore", co.UnsupportedWarning)
    parts = (old, tables, cheap, noise, fatigue, categories, laws, speed)
    asked = [word for word in sys.argv[1:] if not word.startswith("--")]
    for part in parts:
        if not asked or part.__name__ in asked:
            part()
