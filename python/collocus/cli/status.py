"""``collocus status`` and ``collocus trial``: looking at a study without changing it."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from collocus.cli import programs
from collocus.cli.executors import executor_for
from collocus.cli.study import Folder, show
from collocus.errors import RunError
from collocus.study import Study
from collocus.study.results import UnevenError
from collocus.study.status import circumstances, id_ranges


def status(
    study: Folder,
    ids: Annotated[
        bool, Option("--ids", help="Print only the pending ids, as sbatch --array takes them.")
    ] = False,
) -> None:
    """Show where a study stands, also while it runs. Nothing is changed."""
    opened = Study.open(study)
    pending = id_ranges(opened.status().pending)
    if ids:
        print(pending)
        return
    try:
        show(opened)
    except UnevenError as error:
        print(error)
    with opened.reading() as store:
        for line in [f"Pending ids: {pending}"] * bool(pending) + circumstances(store):
            print(line)


def trial(
    study: Folder,
    node: Annotated[
        int | None, Option(metavar="ID", help="The node to try. By default, the first pending one.")
    ] = None,
    dry: Annotated[bool, Option("--dry", help="Fill the run's folder, but run nothing.")] = False,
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
) -> None:
    """Try one run, and show its filled files, its commands and what was read. Nothing is stored."""
    given = dict(locals())
    opened = Study.open(study)
    with executor_for(1, None):
        found = opened.trial(programs.program_from(opened.program, given), node=node, dry=dry)
    print(found)
    if found.failure:
        raise RunError(f"the trial failed: {found.failure}")
    if programs.given_options(given):
        print("To keep these options, give them to: collocus run")
