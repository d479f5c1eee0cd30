"""Regions, and uniform draws from them."""

from collocus.regions.methods import Auto, Billiard, Coordinate, HitAndRun
from collocus.regions.polytope import Polytope
from collocus.regions.sampling import sample

__all__ = ["Auto", "Billiard", "Coordinate", "HitAndRun", "Polytope", "sample"]
