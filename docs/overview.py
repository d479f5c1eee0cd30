"""Draws the README's picture: python docs/overview.py"""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import collocus as co
from collocus.cli.demo import NAMES, ROWS, bending_moment, sea_states

table = pd.DataFrame(sea_states(ROWS, 0), columns=NAMES)
left, right = Figure((9, 3.1), layout="constrained").subplots(1, 2)
co.plot.nodes(co.build_rule(table, 50), columns=[0, 1], ax=left)
methods = ("kernel", "pca", "random")
co.plot.convergence(
    co.compare(table, bending_moment, [10, 20, 50, 100, 200], methods=methods), ax=right
)
co.plot.save(left, Path(__file__).with_name("overview.png"))
