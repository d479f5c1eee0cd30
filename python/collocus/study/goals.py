"""A study's goals, as its database holds them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from collocus import goals as kinds
from collocus.errors import InputError
from collocus.goals import Goal
from collocus.rules.outputs import Layout, Limits, Pair, checked_limits
from collocus.study.store import Store

_KINDS: dict[str, type[Goal]] = {
    kind.__name__: kind
    for kind in (
        kinds.Mean, kinds.Std, kinds.PowerMean, kinds.Quantile, kinds.Exceedance,
        kinds.Shortfall, kinds.Maximum, kinds.Minimum, kinds.Difference,
    )
}  # fmt: skip


def stored_goals(store: Store) -> list[Goal]:
    goals = [_KINDS[kind](**fields) for kind, fields in store.get("goals") or ()]
    if store.get("is_cheap") and len(store.layout()) == 1:  # A lone output needs no name to match.
        return [g if isinstance(g, kinds.Difference) else replace(g, output=None) for g in goals]  # type: ignore[type-var]
    return goals


def store_goals(store: Store, goals: Sequence[Goal]) -> None:
    """Keeps the goals in place of the old ones, unless they name outputs that cannot exist."""
    check_goals(store, goals)
    with store.transaction():
        store.set("goals", goals_setting(goals))


def goals_setting(goals: Sequence[Goal]) -> list[object]:
    return [(type(goal).__name__, asdict(goal)) for goal in goals]  # type: ignore[call-overload]


def check_goals(store: Store, goals: Sequence[Goal]) -> None:
    """Checks the goals against the outputs' names, as far as those are known yet."""
    program = store.program()
    if shapes := store.layout():
        layout = Layout.of_named(shapes)
    elif program is not None and program.outputs:
        layout = Layout.of_named(dict.fromkeys(program.output_names, ()))
        goals = [goal for goal in goals if isinstance(goal.output, str)]  # No shape is known.
    else:
        return
    for goal in goals:
        layout.resolved(goal)


class CheapOutputsError(InputError):
    """A cheap model does not give the outputs of the dear one."""


def check_partner(store: Store) -> None:
    """A dear model and a cheap one must have like outputs, once those of both are known."""
    own, other = store.layout(), {name: tuple(shape) for name, shape in store.get("partner") or ()}
    if own and other:
        dear, cheap = (other, own) if store.get("is_cheap") else (own, other)
        try:
            Layout.of_named(dear).matching(Layout.of_named(cheap))
        except InputError as error:
            raise CheapOutputsError(str(error)) from None


def check_first_result(store: Store) -> None:
    """The first result names the outputs. Goals that name others are dropped, with an error."""
    check_partner(store)
    try:
        check_goals(store, stored_goals(store))
    except InputError:
        store_goals(store, [])
        if not store.get("is_cheap"):  # The dear model's first result shows which is at fault.
            raise
    Layout.of_named(store.layout()).limits(stored_limits(store))


def limits_setting(limits: Limits) -> list[list[object]]:
    """As JSON can hold them, with None for no limit."""
    return [
        [output, *(None if abs(end) == float("inf") else end for end in pair)]
        for output, pair in checked_limits(limits).items()
    ]


def stored_limits(store: Store) -> dict[Any, Pair]:
    return {output: (low, high) for output, low, high in store.get("limits") or ()}
