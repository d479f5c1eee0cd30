"""Plots. Each takes optional Matplotlib axes and returns the axes that it drew on.

A plot of several panels takes an array of axes, or one to divide, and returns an array. A plot that
has no room for every input says which it leaves out.
"""

from collocus.plot.bounds import experiments, intervals, prediction, sensitivities
from collocus.plot.canvas import new_axes, save
from collocus.plot.draws import marginals, narrowing, projections, trace
from collocus.plot.methods import convergence
from collocus.plot.outputs import (
    distribution,
    effects,
    exceedance,
    groups,
    importance,
    leave_one_out,
    rounds,
    series,
)
from collocus.plot.rules import coverage, nodes, partition

__all__ = [
    "convergence",
    "coverage",
    "distribution",
    "effects",
    "exceedance",
    "experiments",
    "groups",
    "importance",
    "intervals",
    "leave_one_out",
    "marginals",
    "narrowing",
    "new_axes",
    "nodes",
    "partition",
    "prediction",
    "projections",
    "rounds",
    "save",
    "sensitivities",
    "series",
    "trace",
]
