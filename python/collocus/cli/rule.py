"""``collocus rule``: from a table to weighted runs."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from collocus.cli import options as shared
from collocus.cli.sources import read_samples
from collocus.errors import InputError
from collocus.io.files import check_output
from collocus.io.write import check_suffix, write_table
from collocus.rules import Rule, build_rule
from collocus.rules.fidelity import preview_lines


def rule(
    data: Annotated[
        Path, Argument(help="Delimited text, a workbook, Parquet, .npy, or laws in TOML.")
    ],
    k: shared.Runs,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="The nodes, as .csv, .tsv, .parquet or .npy. By default, CSV on standard output.",
        ),
    ] = None,
    method: shared.Method = "kernel",
    draws: shared.Draws = 20_000,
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
    save: Annotated[Path | None, Option(help="Also save the rule, for Rule.load.")] = None,
    plot: Annotated[
        Path | None, Option(help="Also draw the nodes over the data, as .png, .svg or .pdf.")
    ] = None,
    noise: shared.Noise = 0.0,
    preview: Annotated[
        bool,
        Option(
            "--preview",
            help="Show how well this and other budgets keep means, covariances and tails.",
        ),
    ] = False,
    seed: shared.Seed = 0,
) -> None:
    """Choose k weighted runs that stand for a table of measurements, or for laws."""
    given = locals()
    for path in filter(None, (output, save, plot)):
        check_output(path, data)
    if output:
        check_suffix(output)
    if carry and output and check_suffix(output) == ".npy":
        raise InputError(f"cannot write {output}: .npy cannot hold the columns of --carry")
    source = read_samples(data, given)
    options: dict[str, Any] = source.options | {
        "method": shared.method_with(method, noise),
        "rng": seed,
    }

    def build(runs: int) -> Rule:
        return build_rule(source.samples, runs, **options)

    result = build(k)
    if plot:
        from collocus import plot as plots

        plots.save(plots.nodes(result, ax=plots.new_axes()), plot)
    if save:
        result.save(save)
    # An array has no names, so it holds only the columns that its readers count on.
    is_array = output is not None and check_suffix(output) == ".npy"
    write_table(result.to_columns(origins=not is_array), output)
    summary = [*source.summary, f"Rule: {len(result)} nodes by {result.method}"]
    if result.exact:
        summary.append("The rule is exact: every distinct row is a node.")
    elif preview:
        least = max(1, len(result.stratum_names) + len(source.options.get("include", ())))
        budgets = sorted({max(least, k // 4), max(least, k // 2), k, 2 * k, 4 * k})
        summary.append("Worst errors over the inputs, by budget:")
        summary += preview_lines((result if b == k else build(b)).preview() for b in budgets)
    summary += [f"Wrote {path}" for path in (output, save, plot) if path]
    shared.tell(summary, output)
