"""Other libraries' laws give samples, and the same ones for the same seed."""

import chaospy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import collocus as co


def seeded(n, seed=None):
    return np.random.default_rng(seed).normal([0, 1], [1, 2], (n, 2))


@pytest.mark.parametrize(
    "law",
    [
        stats.norm([0, 1], [1, 2]),
        stats.norm(loc=[0, 1], scale=[1, 2]),
        chaospy.J(chaospy.Normal(0, 1), chaospy.Normal(1, 2)),
        seeded,
    ],
)
def test_laws_of_several_columns(law):
    first, again, other = (
        co.build_rule(law, 3, rng=seed, draws=5000).source.values for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert_allclose([first.mean(axis=0), first.std(axis=0)], [[0, 1], [1, 2]], atol=0.1)
