"""The goals that a report answers, each as a question about one number."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from collocus import goals
from collocus._types import Floats
from collocus.goals import Answer, Difference, Goal
from collocus.plot.labels import Labels
from collocus.report import words
from collocus.report.numbers import number, with_unit
from collocus.rules import Estimate
from collocus.summaries import fit, limits, series, spread
from collocus.summaries.plain import Data, flat, interval, plain
from collocus.summaries.rows import Rows


@dataclass(frozen=True, eq=False)
class Subject:
    """One number that a run gives, with the work that every part of the report shares."""

    estimate: Estimate
    stages: fit.Stages
    _histories: dict[Goal, list[Data]] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.estimate)

    @cached_property
    def distribution(self) -> Data:
        return spread.distribution(self.rows)

    @cached_property
    def _earlier(self) -> list[Estimate]:
        return self.stages.of(self.estimate)[:-1]

    def history(self, goal: Goal, last: Data) -> list[Data]:
        """A goal's answers from fewer runs, and then the ``last`` one, which is from all."""
        if goal not in self._histories:
            self._histories[goal] = fit.history(self._earlier, goal)
        return [*self._histories[goal], {"runs": len(self.estimate.rule), **last}]


@dataclass(frozen=True, eq=False)
class Question:
    """A goal, as it is asked of one output or of the difference of two."""

    goal: Goal
    output: str
    answer: Data
    index: int = 0
    """The place within a series that the answer is for."""
    where: str = ""
    """That place in words."""
    curve: Data | None = None
    """The answers at every place of a series."""
    other: tuple[str, int] | None = None
    """The output and place that are subtracted."""


