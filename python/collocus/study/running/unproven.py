"""What has been done about failures since the solver was last seen to work."""

from __future__ import annotations

from collections.abc import Iterable

from collocus.rules import Rule
from collocus.study.store import Store

_FEW = 3  # Fewer nodes than this failing in a row are no reason to pay for a control.


class Unproven:
    """One or two failing nodes are blamed and replaced with no control, which may take hours.

    Their replacements serve as the check. If those fail too, and then a control, all is undone.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.rows: list[int] = []
        self.nodes: set[int] = set()
        self.before: tuple[Rule, dict[int, int]] | None = None
        self.had_outage = bool(store.get("outage"))

    def allows(self, nodes: Iterable[int]) -> bool:
        """Whether these nodes' failures may be blamed on them with no control."""
        return not self.had_outage and len(self.nodes | set(nodes)) < _FEW

    def add(self, row: int, node: int) -> None:
        self.rows.append(row)
        self.nodes.add(node)

    def note_rule(self) -> None:
        """Called before nodes are replaced."""
        if self.rows and self.before is None:
            places = {n.id: n.position for n in self.store.nodes() if n.position is not None}
            self.before = self.store.rule(), places

    def prove(self, *, by_result: bool) -> None:
        """The solver has worked. A control alone does not end the suspicion after an outage."""
        self.rows, self.nodes, self.before = [], set(), None
        if self.had_outage and by_result:
            self.had_outage = False
            with self.store.db:
                self.store.set("outage", False)

    def undo(self) -> None:
        """A control has failed."""
        with self.store.db:
            self.store.blame(self.rows, strikes=0)
            self.store.set("outage", True)
            if self.before is not None:
                self.store.restore(*self.before)
        self.prove(by_result=False)
        self.had_outage = True
