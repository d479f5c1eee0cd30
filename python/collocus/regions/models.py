"""Models of experiments, each on its own named variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from collocus import _core
from collocus._points import as_points, checked_names
from collocus._types import Floats, Value, as_floats, as_list, as_number, read_only, shaped
from collocus.errors import InputError

Prior: TypeAlias = Mapping[str, tuple[float, float]]


def checked_prior(prior: object) -> dict[str, tuple[float, float]]:
    if not isinstance(prior, Mapping):
        raise InputError(f"prior: expected a dict such as {{'k1': (-1, 1)}}, got {prior!r}")
    checked = {}
    for name, given in zip(
        checked_names(list(prior), len(prior), "prior"), prior.values(), strict=True
    ):
        pair = as_floats(given, f"the prior of {name!r}")
        if pair.shape != (2,) or not (np.abs(pair) < 1e150).all() or pair[0] > pair[1]:
            raise InputError(f"the prior of {name!r}: expected finite (low, high), got {given}")
        checked[name] = float(pair[0]), float(pair[1])
    return checked


def _names(variables: Sequence[str]) -> tuple[str, ...]:
    listed = as_list(variables)
    return checked_names(listed, len(listed), "variables")


def _finite(values: object, shape: tuple[int, ...], name: str, variables: Sequence[str]) -> Floats:
    array = as_floats(values, name)
    if array.shape != shape:
        raise InputError(f"{name}: expected shape {shape} for {list(variables)}, got {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name}: the model of {list(variables)} holds NaN or infinity")
    return array


def _symmetric(matrix: object, name: str, variables: Sequence[str]) -> Floats:
    square = _finite(matrix, (len(variables) + 1,) * 2, name, variables)
    return read_only((square + square.T) / 2)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Polynomial:
    """What the linear, quadratic and rational models share: z' matrix z / z' denominator z."""

    variables: tuple[str, ...]
    matrix: Floats
    denominator: Floats | None
    origin: Floats
    """z is [1, x - origin]. An origin within the prior keeps digits when that is far from 0."""
    error: float
    """How far the model may be from what it stands for. A fit sets its largest held-out error."""
    prior: dict[str, tuple[float, float]]
    """Ranges of its variables, used in a prediction for those that the feasible set lacks."""

    def __init__(
        self,
        variables: Sequence[str],
        matrix: object,
        denominator: object = None,
        *,
        origin: object = None,
        error: float = 0.0,
        prior: Prior | None = None,
    ) -> None:
        names = _names(variables)
        if not 0 <= as_number(error, "error") < np.inf:
            raise InputError(f"error: must be 0 or more and finite, got {error}")
        centre = np.zeros(len(names)) if origin is None else origin
        fields = {
            "variables": names,
            "matrix": _symmetric(matrix, "matrix", names),
            "denominator": None
            if denominator is None
            else _symmetric(denominator, "denominator", names),
            "origin": read_only(_finite(centre, (len(names),), "origin", names).copy()),
            "error": float(error),
            "prior": checked_prior(prior or {}),
        }
        vars(self).update(fields)

    def __repr__(self) -> str:
        error = f", error {self.error:.3g}" if self.error else ""
        return f"{type(self).__name__}({', '.join(self.variables)}{error})"

    def _evaluate(self, x: object, with_gradient: bool) -> tuple[Floats, tuple[int, ...]]:
        points = as_points(x, self.variables)
        below = np.empty((0, 0)) if self.denominator is None else self.denominator
        model = _core.Model(np.arange(len(self.variables), dtype=np.int32), self.matrix, below)
        shifted = points - self.origin if self.origin.any() else points
        return model.evaluate(np.atleast_2d(shifted), with_gradient), points.shape[:-1]

    def __call__(self, x: object) -> Value:
        """Values at points (n, len(variables)), at one point, or at named columns."""
        return shaped(*self._evaluate(x, False))

    def gradient(self, x: object) -> Floats:
        values, shape = self._evaluate(x, True)
        return values[:, 1:].reshape(*shape, -1)


class Quadratic(Polynomial):
    """z' matrix z, with z = [1, x]. An asymmetric matrix means its symmetric part."""

    def __init__(
        self,
        variables: Sequence[str],
        matrix: object,
        *,
        origin: object = None,
        error: float = 0.0,
        prior: Prior | None = None,
    ) -> None:
        super().__init__(variables, matrix, origin=origin, error=error, prior=prior)


