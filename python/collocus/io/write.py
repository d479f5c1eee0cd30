"""Writing tables as CSV, Parquet or ``.npy``."""

from __future__ import annotations

import csv
import io
import re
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
_NUMBER = re.compile(r"[-+]\d+[.,]?\d*(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


def check_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot write {path}: use one of {', '.join(filter(None, SUFFIXES))}")
    return suffix


def _as_text(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula and not _NUMBER.fullmatch(str(cell)) else cell


def write_text(columns: Mapping[str, Any], file: BinaryIO, delimiter: str = ",") -> None:
    import pyarrow as pa
    import pyarrow.csv

    def arrow(values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return pa.array([_as_text(v) if isinstance(v, str) else str(v) for v in values])
        # pa.array would import pandas, which takes longer than most writes.
        data = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])

    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(map(_as_text, columns))
    file.write(header.getvalue().encode())
    table = pa.Table.from_arrays([arrow(values) for values in columns.values()], list(columns))
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    pyarrow.csv.write_csv(table, file, options)


def write_table(columns: Mapping[str, Any], path: PathLike | None) -> None:
    """Writes arrays of numbers and lists of text with every digit; CSV on stdout with no path."""
    if path is None:
        sys.stdout.flush()
        write_text(columns, sys.stdout.buffer)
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
            write_text(columns, file, "\t" if suffix == ".tsv" else ",")
