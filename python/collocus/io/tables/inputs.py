"""Choosing a table's input columns and usable rows, with an account of all that was left out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from collocus._types import Flags, Floats
from collocus.errors import InputError
from collocus.io.numbers import pattern, to_float
from collocus.io.tables import doubts
from collocus.io.tables.cells import kind_of
from collocus.io.tables.doubts import Codes, equals, option, without_codes
from collocus.io.tables.roles import looks_like_compass, not_inputs
from collocus.io.tables.table import Column, Table


@dataclass(frozen=True)
class Choices:
    """The command line's options, as typed."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    weights: str | None = None
    strata: str | None = None
    angles: Sequence[str] = ()  # NAME or NAME=PERIOD.
    missing: Sequence[str] = ()  # CODE or NAME=CODE.
    real: Sequence[str] = ()
    drop_gaps: bool = False  # Whether to drop rows with gaps even if that moves a mean.


@dataclass(frozen=True)
class Inputs:
    points: Floats
    names: tuple[str, ...]
    weights: Floats | None
    strata: list[str] | None
    periods: dict[str, float]
    summary: list[str]


def _listed(table: Table, names: Sequence[str], option: str) -> list[str]:
    """Each item is a name, or names joined by commas."""
    parts = [p for item in names for p in ([item] if item in table.names else item.split(","))]
    return list(dict.fromkeys(table.find(part, option).name for part in parts))


def _codes(table: Table, items: Sequence[str], option: str) -> Codes:
    codes: Codes = defaultdict(set)
    for item in items:
        name, _, listed = item.rpartition("=")
        words = [word.strip() for word in listed.split(",")]
        for column in _listed(table, [name], option) if name else table.names:
            codes[column] |= {to_float(w) if re.fullmatch(pattern(), w) else w for w in words}
    return codes


def _choose(table: Table, choices: Choices, roles: set[str]) -> tuple[list[Column], dict[str, str]]:
    """The input columns, and the reason why each other one is left out."""
    reasons = {"date": "dates", "text": "text", "empty": "wholly empty or missing"}
    left_out = {c.name: reasons[c.kind] for c in table.columns if c.kind != "number"}
    names = _listed(table, choices.columns, "--columns")
    for name in names:
        if name in left_out:
            raise InputError(f"--columns: {name!r} cannot be an input: {left_out[name]}")
    if names:
        left_out = {name: "not in --columns" for name in table.names if name not in names}
    else:
        names, left_out = table.names, left_out | not_inputs(table.columns)
    left_out |= dict.fromkeys(_listed(table, choices.exclude, "--exclude"), "excluded")
    by_name = dict(zip(table.names, table.columns, strict=True))
    inputs = [by_name[name] for name in names if name not in left_out and name not in roles]
    if not inputs:
        why = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise InputError(f"no column of numbers is left to use as an input ({why})")
    return inputs, {name: reason for name, reason in left_out.items() if name not in roles}


def _periods(table: Table, items: Sequence[str], inputs: list[Column]) -> dict[str, float]:
    periods = {}
    for item in items:
        name, period = (
            item.rsplit("=", 1) if "=" in item and item not in table.names else (item, "360")
        )
        for column in _listed(table, [name], "--angle"):
            if column not in [c.name for c in inputs]:
                raise InputError(f"--angle: {column!r} is not one of the inputs")
            try:
                periods[column] = float(period)
            except ValueError:
                raise InputError(f"--angle: the period {period!r} is not a number") from None
    return periods


def _labels(column: Column) -> tuple[list[str], Flags]:
    if column.cells is None or column.kind == "number":
        labels = [f"{value:.15g}" for value in column.numbers.tolist()]
        labels = [column.text(i) if word else labels[i] for i, word in enumerate(column.is_text)]
    else:
        labels = pc.utf8_trim_whitespace(column.cells).to_pylist()
    gaps = {label for label in set(labels) if kind_of(label) == "gap" and label.lower() != "none"}
    return labels, np.array([label in gaps for label in labels])


