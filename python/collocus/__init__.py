"""Uncertainty quantification for correlated inputs and expensive simulators."""

from pathlib import Path

from collocus import _core
from collocus.errors import InputError
from collocus.rules import PCA, RSC, KMeans, Random, Rule, build_rule

__version__ = "0.1.0"

__all__ = [
    "PCA",
    "RSC",
    "InputError",
    "KMeans",
    "Random",
    "Rule",
    "build_rule",
    "get_include",
]


def get_include() -> str:
    """The one include folder for ``<collocus/collocus.hpp>`` and its Eigen."""
    return str(Path(_core.__file__).with_name("include"))
