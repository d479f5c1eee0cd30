"""Published models and real simulators as tables, and the surrogate that a user would write."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from collocus import goals

SIMULATORS = Path(__file__).resolve().parents[2] / "shared" / "data" / "simulators"
TABLES = ("wind", "solar", "ignition", "fatigue")
GOALS = ("mean", "std", "median", "q99", "exceedance", "max", "min")
FREE_DIMENSION = 5  # For the models that take any number of inputs.
FLOOR, CAP = 1e-5, 30  # Of an error in standard deviations, and of one model's gain.


@dataclass
class Case:
    """A table with the output of every row, so that a run is a look-up."""

    name: str
    x: np.ndarray
    y: np.ndarray
    options: dict = field(default_factory=dict)

    @cached_property
    def _rows(self):
        return {point.tobytes(): i for i, point in enumerate(self.x)}

    def __call__(self, point):
        return self.y[self._rows[np.asarray(point).tobytes()]]

    def at(self, nodes):
        return np.array([self(node) for node in nodes])


def model(name):
    import uqtestfuns

    build = getattr(uqtestfuns, name)
    try:
        return build()
    except (TypeError, ValueError):
        return build(input_dimension=FREE_DIMENSION)


def names(half):
    """UQTestFuns' models of 2 to 20 inputs, dealt in turn to "tuning" and "unseen"."""
    import uqtestfuns

    usable = [
        name
        for name in sorted(uqtestfuns.list_functions(tabulate=False))
        if 2 <= (found := model(name)).input_dimension <= 20
        and found.output_dimension == 1
        and name != "LinkletterInert"  # A constant.
    ]
    return usable[{"tuning": 0, "unseen": 1}[half] :: 2]


def published(name, seed, rows=5_000, correlation=0.5):
    """A model on its own marginals, joined by a Gaussian copula."""
    function, rng = model(name), np.random.default_rng(seed)
    common, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, function.input_dimension))
    levels = stats.norm.cdf(np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)
    marginals = function.prob_input.marginals
    x = np.column_stack([law.icdf(u) for law, u in zip(marginals, levels.T, strict=True)])
    return Case(name, x, np.ravel(function(x)))


def simulated(name, output=0, folder=SIMULATORS):
    """A brute-force table, whose columns that start with out_ are outputs."""
    table = pd.read_parquet(folder / f"{name}.parquet").astype(float)
    outputs = [column for column in table if column.startswith("out_")]
    x = table.drop(columns=outputs)
    periods = {j: 360.0 for j, column in enumerate(x) if column in ("direction", "azimuth")}
    return Case(name, x.to_numpy(), table[outputs[output]].to_numpy(), {"periods": periods})


def standardised(case):
    """Angles become their sine and cosine."""
    columns = []
    for j, x in enumerate(case.x.T):
        turns = 2 * np.pi * x / case.options.get("periods", {}).get(j, 1)
        columns += [np.sin(turns), np.cos(turns)] if j in case.options.get("periods", {}) else [x]
    z = np.column_stack(columns)
    return (z - z.mean(axis=0)) / z.std(axis=0)


def kmeans_rows(z, k, seed):
    """The row nearest each of k centres, and each cluster's share of the rows."""
    from sklearn.cluster import KMeans

    clusters = KMeans(k, n_init=3, random_state=seed).fit(z)
    return clusters.transform(z).argmin(axis=0), np.bincount(clusters.labels_) / len(z)


def peer_process(z, y, seed):
    """scikit-learn's process with a length for each input and noise, the likelier of two."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

    lengths = {"length_scale": np.full(z.shape[1], 2.0), "length_scale_bounds": (1e-2, 1e4)}
    fits = []
    for shape in (RBF(**lengths), Matern(nu=2.5, **lengths)):
        kernel = ConstantKernel(1.0, (1e-3, 1e7)) * shape + WhiteKernel(1e-4, (1e-12, 1))
        process = GaussianProcessRegressor(
            kernel, normalize_y=True, n_restarts_optimizer=1, random_state=seed
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Lengths reach their bounds for idle inputs.
            fits.append(process.fit(z, y))
    return max(fits, key=lambda fit: fit.log_marginal_likelihood_value_)


def errors(case, mean, predicted, quantile):
    """Of the mean, the surrogate and the 99% quantile, in standard deviations."""
    misses = (
        mean - case.y.mean(),
        np.sqrt(np.mean((predicted - case.y) ** 2)),
        quantile - np.quantile(case.y, 0.99, method="inverted_cdf"),
    )
    return np.maximum(np.abs(misses) / case.y.std(), FLOOR)


def truths(case):
    """Each of GOALS with its true value. The threshold is one that a twentieth of the rows pass."""
    median, threshold, top = np.quantile(case.y, [0.5, 0.95, 0.99], method="inverted_cdf")
    return {
        goals.Mean(): case.y.mean(),
        goals.Std(): case.y.std(),
        goals.Quantile(0.5): median,
        goals.Quantile(0.99): top,
        goals.Exceedance(threshold): np.mean(case.y > threshold),
        goals.Maximum(): case.y.max(),
        goals.Minimum(): case.y.min(),
    }


def holds(answer, truth):
    rounding = 1e-12 * abs(truth)  # Of the sum that gave the truth.
    return answer.low - rounding <= truth <= answer.high + rounding


def held(case, estimate):
    return [holds(estimate.of(goal), truth) for goal, truth in truths(case).items()]


def peer_errors(case, k, seed):
    """The three errors of the peer, then the error of the mean by k-means' weights alone."""
    z = standardised(case)
    rows, shares = kmeans_rows(z, k, seed)
    y = peer_process(z[rows], case.y[rows], seed).predict(z)
    plain = max(abs(shares @ case.y[rows] - case.y.mean()) / case.y.std(), FLOOR)
    return np.r_[errors(case, y.mean(), y, np.quantile(y, 0.99, method="inverted_cdf")), plain]


def geometric(values, axis=None):
    return np.exp(np.log(values).mean(axis=axis))
