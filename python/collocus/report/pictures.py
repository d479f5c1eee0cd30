"""The pictures of a study's page, drawn from its figures."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from collocus import plot
from collocus._progress import progress
from collocus.plot import charts
from collocus.plot.labels import Labels
from collocus.report import svg
from collocus.report.numbers import percent, skill
from collocus.report.svg import Picture
from collocus.rules import Rule
from collocus.summaries.plain import Data

_MOST_BARS = 8
_MOST_ANSWERS = 3
"""Of one output, whose convergence is drawn."""


def _drivers(data: Data, name: str, label: str, labels: Labels) -> Iterator[Picture]:
    found = data["importances"]
    charts.importance(
        ax := svg.axes(), found, [labels.name(n) for n in found["names"]], name, _MOST_BARS
    )
    rest = (
        f" A further {percent(found['unexplained'])} of the variance is put down to no input."
        if found["unexplained"] >= 0.01
        else ""
    )
    yield svg.picture(ax, f"Importance of each input, with 95% intervals.{rest}")
    for effect in data["effects"]:
        charts.effect(
            ax := svg.axes(len(effect.get("levels", ()))),
            effect,
            labels.axis(effect["input"]),
            label,
        )
        yield svg.picture(
            ax, f"Effect of {labels.name(effect['input'])}, and of the inputs that move with it."
        )


def _convergence(
    steps: list[Data], measure: str, unit: str, is_probability: bool, by_round: bool
) -> Iterator[Picture]:
    if len(steps) > 1:
        charts.rounds(
            ax := svg.axes(), steps, f"{measure} ({unit})" if unit else measure, is_probability
        )
        when = "by round" if by_round else "from the first runs alone"
        yield svg.picture(ax, f"Convergence of the {measure}, {when}, with 95% intervals.")


def _answers(figures: Data, answers: list[Data], labels: Labels) -> Iterator[Picture]:
    for answer in answers[:_MOST_ANSWERS]:
        yield from _convergence(
            answer["convergence"],
            answer["measure"],
            answer["unit"],
            answer["is_probability"],
            figures["stages_are_rounds"],
        )
        if (series := answer.get("series")) and (figures["goals"] or "subtracted" in answer):
            axis = labels.along(answer["output"], figures["axes"].get(answer["output"]))
            label = (
                f"{answer['measure']} ({answer['unit']})" if answer["unit"] else answer["measure"]
            )
            shown = np.union1d(
                np.linspace(0, len(series["at"]) - 1, 1_000).round().astype(int), answer["index"]
            )
            thinned = {key: [values[i] for i in shown] for key, values in series.items()}
            charts.along(ax := svg.axes(), thinned["at"], thinned, axis, label)
            yield svg.picture(ax, f"The {answer['measure']} along the series, with its 95% band.")


def _of_output(figures: Data, name: str, labels: Labels) -> Iterator[Picture]:
    output, label = figures["outputs"][name], labels.axis(name)
    data, word = (
        output.get("focus", output),
        "power mean" if output["power"] not in (None, 1) else "mean",
    )
    if series := output.get("series"):
        charts.series(ax := svg.axes(), series, labels.along(name, series["axis"]), label, word)
        yield svg.picture(
            ax, f"The whole series: its {word} with a 95% band, and its spread over the rows."
        )
    curve, left_out = data["exceedance"], data["leave_one_out"]
    charts.distribution(
        ax := svg.axes(), curve, data["convergence"][-1]["value"], left_out["actual"], label, word
    )
    yield svg.picture(ax, "Distribution over all the rows, with its 95% band.")
    charts.exceedance(
        ax := svg.axes(), {name: curve}, label, [m for m in data["asked_tails"] if m[0] is not None]
    )
    yield svg.picture(ax, "Exceedance curve on a log scale, with its 95% band.")
    yield from _drivers(data, labels.name(name), label, labels)
    charts.leave_one_out(ax := svg.axes(), left_out, label, curve["logarithmic"])
    yield svg.picture(
        ax,
        "Predicted against actual, leaving one run out. "
        f"The predictions explain {skill(left_out['quality'])} of the variance.",
    )
    own = [
        a
        for a in figures["answers"]
        if a["output"] == name and "convergence" in a and "subtracted" not in a
    ]
    yield from _answers(figures, own, labels)
    if not own:
        yield from _convergence(
            data["convergence"], word, labels.unit(name), False, figures["stages_are_rounds"]
        )
    for grouping in data["groups"]:
        names, found = zip(
            *((g["label"], g["answers"][0]) for g in grouping["groups"]), strict=True
        )
        charts.answers(ax := svg.axes(len(names)), names, found, f"{word} of {label}")
        yield svg.picture(
            ax, f"The {word} by {labels.name(grouping['column'])}, with 95% intervals."
        )


def _of_comparison(figures: Data, data: Data, labels: Labels) -> Iterator[Picture]:
    answer = next(a for a in figures["answers"] if a["goal"] == data["goal"])
    names, unit = (
        [labels.name(name) for name in data["outputs"]],
        answer["unit"] and f" ({answer['unit']})",
    )
    curves = {name: side["exceedance"] for name, side in zip(names, data["sides"], strict=False)}
    charts.exceedance(ax := svg.axes(), curves, " and ".join(names) + unit)
    yield svg.picture(ax, "Both exceedance curves, with their 95% bands.")
    label = f"difference{unit}"
    charts.distribution(
        ax := svg.axes(),
        data["sides"][2]["exceedance"],
        answer["value"],
        [],
        " minus ".join(names) + unit,
    )
    yield svg.picture(ax, "Distribution of the difference, row by row, with its 95% band.")
    yield from _drivers(data, "the difference", label, labels)
    yield from _answers(figures, [answer] if "convergence" in answer else [], labels)


def _of_runs(figures: Data, rule: Rule, labels: Labels) -> Iterator[Picture]:
    crosses = "" if rule.failed is None else " Crosses are runs that failed."
    if len(rule.names) > 1:
        first = figures["outputs"][figures["detailed"][0]] if figures["detailed"] else {}
        leading = first.get("focus", first).get("importances", {}).get("names", [])
        ranked = [
            *(found["input"] for found in figures["failed_ranges"][:1]),
            *leading,
            *rule.names,
        ]
        pair = [
            n for n in dict.fromkeys(ranked) if n in rule.names and not figures["categories"].get(n)
        ][:2]
        if len(pair) == 2:
            plot.nodes(rule, columns=pair, ax=(ax := svg.axes()))
            charts.name_axes(ax, *map(labels.axis, pair))
            yield svg.picture(
                ax, f"The runs over the rows in two of the inputs, sized by weight.{crosses}"
            )
    for part in svg.in_parts(rule.names):
        plot.coverage(rule, columns=part, ax=(ax := svg.axes(len(part))))
        yield svg.picture(
            ax, f"The runs along each input. The darker bar holds 90% of the rows.{crosses}"
        )


def of_study(figures: Data, rule: Rule, labels: Labels) -> Data:
    """The pictures of each output, of each comparison, and of the runs."""
    outputs = {}
    with svg.styled(), progress() as report:
        for done, name in enumerate(figures["detailed"]):
            report("drawing the report", done / len(figures["detailed"]))
            outputs[name] = list(_of_output(figures, name, labels))
        return {
            "outputs": outputs,
            "comparisons": [
                list(_of_comparison(figures, c, labels)) for c in figures["comparisons"]
            ],
            "runs": list(_of_runs(figures, rule, labels)),
        }
