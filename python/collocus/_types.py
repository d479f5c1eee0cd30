"""Type aliases, and the conversions that every entry point shares."""

from __future__ import annotations

import inspect
import numbers
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from collocus.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Value: TypeAlias = float | Floats
PathLike: TypeAlias = str | os.PathLike[str]
Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"

_Array = TypeVar("_Array", bound=NDArray[Any])


def as_floats(values: object, name: str) -> Floats:
    """``values`` as aligned float64, copied only if it has to be. Masked entries become NaN."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"got {array.dtype}")
        array = array.astype(np.float64, copy=not array.flags.aligned)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name}: expected an array of real numbers: {error}") from None
    if type(array) is not np.ndarray:
        array = np.asarray(np.ma.filled(array, np.nan))
    return array


def as_count(value: object, name: str, least: int = 1) -> int:
    """``value`` as a whole number of at least ``least`` that fits the core's integers."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name}: expected a whole number, got {value!r}")
    if int(value) < least:
        raise InputError(f"{name}: must be at least {least}, got {value}")
    return min(int(value), 2**60)


def as_list(values: Any) -> list[Any]:
    """Several things, or one by itself."""
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """Python 3.14 would evaluate the annotations, whose names may exist only for type checkers."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.STRING).parameters
    return inspect.signature(function).parameters


def as_number(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise InputError(f"{name}: expected a number, got {value!r}")
    return float(value)


def as_seed(rng: Seed) -> int:
    """The core's seed: an integer unchanged, or one drawn from a generator."""
    if isinstance(rng, numbers.Integral):
        if not 0 <= int(rng) < 2**64:
            raise InputError(f"rng: a seed must be from 0 to 2**64 - 1, got {rng}")
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))
    except (TypeError, ValueError):
        raise InputError(f"rng: expected an integer or a Generator, got {rng!r}") from None


def read_only(array: _Array) -> _Array:
    view = array.view()
    view.flags.writeable = False
    return view


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(count))


def shaped(values: Floats, shape: tuple[int, ...]) -> Value:
    """``values`` in ``shape``, or as a float if that is ()."""
    return values.reshape(shape) if shape else float(values.item())
