"""What a report's audit trail records of a command and of the files that it read."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from typer import Context

from collocus._types import as_list
from collocus.io.files import reading
from collocus.report import stamps
from collocus.study import Study


def is_given(context: Context, name: str) -> bool:
    """Whether a parameter was typed, and is not merely at its default."""
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _command(context: Context) -> str:
    """The command in a form that can be pasted into a shell."""
    words = context.command_path.split()
    for parameter in context.command.params:
        if parameter.name and is_given(context, parameter.name):
            option = [name for name in parameter.opts[:1] if name.startswith("-")]
            for value in as_list(context.params[parameter.name]):
                words += option if value is True else [*option, str(value)]
    return shlex.join(words)


def _file(path: Path) -> dict[str, Any]:
    with reading(path, "a source file") as file:
        digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
        return {"name": str(path), "bytes": file.tell(), "sha256": digest.hexdigest()}


def account(context: Context, files: Iterable[Path | None]) -> dict[str, Any]:
    """The command, and each file's hash. A pipe cannot be read twice, so it has none."""
    hashed = [_file(path) for path in files if path and path.is_file()]
    return {"commands": [_command(context)], "files": hashed}


def record_source(
    study: Study, context: Context, files: Iterable[Path | None], samples: object
) -> None:
    """Stores where a study's samples came from, and for a table, what was left out of it."""
    source, table = account(context, files), getattr(samples, "account", None)
    earlier = study.about.get("source") or {}
    source["commands"] = earlier.get("commands", []) + source["commands"]
    source |= {} if table is None else table.facts()
    source["units"] = earlier.get("units", {}) | source.get("units", {})
    with study.reading() as store:
        source["moves"] = store.moves()
    found = None if table is None else table.stamps()
    study.describe(source=source, stamps=found and stamps.packed(*found))
