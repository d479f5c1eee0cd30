"""A lifetime fatigue load from a year of sea states, through an external program.

python examples/fatigue/run.py coastDat2_oneyear.csv STUDY_FOLDER
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from solver import WOEHLER, equivalent_load

import collocus as co

HERE = Path(__file__).parent
table, folder = sys.argv[1:]


def collocus(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "collocus", *map(str, arguments)], check=True)


solver = shlex.join([sys.executable, str(HERE / "solver.py"), "sea.json"])
choices = ["-k", 50, "--columns", "wave height,period", "--power", f"load={WOEHLER}"]
collocus(
    "init", folder, table, *choices, "--command", solver, "--template", HERE / "sea.json.template"
)
collocus("run", folder, "--jobs", 2)
collocus("report", folder)

# This solver is cheap enough to check by brute force.
answer = json.loads(Path(folder, "report.json").read_text())["outputs"]["load"]
damage = np.array([equivalent_load(*sea) for sea in co.Study.open(folder).samples]) ** WOEHLER
truth = damage.mean() ** (1 / WOEHLER)
random = np.random.default_rng(0).choice(damage, (1000, 50)).mean(axis=1) ** (1 / WOEHLER)
print(f"Brute force, {len(damage)} runs: {truth:.6f}")
print(f"Error with 50 runs: {abs(answer['mean'] / truth - 1):.2e}")
print(f"Error with 50 random rows, typically: {np.median(np.abs(random / truth - 1)):.2e}")
