"""Uncertainty quantification for correlated inputs and expensive simulators.

Rules load with the package. Regions, studies and plots load on first use.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from collocus import _core, goals
from collocus.comparison import compare
from collocus.draws import Draws
from collocus.errors import (
    ConvergenceError,
    EmptyRegionError,
    InputError,
    RunError,
    UnboundedRegionError,
    UnsupportedWarning,
)
from collocus.goals import Answer
from collocus.laws import joint
from collocus.rules import (
    PCA,
    RSC,
    Estimate,
    Importances,
    Kernel,
    KMeans,
    PowerMean,
    Preview,
    Random,
    Rule,
    build_rule,
    preview,
)

if TYPE_CHECKING:
    from collocus.regions import (
        Auto,
        Billiard,
        BlackBox,
        BoxRejection,
        Consistency,
        Constraint,
        Coordinate,
        FeasibleSet,
        Gaussian,
        HitAndRun,
        Linear,
        LogDensity,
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
    from collocus.study import Program, Round, Status, Study, Trial, propagate

__version__ = "0.1.0"

__all__ = [
    "PCA",
    "RSC",
    "Answer",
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
    "Gaussian",
    "HitAndRun",
    "Importances",
    "InputError",
    "KMeans",
    "Kernel",
    "Linear",
    "LogDensity",
    "Polytope",
    "PolytopeRejection",
    "Population",
    "PowerMean",
    "Prediction",
    "Preview",
    "Program",
    "Quadratic",
    "Random",
    "Rational",
    "RejectionCheck",
    "Round",
    "Rule",
    "RunError",
    "Status",
    "Study",
    "Trial",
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
    "goals",
    "joint",
    "leave_one_out",
    "preview",
    "propagate",
    "sample",
    "volume_quantiles",
]


def __getattr__(name: str) -> object:
    if name in ("datasets", "genz", "grids", "plot", "regions", "report", "study"):
        return import_module(f"collocus.{name}")
    for package in ("regions", "study") if name in __all__ else ():
        if name in (module := import_module(f"collocus.{package}")).__all__:
            return getattr(module, name)
    raise AttributeError(f"module 'collocus' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def get_include() -> str:
    """The one include folder for ``<collocus/collocus.hpp>`` and its Eigen."""
    return str(Path(_core.__file__).with_name("include"))
