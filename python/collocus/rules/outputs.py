"""The outputs of a rule's runs: their names, shapes and limits, and which columns a goal means."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from collocus._types import Floats, Integers, as_floats, as_number
from collocus.errors import InputError
from collocus.goals import EXAMPLES, Difference, Goal, Mean, Output

UNNAMED = "output"
"""What an output is called if it has no name."""

Pair: TypeAlias = tuple[float | None, float | None]
Limits: TypeAlias = Pair | Mapping[Any, Pair] | None


@dataclass(frozen=True)
class Layout:
    """How one run's outputs lie in a row of columns."""

    shape: tuple[int, ...]
    """Of the outputs together."""
    named: Mapping[str, tuple[int, ...]] | None = None
    """Each named output's shape, in the order of the columns."""

    @classmethod
    def of_named(cls, shapes: Mapping[str, tuple[int, ...]]) -> Layout:
        """Named outputs lie side by side. A lone one that is called ``UNNAMED`` has no name."""
        if list(shapes) == [UNNAMED]:
            return cls(shapes[UNNAMED])
        return cls((sum(map(math.prod, shapes.values())),), dict(shapes))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def widths(self) -> list[int]:
        return [math.prod(shape) for shape in (self.named or {UNNAMED: self.shape}).values()]

    def select(self, output: Output) -> tuple[Integers, tuple[int, ...]]:
        """The columns of an output, by name or position, and its shape. None selects them all."""
        if output is None or (self.named is None and output == UNNAMED):
            return np.arange(self.size), self.shape
        if isinstance(output, numbers.Integral) and -self.size <= int(output) < self.size:
            return np.array([int(output) % self.size]), ()
        if isinstance(output, str) and self.named is not None and output in self.named:
            place = list(self.named).index(output)
            first = sum(self.widths[:place])
            return np.arange(first, first + self.widths[place]), self.named[output]
        raise InputError(
            f"there is no output {output!r} among {list(self.named or ()) or self.size}"
        )

    def resolved(self, goal: Goal) -> Goal:
        """The goal, checked against the outputs. The mean of "a-b" becomes a difference."""
        names, text = self.named or {}, goal.output
        if isinstance(goal, Mean) and isinstance(text, str) and text not in names:
            cuts = [
                (text[:i].strip(), text[i + 1 :].strip()) for i, c in enumerate(text) if c == "-"
            ]
            pairs = [(a, b) for a, b in cuts if a in names and b in names]
            goal = Difference(*pairs[0]) if len(pairs) == 1 else goal
        try:
            shape = self.select(goal.output)[1]
            other = self.select(goal.b)[1] if isinstance(goal, Difference) else shape
        except InputError as error:
            raise InputError(f"goal {goal}: {error}. Goals are written like {EXAMPLES}") from None
        if other != shape:
            raise InputError(f"goal {goal}: the outputs have different shapes, {shape} and {other}")
        return goal

    def matching(self, cheap: Layout) -> Integers:
        """The columns of a cheap model's outputs that stand for these, in their order."""
        if self.named is not None and cheap.named is not None:
            if self.named.items() <= cheap.named.items():
                return np.concatenate([cheap.select(name)[0] for name in self.named])
        elif self.size == cheap.size and (self.size == 1 or self.named == cheap.named):
            return np.arange(self.size)
        ours, theirs = (side.named or f"of shape {side.shape}" for side in (self, cheap))
        raise InputError(f"cheap: its outputs are {theirs}, but the model's are {ours}")

    def limits(self, given: Limits) -> Floats:
        """A row of (low, high) for each column."""
        result = np.tile([-np.inf, np.inf], (self.size, 1))
        for output, pair in checked_limits(given).items():
            try:
                result[self.select(output)[0]] = pair
            except InputError as error:
                raise InputError(f"limits: {error}") from None
        return result


def checked_limits(given: Limits) -> dict[Output, tuple[float, float]]:
    """Limits by output, where None stands for all. An end that is None becomes infinite."""
    result: dict[Output, tuple[float, float]] = {}
    by_output = given if isinstance(given, Mapping) else {} if given is None else {None: given}
    for output, pair in by_output.items():
        if isinstance(pair, str) or np.shape(np.asarray(pair, dtype=object)) != (2,):
            raise InputError(
                f"limits: expected (low, high), or a dict of them by name, got {pair!r}"
            )
        low, high = (
            end if value is None else as_number(value, "limits")
            for value, end in zip(pair, (-math.inf, math.inf), strict=True)
        )
        if not low < high:
            raise InputError(
                f"limits: the low one must be below the high one, got {low} and {high}"
            )
        result[output] = low, high
    return result


def output_columns(y: Any) -> tuple[Floats, Layout]:
    """``y`` with a row for each run and a column for each value, and how those are laid out.

    A DataFrame's columns and a dict's keys name the outputs.
    """
    if isinstance(y, Mapping) and y:
        parts = {str(name): output_columns(values) for name, values in y.items()}
        if len(counts := {len(values) for values, _ in parts.values()}) > 1:
            raise InputError(f"y: its outputs have different numbers of runs, {sorted(counts)}")
        shapes = {name: layout.shape for name, (_, layout) in parts.items()}
        return np.hstack([values for values, _ in parts.values()]), Layout.of_named(shapes)
    values = as_floats(y, "y")
    if values.ndim == 0:
        raise InputError("y: expected an output for each node, got a single number")
    shape = values.shape[1:]
    names: dict[str, tuple[int, ...]] = {str(name): () for name in getattr(y, "columns", ())}
    named = names if len(names) == math.prod(shape) else None
    return values.reshape(len(values), math.prod(shape)), Layout(shape, named)
