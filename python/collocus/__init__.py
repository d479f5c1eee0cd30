"""Uncertainty quantification for correlated inputs and expensive simulators."""

from pathlib import Path

from collocus import _core
from collocus.errors import InputError, UnsupportedWarning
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
    "Estimate",
    "InputError",
    "KMeans",
    "Kernel",
    "PowerMean",
    "Preview",
    "Random",
    "Rule",
    "UnsupportedWarning",
    "build_rule",
    "get_include",
    "preview",
]


def get_include() -> str:
    """The one include folder for ``<collocus/collocus.hpp>`` and its Eigen."""
    return str(Path(_core.__file__).with_name("include"))
