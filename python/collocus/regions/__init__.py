"""Regions: polytopes and feasible sets, bounds over them, and uniform draws from them."""

from collocus.regions.checks import RejectionCheck, check_rejection
from collocus.regions.consistency import Consistency
from collocus.regions.densities import Gaussian, LogDensity
from collocus.regions.feasible import FeasibleSet
from collocus.regions.fitting import fit_function, fit_model
from collocus.regions.methods import (
    Auto,
    Billiard,
    BoxRejection,
    Coordinate,
    HitAndRun,
    PolytopeRejection,
    Population,
)
from collocus.regions.models import BlackBox, Constraint, Linear, Quadratic, Rational
from collocus.regions.polytope import Polytope
from collocus.regions.prediction import Prediction
from collocus.regions.sampling import sample
from collocus.regions.summaries import (
    compare_draws,
    leave_one_out,
    volume_quantiles,
)
from collocus.regions.volume import Volume

__all__ = [
    "Auto",
    "Billiard",
    "BlackBox",
    "BoxRejection",
    "Consistency",
    "Constraint",
    "Coordinate",
    "FeasibleSet",
    "Gaussian",
    "HitAndRun",
    "Linear",
    "LogDensity",
    "Polytope",
    "PolytopeRejection",
    "Population",
    "Prediction",
    "Quadratic",
    "Rational",
    "RejectionCheck",
    "Volume",
    "check_rejection",
    "compare_draws",
    "fit_function",
    "fit_model",
    "leave_one_out",
    "sample",
    "volume_quantiles",
]
