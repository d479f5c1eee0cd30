"""``collocus move`` and ``collocus cheap``: giving a study another table, or a cheap model."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from collocus.cli import options as shared
from collocus.cli import programs
from collocus.cli import study as studies
from collocus.cli.audit import record_source
from collocus.cli.sources import read_source
from collocus.errors import InputError
from collocus.io.regions import is_polytope_file
from collocus.rules.samples import SampleSet
from collocus.study import Study


def _same_columns(source: SampleSet) -> dict[str, Any]:
    """The options that read another table as the study's own was read."""
    return {
        "columns": list(source.names),
        "categories": list(source.kinds.categories),
        "angles": [f"{n}={p}" for n, p in zip(source.names, source.periods, strict=True) if p],
        "carry_if_present": list(source.carried),
    }


def move(
    context: Context,
    study: studies.Folder,
    data: Annotated[Path, Argument(help="A table, laws or a region, with the study's inputs.")],
    observations: shared.Observations = None,
    draws: shared.Draws = 20_000,
    without: shared.Without = None,
    weights: shared.Weights = None,
    strata: shared.Strata = None,
    missing: shared.Missing = None,
    real: shared.Real = None,
    drop_gaps: shared.DropGaps = None,
    sheet: shared.Sheet = None,
    delimiter: shared.Delimiter = None,
    decimal: shared.Decimal = None,
    header: shared.Header = None,
    skip: shared.Skip = None,
) -> None:
    """Move a study to another table, such as a second site, keeping every result."""
    given = dict(locals())
    opened = Study.open(study)
    with opened.reading() as store:
        own, given["seed"] = store.rule().source, store.get("seed")
        strata_column = store.get("strata_column")
    if not (observations or data.suffix.lower() == ".toml" or is_polytope_file(data)):
        given |= _same_columns(own) | {"strata": strata or strata_column}
        if own.weights is not None and weights is None:
            print("The old table had weights. This one's rows count equally, without --weights.")
    source = read_source(data, given)
    for line in source.summary:
        print(line)
    options = {key: source.options.get(key) for key in ("weights", "strata")}
    opened.move_to(source.samples, draws=draws, **options)
    record_source(opened, context, (data, observations), source.samples)
    studies.show(opened)


def cheap(
    study: studies.Folder,
    commands: programs.Commands = None,
    templates: programs.Templates = None,
    result: programs.Result = None,
    outputs: programs.Outputs = None,
    read: programs.Read = None,
    timeout: programs.Timeout = None,
    aliases: programs.Aliases = None,
    clear: programs.Clear = None,
    grace: programs.Grace = None,
    unwatched: programs.Unwatched = None,
    runs: studies.CheapRuns = None,
    cost: studies.CheapCost = None,
    drop: Annotated[bool, Option("--drop", help="Go on without the cheap model.")] = False,
) -> None:
    """Give a study a cheaper program with the same outputs, or correct or drop the one it has."""
    given = dict(locals())
    opened = Study.open(study)
    old = None if opened.cheap is None else opened.cheap.program
    program = programs.program_from(old, given)
    if drop == any(option is not None for option in (program, runs, cost)):
        raise InputError("give the cheap model's --command, --runs or --cost, or else --drop")
    if drop:
        opened.drop_cheap()
    else:
        opened.use_cheap(program, runs=runs, cost=cost)
    studies.show(opened)
