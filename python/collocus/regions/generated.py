"""Generated feasible sets: stand-ins for problems that are not public, and one with a known law."""

from __future__ import annotations

import numpy as np

from collocus._types import Floats, Seed, as_count, as_seed
from collocus.regions.feasible import FeasibleSet
from collocus.regions.models import Constraint, Linear, Quadratic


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


def two_pieces(variables: int, half_width: float) -> tuple[FeasibleSet, Floats]:
    """A turned box with a gap, and its long axis, on whose negative side lie 5/6 of the volume."""
    d = as_count(variables, "variables")
    names = [f"x{j}" for j in range(d)]
    along, *across = np.linalg.qr(np.random.default_rng(d).normal(size=(d, d)))[0]
    constraints = [
        Constraint("gap", Quadratic(names, np.outer(np.r_[0, along], np.r_[0, along])), 0.125**2),
        Constraint("ends", Linear(names, along), -0.375, 0.175),
    ]
    constraints += [
        Constraint(f"side {j}", Linear(names, axis), -half_width, half_width)
        for j, axis in enumerate(across)
    ]
    return FeasibleSet(dict.fromkeys(names, (-1.0, 1.0)), constraints), along
