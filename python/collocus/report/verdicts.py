"""What the command line and the report both say of a feasible set."""

from __future__ import annotations

from collections.abc import Sequence

from collocus.regions import FeasibleSet

VERDICTS = {
    "consistent": "The data are consistent: some parameters satisfy every experiment.",
    "inconsistent": (
        "The data are inconsistent: no parameters in the prior satisfy every experiment."
    ),
    "undecided": (
        "Undecided: no parameters were found that satisfy every experiment, but some may exist."
    ),
}


def prior_ranges(region: FeasibleSet, names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Each target's outer bounds under the prior alone."""
    before = FeasibleSet(region.prior).predict_many(map(region.model, names), cuts=0)
    return {name: p.outer for name, p in zip(names, before, strict=True)}
