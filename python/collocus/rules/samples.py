"""Turns what users pass as samples into the arrays that the core reads."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from collocus._kinds import Kinds
from collocus._points import checked_names, in_order, is_frame, values_and_names
from collocus._types import Floats, Integers, as_floats, as_list, as_number, default_names
from collocus.errors import InputError
from collocus.laws import independent_blocks
from collocus.rules.columns import split_carried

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
    kinds: Kinds = field(default_factory=Kinds)
    carried: Mapping[str, Any] = field(default_factory=dict)
    """Columns that go along with each row, and play no part in choosing it."""
    lines: Integers | None = None
    """Each row's line in the file that it was read from."""
    blocks: int = 0
    """If not 0, the rows are this many equal and independent parts, and are not a time series."""

    @property
    def categorical(self) -> list[int]:
        return [j for j, name in enumerate(self.names) if name in self.kinds.categories]

    def points_from(self, points: Any, what: str) -> Floats:
        """The inputs of some points, in order and as numbers."""
        return in_order(self.kinds.encoded(points, what), self.names, what)

    def table_from(self, points: Any, what: str) -> Floats:
        """The same, with a row for each point."""
        values = _as_table(self.points_from(points, what), what)
        if values.shape[1] != len(self.names):
            raise InputError(f"{what}: expected {len(self.names)} columns, got {values.shape[1]}")
        return values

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
        return replace(self, values=self.table_from(samples, "samples"))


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


def _is_category(column: object) -> bool:
    return str(getattr(column, "dtype", "")) == "category"


def _row_weights(weights: object) -> Floats:
    values = as_floats(weights, "weights").copy()
    if values.ndim != 1:
        raise InputError(f"weights: expected one for each row, got shape {values.shape}")
    return values


def _with_origin(source: SampleSet, samples: Any) -> SampleSet:
    """Adds what a file's reader or a sampler says of where the rows came from."""
    n = len(np.asarray(source.values))
    carried = {
        **source.carried,
        **split_carried(None, getattr(samples, "carried", {}) if not is_frame(samples) else {})[1],
    }
    if short := [name for name, values in carried.items() if len(values) != n]:
        raise InputError(f"carry: {short[0]!r} needs a value for each of the {n} rows")
    blocks = independent_blocks(samples) if is_frame(samples) else 0
    lines = None if is_frame(samples) else getattr(samples, "lines", None)
    return replace(source, carried=carried, lines=lines, blocks=blocks)


def labels_from(points: Any, strata: Any, count: int) -> list[Any]:
    """A stratum's label for each point: from a column that ``strata`` names, or one for all."""
    if is_frame(points) and isinstance(strata, str) and strata in points.columns:
        return list(points[strata])
    labels = [strata] * count if np.isscalar(strata) else list(strata)
    if len(labels) != count:
        raise InputError(f"strata: expected a label for each of {count} rows, got {len(labels)}")
    return labels


def with_rows_of(source: SampleSet, samples: Any, weights: object, strata: object) -> SampleSet:
    """Other rows of the same inputs. They carry those of the old columns that they have."""
    values = source.table_from(samples, "samples")
    if isinstance(weights, str):
        weights = _take_column(samples, weights, "weights")[1]
    if (strata is None) != (source.strata is None):
        raise InputError("strata: the new rows need them if and only if the old ones have them")
    kept = [name for name in source.carried if is_frame(samples) and name in samples.columns]
    other = replace(
        source,
        values=values,
        weights=None if weights is None else _row_weights(weights),
        strata=None
        if strata is None
        else source.stratum_numbers(labels_from(samples, strata, len(values))),
        carried=split_carried(None, {name: samples[name] for name in kept})[1],
    )
    return _with_origin(other, samples)


def sample_set(
    samples: Any, weights: object, periods: Periods, strata: object, carry: Any = ()
) -> SampleSet:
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
    if isinstance(samples, Mapping) and any(map(_is_category, samples.values())):
        import pandas as pd

        samples = pd.DataFrame(samples)
    given = samples
    samples, carried = split_carried(
        samples, carry if isinstance(carry, Mapping) else as_list(carry)
    )
    kinds = Kinds.of(samples) if is_frame(samples) else getattr(samples, "kinds", Kinds())
    values, names = values_and_names(kinds.encoded(samples, "samples"), "samples")
    values = _as_table(values, "samples")
    names = checked_names(
        names or default_names(values.shape[1]), values.shape[1], "the samples' names"
    )
    result = _with_origin(
        SampleSet(values, names, _period_list(periods, names), kinds=kinds, carried=carried), given
    )
    if both := [names[j] for j in result.categorical if result.periods[j]]:
        raise InputError(f"periods: {both[0]!r} is categorical, so it cannot be an angle")
    if weights is not None:
        result = replace(result, weights=_row_weights(weights))
    if strata is not None:
        codes, labels = _number_strata(strata)
        result = replace(result, strata=codes, stratum_names=labels)
    return result
