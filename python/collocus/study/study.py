"""``Study``: a rule, its runs and their results, kept in a folder."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from collocus._notebook import html_table
from collocus._types import PathLike, as_count
from collocus.errors import InputError, RunError, UnsupportedWarning
from collocus.goals import Goal, Goals, Mean, PowerMean, as_goals
from collocus.rules import Estimate
from collocus.rules.outputs import Layout, Limits
from collocus.study.creating import Planner, checked_wait, new_store, settings_for
from collocus.study.disk import pending
from collocus.study.disk.folder import check_empty
from collocus.study.external.launch import Launch
from collocus.study.external.processes import children
from collocus.study.external.program import Program
from collocus.study.goals import limits_setting, store_goals, stored_goals
from collocus.study.results import add_given, finished_rows
from collocus.study.reuse import cheap as beside
from collocus.study.reuse.given import take_given
from collocus.study.reuse.outside import take_late_results
from collocus.study.reuse.reusing import Reusing, Simulator, cheap_store
from collocus.study.rounds import Rounds, Watch, add_round, plan_rounds
from collocus.study.running.adoption import adopt_program, program_now
from collocus.study.running.dispatch import Runner
from collocus.study.running.driver import replace_failed, run_all
from collocus.study.running.trial import Trial, make_trial
from collocus.study.runs import Call
from collocus.study.status import Status, status_of
from collocus.study.steering import Tolerance, workers_of
from collocus.study.store import Store

if TYPE_CHECKING:
    import pandas as pd


class Study(Reusing):
    """Make one with ``create`` or ``open``. Whatever stops it, running again resumes."""

    def __repr__(self) -> str:
        return f"Study({self.folder or 'in memory'}: {self.status()})"

    def _repr_html_(self) -> str:
        status = self.status()
        counts = {"nodes": status.nodes, "finished runs": status.finished}
        counts |= {"pending": len(status.pending), "replaced": len(status.replaced)}
        row = {**counts, "goals": ", ".join(map(str, self.goals))}
        title = self.about.get("title") or f"Study({self.folder or 'in memory'})"
        return html_table(title, {name: [value] for name, value in row.items()})

    @classmethod
    def create(
        cls,
        path: PathLike | None,
        samples: object,
        k: int,
        *,
        program: Program | None = None,
        replicates: int = 1,
        retries: int = 1,
        powers: Mapping[str, float] | float | None = None,
        limits: Limits = None,
        wait: float | None = None,
        old_runs: object = None,
        cheap: Simulator = None,
        cheap_runs: int | None = None,
        cheap_cost: float | None = None,
        plan: Planner | None = None,
        **options: Any,
    ) -> Study:
        """Builds a rule and stores it, with its samples, in a new folder.

        Args:
            path: The folder, or None to store nothing.
            samples: As for ``build_rule``, whose options also apply, or a region to draw from.
            k: The number of nodes to run.
            program: The external program to run, if there is one.
            replicates: Runs at each node, each with its own seed. Their outputs are averaged.
            retries: How often a failed run is tried again before its node is replaced.
            powers: For outputs that are power means, such as fatigue loads, their orders by name.
            limits: Values that the outputs cannot pass, as for ``Rule.estimate``.
            wait: As for ``set_wait``.
            old_runs: Runs made elsewhere, whose gaps the ``k`` new ones fill: a file, a DataFrame,
                or a tuple of the arguments of ``add_runs``.
            cheap: A cheaper model with the same outputs, as for ``use_cheap``.
            cheap_runs: How many runs it gets. By default, five for each dear one.
            cheap_cost: Instead, the cost of a cheap run as a share of a dear one's. Then ``k`` is
                one budget for both, in dear runs, and the results decide how it is split.
            plan: For running in rounds: a function of ``k`` and the fewest nodes to steer from,
                which gives the number of nodes after each round.

        Raises:
            InputError: The folder is in use, or an argument is at fault. Nothing is stored then.
        """
        folder = None if path is None else Path(path).absolute()
        settings = settings_for(program, replicates, retries, powers, limits, wait)
        if folder is not None:
            check_empty(folder)
        has_cheap = any(given is not None for given in (cheap, cheap_runs, cheap_cost))

        def split(nodes: int) -> beside.Split | None:
            return beside.Split.of(nodes, cheap_runs, cheap_cost) if has_cheap else None

        memory, rule = new_store(
            samples, k, settings, old_runs=old_runs, split=split, plan=plan, **options
        )
        if not has_cheap:
            return cls._kept(folder, memory, rule)
        study = cls(None, memory, rule.source.values)
        second = cheap_store(memory, rule, cheap)
        if folder is None:
            study._cheap = cls._kept(None, *second)
        else:
            study = cls._kept(folder, memory, rule, lambda: cls._kept_within(folder, *second))
        study._cheap_function = None if isinstance(cheap, Program) else cheap
        with study._changing():
            return study

    @classmethod
    def open(cls, path: PathLike) -> Study:
        study = cls(Path(path).absolute())
        with study.reading():
            return study

    def status(self) -> Status:
        """How many runs are finished, and which nodes are pending or were replaced."""
        with self.reading() as store:
            return status_of(store)

    def pending(self) -> pd.DataFrame:
        """The runs that have no result: id, weight, the inputs, replicate and seed."""
        import pandas as pd

        with self.reading() as store:
            return pd.DataFrame(pending.table(store, store.rule()))

    def results(self) -> pd.DataFrame:
        """The finished runs: id, replicate, the inputs and each output. A series fills one cell."""
        import pandas as pd

        with self.reading() as store:
            return pd.DataFrame(finished_rows(store))

    def _runner(self, store: Store, model: Simulator) -> Runner:
        if model is not None and not isinstance(model, Program):
            if store.get("program") is not None:
                raise InputError(
                    "this study runs a program, whose results a function would be mixed with"
                )
            return Call.of(model, store.rule().names)
        program = adopt_program(store, self._program_now(store, model))
        assert self.folder is not None
        return Launch(program, store.rule().names, self.folder)

    def _program_now(self, store: Store, given: Program | None) -> Program:
        if self.folder is None or (program := program_now(store, given)) is None:
            raise InputError(
                "there is nothing to run: give a model, or a command to a study in a folder"
            )
        return program

    def trial(
        self, program: Program | None = None, *, node: int | None = None, dry: bool = False
    ) -> Trial:
        """Makes one run of the program under ``trials/``, and stores nothing.

        Args:
            program: By default the stored one, with its files as they are now.
            node: The id whose inputs to use. By default, the first that is pending.
            dry: Only fill the run's folder, for a solver that cannot run on this machine.

        Returns:
            The filled lines, the commands, and what was read or why the run failed.

        Raises:
            InputError: A file or the solver is missing, or a placeholder names no input.
        """
        with self.reading() as store:
            return make_trial(store, self._program_now(store, program), node, dry)

    def accept_changes(self, program: Program | None = None) -> None:
        """Declares that the program's files as they are now, or ``program``, give the same results.

        Raises:
            InputError: A file is missing, or the study has no program.
        """
        with self.writing() as store:
            adopt_program(store, self._program_now(store, program), same_results=True)

    def accept_short_runs(self) -> None:
        """Declares that a series which ends early is whole, as when a solver converges."""
        with self.writing() as store, store.db:
            store.set("accept_short", True)

    def set_wait(self, seconds: float) -> None:
        """Stores how long to keep trying while the solver fails on runs that worked before."""
        with self.writing() as store, store.db:
            store.set("wait", checked_wait(seconds))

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
            model: A function of one point (p,) that returns a number, an array or a dict. A
                category that is text comes as its label. The function also gets ``seed``,
                ``stratum`` and the dict ``carried`` if it has such parameters. By default, the
                stored program.
            executor: Any ``concurrent.futures.Executor``. With none, runs go one at a time.
            goal: What the study is for, which is stored. If nothing has been run yet, the default
                rule's nodes are withdrawn, and as many are chosen in rounds that serve the goal.
            watch: Is given a ``Round`` after each. By default, long work prints them.
        """
        goals = as_goals(goal)
        with self.writing() as store, self._running(store, model) as runner:
            if goals:
                store_goals(store, goals)
                plan_rounds(store, self.samples_of(store), workers_of(executor))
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
        with self.writing() as store, self._running(store, model) as runner:
            if goals:
                store_goals(store, goals)
            return self._rounds(store, runner, executor).advance(sizes, tolerance, budget, watch)

    @contextmanager
    def _running(self, store: Store, model: Simulator) -> Iterator[Runner]:
        self._take_jobs(store)
        runner = self._runner(store, model)
        try:
            with beside.dropped_if_unlike(store):
                yield runner
        except RunError as error:
            error.study = self
            raise
        finally:
            if isinstance(runner, Launch):
                children.end_all(runner.driver)

    def _rounds(self, store: Store, runner: Runner, executor: Executor | None) -> Rounds:
        def run() -> None:
            self._run_cheap(store, executor)
            run_all(store, self.samples_of(store), runner, executor)
            if len(store.nodes()) > len(store.rule()):  # Some may have been replaced just now.
                self._run_cheap(store, executor)

        def afford(estimate: Estimate, budget: int) -> int:
            return beside.afford(store, budget, estimate, self._cheap_estimate(store))

        return Rounds(store, run, lambda: self._estimate(store), workers_of(executor), afford)

    def collect(self, results: object = None, *, skip: int = 0) -> int:
        """Takes results in any order and as often as liked, with the files that jobs have left.

        Args:
            results: A file with a column ``id``, or a dict from an id or an (id, replicate). A node
                that failed is replaced. A file with no ids, or a DataFrame, goes to ``add_runs``.
            skip: Lines to pass over at the top of the file.

        Returns:
            How many were new.

        Raises:
            InputError: A result is unusable or contradicts a stored one. None is taken then.
        """
        with self._changing(take_jobs=False) as store:
            new = from_jobs = self._take_jobs(store)
            program = None
            with suppress(InputError):  # Collecting needs none of its files; running does.
                program = program_now(store, None)
            if program is not None:
                adopt_program(store, program)
            samples = self.samples_of(store)
            if isinstance(results, Mapping):
                with store.transaction():
                    new += sum(add_given(store, key, value) for key, value in results.items())
            elif results is not None:
                new += take_given(store, samples, results, skip=skip, use_ids=True)
            take_late_results(store, samples)
            is_stuck = replace_failed(store, samples) == [] and store.unfinished()
            if is_stuck or (from_jobs and not store.results()):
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
        with self._changing() as store:
            if goals:
                store_goals(store, goals)
            if not store.unfinished():
                add_round(store, self._estimate(store).refine(extra, stored_goals(store)))
                return
            add_round(store, store.rule(self.samples_of(store)).refine(extra))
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
            budget: The most nodes in all. If a cheap model has a cost, its runs count at that.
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
        """Stores the ``limits`` of the outputs, as ``Rule.estimate`` takes them, anew."""
        with self.writing() as store:
            if store.layout():
                Layout.of_named(store.layout()).limits(limits)
            with store.db:
                store.set("limits", limits_setting(limits))

    def estimate(self, *, warn: bool = True) -> Estimate:
        """The estimate from every node. With named outputs, ``estimate["name"]`` gives one.

        Its ``notes`` tell of replaced nodes. It also warns if failures cluster, which widens
        every answer, or if an output is left out because its series cannot be lined up.
        """
        with self.reading() as store:
            estimate = self._estimate(store)
            is_whole = set(store.layout()) == set(estimate.by_output())
        if warn and estimate.failing is not None:
            warnings.warn(str(estimate.failing), UnsupportedWarning, stacklevel=2)
        if warn and not is_whole:
            warnings.warn(" ".join(estimate.notes), UnsupportedWarning, stacklevel=2)
        return estimate

    @property
    def about(self) -> dict[str, Any]:
        """What ``describe`` has stored."""
        with self.reading() as store:
            return dict(store.get("about") or {})

    def describe(self, **facts: object) -> None:
        """Stores facts for the report, such as ``title`` and ``units``, over earlier ones."""
        with self.writing() as store, store.db:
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
