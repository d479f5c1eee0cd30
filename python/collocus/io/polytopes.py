"""Reading polytopes, as the arguments of ``Polytope``."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import decode, read_mat, reading

_NO_BOUND = 1e20  # Linear programming files write infinity as this, or as 1e30.
_SPELLINGS = {
    "A": ("a", "aineq", "aub"),
    "b": ("b", "bineq", "bub"),
    "A_eq": ("aeq", "s"),
    "b_eq": ("beq",),
    "low": ("lb", "lower"),
    "high": ("ub", "upper"),
    "bounds": ("bounds",),
    "names": ("names", "rxns"),
}
_SENSES = {
    "<=": 1,
    "<": 1,
    "\u2264": 1,
    "=<": 1,
    ">=": -1,
    ">": -1,
    "\u2265": -1,
    "=>": -1,
    "=": 0,
    "==": 0,
}


def _number(word: str) -> float:
    try:
        return float(Fraction(word)) if "/" in word else float(word)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{word!r} is not a number") from None


def _read_ine(text: str) -> dict[str, Any]:
    """cdd's H-representation: rows [b, -A], of which those listed under linearity are
    equalities."""
    text = re.sub(r"(?m)^\s*[*#].*", "", text.lower())
    parts = re.search(r"(?ms)^\s*begin\b\s*(\S+)\s+(\d+)\s+(?:[a-z]+\s)?(.*?)^\s*end\b", text)
    if parts is None:
        raise InputError(
            "expected a line 'begin', the numbers of rows and columns, the rows, and 'end'"
        )
    if "v-representation" in text:
        raise InputError("it lists vertices; only an H-representation can be sampled")
    values, width = np.array([_number(word) for word in parts[3].split()]), int(parts[2])
    count = int(parts[1]) if parts[1].isdigit() else len(values) // max(width, 1)
    if len(values) != count * width or width < 2:
        raise InputError(f"it declares {count} rows of {width} numbers, but holds {len(values)}")
    rows = values.reshape(count, width)
    listed = re.search(r"(?m)^\s*(?:linearity|equality|partial_enum)\s+(\d+)([\d\s]*)", text)
    positions = [int(word) for word in listed[2].split()] if listed else []
    if listed and (len(positions) != int(listed[1]) or not all(1 <= i <= count for i in positions)):
        raise InputError(
            f"the linearity line must give a count, then that many rows from 1 to {count}"
        )
    equal = np.isin(np.arange(1, count + 1), positions)
    a, b = -rows[:, 1:], rows[:, 0]
    bounds = (0, None) if re.search(r"(?m)^\s*nonnegative\b", text) else None
    return {"A": a[~equal], "b": b[~equal], "A_eq": a[equal], "b_eq": b[equal], "bounds": bounds}


def _from_arrays(arrays: Mapping[str, Any]) -> dict[str, Any]:
    given = {
        key.lower().replace("_", ""): arrays[key] for key in arrays if not key.startswith("__")
    }
    found = {
        name: given[key]
        for name, keys in _SPELLINGS.items()
        for key in keys
        if key in given and np.prod(given[key].shape)
    }
    if not found.keys() & {"A", "A_eq", "low", "bounds"}:
        raise InputError(
            f"expected arrays A and b, Aeq and beq, or lb and ub, but it holds {list(given)}"
        )
    if "s" in given and "A" not in found and "b" in found:  # A metabolic model: S x = b.
        if any(sense != "E" for sense in "".join(map(str, np.ravel(given.get("csense", ""))))):
            raise InputError("a csense other than E is not supported; give those rows as A and b")
        found["b_eq"] = found.pop("b")
    if found.keys() & {"low", "high"}:
        low, high = (
            np.ravel(found.pop(key, far)) for key, far in (("low", -np.inf), ("high", np.inf))
        )
        if len(low) != len(high) and 1 not in (len(low), len(high)):
            raise InputError(f"lb has {len(low)} values, and ub has {len(high)}")
        bounds = np.column_stack(np.broadcast_arrays(low, high)).astype(float)
        found["bounds"] = np.where(np.abs(bounds) >= _NO_BOUND, np.copysign(np.inf, bounds), bounds)
    if "names" in found:
        found["names"] = [str(np.squeeze(name)).strip() for name in np.ravel(found["names"])]
    return found


def _read_mat(file: BinaryIO) -> dict[str, Any]:
    arrays = read_mat(file)
    structs = [
        a for a in arrays.values() if isinstance(a, np.ndarray) and a.dtype.names and a.size == 1
    ]
    if len(structs) > 1:
        raise InputError("it holds several structs; save the one to sample in a file of its own")
    return _from_arrays(
        {key: structs[0][key].item() for key in structs[0].dtype.names or ()} if structs else arrays
    )


def _read_rows(path: PathLike, sheet: str | None, decimal: str | None) -> dict[str, Any]:
    """A column for each variable, then b. A column of <=, >= and = may give each row's sense."""
    from collocus.io.tables import Layout, is_counter, read_table

    table = read_table(path, Layout(sheet=sheet, decimal=decimal, totals=False))
    if table.skipped:
        raise InputError(f"{path}: line {table.skipped[0]} is not a row of numbers")
    senses, columns = np.ones(len(table.lines)), []
    for j, column in enumerate(table.columns):
        words = [column.text(i) for i in range(len(senses))] if column.kind == "text" else []
        if any(word in _SENSES for word in words):
            if bad := [i for i, word in enumerate(words) if word not in _SENSES]:
                raise InputError(
                    f"{path}: line {table.lines[bad[0]]}: expected <=, >= or =, got "
                    f"{words[bad[0]]!r}"
                )
            senses = np.array([_SENSES[word] for word in words])
        elif words and np.isnan(column.numbers).all():
            continue  # Labels or remarks.
        elif j > 0 or not (any(c.named for c in table.columns) and is_counter(column, True)):
            if (gaps := np.isnan(column.numbers)).any():
                row = int(gaps.argmax())
                raise InputError(
                    f"{path}: line {table.lines[row]}: expected a number in column "
                    f"{column.name!r}, got {column.text(row)!r}"
                )
            columns.append(column)
    named = [c for c in columns[:1] if c.name.lower() == "b"] + [
        c for c in columns if c.name.lower() == "rhs"
    ]
    right = (named or columns)[-1]
    left = [column for column in columns if column is not right]
    if not left:
        raise InputError(f"{path}: expected a column for each variable, and a last one for b")
    a, b = np.column_stack([column.numbers for column in left]), right.numbers
    return {
        "A": (a * senses[:, None])[senses != 0],
        "b": b[senses != 0] * senses[senses != 0],
        "A_eq": a[senses == 0],
        "b_eq": b[senses == 0],
        "names": [column.name for column in left],
    }


def read_polytope(
    path: PathLike, sheet: str | None = None, decimal: str | None = None
) -> dict[str, Any]:
    suffix = Path(path).suffix.lower()
    if suffix not in (".ine", ".mat", ".npz"):
        return _read_rows(path, sheet, decimal)
    with reading(path, f"a {suffix} polytope") as file:
        if suffix == ".ine":
            return _read_ine(decode(file.read()).replace("\r", "\n"))
        return _read_mat(file) if suffix == ".mat" else _from_arrays(np.lib.npyio.NpzFile(file))
