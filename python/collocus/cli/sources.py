"""The file that a command's samples come from: a table, laws, a feasible set or a polytope."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from collocus.cli import options as shared
from collocus.errors import InputError
from collocus.io.regions import is_polytope_file
from collocus.laws import Joint
from collocus.regions import Polytope


@dataclass(frozen=True)
class Source:
    samples: object
    options: dict[str, Any] = field(default_factory=dict)
    """The arguments of ``build_rule`` that go with the samples."""
    summary: list[str] = field(default_factory=list)


def _from_laws(laws: Joint, given: Mapping[str, Any]) -> Source:
    """Of the options for a table, those that give the kinds of its columns apply."""
    from collocus.io.tables import Column, Table
    from collocus.io.tables.inputs import listed, periods_of

    shared.refuse_table_options(given, but=("angles", "categories"))
    drawn = laws(given["draws"], np.random.default_rng(given["seed"]))
    columns = [Column(name, np.empty(0), np.empty(0, dtype=bool)) for name in laws.laws]
    names = Table(columns, np.empty(0, dtype=int))
    for name in listed(names, given.get("categories") or (), "--category"):
        if drawn[name].dtype.kind == "f":
            raise InputError(f"--category: the law of {name} is not one of whole numbers")
        drawn[name] = drawn[name].astype("category")
    periods = periods_of(names, given.get("angles") or (), columns)
    summary = [f"Inputs ({len(columns)}): {', '.join(laws.laws)}", f"Rows: drew {len(drawn):,}"]
    return Source(drawn, {"periods": periods}, summary)


def read_samples(data: Path, given: Mapping[str, Any]) -> Source:
    """Laws or a table, by a command's options."""
    if (laws := shared.laws(data)) is not None:
        return _from_laws(laws, given)
    if data.suffix.lower() == ".toml":
        raise InputError(f"{data} has no table named laws. For a feasible set, use sample or init")
    inputs = shared.table_inputs(data, given)
    return Source(inputs, inputs.options, inputs.summary)


def read_source(data: Path, given: Mapping[str, Any]) -> Source:
    """The same, or a region."""
    observations, without = given.get("observations"), given.get("without")
    if observations is None and not without and (laws := shared.laws(data)) is not None:
        return _from_laws(laws, given)
    is_set = observations is not None or data.suffix.lower() == ".toml"
    if without and not is_set:
        raise InputError(
            "--without is for a feasible set's experiments; for columns, use --exclude"
        )
    if not (is_set or is_polytope_file(data)):
        return read_samples(data, given)
    shared.refuse_table_options(given)
    return Source(
        shared.feasible_set(data, observations, without) if is_set else Polytope.read(data)
    )
