"""A polytope as named arrays in a NumPy archive."""

from __future__ import annotations

from typing import Any

import numpy as np

from collocus._types import PathLike
from collocus.io.files import reading
from collocus.io.regions.arrays import from_arrays


def read(path: PathLike) -> dict[str, Any]:
    """The arguments of ``Polytope``."""
    with reading(path, "a NumPy archive") as file:
        return from_arrays(dict(np.lib.npyio.NpzFile(file, allow_pickle=False)))
