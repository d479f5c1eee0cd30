"""Gathers a study's plain data for its report."""

from __future__ import annotations

import shlex
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from collocus.errors import InputError
from collocus.goals import Goal
from collocus.report.headings import checked_title, checked_units, from_unit_row
from collocus.report.page import check_page
from collocus.report.study import Record, report_study
from collocus.rules import Estimate
from collocus.study.disk.inbox import JOBS
from collocus.study.goals import check_goals, stored_goals
from collocus.study.results import UnevenError
from collocus.study.runs import AXIS_OF
from collocus.study.store import Store
from collocus.summaries.series import Axis


def _runs(store: Store) -> list[dict[str, Any]]:
    seeds, waiting = defaultdict(list), {run.node for run, _ in store.unfinished()}
    for node, seed in store.db.execute("SELECT node, seed FROM runs ORDER BY node, replicate"):
        seeds[node].append(seed)
    active = sorted((node.position, node.id) for node in store.nodes() if node.position is not None)
    return [{"id": n, "seeds": seeds[n], "finished": n not in waiting} for _, n in active]


def _failures(store: Store) -> list[dict[str, Any]]:
    nodes = {node.id: node for node in store.nodes()}
    return [
        {
            "id": node,
            "replicate": replicate,
            "replaced": nodes[node].position is None,
            "point": nodes[node].point,
            "message": message,
        }
        for node, replicate, message in store.failures()
    ]


def _command(study: Any) -> str | None:
    with study.reading() as store:
        program = store.get("program")
    return program and " && ".join(map(shlex.join, [program["command"], *program.get("then", ())]))


def _estimate(study: Any, goals: Sequence[Goal]) -> tuple[Estimate | None, str | None]:
    """The estimate. Without one, runs are pending, or else the text says what is wrong."""
    if study.status().pending:
        return None, None
    try:
        estimate = study.estimate(warn=False)
    except UnevenError as error:
        return None, str(error)
    with study.reading() as store:
        left_out = set(store.layout()) - set(estimate.by_output())
    is_lost = any({goal.output, getattr(goal, "b", None)} & left_out for goal in goals)
    return (None, " ".join(estimate.notes)) if is_lost else (estimate, None)


def _axes(store: Store, labels: Mapping[str, str]) -> dict[str, Axis]:
    """Series of uneven lengths are given on another axis than the one that is stored."""
    if any(values is not None and np.isnan(values[0]) for *_, values in store.slots()):
        return {}
    return {
        mark.removeprefix(AXIS_OF): Axis(labels[mark], values)
        for mark, values in store.marks().items()
        if mark in labels
    }


def _record(study: Any, goals: Sequence[Goal], about: dict[str, Any]) -> Record:
    estimate, obstacle = _estimate(study, goals)
    rule, source = study.rule if estimate is None else estimate.rule, about.get("source")
    cheap = study.cheap and {
        "runs": study.cheap.status().finished,
        "command": _command(study.cheap),
    }
    with study.reading() as store:
        program = store.get("program")
        found = (store.get("output_units") or {}) | (source or {}).get("units", {})
        # A study that Python moved to another table is no longer described by its file.
        is_current = source is not None and source.get("moves") == store.moves()
        return Record(
            rule=rule,
            estimate=estimate,
            goals=goals or stored_goals(store),
            rounds=store.get("rounds") or [len(rule)],
            runs=_runs(store),
            failures=_failures(store),
            obstacle=obstacle,
            axes=_axes(store, found),
            powers={name: store.power(name) for name in store.layout()},
            settings={
                "collocus": store.get("made_by"),
                **{key: store.get(key) for key in ("seed", "replicates", "retries")},
                "command": _command(study),
                "cheap": cheap,
                "outside": store.outside(),
                "moves": store.moves(),
                "limits": store.get("limits") or [],
                "steered_by": list(map(str, stored_goals(store))),
            },
            templates=program["templates"] if program else {},
            source=source if is_current else None,
            stamps=about.get("stamps") if is_current else None,
            title=checked_title(about.get("title")),
            units=from_unit_row(found)
            | checked_units(about.get("units"), [*rule.names, *store.layout()], False),
        )


def write_report(
    study: Any,
    path: Path,
    goals: Sequence[Goal],
    title: str | None,
    units: Mapping[str, str] | None,
) -> dict[str, Any]:
    """See ``Study.report``."""
    check_page(path, *([study.folder / JOBS] if study.folder else []))
    about = study.about
    news: dict[str, object] = {} if checked_title(title) is None else {"title": title}
    with study.reading() as store:
        check_goals(store, goals)
        names = [*store.rule().names, *store.layout()]
        if given := checked_units(units, names, is_complete=bool(store.layout())):
            news["units"] = checked_units(about.get("units"), names, False) | given
    figures = report_study(_record(study, goals, about | news), path)
    if any(about.get(key) != value for key, value in news.items()):
        try:
            study.describe(**news)
        except InputError as error:  # Such as while a driver holds the study.
            warnings.warn(
                f"the page has the title and units, but they are not stored: {error}", stacklevel=3
            )
    return figures
