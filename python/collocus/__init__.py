"""Uncertainty quantification for correlated inputs and expensive simulators."""

from importlib import import_module
from pathlib import Path

from collocus import _core
from collocus.comparison import compare
from collocus.draws import Draws
from collocus.errors import (
    ConvergenceError,
    EmptyRegionError,
    InputError,
    UnboundedRegionError,
    UnsupportedWarning,
)
from collocus.regions import Auto, Billiard, Coordinate, HitAndRun, Polytope, sample
from collocus.rules import (
    PCA,
    RSC,
    Estimate,
    Kernel,
    KMeans,
    PowerMean,
    Preview,
    Random,
    Rule,
    build_rule,
    preview,
)

__version__ = "0.1.0"

__all__ = [
    "PCA",
    "RSC",
    "Auto",
    "Billiard",
    "ConvergenceError",
    "Coordinate",
    "Draws",
    "EmptyRegionError",
    "Estimate",
    "HitAndRun",
    "InputError",
    "KMeans",
    "Kernel",
    "Polytope",
    "PowerMean",
    "Preview",
    "Random",
    "Rule",
    "UnboundedRegionError",
    "UnsupportedWarning",
    "build_rule",
    "compare",
    "get_include",
    "preview",
    "sample",
]


def __getattr__(name: str) -> object:
    """Loads submodules such as ``collocus.plot`` on first use."""
    if name in ("datasets", "genz", "grids", "plot"):
        return import_module(f"collocus.{name}")
    raise AttributeError(f"module 'collocus' has no attribute {name!r}")


def get_include() -> str:
    """The one include folder for ``<collocus/collocus.hpp>`` and its Eigen."""
    return str(Path(_core.__file__).with_name("include"))
