"""Generated feasible sets, to stand in for problems that are not public."""

from __future__ import annotations

import numpy as np

from collocus._types import Seed, as_count, as_seed
from collocus.regions.feasible import FeasibleSet
from collocus.regions.models import Constraint, Quadratic


def generated_set(variables: int, experiments: int, *, rng: Seed = 0) -> FeasibleSet:
    """Indefinite quadratic models of up to 10 variables each, with bounds around one true point."""
    generator, d = np.random.default_rng(as_seed(rng)), as_count(variables, "variables")
    names, truth = [f"x{j}" for j in range(d)], generator.uniform(-0.5, 0.5, d)
    constraints = []
    for e in range(as_count(experiments, "experiments")):
        own = np.sort(generator.choice(d, min(d, 10), replace=False))
        matrix = generator.normal(size=(len(own) + 1,) * 2) * 0.7 / len(own)
        matrix[0] = generator.normal(size=len(own) + 1) / np.sqrt(len(own))
        model = Quadratic([names[j] for j in own], matrix)
        below, above = generator.uniform(0.15, 0.9, 2)
        value = float(model(truth[own]))
        constraints.append(Constraint(f"e{e}", model, value - below, value + above))
    return FeasibleSet(dict.fromkeys(names, (-1.0, 1.0)), constraints)
