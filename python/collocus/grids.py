"""Classical collocation grids, each as a ``Rule``.

Grids lie in the unit cube unless ``bounds``, one (low, high) for all axes or one for each, says
otherwise. ``points_per_axis`` is one number, or one for each axis.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce

import numpy as np

from collocus import _core, _quadrature
from collocus._points import in_order
from collocus._progress import progress
from collocus._quadrature import Line
from collocus._types import Floats, Integers, as_count, as_floats, as_number, default_names
from collocus.draws import Draws
from collocus.errors import InputError, naming_columns
from collocus.rules import Rule, build_rule
from collocus.rules.samples import Periods, SampleSet, sample_set

MAX_VALUES = 200_000_000
"""Nodes times dimensions: 1.6 GB."""
MAX_POINTS_PER_AXIS = 4_097
MAX_DIMENSIONS = 2_000


def _dimensions(p: int) -> int:
    if as_count(p, "p") > MAX_DIMENSIONS:
        raise InputError(f"p: {p} is above the limit of {MAX_DIMENSIONS}")
    return int(p)


def _check_size(nodes: int, p: int, per_axis: int) -> None:
    if nodes * p > MAX_VALUES or per_axis > MAX_POINTS_PER_AXIS:
        count = f"{nodes} nodes" if nodes < 10**40 else f"about 1e{math.log10(nodes):.0f} nodes"
        raise InputError(
            f"this grid has {count}; in {p} dimension(s) the limit is {MAX_VALUES // p:,} nodes, "
            f"with {MAX_POINTS_PER_AXIS:,} on an axis"
        )


def _counts(points_per_axis: int | Sequence[int], p: int) -> list[int]:
    given = (
        np.ravel(points_per_axis).tolist()
        if np.ndim(points_per_axis)
        else [points_per_axis] * _dimensions(p)
    )
    if len(given) != _dimensions(p):
        raise InputError(f"points_per_axis: expected one number or {p}, got {len(given)}")
    counts = [as_count(count, "points_per_axis") for count in given]
    _check_size(math.prod(counts), p, max(counts))
    return counts


def _rule(nodes: Floats, weights: Floats, method: str, bounds: object) -> Rule:
    p = nodes.shape[1]
    if bounds is not None:
        box = as_floats(bounds, "bounds")
        if box.shape not in ((2,), (p, 2)) or not (
            np.isfinite(box).all() and (np.diff(box) > 0).all()
        ):
            raise InputError(
                f"bounds: expected finite (low, high), once or {p} times, got {bounds}"
            )
        nodes = box[..., 0] + nodes * (box[..., 1] - box[..., 0])
    return Rule(nodes, weights, method, SampleSet(None, default_names(p), (0.0,) * p))


def _product(lines: list[Line]) -> tuple[Floats, Floats]:
    weights = reduce(lambda a, b: np.outer(a, b).ravel(), [weights for _, weights in lines])
    columns = np.empty((len(lines), len(weights)))
    outer = 1
    for column, (nodes, _) in zip(columns, lines, strict=True):
        column.reshape(outer, len(nodes), -1)[:] = nodes[:, None]
        outer *= len(nodes)
    return columns.T, weights


def _tensor(
    line: Callable[[int], Line], points: int | Sequence[int], p: int, method: str, bounds: object
) -> Rule:
    return _rule(*_product(list(map(cache(line), _counts(points, p)))), method, bounds)


def _jacobi(alpha: float, beta: float) -> Callable[[int], Line]:
    if not all(0 < as_number(value, "alpha and beta") < np.inf for value in (alpha, beta)):
        raise InputError(f"alpha and beta must be positive, got {alpha} and {beta}")
    return partial(_quadrature.gauss_jacobi, alpha=alpha, beta=beta)


def gauss_jacobi(
    points_per_axis: int | Sequence[int],
    p: int,
    alpha: float = 2,
    beta: float = 5,
    *,
    bounds: object = None,
) -> Rule:
    """For independent Beta(alpha, beta) inputs. n points are exact to degree 2 n - 1."""
    return _tensor(_jacobi(alpha, beta), points_per_axis, p, "gauss-jacobi", bounds)


def gauss_legendre(points_per_axis: int | Sequence[int], p: int, *, bounds: object = None) -> Rule:
    """For independent uniform inputs. n points are exact to degree 2 n - 1."""
    return _tensor(_jacobi(1, 1), points_per_axis, p, "gauss-legendre", bounds)


def clenshaw_curtis(points_per_axis: int | Sequence[int], p: int, *, bounds: object = None) -> Rule:
    """For independent uniform inputs. n points are exact to degree n - 1 on each axis."""
    return _tensor(_quadrature.clenshaw_curtis, points_per_axis, p, "clenshaw-curtis", bounds)


def fejer(points_per_axis: int | Sequence[int], p: int, *, bounds: object = None) -> Rule:
    """Like ``clenshaw_curtis``, with no nodes on the boundary."""
    return _tensor(_quadrature.fejer, points_per_axis, p, "fejer", bounds)


def _differences(lines: list[Line]) -> tuple[Floats, Floats, Floats]:
    """The distinct nodes; for each, its weight's change at each level, and whether it is there."""
    every = np.concatenate([nodes for nodes, _ in lines])
    order = np.argsort(every, kind="stable")
    is_new = np.diff(every[order], prepend=-1) > 1e-14
    distinct = np.empty(len(every), dtype=int)
    distinct[order] = np.cumsum(is_new) - 1
    levels = np.repeat(np.arange(len(lines)), [len(nodes) for nodes, _ in lines])
    weights, present = np.zeros((2, is_new.sum(), len(lines)))
    weights[distinct, levels] = np.concatenate([w for _, w in lines])
    present[distinct, levels] = 1
    return every[order][is_new], np.diff(weights, axis=1, prepend=0), present


