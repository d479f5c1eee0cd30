"""One run: what it is given, and what comes of it."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from collocus._types import Floats, as_floats, parameters_of
from collocus.errors import InputError
from collocus.rules.outputs import UNNAMED

Outputs: TypeAlias = dict[str, Floats]
"""By name. A model that returns a bare number or array has the one name UNNAMED."""
AXIS_OF, END_OF = "(axis of) ", "(end of) "
"""Before a name, these mark the axis of a series from a table, or its end if it was reduced."""

NO_LABELS: dict[str, Any] = {}


class Run(NamedTuple):
    node: int
    """The node's id. Ids are never reused, so a late result cannot land on a replacement."""
    replicate: int
    seed: int
    point: tuple[float, ...]
    """A category that is text stands here as its place among its column's labels."""
    stratum: Any = None
    labels: Mapping[str, Any] = NO_LABELS
    """By name, what to show in place of ``point`` or beside it: see ``Rule.labels_at``."""


class Outcome(NamedTuple):
    outputs: Outputs | None = None
    """None if the run failed or was interrupted."""
    message: str = ""
    interrupted: bool = False
    """The run was stopped from outside, which says nothing about its node."""
    units: Mapping[str, str] = NO_LABELS
    """Of the outputs, where a table states them. The mark of an axis has its name and unit."""


class NotFiniteError(InputError):
    """An output is empty, NaN or infinite: the run has failed."""


def _is_remark(value: object) -> bool:
    """JSON has no NaN or infinity, so programs write those as text."""
    return isinstance(value, str) and value.lower().strip("+- ") not in ("nan", "inf", "infinity")


def as_outputs(result: Any) -> Outputs:
    """Raises InputError unless the result is finite numbers. A dict's text is passed over."""
    named = (
        dict(result)
        if isinstance(result, Mapping) or hasattr(result, "iloc")
        else {UNNAMED: result}
    )
    if len(named) > 1:
        named = {name: value for name, value in named.items() if not _is_remark(value)}
    named = {n: np.nan if isinstance(v, str) and not _is_remark(v) else v for n, v in named.items()}
    outputs = {str(name): np.array(as_floats(value, str(name))) for name, value in named.items()}
    if not outputs:
        raise InputError("there are no outputs")
    for name, value in outputs.items():
        if value.size == 0 or not (np.abs(value) <= 1e300).all():
            raise NotFiniteError(f"{name} is empty, NaN or infinite")
    return outputs


@dataclass(frozen=True)
class Call:
    """Runs a Python model. It is also given ``seed``, ``stratum`` and ``carried`` if it has such
    parameters."""

    model: Callable[..., object]
    wanted: tuple[str, ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, model: Callable[..., object], names: Sequence[str]) -> Call:
        if not callable(model):
            raise InputError(f"model: expected a function of one point, got {model!r}")
        try:
            parameters = list(parameters_of(model))[1:]
        except (TypeError, ValueError):  # Some compiled functions have no signature.
            parameters = []
        wanted = tuple(name for name in ("seed", "stratum", "carried") if name in parameters)
        return cls(model, wanted, tuple(names))

    def _point(self, run: Run) -> Any:
        """As a row of the table would be: numbers, or objects if any category is text."""
        values = [run.labels.get(n, x) for n, x in zip(self.names, run.point, strict=True)]
        has_text = any(isinstance(value, str) for value in values)
        return np.array(values, dtype=object if has_text else float)

    def __call__(self, run: Run) -> Outcome:
        carried = {name: value for name, value in run.labels.items() if name not in self.names}
        offered = {"seed": run.seed, "stratum": run.stratum, "carried": carried}
        try:
            result = self.model(self._point(run), **{name: offered[name] for name in self.wanted})
        except Exception:
            return Outcome(message=traceback.format_exc(limit=-8))
        try:
            return Outcome(as_outputs(result))
        except InputError as error:
            return Outcome(message=f"the model's result cannot be used: {error}")
