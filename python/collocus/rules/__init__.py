"""Rules: a few weighted runs that stand for a table of samples."""

from collocus.rules.build import build_rule
from collocus.rules.methods import PCA, RSC, KMeans, Random
from collocus.rules.rule import Rule

__all__ = ["PCA", "RSC", "KMeans", "Random", "Rule", "build_rule"]
