"""A text file of any size, read in blocks of whole lines from its end."""

from __future__ import annotations

import codecs
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from collocus.errors import InputError
from collocus.io.files import decode

BLOCK = 1 << 17  # Bytes. A block of this size stays in the processor's cache.
MAX_LINE = 16_000_000  # Bytes, which hold a series of half a million values.
MAX_WHOLE = 500_000_000  # Bytes. Parsing takes about ten times as much memory.
_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\([A-Z])")


def as_text(data: bytes) -> str:
    """Without a terminal's colours, and with every kind of line end as a line feed."""
    data = data.removeprefix(codecs.BOM_UTF8)
    text = data.decode("ascii") if data.isascii() else decode(data)
    return _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def quoted(line: str) -> str:
    """A line as a message shows it."""
    return repr(line.strip()[:200])


class Text:
    """A file in an encoding that leaves ASCII as it is.

    Attributes:
        size: Its length in bytes.
        tail: Its last lines, of which at least one is not blank unless the file is.
        is_short: Whether the tail is all of it.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, file.seek(0, os.SEEK_END)
        tail, self.is_short = b"", self.size <= BLOCK
        for tail in self.blocks():
            if not tail.isspace():
                break
        self.tail = as_text(tail)

    def blocks(self) -> Iterator[bytes]:
        """Runs of whole lines, the last run first."""
        end, size = self.size, BLOCK
        while end > 0:
            start = self.file.seek(max(0, end - size))
            block = self.file.read(end - start)
            cut = start and (block.find(b"\n", 0, -2) + 1 or block.find(b"\r", 0, -2) + 1)
            if cut or not start:
                yield block[cut:]
                end, size = start + cut, BLOCK
            elif (size := 2 * size) > 2 * MAX_LINE:
                raise InputError(f"it has a line of more than {MAX_LINE:,} bytes")

    def whole(self) -> str:
        """All the text, for the forms that cannot be read in blocks."""
        if self.size > MAX_WHOLE:
            raise InputError(f"a table or JSON is limited to {MAX_WHOLE:,} bytes")
        return self.start(self.size)

    def start(self, size: int = BLOCK) -> str:
        """The first ``size`` bytes."""
        if self.is_short:
            return self.tail
        self.file.seek(0)
        return as_text(self.file.read(size))


@contextmanager
def text_of(file: BinaryIO) -> Iterator[Text]:
    """The file, or a copy in UTF-8 if it is in UTF-16, which cannot be searched as bytes."""
    if file.read(2) not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        yield Text(file)
        return
    file.seek(0)
    with tempfile.TemporaryFile() as copy, io.TextIOWrapper(file, "utf-16") as source:
        shutil.copyfileobj(source, codecs.getwriter("utf-8")(copy))
        yield Text(copy)
