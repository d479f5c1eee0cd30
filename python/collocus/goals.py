"""Goals: the questions that can be asked of an output over all the rows, and their answers.

Each goal takes ``output``, a name or a position. Without one, it is asked of every output.

>>> parse("q99(load)")
Quantile(q=0.99, output='load')
>>> str(Exceedance(400, output="load"))
'load>400'
"""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, TypeAlias

import numpy as np

from collocus._types import Flags, Value, as_list, as_number
from collocus.errors import InputError

Output: TypeAlias = str | int | None

EXAMPLES = (
    "mean(load), std(load), q99(load), power4(load), max(load), min(load), load>400, margin<0 "
    "or mean(a-b)"
)


def with_error(value: Value, error: Value) -> str:
    """A value to as many digits as its error supports, or how many values there are."""
    if np.ndim(value):
        return f"{np.size(value)} values"
    return f"{_rounded(float(value), float(error))} +- {error:.2g}"


def _rounded(value: float, error: float) -> str:
    digits = 6
    if 0 < error < math.inf and 0 < abs(value) < math.inf:
        digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    # Whole digits are written out, so that 1,520 is not shown as 1.5e+03.
    whole = len(str(int(abs(value)))) if abs(value) < 1e6 else 0
    return f"{value:.{min(max(digits, whole, 2), 15)}g}"


@dataclass(frozen=True, repr=False)
class Answer:
    """A goal's best estimate, and an interval that holds its true value about 19 times in 20.

    Each figure is a float, or an array if the goal covers several values.

    Attributes:
        value: The best estimate.
        low: The interval's lower end, which is -inf where the runs cannot bound the goal.
        high: Its upper end, likewise.
        supported: Whether the interval is narrow enough to act on. For a probability, it is no
            wider than the value or its complement. For the other goals, it is within half of the
            output's standard deviation, or of the value's distance from the mean if that is more.
        unknown: The share of the rows that lie where runs fail. If it is not 0, the interval is
            widened for them, and the answer is not supported.
    """

    value: Value
    low: Value
    high: Value
    supported: bool | Flags = True
    unknown: float = 0.0

    @property
    def error(self) -> Value:
        """The larger distance from the value to an end of the interval."""
        error = np.maximum(np.subtract(self.value, self.low), np.subtract(self.high, self.value))
        return error if np.ndim(error) else float(error)

    def __str__(self) -> str:
        if np.ndim(self.value):
            return f"{np.size(self.value)} values"
        value, low, high = (
            _rounded(float(x), float(self.error)) for x in (self.value, self.low, self.high)
        )
        caveat = f", since runs fail for about {self.unknown:.1%} of the rows" * (self.unknown > 0)
        return f"{value} (95% interval {low} to {high}{caveat})"

    def __repr__(self) -> str:
        return f"Answer({self})"


def _check_output(output: object) -> None:
    if isinstance(output, bool) or not isinstance(output, str | numbers.Integral | None):
        raise InputError(f"output: expected a name or a position, got {output!r}")


class Goal:
    """A function of an output over all the rows. ``str`` gives the text that ``parse`` reads."""

    kind: ClassVar[int]
    """Its place in the core's list of goals."""
    word: ClassVar[str]
    output: Output

    def __post_init__(self) -> None:
        _check_output(self.output)

    @property
    def level(self) -> float:
        """The order, probability or threshold, for the goals that have one."""
        return 0.0

    def __str__(self) -> str:
        return self._head if self.output is None else f"{self._head}({self.output})"

    @property
    def _head(self) -> str:
        return self.word


