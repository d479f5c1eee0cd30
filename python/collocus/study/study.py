"""``Study``: a rule, its runs and their results, kept in a folder."""

from __future__ import annotations

import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import collocus
from collocus._options import choose
from collocus._types import Floats, PathLike, as_count, as_number, as_seed
from collocus.errors import InputError, RunError, UnsupportedWarning
from collocus.goals import Goal, Goals, Mean, PowerMean, as_goals
from collocus.regions import FeasibleSet, Polytope, sample
from collocus.rules import Estimate, Rule
from collocus.rules.build import rule_for
from collocus.rules.methods import METHODS
from collocus.rules.outputs import UNNAMED, Layout, Limits
from collocus.rules.samplers import source_of
from collocus.study import detached, pending, spool
from collocus.study.driver import Runner, adopt_program, replace_failed, run_all
from collocus.study.failures import clustering
from collocus.study.folder import check_empty, publish, read_samples, write_folder
from collocus.study.goals import limits_setting, store_goals, stored_goals
from collocus.study.launch import Launch, children
from collocus.study.program import Program
from collocus.study.results import add_given, estimate_from
from collocus.study.rounds import Rounds, Watch, add_round, plan_rounds
from collocus.study.runs import Call
from collocus.study.steering import Tolerance, workers_of
from collocus.study.store import Store, exclusive

if TYPE_CHECKING:
    import pandas as pd

Simulator: TypeAlias = Callable[..., object] | Program | None

MAX_RUNS = 1_000_000
_QUICK_LIST = 50_000  # Runs that can be listed within a second.


@dataclass(frozen=True)
class Status:
    nodes: int
    finished: int
    """Runs with a result."""
    pending: tuple[int, ...]
    """The ids of the rule's nodes that lack a result."""
    replaced: tuple[int, ...]

    def __str__(self) -> str:
        done = f"{self.nodes - len(self.pending)} of {self.nodes} nodes finished"
        return f"{done}, {len(self.pending)} pending, {len(self.replaced)} replaced after failing"


def _checked_powers(powers: Mapping[str, float] | float | None) -> dict[str, float]:
    named = powers if isinstance(powers, Mapping) else {} if powers is None else {UNNAMED: powers}
    if not all(0 < as_number(m, "powers") < np.inf for m in named.values()):
        raise InputError(f"powers: each must be positive, got {powers}")
    return {str(name): float(m) for name, m in named.items()}


