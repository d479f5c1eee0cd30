"""A metabolic network as a polytope: a flux for each reaction, and a row for each balance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from collocus.errors import InputError
from collocus.io.regions.senses import EQUAL, Rows, as_arguments


@dataclass
class Balance:
    """A weighted sum of fluxes, and what it must come to."""

    terms: list[tuple[int, float]] = field(default_factory=list)
    """Each is a reaction's position and its coefficient. Those of one reaction add up."""
    right: float = 0.0
    sense: int = EQUAL


def add_term(balances: Mapping[str, Balance], metabolite: str, term: tuple[int, float]) -> None:
    if metabolite not in balances:
        raise InputError(f"a reaction uses {metabolite!r}, which is not among the metabolites")
    balances[metabolite].terms.append(term)


def flux_polytope(
    names: Sequence[str], bounds: Sequence[tuple[float, float]], balances: Sequence[Balance]
) -> dict[str, Any]:
    """The arguments of ``Polytope``."""
    if not names:
        raise InputError("it holds no reactions")
    cells = [(i, *term) for i, balance in enumerate(balances) for term in balance.terms]
    rows, columns, values = np.reshape(cells, (-1, 3)).T
    matrix = sparse.csr_array(
        (values, (rows.astype(int), columns.astype(int))), shape=(len(balances), len(names))
    )
    right, senses = np.reshape([(b.right, b.sense) for b in balances], (-1, 2)).T
    return as_arguments([Rows(matrix, right, senses)]) | {"bounds": bounds, "names": names}