def _notes(table: Table, inputs: list[Column], missing: Codes, angles: Sequence[str]) -> list[str]:
    """Remarks on dropped units, on declared codes among ordinary values, and on directions."""
    notes = []
    for c in inputs:
        if c.suffix:
            notes.append(f"{c.name}: the unit {c.suffix!r} was dropped from every value.")
        for code in sorted(code for code in missing[c.name] if isinstance(code, float)):
            is_within = c.present.min() < code < c.present.max()
            if is_within and equals(table.find(c.name, "").numbers, code).any():
                keep = option("--real", c.name, f"{code:.7g}")
                notes.append(f"{code:g} is also an ordinary value of {c.name}; {keep} keeps it.")
        if c.name not in angles and looks_like_compass(c):
            declare = option("--angle", c.name)
            notes.append(f"{c.name} looks like a compass direction; if it is, add {declare}")
    return notes


def select_inputs(original: Table, choices: Choices) -> Inputs:
    """Takes the inputs from a table, or refuses with one message that names every doubt.

    Args:
        original: The table as it was read.
        choices: What the user has said about its columns.

    Returns:
        The rows that have no gap, with a summary that accounts for every column and row.
    """
    real = _codes(original, choices.real, "--real")
    missing = _codes(original, choices.missing, "--missing")
    missing |= {name: missing[name] - real[name] for name in original.names}
    table = replace(original, columns=[without_codes(c, missing[c.name]) for c in original.columns])
    weights = None if choices.weights is None else table.find(choices.weights, "--weights")
    strata = None if choices.strata is None else table.find(choices.strata, "--strata")
    inputs, left_out = _choose(table, choices, {c.name for c in (weights, strata) if c})
    used = [*inputs, weights] if weights else inputs
    gaps = {column.name: np.isnan(column.numbers) for column in used}
    unlabelled = np.zeros(len(table.lines), dtype=bool)
    if strata:
        labels, unlabelled = _labels(strata)
        gaps[strata.name] = unlabelled

    message, cleaned = doubts.odd_cells(table, used, real)
    if not (weights or choices.columns):
        message += doubts.undeclared_weights([c for c in cleaned if c.present.size])
    if not choices.drop_gaps:
        message += doubts.uneven_gaps(cleaned[: len(inputs)], unlabelled, weights and cleaned[-1])
    if message:
        raise InputError("\n".join(message))
    if weights and (negative := weights.numbers < 0).any():
        raise InputError(f"line {table.lines[negative.argmax()]}: {weights.name!r} is negative")

    keep = ~np.logical_or.reduce(list(gaps.values()))
    by_column = ", ".join(f"{name} {gap.sum():,}" for name, gap in gaps.items() if gap.any())
    if not keep.any():
        raise InputError(f"every row has a gap ({by_column}); leave a column out with --exclude")
    rows = slice(None) if keep.all() else keep
    points = np.stack([column.numbers[rows] for column in inputs]).T
    names, periods = tuple(c.name for c in inputs), _periods(table, choices.angles, inputs)

    shown = [f"{n} (angle, period {periods[n]:g})" if n in periods else n for n in names]
    summary = [f"Inputs ({len(inputs)}): {', '.join(shown)}"]
    summary += [f"{role}: {c.name}" for role, c in (("Weights", weights), ("Strata", strata)) if c]
    for why in dict.fromkeys(left_out.values()):
        summary.append(f"Left out ({why}): {', '.join(n for n in left_out if left_out[n] == why)}")
    dropped = f"dropped {len(keep) - len(points):,}{by_column and f' with a gap ({by_column})'}"
    summary.append(f"Rows: used {len(points):,} of {len(keep):,}, {dropped}")
    summary += table.notes + _notes(original, inputs, missing, list(periods))
    regimes = [labels[i] for i in np.flatnonzero(keep)] if strata else None
    return Inputs(
        points, names, weights.numbers[rows] if weights else None, regimes, periods, summary
    )
