"""Building grids against chaospy: python benchmarks/grids.py"""

from functools import partial

import chaospy

from collocus import grids
from common import best_time, duration, heading, row

BETA, UNIFORM = chaospy.Beta(2, 5), chaospy.Uniform(0, 1)
# chaospy fails on Gauss rules of order 128, so the paper's largest grid has no peer.
CASES = [
    (partial(grids.gauss_jacobi, 9, 2), 8, BETA, {"rule": "gaussian"}),
    (partial(grids.gauss_legendre, 33, 2), 32, UNIFORM, {"rule": "legendre"}),
    (partial(grids.gauss_legendre, 5, 8), 4, UNIFORM, {"rule": "legendre"}),
    (partial(grids.clenshaw_curtis, 17, 3), 16, UNIFORM, {"rule": "clenshaw_curtis"}),
    (partial(grids.fejer, 15, 4), 14, UNIFORM, {"rule": "fejer_2"}),
    (partial(grids.smolyak, 3, 2), 3, UNIFORM, {"rule": "clenshaw_curtis", "sparse": True}),
    (partial(grids.smolyak, 4, 10), 4, UNIFORM, {"rule": "clenshaw_curtis", "sparse": True}),
]

heading("grid", "nodes", "collocus", "chaospy", "ratio")
for make, order, law, settings in CASES:
    ours, rule = best_time(make)
    joint = chaospy.Iid(law, len(rule.names))
    theirs, _ = best_time(partial(chaospy.generate_quadrature, order, joint, **settings))
    row(
        f"{make.func.__name__}{make.args}",
        len(rule),
        duration(ours),
        duration(theirs),
        f"{theirs / ours:.0f}x",
    )
