"""Taking runs that were made elsewhere into a study. They are known by their inputs, not by ids."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from collocus._types import Floats, Integers, as_floats
from collocus.errors import InputError, listing
from collocus.rules import Rule
from collocus.rules.elsewhere import checked_points
from collocus.rules.outputs import Layout
from collocus.rules.samples import SampleSet
from collocus.study.goals import check_first_result, stored_limits
from collocus.study.rounds import fill_gaps, is_unbegun, restart, strata_of
from collocus.study.runs import NotFiniteError, Outputs, as_outputs
from collocus.study.series import is_mark, is_same
from collocus.study.store import Store

_DIGITS = 9  # Of an input's range, within which two points are one. Text keeps more than these.


@dataclass(frozen=True)
class OldRuns:
    """Runs with their results, as the core reads them."""

    points: Floats
    strata: Integers
    """Empty if the study has none."""
    results: Sequence[Outputs]
    places: Sequence[str]
    """Where each came from, such as "line 7"."""

    @classmethod
    def checked(
        cls, source: SampleSet, points: Any, strata: Any, results: Sequence[Any], places: list[str]
    ) -> OldRuns:
        """Those that have a result. A run that failed is left out, with a warning."""
        values, numbers = checked_points(source, points, strata)
        if len(results) != len(values):
            raise InputError(
                f"y: expected a result for each of {len(values)} runs, got {len(results)}"
            )
        kept: dict[int, Outputs] = {}
        failed = []
        for i, result in enumerate(results):
            try:
                kept[i] = as_outputs(result)
            except NotFiniteError:
                failed.append(places[i])
        if not kept:
            raise InputError("none of the old runs has a result")
        for i, j in np.argwhere(~np.isfinite(values)).tolist():
            if i in kept:
                raise InputError(f"{places[i]}: {source.names[j]} is not a finite number")
        if failed:
            warnings.warn(
                f"{len(failed)} old run(s) have no result, and are left out: {listing(failed)}",
                stacklevel=2,
            )
        rows = list(kept)
        numbers = numbers[rows] if len(numbers) else numbers
        return cls(values[rows], numbers, list(kept.values()), [places[i] for i in rows])


def strata_column(store: Store, names: Iterable[str]) -> str:
    """Which of a table's columns holds the runs' strata."""
    wanted = [name for name in (store.get("strata_column"), "stratum") if name]
    for name in names:
        if name.casefold() in map(str.casefold, wanted):
            return name
    raise InputError(f"the study has strata, so the runs need a column named {wanted[0]}")


def by_name(rows: Iterable[Floats], shapes: Mapping[str, tuple[int, ...]]) -> list[Outputs]:
    """Flattened outputs, as a model gives them."""
    parts = {name: Layout.of_named(shapes).select(name) for name in shapes}
    return [{name: row[at].reshape(shape) for name, (at, shape) in parts.items()} for row in rows]


def point_keys(samples: Floats, points: Floats, strata: Integers) -> list[bytes]:
    """Equal for points that are the same but for the rounding of text."""
    low = samples.min(axis=0)
    width = samples.max(axis=0) - low
    scaled = np.round((points - low) / np.where(width > 0, width, np.abs(low) + 1), _DIGITS) + 0.0
    return [row.tobytes() for row in (np.c_[scaled, strata] if len(strata) else scaled)]


def _flattened(store: Store, runs: OldRuns) -> list[Floats]:
    """Each run's outputs in the study's order, checked against its names and limits."""
    flat, limits = [], None
    for place, outputs in zip(runs.places, runs.results, strict=True):
        known = store.layout()
        if known and known.keys() <= outputs.keys():
            outputs = {n: v for n, v in outputs.items() if n in known or is_mark(n)}
        try:
            flat.append(store.flattened(outputs))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if limits is None:
            check_first_result(store)
            limits = Layout.of_named(store.layout()).limits(stored_limits(store))
        if np.isnan(flat[-1][0]):  # Its series have another length. The fit checks their limits.
            continue
        if (beyond := (flat[-1] < limits[:, 0]) | (flat[-1] > limits[:, 1])).any():
            raise InputError(f"{place}: {flat[-1][beyond.argmax()]:g} is outside its limits")
    return flat


class _Ledger:
    """Which results a study has at each point, and which runs there still lack one."""

    def __init__(self, store: Store, rule: Rule, samples: Floats) -> None:
        self.known: dict[bytes, list[tuple[str, Floats]]] = defaultdict(list)
        self.open: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
        keys = point_keys(samples, rule.nodes, strata_of(rule))
        for node, replicate, position, values in store.slots():
            if position is not None and values is None:
                self.open[keys[position]].append((node, replicate))
            elif position is not None and values is not None:
                self.known[keys[position]].append((f"id {node}", values))


def _news(
    store: Store, ledger: _Ledger, keys: list[bytes], runs: OldRuns, strict: bool
) -> dict[int, Floats]:
    """The results that the study lacks, by their place among the runs."""
    news, is_noisy, replicates = {}, store.rule().noise > 0, store.get("replicates")
    for i, (key, values) in enumerate(zip(keys, _flattened(store, runs), strict=True)):
        known = ledger.known[key]
        if any(is_same(old, values) for _, old in known):
            continue
        if is_noisy or len(known) < replicates:
            news[i] = values
            known.append((runs.places[i], values))
        elif strict:
            raise InputError(
                f"{known[0][0]} and {runs.places[i]} are at the same point, but have different "
                "results. Keep one, or start a study that declares the simulator's noise"
            )
    return news


def take_runs(
    store: Store, samples: Floats, runs: OldRuns, *, own: bool | None = None, fill: bool = True
) -> int:
    """Adds every run or none, and returns how many results were new.

    A run at a pending node is that node's result, and any other becomes a node. If the study has
    not begun, its own nodes are then chosen again, so that they fill the gaps. ``own`` says whether
    the study asked for these runs. By default it did if they are all pending nodes. Without
    ``fill``, choosing again is left to the caller.
    """
    with store.transaction():
        rule, replicates = store.rule(samples), store.get("replicates")
        keys = point_keys(samples, runs.points, runs.strata)
        store.set("tabled", True)
        ledger = _Ledger(store, rule, samples)
        news = _news(store, ledger, keys, runs, strict=not own)
        room, fresh = {key: len(slots) for key, slots in ledger.open.items()}, []
        own = all(keys[i] in room for i in news) if own is None else own
        is_restart = not own and is_unbegun(store, rule)
        if is_restart:
            kept = set(point_keys(samples, rule.nodes, strata_of(rule))[: store.given()])
            room = {key: count for key, count in room.items() if key in kept}
        for i in news:
            if not room.get(keys[i]):
                fresh.append(i)
                room[keys[i]] = replicates
            room[keys[i]] -= 1
        points, strata = runs.points[fresh], runs.strata[fresh if len(runs.strata) else []]
        if is_restart:
            restart(store, rule.source, points, strata)
            store.set("given", store.given() + len(fresh))
        elif fresh:
            grown = Rule.weighed(rule.source, rule, points, strata, rule.noise)
            store.set_rule(grown, range(len(rule), len(grown)))
        slots = _Ledger(store, store.rule(), samples).open
        for i, values in news.items():
            store.add_values(*slots[keys[i]].pop(0), values)
        if not own:
            store.set("outside", store.outside() + len(news))
        if plan := store.get("plan"):
            store.set("plan", [size + len(fresh) for size in plan])
        if split := store.get("cheap"):  # Each new node costs the cheap model one run, no more.
            ratio = (split["ratio"] * len(rule) + len(fresh)) / (len(rule) + len(fresh))
            store.set("cheap", split | {"ratio": ratio})
        if is_restart and fill:
            fill_gaps(store, samples, len(rule) + len(fresh))
        return len(news)


def take_late_results(store: Store, samples: Floats) -> None:
    """A node that was withdrawn may have been run all the same. Its result is used too."""
    if not (withdrawn := set(store.withdrawn())):
        return
    late = [
        (n, values) for n, _, _, values in store.slots() if n in withdrawn and values is not None
    ]
    if not late:
        return
    source = store.rule().source
    points, labels = zip(*(store.place(node) for node, _ in late), strict=True)
    runs = OldRuns(
        as_floats(points, "points"),
        source.stratum_numbers(labels if source.stratum_names else ()),
        [store.unflattened(values) for _, values in late],
        [f"id {node}" for node, _ in late],
    )
    take_runs(store, samples, runs, own=True)
