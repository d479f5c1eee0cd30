"""``Study``: a rule, its runs and their results, kept in a folder."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import collocus
from collocus._types import Floats, PathLike, as_count, as_number, as_seed, read_only
from collocus.errors import InputError, RunError, UnsupportedWarning
from collocus.io.files import reading, replacing
from collocus.regions import FeasibleSet, Polytope, sample
from collocus.rules import Estimate, Rule, build_rule
from collocus.study import detached
from collocus.study.driver import Runner, run_batch
from collocus.study.failures import clustering
from collocus.study.program import Launch, Program, children
from collocus.study.runs import UNNAMED, Call, Run, as_outputs
from collocus.study.store import DATABASE, LOCK, Store, exclusive

if TYPE_CHECKING:
    import pandas as pd

Simulator: TypeAlias = Callable[..., object] | Program | None

SAMPLES = "samples.npy"
MAX_RUNS = 1_000_000
_MOST_INTERRUPTIONS = 3  # Of whole batches, before the driver gives up for now.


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


def _check_empty(folder: Path) -> None:
    if (folder / DATABASE).exists():
        raise InputError(f"{folder} is already a study, and is never overwritten")
    # A lock with no database is what a killed start leaves.
    if (
        folder.exists()
        and not (folder / LOCK).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise InputError(f"{folder} is in use; a study needs a new or empty folder")


class Study:
    """Make one with ``create`` or ``open``. Whatever stops it, running again resumes."""

    def __init__(self, folder: Path | None, memory: Store | None = None) -> None:
        self.folder, self._memory = folder, memory
        if memory is not None:
            weakref.finalize(self, memory.db.close)

    def __repr__(self) -> str:
        return f"Study({self.folder or 'in memory'}: {self.status()})"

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
        **options: Any,
    ) -> Study:
        """Builds a rule and stores it, with its samples, in a new folder.

        Args:
            path: The folder, or None to store nothing.
            samples: As for ``build_rule``, whose options also apply, or a region to draw from.
            k: The number of nodes.
            program: The external program to run, if there is one.
            replicates: Runs at each node, each with its own seed. Their outputs are averaged.
            retries: How often a failed run is tried again before its node is replaced.
            powers: For outputs that are power means, such as fatigue loads, their orders by name.
        """
        folder = None if path is None else Path(path).absolute()
        settings = {
            "replicates": as_count(replicates, "replicates"),
            "retries": as_count(retries, "retries", least=0),
            "powers": _checked_powers(powers),
            "program": detached.stored(program),
            "identity": os.urandom(8).hex(),
            "made_by": collocus.__version__,
        }
        if folder is not None:
            _check_empty(folder)
        options["rng"] = settings["seed"] = (
            0 if options.get("rng") is None else as_seed(options["rng"])
        )
        if isinstance(samples, FeasibleSet | Polytope):
            samples = sample(samples, options.get("draws", 20_000), rng=options["rng"])
        rule = build_rule(samples, k, **options)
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
            cls._write_folder(folder, memory, rule)
        return cls(folder)

    @staticmethod
    def _write_folder(folder: Path, memory: Store, rule: Rule) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
        with exclusive(folder):
            _check_empty(folder)
            with replacing(folder / SAMPLES) as file:
                np.save(file, np.asarray(rule.source.values))
            detached.publish(memory, folder)
            with replacing(folder / DATABASE) as file:  # Last, so a study is whole or absent.
                file.write(memory.db.serialize())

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
        with Store.opened(self.folder) as store:
            yield store

    @contextmanager
    def _writing(self) -> Iterator[Store]:
        with self.reading() as store:
            if self.folder is None:
                yield store
                return
            with exclusive(self.folder):
                try:
                    yield store
                finally:
                    detached.publish(store, self.folder)

    @cached_property
    def samples(self) -> Floats:
        assert self.folder is not None
        with reading(self.folder / SAMPLES, "a study's samples") as file:
            return read_only(np.lib.format.read_array(file, allow_pickle=False))

    def _rule(self, store: Store) -> Rule:
        rule = store.rule()
        return replace(rule, source=replace(rule.source, values=self.samples))

    @property
    def rule(self) -> Rule:
        """The rule as it stands, after any replacing and refining."""
        with self.reading() as store:
            return self._rule(store)

    @property
    def program(self) -> Program | None:
        with self.reading() as store:
            return Program.from_json(fields) if (fields := store.get("program")) else None

    def status(self) -> Status:
        with self.reading() as store:
            nodes, pending = store.nodes(), sorted({run.node for run, _ in store.unfinished()})
            replaced = tuple(node.id for node in nodes if node.position is None)
            return Status(len(nodes) - len(replaced), store.finished(), tuple(pending), replaced)

    def pending(self) -> pd.DataFrame:
        """The runs that have no result: id, weight, the inputs, replicate and seed."""
        import pandas as pd

        with self.reading() as store:
            return pd.DataFrame(detached.pending_table(store, store.rule()))

    def _adopt(self, store: Store, given: Program | None) -> Program | None:
        """The program to run, refused if it differs from the one behind the stored results."""
        old = Program.from_json(fields) if (fields := store.get("program")) else None
        new = given or (old and old.reread())
        if new is None or new == old:
            return new
        if old is not None and new.fingerprint != old.fingerprint and store.finished():
            changed = "template" if new.templates != old.templates else "command or its outputs"
            raise InputError(
                f"the {changed} has changed since {store.finished()} results were stored, and old and new would be mixed. Put it back, or start a new study"
            )
        for run, _ in store.unfinished()[:1]:
            new.filled(store.rule().names, run, Path())
        with store.db:
            store.set("program", detached.stored(new))
            if not store.finished():
                store.pardon()
        return new

    def _runner(self, store: Store, model: Simulator) -> Runner:
        if model is not None and not isinstance(model, Program):
            if store.get("program") is not None:
                raise InputError(
                    "this study runs a program, whose results a function would be mixed with"
                )
            return Call.of(model)
        if self.folder is None or (program := self._adopt(store, model)) is None:
            raise InputError(
                "there is nothing to run: give a model, or a command to a study in a folder"
            )
        return Launch(program, store.rule().names, self.folder)

    def _replace_failed(self, store: Store) -> list[Run]:
        """Replaces the nodes that are out of retries, and returns the runs that are then left."""
        failed = {run.node for run, strikes in store.unfinished() if strikes > store.get("retries")}
        if failed and not store.finished():
            return []  # With no success to compare, the set-up is more likely at fault.
        if failed:
            nodes = store.nodes()
            positions = [n.position for n in nodes if n.id in failed and n.position is not None]
            try:
                rule = self._rule(store).replace(positions)
            except InputError as error:
                raise RunError(
                    f"node {min(failed)} keeps failing, and cannot be replaced ({error}):\n{store.last_failure(min(failed))}"
                ) from None
            with store.db:
                store.set_rule(rule, positions)
        return [run for run, _ in store.unfinished()]

    def _run(self, store: Store, runner: Runner, executor: Executor | None) -> None:
        start, interrupted = len(store.nodes()), 0
        if not store.finished():
            with store.db:
                store.pardon()
        # Nodes are replaced only between batches, so a kill cannot change which are chosen.
        while runs := [
            r for r, n in store.unfinished() if n <= store.get("retries")
        ] or self._replace_failed(store):
            if len(store.nodes()) - start > max(20, start):
                raise RunError(
                    f"{len(store.nodes()) - start} nodes have been replaced, so the study has stopped; run again to go on. {clustering(self._rule(store)) or ''}"
                )
            messages = run_batch(store, runner, runs, executor)
            interrupted += bool(messages)
            if interrupted >= _MOST_INTERRUPTIONS:
                raise RunError(
                    f"runs keep being interrupted, and are still pending; run again to resume. The last was {messages[-1]}"
                )

    def run(self, model: Simulator = None, executor: Executor | None = None) -> None:
        """Makes the runs that have no result. Failed ones are retried, and then replaced.

        Args:
            model: A function of one point (p,) that returns a number, an array or a dict. It also
                gets ``seed`` and ``stratum`` if it has such parameters. By default, the program.
            executor: Any ``concurrent.futures.Executor``. With none, runs go one at a time.
        """
        with self._writing() as store:
            if self.folder is not None:
                detached.collect_inbox(store, self.folder)
            runner = self._runner(store, model)
            try:
                self._run(store, runner, executor)
            finally:
                if isinstance(runner, Launch):
                    children.end_all(runner.driver)

    def collect(self, results: PathLike | Mapping[Any, object] | None = None) -> int:
        """Takes results by id, in any order and as often as liked, and returns how many were new.

        It takes the files that ``collocus run --node`` left, and any ``results``: a table with a
        column ``id``, or a dict from an id or an (id, replicate). A node that failed is replaced.
        """
        with self._writing() as store:
            new = 0 if self.folder is None else detached.collect_inbox(store, self.folder)
            self._adopt(store, None)
            if isinstance(results, Mapping):
                with store.db:
                    new += sum(_add_given(store, key, value) for key, value in results.items())
            elif results is not None:
                from collocus.study.tables import collect_table

                new += collect_table(store, results)
            failed = self._replace_failed(store) == [] and store.unfinished()
            if failed:
                raise RunError(
                    f"every run so far has failed, so no node was replaced. The last:\n{store.failures()[-1][2]}"
                )
            return new

    def refine(self, extra: int) -> None:
        """Adds nodes, which are then pending. Every result is kept."""
        with self._writing() as store:
            rule = self._rule(store)
            finer = rule.refine(extra)
            with store.db:
                store.set_rule(finer, range(len(rule), len(finer)))

    def refine_until(
        self,
        tolerance: float,
        budget: int,
        model: Simulator = None,
        executor: Executor | None = None,
        *,
        relative: bool = True,
        output: str | None = None,
    ) -> bool:
        """Runs and refines until every error bar, or one output's, is within ``tolerance``.

        It stops at ``budget`` nodes in all, and returns whether the tolerance was met.
        """
        if not as_number(tolerance, "tolerance") > 0:
            raise InputError(f"tolerance: must be positive, got {tolerance}")
        budget = as_count(budget, "budget")
        while True:  # Each pass adds a node, up to the budget.
            self.run(model, executor)
            whole = self.estimate(warn=False)
            parts = (
                [whole[output]]
                if output
                else [whole[name] for name in whole.output_names or ()] or [whole]
            )
            if all(
                np.max(e.error) <= tolerance * (np.max(np.abs(e.mean)) if relative else 1)
                for e in parts
            ):
                return True
            k = len(whole.rule)
            if k < budget:
                self.refine(min(max(5, k // 3), budget - k))
            if self.status().nodes == k:
                return False

    def estimate(self, *, warn: bool = True) -> Estimate:
        """The estimate from every node. With named outputs, ``estimate["name"]`` gives one.

        Its ``notes`` tell of replaced nodes. If failures cluster, it also warns.
        """
        with self.reading() as store:
            store.db.execute("BEGIN")  # One view, even while a driver writes.
            with store.db:
                if waiting := sorted({run.node for run, _ in store.unfinished()}):
                    shown = ", ".join(map(str, waiting[:10])) + (
                        ", ..." if len(waiting) > 10 else ""
                    )
                    raise InputError(
                        f"{len(waiting)} node(s) have no result yet (ids {shown}), and leaving them out would bias the estimate. Run or collect them first"
                    )
                rule, values, layout = self._rule(store), store.outputs(), store.layout()
                declared, approximation = store.get("powers"), store.get("approximation")
        powers = np.concatenate(
            [
                np.full(int(np.prod(shape)), declared.get(name, 1.0))
                for name, shape in layout.items()
            ]
        )
        y = values[:, 0]
        if values.shape[1] > 1:
            scale = np.abs(values).max(axis=1, keepdims=True) + 1e-300
            y = scale[:, 0] * ((values / scale) ** powers).mean(axis=1) ** (1 / powers)
        notes = [f"The draws are approximate: {approximation}."] * bool(approximation)
        if rule.failed is not None:
            notes.append(f"{len(rule.failed)} node(s) failed and were replaced.")
        if warning := clustering(rule):
            notes.append(warning)
            if warn:
                warnings.warn(warning, UnsupportedWarning, stacklevel=2)
        named = list(layout) != [UNNAMED]
        shape = y.shape[1:] if named else layout[UNNAMED]
        return Estimate(
            rule,
            rule.source,
            read_only(y),
            shape,
            layout if named else None,
            powers if declared else None,
            tuple(notes),
        )

    def report(self, path: PathLike) -> dict[str, Any]:
        """Writes a self-contained HTML page, and beside it the figures as JSON, which it returns."""
        from collocus.study.report import write_report

        with self.reading() as store:
            return write_report(self.estimate(warn=False), store, Path(path))


def _add_given(store: Store, key: Any, value: object) -> bool:
    node, replicate = (
        as_count(n, "id", least=0) for n in (key if isinstance(key, tuple) else (key, 0))
    )
    try:
        outputs = as_outputs(value)
    except InputError as error:
        if "NaN" not in str(error):
            raise
        return store.add_failure(
            node, replicate, str(error), store.get("retries") + 1, f"table {node} {replicate}"
        )
    return store.add_result(node, replicate, outputs)


def propagate(
    model: Callable[..., object],
    samples: object,
    k: int,
    *,
    executor: Executor | None = None,
    **options: Any,
) -> Estimate:
    """Builds a rule, runs ``model`` at each node, and gives the estimate. Nothing is stored.

    It takes the options of ``Study.create``, and so of ``build_rule``.
    """
    study = Study.create(None, samples, k, **options)
    study.run(model, executor)
    return study.estimate()
