"""Points as users pass them: arrays, DataFrames, dicts or draws, with or without names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from collocus._types import Floats, as_floats, default_names
from collocus.errors import InputError


def checked_names(names: Sequence[str], d: int, what: str = "names") -> tuple[str, ...]:
    given = tuple(map(str, names))
    if len(given) != d:
        raise InputError(f"{what}: expected {d}, got {len(given)}")
    if repeated := [name for name, count in Counter(given).items() if count > 1]:
        raise InputError(f"{what}: {repeated[0]!r} is repeated")
    return given


def is_frame(points: object) -> bool:
    return hasattr(points, "columns") and hasattr(points, "iloc")


def _is_draws(points: object) -> bool:
    return hasattr(points, "points") and hasattr(points, "names")


def values_and_names(points: Any, what: str) -> tuple[Floats, tuple[str, ...] | None]:
    """The numbers, with a last axis over any names."""
    if _is_draws(points):
        return as_floats(points.points, what), tuple(points.names)
    if is_frame(points):
        if other := [name for name, dtype in points.dtypes.items() if dtype.kind not in "biuf"]:
            raise InputError(
                f"{what}: columns {other} are not numbers. Drop them, give them the dtype "
                "category, or name them in strata= or carry="
            )
        values = as_floats(points.to_numpy(dtype=np.float64, na_value=np.nan), what)
        return values, tuple(map(str, points.columns))
    if isinstance(points, Mapping):
        columns = [as_floats(column, f"{what}[{name!r}]") for name, column in points.items()]
        if len(shapes := {column.shape for column in columns}) != 1:
            raise InputError(f"{what}: expected columns of one length, got shapes {sorted(shapes)}")
        return np.stack(columns, axis=-1), tuple(map(str, points))
    if hasattr(points, "contains") and hasattr(points, "names"):
        raise InputError(f"{what}: this is a region; draw from it with collocus.sample first")
    return as_floats(points, what), None


def in_order(points: Any, names: Sequence[str], what: str) -> Floats:
    """The numbers, with named columns put in the order of ``names``, and others left out.

    Columns are matched by position only if one side has no names of its own.
    """
    if type(points) is np.ndarray:
        return as_floats(points, what)
    if hasattr(points, "iloc") and not is_frame(points) and any(n in points for n in names):
        points = points.to_dict()  # One row of a frame.
    if not (_is_draws(points) or is_frame(points) or isinstance(points, Mapping)):
        return values_and_names(points, what)[0]
    keys = list(points.names if _is_draws(points) else points)
    place = {str(key): j for j, key in enumerate(keys)}
    if missing := [name for name in names if name not in place]:
        unnamed = default_names(len(names)) in (tuple(names), tuple(place))
        if not unnamed and any(isinstance(key, str) for key in keys):
            raise InputError(f"{what}: no columns {missing} among {list(place)}")
        return values_and_names(points, what)[0]
    order = [place[name] for name in names]
    if _is_draws(points):
        return as_floats(points.points[:, order], what)
    chosen = (
        points.iloc[:, order] if is_frame(points) else {keys[j]: points[keys[j]] for j in order}
    )
    return values_and_names(chosen, what)[0]


def as_points(points: Any, names: Sequence[str]) -> Floats:
    """One point (d,) or many (n, d)."""
    array = in_order(points, names, "points")
    if array.ndim not in (1, 2) or array.shape[-1] != len(names):
        raise InputError(f"points: expected shape (n, {len(names)}), got {array.shape}")
    return array
