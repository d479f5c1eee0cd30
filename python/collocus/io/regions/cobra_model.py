"""A ``cobra.Model`` in memory, with the constraints that were added to its solver."""

from __future__ import annotations

import sys
from typing import Any

from collocus.errors import InputError, listing
from collocus.io.regions.network import Balance, add_term, flux_polytope
from collocus.io.regions.senses import AT_LEAST, AT_MOST, EQUAL


def is_model(value: object) -> bool:
    """Whether this is a ``cobra.Model``. One can exist only if cobra is already imported."""
    return isinstance(value, getattr(sys.modules.get("cobra"), "Model", ()))


def _sides(terms: list[tuple[int, float]], constraint: Any) -> list[Balance]:
    if constraint.lb is not None and constraint.lb == constraint.ub:
        return [Balance(terms, constraint.lb, EQUAL)]
    sides = (constraint.lb, AT_LEAST), (constraint.ub, AT_MOST)
    return [Balance(terms, right, sense) for right, sense in sides if right is not None]


def _flux_terms(constraint: Any, parts: dict[str, tuple[int, int]]) -> list[tuple[int, float]]:
    """An added constraint on the net fluxes, which the solver splits into forward and reverse."""
    if not constraint.is_Linear or getattr(constraint, "indicator_variable", None) is not None:
        raise InputError(f"the model's constraint {constraint.name!r} is not linear")
    given = constraint.get_linear_coefficients(constraint.variables)
    slopes: dict[int, dict[int, float]] = {}
    for variable, coefficient in given.items():
        j, sign = parts[variable.name]
        slopes.setdefault(j, {1: 0.0, -1: 0.0})[sign] = sign * float(coefficient)
    if any(slope[1] != slope[-1] for slope in slopes.values()):
        raise InputError(
            f"the model's constraint {constraint.name!r} treats a reaction's forward and reverse "
            "parts differently; write it with each reaction's flux_expression"
        )
    return [(j, slope[1]) for j, slope in sorted(slopes.items())]


def read(model: Any) -> dict[str, Any]:
    """The arguments of ``Polytope``."""
    if not is_model(model):
        raise InputError(f"model: expected a cobra.Model, got {type(model).__name__}")
    reactions = list(model.reactions)
    if not reactions:
        raise InputError("the model holds no reactions")
    parts = {r.id: (j, 1) for j, r in enumerate(reactions)}
    parts |= {r.reverse_id: (j, -1) for j, r in enumerate(reactions)}
    if extra := [v.name for v in model.variables if v.name not in parts or v.type != "continuous"]:
        raise InputError(
            f"only continuous fluxes can be sampled, but the model also has {listing(extra)}"
        )
    sums = {metabolite.id: Balance() for metabolite in model.metabolites}
    for j, reaction in enumerate(reactions):
        for metabolite, amount in reaction.metabolites.items():
            add_term(sums, metabolite.id, (j, float(amount)))
    balances = []
    for row in model.constraints:
        terms = sums[row.name].terms if row.name in sums else _flux_terms(row, parts)
        balances += _sides(terms, row)
    return flux_polytope([r.id for r in reactions], [r.bounds for r in reactions], balances)
