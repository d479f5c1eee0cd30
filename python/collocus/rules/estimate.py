"""``Estimate``: what a rule's runs say about the outputs over all the samples."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from collocus import _core
from collocus._points import in_order
from collocus._progress import progress
from collocus._types import Flags, Floats, Value, as_floats, as_number, read_only, shaped
from collocus.errors import InputError, UnsupportedWarning, naming_columns
from collocus.rules.samples import SampleSet

if TYPE_CHECKING:
    from collocus.rules.rule import Rule


def with_error(mean: Value, error: Value) -> str:
    if np.ndim(mean):
        return f"{np.size(mean)} values"
    mean, error = float(mean), float(error)
    digits = (
        6
        if not 0 < error < np.inf or not mean
        else np.floor(np.log10(abs(mean))) - np.floor(np.log10(error)) + 2
    )
    return f"{mean:.{int(np.clip(digits, 2, 15))}g} +- {error:.2g}"


@dataclass(frozen=True, repr=False)
class PowerMean:
    """(mean of y^m)^(1/m), and the half-width of its error bar."""

    mean: Value
    error: Value
    m: float

    def __repr__(self) -> str:
        return f"PowerMean({with_error(self.mean, self.error)}, m={self.m:g})"


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Each figure is a float for one output, or an array in the shape of one run's outputs."""

    rule: Rule
    source: SampleSet
    outputs: Floats
    """(k, outputs), whatever shape was given."""
    shape: tuple[int, ...]
    layout: dict[str, tuple[int, ...]] | None = None
    """Each named output's shape, in the order of the columns."""
    powers: Floats | None = None
    """For each column, the order of its mean, if a study declared power means."""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _ = self._fit  # Bad outputs are reported now, not on first use.

    def __getstate__(self) -> dict[str, Any]:
        """The compiled fit is left out of pickles, and made again on first use."""
        return {key: value for key, value in vars(self).items() if key != "_fit"}

    def __repr__(self) -> str:
        return f"Estimate({self.answer}, from {len(self.rule)} runs)"

    @property
    def answer(self) -> str:
        return with_error(self.mean, self.error)

    @property
    def output_names(self) -> tuple[str, ...] | None:
        return None if self.layout is None else tuple(self.layout)

    @cached_property
    def _mean_and_error(self) -> Floats:
        both = np.array([self._fit.mean, self._fit.error])
        for m in () if self.powers is None else np.unique(self.powers[self.powers != 1]):
            at = np.asarray(self.powers) == m
            with progress() as report:
                both[:, at] = _core.power_mean(
                    self.source, self.rule, self.outputs[:, at], m, report
                )
        return read_only(both)

    @cached_property
    def _fit(self) -> _core.Fit:
        with naming_columns(self.source.names), progress() as report:
            return _core.estimate(self.source, self.rule, self.outputs, report)

    @property
    def mean(self) -> Value:
        return shaped(self._mean_and_error[0], self.shape)

    @property
    def std(self) -> Value:
        return shaped(self._fit.std, self.shape)

    @property
    def error(self) -> Value:
        """A half-width: ``mean +- error`` holds the mean over all rows about 19 times in 20."""
        return shaped(self._mean_and_error[1], self.shape)

    @property
    def noise(self) -> Value:
        """The standard deviation of the part of the outputs that the surrogate treats as noise."""
        return shaped(self._fit.noise, self.shape)

    @property
    def quality(self) -> Value:
        """The share of the variance that the surrogate predicts when each run is left out."""
        return shaped(self._fit.quality, self.shape)

    @cached_property
    def table_error(self) -> Value | None:
        """The standard error that comes from having a finite table, with rows in time order.

        More runs do not lower it. It is None, for unknown, if the rows have weights.
        """
        if self.powers is None:
            with progress() as report:
                error = self._fit.table_error(self.source, report)
        else:
            scale = np.where(self.powers == 1, 1, self._mean_and_error[0] + 1e-300)
            raised = Estimate(
                self.rule, self.source, (self.outputs / scale) ** self.powers, scale.shape
            )
            error = np.asarray(raised.table_error, dtype=float) * scale / self.powers
        return None if np.isnan(error).any() else shaped(error, self.shape)

    def power_mean(self, m: float) -> PowerMean:
        """(mean of y^m)^(1/m), such as a damage-equivalent load with Wöhler exponent m."""
        m = as_number(m, "m")
        with progress() as report:
            mean, error = _core.power_mean(self.source, self.rule, self.outputs, m, report)
        return PowerMean(shaped(mean, self.shape), shaped(error, self.shape), m)

    def predict(self, x: object, *, strata: object = None) -> Value:
        """The surrogate's outputs at points (n, p), or at one point (p,).

        If the rule has strata, ``strata`` gives one label for all the points, or one for each.
        """
        names = self.source.names
        points = in_order(x, names, "x")
        single = points.ndim == (0 if len(names) == 1 else 1)
        if points.ndim > 2:
            raise InputError(f"x: expected one or two dimensions, got shape {points.shape}")
        if points.ndim < 2:
            points = points.reshape((1, -1) if single else (-1, 1))
        labels = [] if strata is None else [strata] * len(points) if np.isscalar(strata) else strata
        with naming_columns(names), progress() as report:
            values = self._fit.predict(points, self.source.stratum_numbers(labels), report)
        return shaped(values, self.shape if single else (len(points), *self.shape))

    def importance(self) -> Floats:
        """Each input's Shapley effect: its share of the variance, fair to correlated inputs.

        The shape is (p,) or (p, outputs). With strata, a last row holds the stratum's share.
        """
        with progress() as report:
            shares = self._fit.importance(self.source, report)
        return shares.reshape(len(shares), *self.shape)

    def _levels(self, kind: str, at: object, name: str) -> tuple[Value, Flags]:
        levels = as_floats(at, name)
        with progress() as report:
            values, supported = getattr(self._fit, kind)(self.source, levels.ravel(), report)
        shape = levels.shape + self.shape
        return shaped(values, shape), supported.reshape(shape).astype(bool)

    def _flagged(self, values: Value, supported: Flags, what: str) -> Value:
        if not supported.all():
            warnings.warn(
                f"{len(self.rule)} runs cannot support {np.count_nonzero(~supported)} of "
                f"{supported.size} {what}: they lie beyond the runs' outputs, or the surrogate is "
                f"poor (leave-one-out quality {np.min(self.quality):.2f}). Refine the rule.",
                UnsupportedWarning,
                stacklevel=3,
            )
        return values

    def quantile(self, q: object) -> Value:
        """Quantiles of the surrogate over all rows. Warns where the runs cannot support them."""
        return self._flagged(*self._levels("quantiles", q, "q"), "quantiles")

    def exceedance(self, t: object) -> Value:
        """The probability that an output is above ``t``. Warns where the runs cannot support it."""
        return self._flagged(*self._levels("exceedances", t, "t"), "exceedance probabilities")

    def quantile_with_support(self, q: object) -> tuple[Value, Flags]:
        """The quantiles, and in place of a warning, whether the runs support each."""
        return self._levels("quantiles", q, "q")

    def exceedance_with_support(self, t: object) -> tuple[Value, Flags]:
        """The probabilities, and in place of a warning, whether the runs support each."""
        return self._levels("exceedances", t, "t")

    def __iter__(self) -> Iterator[Estimate]:
        return (self[j] for j in range(self.outputs.shape[1]))

    def __getitem__(self, output: str | int) -> Estimate:
        """The estimate of one output, by name or position."""
        columns: Any = np.arange(self.outputs.shape[1])
        shape: tuple[int, ...] = ()
        if isinstance(output, numbers.Integral) and -len(columns) <= int(output) < len(columns):
            columns = columns[[output]]
        elif isinstance(output, str) and self.layout is not None and output in self.layout:
            ends = np.cumsum([np.prod(s, dtype=int) for s in self.layout.values()])
            columns = np.split(columns, ends)[list(self.layout).index(output)]
            shape = self.layout[output]
        else:
            raise InputError(
                f"there is no output {output!r} among {list(self.layout or ()) or len(columns)}"
            )
        powers = (
            None
            if self.powers is None or (self.powers[columns] == 1).all()
            else self.powers[columns]
        )
        return Estimate(
            self.rule, self.source, self.outputs[:, columns], shape, None, powers, self.notes
        )
