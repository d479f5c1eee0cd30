"""The time stamps of a table's rows, packed small enough for a study's settings to hold."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from collocus.errors import InputError


def packed(heading: str, texts: list[str]) -> dict[str, str]:
    data = zlib.compress(json.dumps(texts).encode())
    return {"heading": heading, "zlib": base64.b64encode(data).decode()}


def add_to(rows: Iterable[dict[str, Any]], stamps: Mapping[str, str]) -> None:
    """Puts each stamp first among what its row carries."""
    try:
        texts = json.loads(zlib.decompress(base64.b64decode(stamps["zlib"])))
    except (ValueError, zlib.error) as error:
        raise InputError(f"the study's time stamps are damaged: {error}") from None
    for row in rows:
        if row["row"] is not None:
            row["carried"] = {stamps["heading"]: texts[row["row"]]} | row["carried"]
