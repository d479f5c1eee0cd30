"""Columns that go along with each row, such as time stamps, and play no part in choosing it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from collocus._points import is_frame
from collocus.errors import InputError


def split_carried(
    samples: Any, carry: Sequence[Any] | Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The samples without the columns that are carried along, and those columns.

    They are the ones that ``carry`` names or holds, and a DataFrame's dates and times. Each is kept
    as numbers, or else as text in UTF-8.
    """
    columns = dict(carry) if isinstance(carry, Mapping) else {}
    names = [] if isinstance(carry, Mapping) else list(carry)
    known = list(samples.columns) if is_frame(samples) else []
    if missing := [name for name in names if name not in known]:
        raise InputError(f"carry: the samples have no column named {missing[0]!r}")
    if is_frame(samples):
        names += [
            name
            for name, dtype in samples.dtypes.items()
            if dtype.kind == "M" and name not in names
        ]
        columns |= {str(name): samples[name] for name in names}
        samples = samples.drop(columns=names) if names else samples
    return samples, {name: _storable(values) for name, values in columns.items()}


def _storable(values: Any) -> Any:
    if getattr(values, "dtype", np.dtype(object)).kind in "iuf":
        return np.array(values)
    return np.array([str(value).encode(errors="replace") for value in values])
