"""The report of a study."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from collocus._progress import progress
from collocus.goals import Goal
from collocus.plot.labels import Labels
from collocus.report import outputs as sections
from collocus.report import page, pictures, stamps
from collocus.report.headings import labels_for
from collocus.report.questions import Outputs, Question
from collocus.report.words import joined
from collocus.rules import Estimate, Rule
from collocus.summaries.plain import Data, interval
from collocus.summaries.rows import carried_at
from collocus.summaries.series import Axis

DETAILED, MOST_DETAILED = 8, 12
"""The first outputs get a section each, as do those that goals name, up to the second number."""
MOST_EXPLAINED, _MOST_UNASKED = 12, 6
"""How many answers are explained at the top: of those that a goal names, and of the others."""
_MOST_COMPARISONS = 4


@dataclass(frozen=True)
class Record:
    """All that a report needs of a study."""

    rule: Rule
    estimate: Estimate | None
    """None while runs are missing, or if there is an ``obstacle``."""
    obstacle: str | None
    """Why there is no estimate, though every run has finished."""
    axes: Mapping[str, Axis]
    """Those that came with the series in a solver's table."""
    goals: Sequence[Goal]
    rounds: list[int]
    runs: list[Data]
    """For each of the rule's nodes: its ``id``, its ``seeds``, and whether it is ``finished``."""
    failures: list[Data]
    powers: Mapping[str, float | None]
    """For every output that is known, the order of its power mean or None."""
    settings: Data
    templates: Mapping[str, str]
    source: Data | None
    """The account of the file that the samples came from."""
    stamps: Mapping[str, str] | None
    """That file's time stamps, packed."""
    title: str | None
    units: Mapping[str, str]


def _nodes(record: Record) -> list[Data]:
    rule, estimate = record.rule, record.estimate
    rows = rule.some_rows if rule.rows is None else rule.rows
    scalars = (
        {}
        if estimate is None
        else {n: p.outputs[:, 0] for n, p in estimate.by_output().items() if not p.shape}
    )
    nodes = []
    for i, run in enumerate(record.runs):
        row = None if rows is None or rows[i] < 0 else int(rows[i])
        nodes.append(
            run
            | {
                "weight": float(rule.weights[i]),
                "point": rule.nodes[i].tolist(),
                "stratum": None if rule.strata is None else rule.stratum_names[rule.strata[i]],
                "row": row,
                "line": None
                if row is None or rule.source.lines is None
                else int(rule.source.lines[row]),
                "carried": {} if row is None else carried_at(rule.source, row),
                "outputs": {name: float(values[i]) for name, values in scalars.items()},
            }
        )
    return nodes


def _failed_ranges(rule: Rule) -> list[Data]:
    """Where the replaced nodes lie on each input, the input that confines them most first."""
    if rule.failed is None:
        return []
    source, ranges = rule.source, []
    for name, x, failed in zip(rule.names, np.asarray(source.values).T, rule.failed.T, strict=True):
        low, high, is_category = failed.min(), failed.max(), name in source.kinds.categories
        within = np.isin(x, failed) if is_category else (low <= x) & (x <= high)
        labels = source.kinds.decoded(name, np.unique(failed)) if is_category else ()
        ranges.append(
            {
                "input": name,
                "low": float(low),
                "high": float(high),
                "categories": list(map(str, labels)),
                "share": float(np.average(within, weights=source.weights)),
            }
        )
    return sorted(ranges, key=lambda found: found["share"])


def _audit(record: Record, labels: Labels) -> Data:
    rule, source = record.rule, record.rule.source
    return {
        "rounds": record.rounds,
        "inputs": list(rule.names),
        "categories": {name: list(found) for name, found in source.kinds.categories.items()},
        "units": {
            name: unit for name in (*rule.names, *record.powers) if (unit := labels.unit(name))
        },
        "nodes": _nodes(record),
        "pending": [run["id"] for run in record.runs if not run["finished"]],
        "obstacle": record.obstacle,
        "failures": record.failures,
        "failed_ranges": _failed_ranges(rule),
        "source": record.source,
        "repeat": {
            "method": rule.method,
            "rows": len(np.asarray(source.values)),
            "samples_fingerprint": f"{rule.fingerprint:016x}",
            "noise": rule.noise,
            "angles": {n: p for n, p in zip(rule.names, source.periods, strict=True) if p},
            "row_weights": source.weights is not None,
            "strata": list(rule.stratum_names),
            **record.settings,
        },
        "templates": dict(record.templates),
    }


