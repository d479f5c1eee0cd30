"""Rules: a few weighted runs that stand for a table of samples."""

from collocus.rules.build import build_rule, preview
from collocus.rules.estimate import Estimate, PowerMean
from collocus.rules.fidelity import Preview
from collocus.rules.importance import Importances
from collocus.rules.methods import PCA, RSC, Kernel, KMeans, Random
from collocus.rules.rule import Rule

__all__ = [
    "PCA",
    "RSC",
    "Estimate",
    "Importances",
    "KMeans",
    "Kernel",
    "PowerMean",
    "Preview",
    "Random",
    "Rule",
    "build_rule",
    "preview",
]
