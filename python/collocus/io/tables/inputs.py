"""Choosing a table's input columns and usable rows, with an account of all that was left out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from collocus._kinds import Kinds
from collocus._types import Flags, Floats, Integers
from collocus.errors import InputError
from collocus.io.numbers import pattern, to_float
from collocus.io.tables import doubts
from collocus.io.tables.account import Account
from collocus.io.tables.cells import kind_of, matches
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
    categories: Sequence[str] = ()
    carry: Sequence[str] = ()
    carry_if_present: Sequence[str] = ()  # Exact names, from the table that a study had before.
    include: Sequence[str] = ()  # Lines, max(NAME) or min(NAME).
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
    kinds: Kinds = field(default_factory=Kinds)
    carried: dict[str, Any] = field(default_factory=dict)
    lines: Integers | None = None
    strata_column: str | None = None
    include: Sequence[int] = ()
    account: Account | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of ``build_rule`` that go with these samples."""
        return {key: getattr(self, key) for key in ("weights", "periods", "strata", "include")}


def listed(table: Table, names: Sequence[str], option: str) -> list[str]:
    """Each item is a name, or names joined by commas."""
    parts = [p for item in names for p in ([item] if item in table.names else item.split(","))]
    return list(dict.fromkeys(table.find(part, option).name for part in parts))


def _codes(table: Table, items: Sequence[str], option: str) -> Codes:
    codes: Codes = defaultdict(set)
    for item in items:
        name, _, codes_text = item.rpartition("=")
        words = [word.strip() for word in codes_text.split(",")]
        for column in listed(table, [name], option) if name else table.names:
            codes[column] |= {to_float(w) if re.fullmatch(pattern(), w) else w for w in words}
    return codes


def _choose(
    table: Table, choices: Choices, roles: set[str], categories: list[str]
) -> tuple[list[Column], dict[str, str]]:
    """The input columns, and the reason why each other one is left out."""
    reasons = {"date": "dates", "text": "text", "empty": "wholly empty or missing"}
    left_out = {c.name: reasons[c.kind] for c in table.columns if c.kind != "number"}
    names = listed(table, choices.columns, "--columns")
    for name in names:
        if name in left_out:
            hint = f". If it is a category, add: {option('--category', name)}"
            raise InputError(
                f"--columns: {name!r} cannot be an input: {left_out[name]}"
                + hint * (left_out[name] == "text")
            )
    if names:
        names = list(dict.fromkeys([*names, *categories]))
        left_out = {name: "not in --columns" for name in table.names if name not in names}
    else:
        names = table.names
        left_out |= not_inputs([c for c in table.columns if c.name not in categories])
    left_out |= dict.fromkeys(listed(table, choices.exclude, "--exclude"), "excluded")
    by_name = dict(zip(table.names, table.columns, strict=True))
    inputs = [by_name[name] for name in names if name not in left_out and name not in roles]
    if not inputs:
        why = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise InputError(f"no column of numbers is left to use as an input ({why})")
    return inputs, {name: reason for name, reason in left_out.items() if name not in roles}


def periods_of(table: Table, items: Sequence[str], inputs: list[Column]) -> dict[str, float]:
    periods = {}
    for item in items:
        name, period = (
            item.rsplit("=", 1) if "=" in item and item not in table.names else (item, "360")
        )
        for column in listed(table, [name], "--angle"):
            if column not in [c.name for c in inputs]:
                raise InputError(f"--angle: {column!r} is not one of the inputs")
            try:
                periods[column] = float(period)
            except ValueError:
                raise InputError(f"--angle: the period {period!r} is not a number") from None
    return periods


def labels_of(column: Column) -> tuple[list[str], Flags]:
    """Each cell as a label, and which are gaps."""
    if column.cells is None or column.kind == "number":
        labels = [f"{value:.15g}" for value in column.numbers.tolist()]
        labels = [column.text(i) if word else labels[i] for i, word in enumerate(column.is_text)]
    else:
        labels = pc.utf8_trim_whitespace(column.cells).to_pylist()
    gaps = {label for label in set(labels) if kind_of(label) == "gap" and label.lower() != "none"}
    return labels, np.array([label in gaps for label in labels])


def _as_category(column: Column, missing: set[float | str]) -> tuple[Column, tuple[str, ...]]:
    """The column as numbers, and the labels whose places those are if it holds text."""
    if not column.is_text.any():
        return column, ()
    labels, gaps = labels_of(column)
    absent = {code.casefold() if isinstance(code, str) else f"{code:.15g}" for code in missing}
    present = sorted({label for label, gap in zip(labels, gaps, strict=True) if not gap})
    known = [label for label in present if label.casefold() not in absent]
    places = {label: place for place, label in enumerate(known)}
    numbers = np.array([places.get(label, np.nan) for label in labels], dtype=float)
    return Column(column.name, numbers, np.zeros(len(numbers), dtype=bool)), tuple(known)


