"""Turns what users pass as samples into the arrays that the core reads."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from collocus._points import checked_names, in_order, is_frame, values_and_names
from collocus._types import Floats, Integers, as_floats, as_number, default_names
from collocus.errors import InputError

Periods: TypeAlias = Mapping[Any, float] | None


@dataclass(frozen=True, eq=False)
class SampleSet:
    """Samples with all that is said about their rows and columns."""

    values: Floats | None
    """None for a loaded rule, whose file holds everything here but the values."""
    names: tuple[str, ...]
    periods: tuple[float, ...]
    weights: Floats | None = None
    strata: Integers | None = None
    stratum_names: tuple[Any, ...] = ()

    def stratum_numbers(self, labels: Any) -> Integers:
        numbers = {name: number for number, name in enumerate(self.stratum_names)}
        try:
            return np.array([numbers[_plain(label)] for label in labels], dtype=np.int32)
        except KeyError as error:
            raise InputError(f"strata: no stratum {error} among {list(numbers)}") from None

    def with_values(self, samples: object) -> SampleSet:
        """This set with ``samples`` for its values, or with its own if that is None."""
        if samples is None:
            if self.values is None:
                raise InputError("samples: this rule does not hold its samples; pass samples=")
            return self
        values = _as_table(in_order(samples, self.names, "samples"), "samples")
        if values.shape[1] != len(self.names):
            raise InputError(f"samples: expected {len(self.names)} columns, got {values.shape[1]}")
        return replace(self, values=values)


def _plain(label: object) -> object:
    """A label as a value that JSON can hold."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int | float) else str(label)


def _as_table(values: Floats, what: str) -> Floats:
    if values.ndim not in (1, 2):
        raise InputError(f"{what}: expected one or two dimensions, got shape {values.shape}")
    return values[:, None] if values.ndim == 1 else values


def _period_list(periods: Periods, names: tuple[str, ...]) -> tuple[float, ...]:
    result = [0.0] * len(names)
    if periods is not None and not isinstance(periods, Mapping):
        raise InputError(f"periods: expected a dict such as {{0: 360.0}}, got {periods!r}")
    for key, period in (periods or {}).items():
        if str(key) in names:
            column = names.index(str(key))
        elif isinstance(key, numbers.Integral) and -len(names) <= int(key) < len(names):
            column = int(key)
        else:
            raise InputError(f"periods: no column {key!r} among {list(names)}")
        result[column] = as_number(period, f"periods[{key!r}]")
        if not 0 < result[column] < np.inf:
            raise InputError(f"periods[{key!r}]: must be positive and finite, got {period}")
    return tuple(result)


def _number_strata(strata: object) -> tuple[Integers, tuple[Any, ...]]:
    """Numbers the labels in the order in which they first appear."""
    import pandas as pd

    labels = np.asarray(strata, dtype=None if hasattr(strata, "dtype") else object)
    if labels.ndim != 1 or labels.size == 0:
        raise InputError(f"strata: expected one label for each row, got shape {labels.shape}")
    codes, names = pd.factorize(labels)
    if codes.min() < 0:
        raise InputError(f"strata: row {codes.argmin()} has no label")
    return codes.astype(np.int32), tuple(map(_plain, names))


def _take_column(samples: Any, column: Hashable, name: str) -> tuple[Any, Any]:
    if not is_frame(samples) or column not in samples.columns:
        raise InputError(f"{name}: the samples have no column named {column!r}")
    return samples.drop(columns=column), samples[column]


def sample_set(samples: Any, weights: object, periods: Periods, strata: object) -> SampleSet:
    """Gathers the arguments of ``build_rule``. The core checks the values."""
    if hasattr(samples, "to_frame") and getattr(samples, "name", None) is not None:
        samples = samples.to_frame()
    if is_frame(samples) and isinstance(periods, Mapping):  # Before any column is taken out.
        every = tuple(map(str, samples.columns))
        periods = {n: p for n, p in zip(every, _period_list(periods, every), strict=True) if p}
    if isinstance(weights, str):
        samples, weights = _take_column(samples, weights, "weights")
    if isinstance(strata, str):
        samples, strata = _take_column(samples, strata, "strata")
    values, names = values_and_names(samples, "samples")
    values = _as_table(values, "samples")
    names = checked_names(
        names or default_names(values.shape[1]), values.shape[1], "the samples' names"
    )
    result = SampleSet(values, names, _period_list(periods, names))
    if weights is not None:
        row_weights = as_floats(weights, "weights").copy()
        if row_weights.ndim != 1:
            raise InputError(f"weights: expected one for each row, got shape {row_weights.shape}")
        result = replace(result, weights=row_weights)
    if strata is not None:
        codes, labels = _number_strata(strata)
        result = replace(result, strata=codes, stratum_names=labels)
    return result
