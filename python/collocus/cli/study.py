"""``collocus init``, ``run``, ``collect`` and ``refine``: a study from start to end."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from collocus.cli import options as shared
from collocus.cli import programs
from collocus.cli.audit import record_source
from collocus.cli.executors import executor_for
from collocus.cli.programs import given_options, program_from
from collocus.cli.sources import read_source
from collocus.errors import InputError, RunError
from collocus.goals import as_goals
from collocus.rules.outputs import UNNAMED, Limits
from collocus.study import Program, Round, Study
from collocus.study.disk import pending
from collocus.study.running.jobs import run_node

Folder = Annotated[Path, Argument(help="The study's folder.")]
Jobs = Annotated[
    int, Option("--jobs", "-j", min=1, max=4096, help="How many runs go at once on this machine.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
Goals = Annotated[
    list[str] | None,
    Option(
        "--goal",
        metavar="GOAL",
        help="What the runs are for, such as mean(load), q99(load), max(load), load>400 or "
        "mean(a-b). It is stored.",
    ),
]
LimitOptions = Annotated[
    list[str] | None,
    Option(
        "--limits",
        metavar="[NAME=]LOW:HIGH",
        help="Values that an output cannot pass, such as power=0:1000 or delay=0:.",
    ),
]
OldRuns = Annotated[
    Path | None,
    Option(metavar="TABLE", help="The inputs and outputs of runs that were made elsewhere."),
]
CheapRuns = Annotated[
    int | None,
    Option(min=1, help="The runs of the cheap model. By default, five for each dear one."),
]
CheapCost = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="A cheap run's cost over a dear one's, such as 0.1. One budget then pays for both.",
    ),
]


def _limits(items: list[str] | None) -> Limits:
    limits: dict[str | None, tuple[float | None, float | None]] = {}
    for item in items or ():
        name, _, ends = item.rpartition("=")
        try:
            low, high = (float(end) if end.strip() else None for end in ends.split(":"))
        except ValueError:
            raise InputError(
                f"--limits: expected NAME=LOW:HIGH, where an end may be blank, got {item!r}"
            ) from None
        limits[name or None] = low, high
    return limits


def _tell(found: Round) -> None:
    print(found, flush=True)


def _result_file(
    path: Path, skip: int | None, outputs: str | None, use_ids: bool = False
) -> object:
    from collocus.study.reuse.files import ResultFile

    return ResultFile(path, skip or 0, outputs.split(",") if outputs else (), use_ids)


def _powers(items: list[str]) -> dict[str, float]:
    try:
        return {name or UNNAMED: float(m) for name, _, m in (i.rpartition("=") for i in items)}
    except ValueError:
        raise InputError(f"--power: expected NAME=ORDER, got {items}") from None


def _declare(
    study: Study, wait: str | None, same_results: bool, program: Program | None = None
) -> None:
    if (seconds := programs.seconds(wait)) is not None:
        study.set_wait(seconds)
    if same_results:
        study.accept_changes(program)


def _tell_outputs(study: Study) -> None:
    with study.reading() as store:
        print(f"Old runs: {store.outside()}, with the outputs {', '.join(store.layout())}")


def show(study: Study) -> None:
    status = study.status()
    print(status)
    if (cheap := study.cheap) is not None:
        print(f"The cheap model: {cheap.status()}")
    if status.pending:
        print(f"The pending runs are listed in {study.folder}/{pending.PENDING}")
        return
    estimate = study.estimate(warn=False)
    for name, part in estimate.by_output().items():
        print(f"{name}{'' if part.powers is None else ' (power mean)'}: {part.answer}")
    for goal in study.goals:
        print(f"{goal}: {estimate.of(goal)}")
    for note in estimate.notes:
        print(note)


def init(
    context: Context,
    study: Folder,
    data: Annotated[
        Path,
        Argument(
            help=(
                "A table, laws (.toml), a feasible set (.toml, or a B2BDC .mat file), or a "
                "polytope (.ine, .mat, .npz, .json, .xml)."
            )
        ),
    ],
    k: Annotated[
        int,
        Option("-k", "--runs", min=0, help="The number of runs; with --cheap-cost, the budget."),
    ],
    observations: shared.Observations = None,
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
    wait: programs.Wait = None,
    retries: Annotated[
        int, Option(min=0, help="Further tries of a failed run, before its node is replaced.")
    ] = 1,
    replicates: Annotated[
        int, Option(min=1, help="Runs at each node, each with its own {{seed}}.")
    ] = 1,
    power: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]ORDER", help="An output that is a power mean, such as a fatigue load."
        ),
    ] = None,
    limits: LimitOptions = None,
    method: shared.Method = "kernel",
    noise: shared.Noise = 0.0,
    old_runs: OldRuns = None,
    cheap_command: Annotated[
        str | None, Option(metavar="TEXT", help="A cheaper program with the same outputs.")
    ] = None,
    cheap_templates: Annotated[
        list[Path] | None, Option("--cheap-template", help="An input file of the cheaper program.")
    ] = None,
    cheap_result: Annotated[
        str | None, Option(metavar="FILE", help="The file that the cheaper program writes.")
    ] = None,
    cheap_runs: CheapRuns = None,
    cheap_cost: CheapCost = None,
    draws: shared.Draws = 20_000,
    without: shared.Without = None,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    weights: shared.Weights = None,
    strata: shared.Strata = None,
    angles: shared.Angles = None,
    categories: shared.Categories = None,
    carry: shared.Carry = None,
    include: shared.Include = None,
    missing: shared.Missing = None,
    real: shared.Real = None,
    drop_gaps: shared.DropGaps = None,
    sheet: shared.Sheet = None,
    delimiter: shared.Delimiter = None,
    decimal: shared.Decimal = None,
    header: shared.Header = None,
    skip: shared.Skip = None,
    seed: shared.Seed = 0,
) -> None:
    """Start a study: choose its runs, and say how to make them."""
    given = locals()
    is_for_old_runs = old_runs and given_options(given).keys() == {"outputs"}
    program, cheap = None if is_for_old_runs else program_from(None, given), None
    if cheap_command:
        own = {"commands": [cheap_command], "templates": cheap_templates, "result": cheap_result}
        cheap = program_from(None, given | own | {"unwatched": None})
    elif cheap_templates or cheap_result:
        raise InputError("--cheap-command: a program's options need its command")
    source = read_source(data, given)
    for line in source.summary:
        print(line)
    created = Study.create(
        study,
        source.samples,
        k,
        program=program,
        replicates=replicates,
        retries=retries,
        powers=_powers(power or []),
        limits=_limits(limits),
        wait=programs.seconds(wait),
        old_runs=old_runs and _result_file(old_runs, None, outputs),
        cheap=cheap,
        cheap_runs=cheap_runs,
        cheap_cost=cheap_cost,
        method=shared.method_with(method, noise),
        rng=seed,
        draws=draws,
        **source.options,
    )
    record_source(created, context, (data, observations, old_runs), source.samples)
    if old_runs:
        _tell_outputs(created)
    show(created)


def run(
    study: Folder,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    node: Annotated[
        int | None,
        Option(
            metavar="ID",
            help=(
                "Run this node alone, as a job of an array does, and leave its result for collect."
            ),
        ),
    ] = None,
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
    wait: programs.Wait = None,
    goal: Goals = None,
    limits: LimitOptions = None,
    same_results: programs.SameResults = False,
) -> None:
    """Make a study's runs, or resume them. Until one succeeds, the program can be corrected."""
    given = dict(locals())
    if node is not None:
        if given_options(given) or scheduler or goal or limits or wait or same_results:
            raise InputError("--node runs the stored program, and takes no options that change it")
        with executor_for(1, None):
            print(run_node(study, node))
        return
    opened, goals = Study.open(study), as_goals(goal)
    if limits:
        opened.set_limits(_limits(limits))
    program = program_from(opened.program, given)
    _declare(opened, wait, same_results, program)
    with executor_for(jobs, scheduler) as executor:
        opened.run(program, executor, goal=goals, watch=_tell)
    show(opened)


