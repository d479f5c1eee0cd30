"""The probability that a steel cantilever yields, under loads that rise and fall together.

python examples/failure/run.py
"""

import numpy as np
from scipy import stats

import collocus as co

LENGTH = 2_000.0  # Millimetres.


def margin(x: np.ndarray) -> np.ndarray:
    """The yield strength less the largest bending stress, in MPa. It takes one point or many."""
    vertical, sideways, width, depth, strength = np.transpose(x)
    return strength - 6 * LENGTH * (vertical / depth + sideways / width) / (width * depth)


laws = {
    "vertical load (N)": stats.gumbel_r(6_000, 700),
    "sideways load (N)": stats.gumbel_r(2_000, 300),
    "width (mm)": stats.norm(62, 1),
    "depth (mm)": stats.norm(104, 1.5),
    "strength (MPa)": stats.lognorm(0.06, scale=355),
}
correlation = np.eye(5)
correlation[0, 1] = correlation[1, 0] = 0.6
rows = co.joint(laws, correlation)(1 << 19, np.random.default_rng(0))

estimate = co.propagate(margin, rows, 100, "<0", tolerance=0.05, watch=print)
print(f"Probability of yielding, from {len(estimate.rule)} runs: {estimate.of('<0')}")
print(f"Brute force, {len(rows)} runs: {np.mean(margin(np.asarray(rows)) <= 0):.4g}")
