"""Choosing a table's input columns and usable rows, with an account of all that was left out."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from collocus._types import Flags, Floats
from collocus.errors import InputError
from collocus.io.cells import flags, is_gap, is_number
from collocus.io.suspects import is_counter, likely_codes, looks_like_compass, time_stamp_columns
from collocus.io.tables import Column, Table


@dataclass(frozen=True)
class Choices:
    """The command line's options, as typed."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    weights: str | None = None
    strata: str | None = None
    angles: Sequence[str] = ()
    """NAME or NAME=PERIOD."""
    missing: Sequence[str] = ()
    """CODE or NAME=CODE."""
    real: Sequence[str] = ()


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


def _codes(table: Table, items: Sequence[str], option: str) -> dict[str, set[float | str]]:
    codes: dict[str, set[float | str]] = defaultdict(set)
    for item in items:
        name, _, listed = item.rpartition("=")
        for column in _listed(table, [name], option) if name else table.names:
            for code in listed.split(","):
                try:
                    codes[column].add(float(code))
                except ValueError:
                    codes[column].add(code.strip())
    return codes


def _equals(numbers: Floats, code: float) -> Flags:
    """A code that was stored in single precision is off in its eighth digit."""
    return np.asarray(
        (numbers == code) | (numbers == float(np.float32(np.clip(code, -3e38, 3e38))))
    )


def _without_codes(column: Column, codes: set[float | str]) -> Column:
    for code in codes:
        if isinstance(code, float):
            gaps = _equals(column.numbers, code)
            column = replace(column, numbers=np.where(gaps, np.nan, column.numbers))
        elif column.cells is not None:
            cells = pc.utf8_lower(pc.utf8_trim_whitespace(column.cells))
            gaps = flags(pc.equal(cells, code.lower()))
            column = replace(column, is_text=column.is_text & ~gaps)
    return column


def _option(name: str, column: str, value: object = None) -> str:
    text = column if value is None else f"{column}={value}"
    return f"{name}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def _choose(table: Table, choices: Choices, roles: set[str]) -> tuple[list[Column], dict[str, str]]:
    """The input columns, and the reason why each other one is left out."""
    kinds = {column.name: column.kind for column in table.columns}
    reasons = {"date": "dates", "text": "text", "empty": "wholly empty or missing"}
    left_out = {name: reasons[kind] for name, kind in kinds.items() if kind != "number"}
    names = _listed(table, choices.columns, "--columns")
    for name in names:
        if name in left_out:
            raise InputError(f"--columns: {name!r} cannot be an input: {left_out[name]}")
    if names:
        left_out = {name: "not in --columns" for name in table.names if name not in names}
    else:
        names = table.names
        numeric = [c for c in table.columns if kinds[c.name] == "number"]
        for column in numeric:
            if len(numeric) > 1 and is_counter(column, column is table.columns[0]):
                left_out[column.name] = "row numbers or a clock; list them in --columns to use them"
        for column in time_stamp_columns(numeric):
            left_out[column.name] = "a time stamp; list them in --columns to use them"
    left_out |= dict.fromkeys(_listed(table, choices.exclude, "--exclude"), "excluded")
    inputs = [table.find(n, "--columns") for n in names if n not in left_out and n not in roles]
    if not inputs:
        why = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise InputError(f"no column of numbers is left to use as an input ({why})")
    return inputs, {name: reason for name, reason in left_out.items() if name not in roles}


