"""The command line. Commands import what they need when they run, so that ``--help`` is quick."""

from __future__ import annotations

import sys
import warnings
from typing import Annotated

import typer

import collocus
from collocus.cli import bounds, demo, report, reproduce, reuse, rule, sample, status, study
from collocus.errors import ConvergenceError, InputError, RunError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    rule.rule,
    sample.sample,
    bounds.check,
    bounds.predict,
    study.init,
    status.trial,
    study.run,
    status.status,
    study.collect,
    study.refine,
    reuse.move,
    reuse.cheap,
    report.report,
    demo.demo,
):
    app.command()(_command)
app.add_typer(reproduce.app, name="reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"collocus {collocus.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Uncertainty quantification for correlated inputs and expensive simulators."""


def main(arguments: list[str] | None = None) -> None:
    """Exits with 2 on bad input, after one message."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
            app(arguments, prog_name="collocus")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (ConvergenceError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("Error: not enough memory", file=sys.stderr)
        sys.exit(1)
