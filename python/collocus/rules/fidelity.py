"""How well a rule stands for its samples, before any run is paid for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Preview:
    """Each figure is the worst over the inputs. An angle counts as its sine and cosine."""

    k: int
    mean: float
    """The error of a mean, in standard deviations."""
    covariance: float
    """The error of a covariance, over the two standard deviations."""
    fourth_moment: float
    """The relative error of a fourth central moment, which the tails dominate."""
    beyond: float
    """The share of the rows that lie outside the nodes' range."""


def preview_lines(previews: Iterable[Preview]) -> list[str]:
    return [
        f"{'runs':>6}{'means':>10}{'covariances':>13}{'4th moments':>13}{'rows beyond nodes':>19}",
        *(
            f"{p.k:6}{p.mean:10.1e}{p.covariance:13.1e}{p.fourth_moment:13.1e}{p.beyond:19.2%}"
            for p in previews
        ),
    ]
