"""MATLAB files of any version, and the polytope that one holds, loose or in a struct."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from collocus._types import PathLike
from collocus.errors import InputError
from collocus.io.files import reading
from collocus.io.regions.arrays import defining_size, from_arrays


def load(path: PathLike) -> dict[str, Any]:
    """The file's variables. A struct is a dict, a cell array a list, and axes of length 1 are gone.

    An object of a class, such as a string in double quotes, is None or a dict of its insides.
    """
    from pymatreader import read_mat

    with warnings.catch_warnings():
        # It warns of every such object. One that a polytope needs is refused by name instead.
        warnings.filterwarnings("ignore", "Complex objects|pymatreader cannot import")
        found = read_mat(str(path))
    return {name: value for name, value in found.items() if not name.startswith(("__", "#"))}


def _groups(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """The loose variables and then each struct's fields, with the prefix of their full names."""
    yield prefix, {k: value for k, value in variables.items() if not isinstance(value, dict)}
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _groups(value, f"{prefix}{name}.")
            yield prefix + name, {"": value}  # Its name alone may say that it is a constraint.


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of ``Polytope``."""
    with reading(path, "a MATLAB file"):
        groups = dict(_groups(load(path)))
        sizes = {prefix: defining_size(arrays) for prefix, arrays in groups.items()}
        # Single numbers named a or lb are more likely to be settings than a second polytope.
        holders = [prefix for prefix, size in sizes.items() if size > 1] or [
            max(groups, key=lambda prefix: (sizes[prefix], len(groups[prefix])))
        ]
        if len(holders) > 1:
            places = [prefix.removesuffix(".") or "the loose variables" for prefix in holders]
            raise InputError(
                f"{' and '.join(places)} each hold constraints; save those to sample in one "
                "struct, in a file of its own"
            )
        own = groups.pop(holders[0])
        groups.pop(holders[0].removesuffix("."), None)
        others = {p + name: value for p, group in groups.items() for name, value in group.items()}
        return from_arrays(own, others)
