"""Whether a row is at most, at least or equal to its right side, as files spell it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from collocus._types import Floats

AT_MOST, EQUAL, AT_LEAST = 1, 0, -1
EXPECTED = "<=, >= or =, or L, G or E"
_SPELLINGS = {
    AT_MOST: "<= < =< \u2264 \u2266 \u2a7d l le leq",
    AT_LEAST: ">= > => \u2265 \u2267 \u2a7e g ge geq",
    EQUAL: "= == e eq",
}
_SENSES = {word: sense for sense, words in _SPELLINGS.items() for word in words.split()}


def sense_of(word: str) -> int | None:
    """The sense that a word spells, if any. Spreadsheets need an apostrophe before ``=``."""
    return _SENSES.get("".join(word.lower().split()).removeprefix("'"))


class Rows(NamedTuple):
    """A dense or sparse matrix, with a right side and a sense for each row."""

    matrix: Any
    right: Floats
    senses: Any


def as_arguments(blocks: Iterable[Rows]) -> dict[str, Any]:
    """``A``, ``b``, ``A_eq`` and ``b_eq``, with the rows in the order of the blocks."""
    matrices, rights, signs = zip(*blocks, strict=True)
    right, senses = np.concatenate(rights), np.concatenate(signs)
    equal, rest = np.flatnonzero(senses == EQUAL), np.flatnonzero(senses != EQUAL)
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        whole: Any = np.vstack(matrices)
    else:
        from scipy import sparse

        whole = sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")
    return {
        "A": whole[rest] * senses[rest, None],
        "b": right[rest] * senses[rest],
        "A_eq": whole[equal],
        "b_eq": right[equal],
    }