def _check_cells(table: Table, columns: list[Column], real: dict[str, set[float | str]]) -> None:
    for column in columns:
        bad = column.is_text | np.isinf(column.numbers)
        if bad.any():
            row = int(bad.argmax())
            cell = column.text(row)
            fix = "Use one decimal mark" if is_number(cell) else "Correct it"
            raise InputError(
                f"line {table.lines[row]}: {cell!r} in column {column.name!r} is not a finite "
                f"number like the rest. {fix}, or drop such rows with "
                + _option("--missing", column.name, cell)
            )
    suspects = [
        (column, code)
        for column in columns
        for code in likely_codes(column.numbers)
        if not any(
            isinstance(r, float) and _equals(np.array([code]), r)[0] for r in real[column.name]
        )
    ]
    if suspects:
        counts = ", ".join(
            f"{c.name} ({code:g} in {np.count_nonzero(c.numbers == code):,} rows)"
            for c, code in suspects
        )
        missing, true = (
            " ".join(_option(option, c.name, f"{code:.7g}") for c, code in suspects)
            for option in ("--missing", "--real")
        )
        raise InputError(
            f"these columns hold what look like missing-value codes: {counts}.\n"
            f"If they mean missing, add: {missing}\nIf they are real values, add: {true}"
        )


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
        if column.is_text.any():
            labels = [
                column.text(i) if word else labels[i] for i, word in enumerate(column.is_text)
            ]
    else:
        labels = pc.utf8_trim_whitespace(column.cells).to_pylist()
    gaps = {label for label in set(labels) if is_gap(label) and label.lower() != "none"}
    return labels, np.array([label in gaps for label in labels])


def _notes(table: Table, inputs: list[Column], missing: dict[str, set[float | str]]) -> list[str]:
    """Warns where a declared code also lies among a column's ordinary values."""
    notes = []
    for column in inputs:
        low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
        for code in sorted(c for c in missing[column.name] if isinstance(c, float)):
            if low < code < high and _equals(table.find(column.name, "").numbers, code).any():
                keep = _option("--real", column.name, f"{code:.7g}")
                notes.append(
                    f"{code:g} is also an ordinary value of {column.name}; {keep} keeps it."
                )
    return notes


def select_inputs(original: Table, choices: Choices) -> Inputs:
    real = _codes(original, choices.real, "--real")
    missing = _codes(original, choices.missing, "--missing")
    for name in original.names:
        missing[name] -= real[name]
    table = replace(
        original, columns=[_without_codes(c, missing[c.name]) for c in original.columns]
    )
    weights = None if choices.weights is None else table.find(choices.weights, "--weights")
    strata = None if choices.strata is None else table.find(choices.strata, "--strata")
    inputs, left_out = _choose(table, choices, {c.name for c in (weights, strata) if c})
    used = [*inputs, weights] if weights else inputs
    _check_cells(table, used, real)
    if weights and (negative := weights.numbers < 0).any():
        raise InputError(f"line {table.lines[negative.argmax()]}: {weights.name!r} is negative")

    gaps = {column.name: np.isnan(column.numbers) for column in used}
    if strata:
        labels, gaps[strata.name] = _labels(strata)
    keep = ~np.logical_or.reduce(list(gaps.values()))
    by_column = ", ".join(f"{name} {gap.sum():,}" for name, gap in gaps.items() if gap.any())
    if not keep.any():
        raise InputError(f"every row has a gap ({by_column}); leave a column out with --exclude")
    rows = slice(None) if keep.all() else keep
    points = np.stack([column.numbers[rows] for column in inputs]).T
    periods = _periods(table, choices.angles, inputs)

    shown = [
        f"{c.name} (angle, period {periods[c.name]:g})" if c.name in periods else c.name
        for c in inputs
    ]
    summary = [f"Inputs ({len(inputs)}): {', '.join(shown)}"]
    summary += [f"{role}: {c.name}" for role, c in (("Weights", weights), ("Strata", strata)) if c]
    for reason in dict.fromkeys(left_out.values()):
        summary.append(
            f"Left out ({reason}): {', '.join(n for n in left_out if left_out[n] == reason)}"
        )
    dropped = f"dropped {np.count_nonzero(~keep):,}" + (
        f" with a gap ({by_column})" if by_column else ""
    )
    summary.append(f"Rows: used {len(points):,} of {len(keep):,}, {dropped}")
    summary += table.notes + _notes(original, inputs, missing)
    for column, values in zip(inputs, points.T, strict=True):
        if column.name not in periods and looks_like_compass(column, values):
            summary.append(
                f"{column.name} looks like a compass direction; if it is, add "
                + _option("--angle", column.name)
            )
    return Inputs(
        points,
        tuple(column.name for column in inputs),
        weights.numbers[rows] if weights else None,
        [labels[i] for i in np.flatnonzero(keep)] if strata else None,
        periods,
        summary,
    )
