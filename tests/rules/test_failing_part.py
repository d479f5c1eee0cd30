"""Where a solver fails in one part of the inputs, the answers allow for what it hides."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import collocus as co
from collocus.rules.failing import failing_part

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(2000, 2)), columns=["a", "b"]).assign(
    dir=RNG.uniform(0, 360, 2000), soil=pd.Categorical(RNG.choice(["clay", "clay", "sand"], 2000))
)
RULE = co.build_rule(TABLE, 80, periods={"dir": 360})


def with_failures(fails):
    is_failed = np.asarray(fails)[RULE.rows]
    return replace(RULE.subset(~is_failed), failed=RULE.nodes[is_failed])


@pytest.mark.parametrize(
    ("fails", "where"),
    [
        (TABLE["a"] > 1.2, r"a is from 1\.\d+ to \S+"),
        (TABLE["b"].abs() > 1.5, r"b is from -\S+ to -1\.\d+ or from 1\.\d+ to \S+"),
        ((TABLE["dir"] + 30) % 360 < 60, r"dir is from 3\d\d\S* to [12]\d\S*"),
        (TABLE["soil"] == "sand", "soil is sand"),
        ((TABLE["a"] > 0.4) & (TABLE["b"] < -0.4), r"[ab] is from .* and [ab] is from .*"),
    ],
)
def test_the_part_is_described_and_measured(fails, where):
    part = failing_part(with_failures(fails), RULE.source)
    assert pd.Series([part.where]).str.fullmatch(where).all(), part.where
    assert part.low - 1e-3 <= fails.mean() <= part.high + 1e-3 < 2 * fails.mean()


def test_stray_failures_are_seldom_taken_for_a_part():
    strays = (np.random.default_rng(seed).random(2000) < 0.05 for seed in range(15))
    assert sum(failing_part(with_failures(f), RULE.source) is not None for f in strays) <= 1


def test_intervals_hold_what_the_part_hides():
    fails = TABLE["a"] > 1.2
    y = (np.exp(TABLE["b"] / 3) + TABLE["a"] ** 2 / 4 + 2 * fails).to_numpy()
    rule = with_failures(fails)
    with pytest.warns(co.UnsupportedWarning, match="Failures cluster"):
        found = rule.estimate({"y": y[rule.rows], "b": rule.nodes[:, 1]}, {"y": (0, None)})
    truths = {
        "mean(y)": y.mean(),
        "std(y)": y.std(),
        "power4(y)": np.mean(y**4) ** 0.25,
        "median(y)": np.median(y),
        "q95(y)": np.quantile(y, 0.95),
        "max(y)": y.max(),
        "y>2.5": np.mean(y > 2.5),
        "y<2.5": np.mean(y <= 2.5),
        "mean(y-b)": np.mean(y - TABLE["b"]),
    }
    plain = replace(found, failing=None)
    for (goal, truth), together in zip(truths.items(), found.of_many(list(truths)), strict=True):
        for answer in (found.of(goal), together):
            assert answer.low <= truth <= answer.high, goal
            assert (answer.supported, answer.unknown) == (False, found.failing.share)
    assert sum(plain.of(g).low <= truth <= plain.of(g).high for g, truth in truths.items()) <= 3
    assert abs(found["y"].mean - y.mean()) < found["y"].error == found.of("mean(y)").error
    assert (found.of("min(y)").low, found.of("min(b)").low) == (0, -np.inf)
    assert "runs fail for about" in str(found.of("mean(y)"))
    assert found.on(TABLE[TABLE["a"] < 0.8]).failing is None
    assert found.on(TABLE[TABLE["a"] > 0]).failing.share == pytest.approx(2 * fails.mean(), rel=0.2)
