"""``collocus report``: a study or a feasible set as one page."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from collocus.cli import options as shared
from collocus.cli.audit import account, is_given
from collocus.cli.bounds import Cuts
from collocus.errors import InputError
from collocus.study import Study

_FOR_A_SET = ("observations", "target", "without", "draws", "cuts", "seed")


def _units(items: list[str]) -> dict[str, str]:
    if odd := [item for item in items if not item.rpartition("=")[0]]:
        raise InputError(f"--unit: expected NAME=UNIT, such as load=kN, got {odd[0]!r}")
    return {name.strip(): unit for name, _, unit in (item.rpartition("=") for item in items)}


def report(
    context: Context,
    study: Annotated[
        Path,
        Argument(help="A study's folder, or a feasible set (.toml, or a B2BDC .mat file)."),
    ],
    observations: shared.Observations = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="The page. By default, report.html in a study, or NAME-report.html by a set.",
        ),
    ] = None,
    goal: Annotated[
        list[str] | None,
        Option(
            "--goal",
            metavar="GOAL",
            help="What to answer, such as q99(load) or load>400. By default, the stored goals.",
        ),
    ] = None,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The page's title. A study stores it.")
    ] = None,
    unit: Annotated[
        list[str] | None,
        Option(metavar="NAME=UNIT", help="An input's or output's unit. A study stores it."),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(
            "--target",
            "-t",
            metavar="NAME",
            help="For a set: a variable, experiment or model to predict.",
        ),
    ] = None,
    without: shared.Without = None,
    draws: Annotated[int, Option(min=0, help="For a set: how many points to draw.")] = 2_000,
    cuts: Cuts = 3,
    seed: shared.Seed = 0,
) -> None:
    """Write the report of a study or a feasible set as one HTML page, and its figures as JSON."""
    from collocus.report.page import check_page

    units = _units(unit or [])
    if study.is_dir() or study.suffix.lower() not in (".toml", ".mat"):
        if stray := [name for name in _FOR_A_SET if is_given(context, name)]:
            raise InputError(f"{stray[0]}: that is for a feasible set, and {study} is not one")
        page = output or study / "report.html"
        figures = Study.open(study).report(page, goal=goal, title=title, units=units)
        lines = [answer["sentence"] for answer in figures["answers"] if "outlook" in answer]
        if waiting := figures["pending"]:
            lines = [f"Unfinished: {len(waiting)} of {len(figures['nodes'])} runs are missing."]
        lines += filter(None, [figures["obstacle"], *figures["notes"]])
    else:
        from collocus.report.feasible import feasible_set

        if goal:
            raise InputError("--goal is for a study; for a feasible set, use --target")
        files = [path for path in (study, observations) if path]
        page = output or study.with_name(f"{study.stem}-report.html")
        check_page(page, *files)
        figures = feasible_set(
            shared.feasible_set(study, observations, without),
            page,
            targets=target or None,
            title=title,
            units=units,
            draws=draws,
            cuts=cuts,
            rng=seed,
            source=account(context, files) | {"without": without or []},
        )
        lines = [figures["sentence"]]
    # A terminal's encoding may lack the page's minus sign and its space that does not break.
    print("\n".join(lines).replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " "))
    print(f"Wrote {page} and {page.with_suffix('.json')}")
