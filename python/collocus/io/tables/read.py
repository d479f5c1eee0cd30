"""Reading a table from delimited text, a workbook, Parquet or ``.npy``."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from collocus._types import PathLike, as_count, as_floats
from collocus.errors import InputError, listing
from collocus.io.files import decode, reading
from collocus.io.tables.cells import floats, read_column, read_columns
from collocus.io.tables.grid import Grid, sheet_grid, text_grid
from collocus.io.tables.header import find_header
from collocus.io.tables.rows import sort_rows
from collocus.io.tables.table import Column, Layout, Table

MAX_TEXT_BYTES = 2_000_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _unique_names(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for j, given in enumerate(names):
        base = name = " ".join(re.sub(r"^'(?=[-+=@])", "", given).split()) or f"x{j}"
        copies = 1
        while name in seen:
            name = f"{base}_{(copies := copies + 1)}"
        seen[name] = None
    return list(seen)


def _from_grid(grid: Grid, layout: Layout) -> Table:
    header = find_header(grid, layout)
    names, start = _unique_names(header.names), header.first_data + grid.first_line
    cells = [grid.column(j)[header.first_data :] for j in range(len(names))]
    dated = [kind == "date" for kind in header.kinds]
    read = read_columns(dict(zip(names, cells, strict=True)), dated, layout.decimal)
    rows = sort_rows(grid, header, cells, read, layout)
    if not rows.data.any():
        raise InputError("it holds no rows of numbers")
    lines, keep = np.arange(len(rows.data)) + start, slice(None) if rows.data.all() else rows.data
    notes = ["The file has no header, so columns are named by position."] * (not any(header.names))
    if start > 1 + any(header.names):
        notes.append(f"The data start on line {start}.")
    if rows.aside.any():
        shown = listing(list(map(str, lines[rows.aside])), 5)
        notes.append(f"Skipped {rows.aside.sum()} line(s) of notes, totals or no numbers: {shown}.")
    if rows.warm_up.any():
        notes.append(f"Skipped {rows.warm_up.sum():,} warm-up draws, before the adaptation ended.")
    if not rows.data.all():
        cells = [column.filter(keep) for column in cells]
    columns = [
        Column(name, r.numbers[keep], r.is_text[keep], text, unit, bool(given), r.suffix)
        for name, r, text, unit, given in zip(
            names, read, cells, header.units, header.names, strict=True
        )
    ]
    inner = (lines[keep][0] < lines) & (lines < lines[keep][-1])
    within = lines[rows.aside & (rows.row_like | inner)].tolist()
    skipped = [at + grid.first_line for at in header.row_like] + within
    passed_over = {
        "A preamble, or further headings": np.setdiff1d(np.arange(1, start), header.line),
        "Notes, totals or no numbers": lines[rows.aside],
        "Warm-up draws": lines[rows.warm_up],
    }
    columns = [c for c in columns if c.named or c.kind != "empty"]
    return Table(columns, lines[keep], notes, skipped, passed_over)


def _typed_column(name: str, array: Any, is_extension: bool = False) -> Column:
    """Only numbers and strings can be inputs: not bytes, times, periods, spans or lists."""
    named = not name.startswith("__index_level_")
    stored = str(array.type.value_type if pa.types.is_dictionary(array.type) else array.type)
    if re.match("u?int|(half)?float|double|decimal|bool|null", stored) and not is_extension:
        # Only as text can a null, which is blank, be told from NaN.
        text = pc.fill_null(pc.cast(array, pa.string()), "") if array.null_count else None
        return Column(name, floats(array), np.zeros(len(array), dtype=bool), text, named=named)
    try:
        cells = pc.fill_null(pc.cast(array, pa.string()), "")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # It has no form as text.
        cells, stored = pa.repeat("no text", len(array)), ""
    if re.match("(large_)?string", stored):
        numbers, is_text, suffix = read_column(cells, ".")
        return Column(name, numbers, is_text, cells, named=named, suffix=suffix)
    return Column(name, np.full(len(array), np.nan), np.ones(len(array), dtype=bool), cells)


def _read_parquet(file: BinaryIO) -> list[Column]:
    import pyarrow.parquet as pq

    table = pq.ParquetFile(file).read()
    marked = [b"ARROW:extension:name" in (field.metadata or {}) for field in table.schema]
    return list(map(_typed_column, _unique_names(table.column_names), table.columns, marked))


def _read_npy(file: BinaryIO) -> list[Column]:
    array = np.lib.format.read_array(file, allow_pickle=False)
    if array.dtype.names:
        return [_typed_column(name, pa.array(array[name].ravel())) for name in array.dtype.names]
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"expected rows and columns, got an array of shape {array.shape}")
    values = as_floats(array, "the array").reshape(len(array), -1)
    return [Column(f"x{j}", x, np.zeros(len(x), dtype=bool)) for j, x in enumerate(values.T)]


def _read_text(file: BinaryIO, suffix: str) -> str:
    size, pieces = os.fstat(file.fileno()).st_size, list[bytes]()
    if suffix in _COMPRESSIONS:
        file = pa.input_stream(file, compression=_COMPRESSIONS[suffix])
    # A read reserves all that it asks for, so a stream of unknown length is taken in pieces.
    while max(size, sum(map(len, pieces))) <= MAX_TEXT_BYTES:
        if not (piece := file.read(max(size, 1 << 20))):
            return decode(b"".join(pieces))
        pieces.append(piece)
    raise InputError(f"text is limited to {MAX_TEXT_BYTES:,} bytes; save it as Parquet or .npy")


def parse_table(text: str, layout: Layout) -> Table:
    """The table in text, such as the part of a program's log that holds one."""
    return _from_grid(text_grid(text, layout), layout)


def read_table(path: PathLike, layout: Layout | None = None) -> Table:
    """Reads a table as people save it: with titles, units, notes, gaps and any common separator.

    Args:
        path: The file. Its ending gives its format.
        layout: Whatever is known of its layout, such as ``Layout(skip=8, header=0)``.

    Returns:
        Its columns, with the line of each row and notes on what was passed over.
    """
    layout, suffix = layout or Layout(), Path(path).suffix.lower()
    as_count(layout.skip, "--skip", least=0)
    if layout.decimal not in (None, ".", ","):
        raise InputError(f"--decimal: expected . or , but got {layout.decimal!r}")
    if (given := layout.delimiter) is not None:
        if len(delimiter := _SEPARATORS.get(given.lower(), given)) != 1:
            raise InputError(f"--delimiter: expected one character, tab or space, got {given!r}")
        layout = replace(layout, delimiter=delimiter)
    with reading(path, "a table") as file:
        if suffix in WORKBOOKS:
            return _from_grid(sheet_grid(file, layout), layout)
        if suffix not in (".parquet", ".pq", ".npy"):
            return parse_table(_read_text(file, suffix), layout)
        if layout.skip:
            raise InputError("--skip is for text and workbooks; this format has no preamble")
        columns = _read_npy(file) if suffix == ".npy" else _read_parquet(file)
        return Table(columns, np.arange(len(columns[0].numbers)) + 1)
