"""``Draws``: points drawn from a region, with the means to judge them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from collocus import _core
from collocus._notebook import MOST_ROWS, html_table
from collocus._progress import progress
from collocus._types import Floats, Integers, as_floats, read_only
from collocus.errors import ConvergenceError, InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    points: Floats
    """(n, d), in the order of ``names``: chain after chain, each in walk order."""
    names: tuple[str, ...]
    chains: int = 1
    method: str = "given"
    thin: int = 1
    """Steps between draws."""
    efficiency: float = 1.0
    """For rejection, the share of candidates accepted. For a walk, effective draws a step."""
    approximation: str | None = None
    """Why the draws do not follow their law on the whole region; None if they do."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", read_only(as_floats(self.points, "points")))

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        note = f"; approximate: {self.approximation}" if self.approximation else ""
        return f"Draws({len(self)} points of {len(self.names)} variables, by {self.method}{note})"

    def _repr_html_(self) -> str:
        if not len(self):
            return html_table(repr(self), {})
        shown = replace(self, points=self.points[:, :MOST_ROWS], names=self.names[:MOST_ROWS])
        low, median, high = np.quantile(shown.points, (0.025, 0.5, 0.975), axis=0)
        columns = {"variable": self.names, "mean": shown.points.mean(axis=0), "2.5%": low}
        columns |= {"median": median, "97.5%": high, "ESS": shown.ess, "R-hat": shown.rhat}
        return html_table(repr(self), columns)

    @property
    def exact(self) -> bool:
        return self.approximation is None

    @property
    def chain(self) -> Integers:
        """Each point's chain number."""
        numbers = np.arange(self.chains)
        return np.repeat(numbers, len(self) // self.chains + (numbers < len(self) % self.chains))

    @cached_property
    def _diagnostics(self) -> tuple[Floats, Floats]:
        with progress() as report:
            return _core.diagnose(self.points, self.chains, report)

    @property
    def ess(self) -> Floats:
        """Each variable's bulk effective sample size; NaN with under eight points a chain."""
        return self._diagnostics[0]

    @property
    def rhat(self) -> Floats:
        """Each variable's rank-normalised split R-hat, which is near 1 when the chains agree."""
        return self._diagnostics[1]

    def to_frame(self) -> pd.DataFrame:
        """The points, with a column for each variable."""
        import pandas as pd

        return pd.DataFrame(self.points, columns=list(self.names))

    def by_chain(self) -> dict[str, Floats]:
        """Each variable's draws as (chain, draw), which ArviZ's functions take as they are.

        Chains must be equally long there, so any that is one draw longer loses its last.
        """
        starts = np.searchsorted(self.chain, np.arange(self.chains))
        points = self.points[starts[:, None] + np.arange(len(self) // self.chains)]
        return {name: points[..., j] for j, name in enumerate(self.names)}

    def to_arviz(self) -> Any:
        """Converts the draws for ArviZ.

        Returns:
            An ``InferenceData`` whose posterior is ``by_chain()``.

        Raises:
            InputError: ArviZ is not installed, or a variable has the name of one of its dimensions.
        """
        if taken := {"chain", "draw"} & set(self.names):
            raise InputError(
                f"ArviZ keeps the name {min(taken)!r} for itself; rename that variable"
            )
        try:
            import arviz
        except ImportError:
            raise InputError("to_arviz needs ArviZ: pip install 'arviz<1'") from None
        return arviz.from_dict(posterior=self.by_chain())


def checked_draws(result: dict[str, Any], names: tuple[str, ...]) -> Draws:
    """The core's draws, or an error that carries them if they did not mix."""
    converged = result.pop("converged")
    draws = Draws(**result, names=names)
    if not converged:
        raise ConvergenceError(
            f"the {draws.method} walk froze or did not mix within its budget (worst R-hat "
            f"{draws.rhat.max():.3g}, least effective sample size {draws.ess.min():.3g}). Use the "
            "default method and rounding, or raise the budget",
            draws,
        )
    return draws