def collect(
    study: Folder,
    tables: Annotated[
        list[Path] | None,
        Argument(help="Tables with a column for each output, and the column id or every input."),
    ] = None,
    old_runs: OldRuns = None,
    outputs: programs.Outputs = None,
    skip: shared.Skip = None,
    failed: Annotated[
        list[int] | None,
        Option(metavar="ID", help="Declare that this node cannot be run, so that it is replaced."),
    ] = None,
    accept_short: Annotated[
        bool, Option("--accept-short", help="Declare that series which end early are whole.")
    ] = False,
    same_results: programs.SameResults = False,
    wait: programs.Wait = None,
) -> None:
    """Take in results from jobs and tables, and show where the study stands."""
    opened = Study.open(study)
    _declare(opened, wait, same_results)
    if accept_short:
        opened.accept_short_runs()
    with opened.reading() as store:
        waiting = dict.fromkeys(store.aligned().short if failed else (), 0)
        waiting |= {run.node: run.replicate for run, _ in store.unfinished()}
        replaced = {node.id for node in store.nodes() if node.position is None}
        edited, outside = pending.is_edited(store, study), store.outside()
        withdrawn = store.withdrawn()
    if stray := set(failed or ()) - {*waiting, *replaced}:
        raise InputError(f"--failed: id {min(stray)} is not pending")
    files = [_result_file(table, skip, outputs, use_ids=True) for table in tables or ()]
    files += [_result_file(old_runs, skip, outputs)] if old_runs else []
    if (skip or outputs) and not files:
        raise InputError("--skip and --outputs are for a table, and none is named")
    new = sum(map(opened.collect, files))
    new += opened.collect(
        {(node, waiting[node]): math.nan for node in waiting.keys() & (failed or ())}
    )
    print(f"Took {new} new result(s).")
    with opened.reading() as store:
        is_old, is_chosen_again = store.outside() > outside, store.withdrawn() != withdrawn
    if is_old:
        _tell_outputs(opened)
    if is_chosen_again:
        print("The pending runs have been chosen again, to fill the gaps between the old ones.")
    if edited and not tables:
        print(f"{pending.PENDING} has been edited. To take results from it, name it as a table.")
    show(opened)


