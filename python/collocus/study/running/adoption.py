"""Which program a study runs. Results of different programs are never mixed."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from collocus.errors import InputError
from collocus.study.external.anchoring import at_study, stored
from collocus.study.external.program import Program
from collocus.study.store import Store


def program_now(store: Store, given: Program | None) -> Program | None:
    """The given program or else the stored one, with its files as they are now."""
    old = store.program(warn=given is None)
    if given is None:
        return old and old.reread()
    given = given if store.folder is None else at_study(given, store.folder)
    if old is not None:  # A file that the study did not watch stays so, such as a log.
        unwatched = set(old.arguments) - set(old.named)
        given = replace(given, named=tuple(path for path in given.named if path not in unwatched))
    return given.reread()


def adopt_program(store: Store, new: Program, *, same_results: bool = False) -> Program:
    """Stores the program, unless it differs from the one behind the stored results."""
    old, finished = store.program(), store.finished()
    change = "" if old is None else new.change_from(old)
    if finished and not same_results and old is None:
        raise InputError(
            f"{finished} results came from elsewhere, and this command's would be mixed with them. "
            "Start a new study, or pass --same-results if it is what made them"
        )
    if finished and not same_results and change:
        raise InputError(
            f"{change} since {finished} results were stored, and old and new would be mixed. Put "
            "it back, start a new study, or pass --same-results if the results are unchanged"
        )
    if old is not None and (same_results or not change):
        new = replace(new, same_as=(*old.same_as, *[old.fingerprint] * bool(change)))
    else:
        new = replace(new, same_as=())
    if json.loads(json.dumps(fields := stored(new, store.folder))) != store.get("program"):
        for run, _ in store.unfinished()[:1]:
            new.filled(store.rule().names, run, Path())
        with store.db:
            store.set("program", fields)
            if change and not finished:
                store.pardon()
    return new
