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
from collocus.regions import (
    Auto,
    Billiard,
    BlackBox,
    BoxRejection,
    Consistency,
    Constraint,
    Coordinate,
    FeasibleSet,
    HitAndRun,
    Linear,
    Polytope,
    PolytopeRejection,
    Population,
    Prediction,
    Quadratic,
    Rational,
    RejectionCheck,
    Volume,
    check_rejection,
    compare_draws,
    fit_function,
    fit_model,
    leave_one_out,
    sample,
    volume_quantiles,
)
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
    "BlackBox",
    "BoxRejection",
    "Consistency",
    "Constraint",
    "ConvergenceError",
    "Coordinate",
    "Draws",
    "EmptyRegionError",
    "Estimate",
    "FeasibleSet",
    "HitAndRun",
    "InputError",
    "KMeans",
    "Kernel",
    "Linear",
    "Polytope",
    "PolytopeRejection",
    "Population",
    "PowerMean",
    "Prediction",
    "Preview",
    "Quadratic",
    "Random",
    "Rational",
    "RejectionCheck",
    "Rule",
    "UnboundedRegionError",
    "UnsupportedWarning",
    "Volume",
    "build_rule",
    "check_rejection",
    "compare",
    "compare_draws",
    "fit_function",
    "fit_model",
    "get_include",
    "leave_one_out",
    "preview",
    "sample",
    "volume_quantiles",
]


def __getattr__(name: str) -> object:
    """Loads submodules such as ``collocus.plot`` on first use."""
    if name in ("datasets", "genz", "grids", "plot"):
        return import_module(f"collocus.{name}")
    raise AttributeError(f"module 'collocus' has no attribute {name!r}")


def get_include() -> str:
    """The one include folder for ``<collocus/collocus.hpp>`` and its Eigen."""
    return str(Path(_core.__file__).with_name("include"))
