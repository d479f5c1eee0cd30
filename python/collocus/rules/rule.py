"""``Rule``: the runs to make, and how to weigh their outputs."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from collocus import _core
from collocus._notebook import html_table
from collocus._progress import progress
from collocus._types import (
    Floats,
    Integers,
    PathLike,
    Seed,
    Value,
    as_count,
    as_number,
    as_seed,
    read_only,
    shaped,
)
from collocus.errors import UnsupportedWarning, naming_columns
from collocus.rules import storage
from collocus.rules.elsewhere import check_repeats, check_strata_covered, checked_points
from collocus.rules.estimate import Estimate
from collocus.rules.fidelity import Preview
from collocus.rules.outputs import Limits, output_columns
from collocus.rules.samplers import source_of
from collocus.rules.samples import SampleSet

if TYPE_CHECKING:
    import pandas as pd


SOURCE_ROW = "source_row"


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
    some_rows: Integers | None = None
    """Where only some nodes are rows of the samples: each one's row, and -1 for the others."""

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
        """The rule from what the core ``found``. It warns if it misses an input's mean."""
        if found.pop("missed_means") and warn:
            warnings.warn(
                f"no positive weights on these {len(found['weights'])} nodes keep every input's "
                "mean, so the weighted sum is not exact for linear outputs; preview() gives its "
                "error. More nodes mend that.",
                UnsupportedWarning,
                stacklevel=3,
            )
        rule = cls(**found, method=method, source=source, noise=noise)
        if method != "kernel" or rule.rows is not None:
            return rule
        return replace(rule, some_rows=_core.source_rows(source, rule))

    @classmethod
    def weighed(
        cls, source: SampleSet, old: Rule | None, points: Floats, strata: Integers, noise: float
    ) -> Rule:
        """The nodes of any ``old`` rule and then ``points``, weighed to stand for ``source``."""
        with naming_columns(source.names), progress() as report:
            found = _core.with_runs(source, old, points, strata, noise, report)
        return cls.built(found, "kernel", source, noise, warn=False)

    @classmethod
    def from_runs(
        cls,
        points: object,
        samples: object,
        *,
        point_strata: object = None,
        noise: float = 0.0,
        rng: Seed = 0,
        **options: Any,
    ) -> Rule:
        """A rule from runs that were made elsewhere, on or off the table's rows.

        Every run informs the surrogate, even one of weight zero. ``refine`` fills the gaps.

        Args:
            points: The runs' inputs, (k, p). Named columns are matched by name.
            samples: As for ``build_rule``.
            point_strata: If the samples have strata, each run's label. By default, the column of
                ``points`` that ``strata`` names.
            noise: The simulator's noise, as for ``Kernel``. Runs at one point need it.
            rng: The seed, if the samples are to be drawn.
            **options: ``weights``, ``periods``, ``strata``, ``carry`` and ``draws``, as for
                ``build_rule``.

        Returns:
            A rule whose nodes are the points, in their order.

        Raises:
            InputError: A column is missing, or most runs lie so far outside the table that their
                units must differ.

        >>> Rule.from_runs([0.0, 4.0], [1.0, 1.0, 1.0, 3.0]).weights.round(3)
        array([0.625, 0.375])
        """
        source = source_of(samples, as_seed(rng), **options)
        if (
            point_strata is None
            and isinstance(column := options.get("strata"), str)
            and column in getattr(points, "columns", ())
        ):
            point_strata = column
        values, strata = checked_points(source, points, point_strata)
        check_strata_covered(source, strata)
        return cls.weighed(source, None, values, strata, as_number(noise, "noise"))

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        exact = ", exact: every distinct row is a node" if self.exact else ""
        return f"Rule({len(self)} nodes, {len(self.names)} inputs, {self.method}{exact})"

    def _repr_html_(self) -> str:
        return html_table(repr(self), self.to_columns())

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

    def estimate(
        self,
        y: object,
        limits: Limits = None,
        *,
        cheap: Estimate | None = None,
        samples: object = None,
    ) -> Estimate:
        """Learns a surrogate of each output, from which every goal gets a value and an interval.

        Args:
            y: The outputs, with a row for each node. A DataFrame or a dict names them.
            limits: (low, high) that the outputs cannot pass, or a dict of them by name. None is
                no limit. Only a limit stated here cuts an interval short.
            cheap: The estimate of a cheaper simulator with the same outputs, on the same samples.
                The surrogate learns how the two relate.
            samples: Here and below, needed by grids and loaded rules. They must be the ones that
                the rule was built from.

        Returns:
            The estimate over all the rows of the samples.

        Raises:
            InputError: An output is missing, is not finite, or is outside its limits.
        """
        values, layout = output_columns(y)
        if not self.noise and not self.exact:
            check_repeats(self.nodes, self.strata, values)
        found = Estimate.fit(
            self, self.source.with_values(samples), values.copy(), layout, limits, cheap
        )
        for note in found.notes:
            warnings.warn(note, UnsupportedWarning, stacklevel=2)
        return found

    def _revised(
        self, revise: Callable[..., dict[str, Any]], change: object, samples: object, warn: bool
    ) -> Rule:
        source = self.source.with_values(samples)
        with naming_columns(source.names), progress() as report:
            revised = revise(source, self, change, self.noise, report)
        return Rule.built(revised, "kernel", source, self.noise, warn=warn)

    def refine(self, extra: int, *, samples: object = None, warn: bool = True) -> Rule:
        """These nodes in their order, then ``extra`` new rows, or as many as are left.

        All are weighed afresh as in the kernel rule, and an old node's weight may fall to zero.
        With ``warn``, it says so if the weights cannot keep every input's mean.
        """
        return self._revised(_core.refine, as_count(extra, "extra", least=0), samples, warn)

    def replace(self, failed: Any, *, samples: object = None) -> Rule:
        """This rule with other rows at the ``failed`` positions, the rest in place, all reweighed.

        ``failed`` is a position, a list of them, or a boolean mask such as ``np.isnan(y)``.
        """
        return self._revised(_core.replace, self._positions(failed, "failed"), samples, True)

    def _positions(self, given: Any, name: str) -> list[int]:
        positions = np.ravel(list(given) if isinstance(given, Set) else given)
        if positions.dtype == bool and len(positions) == len(self):
            positions = np.flatnonzero(positions)
        return [as_count(position, name, least=0) for position in positions.tolist()]

    def subset(self, positions: Any, *, samples: object = None) -> Rule:
        """The nodes at these positions alone, weighed afresh to stand for all the samples."""
        return self._revised(_core.subset, self._positions(positions, "positions"), samples, False)

    def preview(self, *, samples: object = None) -> Preview:
        """How well the rule keeps the samples' means, covariances and tails."""
        source = self.source.with_values(samples)
        with naming_columns(source.names), progress() as report:
            return Preview(len(self), *_core.preview(source, self, report))

    def to_columns(
        self, reserved: Iterable[str] = (), *, origins: bool = True
    ) -> dict[str, Floats | Integers | list[object]]:
        """The node table: ``id``, ``weight``, the inputs, and ``stratum`` if there are strata.

        With ``origins``, any carried columns follow, and ``source_row`` if nodes are rows. That is
        a position from 0, or a line if the samples came from a file.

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
            columns[free] = self.source.kinds.decoded(name, values)
        if self.strata is not None:
            columns["stratum"] = [self.stratum_names[s] for s in self.strata]
        for name, values in self._origins().items() if origins else ():
            while name in columns or name in reserved:
                name += "_"
            columns[name] = values
        return columns

    def _origins(self) -> dict[str, Any]:
        """The carried columns and the source rows. A node that is no row has "" and -1 there."""
        rows = self.some_rows if self.rows is None else self.rows
        if rows is None or (rows < 0).all():
            return {name: [""] * len(self) for name in self.source.carried}
        found: dict[str, Any] = {name: values[rows] for name, values in self.source.carried.items()}
        for name, values in found.items():
            if values.dtype.kind == "S" or (rows < 0).any():
                text = [v.decode() if isinstance(v, bytes) else str(v) for v in values.tolist()]
                found[name] = ["" if row < 0 else v for row, v in zip(rows, text, strict=True)]
        lines = rows if self.source.lines is None else self.source.lines[rows]
        return found | {SOURCE_ROW: np.where(rows < 0, -1, lines).astype(np.int64)}

    def labels_at(self, positions: Iterable[int]) -> list[dict[str, object]]:
        """For each of some nodes, the values that are not plain real numbers, by name.

        They are its categories that are text, its whole numbers, and its carried values.
        """
        decoded = map(self.source.kinds.decoded, self.names, self.nodes.T)
        columns = {
            name: values
            for name, values in zip(self.names, decoded, strict=True)
            if isinstance(values, list) or values.dtype.kind != "f"
        }
        columns |= {n: values for n, values in self._origins().items() if n in self.source.carried}
        plain = {n: v if isinstance(v, list) else v.tolist() for n, v in columns.items()}
        return [{name: values[i] for name, values in plain.items()} for i in positions]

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
