"""The report: one HTML page that needs nothing else, and its figures as JSON."""

from __future__ import annotations

import base64
import io
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from collocus import plot
from collocus._progress import progress
from collocus.errors import InputError
from collocus.goals import with_error
from collocus.io.files import replacing
from collocus.plot.canvas import ACCENT, SECOND
from collocus.rules import Estimate

DETAILED = 8
"""How many outputs get distributions, importances and convergence."""
_MOST_FAILURES = 100


def _axes(width: float = 5.2, height: float = 3.3) -> Any:
    ax: Any = plot.new_axes()
    ax.figure.set_size_inches(width, height)
    return ax


def _picture(ax: Any) -> str:
    image = io.BytesIO()
    np.ravel(ax)[0].figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def _convergence(steps: list[dict[str, Any]]) -> Any:
    runs, means, errors = (
        np.array([step[key] for step in steps], dtype=float) for key in ("runs", "mean", "error")
    )
    ax = _axes()
    ax.errorbar(runs, means, errors, marker="o", capsize=4, color=SECOND)
    ax.set(xlabel="nodes used", ylabel="estimate and its error bar", xticks=runs)
    return ax


def _series(estimate: Estimate) -> Any:
    mean, error, std = (np.ravel(v) for v in (estimate.mean, estimate.error, estimate.std))
    ax, at = _axes(), np.arange(len(mean))
    ax.fill_between(
        at, mean - std, mean + std, color=SECOND, alpha=0.15, label="standard deviation"
    )
    ax.fill_between(at, mean - error, mean + error, color=ACCENT, alpha=0.35, label="error bar")
    ax.plot(at, mean, color=ACCENT, label="mean")
    ax.set_xlabel("position")
    ax.legend(fontsize="small")
    return ax


def _pictures(estimate: Estimate, figures: dict[str, Any]) -> dict[str, dict[str, str]]:
    pictures: dict[str, dict[str, str]] = {
        title: {} for title in ("Distributions", "Importance of each input", "Convergence")
    }
    parts = list(estimate.by_output().items())[:DETAILED]
    with progress() as report:
        for done, (name, part) in enumerate(parts):
            report("drawing the report", done / len(parts))
            if part.shape:
                pictures["Distributions"][name] = _picture(_series(part))
                continue
            drawn = (
                plot.distribution(part, ax=_axes()),
                plot.importance(part, ax=_axes()),
                _convergence(figures[name]["convergence"]),
            )
            for group, ax in zip(pictures.values(), drawn, strict=True):
                group[name] = _picture(ax)
    return pictures


def write_page(estimate: Estimate, figures: dict[str, Any], path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write {path}: a report's name ends in .html")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["number"] = lambda value: "unknown" if value is None else f"{value:.4g}"
    page = environment.from_string(
        files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    ).render(
        **figures,
        answers={
            name: with_error(e.mean, e.error).replace("+-", "±")
            for name, e in estimate.by_output().items()
        },
        pictures=_pictures(estimate, figures["outputs"]),
        nodes_picture=_picture(plot.nodes(estimate.rule, ax=_axes(6.4, 4.8))),
        most_failures=_MOST_FAILURES,
    )
    for target, text in (
        (path, page),
        (path.with_suffix(".json"), json.dumps(figures, indent=1, allow_nan=False)),
    ):
        with replacing(target) as file:
            file.write(text.encode(errors="replace"))
    return figures
