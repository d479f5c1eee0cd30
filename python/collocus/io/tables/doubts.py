"""What only the user can settle about a table's columns, gathered into one message."""

import shlex
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from collocus._types import Flags, Floats
from collocus.errors import listing
from collocus.io.tables.cells import kind_of, matches
from collocus.io.tables.codes import likely_codes
from collocus.io.tables.roles import is_log_weights, looks_like_weights
from collocus.io.tables.table import Column, Table

Codes = dict[str, set[float | str]]
_NOTICEABLE = 0.1  # Standard deviations: many times the error of a rule's mean.
_BEYOND_CHANCE = 3.5  # Standard errors: random gaps pass this once in 2,000 columns.
_MOST_WORDS = 10  # A column with more kinds of text than this needs mending, not options.


def option(name: str, column: str, value: object = None) -> str:
    """An option as it is pasted into a shell."""
    text = column if value is None else f"{column}={value}"
    return f"{name}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def _naming(name: str, columns: list[Column]) -> str:
    names = [column.name for column in columns]
    return " ".join(
        option(name, n) for n in (names if "," in "".join(names) else [",".join(names)])
    )


def equals(numbers: Floats | float, code: float | str) -> Flags:
    """Where a code stands. One that was stored in single precision is off in its eighth digit."""
    code = np.nan if isinstance(code, str) else code
    return np.asarray(
        (numbers == code) | (numbers == float(np.float32(np.clip(code, -3e38, 3e38))))
    )


def without_codes(column: Column, codes: set[float | str]) -> Column:
    """The column with gaps in place of these numbers and words."""
    for code in codes:
        if isinstance(code, float):
            column = replace(
                column, numbers=np.where(equals(column.numbers, code), np.nan, column.numbers)
            )
        elif column.cells is not None:
            gaps = matches(column.cells, rf"(?i)^\s*\Q{code}\E\s*$")
            column = replace(column, is_text=column.is_text & ~gaps)
    return column


def _text_among_numbers(table: Table, column: Column) -> tuple[list[str], list[str]]:
    """A line on a column's first text or infinity, and the options that declare such cells."""
    if not (bad := column.is_text | np.isinf(column.numbers)).any():
        return [], []
    cells = column.numbers[bad] if column.cells is None else pc.unique(column.cells.filter(bad))
    words = list(dict.fromkeys(str(cell).strip() for cell in cells[:_MOST_WORDS]))
    options = [option("--missing", column.name, word) for word in words if "," not in word]
    is_other_mark = column.is_text[bad][0] and kind_of(words[0]) == "number"
    return [
        f"line {table.lines[bad.argmax()]}: {words[0]!r} in column {column.name!r} is not a finite "
        f"number like the rest. {'Use one decimal mark' if is_other_mark else 'Correct it'}"
        + (f", or drop such rows with {' '.join(options)}" if options else "")
    ], options


def odd_cells(table: Table, columns: list[Column], real: Codes) -> tuple[list[str], list[Column]]:
    """The lines of a message on text and codes, and the columns as if all those meant missing."""
    lines, piles, missing, true, cleaned = [], [], [], [], []
    for column in columns:
        fault, options = _text_among_numbers(table, column)
        lines += fault
        missing += options
        codes = likely_codes(column.present)
        codes = [code for code in codes if not any(equals(code, r) for r in real[column.name])]
        for code in codes:
            text = f"{code:.7g}" if equals(code, float(f"{code:.7g}")) else repr(code)
            piles.append(f"{column.name} ({text} in {(column.numbers == code).sum():,} rows)")
            missing.append(option("--missing", column.name, text))
            true.append(option("--real", column.name, text))
        cleaned.append(without_codes(column, {*codes}))
    if piles:
        lines.append(f"these columns hold what look like missing-value codes: {', '.join(piles)}.")
    if missing and (piles or len(lines) > 1):
        lines.append(f"If they mean missing, add: {' '.join(missing)}")
    lines += [f"If they are real values, add: {' '.join(true)}"] if true else []
    return lines, cleaned


def undeclared_weights(inputs: list[Column]) -> list[str]:
    """The lines of a message on inputs that may be the weights of the rows."""
    found = [column for column in inputs if len(inputs) > 1 and looks_like_weights(column)]
    as_input = f"If it is an input, add: {_naming('--columns', inputs)}"
    if not found:
        logs = [column.name for column in inputs if is_log_weights(column)]
        fix = "may hold the logarithms of weights. If so, save their exponentials, for --weights."
        return [f"{logs[0]!r} {fix}", as_input] if logs else []
    others = f" {_naming('--exclude', found[1:])}" if found[1:] else ""
    return [
        f"{', '.join(repr(c.name) for c in found)} may say how often each row occurs.",
        f"If so, add: {option('--weights', found[0].name)}{others}",
        as_input,
    ]


def _shifts(inputs: list[Column], keep: Flags, weights: Floats) -> list[str]:
    """The inputs whose means move, noticeably and beyond chance, if only some rows are kept."""
    found = []
    for column in inputs:
        is_present = np.isfinite(column.numbers)
        w, x = weights[is_present], column.present
        if 0 < (after := w * keep[is_present]).sum() < w.sum():
            w, after, x = w / w.sum(), after / after.sum(), x / (scale := np.abs(x).max() or 1)
            old, new, chance = w @ x, after @ x, np.linalg.norm(w - after)
            least = np.sqrt(w @ (x - old) ** 2) * max(_NOTICEABLE, _BEYOND_CHANCE * chance)
            if abs(new - old) > max(least, 1e-12):
                found.append(f"{column.name} from {old * scale:.4g} to {new * scale:.4g}")
    return found


def uneven_gaps(inputs: list[Column], others: Flags, weights: Column | None) -> list[str]:
    """The lines of a message on gaps whose rows are unlike the rest. ``others`` are more gaps."""
    gappy = [c for c in inputs if 0 < len(c.present) < len(c.numbers)]
    keep = np.logical_and.reduce([~others, *(np.isfinite(c.numbers) for c in gappy)])
    if keep.all():
        return []
    w = np.ones(len(keep)) if weights is None else np.nan_to_num(weights.numbers, posinf=0).clip(0)
    if not (moved := _shifts(inputs, keep, w)):
        return []
    causes = [c for c in gappy if _shifts(inputs, np.isfinite(c.numbers), w)] or gappy
    counts = ", ".join(f"{c.name} {len(keep) - len(c.present):,}" for c in causes)
    return [
        f"dropping the {(~keep).sum():,} of {len(keep):,} rows that have a gap"
        f"{counts and f' ({counts})'} would move the mean of {listing(moved)}.",
        *[f"To keep those rows, add: {_naming('--exclude', causes)}"]
        * (0 < len(causes) < len(inputs)),
        "To accept the loss, add: --drop-gaps",
    ]
