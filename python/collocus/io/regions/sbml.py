"""A metabolic network in SBML: any version of its flux balance package, or COBRA's older form."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import reading
from collocus.io.regions.network import Balance, add_term, flux_polytope
from collocus.io.regions.senses import AT_LEAST, AT_MOST, EQUAL


def _document(path: PathLike) -> Any:
    try:
        import libsbml
    except ImportError:
        raise InputError("reading SBML needs an extra: pip install 'collocus[sbml]'") from None

    document = libsbml.readSBMLFromFile(str(path))
    # Published models break many of SBML's own rules harmlessly. Broken XML loses content.
    for error in map(document.getError, range(document.getNumErrors())):
        incomplete = error.getErrorId() == libsbml.MissingXMLRequiredAttribute
        if error.isFatal() or (error.isError() and error.isXML() and not incomplete):
            raise InputError(f"line {error.getLine()}: {error.getShortMessage()}")
    if document.getModel() is None:
        raise InputError("it holds no SBML model")
    return document


def _unsupported(what: str) -> InputError:
    return InputError(f"{what} could constrain the fluxes, in a way that is not supported")


def _refuse_other_constraints(model: Any) -> None:
    parts = model.getPlugin("comp")
    for element in (
        *model.getListOfConstraints(),
        *model.getListOfEvents(),
        *(rule for rule in model.getListOfRules() if rule.isAlgebraic()),
        *(parts.getListOfSubmodels() if parts else ()),
    ):
        raise _unsupported(f"the {element.getElementName()} on line {element.getLine()}")


def _refuse_formula(model: Any, name: str) -> None:
    if name and (model.getRule(name) or model.getInitialAssignment(name)):
        raise _unsupported(f"the formula for {name!r}")


def _value(model: Any, name: str) -> float:
    _refuse_formula(model, name)
    parameter = model.getParameter(name)
    if parameter is None or not parameter.isSetValue():
        raise InputError(f"the parameter {name!r} has no value")
    return float(parameter.getValue())


def _flux_bounds(model: Any, reaction: Any, listed: list[Any]) -> tuple[float, float]:
    """``listed`` are this reaction's bounds from version 1 of the package."""
    lows, highs = [], []
    if (own := reaction.getPlugin("fbc")) is not None:
        lows += [_value(model, own.getLowerFluxBound())] if own.isSetLowerFluxBound() else []
        highs += [_value(model, own.getUpperFluxBound())] if own.isSetUpperFluxBound() else []
    for bound in listed:
        operation = bound.getOperation() or ""
        if not operation.startswith(("less", "greater", "equal")):
            raise _unsupported(f"the flux bound on line {bound.getLine()}")
        lows += [] if operation.startswith("less") else [bound.getValue()]
        highs += [] if operation.startswith("greater") else [bound.getValue()]
    if (law := reaction.getKineticLaw()) is not None:
        for side, name in ((lows, "LOWER_BOUND"), (highs, "UPPER_BOUND")):
            if not side and (parameter := law.getParameter(name)) is not None:
                side.append(parameter.getValue())
    least = -math.inf if reaction.getReversible() else 0.0
    return max(lows, default=least), min(highs, default=math.inf)


def _species_balances(model: Any) -> list[Balance]:
    species = model.getListOfSpecies()
    balances = {item.getId(): Balance() for item in species}
    for j, reaction in enumerate(model.getListOfReactions()):
        for sign, side in ((-1, reaction.getListOfReactants()), (1, reaction.getListOfProducts())):
            for use in side:
                _refuse_formula(model, use.getId())
                if use.isSetStoichiometryMath() or math.isnan(use.getStoichiometry()):
                    raise InputError(
                        f"reaction {reaction.getId()!r} has no number for {use.getSpecies()!r}"
                    )
                add_term(balances, use.getSpecies(), (j, sign * use.getStoichiometry()))
    return [balances[item.getId()] for item in species if not item.getBoundaryCondition()]


def _coupling_rows(model: Any, positions: dict[str, int]) -> Iterator[Balance]:
    """The user-defined constraints of version 3 of the package."""
    package = model.getPlugin("fbc")
    for constraint in package.getListOfUserDefinedConstraints() if package else ():
        terms = []
        for part in constraint.getListOfUserDefinedConstraintComponents():
            linear = part.getVariableTypeAsString() == "linear" and not part.isSetVariable2()
            if not linear or part.getVariable() not in positions:
                raise _unsupported(
                    f"the term in {part.getVariable()!r} of constraint {constraint.getId()!r}"
                )
            terms.append((positions[part.getVariable()], _value(model, part.getCoefficient())))
        low, high = (
            _value(model, name) for name in (constraint.getLowerBound(), constraint.getUpperBound())
        )
        if low == high:
            yield Balance(terms, low, EQUAL)
        else:
            yield from (Balance(terms, low, AT_LEAST), Balance(terms, high, AT_MOST))


def _flux_name(identifier: str) -> str:
    """As COBRA shows it: without the prefix, and with the characters that SBML forbids restored."""
    return re.sub(r"__(\d{2,3})__", lambda code: chr(int(code[1])), identifier).removeprefix("R_")


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of ``Polytope``."""
    with reading(path, "an SBML model"):
        document = _document(path)  # It owns the model's memory, so it must stay alive.
        model = document.getModel()
        _refuse_other_constraints(model)
        reactions, package = list(model.getListOfReactions()), model.getPlugin("fbc")
        listed: dict[str, list[Any]] = {reaction.getId(): [] for reaction in reactions}
        for bound in package.getListOfFluxBounds() if package else ():
            if bound.getReaction() not in listed:
                raise InputError(
                    f"a flux bound names {bound.getReaction()!r}, which is no reaction"
                )
            listed[bound.getReaction()].append(bound)
        positions = {name: j for j, name in enumerate(listed)}
        return flux_polytope(
            [_flux_name(reaction.getId()) for reaction in reactions],
            [_flux_bounds(model, reaction, listed[reaction.getId()]) for reaction in reactions],
            [*_species_balances(model), *_coupling_rows(model, positions)],
        )