class Linear(Quadratic):
    """constant + coefficients . x."""

    def __init__(
        self,
        variables: Sequence[str],
        coefficients: object,
        constant: float = 0.0,
        *,
        origin: object = None,
        error: float = 0.0,
        prior: Prior | None = None,
    ) -> None:
        names = _names(variables)
        matrix = np.zeros((len(names) + 1,) * 2)
        matrix[0] = [
            as_number(constant, "constant"),
            *_finite(coefficients, (len(names),), "coefficients", names),
        ]
        super().__init__(names, matrix, origin=origin, error=error, prior=prior)


class Rational(Polynomial):
    """z' numerator z / z' denominator z. The denominator must keep its sign over the prior."""

    def __init__(
        self,
        variables: Sequence[str],
        numerator: object,
        denominator: object,
        *,
        origin: object = None,
        error: float = 0.0,
        prior: Prior | None = None,
    ) -> None:
        super().__init__(variables, numerator, denominator, origin=origin, error=error, prior=prior)


@dataclass(frozen=True, eq=False)
class BlackBox:
    """Any function from points (n, len(variables)) to values (n,). It serves for sampling only."""

    variables: Sequence[str]
    function: Callable[[Floats], object]
    error: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "variables", _names(self.variables))
        if not callable(self.function):
            raise InputError(f"function: expected a callable, got {self.function!r}")

    def __call__(self, x: object) -> Value:
        points = as_points(x, self.variables)
        rows = np.atleast_2d(points)
        values = as_floats(self.function(rows.copy()), "the black-box model's values")
        if values.shape not in ((len(rows),), (len(rows), 1)):
            raise InputError(
                f"the black-box model gave shape {values.shape} for {len(rows)} points"
            )
        if (bad := ~np.isfinite(values.ravel())).any():
            at = dict(zip(self.variables, rows[bad.argmax()].tolist(), strict=True))
            kind = "NaN" if np.isnan(values.flat[bad.argmax()]) else "infinity"
            raise InputError(f"the black-box model returned {kind} at {at}")
        return shaped(values, points.shape[:-1])


Model: TypeAlias = Polynomial | BlackBox


@dataclass(frozen=True, eq=False, init=False)
class Constraint:
    """An experiment: ``lower <= model <= upper``, where None or infinity means no bound."""

    name: str
    model: Model
    lower: float
    upper: float
    value: float | None
    """What was observed. By default it is the midpoint, and a one-sided bound has none."""
    widen: bool
    """Whether the bounds are widened by the model's error."""

    def __init__(
        self,
        name: str,
        model: Model | Callable[[Floats], object],
        lower: float | None = None,
        upper: float | None = None,
        value: float | None = None,
        *,
        widen: bool = True,
    ) -> None:
        if not callable(model):
            raise InputError(f"experiment {name!r} has no model: got {model!r}")
        low = -np.inf if lower is None else as_number(lower, f"the lower bound of {name!r}")
        high = np.inf if upper is None else as_number(upper, f"the upper bound of {name!r}")
        seen = None if value is None else as_number(value, f"the value of {name!r}")
        if np.isnan([low, high, seen or 0]).any():
            raise InputError(f"experiment {name!r}: its bounds or value hold NaN")
        if low > high or low == np.inf or high == -np.inf:
            raise InputError(
                f"experiment {name!r}: its lower bound {low} is above its upper {high}"
            )
        if seen is not None and not (low <= seen <= high and np.isfinite(seen)):
            raise InputError(f"experiment {name!r}: its value {seen} is outside [{low}, {high}]")
        vars(self).update(
            name=str(name), model=model, lower=low, upper=high, value=seen, widen=bool(widen)
        )

    @property
    def bounds(self) -> tuple[float, float]:
        """The bounds that apply to the model."""
        error = getattr(self.model, "error", 0.0) if self.widen else 0.0
        return self.lower - error, self.upper + error

    @property
    def observed(self) -> float | None:
        middle = (self.lower + self.upper) / 2
        return self.value if self.value is not None else middle if np.isfinite(middle) else None
