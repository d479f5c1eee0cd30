"""The longest wait for Ctrl-C within long calls: python benchmarks/cancelling.py

A timer signal stands for Ctrl-C, since Python hears both at the same places.
"""

import os
import signal
import time

import numpy as np

import collocus as co
from collocus.regions.generated import generated_set
from common import duration, heading, row

os.environ["COLLOCUS_PROGRESS"] = "0"
rng = np.random.default_rng(0)
TALL, WIDE = rng.random((10_000_000, 8)), rng.random((20_000, 500))
DENSE = co.Polytope(rng.normal(size=(3000, 1000)), np.ones(3000))
RULE = co.build_rule(WIDE[:, :8], 1000)
CALLS = {
    "kernel rule, 10 million rows": lambda: co.build_rule(TALL, 50),
    "k-means, 10 million rows": lambda: co.build_rule(TALL, 50, method="kmeans"),
    "kernel rule, 500 inputs, 600 nodes": lambda: co.build_rule(WIDE, 600),
    "estimate and importance, 1,000 nodes": lambda: RULE.estimate(
        np.sin(RULE.nodes.sum(axis=1))
    ).importance(),
    "dense polytope, 1,000 dimensions": lambda: co.sample(DENSE, 2000),
    "consistency, 55 variables": lambda: generated_set(55, 244).consistency(cuts=0),
}

heading("call", "in all", "longest wait")
for name, call in CALLS.items():
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_, heard=heard: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    row(
        name,
        duration(time.perf_counter() - heard[0]),
        duration(np.diff([*heard, time.perf_counter()]).max()),
    )
