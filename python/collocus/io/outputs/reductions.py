"""Series: the axis that they lie along, and reducing one to a number."""

from __future__ import annotations

import re

import numpy as np

from collocus._types import Floats

_UNEVEN = 1.02  # Steps that differ by less than this factor differ only by rounding.


def is_axis_name(name: str) -> bool:
    """Whether a name says that its series holds times, frequencies, places or steps."""
    words = "time|times|freq|frequency|step|iter|iteration|t|x|z"
    return bool(re.fullmatch(rf"(?i:{words})(\s?[(\[].*|_(?i:m?s|hz|h|m))?", name))


def is_rising(values: Floats) -> bool:
    """Whether the values can be an axis. A solver may write one step twice."""
    return bool(np.all(np.diff(values) >= 0) and (len(values) == 1 or values[-1] > values[0]))


def reduced(values: Floats, reduction: str, axis: Floats | None = None) -> float:
    """One number. A mean along an uneven ``axis`` weighs each value by the span that it covers."""
    if reduction in ("first", "last"):
        return float(values[0 if reduction == "first" else -1])
    if reduction != "mean":
        return float(values.max() if reduction == "max" else values.min())
    if axis is not None and len(axis) > 2:
        steps = np.diff(axis)
        if steps.max() > _UNEVEN * steps.min():
            return float(np.trapezoid(values, axis) / steps.sum())
    return float(values.mean())
