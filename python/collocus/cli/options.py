"""Options that several commands share."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from collocus.errors import InputError
from collocus.laws import Joint
from collocus.regions import FeasibleSet
from collocus.rules import Kernel
from collocus.rules.methods import METHODS

if TYPE_CHECKING:
    from collocus.io.tables import Inputs

Noise = Annotated[
    float, Option(min=0, help="A noisy simulator's noise, as a share of the output's deviation.")
]
Seed = Annotated[int, Option(min=0, help="The random seed.")]

Columns = Annotated[
    list[str] | None,
    Option(
        "--columns",
        "-c",
        metavar="A,B",
        help="The inputs. By default, every column of measurements.",
    ),
]
Exclude = Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")]
Weights = Annotated[
    str | None,
    Option(
        "--weights",
        "--weight",
        "-w",
        metavar="NAME",
        help="The column that says how often each row occurs.",
    ),
]
Strata = Annotated[
    str | None, Option(metavar="NAME", help="The column that names each row's regime.")
]
Angles = Annotated[
    list[str] | None,
    Option("--angle", metavar="NAME[=PERIOD]", help="An angle; the period is 360 unless given."),
]
Categories = Annotated[
    list[str] | None,
    Option(
        "--category", metavar="A,B", help="Inputs whose values, text or numbers, have no order."
    ),
]
Carry = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Columns that go along with each run, such as a time stamp."),
]
Include = Annotated[
    list[str] | None,
    Option(metavar="LINE|max(NAME)|min(NAME)", help="Rows that must be among the runs."),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="[NAME=]CODE", help="A value that means missing, in one column or in all."),
]
Real = Annotated[
    list[str] | None,
    Option(metavar="[NAME=]CODE", help="A value that looks like a missing-value code but is real."),
]
DropGaps = Annotated[
    bool | None,
    Option("--drop-gaps", help="Drop rows with gaps, even if that moves another input's mean."),
]

Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Delimiter = Annotated[
    str | None, Option(metavar="CHAR", help="The separator: a character, tab or space.")
]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if it is in doubt.")]
Header = Annotated[
    int | None, Option(min=0, metavar="LINE", help="The line that holds the names; 0 for none.")
]
Skip = Annotated[
    int | None, Option(min=0, metavar="LINES", help="Lines to pass over at the top of the table.")
]


Observations = Annotated[Path | None, Argument(help="The observations, after a B2BDC model file.")]
Without = Annotated[list[str] | None, Option(metavar="A,B", help="Experiments to leave out.")]


def feasible_set(path: Path, observations: Path | None, without: list[str] | None) -> FeasibleSet:
    if observations is None and path.suffix.lower() == ".mat":
        raise InputError(f"{path}: give the observations file after a B2BDC model file")
    whole = FeasibleSet.from_b2bdc(path, observations) if observations else FeasibleSet.load(path)
    known = {c.name for c in whole.constraints}
    names = [n for item in without or () for n in ([item] if item in known else item.split(","))]
    return whole.without(*names) if names else whole


Runs = Annotated[int, Option("-k", "--runs", min=1, help="The number of runs.")]
Method = Annotated[
    str, Option(metavar="NAME", help=f"One of {', '.join(m.name for m in METHODS)}.")
]


Draws = Annotated[int, Option(min=1, help="How many points to draw from laws or from a region.")]


def laws(path: Path) -> Joint | None:
    """The sampler that a file describes, or None if it is not a laws file."""
    from collocus.io.laws import read_laws

    return read_laws(path) if path.suffix.lower() == ".toml" else None


def table_inputs(path: Path, given: Mapping[str, Any]) -> Inputs:
    """Reads a table by a command's options, which have the names of the reader's settings."""
    from collocus.io.tables import Choices, Layout, read_table, select_inputs

    layout, choices = (
        {f.name: given[f.name] for f in fields(kind) if given.get(f.name) is not None}
        for kind in (Layout, Choices)
    )
    return select_inputs(read_table(path, Layout(**layout)), Choices(**choices))


def refuse_table_options(given: Mapping[str, Any], but: Iterable[str] = ()) -> None:
    from collocus.io.tables import Choices, Layout

    for option in (*fields(Choices), *fields(Layout)):
        if given.get(option.name) is not None and option.name not in but:
            raise InputError(
                f"the option for {option.name} applies to a table, not to laws or a region"
            )


def method_with(name: str, noise: float) -> str | Kernel:
    if noise and name.lower() != Kernel.name:
        raise InputError(f"--noise: only the kernel method takes it, not {name}")
    return Kernel(noise) if noise else name


def tell(lines: Iterable[str], output: Path | None) -> None:
    """Prints a summary, on standard error if standard output carries the data."""
    print("\n".join(lines), file=sys.stdout if output else sys.stderr)
