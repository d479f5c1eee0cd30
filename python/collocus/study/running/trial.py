"""A trial of one run, to see what a program is given and what is read from it."""

from __future__ import annotations

import os
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from collocus._types import Floats
from collocus.errors import InputError, listing
from collocus.study.external.launch import Launch
from collocus.study.external.processes import children
from collocus.study.external.program import INPUTS, Program
from collocus.study.series import is_mark
from collocus.study.store import Store

_MOST_LINES = 12  # That are shown of each file.


@dataclass(frozen=True)
class Trial:
    """What ``Study.trial`` found. ``str`` gives it for reading.

    Attributes:
        node: The id whose inputs were used.
        folder: Where the run was made. All its files are kept.
        commands: Each as it was run.
        lines: For each filled file, the lines that differ from its template, by number.
        outputs: What was read, by name. It is None if the run failed, or was not made.
        failure: Why it failed, with the end of its logs.
        seconds: How long it took.
    """

    node: int
    folder: Path
    commands: list[list[str]]
    lines: dict[str, dict[int, str]]
    outputs: dict[str, Floats] | None
    failure: str
    seconds: float

    def __str__(self) -> str:
        text = [f"Node {self.node}, in {self.folder}"]
        for name, lines in self.lines.items():
            text.append(f"{name}:" if lines else f"{name}: it has no placeholder")
            text += [f"  {at:>4}| {line[:200]}" for at, line in list(lines.items())[:_MOST_LINES]]
            text += [f"  and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)
        text += [f"$ {shlex.join(command)}" for command in self.commands]
        if self.outputs is not None:
            text.append(f"It took {self.seconds:.3g} s, and this was read:")
            text += [f"  {name} = {_shown(values)}" for name, values in self.outputs.items()]
        return "\n".join(text)


def _shown(values: Floats) -> str:
    if not values.ndim:
        return repr(float(values))
    return f"{values.size} values, from {float(values.flat[0])!r} to {float(values.flat[-1])!r}"


def _filled_lines(template: str, filled: str) -> dict[int, str]:
    readable = filled.encode(errors="surrogateescape").decode(errors="replace")
    pairs = zip(template.split("\n"), readable.split("\n"), strict=False)
    return {at: line.rstrip() for at, (old, line) in enumerate(pairs, 1) if "{{" in old}


def make_trial(store: Store, program: Program, node: int | None, dry: bool) -> Trial:
    """See ``Study.trial``."""
    assert store.folder is not None
    runs = [run for run, _ in store.unfinished()] + store.controls(limit=-1)
    if (run := next((run for run in runs if node in (None, run.node)), None)) is None:
        ids = listing([str(n) for n in np.unique([run.node for run in runs])])
        raise InputError(f"node: there is no run with the id {node}, among {ids}")
    launch = Launch(program, store.rule().names, store.folder)
    folder = store.folder / f"trials/{run.node}-{os.urandom(4).hex()}"
    commands, files = program.filled(launch.names, run, store.folder)
    lines = {name: _filled_lines(text, files[name]) for name, text in program.templates.items()}
    start = time.monotonic()
    try:
        outcome = launch.run_in(folder, run, dry=dry)
    finally:
        children.end_all(launch.driver)
    outputs = outcome.outputs and {k: v for k, v in outcome.outputs.items() if not is_mark(k)}
    lines = {INPUTS: {1: files[INPUTS]}} | lines
    return Trial(
        run.node, folder, commands, lines, outputs, outcome.message, time.monotonic() - start
    )
