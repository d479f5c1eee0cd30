"""A study's methods for old runs, another table, and a cheap model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self, TypeAlias, cast

from collocus.errors import InputError, RunError
from collocus.rules import Estimate, Rule
from collocus.rules.elsewhere import other_table
from collocus.study.creating import drawn, settings_for, store_with
from collocus.study.disk import inbox
from collocus.study.external.program import Program
from collocus.study.goals import CheapOutputsError
from collocus.study.handle import Handle
from collocus.study.reuse import cheap as beside
from collocus.study.reuse.given import take_given
from collocus.study.reuse.moving import check_move
from collocus.study.reuse.outside import take_late_results
from collocus.study.running.dispatch import Runner
from collocus.study.runs import Call
from collocus.study.steering import workers_of
from collocus.study.store import Store

Simulator: TypeAlias = Callable[..., object] | Program | None


def cheap_store(dear: Store, rule: Rule, model: Simulator) -> tuple[Store, Rule]:
    """A new study of the cheap model, in memory, and its rule."""
    program = model if isinstance(model, Program) else None
    if model is not None and program is None:
        Call.of(model, rule.names)  # type: ignore[arg-type]
    settings = settings_for(program, retries=dear.get("retries"), wait=dear.get("wait"))
    first = beside.first_rule(rule, seed := dear.get("seed"))
    return store_with(settings | {"seed": seed, "is_cheap": True}, first), first


class Reusing(Handle, ABC):
    """The part of ``Study`` that takes in what the user already has."""

    _cheap: Any = None
    _cheap_function: Simulator = None

    @abstractmethod
    def run(self, model: Simulator = None, executor: Executor | None = None) -> None: ...

    @abstractmethod
    def _runner(self, store: Store, model: Simulator) -> Runner: ...

    @classmethod
    def _kept_within(cls, folder: Path | None, memory: Store, rule: Rule) -> Self:
        """The cheap study of the one in ``folder``."""
        if folder is not None:
            beside.set_aside(folder := folder / beside.FOLDER)
        return cls._kept(folder, memory, rule)

    @contextmanager
    def _changing(self, *, take_jobs: bool = True) -> Iterator[Store]:
        """The store, with the results of jobs in it. Any cheap study then follows the change."""
        with self.writing() as store, beside.dropped_if_unlike(store):
            if take_jobs:
                self._take_jobs(store)
            yield store
            if (cheap := self._cheap_of(store)) is not None:
                beside.compare_outputs(store, cheap)
                beside.keep_up(store, self.samples_of(store), cheap)

    def _take_jobs(self, store: Store) -> int:
        new = 0 if self.folder is None else inbox.collect_inbox(store, self.folder)
        take_late_results(store, self.samples_of(store))
        return new

    def add_runs(self, points: object, y: object = None, *, strata: object = None) -> int:
        """Takes runs that were made elsewhere, on or off the table's rows. Each becomes a node.

        If none of the study's own runs has a result yet, as many are chosen again to fill the gaps.

        Args:
            points: The runs' inputs, (m, p). Or a file or a DataFrame that also has their outputs.
            y: The outputs, as for ``Rule.estimate``. A run with NaN is left out, with a warning.
            strata: If the study has strata, each run's label. By default, a column of ``points``.

        Returns:
            How many results were new.

        Raises:
            InputError: A column is missing, the units differ, or one point has two results. None
                is taken then.
        """
        is_whole = y is None and strata is None
        with self._changing() as store:
            given = points if is_whole else (points, y, strata)
            return take_given(store, self.samples_of(store), given)

    def move_to(
        self,
        samples: object,
        *,
        weights: object = None,
        strata: object = None,
        draws: int | None = None,
    ) -> None:
        """From now on, answers are for another table, and new runs come from it. Results are kept.

        Args:
            samples: As for ``Estimate.on``, or a region to draw from.
            weights: As for ``Estimate.on``.
            strata: As for ``Estimate.on``.
            draws: How many rows to draw from laws or a region. By default, as many as now.

        Raises:
            InputError: An input is missing or has other units, or a category is new.
        """
        with self._changing() as store:
            rule, seed = store.rule(old := self.samples_of(store)), store.get("seed")
            count = len(old) if draws is None else draws
            table = drawn(samples, count, seed)
            other = other_table(rule.source, table, weights, strata, seed, count)
            check_move(rule, other)
            self.adopt_table(store, other, getattr(table, "approximation", None))

    @property
    def cheap(self) -> Self | None:
        """The study of the cheap model, if there is one. Its results can be collected like any."""
        with self.reading() as store:
            return self._cheap_of(store)

    def _cheap_of(self, store: Store) -> Self | None:
        if beside.Split.stored(store) is None:
            return None
        if self._cheap is None and self.folder is not None:
            self._cheap = type(self)(self.folder / beside.FOLDER)
        return cast("Self", self._cheap)

    def use_cheap(
        self, model: Simulator, *, runs: int | None = None, cost: float | None = None
    ) -> None:
        """Gives the study a cheaper model with the same outputs, whose runs ``run`` then makes too.

        Args:
            model: A function, which has to be given again after ``open``; a ``Program``, which is
                stored; or None, if its results will be collected through ``cheap``.
            runs: How many runs it gets beside the present nodes. That ratio holds as the study
                grows. By default it is the stored one, or else five to one.
            cost: Instead, the cost of a cheap run as a share of a dear one's. The budget of
                ``refine_until`` then pays for both, and the results decide how it is split.
        """
        with self._changing() as store:
            rule, cheap = store.rule(self.samples_of(store)), self._cheap_of(store)
            split = beside.Split.stored(store)
            if split is None or runs is not None or cost is not None:
                split = beside.Split.of(len(rule), runs, cost).on_trial()
            if cheap is None:
                self._cheap = self._kept_within(self.folder, *cheap_store(store, rule, model))
            elif model is not None:
                with cheap.writing() as own:
                    cheap._runner(own, model)
            self._cheap_function = None if isinstance(model, Program) else model
            with store.transaction():
                store.set("cheap", asdict(split))

    def drop_cheap(self) -> None:
        """Goes on without the cheap model. Its folder stays."""
        with self.writing() as store:
            beside.drop(store)

    def _run_cheap(self, store: Store, executor: Executor | None) -> None:
        if (cheap := self._cheap_of(store)) is None:
            return
        beside.compare_outputs(store, cheap)
        if not beside.keep_up(store, self.samples_of(store), cheap, workers_of(executor)):
            return
        if self._cheap_function is None and cheap.program is None:
            raise InputError(
                "the cheap model has runs to make: give it with use_cheap, or collect its results"
            )
        try:
            cheap.run(self._cheap_function, executor)
        except CheapOutputsError:
            raise
        except (InputError, RunError) as error:
            error.args = (f"the cheap model: {error}", *error.args[1:])
            raise
        beside.compare_outputs(store, cheap)

    def _cheap_estimate(self, store: Store) -> Estimate | None:
        return (
            None if (cheap := self._cheap_of(store)) is None else beside.estimate_for(store, cheap)
        )

    def _estimate(self, store: Store) -> Estimate:
        if (cheap := self._cheap_estimate(store)) is not None and beside.is_informative(cheap):
            return self.fitted(store, cheap)
        estimate = self.fitted(store)
        if self._cheap_of(store) is None:
            return estimate
        note = (
            "The cheap model has runs to make, and is not used until the study is run."
            if cheap is None
            else "The cheap model is not used, since its own runs do not predict each other."
        )
        return replace(estimate, notes=(*estimate.notes, note))
