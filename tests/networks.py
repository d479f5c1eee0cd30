"""Generated metabolic networks, for tests and benchmarks."""

import numpy as np
from scipy import sparse

import collocus as co


def network(fluxes, seed):
    """A network with pathways, shared cofactors, loops, dead ends and a biomass reaction.

    Uptakes are a hundred times narrower than the other bounds, and the biomass needs some
    metabolites in traces. About a quarter of the fluxes are free, as in published networks.
    """
    rng = np.random.default_rng(seed)
    cofactors, columns, bounds = 10, [], []
    count = 2 * cofactors  # Each has a charged and a spent form.

    def react(terms, low=0.0, high=1000.0):
        if len(terms) == 2 and min(terms) >= 2 * cofactors and rng.random() < 0.4:
            k, sign = 2 * min(rng.geometric(0.35) - 1, cofactors - 1), rng.choice([-1, 1])
            terms |= {k: sign, k + 1: -sign}
        columns.append(terms)
        bounds.append((-high if low == 0 and rng.random() < 0.25 else low, high))

    def near(place):
        """An earlier metabolite: mostly of the same subsystem, and sometimes of the core."""
        back = place - rng.geometric(0.03)
        core = 2 * cofactors + rng.integers(30)
        return min(place - 1, core if back < 2 * cofactors or rng.random() < 0.1 else back)

    def pathway(start, end):
        nonlocal count
        for _ in range(rng.geometric(0.28) - 1):
            react({start: -1, count: int(rng.choice([1, 1, 1, 2]))})
            start, count = count, count + 1
        if end is not None and end != start:
            react({start: -1, end: 1})
        return start

    for k in range(cofactors):
        react({2 * k: 1, 2 * k + 1: -1}, -1000.0)
    for _ in range(5):
        react({count: 1}, -1000.0, 10.0)
        count += 1
    products = []
    while len(columns) < fluxes - 1:
        kind, start = rng.random(), near(count)
        if kind < 0.6:
            pathway(start, near(count))
        elif kind < 0.85:
            react({pathway(start, None): -1})
        elif kind < 0.93 or len(products) >= 60:
            pathway(start, None)
        else:
            products.append(pathway(start, None))
    react({m: -(10 ** rng.uniform(-5, 0)) for m in products}, 1e-9)
    bounds[-1] = (0, 1000)
    cells = [(i, j, value) for j, terms in enumerate(columns) for i, value in terms.items()]
    i, j, values = np.transpose(cells)
    balances = sparse.csr_array((values, (i.astype(int), j.astype(int))), (count, len(columns)))
    return co.Polytope(A_eq=balances, b_eq=np.zeros(count), bounds=bounds)