def _is_whole(column: Column) -> bool:
    """A column of text that has 3.0 keeps its point, which a solver's input file may need."""
    if column.present.size and (column.present[0] % 1 or (column.present % 1).any()):
        return False
    return column.cells is None or not matches(column.cells, r"\d[.,]0*\s*$|\d[eEdD][-+]?\d").any()


def _carried(column: Column, rows: Flags | slice) -> Any:
    """As the file has it, so that a code such as 007 stays as it is."""
    if column.cells is not None:
        return np.array(pc.utf8_trim_whitespace(column.cells).to_pylist(), dtype=object)[rows]
    values = column.numbers[rows]
    return (
        values.astype(np.int64)
        if (values % 1 == 0).all() and (np.abs(values) < 2**53).all()
        else values
    )


def _included(table: Table, items: Sequence[str], keep: Flags) -> list[int]:
    """The places among the kept rows of those that ``--include`` asks for."""
    lines, rows = table.lines[keep], []
    for item in (part.strip() for text in items for part in re.split(r"(?<=[\d)]),", text)):
        if found := re.fullmatch(r"(?i)(max|min)\((.+)\)", item):
            values = table.find(found[2], "--include").numbers[keep]
            if np.isnan(values).all():
                raise InputError(f"--include: {found[2]!r} has no numbers")
            rows.append(int(np.nanargmax(values if found[1].lower() == "max" else -values)))
        elif not re.fullmatch(r"[0-9]{1,15}", item):
            raise InputError(f"--include: expected a line, max(NAME) or min(NAME), got {item!r}")
        elif int(item) not in lines:
            raise InputError(f"--include: line {item} is not one of the rows that are used")
        else:
            rows.append(int(np.searchsorted(lines, int(item))))
    return rows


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
    carry, categories = listed(table, choices.carry, "--carry"), {}
    carry += [name for name in choices.carry_if_present if name in table.names]
    roles = {*carry, *(c.name for c in (weights, strata) if c)}
    for name in listed(table, choices.categories, "--category"):
        place = table.names.index(name)
        table.columns[place], categories[name] = _as_category(table.columns[place], missing[name])
        if name in roles or table.columns[place].kind != "number":
            raise InputError(f"--category: {name!r} is empty, or is given another part")
    inputs, left_out = _choose(table, choices, roles, list(categories))
    used = [*inputs, weights] if weights else inputs
    gaps = {column.name: np.isnan(column.numbers) for column in used}
    unlabelled = np.zeros(len(table.lines), dtype=bool)
    if strata:
        labels, unlabelled = labels_of(strata)
        gaps[strata.name] = unlabelled

    for column in inputs:  # A category's numbers are only its names, so none is a likely code.
        if column.name in categories:
            real[column.name] |= set(np.unique(column.present).tolist())
    message, cleaned = doubts.odd_cells(table, used, real)
    if not (weights or choices.columns):
        message += doubts.undeclared_weights(
            [c for c in cleaned if c.present.size and c.name not in categories]
        )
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
    names, periods = tuple(c.name for c in inputs), periods_of(table, choices.angles, inputs)

    if both := periods.keys() & categories.keys():
        raise InputError(f"--category: {min(both)!r} is also given as an angle")
    kinds = Kinds(
        {name: labels for name, labels in categories.items() if name in names},
        tuple(c.name for c in inputs if not categories.get(c.name) and _is_whole(c)),
    )

    remarks = {name: f" (angle, period {period:g})" for name, period in periods.items()}
    for name in kinds.categories:
        remarks[name] = f" ({len(np.unique(points[:, names.index(name)])):,} categories)"
    shown = [name + remarks.get(name, "") for name in names]
    summary = [f"Inputs ({len(inputs)}): {', '.join(shown)}"]
    summary += [f"{role}: {c.name}" for role, c in (("Weights", weights), ("Strata", strata)) if c]
    summary += [f"Carried along: {', '.join(carry)}"] if carry else []
    for why in dict.fromkeys(left_out.values()):
        summary.append(f"Left out ({why}): {', '.join(n for n in left_out if left_out[n] == why)}")
    dropped = f"dropped {len(keep) - len(points):,}{by_column and f' with a gap ({by_column})'}"
    summary.append(f"Rows: used {len(points):,} of {len(keep):,}, {dropped}")
    summary += table.notes + _notes(
        original, [c for c in inputs if c.name not in categories], missing, list(periods)
    )
    regimes = [labels[i] for i in np.flatnonzero(keep)] if strata else None
    return Inputs(
        points,
        names,
        weights.numbers[rows] if weights else None,
        regimes,
        periods,
        summary,
        kinds,
        {name: _carried(original.columns[table.names.index(name)], rows) for name in carry},
        table.lines[rows],
        strata.name if strata else None,
        _included(table, choices.include, keep),
        Account(table, left_out, gaps),
    )