class Outputs:
    """An estimate's outputs by name."""

    def __init__(
        self,
        estimate: Estimate,
        rounds: Sequence[int],
        labels: Labels,
        axes: Mapping[str, series.Axis],
    ) -> None:
        self.estimate, self.labels, self.parts = estimate, labels, estimate.by_output()
        self.axes = series.axes_of(self.parts, axes)
        taken = {axis.name for axis in self.axes.values()}
        self.names = [name for name in self.parts if name not in taken]
        """Of those that are not merely another's axis."""
        self.stages = fit.Stages(estimate, rounds)
        self._subjects: dict[object, Subject] = {}

    def subject(self, name: str, index: int, other: tuple[str, int] | None = None) -> Subject:
        if (key := (name, index, other)) not in self._subjects:
            part = self.parts[name][index]
            part = part if other is None else fit.difference(part, self.parts[other[0]][other[1]])
            self._subjects[key] = Subject(part, self.stages)
        return self._subjects[key]

    def own(self, name: str, values: object) -> Floats:
        """An output's share of a figure that covers them all."""
        part = self.parts[name]
        return np.asarray(np.ravel(np.asarray(values))[part.columns].reshape(part.shape))

    def at(self, name: str) -> Floats:
        """The places along a series."""
        if axis := self.axes.get(name):
            return axis.values
        return np.arange(len(self.parts[name].columns), dtype=float)

    def place(self, name: str, index: int) -> str:
        if not (axis := self.axes.get(name)):
            return f"at index {index}"
        at = with_unit(number(self.at(name)[index]), self.labels.unit(axis.name))
        return f"at {self.labels.name(axis.name)} = {at}"

    def focus(self, name: str, values: object, lowest: bool = False) -> tuple[int, str]:
        """The place that stands for a series: its peak, unless every run agrees there."""
        part, flat = self.parts[name], np.nan_to_num(np.ravel(np.asarray(values, dtype=float)))
        if not part.shape:
            return 0, ""
        index = int(flat.argmin() if lowest else np.abs(flat).argmax())
        why = "where it is lowest" if lowest or flat[index] < 0 else "where it peaks"
        if not part.surrogates.varies[part.columns[index]] and np.ptp(part.outputs, axis=0).any():
            index, why = int(part.outputs.std(axis=0).argmax()), "where the runs differ most"
        return index, f"{self.place(name, index)}, {why}"

    def _locate(self, output: str | int) -> tuple[str, int | None]:
        """An output's name, and the place within it if a position picks one value of a series."""
        if isinstance(output, str):
            return output, None
        column = int(self.estimate[output].columns[0])
        name = next(name for name, part in self.parts.items() if column in part.columns)
        return name, column - int(self.parts[name].columns[0]) if self.parts[name].shape else None

    def _question(self, goal: Goal, name: str, index: int | None, found: Answer) -> Question:
        if index is not None or not self.parts[name].shape:
            return Question(
                goal,
                name,
                interval(found),
                index or 0,
                "" if index is None else self.place(name, index),
            )
        index, where = self.focus(name, found.value, isinstance(goal, goals.Minimum))
        curve = flat(found)
        return Question(goal, name, {key: curve[key][index] for key in curve}, index, where, curve)

    def _each(self, found: Answer) -> Iterator[tuple[str, Answer]]:
        for name in self.names:
            value, low, high = (self.own(name, x) for x in (found.value, found.low, found.high))
            yield name, Answer(value, low, high)

    def questions(self, answers: dict[Goal, Answer]) -> Iterator[Question]:
        """A goal that names no output is asked of each. With no goal, each has its mean."""
        if not answers:
            for name, found in self._each(self.estimate.headline):
                yield self._question(spread.headline_goal(self.parts[name]), name, None, found)
        for goal, whole in answers.items():
            if goal.output is None:
                yield from (
                    self._question(goal, name, None, found) for name, found in self._each(whole)
                )
                continue
            asked = self._question(goal, *self._locate(goal.output), whole)
            if isinstance(goal, Difference):
                name, index = self._locate(goal.b)
                asked = replace(asked, other=(name, asked.index if index is None else index))
            yield asked

    def _about(self, asked: Question) -> tuple[str, str]:
        """What a question is about in words, and any place that holds for the whole of it."""
        name = self.labels.prose(asked.output)
        if asked.other is None:
            return name, asked.where
        other, index = asked.other
        if asked.curve is not None:
            return f"{name} minus {self.labels.prose(other)}", asked.where
        place = self.place(other, index) if self.parts[other].shape else ""
        return " ".join(
            filter(None, (name, asked.where, "minus", self.labels.prose(other), place))
        ), ""

    def statement(self, asked: Question) -> Data:
        """A question's answer as figures and as a sentence."""
        unit = self.labels.unit(asked.output)
        if asked.other is not None and self.labels.unit(asked.other[0]) not in (unit, ""):
            unit = ""  # The outputs have different units, so their difference has none.
        subject, where = self._about(asked)
        start = words.question(asked.goal, subject, unit)
        start = f"{start.rstrip(',')}, {where}," if where else start
        scale, shown_unit = words.scale_and_unit(asked.goal, unit)
        found: Data = {
            "goal": str(asked.goal),
            "output": asked.output,
            "measure": words.measure(asked.goal, unit),
            "is_probability": scale != 1,
            "unit": "" if scale != 1 else unit,
            **asked.answer,
            **words.stated(start, asked.answer, scale, shown_unit),
        }
        if asked.where:
            found["index"] = asked.index
        if asked.curve:
            found["series"] = asked.curve | {"at": plain(self.at(asked.output))}
        if asked.other:
            found["subtracted"] = other = asked.other[0]
            found["ranking"] = words.ranking(asked.answer, asked.output, other, self.labels)
        return found

    def explanation(self, asked: Question, unit: str, noise_declared: bool) -> Data:
        """How a question's answer has settled, what limits it, and what more runs would gain."""
        subject = self.subject(asked.output, asked.index, asked.other)
        goal = fit.unnamed(asked.goal)
        history = subject.history(goal, asked.answer)
        limit = limits.limit(subject.rows, goal, history)
        text = words.outlook(
            limit, len(self.estimate.rule), *words.scale_and_unit(goal, unit), noise_declared
        )
        return limit | {"outlook": text, "convergence": history}
