"""Reading regions: polytopes in each of their formats, and the files of the B2BDC toolbox."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

from collocus._types import PathLike

_READERS = {
    ".ine": "ine",
    ".ext": "ine",
    ".mat": "matlab",
    ".npz": "npz",
    ".json": "cobra_json",
    ".json.gz": "cobra_json",
    ".xml": "sbml",
    ".xml.gz": "sbml",
    ".sbml": "sbml",
    ".sbml.gz": "sbml",
}


def _reader(path: PathLike) -> str | None:
    name = Path(path).name.lower()
    return next((module for ending, module in _READERS.items() if name.endswith(ending)), None)


def is_polytope_file(path: PathLike) -> bool:
    """Whether the file's ending says that it holds a polytope. A table's ending does not."""
    return _reader(path) is not None


def read_polytope(path: PathLike, **layout: Any) -> dict[str, Any]:
    """The arguments of ``Polytope``, from a file in the format that its ending names.

    Args:
        path: The file. One with no ending of a polytope format is read as a table.
        **layout: For a table, the settings of its ``Layout``.
    """
    # Each format's module is loaded only when it is needed, since their libraries load slowly.
    module = import_module(f"{__name__}.{_reader(path) or 'table'}")
    return dict(module.read(path) if is_polytope_file(path) else module.read(path, **layout))