class Study:
    """Make one with ``create`` or ``open``. Whatever stops it, running again resumes."""

    def __init__(self, folder: Path | None, memory: Store | None = None) -> None:
        self.folder, self._memory = folder, memory
        self._fitted: tuple[object, Estimate] | None = None
        if memory is not None:
            weakref.finalize(self, memory.db.close)

    def __repr__(self) -> str:
        return f"Study({self.folder or 'in memory'}: {self.status()})"

    @classmethod
    def create(
        cls,
        path: PathLike | None,
        samples: object,
        k: int | Callable[[int, int], int],
        *,
        program: Program | None = None,
        replicates: int = 1,
        retries: int = 1,
        powers: Mapping[str, float] | float | None = None,
        limits: Limits = None,
        **options: Any,
    ) -> Study:
        """Builds a rule and stores it, with its samples, in a new folder.

        Args:
            path: The folder, or None to store nothing.
            samples: As for ``build_rule``, whose options also apply, or a region to draw from.
            k: The number of nodes, or a function that gives it from those of the inputs and strata.
            program: The external program to run, if there is one.
            replicates: Runs at each node, each with its own seed. Their outputs are averaged.
            retries: How often a failed run is tried again before its node is replaced.
            powers: For outputs that are power means, such as fatigue loads, their orders by name.
            limits: Values that the outputs cannot pass, as for ``Rule.estimate``.
        """
        folder = None if path is None else Path(path).absolute()
        settings = {
            "replicates": as_count(replicates, "replicates"),
            "retries": as_count(retries, "retries", least=0),
            "powers": _checked_powers(powers),
            "limits": limits_setting(limits),
            "program": detached.stored(program),
            "identity": os.urandom(8).hex(),
            "made_by": collocus.__version__,
        }
        if folder is not None:
            check_empty(folder)
        method, rng = choose(options.pop("method", "kernel"), METHODS), options.pop("rng", None)
        seed = settings["seed"] = 0 if rng is None else as_seed(rng)
        if isinstance(samples, FeasibleSet | Polytope):
            samples = sample(samples, options.get("draws", 20_000), rng=seed)
        include = options.pop("include", ())
        source = source_of(samples, seed, **options)
        count = k(len(source.names), len(source.stratum_names)) if callable(k) else as_count(k, "k")
        rule = rule_for(source, count, method, seed, include)
        if len(rule) * replicates > MAX_RUNS:
            raise InputError(f"{len(rule) * replicates} runs is above the limit of {MAX_RUNS}")
        settings["approximation"] = getattr(samples, "approximation", None)

        def fill(store: Store) -> Store:
            with store.db:
                for key, value in settings.items():
                    store.set(key, value)
                store.set_rule(rule, range(len(rule)))
            return store

        memory = fill(Store.new(":memory:"))
        if program is not None:
            program.filled(rule.names, memory.unfinished()[0][0], Path())
        if folder is None:
            study = cls(None, memory)
            vars(study)["samples"] = rule.source.values
            return study
        with closing(memory.db):
            write_folder(folder, memory, rule)
        return cls(folder)

    @classmethod
    def open(cls, path: PathLike) -> Study:
        study = cls(Path(path).absolute())
        with study.reading():
            return study

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """The store, for looking at."""
        if self._memory is not None:
            yield self._memory
            return
        assert self.folder is not None
        with spool.viewing(self.folder) as store:
            yield store

    @contextmanager
    def _writing(self) -> Iterator[Store]:
        if self.folder is None:
            with self.reading() as store:
                yield store
            return
        with Store.opened(self.folder) as store, exclusive(self.folder):
            store.upgrade()
            spool.commit(store, self.folder)
            try:
                yield store
            finally:
                # Ctrl-C must not wait for a long list to be written; the next command writes it.
                if not isinstance(sys.exception(), KeyboardInterrupt) or store.runs() < _QUICK_LIST:
                    publish(store, self.folder)

    @cached_property
    def samples(self) -> Floats:
        assert self.folder is not None
        return read_samples(self.folder)

    @property
    def rule(self) -> Rule:
        """The rule as it stands, after any replacing and refining."""
        with self.reading() as store:
            return store.rule(self.samples)

    @property
    def program(self) -> Program | None:
        with self.reading() as store:
            return store.program()

    def status(self) -> Status:
        with self.reading() as store:
            nodes, waiting = store.nodes(), sorted({run.node for run, _ in store.unfinished()})
            active = sum(node.position is not None for node in nodes)
            replaced = tuple(n.id for n in nodes[store.withdrawn() :] if n.position is None)
            return Status(active, store.finished(), tuple(waiting), replaced)

    def pending(self) -> pd.DataFrame:
        """The runs that have no result: id, weight, the inputs, replicate and seed."""
        import pandas as pd

        with self.reading() as store:
            return pd.DataFrame(pending.table(store, store.rule()))

    def _runner(self, store: Store, model: Simulator) -> Runner:
        if model is not None and not isinstance(model, Program):
            if store.get("program") is not None:
                raise InputError(
                    "this study runs a program, whose results a function would be mixed with"
                )
            return Call.of(model)
        if self.folder is None or (program := adopt_program(store, model)) is None:
            raise InputError(
                "there is nothing to run: give a model, or a command to a study in a folder"
            )
        return Launch(program, store.rule().names, self.folder)

    def run(
        self,
        model: Simulator = None,
        executor: Executor | None = None,
        *,
        goal: Goals = None,
        watch: Watch = None,
    ) -> None:
        """Makes the runs that have no result. Failed ones are retried, and then replaced.

        Args:
            model: A function of one point (p,) that returns a number, an array or a dict. It also
                gets ``seed`` and ``stratum`` if it has such parameters. By default, the program.
            executor: Any ``concurrent.futures.Executor``. With none, runs go one at a time.
            goal: What the study is for, which is stored. If nothing has been run yet, the default
                rule's nodes are withdrawn, and as many are chosen in rounds that serve the goal.
            watch: Is given a ``Round`` after each. By default, long work prints them.
        """
        goals = as_goals(goal)
        with self._writing() as store, self._running(store, model) as runner:
            if goals:
                store_goals(store, goals)
                plan_rounds(store, self.samples, workers_of(executor))
            self._rounds(store, runner, executor).follow_plan(watch)

    def advance(
        self,
        model: Simulator,
        executor: Executor | None,
        goals: Sequence[Goal],
        sizes: Sequence[int],
        tolerance: Tolerance | None,
        budget: int,
        watch: Watch,
    ) -> bool:
        """Runs and steers through the numbers of nodes in ``sizes``, or else up to ``budget``.

        It stops early, and returns True, once a ``tolerance`` is met.
        """
        with self._writing() as store, self._running(store, model) as runner:
            if goals:
                store_goals(store, goals)
            return self._rounds(store, runner, executor).advance(sizes, tolerance, budget, watch)

    @contextmanager
    def _running(self, store: Store, model: Simulator) -> Iterator[Runner]:
        if self.folder is not None:
            detached.collect_inbox(store, self.folder)
        runner = self._runner(store, model)
        try:
            yield runner
        finally:
            if isinstance(runner, Launch):
                children.end_all(runner.driver)

    def _rounds(self, store: Store, runner: Runner, executor: Executor | None) -> Rounds:
        def run() -> None:
            run_all(store, self.samples, runner, executor, self.folder)

        return Rounds(store, run, lambda: self._estimate(store), workers_of(executor))

    def collect(self, results: PathLike | Mapping[Any, object] | None = None) -> int:
        """Takes results by id, in any order and as often as liked, and returns how many were new.

        It takes the files that ``collocus run --node`` left, and any ``results``: a table with a
        column ``id``, or a dict from an id or an (id, replicate). A node that failed is replaced.
        """
        with self._writing() as store:
            new = 0 if self.folder is None else detached.collect_inbox(store, self.folder)
            adopt_program(store, None)
            if isinstance(results, Mapping):
                with store.db:
                    new += sum(add_given(store, key, value) for key, value in results.items())
            elif results is not None:
                from collocus.study.tables import collect_table

                new += collect_table(store, results)
            failed = replace_failed(store, self.samples) == [] and store.unfinished()
            if failed:
                raise RunError(
                    "every run so far has failed, so no node was replaced. The last:\n"
                    f"{store.failures()[-1][2]}"
                )
            return new

    def refine(self, extra: int, goal: Goals = None) -> None:
        """Adds nodes, which are then pending. Every result is kept.

        Args:
            extra: How many. Once every node has its result, they are chosen from the results, as
                by ``Estimate.refine``. Before that, they are chosen as by ``Rule.refine``.
            goal: What they are for, which is stored. By default, the study's stored goals.
        """
        goals, extra = as_goals(goal), as_count(extra, "extra", least=0)
        with self._writing() as store:
            if self.folder is not None:
                detached.collect_inbox(store, self.folder)
            if goals:
                store_goals(store, goals)
            if not store.unfinished():
                add_round(store, self._estimate(store).refine(extra, stored_goals(store)))
                return
            add_round(store, store.rule(self.samples).refine(extra))
            if goals:
                warnings.warn(
                    "some runs have no result yet, so the new nodes are not steered by the goal",
                    stacklevel=2,
                )

    def refine_until(
        self,
        tolerance: float,
        budget: int,
        model: Simulator = None,
        executor: Executor | None = None,
        *,
        goal: Goals = None,
        relative: bool = True,
        output: str | None = None,
        watch: Watch = None,
    ) -> bool:
        """Runs and steers, round after round, until every goal's interval is narrow enough.

        Args:
            tolerance: The largest half-width, as a share of the goal's value.
            budget: The most nodes in all.
            model: As for ``run``.
            executor: As for ``run``. Each round fills all its workers.
            goal: One or several, which are stored. By default the study's stored goals, or else
                the mean of every output.
            relative: If False, ``tolerance`` is in the goal's own units.
            output: Short for a goal: the mean of this output, or its declared power mean.
            watch: Is given a ``Round`` after each. By default, long work prints them.

        Returns:
            Whether the tolerance was met.
        """
        target, goals = Tolerance(tolerance, relative), as_goals(goal)
        if output:
            with self.reading() as store:
                order = store.power(output)
            goals.append(PowerMean(order, output) if order else Mean(output))
        return self.advance(model, executor, goals, (), target, as_count(budget, "budget"), watch)

    @property
    def goals(self) -> tuple[Goal, ...]:
        """The goals that were last given to ``run``, ``refine`` or ``refine_until``."""
        with self.reading() as store:
            return tuple(stored_goals(store))

    def set_limits(self, limits: Limits) -> None:
        """Stores the ``limits`` of the outputs, as ``Rule.estimate`` takes them, in place of any."""
        with self._writing() as store:
            if store.layout():
                Layout.of_named(store.layout()).limits(limits)
            with store.db:
                store.set("limits", limits_setting(limits))

    def _estimate(self, store: Store) -> Estimate:
        """Results are only ever added, so their number tells whether the last fit still holds."""
        state = (store.get("identity"), store.runs(), store.finished(), store.get("limits"))
        if self._fitted is None or self._fitted[0] != state:
            self._fitted = state, estimate_from(store, self.samples)
        return self._fitted[1]

    def estimate(self, *, warn: bool = True) -> Estimate:
        """The estimate from every node. With named outputs, ``estimate["name"]`` gives one.

        Its ``notes`` tell of replaced nodes. If failures cluster, it also warns.
        """
        with self.reading() as store:
            estimate = self._estimate(store)
        if warn and (warning := clustering(estimate.rule)):
            warnings.warn(warning, UnsupportedWarning, stacklevel=2)
        return estimate

    @property
    def about(self) -> dict[str, Any]:
        """What ``describe`` has stored."""
        with self.reading() as store:
            return dict(store.get("about") or {})

    def describe(self, **facts: object) -> None:
        """Stores facts for the report, such as ``title`` and ``units``, in place of earlier ones."""
        with self._writing() as store, store.db:
            store.set("about", (store.get("about") or {}) | facts)

    def report(
        self,
        path: PathLike,
        *,
        goal: Goals = None,
        title: str | None = None,
        units: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Writes a self-contained HTML page, and beside it the figures as JSON.

        Args:
            path: The page.
            goal: The questions to answer first. By default, the study's stored goals.
            title: The page's title, which is stored.
            units: Each input's or output's unit by name, which are stored.

        Returns:
            The figures, as the JSON has them.
        """
        from collocus.study.report import write_report

        return write_report(self, Path(path), as_goals(goal), title, units)
