"""The feasible-set file, which is TOML."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import decode, reading, replacing
from collocus.regions.models import Constraint, Linear, Polynomial, Prior, Quadratic, Rational

VERSION = 1
_MODEL_KEYS = {
    "name",
    "variables",
    "linear",
    "constant",
    "quadratic",
    "numerator",
    "denominator",
    "origin",
    "error",
    "prior",
}
_BOUND_KEYS = {"lower", "upper", "value", "widen"}


def _known_keys(entry: Mapping[str, Any], allowed: set[str]) -> dict[str, Any]:
    """A misspelt key would otherwise drop a bound without a word."""
    lowered = {key.lower(): value for key, value in entry.items()}
    if unknown := sorted(lowered.keys() - allowed):
        raise InputError(
            f"unknown key {unknown[0]!r}; expected some of {', '.join(sorted(allowed))}"
        )
    return lowered


def _model(entry: dict[str, Any]) -> Polynomial:
    kinds = sorted(entry.keys() & {"linear", "quadratic", "numerator", "denominator"})
    more = {key: entry[key] for key in ("origin", "error", "prior") if key in entry}
    if isinstance(entry.get("linear"), dict):
        entry = entry | {
            "variables": list(entry["linear"]),
            "linear": list(entry["linear"].values()),
        }
    if "variables" not in entry or kinds not in (
        ["linear"],
        ["quadratic"],
        ["denominator", "numerator"],
    ):
        raise InputError(
            "it has no model: give variables, and linear, quadratic, or numerator and denominator"
        )
    if kinds == ["linear"]:
        return Linear(entry["variables"], entry["linear"], entry.get("constant", 0.0), **more)
    if "constant" in entry:
        raise InputError(
            "constant goes with linear; a matrix holds its constant in its first entry"
        )
    if kinds == ["quadratic"]:
        return Quadratic(entry["variables"], entry["quadratic"], **more)
    return Rational(entry["variables"], entry["numerator"], entry["denominator"], **more)


def load(path: PathLike) -> dict[str, Any]:
    with reading(path, "a feasible-set file") as file:
        content = {key.lower(): value for key, value in tomllib.loads(decode(file.read())).items()}
        if not isinstance(version := content.get("version"), int):
            raise InputError(f"it needs the line: version = {VERSION}")
        if version > VERSION:
            raise InputError(
                f"it has format version {version}, and this collocus reads up to {VERSION}: "
                "upgrade collocus"
            )
        _known_keys(content, {"version", "prior", "experiment", "model"})
        constraints: list[Constraint] = []
        models: dict[str, Polynomial] = {}
        for section, allowed in (("experiment", _MODEL_KEYS | _BOUND_KEYS), ("model", _MODEL_KEYS)):
            if not isinstance(entries := content.get(section, []), list):
                raise InputError(f"write each {section} under [[{section}]], with double brackets")
            for number, given in enumerate(entries, 1):
                name = str(
                    next(
                        (v for k, v in given.items() if k.lower() == "name"), f"{section} {number}"
                    )
                )
                try:
                    entry = _known_keys(given, allowed)
                    model = _model(entry)
                except InputError as error:
                    raise InputError(f"{section} {name!r}: {error}") from None
                if section == "experiment" and not entry.keys() & {"lower", "upper"}:
                    raise InputError(f"experiment {name!r} has neither lower nor upper")
                if section == "experiment":
                    constraints.append(
                        Constraint(name, model, **{k: entry[k] for k in entry.keys() & _BOUND_KEYS})
                    )
                elif models.setdefault(name, model) is not model:
                    raise InputError(f"the model name {name!r} is repeated")
        return {"prior": content.get("prior", {}), "constraints": constraints, "models": models}


def _entry(name: str, model: object, bounds: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(model, Polynomial):
        raise InputError(f"experiment {name!r} is a black box, and a file holds no code")
    entry = {"name": name, **bounds, "variables": model.variables}
    if model.denominator is not None:
        entry |= {"numerator": model.matrix.tolist(), "denominator": model.denominator.tolist()}
    elif isinstance(model, Linear):
        entry |= {
            "linear": (2 * model.matrix[0, 1:]).tolist(),
            "constant": float(model.matrix[0, 0]),
        }
    else:
        entry["quadratic"] = model.matrix.tolist()
    optional = {
        "origin": model.origin.tolist() * bool(model.origin.any()),
        "error": model.error,
        "prior": model.prior,
    }
    return entry | {key: value for key, value in optional.items() if value}


def save(
    prior: Prior,
    constraints: Iterable[Constraint],
    models: Mapping[str, Polynomial],
    path: PathLike,
) -> None:
    import tomlkit

    experiments = []
    for c in constraints:
        bounds = {
            "lower": c.lower,
            "upper": c.upper,
            "value": c.value,
            "widen": None if c.widen else False,
        }
        experiments.append(
            _entry(c.name, c.model, {k: v for k, v in bounds.items() if v is not None})
        )
    kept = [_entry(name, model, {}) for name, model in models.items()]
    content = {"version": VERSION, "prior": prior, "experiment": experiments, "model": kept}
    text = tomlkit.dumps({key: value for key, value in content.items() if value})
    # A matrix reads better with a row on each line.
    text = re.sub(
        r"(?m)^(quadratic|numerator|denominator) = \[(\[.*)\]$",
        lambda m: f"{m[1]} = [\n  {m[2]},\n]".replace("], [", "],\n  ["),
        text,
    )
    with replacing(path) as file:
        file.write(text.encode())
