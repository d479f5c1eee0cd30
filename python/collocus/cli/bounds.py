"""``collocus check`` and ``collocus predict``: what a feasible set's experiments imply."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from collocus import regions
from collocus.cli import options as shared
from collocus.io.files import check_output
from collocus.io.write import check_suffix, write_table
from collocus.report.verdicts import VERDICTS, prior_ranges

SetFile = Annotated[
    Path, Argument(help="A feasible-set file (.toml), or a B2BDC model file (.mat).")
]
Cuts = Annotated[
    int, Option(min=0, help="The most rounds that tighten each outer bound; 0 is quickest.")
]


def _findings(found: regions.Consistency) -> list[str]:
    lines = [
        VERDICTS[found.verdict],
        f"Consistency: between {found.inner:.5f} and {found.outer:.5f} (consistent from 0 up)",
    ]
    if found.relaxations:
        names = dict.fromkeys(r.name for r in found.relaxations)
        lines.append(
            f"The cause: {', '.join(names)}. Moving these bounds makes the data consistent:"
        )
        lines += [
            f"  {r.name}: {r.side} bound from {r.bound:.6g} to {r.relaxed:.6g}"
            for r in found.relaxations
        ]
    ranked = [(name, s) for name, s in found.sensitivities.items() if max(s) >= 0.005][:5]
    if ranked:
        lines.append("The most sensitive bounds:")
        lines += [
            f"  {name}: {'lower' if s.lower > s.upper else 'upper'}, {max(s):.2f}"
            for name, s in ranked
        ]
    return lines


def check(
    file: SetFile,
    observations: shared.Observations = None,
    without: shared.Without = None,
    cuts: Cuts = 3,
    plot: Annotated[
        Path | None, Option(help="Also draw the sensitivities, as .png, .svg or .pdf.")
    ] = None,
    save: Annotated[
        Path | None, Option(help="Also save the set as a feasible-set file (.toml).")
    ] = None,
    leave_one_out: Annotated[
        bool,
        Option(
            "--leave-one-out", help="Test whether draws predict each experiment from the others."
        ),
    ] = False,
    seed: shared.Seed = 0,
) -> None:
    """Find whether the experiments agree with each other, and if not, which are the cause."""
    for path in filter(None, (plot, save)):
        check_output(path, file, observations or file)
    region = shared.feasible_set(file, observations, without)
    found = region.consistency(cuts=cuts)
    print(region, *_findings(found), sep="\n")
    if save:
        region.save(save)
    if plot:
        from collocus import plot as plots

        plots.save(plots.sensitivities(found, ax=plots.new_axes()), plot)
    if leave_one_out:
        if found.verdict == "inconsistent":
            raise found.error()
        holds = regions.leave_one_out(region, rng=seed)["holds"]
        print(
            f"Left out in turn, {(~holds).sum()} of {len(holds)} observed values fall outside "
            "the central 95% of the volume."
        )


def predict(
    file: SetFile,
    observations: shared.Observations = None,
    target: Annotated[
        list[str] | None,
        Option(
            "--target",
            "-t",
            metavar="NAME",
            help="A variable, experiment or model. By default, every variable.",
        ),
    ] = None,
    without: shared.Without = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the bounds as a table.")
    ] = None,
    cuts: Cuts = 3,
    draws: Annotated[
        int, Option(min=0, help="Also give shares of the volume, from this many draws.")
    ] = 0,
    plot: Annotated[
        Path | None, Option(help="Also draw prior against posterior intervals.")
    ] = None,
    seed: shared.Seed = 0,
) -> None:
    """Bound variables or models over the feasible set."""
    for path in filter(None, (plot, output)):
        check_output(path, file, observations or file)
    if output:
        check_suffix(output)
    region = shared.feasible_set(file, observations, without)
    names = target or list(region.names)
    found = region.predict_many(names, cuts=cuts)
    edges = np.array([(p.outer[0], *p.inner, p.outer[1]) for p in found]).T
    table: dict[str, Any] = dict(
        zip(("outer_low", "inner_low", "inner_high", "outer_high"), edges, strict=True)
    )
    notes = ["Each true range lies within the outer bounds, and reaches at least the inner ones."]
    if draws:
        points = regions.sample(region, draws, rng=seed)
        shares = np.array([regions.volume_quantiles(region, name, points) for name in names]).T
        table |= dict(zip(("volume_2.5%", "volume_50%", "volume_97.5%"), shares, strict=True))
        notes.append(
            "Shares of the volume are not probabilities: in many dimensions they look more "
            "certain than the data are. `collocus check --leave-one-out` tests them."
        )
    width = max(map(len, names))
    print(" " * width + "".join(f"{heading:>14}" for heading in table))
    for row, name in enumerate(names):
        print(f"{name:{width}}" + "".join(f"{column[row]:14.6g}" for column in table.values()))
    print(*notes, sep="\n")
    if output:
        write_table({"name": names, **table}, output)
    if plot:
        from collocus import plot as plots

        priors = prior_ranges(region, names)
        plots.save(
            plots.intervals(priors, dict(zip(names, found, strict=True)), ax=plots.new_axes()), plot
        )
