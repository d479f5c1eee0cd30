"""Numbers as JSON can hold them, and back."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from collocus._types import Floats
from collocus.goals import Answer

Data: TypeAlias = dict[str, Any]


def plain(value: Any) -> Any:
    """Lists and floats, with None for what is not finite."""
    array = np.asarray(value, dtype=float)
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]


def interval(answer: Answer) -> Data:
    """An answer's value and ends. An end that is None is infinite."""
    return {key: plain(getattr(answer, key)) for key in ("value", "low", "high")}


def flat(answer: Answer) -> Data:
    """The same with a flat list for each, whatever the answer's shape."""
    return {key: plain(np.ravel(getattr(answer, key))) for key in ("value", "low", "high")}


def curve(answers: list[Answer]) -> Data:
    """The same, from several answers."""
    return {key: plain([getattr(a, key) for a in answers]) for key in ("value", "low", "high")}


def ends(data: Data) -> tuple[Floats, Floats, Floats]:
    """The value, low and high of an ``interval`` or a ``curve``, with their infinities restored."""
    value, low, high = (np.array(data[key], dtype=float) for key in ("value", "low", "high"))
    return value, np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)


def half_width(data: Data) -> float:
    _, low, high = ends(data)
    return float(high / 2 - low / 2)
