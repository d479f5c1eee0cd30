"""The one table reader: delimited text, workbooks, Parquet and ``.npy``."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from collocus._types import Flags, Floats, Integers, PathLike, as_floats
from collocus.errors import InputError
from collocus.io.asides import sort_rows
from collocus.io.cells import Reading, flags, floats, is_date, read_plain, readings
from collocus.io.files import reading
from collocus.io.grid import HEAD_ROWS, Grid, sheet_grid, text_grid
from collocus.io.header import Header, find_header

MAX_TEXT_BYTES = 2_000_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


@dataclass(frozen=True)
class Layout:
    """What a user can say about a file. Whatever is None is worked out from the file."""

    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    totals: bool = True
    """Whether totals, and closing rows labelled like "mean", are passed over."""


@dataclass(frozen=True)
class Column:
    name: str
    numbers: Floats
    """NaN at gaps and text."""
    is_text: Flags
    cells: Any = None
    """An Arrow array of the cells as text, where the file has text."""
    unit: str = ""
    named: bool = True

    @property
    def kind(self) -> Literal["number", "date", "text", "empty"]:
        words = np.count_nonzero(self.is_text)
        numbers = len(self.numbers) - np.count_nonzero(np.isnan(self.numbers))
        if words == 0:
            return "number" if numbers else "empty"
        word = self.text(int(self.is_text.argmax()))
        if numbers >= words or (numbers and len(pc.unique(self.cells.filter(self.is_text))) == 1):
            return "number"
        return "date" if is_date(word) else "text"

    def text(self, row: int) -> str:
        return (
            repr(float(self.numbers[row])) if self.cells is None else str(self.cells[row]).strip()
        )


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    lines: Integers
    """Each row's line in the file, from 1."""
    notes: list[str] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    """Lines that were taken for notes, but lie within the data or have the shape of a row."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str, option: str) -> Column:
        """The column with this name, or the only one that matches it in any case or in part."""
        wanted = name.strip().casefold()
        for found in (
            [c for c in self.columns if c.name == name.strip()],
            [c for c in self.columns if c.name.casefold() == wanted],
            [
                c
                for c in self.columns
                if re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", c.name.casefold())
            ],
        ):
            if len(found) == 1 and wanted:
                return found[0]
            if found:
                raise InputError(f"{option}: {name!r} could be any of {[c.name for c in found]}")
        raise InputError(f"{option}: there is no column {name!r} among {self.names}")


def _unique_names(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for j, given in enumerate(names):
        base = name = " ".join(re.sub(r"^'(?=[-+=@])", "", given).split()) or f"x{j}"
        copies = 1
        while name in seen:
            copies += 1
            name = f"{base}_{copies}"
        seen[name] = None
    return list(seen)


def _differ(found: dict[str, Reading]) -> Flags:
    first, last = found.get(".", found[min(found)]), found[min(found)]
    return np.asarray((first.numbers != last.numbers) & ~np.isnan(first.numbers))


def _read_columns(cells: list[Any], header: Header, decimal: str | None) -> list[Reading]:
    """Reads each column, and settles the decimal mark of doubtful ones from the others."""

    def first_reading(j: int) -> dict[str, Reading]:
        if not header.numeric[j] and is_date(str(cells[j][0])):
            filled = flags(pc.binary_length(cells[j]))
            return {"": Reading(np.full(len(filled), np.nan), filled)}
        plain = read_plain(cells[j]) if decimal != "," else None
        return readings(cells[j], decimal) if plain is None else {"": plain}

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        found = list(pool.map(first_reading, range(len(cells))))
    if decimal is None and any("," in f and (len(f) == 1 or _differ(f).any()) for f in found):
        # Commas are in play, so a column of values like 1.234 is no longer plain.
        found = [
            readings(c, None) if "" in f and n else f
            for f, c, n in zip(found, cells, header.numeric, strict=True)
        ]
    marks = {next(iter(f)) for f in found if len(f) == 1} - {""}
    for j, options in enumerate(found):
        if len(options) == 2 and len(marks) == 1:
            found[j] = {mark: options[mark] for mark in marks}
        elif len(options) == 2 and (doubtful := _differ(options)).any():
            raise InputError(
                f"{str(cells[j][int(doubtful.argmax())])!r} in column {header.names[j] or j!r} "
                "could hold a decimal mark or a thousands mark; pass --decimal , or --decimal ."
            )
    return [next(iter(options.values())) for options in found]


def _from_grid(grid: Grid, layout: Layout) -> Table:
    head = grid.head()
    header = find_header(head, grid.widths[:HEAD_ROWS].tolist(), layout.header)
    if not any(header.numeric) or header.first_data >= len(grid.widths):
        raise InputError("it holds no rows of numbers")
    cells = [column[header.first_data :] for column in grid.columns]
    read = _read_columns(cells, header, layout.decimal)
    lines = np.arange(header.first_data, len(grid.widths)) + 1
    blank, aside, row_like = sort_rows(cells, read, header, layout.totals)
    keep = ~(blank | aside)
    if not keep.any():
        raise InputError("it holds no rows of numbers")
    widths = grid.widths[header.first_data :]
    # Without separators to count, a short line does not say which cell is missing.
    ragged = keep & ((widths > len(cells)) | ((widths < len(cells)) & (grid.delimiter == " ")))
    if ragged.any():
        at = int(ragged.argmax())
        raise InputError(
            f"line {lines[at]} has {widths[at]} cells, but the table has {len(cells)} columns"
        )
    notes = (
        [] if any(header.names) else ["The file has no header, so columns are named by position."]
    )
    if aside.any():
        shown = ", ".join(map(str, lines[aside][:5])) + (", ..." if aside.sum() > 5 else "")
        notes.append(f"Skipped {aside.sum()} line(s) of notes, totals or no numbers: {shown}.")
    if not keep.all():
        cells = [column.filter(keep) for column in cells]
        read = [Reading(r.numbers[keep], r.is_text[keep]) for r in read]
    names = _unique_names(header.names)
    columns = [
        Column(names[j], r.numbers, r.is_text, cells[j], header.units[j], bool(header.names[j]))
        for j, r in enumerate(read)
    ]
    return Table(
        [c for c in columns if c.named or c.kind != "empty"],
        lines[keep],
        notes,
        lines[aside & (row_like | (lines < lines[keep].max(initial=0)))].tolist(),
    )


def _typed_column(name: str, array: Any, named: bool = True) -> Column:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    if any(is_kind(array.type) for is_kind in kinds):
        numbers = floats(array)
        return Column(name, numbers, np.zeros(len(array), dtype=bool), named=named)
    if pa.types.is_nested(array.type):
        array = pa.repeat("nested", len(array))
    cells = pc.fill_null(pc.cast(array, pa.string()), "")
    result = next(iter(readings(cells, ".").values()))
    return Column(name, result.numbers, result.is_text, cells)


def _read_parquet(file: BinaryIO) -> list[Column]:
    import pyarrow.parquet as pq

    table = pq.ParquetFile(file).read()
    return [
        _typed_column(name, array, not name.startswith("__index_level_"))
        for name, array in zip(_unique_names(table.column_names), table.columns, strict=True)
    ]


def _read_npy(file: BinaryIO) -> list[Column]:
    array = np.lib.format.read_array(file, allow_pickle=False)
    if array.dtype.names:
        return [_typed_column(name, pa.array(array[name].ravel())) for name in array.dtype.names]
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"expected rows and columns, got an array of shape {array.shape}")
    values = as_floats(array, "the array").reshape(len(array), -1)
    no_text = np.zeros(len(values), dtype=bool)
    return [Column(f"x{j}", column, no_text) for j, column in enumerate(values.T)]


def _read(file: BinaryIO, suffix: str, layout: Layout) -> Table:
    if suffix in (".parquet", ".pq", ".npy"):
        columns = _read_npy(file) if suffix == ".npy" else _read_parquet(file)
        return Table(columns, np.arange(len(columns[0].numbers)) + 1)
    if suffix in WORKBOOKS:
        return _from_grid(sheet_grid(file, layout.sheet), layout)
    stream = (
        pa.input_stream(file, compression=_COMPRESSIONS[suffix])
        if suffix in _COMPRESSIONS
        else file
    )
    data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"text is limited to {MAX_TEXT_BYTES:,} bytes; save it as Parquet or .npy")
    return _from_grid(text_grid(data, layout.delimiter), layout)


def read_table(path: PathLike, layout: Layout | None = None) -> Table:
    """Reads a table as people save it: with titles, units, notes, gaps and any common separator."""
    layout = layout or Layout()
    if layout.decimal not in (None, ".", ","):
        raise InputError(f"--decimal: expected . or , but got {layout.decimal!r}")
    if layout.delimiter is not None and len(layout.delimiter) != 1:
        raise InputError(f"--delimiter: expected one character, got {layout.delimiter!r}")
    with reading(path, "a table") as file:
        return _read(file, Path(path).suffix.lower(), layout)
