"""Drawing a table from a distribution or a sampler."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from collocus._types import Floats, as_count, as_floats
from collocus.errors import InputError
from collocus.rules.samples import Periods, SampleSet, sample_set


class _Named(NamedTuple):
    points: Floats
    names: tuple[str, ...]


def _is_sampler(source: object) -> bool:
    drawable = hasattr(source, "rvs") or hasattr(source, "sample") or callable(source)
    return drawable and not hasattr(source, "__array__")


def _draw(source: Any, n: int, rng: np.random.Generator) -> Any:
    if hasattr(source, "rvs"):
        table = source.rvs(size=n, random_state=rng)
    elif hasattr(source, "resample"):  # A kernel density estimate gives a row for each input.
        table = source.resample(n, seed=rng).T
    else:
        sampler = getattr(source, "sample", source)
        parameters = inspect.signature(sampler).parameters
        required = [p for p in parameters.values() if p.default is p.empty]
        if "rng" in parameters:
            table = sampler(n, rng=rng)
        else:
            table = sampler(n, rng) if len(required) == 2 else sampler(n)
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