def _explained(questions: list[Question]) -> list[Question]:
    named = [q for q in questions if q.goal.output is not None][:MOST_EXPLAINED]
    others = [q for q in questions if q.goal.output is None][: max(_MOST_UNASKED - len(named), 0)]
    return named + others


def _detailed(outputs: Outputs, questions: list[Question], known: dict[str, Data]) -> list[str]:
    named = [q for q in questions if q.goal.output is not None]
    asked = [name for q in named for name in (q.output, *(q.other or ())[:1])]
    wanted = dict.fromkeys([*asked, *outputs.names[:DETAILED]])
    return [name for name in wanted if not known[name]["constant"]][:MOST_DETAILED]


def _findings(record: Record, estimate: Estimate, labels: Labels) -> Data:
    outputs = Outputs(estimate, record.rounds, labels, record.axes)
    resolved = [estimate.layout.resolved(goal) for goal in record.goals]
    answers = {goal: estimate.of(goal) for goal in resolved}
    questions, known = list(outputs.questions(answers)), sections.overview(outputs)
    statements = {asked: outputs.statement(asked) for asked in questions}
    explained, detailed = _explained(questions), _detailed(outputs, questions, known)
    is_noisy = bool(record.rule.noise) or record.settings["replicates"] > 1
    with progress() as report:
        for done, asked in enumerate(explained):
            report("explaining the answers", done / len(explained))
            unit = statements[asked]["unit"]
            statements[asked] |= outputs.explanation(asked, unit, is_noisy)
        for done, name in enumerate(detailed):
            report("describing the outputs", done / len(detailed))
            known[name] |= sections.details(outputs, name, known[name], questions)
    for name in outputs.names[:DETAILED]:
        if known[name]["constant"] and not known[name]["shape"]:
            known[name] |= sections.of_a_constant(outputs, name, known[name])
    differences = [asked for asked in questions if asked.other][:_MOST_COMPARISONS]
    return {
        "answers": list(statements.values()),
        "goals": {
            str(given): interval(answers[goal])
            for given, goal in zip(record.goals, resolved, strict=True)
        },
        "outputs": {name: known[name] | {"power": record.powers[name]} for name in known},
        "axes": {name: axis.name for name, axis in outputs.axes.items()},
        "failing": estimate.failing
        and {key: getattr(estimate.failing, key) for key in ("where", "share", "low", "high")},
        "detailed": detailed,
        "comparisons": [sections.comparison(outputs, asked) for asked in differences],
        "stages_are_rounds": bool(outputs.stages.rounds),
        "notes": list(estimate.notes),
    }


def _no_findings(record: Record) -> Data:
    empty: Data = {key: [] for key in ("answers", "detailed", "comparisons", "notes")}
    return empty | {"goals": {str(goal): None for goal in record.goals}, "outputs": {}, "axes": {}}


def report_study(record: Record, path: Path) -> Data:
    """Writes a study's page, and beside it the figures as JSON, which it also returns."""
    labels = labels_for([*record.rule.names, *record.powers], record.units)
    estimate = record.estimate
    figures = _no_findings(record) if estimate is None else _findings(record, estimate, labels)
    subjects = list(dict.fromkeys(labels.prose(answer["output"]) for answer in figures["answers"]))
    title = record.title or (
        f"Uncertainty in {joined(subjects)}" if subjects else "An unfinished study"
    )
    figures = {"kind": "study", "title": title} | figures | _audit(record, labels)
    if record.stamps:
        details = [output.get("focus", output) for output in figures["outputs"].values()]
        worst = [row for own in details for side in own.get("worst", ()) for row in side["rows"]]
        stamps.add_to([*figures["nodes"], *worst], record.stamps)
    return page.write(
        path, "study", figures, labels, pictures.of_study(figures, record.rule, labels)
    )
