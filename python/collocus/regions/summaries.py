"""What draws say: about other draws, about a target, and about each experiment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from collocus._points import as_points
from collocus._progress import progress
from collocus._types import Floats, Seed, as_floats, as_seed
from collocus.draws import Draws
from collocus.errors import InputError
from collocus.regions.feasible import FeasibleSet
from collocus.regions.sampling import sample

if TYPE_CHECKING:
    import pandas as pd


def compare_draws(first: Draws, second: Draws) -> pd.DataFrame:
    """For each variable, the Kolmogorov-Smirnov distance and its p-value.

    The p-value counts effective draws, since successive draws of a walk are correlated.
    """
    import pandas as pd
    from scipy import stats

    ess = as_points(dict(zip(second.names, second.ess, strict=True)), first.names)
    distance = stats.ks_2samp(
        first.points, as_points(second, first.names), method="asymp"
    ).statistic
    a, b = np.fmin(first.ess, len(first)), np.fmin(ess, len(second))
    p_value = stats.kstwobign.sf(distance * np.sqrt(a * b / (a + b)))
    return pd.DataFrame({"distance": distance, "p_value": p_value}, index=list(first.names))


def volume_quantiles(
    region: FeasibleSet, target: Any, draws: Draws, shares: object = (0.025, 0.5, 0.975)
) -> Floats:
    """Values below which the target lies on these shares of the set's volume: not probabilities."""
    levels = as_floats(shares, "shares")
    if not ((levels >= 0) & (levels <= 1)).all():
        raise InputError(f"shares: each must be from 0 to 1, got {shares}")
    return np.asarray(np.quantile(values_on(region, target, draws), levels))


def values_on(region: FeasibleSet, target: Any, draws: Draws) -> Floats:
    """The target at each draw. Variables of its own are drawn from their priors."""
    model, generator = region.model(target), np.random.default_rng(0)
    columns = dict(zip(draws.names, draws.points.T, strict=True))
    own = {
        k: generator.uniform(*span, len(draws))
        for k, span in model.prior.items()
        if k not in columns
    }
    return np.asarray(model(columns | own))


def leave_one_out(region: FeasibleSet, n: int = 2_000, *, rng: Seed = None) -> pd.DataFrame:
    """Predicts each experiment from the others, by the central 95% of the volume.

    Columns: ``observed``, ``low``, ``high``, and whether that range ``holds`` the observed value.
    """
    import pandas as pd

    seed, rows = as_seed(rng), {}
    observed = [c for c in region.constraints if c.observed is not None]
    with progress() as report:
        for done, c in enumerate(observed):
            report("leaving out each experiment", done / len(observed))
            values = c.model(sample(region.without(c.name), n, rng=seed))
            low, high = np.quantile(values, [0.025, 0.975])
            rows[c.name] = (c.observed, low, high, bool(low <= c.observed <= high))
    return pd.DataFrame.from_dict(
        rows, orient="index", columns=["observed", "low", "high", "holds"]
    )
