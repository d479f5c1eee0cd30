"""``Rule``: the runs to make, and how to weigh their outputs."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from collocus import _core
from collocus._progress import progress
from collocus._types import (
    Floats,
    Integers,
    PathLike,
    Value,
    as_count,
    as_number,
    read_only,
    shaped,
)
from collocus.errors import UnsupportedWarning, naming_columns
from collocus.rules import storage
from collocus.rules.estimate import Estimate
from collocus.rules.fidelity import Preview
from collocus.rules.outputs import Limits, output_columns
from collocus.rules.samples import SampleSet

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """Nodes and weights. Outputs ``y`` have a row for each node: shape (k,) or (k, outputs)."""

    nodes: Floats
    """(k, p), in the user's units."""
    weights: Floats
    """(k,), summing to 1."""
    method: str
    source: SampleSet
    """What the rule was built from."""
    rows: Integers | None = None
    """Each node's row in the samples; None where the nodes are not rows."""
    strata: Integers | None = None
    """Each node's stratum, as a position in ``stratum_names``."""
    labels: Integers | None = None
    """Each row's node under the paper's four methods, or -1 for a row of weight zero."""
    sum_of_squares: float | None = None
    """Weighted squared distances from rows to their nodes, each column scaled by its range."""
    exact: bool = False
    """The nodes are all the distinct rows, so every mean is exact."""
    fingerprint: int = 0
    failed: Floats | None = None
    """Nodes that were replaced, which are never chosen again."""
    failed_strata: Integers | None = None
    noise: float = 0.0
    """The noise that the weights allow for; see ``Kernel``."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                object.__setattr__(self, field.name, read_only(value))

    @classmethod
    def built(
        cls,
        found: dict[str, Any],
        method: str,
        source: SampleSet,
        noise: float = 0.0,
        *,
        warn: bool = True,
    ) -> Rule:
        """The rule from what the core ``found``. If it misses means that it should keep, it warns."""
        if found.pop("missed_means") and warn:
            warnings.warn(
                f"no positive weights on these {len(found['weights'])} nodes keep every input's mean, so the weighted "
                "sum is not exact for linear outputs; preview() gives its error. More nodes mend that.",
                UnsupportedWarning,
                stacklevel=3,
            )
        return cls(**found, method=method, source=source, noise=noise)

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        exact = ", exact: every distinct row is a node" if self.exact else ""
        return f"Rule({len(self)} nodes, {len(self.names)} inputs, {self.method}{exact})"

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    @property
    def stratum_names(self) -> tuple[object, ...]:
        return self.source.stratum_names

    def mean(self, y: object) -> Value:
        """The weighted sum of the outputs. ``estimate(y).mean`` is usually closer to the truth."""
        values, layout = output_columns(y)
        return shaped(_core.mean(self.weights, values), layout.shape)

    def std(self, y: object) -> Value:
        """The weighted standard deviation of the outputs."""
        values, layout = output_columns(y)
        return shaped(_core.deviation(self.weights, values), layout.shape)

    def moment(self, y: object, q: float, *, central: bool = False) -> Value:
        """The mean of ``y**q``, or of ``(y - mean)**q`` if ``central``."""
        values, layout = output_columns(y)
        return shaped(
            _core.moment(self.weights, values, as_number(q, "q"), bool(central)), layout.shape
        )

    def estimate(self, y: object, limits: Limits = None, *, samples: object = None) -> Estimate:
        """Learns a surrogate of each output, from which every goal gets a value and an interval.

        Args:
            y: The outputs, with a row for each node. A DataFrame or a dict names them.
            limits: (low, high) that the outputs cannot pass, or a dict of them by name. None is
                no limit. Only a limit stated here cuts an interval short.
            samples: Here and below, needed by grids and loaded rules. They must be the ones that
                the rule was built from.

        Returns:
            The estimate over all the rows of the samples.

        Raises:
            InputError: An output is missing, is not finite, or is outside its limits.
        """
        values, layout = output_columns(y)
        return Estimate.fit(self, self.source.with_values(samples), values.copy(), layout, limits)

    def _revised(
        self, revise: Callable[..., dict[str, Any]], change: object, samples: object
    ) -> Rule:
        source = self.source.with_values(samples)
        with naming_columns(source.names), progress() as report:
            revised = revise(source, self, change, self.noise, report)
        return Rule.built(revised, "kernel", source, self.noise, warn=revise is not _core.subset)

    def refine(self, extra: int, *, samples: object = None) -> Rule:
        """These nodes in their order, then ``extra`` new rows, or as many as are left.

        All are weighed afresh as in the kernel rule, and an old node's weight may fall to zero.
        """
        return self._revised(_core.refine, as_count(extra, "extra", least=0), samples)

    def replace(self, failed: Any, *, samples: object = None) -> Rule:
        """This rule with other rows at the ``failed`` positions, the rest in place, all reweighed.

        ``failed`` is a position, a list of them, or a boolean mask such as ``np.isnan(y)``.
        """
        return self._revised(_core.replace, self._positions(failed, "failed"), samples)

    def _positions(self, given: Any, name: str) -> list[int]:
        positions = np.ravel(list(given) if isinstance(given, Set) else given)
        if positions.dtype == bool and len(positions) == len(self):
            positions = np.flatnonzero(positions)
        return [as_count(position, name, least=0) for position in positions.tolist()]

    def subset(self, positions: Any, *, samples: object = None) -> Rule:
        """The nodes at these positions alone, weighed afresh to stand for all the samples."""
        return self._revised(_core.subset, self._positions(positions, "positions"), samples)

    def preview(self, *, samples: object = None) -> Preview:
        """How well the rule keeps the samples' means, covariances and tails."""
        source = self.source.with_values(samples)
        with naming_columns(source.names), progress() as report:
            return Preview(len(self), *_core.preview(source, self, report))

    def to_columns(
        self, reserved: Iterable[str] = ()
    ) -> dict[str, Floats | Integers | list[object]]:
        """The node table: ``id``, ``weight``, the inputs, then ``stratum`` if there are strata.

        An input that has one of those names, or a ``reserved`` one, gets ``_input`` added to it.
        """
        columns: dict[str, Floats | Integers | list[object]] = {
            "id": np.arange(len(self)),
            "weight": self.weights,
        }
        reserved = {"id", "weight", *reserved, *(() if self.strata is None else ["stratum"])}
        for name, values in zip(self.names, self.nodes.T, strict=True):
            free = name
            while free in reserved or (free != name and free in self.names):
                free += "_input"
            columns[free] = values
        if self.strata is not None:
            columns["stratum"] = [self.stratum_names[s] for s in self.strata]
        return columns

    def to_frame(self) -> pd.DataFrame:
        """The node table as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.to_columns())

    def save(self, path: PathLike | BinaryIO) -> None:
        """Writes everything but the samples' values to a NumPy ``.npz`` archive at ``path``."""
        storage.save({field.name: getattr(self, field.name) for field in fields(self)}, path)

    @classmethod
    def load(cls, path: PathLike | BinaryIO) -> Rule:
        return cls(**storage.load(path))
