"""The options that describe an external program, and the program that they make."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from collocus.errors import InputError
from collocus.io.outputs import Place
from collocus.study import Program

Commands = Annotated[
    list[str] | None,
    Option(
        "--command",
        metavar="TEXT",
        help="The program and its arguments, in which {{name}} stands for an input. Several run "
        "in turn.",
    ),
]
Templates = Annotated[
    list[Path] | None,
    Option(
        "--template",
        help="An input file, in which {{name}} stands for an input, or a case folder of them.",
    ),
]
Result = Annotated[
    str | None,
    Option(metavar="FILE", help="The file that holds the outputs. By default, standard output."),
]
Outputs = Annotated[str | None, Option(metavar="A,B", help="The outputs to keep. By default, all.")]
Read = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=[REDUCTION:][KIND:]WHERE[@FILE]",
        help="An output and where it is, such as peak=max:Speed, cd=last:Cd@forces.dat, "
        "load=json:results.load or 'load=pattern:Load is (\\S+)'.",
    ),
]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="The time limit of a run.")]
Aliases = Annotated[
    list[str] | None,
    Option("--alias", metavar="SHORT=NAME", help="A short name for an input, to use in {{ }}."),
]
Clear = Annotated[
    list[str] | None,
    Option(metavar="PATTERN", help="What to delete from runs that succeeded, such as '**/*.vtk'."),
]
Grace = Annotated[
    float | None,
    Option(metavar="SECONDS", help="From SIGTERM to SIGKILL, when a run is ended. By default, 10."),
]
Unwatched = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A file in the command whose content may change, such as a log."),
]
SameResults = Annotated[
    bool,
    Option("--same-results", help="Declare that the program's changes leave its results alone."),
]
Wait = Annotated[
    str | None,
    Option(
        metavar="90|30m|6h",
        help="How long to keep trying while the solver is out of order. It is stored.",
    ),
]
OPTIONS = (
    "commands",
    "templates",
    "result",
    "outputs",
    "read",
    "timeout",
    "aliases",
    "clear",
    "grace",
    "unwatched",
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(wait: str | None) -> float | None:
    if wait is None:
        return None
    try:
        return float(wait[:-1]) * _SECONDS[wait[-1]] if wait[-1:] in _SECONDS else float(wait)
    except ValueError:
        raise InputError(f"--wait: expected a time such as 90, 30m or 6h, got {wait!r}") from None


def _aliases(items: list[str]) -> dict[str, str]:
    pairs = [item.partition("=") for item in items]
    if not all(short.strip() and name for short, _, name in pairs):
        raise InputError(f"--alias: expected SHORT=NAME, got {items}")
    return {short.strip(): name.strip() for short, _, name in pairs}


def _stated(text: str) -> str:
    """``load=Load`` is a renaming here, where in --outputs it could only be a name."""
    name, mark, where = text.partition("=")
    if not (mark and name.strip() and where):
        raise InputError(f"--read: expected NAME=WHERE, such as peak=max:Speed, got {text!r}")
    return f"{name}=name:{where}" if Place.parse(text).name == text.strip() else text


def given_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's options that describe a program, and were given."""
    return {key: given[key] for key in OPTIONS if given.get(key) not in (None, [], "")}


def program_from(old: Program | None, given: Mapping[str, Any]) -> Program | None:
    """The old program with whatever options are given, or None if none is."""
    if not (options := given_options(given)):
        return None
    if old is None and "commands" not in options:
        raise InputError("--command: a program's options need its command")
    if options.keys() & {"outputs", "read"}:
        names = options["outputs"].split(",") if "outputs" in options else ()
        options["outputs"] = (*names, *map(_stated, options.pop("read", ())))
    if "aliases" in options:
        options["aliases"] = _aliases(options["aliases"])
    if "clear" in options:
        options["clear"] = tuple(options["clear"])
    return (old or Program(())).with_options(**options)