def _series_product(a: Floats, b: Floats) -> Floats:
    """Row by row, the product of power series in the level, cut off at their length."""
    product = a * b[:, :1]
    for level in range(1, a.shape[1]):
        product[:, level:] += a[:, :-level] * b[:, level, None]
    return product


def _sparse_count(added: list[int], p: int) -> int:
    """The nodes whose levels sum to at most the last, if each level adds so many on one axis."""
    counts = np.array([1], dtype=object)
    for _ in range(p):
        counts = np.convolve(counts, np.array(added, dtype=object))[: len(added)]
    return int(counts.sum())


def smolyak(
    level: int,
    p: int,
    family: str = "clenshaw-curtis",
    *,
    alpha: float = 2,
    beta: float = 5,
    doubling: bool = False,
    bounds: object = None,
) -> Rule:
    """Smolyak's sparse grid, exact to total degree 2 level + 1. Some weights are negative.

    On one axis, level l has 2^l + 1 "clenshaw-curtis" nodes (1 at level 0), 2^(l + 1) - 1 "fejer"
    nodes, or l + 1 "gauss-legendre" or "gauss-jacobi" nodes (2^l + 1 with ``doubling``).
    """
    families = {
        "clenshaw-curtis": _quadrature.clenshaw_curtis,
        "fejer": _quadrature.fejer,
        "gauss-legendre": _jacobi(1, 1),
        "gauss-jacobi": _jacobi(alpha, beta),
    }
    family = str(family).replace("_", "-")
    if family not in families:
        raise InputError(f"family: expected one of {', '.join(families)}, got {family!r}")
    level, p = as_count(level, "level", least=0), _dimensions(p)
    if level > 64:
        raise InputError(f"level: {level} is above the limit of 64")
    nested = not family.startswith("gauss")
    sizes = [1] + [
        2 ** (i + 1) - 1 if family == "fejer" else 2**i + 1 if nested or doubling else i + 1
        for i in range(1, level + 1)
    ]
    symmetric = family == "gauss-legendre" or alpha == beta
    added = [1] + [
        size - (sizes[i] if nested else symmetric and size % 2) for i, size in enumerate(sizes[1:])
    ]
    _check_size(_sparse_count(added, p), p, sizes[-1])

    # Axis by axis, each node carries its weight as a series in the level, so none is made twice.
    line, change, present = _differences([families[family](size) for size in sizes])
    first = present.argmax(axis=1)
    used, weights = np.zeros(1, dtype=int), np.eye(1, level + 1)
    presence = weights
    steps: list[tuple[Integers, Integers]] = []
    for _ in range(p):
        blocks = [
            (np.flatnonzero(used <= level - i), np.flatnonzero(first == i))
            for i in range(level + 1)
        ]
        old = np.concatenate([np.repeat(a, len(b)) for a, b in blocks])
        new = np.concatenate([np.tile(b, len(a)) for a, b in blocks])
        used, weights = used[old] + first[new], _series_product(weights[old], change[new])
        if not nested:
            presence = _series_product(presence[old], present[new])
        steps.append((old, new))
    # Only tensor grids of the top p levels enter the sum.
    at: Integers = np.arange(len(used)) if nested else np.flatnonzero(presence[:, -p:].any(axis=1))
    total, columns = weights[at].sum(axis=1), np.empty((p, len(at)))
    for column, (old, new) in zip(columns[::-1], steps[::-1], strict=True):
        column[:], at = line[new[at]], old[at]
    return _rule(columns.T, total, f"smolyak {family}", bounds)


def from_marginals(
    samples: object, points_per_axis: int | Sequence[int], *, weights: object = None
) -> Rule:
    """The tensor product of each column's own Gauss rule: collocation that ignores dependence."""
    checked = build_rule(samples, 1, method="pca", weights=weights)
    values, mass = checked.source.values, checked.source.weights
    assert values is not None
    mass = np.ones(len(values)) if mass is None else mass
    counts = _counts(points_per_axis, values.shape[1])
    lines = [
        _quadrature.gauss_for_values(count, column[mass > 0], mass[mass > 0])
        for count, column in zip(counts, values.T, strict=True)
    ]
    return Rule(*_product(lines), "gauss", checked.source, fingerprint=checked.fingerprint)


def reweight(
    grid: Rule, samples: object, *, weights: object = None, periods: Periods = None
) -> Rule:
    """The "credulous" grid: each node weighed by the rows nearest to it, and dropped if none is."""
    if not isinstance(grid, Rule):
        raise InputError(f"grid: expected a Rule, got {type(grid).__name__}")
    source = sample_set(samples, weights, periods, None)
    nodes = in_order(Draws(grid.nodes, grid.names), source.names, "grid")
    if periods is None and nodes.shape[1] == len(source.names):
        own = dict(zip(grid.names, grid.source.periods, strict=True))
        source = replace(source, periods=tuple(in_order(own, source.names, "grid").tolist()))
    with naming_columns(source.names), progress() as report:
        built = _core.reweight(source, nodes, report)
    return Rule.built(built, f"reweighted {grid.method}", source)
