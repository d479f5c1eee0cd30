"""Writing tables as CSV, Parquet or ``.npy``."""

from __future__ import annotations

import csv
import io
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import replacing

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".npy", "")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_PER_WRITE = 10_000


def check_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot write {path}: use one of {', '.join(filter(None, SUFFIXES))}")
    return suffix


def _as_text(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _write_text(columns: Mapping[str, Any], file: BinaryIO, delimiter: str) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    for start in range(0, len(next(iter(columns.values()))), _ROWS_PER_WRITE):
        parts = [values[start : start + _ROWS_PER_WRITE] for values in columns.values()]
        cells = [p.tolist() if isinstance(p, np.ndarray) else map(_as_text, p) for p in parts]
        writer.writerows(zip(*cells, strict=True))
    text.detach()


def write_table(columns: Mapping[str, Any], path: PathLike | None) -> None:
    """Writes arrays of numbers and lists of text with every digit; CSV on stdout with no path."""
    if path is None:
        sys.stdout.flush()
        _write_text(columns, sys.stdout.buffer, ",")
        return
    suffix = check_suffix(path)
    with replacing(path) as file:
        if suffix == ".parquet":
            import pyarrow as pa
            import pyarrow.parquet as pq

            pq.write_table(pa.table(dict(columns)), file)
        elif suffix == ".npy":
            if text := [name for name, values in columns.items() if isinstance(values, list)]:
                raise InputError(f"cannot write {path}: .npy cannot hold the column {text[0]!r}")
            np.save(file, np.column_stack(list(columns.values())))
        else:
            _write_text(columns, file, "\t" if suffix == ".tsv" else ",")
