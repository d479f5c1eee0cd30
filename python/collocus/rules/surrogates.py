"""The compiled fit of a rule's outputs, which an estimate shares with the parts taken from it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from collocus import _core
from collocus._progress import progress
from collocus._types import Flags, Floats, Integers, read_only
from collocus.errors import InputError, naming_columns
from collocus.goals import Mean
from collocus.rules.samples import SampleSet

if TYPE_CHECKING:
    from collocus.rules.rule import Rule


MOST_WITH_CHEAP = 1_000
"""Each value is then fitted alone, twice, which takes a minute or two at this many."""


def goal_rows(kind: object, level: object, columns: object, subtracted: object = -1) -> Floats:
    """Goals as the core takes them, one to a row. The arguments are broadcast together."""
    parts = np.broadcast_arrays(
        *(np.asarray(x, dtype=float) for x in (kind, level, columns, subtracted))
    )
    return np.stack(parts, axis=-1).reshape(-1, 4)


class Surrogates:
    """Learned once. A pickle holds what was learned as plain numbers, not as a compiled type."""

    def __init__(
        self,
        rule: Rule,
        source: SampleSet,
        outputs: Floats,
        limits: Floats,
        widths: list[int],
        cheap: Surrogates | None = None,
    ) -> None:
        self.rule, self.source, self.limits, self.widths = rule, source, limits, widths
        self.outputs, self.cheap = read_only(outputs), cheap
        self._state: Floats | None = None
        self._means: dict[bool, Floats] = {}
        _ = self.fit  # Bad outputs are reported now, not on first use.

    def __getstate__(self) -> dict[str, Any]:
        kept = {key: value for key, value in vars(self).items() if key != "fit"}
        return kept | {"_state": self.fit.state() if self._state is None else self._state}

    @cached_property
    def fit(self) -> _core.Fit:
        with naming_columns(self.source.names), progress() as report:
            return _core.Fit(
                self.source,
                self.rule,
                self.outputs,
                self.limits,
                self.widths,
                None if self.cheap is None else self.cheap.fit,
                self._state,
                report,
            )

    @cached_property
    def varies(self) -> Flags:
        """Whether each column's runs differ by more than rounding."""
        return self.fit.varies()

    def each_alone(self, columns: Integers) -> Surrogates:
        """These columns, each fitted alone, as the helpers of a dearer simulator must be."""
        if len(columns) > MOST_WITH_CHEAP:
            raise InputError(
                f"cheap: {len(columns)} values are above its limit of {MOST_WITH_CHEAP}"
            )
        if max(self.widths) == 1 and np.array_equal(columns, np.arange(self.outputs.shape[1])):
            return self
        return Surrogates(
            self.rule,
            self.source,
            self.outputs[:, columns],
            self.limits[columns],
            [1] * len(columns),
        )

    def answers(self, source: SampleSet, goals: Floats, trust_constants: bool) -> Floats:
        """For each row of ``goals``: its value, its interval's ends, and 1 if it is supported."""
        if len(goals) == 0:
            return np.empty((0, 4))
        with naming_columns(source.names), progress() as report:
            return self.fit.answers(
                source, source is not self.source, goals, trust_constants, report
            )

    def means(self, source: SampleSet, columns: Integers, trust_constants: bool) -> Floats:
        """The answers for some columns' means, each worked out only once for the rule's samples."""
        if source is not self.source:
            return self.answers(source, goal_rows(Mean.kind, 0, columns), trust_constants)
        # Whether constants are trusted matters only if there are some.
        key = trust_constants or bool(self.varies[columns].all())
        known = self._means.setdefault(key, np.full((self.outputs.shape[1], 4), np.nan))
        missing = columns[np.isnan(known[columns, 3])]
        known[missing] = self.answers(source, goal_rows(Mean.kind, 0, missing), key)
        return known[columns]
