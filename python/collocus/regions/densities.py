"""``Gaussian`` and ``LogDensity``: laws on a polytope other than the uniform one."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from collocus import _core
from collocus._points import checked_names, is_frame
from collocus._progress import progress
from collocus._types import Floats, as_floats, as_list, read_only
from collocus.draws import Draws, checked_draws
from collocus.errors import InputError, UnboundedRegionError, listing, naming_columns
from collocus.regions.methods import Population, Sampler, Walk

if TYPE_CHECKING:
    from collocus.regions.polytope import Polytope


def _covariance_matrix(covariance: Any, variables: tuple[Any, ...] | None, k: int) -> Floats:
    """A full matrix, with any labels that it has matched to the variables' names."""
    names = [v for v in variables or () if isinstance(v, str)]
    if names and hasattr(covariance, "keys"):
        keys = list(covariance.keys())
        labels = set(keys) & set(covariance.index) if is_frame(covariance) else set(keys)
        if missing := [name for name in names if name not in labels]:
            raise InputError(f"covariance: it has no entry for {listing(missing)}")
        covariance = (
            covariance.loc[names, names] if is_frame(covariance) else [covariance[v] for v in names]
        )
    matrix = as_floats(covariance, "covariance")
    if matrix.shape in ((), (k,)):
        return np.diag(np.broadcast_to(matrix, k))
    if matrix.shape != (k, k):
        raise InputError(
            f"covariance: expected one variance, {k} of them, or a {k} by {k} matrix, got shape "
            f"{matrix.shape}"
        )
    return matrix.copy()


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Gaussian:
    """A normal law on all the variables of a region, or on a few. It is flat in the others.

    Args:
        mean: A value for each variable. A dict or a Series names its variables itself. The mean
            need not be in the region.
        covariance: A matrix, a variance for each variable, or one variance for all. If the
            variables have names, a DataFrame, a Series or a dict is matched to them.
        variables: The names or positions of the variables that it concerns; by default, all.

    Raises:
        InputError: The sizes differ, a value is not finite, or the covariance is not symmetric and
            positive definite.
    """

    mean: Floats
    covariance: Floats
    variables: tuple[str | int, ...] | None

    def __init__(self, mean: Any, covariance: Any, *, variables: Any = None) -> None:
        chosen = None if variables is None else tuple(as_list(variables))
        if isinstance(mean, Mapping) or (hasattr(mean, "iloc") and not is_frame(mean)):
            by_name = dict(mean.items())
            if chosen is None:
                chosen = tuple(mean.keys())
            if set(chosen) != set(by_name):
                raise InputError(f"variables: the mean names {list(by_name)}, not {list(chosen)}")
            mean = [by_name[name] for name in chosen]
        centre = np.atleast_1d(as_floats(mean, "mean")).copy()
        if centre.ndim != 1 or not centre.size:
            raise InputError(f"mean: expected a value for each variable, got shape {centre.shape}")
        if not np.isfinite(centre).all():
            raise InputError("mean: every value must be finite")
        if chosen is not None:
            checked_names(chosen, len(centre), "variables")
        matrix = _covariance_matrix(covariance, chosen, len(centre))
        _core.check_covariance(matrix, len(centre))
        object.__setattr__(self, "mean", read_only(centre))
        object.__setattr__(self, "covariance", read_only(matrix))
        object.__setattr__(self, "variables", chosen)

    def __repr__(self) -> str:
        if self.variables is None:
            return f"Gaussian({len(self.mean)} variables)"
        return f"Gaussian({listing([str(v) for v in self.variables])})"

    def _columns(self, names: tuple[str, ...]) -> list[int]:
        def column(variable: object) -> int:
            if isinstance(variable, numbers.Integral) and not isinstance(variable, bool):
                if 0 <= int(variable) < len(names):
                    return int(variable)
            elif variable in names:
                return names.index(variable)
            raise InputError(f"variables: the region has no {variable!r}, only {listing([*names])}")

        return [column(variable) for variable in self.variables or ()]


def _logarithm(value: Any) -> float:
    if isinstance(value, float):
        return value
    if value is None or isinstance(value, tuple) or np.size(value) != 1:
        raise InputError(f"density: expected one number from its function, got {value!r}")
    return float(as_floats(value, "density").item())


@dataclass(frozen=True)
class LogDensity:
    """Any density, given by its logarithm up to a constant.

    The functions are called on the caller's thread, with one point of the region at a time: an
    array in the order of the region's ``names``. Whatever they raise passes through ``sample``.

    Args:
        function: Gives the logarithm, which is minus infinity where the density is zero.
        gradient: A function that gives the logarithm's gradient, or True if ``function`` returns
            the pair of both. A wrong gradient makes sampling slow, but does not bias it.

    Raises:
        InputError: One of them cannot be called.
    """

    function: Callable[[Floats], Any]
    gradient: Callable[[Floats], Any] | bool | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"function: expected a function of a point, got {self.function!r}")
        if not (callable(self.gradient) or isinstance(self.gradient, bool | None)):
            raise InputError(f"gradient: expected a function, True or None, got {self.gradient!r}")

    def _value(self, x: Floats) -> float:
        return self._both(x)[0] if self.gradient is True else _logarithm(self.function(x))

    def _both(self, x: Floats) -> tuple[float, Floats]:
        if callable(self.gradient):
            value = _logarithm(self.function(x.copy()))
            slope = self.gradient(x) if value > -np.inf else None
        else:
            pair = self.function(x)
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise InputError(f"density: expected a value and a gradient, got {pair!r}")
            value, slope = _logarithm(pair[0]), pair[1]
        return value, as_floats(slope, "gradient").ravel() if value > -np.inf else np.zeros(len(x))


def _as_density(density: Any) -> Gaussian | LogDensity:
    if isinstance(density, Gaussian | LogDensity):
        return density
    function = getattr(density, "logpdf", density)
    if not callable(function):
        raise InputError(
            "density: expected a Gaussian, a LogDensity, a function that gives a logarithm, or a "
            f"law with logpdf, got {type(density).__name__}"
        )
    return LogDensity(function)


def sample_density(
    polytope: Polytope, density: object, n: int, method: Sampler, seed: int, start: Floats | None
) -> Draws:
    """What ``sample`` does when it is given a density."""
    law = _as_density(density)
    if not isinstance(method, Walk) or isinstance(method, Population):
        raise InputError(
            f"method: {method.name!r} draws only uniformly. With a density, use 'auto', "
            "'billiard', 'coordinate' or 'hit-and-run'"
        )
    columns = law._columns(polytope.names) if isinstance(law, Gaussian) else []
    region: _core.Interior | tuple[Floats, ...]
    try:
        region = polytope._prepared()
    except UnboundedRegionError:
        region = (*polytope.inequalities(), polytope.A_eq, polytope.b_eq)
    with naming_columns(polytope.names), progress() as report:
        if isinstance(law, Gaussian):
            result = _core.sample_gaussian(
                region, law.mean, law.covariance, columns, method, n, seed, report
            )
        else:
            both = law._both if law.gradient else None
            known = np.empty(0) if start is None else start
            result = _core.sample_log_density(
                region, law._value, both, known, method, n, seed, report
            )
    return checked_draws(result, polytope.names)