def refine(
    study: Folder,
    extra: Annotated[
        int | None, Option("--extra", "-k", min=1, help="The number of nodes to add.")
    ] = None,
    tolerance: Annotated[
        str | None,
        Option(
            metavar="1%|0.3",
            help="Go on until each goal's half-width is within this share of its value, or this "
            "amount.",
        ),
    ] = None,
    budget: Annotated[
        int | None, Option(min=1, help="With --tolerance, the most nodes in all.")
    ] = None,
    output: Annotated[
        str | None, Option(metavar="NAME", help="The one output that the tolerance is for.")
    ] = None,
    goal: Goals = None,
    run: Annotated[
        bool, Option(help="Whether to make the added runs now, if the study has a program.")
    ] = True,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    same_results: programs.SameResults = False,
    wait: programs.Wait = None,
) -> None:
    """Add runs to a study, chosen from the results so far, keeping all that were made."""
    if (extra is None) == (tolerance is None) or (tolerance is None) != (budget is None):
        raise InputError("give either --extra, or --tolerance with --budget")
    if tolerance is not None and not run:
        raise InputError("--tolerance has to make runs; use --no-run with --extra")
    opened, met = Study.open(study), True
    _declare(opened, wait, same_results)
    with executor_for(jobs, scheduler) as executor:
        if tolerance is not None and budget is not None:
            relative = tolerance.endswith("%")
            try:
                limit = float(tolerance.rstrip("%")) / (100 if relative else 1)
            except ValueError:
                raise InputError(
                    f"--tolerance: expected a number or a percentage, got {tolerance!r}"
                ) from None
            met = opened.refine_until(
                limit,
                budget,
                executor=executor,
                goal=goal,
                relative=relative,
                output=output,
                watch=_tell,
            )
        else:
            opened.refine(extra or 0, goal)
            if run and opened.program:
                opened.run(executor=executor)
    show(opened)
    if not met:
        raise RunError(f"the budget is spent, and the tolerance of {tolerance} is not met")
