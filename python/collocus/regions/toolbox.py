"""A feasible set from the two files of the B2BDC toolbox."""

from __future__ import annotations

from typing import Any

import numpy as np

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.regions import b2bdc
from collocus.regions.fitting import fit_model
from collocus.regions.models import Constraint, Linear, Polynomial, Quadratic, Rational


def _toolbox_model(record: b2bdc.Record) -> Polynomial:
    first, second = record.arrays[0], record.arrays[1] if len(record.arrays) > 1 else None
    rational, size = record.kind.startswith("rational"), len(record.prior) + 1
    if second is not None and not (
        rational and np.shape(first) == np.shape(second) == (size, size)
    ):
        return fit_model(
            record.prior,
            first[:, None] if first.ndim == 1 else first,
            second,
            kind="rational" if rational else "quadratic",
            loss="minimax",
        )
    if rational and second is None:
        raise InputError("a rational model needs a denominator")
    if rational:
        return Rational(list(record.prior), first, second, prior=record.prior)
    if first.shape == (size,):  # The toolbox takes a vector c as the linear model c' [1, x].
        return Linear(list(record.prior), first[1:], first[0], prior=record.prior)
    return Quadratic(list(record.prior), first, prior=record.prior)


def load_b2bdc(models_path: PathLike, observations_path: PathLike) -> dict[str, Any]:
    records = b2bdc.read_models(models_path)
    observations = b2bdc.read_observations(observations_path)
    models = {}
    for name, record in records.items():
        try:
            models[name] = _toolbox_model(record)
        except InputError as error:
            raise InputError(f"{models_path}: model {name!r}: {error}") from None
    by_case = {name.casefold(): name for name in models}
    prior: dict[str, tuple[float, float]] = {}
    constraints, unused = [], dict(models)
    for name, *numbers in observations:
        if (key := name if name in models else by_case.get(name.casefold())) is None:
            raise InputError(f"experiment {name!r} has no model in {models_path}")
        constraints.append(Constraint(key, models[key], *numbers))
        unused.pop(key, None)
        # Each model holds only within its own ranges, so the prior is their overlap.
        for variable, (low, high) in records[key].prior.items():
            old = prior.get(variable, (low, high))
            prior[variable] = max(low, old[0]), min(high, old[1])
    return {"prior": prior, "constraints": constraints, "models": unused}
