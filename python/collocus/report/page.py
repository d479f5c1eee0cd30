"""Filling a template, and writing the page and its JSON."""

from __future__ import annotations

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import collocus
from collocus.errors import InputError
from collocus.goals import Quantile
from collocus.io.files import check_output, replacing
from collocus.plot.labels import Labels
from collocus.report import numbers, tables, words
from collocus.summaries.plain import Data

VERSION = 2
"""Of the JSON. It has every key of version 1, with the same meaning."""


def check_page(path: Path, *inputs: Path) -> None:
    """Refuses, before any long work, a page that cannot be written or would replace an input."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write {path}: a report's name ends in .html")
    for target in (path, path.with_suffix(".json")):
        check_output(target, *inputs)


def write(path: Path, template: str, figures: Data, labels: Labels, pictures: Any) -> Data:
    """Writes both files, and returns the figures as the JSON has them."""
    versions = {
        "collocus": collocus.__version__,
        "Python": platform.python_version(),
        "NumPy": version("numpy"),
    }
    text = json.dumps(
        {"version": VERSION, **figures, "versions": versions}, indent=1, allow_nan=False
    )
    stored: Data = json.loads(text)
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # A template is used once, so compiling it quickly matters more.
    )
    environment.filters |= {
        "number": numbers.number,
        "percent": numbers.percent,
        "rounded": numbers.rounded,
        "interval": numbers.interval_text,
        "skill": numbers.skill,
        "quantile": lambda level: words.measure(Quantile(level)),
        "span": numbers.span,
        "basename": lambda name: Path(name).name,
        "joined": words.joined,
        "prose": labels.prose,
        "settled": numbers.settled,
        "count": "{:,}".format,
        "name": labels.name,
        "axis": labels.axis,
        "unit": labels.unit,
    }
    environment.globals |= {
        "tables": tables.Tables(stored, labels),
        "pictures": pictures,
        "json_name": path.with_suffix(".json").name,
    }
    page = environment.get_template(f"{template}.html.jinja").render(stored)
    for target, content in ((path, page), (path.with_suffix(".json"), text)):
        with replacing(target) as file:
            file.write(content.encode(errors="replace"))
    return stored
