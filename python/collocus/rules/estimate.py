"""``Estimate``: what a rule's runs say about the outputs over all the samples."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from collocus import goals
from collocus._notebook import html_table
from collocus._progress import progress
from collocus._types import (
    Flags,
    Floats,
    Integers,
    Seed,
    Value,
    as_count,
    as_floats,
    as_seed,
    read_only,
    shaped,
)
from collocus.errors import InputError, UnsupportedWarning, listing, naming_columns
from collocus.goals import Answer, Goal, GoalLike, Goals, as_goal, as_goals, with_error
from collocus.rules.elsewhere import other_table
from collocus.rules.failing import FailingPart, failing_part
from collocus.rules.importance import STRATUM, Groups, Importances, number_groups
from collocus.rules.outputs import UNNAMED, Layout, Limits
from collocus.rules.samples import SampleSet, labels_from
from collocus.rules.surrogates import Surrogates, goal_rows
from collocus.rules.widening import widened

if TYPE_CHECKING:
    from collocus.rules.rule import Rule


@dataclass(frozen=True, repr=False)
class PowerMean:
    """(mean of y^m)^(1/m), and a half-width about it that covers its 95% interval."""

    mean: Value
    error: Value
    m: float

    def __repr__(self) -> str:
        return f"PowerMean({with_error(self.mean, self.error)}, m={self.m:g})"


def _answer(rows: Floats, shape: tuple[int, ...], failing: FailingPart | None) -> Answer:
    value, low, high = (shaped(read_only(rows[:, i]), shape) for i in range(3))
    supported = rows[:, 3].reshape(shape) > 0
    unknown = 0.0 if failing is None else failing.share
    return Answer(value, low, high, supported if shape else bool(supported), unknown)


def _oriented(goal: Goal, rows: Floats) -> Floats:
    """The core answers a shortfall as an exceedance, which is its complement."""
    is_shortfall = isinstance(goal, goals.Shortfall)
    return np.c_[1 - rows[:, [0, 2, 1]], rows[:, 3]] if is_shortfall else rows


def _unseen_categories(rule: Rule, source: SampleSet) -> tuple[str, ...]:
    notes = []
    for j in source.categorical:
        name, rows = source.names[j], np.asarray(source.values)[:, j]
        rows = rows if source.weights is None else rows[source.weights > 0]
        if len(unseen := np.setdiff1d(rows, rule.nodes[:, j])):
            labels = listing([str(label) for label in source.kinds.decoded(name, unseen)])
            notes.append(
                f"No run has {name} = {labels}, so the outputs there are a guess. Refine the rule."
            )
    return tuple(notes)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """The outputs' surrogates, and what they give over all the rows. ``Rule.estimate`` makes one.

    Each figure is a float for one output, or an array in the shape of one run's outputs.
    ``estimate["name"]`` or ``estimate[0]`` is the estimate of one output, from the same fit.
    """

    surrogates: Surrogates
    source: SampleSet
    """The rows that the answers are for."""
    layout: Layout
    columns: Integers
    """Those of the surrogates that this estimate covers."""
    powers: Floats | None = None
    """For each column, the order of its mean, if a study declared power means."""
    notes: tuple[str, ...] = ()
    failing: FailingPart | None = None
    """The part of the inputs where runs fail, if they cluster. Every interval allows for it."""

    @classmethod
    def fit(
        cls,
        rule: Rule,
        source: SampleSet,
        y: Floats,
        layout: Layout,
        limits: Limits,
        cheap: Estimate | None = None,
    ) -> Estimate:
        """Learns the surrogates of ``y``, which has a row for each node and is not copied."""
        if cheap is not None and not isinstance(cheap, Estimate):
            raise InputError(
                f"cheap: expected the Estimate of the cheap model's runs, got {cheap!r}"
            )
        helper = (
            None
            if cheap is None
            else cheap.surrogates.each_alone(cheap.columns[layout.matching(cheap.layout)])
        )
        surrogates = Surrogates(rule, source, y, layout.limits(limits), layout.widths, helper)
        failing = failing_part(rule, source)
        return cls(
            surrogates,
            source,
            layout,
            np.arange(layout.size),
            notes=(*_unseen_categories(rule, source), *[str(failing)] * (failing is not None)),
            failing=failing,
        )

    def on(
        self,
        samples: object,
        *,
        weights: object = None,
        strata: object = None,
        rng: Seed = 0,
        draws: int = 100_000,
    ) -> Estimate:
        """Answers for another table from the same runs, such as a second site or a changed law.

        The intervals widen where the new rows lie beyond the runs, and ``refine`` adds runs there.

        Args:
            samples: As for ``build_rule``, with the same inputs. Angles and categories stay so.
            weights: As for ``build_rule``.
            strata: Each new row's label or a column of them, if the old rows had strata.
            rng: The seed, if the samples are to be drawn.
            draws: How many rows to draw then.

        Returns:
            The estimate over the new rows, from the same fit.

        Raises:
            InputError: An input is missing, or has a category or a stratum that no run has seen.
        """
        source = other_table(self.surrogates.source, samples, weights, strata, as_seed(rng), draws)
        failing = failing_part(self.rule, self.surrogates.source, source)
        notes = [note for note in self.notes if note != str(self.failing)]
        notes += [str(failing)] * (failing is not None)
        other = replace(self, source=source, failing=failing, notes=tuple(notes))
        _ = other.headline  # Bad rows are reported now, not on first use.
        return other

    def __repr__(self) -> str:
        return f"Estimate({self.answer}, from {len(self.rule)} runs)"

    def _repr_html_(self) -> str:
        names = [
            name + (f"[{i}]" if width > 1 else "")
            for name, width in zip(self.output_names or [UNNAMED], self.layout.widths, strict=True)
            for i in range(width)
        ]
        found, word = self.headline, "mean" if self.powers is None else "mean or power mean"
        figures = {word: found.value, "95% low": found.low, "95% high": found.high}
        columns = {key: np.ravel(x) for key, x in (figures | {"quality": self.quality}).items()}
        caption = " ".join([f"Estimate from {len(self.rule)} runs.", *self.notes])
        return html_table(caption, {"output": names, **columns})

    @property
    def rule(self) -> Rule:
        """The rule whose nodes were run."""
        return self.surrogates.rule

    @property
    def outputs(self) -> Floats:
        """The runs' outputs as (k, values), whatever shape was given."""
        return self.surrogates.outputs[:, self.columns]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one run's outputs."""
        return self.layout.shape

    @property
    def output_names(self) -> tuple[str, ...] | None:
        """The outputs' names, or None if they have none."""
        return None if self.layout.named is None else tuple(self.layout.named)

    @property
    def answer(self) -> str:
        """The mean and its error, as text."""
        return (
            f"{self.layout.size} values"
            if self.layout.size > 1
            else with_error(*np.ravel([self.mean, self.error]))
        )

    def of(self, goal: GoalLike) -> Answer:
        """Answers a goal over all the rows.

        Args:
            goal: One from ``collocus.goals``, or its text, such as ``"q99(load)"``.

        Returns:
            Its best estimate, with a 95% interval.

        Raises:
            InputError: The goal names no output, or a power mean meets a negative one.
        """
        goal = self.layout.resolved(as_goal(goal))
        rows, shape = self._goal_rows(goal)
        columns = rows[:, 2].astype(int)
        # A constant beside outputs that vary, such as a time axis, is believed unless it is named.
        beside = self.surrogates.varies if goal.output is None else self.surrogates.varies[columns]
        if type(goal) is goals.Mean:
            found = self.surrogates.means(self.source, columns, bool(beside.any()))
        else:
            trusted = bool(beside.any()) and not isinstance(goal, goals.Difference)
            found = self.surrogates.answers(self.source, rows, trusted)
        return _answer(_oriented(goal, self._widened(found, rows)), shape, self.failing)

    def of_many(self, asked: Goals) -> list[Answer]:
        """Answers several goals at once, which is much quicker for the points of a curve.

        Many goals share their draws, so an answer can differ slightly from that of ``of``. An
        output that is the same in every run is never taken to be constant.

        Args:
            asked: The goals, or their texts.

        Returns:
            An answer for each, in their order.

        Raises:
            InputError: As for ``of``.
        """
        wanted = [self.layout.resolved(goal) for goal in as_goals(asked)]
        parts = [self._goal_rows(goal) for goal in wanted]
        rows = np.vstack([np.empty((0, 4)), *(rows for rows, _ in parts)])
        found = self.surrogates.answers(self.source, rows, trust_constants=False)
        found = self._widened(found, rows)
        pieces = np.split(found, np.cumsum([len(rows) for rows, _ in parts]))
        return [
            _answer(_oriented(goal, piece), shape, self.failing)
            for goal, piece, (_, shape) in zip(wanted, pieces, parts, strict=False)
        ]

    def _goal_rows(self, goal: Goal) -> tuple[Floats, tuple[int, ...]]:
        """A resolved goal as the core takes it, and the shape of its answer."""
        own, shape = self.layout.select(goal.output)
        other = (
            self.columns[self.layout.select(goal.b)[0]]
            if isinstance(goal, goals.Difference)
            else -1
        )
        return goal_rows(goal.kind, goal.level, self.columns[own], other), shape

    def _answers(self, rows: Floats) -> Floats:
        return self.surrogates.answers(self.source, rows, bool(self.surrogates.varies.any()))

    def _widened(self, found: Floats, rows: Floats) -> Floats:
        """Allows for any part of the inputs where runs fail."""
        if self.failing is None or not len(rows):
            return found
        fit, source, some = self.surrogates, self.source, self.failing.rows
        used = np.unique(rows[:, 2:][rows[:, 2:] >= 0]).astype(int)
        strata = np.empty(0, np.int32) if source.strata is None else source.strata[some]
        with progress() as report:
            values = fit.fit.predict(np.asarray(source.values)[some], strata, used.tolist(), report)
        share, runs = self.failing.high, fit.outputs[:, used]
        return widened(found, rows, share, used, runs, values, fit.limits, self._answers)

    @cached_property
    def headline(self) -> Answer:
        """The answer behind ``mean``: each output's mean, or its power mean if a study has one."""
        found = np.empty((len(self.columns), 4))
        orders = np.ones(len(found)) if self.powers is None else self.powers
        plain, varies = orders == 1, bool(self.surrogates.varies.any())
        found[plain] = self.surrogates.means(self.source, self.columns[plain], varies)
        found[~plain] = self._answers(
            goal_rows(goals.PowerMean.kind, orders[~plain], self.columns[~plain])
        )
        kinds = np.where(plain, goals.Mean.kind, goals.PowerMean.kind)
        found = self._widened(found, goal_rows(kinds, orders, self.columns))
        return _answer(found, self.shape, self.failing)

    @property
    def mean(self) -> Value:
        """The best estimate of the mean over all rows. ``rule.mean(y)`` is the weighted sum."""
        return self.headline.value

    @property
    def error(self) -> Value:
        """A half-width: ``mean +- error`` covers the mean's 95% interval."""
        return self.headline.error

    @cached_property
    def std(self) -> Value:
        """The best estimate of the standard deviation over all rows."""
        return self.of(goals.Std()).value

    @property
    def noise(self) -> Value:
        """The standard deviation of the part of the outputs that the surrogate treats as noise."""
        return shaped(self.surrogates.fit.noise[self.columns], self.shape)

    @property
    def quality(self) -> Value:
        """The share of the variance that the surrogate predicts when each run is left out.

        It is lowered to allow for the surrogate's form having been chosen on all the runs.
        """
        return shaped(self.surrogates.fit.quality[self.columns], self.shape)

    @property
    def _is_other(self) -> bool:
        return self.source is not self.surrogates.source

    @cached_property
    def table_error(self) -> Value | None:
        """The standard error that comes from having a finite table, with rows in time order.

        More runs do not lower it. It is None, for unknown, if the rows have weights.
        """
        orders = np.ones(len(self.columns)) if self.powers is None else self.powers
        with progress() as report:
            error = self.surrogates.fit.table_error(
                self.source, self._is_other, self.columns.tolist(), orders, report
            )
        return None if np.isnan(error).any() else shaped(error, self.shape)

    def power_mean(self, m: float) -> PowerMean:
        """(mean of y^m)^(1/m), such as a damage-equivalent load with Wöhler exponent ``m``."""
        found = self.of(goals.PowerMean(m))
        return PowerMean(found.value, found.error, float(m))

    def predict(self, x: object, *, strata: object = None) -> Value:
        """Runs the surrogate.

        Args:
            x: Points (n, p), or one point (p,).
            strata: If the rule has strata, one label for all the points, or one for each.

        Returns:
            The outputs at each point, without the simulator's noise.
        """
        names = self.source.names
        points = self.source.points_from(x, "x")
        single = points.ndim == (0 if len(names) == 1 else 1)
        if points.ndim > 2:
            raise InputError(f"x: expected one or two dimensions, got shape {points.shape}")
        if points.ndim < 2:
            points = points.reshape((1, -1) if single else (-1, 1))
        labels = [] if strata is None else [strata] * len(points) if np.isscalar(strata) else strata
        with naming_columns(names), progress() as report:
            values = self.surrogates.fit.predict(
                points, self.source.stratum_numbers(labels), self.columns.tolist(), report
            )
        return shaped(values, self.shape if single else (len(points), *self.shape))

    def predict_range(self, x: object, *, strata: object = None) -> tuple[Floats, Floats]:
        """The ends of the surrogate's 95% interval at some points.

        Args:
            x: Points (n, p).
            strata: If the rule has strata, one label for all the points, or one for each.

        Returns:
            The lower ends and the upper ones, each with a row for each point.
        """
        points = self.source.table_from(x, "x")
        labels = [] if strata is None else labels_from(x, strata, len(points))
        numbers = self.source.stratum_numbers(labels)
        with naming_columns(self.source.names), progress() as report:
            fit = self.surrogates.fit
            found = [fit.predict_range(points, numbers, j, report) for j in self.columns.tolist()]
        low, high = np.transpose(found).reshape(2, len(points), *self.shape)
        return low, high

    def left_out(self) -> Floats:
        """Each run's outputs as the other runs predict them, with a row for each run."""
        found = self.surrogates.fit.left_out(self.columns.tolist())
        return found.reshape(len(found), *self.shape)

    def from_fewer(self, rule: Rule, positions: Integers) -> Estimate:
        """Fits these outputs afresh to the runs at ``positions``, whose subset is ``rule``."""
        old, columns = self.surrogates, self.columns
        cheap = old.cheap and old.cheap.each_alone(columns)
        y, limits = self.outputs[positions], old.limits[columns]
        fewer = Surrogates(rule, old.source, y, limits, self.layout.widths, cheap)
        return replace(self, surrogates=fewer, columns=np.arange(len(columns)))

    def _importances(
        self, groups: Groups, intervals: bool
    ) -> tuple[tuple[str, ...], tuple[Floats, ...]]:
        inputs = (*self.source.names, *([] if self.source.strata is None else [STRATUM]))
        names, numbers = number_groups(groups, inputs)
        with progress() as report:
            return names, self.surrogates.fit.importances(
                self.source, self._is_other, numbers, self.columns.tolist(), intervals, report
            )

    def importance(self, groups: Groups = None) -> Floats:
        """The shares of ``importances`` alone, which is quicker.

        The shape is (p,) or (p, outputs). With strata, a last row holds the stratum's share.
        """
        names, (shares, *_) = self._importances(groups, intervals=False)
        return shares.reshape(len(names), *self.shape)

    def importances(self, groups: Groups = None) -> Importances:
        """Each input's Shapley effect: its share of the variance, fair to correlated inputs.

        Args:
            groups: Inputs to count together, such as ``{"waves": ["hs", "tz"]}``. The groups come
                first in the result, and then each input that is in none.

        Returns:
            The shares with their 95% intervals, and the share that is unexplained.
        """
        names, (*parts, unexplained) = self._importances(groups, intervals=True)
        shares, low, high = (part.reshape(len(names), *self.shape) for part in parts)
        return Importances(names, shares, low, high, shaped(unexplained, self.shape))

    def _levels(self, kinds: int | list[int], levels: Floats) -> tuple[Value, Flags]:
        rows = goal_rows(np.reshape(kinds, (-1, 1)), levels.reshape(-1, 1), self.columns)
        answers = self._widened(self._answers(rows), rows)
        found = _answer(answers, levels.shape + self.shape, self.failing)
        return found.value, np.asarray(found.supported)

    def quantile_with_support(self, q: object) -> tuple[Value, Flags]:
        """The quantiles at ``q``, and in place of a warning, ``Answer.supported`` for each."""
        levels = as_floats(q, "q")
        ends: dict[float, int] = {0: goals.Minimum.kind, 1: goals.Maximum.kind}
        return self._levels([ends.get(level, goals.Quantile.kind) for level in levels.flat], levels)

    def exceedance_with_support(self, t: object) -> tuple[Value, Flags]:
        """The probabilities above ``t``, and in place of a warning, whether each is supported."""
        return self._levels(goals.Exceedance.kind, as_floats(t, "t"))

    def _flagged(self, values: Value, supported: Flags, what: str) -> Value:
        if not supported.all():
            warnings.warn(
                f"{len(self.rule)} runs cannot support {np.count_nonzero(~supported)} of "
                f"{supported.size} {what}: their intervals are wide (the surrogate's leave-one-out "
                f"quality is {np.min(self.quality):.2f}). See them with of(goal), or refine.",
                UnsupportedWarning,
                stacklevel=3,
            )
        return values

    def quantile(self, q: object) -> Value:
        """The quantiles at one or more probabilities ``q``. It warns of any that is unsupported."""
        return self._flagged(*self.quantile_with_support(q), "quantiles")

    def exceedance(self, t: object) -> Value:
        """The probability of an output above each ``t``. It warns of any that is unsupported."""
        return self._flagged(*self.exceedance_with_support(t), "exceedance probabilities")

    def refine(self, extra: int, goal: Goals = None) -> Rule:
        """Chooses more runs, from what these have shown.

        About one in five explores, far from the others. None lies where runs have failed.

        Args:
            extra: How many rows to add. There are fewer only if the samples run out.
            goal: What they are for: a goal, or a list of them. By default, the mean and the whole
                distribution of every output.

        Returns:
            The old nodes in their order, then the new rows, all weighed afresh. A node's weight may
            be zero, and it still informs the surrogate. If the rule declares noise, a row may come
            again, to be run with another seed.
        """
        wanted = [self.layout.resolved(goal) for goal in as_goals(goal)]
        orders = np.ones(len(self.columns)) if self.powers is None else self.powers
        kinds = np.where(orders == 1, goals.Mean.kind, goals.PowerMean.kind)
        rows = [self._goal_rows(goal)[0] for goal in wanted] or [
            goal_rows(kinds, orders, self.columns)
        ]
        with naming_columns(self.source.names), progress() as report:
            found = self.surrogates.fit.refine(
                self.source,
                self._is_other,
                as_count(extra, "extra", least=0),
                np.vstack(rows),
                report,
            )
        return self.rule.built(found, "kernel", self.source, self.rule.noise, warn=False)

    def by_output(self) -> dict[str, Estimate]:
        """The estimate of each named output, or this one under the name "output"."""
        return {name: self[name] for name in self.output_names or ()} or {UNNAMED: self}

    def __iter__(self) -> Iterator[Estimate]:
        return (self[j] for j in range(len(self.columns)))

    def __getitem__(self, output: str | int) -> Estimate:
        own, shape = self.layout.select(output)
        plain = self.powers is None or (self.powers[own] == 1).all()
        powers = None if self.powers is None or plain else self.powers[own]
        return replace(self, layout=Layout(shape), columns=self.columns[own], powers=powers)
