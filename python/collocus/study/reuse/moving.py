"""Moving a study to another table of the same inputs, with every result kept."""

from __future__ import annotations

import numpy as np

from collocus.errors import InputError
from collocus.rules import Rule
from collocus.rules.elsewhere import check_units
from collocus.rules.samples import SampleSet
from collocus.study.rounds import choose_again, is_unbegun, strata_of
from collocus.study.store import Store


def check_move(rule: Rule, other: SampleSet) -> None:
    """Refuses a table that the rule's nodes cannot serve."""
    check_units(other, np.asarray(rule.source.values), "samples", "old table")
    if other.strata is not None and len(lost := np.setdiff1d(strata_of(rule), other.strata)):
        raise InputError(
            f"strata: the new table has no rows of {rule.stratum_names[lost[0]]!r}, where the "
            "study "
            "has runs. Estimate.on answers for such a table"
        )


def move(store: Store, other: SampleSet) -> None:
    """Weighs the nodes for the other table. A study that has not begun chooses its own again."""
    old = store.rule()
    with store.transaction():
        if is_unbegun(store, old):
            choose_again(store, other, len(old))
        else:
            moved = Rule.weighed(other, old, old.nodes[:0], strata_of(old)[:0], old.noise)
            store.set_rule(moved, ())
        store.set("moves", store.moves() + 1)
