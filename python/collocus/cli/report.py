"""``collocus report``: a study as one page."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from collocus.cli.study import Folder, show
from collocus.io.files import check_output
from collocus.study import Study, detached


def report(
    study: Folder,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The page. By default, report.html in the study."),
    ] = None,
) -> None:
    """Write a study's report as one HTML page, and its figures as JSON."""
    opened, page = Study.open(study), output or study / "report.html"
    for path in (page, page.with_suffix(".json")):
        check_output(path, study / detached.JOBS)
    opened.report(page)
    show(opened)
    print(f"Wrote {page} and {page.with_suffix('.json')}")
