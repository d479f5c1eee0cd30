"""Drawing a table from a distribution or a sampler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from collocus._types import Floats, as_count, as_floats, parameters_of
from collocus.errors import InputError
from collocus.rules.samples import Periods, SampleSet, sample_set


class _Named(NamedTuple):
    points: Floats
    names: tuple[str, ...]


def _is_sampler(source: object) -> bool:
    drawable = hasattr(source, "rvs") or hasattr(source, "sample") or callable(source)
    return drawable and not hasattr(source, "__array__")


def _called(sampler: Any, n: int, rng: np.random.Generator) -> Any:
    parameters = parameters_of(sampler)
    if "rng" in parameters:
        return sampler(n, rng=rng)
    if sum(p.default is p.empty for p in parameters.values()) == 2:
        return sampler(n, rng)
    # Every library takes a seed that is an integer below 2^32.
    keywords = [keyword for keyword in ("seed", "random_state") if keyword in parameters][:1]
    return sampler(n, **{keyword: int(rng.integers(2**32)) for keyword in keywords})


def _draw(source: Any, n: int, rng: np.random.Generator) -> Any:
    if hasattr(source, "rvs"):
        # A frozen law of one variable, with arrays for its parameters, is a law for each column.
        given = (*source.args, *source.kwds.values()) if hasattr(source, "dist") else ()
        shape = np.broadcast_shapes(*map(np.shape, given))
        table = source.rvs(size=(n, *shape) if shape else n, random_state=rng)
    elif hasattr(source, "resample"):  # A kernel density estimate gives a row for each input.
        table = source.resample(n, seed=rng).T
    else:
        table = _called(getattr(source, "sample", source), n, rng)
        if any(kind.__module__.startswith("chaospy") for kind in type(source).__mro__):
            table = table.T  # So does chaospy.
    if np.shape(table)[:1] != (n,):
        raise InputError(f"samples: asked the sampler for {n} rows, got shape {np.shape(table)}")
    return table


def as_table(samples: object, n: int, seed: int) -> object:
    """``samples`` if it is a table already, or else ``n`` rows drawn from it."""
    if _is_sampler(samples):
        return _draw(samples, n, np.random.default_rng(seed))
    parts = list(samples.values()) if isinstance(samples, Mapping) else samples
    if not (
        isinstance(parts, list | tuple) and parts and any(map(_is_sampler, (parts[0], parts[-1])))
    ):
        return samples
    if not all(map(_is_sampler, parts)):
        raise InputError("samples: expected a distribution for every input, or for none")
    rng = np.random.default_rng(seed)
    points = np.column_stack([as_floats(_draw(part, n, rng), "samples") for part in parts])
    if not isinstance(samples, Mapping):
        return points
    if points.shape[1] != len(samples):
        raise InputError("samples: each named distribution must give one column")
    return _Named(points, tuple(map(str, samples)))


def source_of(
    samples: object,
    seed: int,
    weights: object = None,
    periods: Periods = None,
    strata: object = None,
    draws: int = 100_000,
    carry: object = (),
) -> SampleSet:
    """The samples as the core reads them, from the arguments of ``build_rule``."""
    return sample_set(
        as_table(samples, as_count(draws, "draws"), seed), weights, periods, strata, carry
    )