def _plain(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


@dataclass(frozen=True)
class Mean(Goal):
    """The mean."""

    kind, word = 0, "mean"
    output: Output = None


@dataclass(frozen=True)
class Std(Goal):
    """The standard deviation."""

    kind, word = 1, "std"
    output: Output = None


@dataclass(frozen=True)
class PowerMean(Goal):
    """(mean of y^m)^(1/m) for a positive ``m``, such as a damage-equivalent load."""

    kind, word = 2, "power"
    m: float
    output: Output = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < as_number(self.m, "m") < math.inf:
            raise InputError(f"m: must be positive, got {self.m}")

    @property
    def level(self) -> float:
        return self.m

    @property
    def _head(self) -> str:
        return self.word + _plain(self.m)


@dataclass(frozen=True)
class Quantile(Goal):
    """The least value with at least the share ``q`` of the rows at or below it, for 0 < q < 1."""

    kind, word = 3, "q"
    q: float
    output: Output = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < as_number(self.q, "q") < 1:
            raise InputError(f"q: must be between 0 and 1, such as 0.99, got {self.q}")

    @property
    def level(self) -> float:
        return self.q

    @property
    def _head(self) -> str:
        return f"{self.word}{(Decimal(repr(float(self.q))) * 100).normalize():f}"


@dataclass(frozen=True)
class Exceedance(Goal):
    """The probability that the output is above ``t``."""

    kind, word = 4, ">"
    t: float
    output: Output = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.isnan(as_number(self.t, "t")):
            raise InputError("t: the threshold is NaN")

    @property
    def level(self) -> float:
        return self.t

    def __str__(self) -> str:
        return f"{'' if self.output is None else self.output}{self.word}{_plain(self.t)}"


@dataclass(frozen=True)
class Shortfall(Exceedance):
    """The probability that the output is at or below ``t``, such as that of a margin's failing."""

    word = "<="


@dataclass(frozen=True)
class Maximum(Goal):
    """The largest output of any row."""

    kind, word = 5, "max"
    output: Output = None


@dataclass(frozen=True)
class Minimum(Goal):
    """The smallest output of any row."""

    kind, word = 6, "min"
    output: Output = None


@dataclass(frozen=True)
class Difference(Goal):
    """The mean of output ``a`` less that of output ``b``, each a name or a position.

    The difference is fitted as an output of its own, so errors that the two share cancel.
    """

    kind, word = 0, "mean"
    a: str | int
    b: str | int

    def __post_init__(self) -> None:
        for output in (self.a, self.b):
            if output is None:
                raise InputError("a difference needs two outputs")
            _check_output(output)
        object.__setattr__(self, "output", self.a)

    def __str__(self) -> str:
        return f"mean({self.a}-{self.b})"


_PLAIN: dict[str, type[Mean | Std | Maximum | Minimum]] = {
    kind.word: kind for kind in (Mean, Std, Maximum, Minimum)
}
_CALL = re.compile(r"([a-z]+)(\d+\.?\d*(?:e[-+]?\d+)?)?\s*(?:\((.*)\))?", re.IGNORECASE)
_THRESHOLD = re.compile(r"(.*?)(>|<=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", re.IGNORECASE)


def parse(text: str) -> Goal:
    """Reads a goal as the command line takes it.

    Args:
        text: Such as ``mean(load)``, ``std(load)``, ``q99(load)``, ``power4(load)``,
            ``max(load)``, ``min(load)``, ``load>400``, ``margin<0`` or ``mean(a-b)``. The output's
            name can be left out, as in ``q99`` or ``>400``.

    Returns:
        The goal. ``mean(a-b)`` is the mean of an output named ``a-b`` if there is one, and is
        otherwise taken as a difference when it is answered.

    Raises:
        InputError: The text is not a goal.
    """
    if found := _THRESHOLD.fullmatch(text.strip()):
        kind = Exceedance if found[2] == ">" else Shortfall
        return kind(float(found[3]), found[1].strip() or None)
    if found := _CALL.fullmatch(text.strip()):
        word, number, output = found[1].lower(), found[2], (found[3] or "").strip() or None
        if number is None and word in _PLAIN:
            return _PLAIN[word](output)
        if number is None and word == "median":
            return Quantile(0.5, output)
        if number is not None and word == PowerMean.word:
            return PowerMean(float(number), output)
        if number is not None and word == Quantile.word and 0 < float(number) < 100:
            return Quantile(float(Decimal(number) / 100), output)
    raise InputError(f"goal: cannot read {text!r}. Write it like {EXAMPLES}")


GoalLike: TypeAlias = Goal | str
Goals: TypeAlias = GoalLike | Iterable[GoalLike] | None


def as_goal(goal: object) -> Goal:
    """A goal as it is, or read from its text."""
    if isinstance(goal, str):
        return parse(goal)
    if not isinstance(goal, Goal):
        raise InputError(
            f"goal: expected one such as goals.Mean(), or text like {EXAMPLES}; got {goal!r}"
        )
    return goal


def as_goals(goals: Goals) -> list[Goal]:
    """One goal, several or none, as a list."""
    return [] if goals is None else [as_goal(goal) for goal in as_list(goals)]
