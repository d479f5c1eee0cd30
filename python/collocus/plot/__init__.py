"""Plots. Each takes optional Matplotlib axes and returns the axes that it drew on.

A plot of several panels takes an array of axes, or one to divide, and returns an array.
"""

from collocus.plot.bounds import intervals, prediction, sensitivities
from collocus.plot.canvas import new_axes, save
from collocus.plot.draws import marginals, projections, trace
from collocus.plot.outputs import convergence, distribution, importance
from collocus.plot.rules import nodes, partition

__all__ = [
    "convergence",
    "distribution",
    "importance",
    "intervals",
    "marginals",
    "new_axes",
    "nodes",
    "partition",
    "prediction",
    "projections",
    "save",
    "sensitivities",
    "trace",
]
