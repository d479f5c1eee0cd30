"""``Importances``: which inputs matter to each output."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from collocus._types import Floats, Integers, Value, as_list
from collocus.errors import InputError

STRATUM = "(stratum)"

Groups: TypeAlias = Mapping[str, Iterable[str | int]] | None


@dataclass(frozen=True, eq=False, repr=False)
class Importances:
    """Shapley effects with their 95% intervals.

    The arrays have a row for each name, and then the shape of one run's outputs.

    Attributes:
        names: Of the inputs or their groups. With strata, one is "(stratum)".
        shares: Of the variance that the inputs explain. They sum to 1, or to 0 for a constant.
        low: The lower end of each share's interval.
        high: The upper end.
        unexplained: The share of the whole variance that is given to no input: the simulator's
            noise, and detail that the runs have not resolved.
    """

    names: tuple[str, ...]
    shares: Floats
    low: Floats
    high: Floats
    unexplained: Value

    def __repr__(self) -> str:
        if self.shares.ndim > 1:
            return f"Importances({len(self.names)} inputs, {np.size(self.unexplained)} outputs)"
        listed = [
            f"{self.names[j]} {self.shares[j]:.0%} ({self.low[j]:.0%} to {self.high[j]:.0%})"
            for j in np.argsort(-self.shares, kind="stable")
        ]
        return f"Importances({', '.join(listed)}; unexplained {self.unexplained:.0%})"


def number_groups(groups: Groups, inputs: tuple[str, ...]) -> tuple[tuple[str, ...], Integers]:
    """The groups' names, and each input's group. An input in none is a group of its own."""
    if groups is not None and not isinstance(groups, Mapping):
        raise InputError(
            f"groups: expected a dict such as {{'waves': ['hs', 'tz']}}, got {groups!r}"
        )
    places: dict[str | int, int] = {name: j for j, name in enumerate(inputs)}
    places |= {j: j for j in range(len(inputs))}
    names: list[str] = []
    numbers = np.full(len(inputs), -1, dtype=np.int32)
    for name, members in (groups or {}).items():
        for member in as_list(members):
            if member not in places:
                raise InputError(f"groups: no input {member!r} among {list(inputs)}")
            if numbers[places[member]] >= 0:
                raise InputError(f"groups: {member!r} is in more than one")
            numbers[places[member]] = len(names)
        if not (numbers == len(names)).any():
            raise InputError(f"groups: {name!r} has no inputs")
        names.append(str(name))
    for j in np.flatnonzero(numbers < 0):
        numbers[j] = len(names)
        names.append(inputs[j])
    return tuple(names), numbers
