"""``collocus sample``: uniform draws from a region in a file."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from collocus import regions
from collocus._options import choose
from collocus.cli import options as shared
from collocus.errors import InputError
from collocus.io.files import check_output
from collocus.io.write import check_suffix, write_table
from collocus.regions.methods import SAMPLERS, Walk

_DRAWS = 10_000


def sample(
    region: Annotated[
        Path,
        Argument(
            help=(
                "A polytope (.ine, .mat, .npz, or a table of A and b), a metabolic network (.mat, "
                ".json, .xml), a feasible set (.toml), or a B2BDC model file."
            )
        ),
    ],
    observations: shared.Observations = None,
    n: Annotated[
        int | None, Option("-n", "--draws", min=1, help="The number of draws; 10,000 by default.")
    ] = None,
    ess: Annotated[
        int | None,
        Option(min=1, help="Instead of -n, the effective sample size that every variable needs."),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="The draws, as .csv, .tsv, .parquet or .npy. By default, CSV on standard output.",
        ),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help=f"One of {', '.join(m.name for m in SAMPLERS)}.")
    ] = "auto",
    chains: Annotated[int, Option(min=2, help="The number of chains of a walk.")] = 4,
    thin: Annotated[
        int | None, Option(min=1, help="Steps between draws, if not chosen by a pilot run.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Also draw the marginals, as .png, .svg or .pdf.")
    ] = None,
    without: shared.Without = None,
    sheet: shared.Sheet = None,
    delimiter: shared.Delimiter = None,
    decimal: shared.Decimal = None,
    header: shared.Header = None,
    skip: shared.Skip = None,
    seed: shared.Seed = 0,
) -> None:
    """Draw points uniformly from a region."""
    from collocus.io.regions import read_polytope

    if n and ess:
        raise InputError("give either -n or --ess, not both")
    options = choose(method, SAMPLERS)
    if isinstance(options, Walk):
        options = replace(options, chains=chains, thin=thin)
    for path in filter(None, (output, plot)):
        check_output(path, region, observations or region)
    if output:
        check_suffix(output)
    loaded: regions.Polytope | regions.FeasibleSet
    if shared.laws(region) is not None:
        raise InputError(f"{region} holds laws, not a region; give it to rule or init")
    if observations or without or region.suffix.lower() == ".toml":
        loaded = shared.feasible_set(region, observations, without)
    else:
        layout = {"sheet": sheet, "delimiter": delimiter, "decimal": decimal, "header": header}
        layout |= {"skip": skip} if skip else {}
        loaded = regions.Polytope(**read_polytope(region, **layout))
    draws = regions.sample(loaded, None if ess else n or _DRAWS, options, seed, ess=ess)
    write_table(dict(zip(draws.names, draws.points.T, strict=True)), output)
    if plot:
        from collocus import plot as plots

        plots.save(plots.marginals(draws, ax=plots.new_axes()), plot)
    summary = [
        repr(loaded),
        repr(draws),
        f"Least effective sample size {draws.ess.min():.0f}, worst R-hat {draws.rhat.max():.3f}",
    ]
    shared.tell(summary + [f"Wrote {path}" for path in (output, plot) if path], output)
