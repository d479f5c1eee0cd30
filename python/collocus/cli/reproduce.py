"""``collocus reproduce``: the figures of the two sources."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from collocus.cli import options as shared

app = Typer(no_args_is_help=True, help="Redraw the figures of a source, each with its numbers.")

Folder = Annotated[Path, Option("--output", "-o", help="The folder to write to.")]
Quick = Annotated[bool, Option("--quick", help="Use smaller settings than the source's.")]


@app.command()
def collocation(output: Folder, quick: Quick = False, seed: shared.Seed = 0) -> None:
    """Figures 1 to 10 of Eggels, Crommelin and Witteveen, on clustering-based collocation."""
    from collocus.reproduce.collocation import reproduce
    from collocus.reproduce.collocation_runs import QUICK, Experiments

    reproduce(output, replace(QUICK if quick else Experiments(), seed=seed))


@app.command()
def feasible(
    output: Folder,
    gri_mech: Annotated[
        Path | None,
        Option(
            "--gri-mech",
            "--data",
            help="The folder that holds GRIMech_modeldata.mat and GRIMech_expdata.xls.",
        ),
    ] = None,
    quick: Quick = False,
    full: Annotated[
        bool,
        Option(
            "--full",
            help="Every fifth subspace, and 10^7 candidates for polytopes too. It takes hours.",
        ),
    ] = False,
    seed: shared.Seed = 0,
) -> None:
    """The results of Li, Hegde, Oreluk, Packard and Frenklach, on sampling feasible sets."""
    from collocus.reproduce.feasible import FULL, QUICK, Settings, reproduce

    reproduce(
        output, gri_mech, replace(QUICK if quick else FULL if full else Settings(), seed=seed)
    )
