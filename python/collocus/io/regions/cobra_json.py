"""A metabolic network in the JSON that COBRApy, BiGG and Escher use."""

from __future__ import annotations

import gzip
import json
import re
from collections.abc import Mapping
from typing import Any

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import decode, reading
from collocus.io.regions.network import Balance, add_term, flux_polytope
from collocus.io.regions.senses import EXPECTED, sense_of

_CONSTRAINING = r"const|coupl|sense|bound|^[acd]$"


def _refuse_unknown(item: Mapping[str, Any], owner: str, *known: str) -> None:
    for key, value in item.items():
        if key not in known and value and re.search(_CONSTRAINING, key.lower()):
            raise InputError(
                f"{key!r} in {owner} could constrain the fluxes, in a way that is not known. Save "
                "the model as .mat or SBML, or remove that entry"
            )


def _balance(metabolite: Mapping[str, Any]) -> Balance:
    """Older files give each metabolite's row a right side and a sense."""
    owner = f"metabolite {metabolite['id']!r}"
    _refuse_unknown(metabolite, owner, "_bound", "_constraint_sense")
    word = metabolite.get("_constraint_sense", "E")
    if (sense := sense_of(word)) is None:
        raise InputError(f"{owner}: expected {EXPECTED}, got {word!r}")
    return Balance([], float(metabolite.get("_bound", 0)), sense)


def _flux_bounds(reaction: Mapping[str, Any]) -> tuple[float, float]:
    owner = f"reaction {reaction['id']!r}"
    _refuse_unknown(reaction, owner, "lower_bound", "upper_bound")
    if (kind := reaction.get("variable_kind", "continuous")) != "continuous":
        raise InputError(f"{owner} is {kind}, but only continuous fluxes can be sampled")
    for key in ("lower_bound", "upper_bound", "metabolites"):
        if reaction.get(key) is None:
            raise InputError(f"{owner} has no {key}")
    return float(reaction["lower_bound"]), float(reaction["upper_bound"])


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of ``Polytope``."""
    with reading(path, "a COBRA model") as file:
        data = gzip.decompress(file.read()) if str(path).lower().endswith(".gz") else file.read()
        model = json.loads(decode(data))
        if not isinstance(model, dict) or not {"reactions", "metabolites"} <= model.keys():
            raise InputError("expected a COBRA model, with lists of reactions and metabolites")
        _refuse_unknown(model, "the model")
        balances = {item["id"]: _balance(item) for item in model["metabolites"]}
        bounds = [_flux_bounds(reaction) for reaction in model["reactions"]]
        for j, reaction in enumerate(model["reactions"]):
            for metabolite, amount in reaction["metabolites"].items():
                add_term(balances, metabolite, (j, float(amount)))
        names = [reaction["id"] for reaction in model["reactions"]]
        return flux_polytope(names, bounds, list(balances.values()))
